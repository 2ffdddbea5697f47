"""What a map shows: states, where they lie, the moves between them, and what an audit found there."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from numpy.typing import ArrayLike

from ltlcert.audit.certificate.entry import Entry, map_alike
from ltlcert.audit.judging.finding import THIRD_ACTION
from ltlcert.audit.probes.locating import indices_of, locate_all
from ltlcert.base.arrays import Array, Bools, Floats, Ints, where
from ltlcert.model.model import Model
from ltlcert.model.names import Names

_MOST_IN_RING = 16
_MOST_STATES = 150
_MOST_LINES_A_STATE = 4
_MOST_CROSSINGS_A_LINE = 1.5
# As a share of the drawing's extent.
_LEAST_SPACING = 0.012

# The colours end at this multiple of the error that even a perfect agent has, or later.
_NOISE_MARGIN = 6


def graph_layout(count: int, moves: Ints) -> Floats | None:
    """The place of each state, by Kamada and Kawai's method, which needs no seed.

    If that drawing is unreadable, a small graph gets a ring, and a large one None.
    """
    if count > _MOST_STATES:
        return None
    lines = np.unique(np.sort(moves[moves[:, 0] != moves[:, 1]], axis=1), axis=0)
    if count > 2 and len(lines) <= _MOST_LINES_A_STATE * count:
        places = _springs(count, tuple(map(tuple, lines.tolist())))
        if _is_readable(places, lines):
            return places
    angles = np.pi * (1 + 2 * np.arange(count) / max(1, count))
    return np.column_stack([np.cos(angles), np.sin(angles)]) if count <= _MOST_IN_RING else None


@functools.lru_cache(maxsize=4)
def _springs(count: int, lines: tuple[tuple[int, ...], ...]) -> Floats:
    import networkx

    graph = networkx.empty_graph(count)
    graph.add_edges_from(lines)
    steps = dict(networkx.shortest_path_length(graph))
    # Left at infinity, the distance between two components would shrink each to a point.
    apart = dict.fromkeys(graph, 1 + max(max(lengths.values()) for lengths in steps.values()))
    # Started from a circle, the drawing stays tangled. The spectral layout alone puts symmetric states in one place.
    spectral, circle = networkx.spectral_layout(graph), networkx.circular_layout(graph)
    first = {state: spectral[state] + 0.05 * circle[state] for state in graph}
    placed = networkx.kamada_kawai_layout(graph, {state: apart | lengths for state, lengths in steps.items()}, first)
    places = np.array([placed[state] for state in graph])
    # The long side lies across the page, with the first state to the left.
    places = places @ np.linalg.svd(places, full_matrices=False)[2].T
    return (places * np.where(places[0] > 0, -1, 1)).round(3)


def _is_readable(places: Floats, lines: Ints) -> bool:
    gaps = np.linalg.norm(places[:, None] - places, axis=2)[np.triu_indices(len(places), 1)]
    least = _LEAST_SPACING if len(places) > _MOST_IN_RING else 8 * _LEAST_SPACING
    return bool(gaps.min() >= least * gaps.max()) and _crossings(places, lines) <= _MOST_CROSSINGS_A_LINE * len(lines)


def _crossings(places: Floats, lines: Ints) -> int:
    """The number of crossings. Two lines cross if the ends of each lie on different sides of the other."""
    starts, ends = places[lines.T]
    (across, down), sides = (ends - starts).T[:, :, None], []
    for points in (starts, ends):
        offsets = points - starts[:, None]
        sides.append(across * offsets[..., 1] - down * offsets[..., 0])
    splits = sides[0] * sides[1] < -1e-12
    return int((splits & splits.T).sum()) // 2


@dataclass(frozen=True)
class Terrain:
    """Everything that a map shows. A *move* is a pair of states with a possible transition between them, and an array
    of moves has two columns.

    - `errors` has ε(s), the summed error of the entries of s. It is NaN if none was asked, or if s is `unmeasured`,
      because one gave no estimate. The colours end at the error `darkest`.
    - A move is certified if all its audited entries passed. A state is `mastered` if all its transitions passed.
    - A state has `failed` if one of its entries did. `failed_moves` has such entries, even where p is 0.
    - `layout` is None unless no two states share a place. A grid shows only walls, unless it `shows_moves`.
    - A projection has `rulers`: the variable across and the one down, each with its values in order.
    - If states share a cell, `states` are cells. `cell_of` then has the model's states, and the cell of each.
    """

    states: Names
    initial: tuple[int, ...]
    labels: Mapping[str, Ints]
    layout: Floats | None
    moves: Ints
    certified_moves: Ints
    failed_moves: Ints
    errors: Floats
    unmeasured: Ints
    mastered: Bools
    failed: Bools
    darkest: float
    rulers: Mapping[str, Sequence[str]] | None = None
    cell_of: tuple[Names, Ints] | None = None
    shows_moves: bool = False

    @property
    def has_errors(self) -> bool:
        return not np.isnan(self.errors).all()

    @property
    def has_findings(self) -> bool:
        """Whether an audit left anything to draw."""
        return self.has_errors or bool(self.failed.any())

    @property
    def is_dense(self) -> bool:
        """Whether the layout is whole numbers that fill a fair part of their box."""
        if self.layout is None or not np.array_equal(self.layout, self.layout.round()):
            return False
        return bool(np.prod(np.ptp(self.layout, axis=0) + 1) <= 4 * len(self.layout))

    @property
    def is_grid(self) -> bool:
        return bool(self.rulers) or self.is_dense

    def place_of(self, state: str) -> int:
        if self.cell_of is None:
            return self.states.index(state, "state")
        return int(self.cell_of[1][self.cell_of[0].index(state, "state")])


def _true_p(entry: Entry) -> Fraction | None:
    """The true probability, or the frequency in the log that stands in for it."""
    if not isinstance(entry.anchor, tuple):
        return entry.anchor
    return Fraction(entry.hits or 0, entry.visits) if entry.visits else None


def error_of(entry: Entry) -> float | None:
    p = _true_p(entry)
    # A certificate without the key "third_action" has an estimate there that means nothing.
    if p is None or entry.estimate is None or entry.reason == THIRD_ACTION:
        return None
    # Samples that decide nothing may allow every p, and the middle of that is no belief.
    if entry.samples and entry.verdict == "unknown":
        return None
    # Several times faster than subtracting the fractions.
    (a, b), (c, d) = entry.estimate.as_integer_ratio(), p.as_integer_ratio()
    return abs(a * d - c * b) / (b * d)


def terrain_of(model: Model | None, entries: Sequence[Entry]) -> Terrain:
    """Without a model, the states and moves are those that the entries mention."""
    if model:
        states, found = model.states, locate_all(model, entries)
        if not found.is_known.all():
            # This raises the error that says what the model lacks.
            model.locate(entries[int(found.is_known.argmin())].transition)
        pairs = np.column_stack([found.state, found.successor])
    else:
        sources, successors = [entry.state for entry in entries], [entry.next for entry in entries]
        states = Names(dict.fromkeys([*sources, *successors]))
        pairs = np.column_stack([indices_of(states, sources), indices_of(states, successors)])

    def by_state(amounts: ArrayLike) -> Floats:
        return np.bincount(pairs[:, 0], np.asarray(amounts, np.float64), len(states))

    entry_errors, *marks = np.array(map_alike(_facts, entries), np.float64).reshape(-1, 5).T
    is_pass, is_failure, was_asked, is_possible = np.array(marks, bool)
    is_measured = ~np.isnan(entry_errors)
    unmeasured = pairs[was_asked & ~is_measured, 0]
    errors = np.where(by_state(is_measured), by_state(np.nan_to_num(entry_errors)), np.nan)
    errors[unmeasured] = np.nan
    failed, mastered = by_state(is_failure) > 0, np.zeros(len(states), bool)
    # Only the model tells whether the entries are all that a state has.
    if model:
        audited = by_state(found.probability_id >= 0)
        mastered = (audited == np.diff(model.first_entry[model.first_row])) & (by_state(~is_pass) == 0)
    audited_moves = _distinct(pairs[is_possible])
    is_certified = ~np.isin(_packed(audited_moves), _packed(pairs[is_possible & ~is_pass]))
    moves = _moves(model) if model else audited_moves
    layout = _layout(model) if model else None
    return Terrain(
        states=states,
        initial=model.initial_states if model else (),
        labels={label: where(holds) for label, holds in model.labels.items()} if model else {},
        layout=graph_layout(len(states), moves) if layout is None else layout,
        moves=moves,
        certified_moves=audited_moves[is_certified],
        failed_moves=_distinct(pairs[is_failure]),
        errors=errors,
        unmeasured=unmeasured,
        darkest=_darkest(errors, by_state(np.nan_to_num(entry_errors) * ~is_failure), failed),
        mastered=mastered,
        failed=failed,
    )


def _facts(entry: Entry) -> tuple[float, bool, bool, bool, bool]:
    """Its error or NaN, and whether it passed, failed, was asked about a known p, and is a possible transition."""
    error, was_asked = error_of(entry), bool(entry.queries) and _true_p(entry) is not None
    verdicts = entry.verdict == "pass", entry.verdict == "fail"
    return np.nan if error is None else error, *verdicts, was_asked, entry.anchor != 0


def _darkest(errors: Floats, noise: Floats, failed: Bools) -> float:
    """The error at which the colours end.

    Even entries that did not fail are off by `noise`, since n trials tell p only to about 1/n, and that should stay
    pale. If there are failures, only the median noise counts, so that one state with many entries cannot make them pale
    too.
    """
    if not (failed := failed & ~np.isnan(errors)).any():
        return max(1, _NOISE_MARGIN * float(noise.max(initial=0)))
    return max(1, float(errors[failed].max()), _NOISE_MARGIN * float(np.median(noise[~np.isnan(errors)])))


def _packed(moves: Ints) -> Array:
    """One number for each move, in the order of the pairs."""
    return (moves[:, 0].astype(np.int64) << 32) + moves[:, 1]


def _distinct(moves: Ints) -> Ints:
    """The moves in the order in which they first occur."""
    return moves[np.sort(np.unique(_packed(moves), return_index=True)[1])]


def _moves(model: Model) -> Ints:
    moves = np.column_stack([np.repeat(model.row_state, np.diff(model.first_entry)), model.target])
    return moves[np.unique(_packed(moves), return_index=True)[1]]


def _layout(model: Model) -> Floats | None:
    places = [model.layout.get(name) for name in model.states]
    if None in places or len(set(places)) < len(places):
        return None
    layout = np.array(places, np.float64)
    return layout if np.abs(layout).max() < 1e100 else None
