"""What a map shows: states, the moves between them, and what an audit found there.

Place the states of a model that has no layout, if its graph can be drawn readably.
"""

import functools
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from ltlcert.audit.certificate.entry import Entry
from ltlcert.audit.judging.finding import THIRD_ACTION
from ltlcert.base.arrays import Bools, Floats, Ints, ints, marked, where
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
    lines = np.unique(np.sort(moves[moves[:, 0] != moves[:, 1]], axis=1), axis=0)
    if 2 < count <= _MOST_STATES and len(lines) <= _MOST_LINES_A_STATE * count:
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


class Ruler(NamedTuple):
    """A variable along one side of a grid, with its value at each cell."""

    name: str
    values: Sequence[str]

    def text_at(self, place: float, _: object = None) -> str:
        return self.values[int(place)] if 0 <= place < len(self.values) else ""


@dataclass(frozen=True)
class Terrain:
    """Everything that a map shows. A *move* is a pair of states with a possible transition between them, and an array
    of moves has two columns.

    - `errors` has ε(s), the summed error of the entries of s. It is NaN if none was asked, or if s is `unmeasured`,
      because one gave no estimate. The colours end at the error `darkest`.
    - A move is certified if all its audited entries passed. A state is `mastered` if all its transitions passed.
    - A state has `failed` if one of its entries did. `failed_moves` has such entries, even where p is 0.
    - `layout` is None unless no two states share a place. A grid shows only walls, unless it `shows_moves`.
    - In a projection, `states` are cells. `cell_of` then has the model's states, and the cell of each.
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
    rulers: tuple[Ruler, Ruler] | None = None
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
    mentioned = (name for entry in entries for name in (entry.state, entry.next))
    states = model.states if model else Names(dict.fromkeys([*(entry.state for entry in entries), *mentioned]))
    errors, noise = np.full(len(states), np.nan), np.zeros(len(states))
    unmeasured: list[int] = []
    all_passed: dict[int, bool] = {}
    certified: dict[tuple[int, int], bool] = {}
    failed_moves: dict[tuple[int, int], None] = {}
    for entry in entries:
        state, passed = states.index(entry.state, "state"), entry.verdict == "pass"
        all_passed[state] = all_passed.get(state, True) and passed
        if entry.verdict == "fail":
            failed_moves[state, states.index(entry.next, "state")] = None
        if entry.anchor != 0:
            move = state, states.index(entry.next, "state")
            certified[move] = certified.get(move, True) and passed
        if (error := error_of(entry)) is not None:
            errors[state] = error if np.isnan(errors[state]) else errors[state] + error
            noise[state] += error * (entry.verdict != "fail")
        elif entry.queries and _true_p(entry) is not None:
            unmeasured.append(state)
    errors[unmeasured] = np.nan
    failed = marked(len(states), [state for state, _ in failed_moves])
    mastered = []
    # Only the model tells whether the entries are all that a state has.
    if model:
        audited = Counter(states.find(entry.state) for entry in entries if model.probability(*entry.transition))
        possible = np.diff(model.first_entry[model.first_row])
        mastered = [state for state, passed in all_passed.items() if passed and audited[state] == possible[state]]
    moves = _moves(model) if model else _pairs(list(certified))
    layout = _layout(model) if model else None
    return Terrain(
        states=states,
        initial=model.initial_states if model else (),
        labels={label: where(holds) for label, holds in model.labels.items()} if model else {},
        layout=graph_layout(len(states), moves) if layout is None else layout,
        moves=moves,
        certified_moves=_pairs([move for move, holds in certified.items() if holds]),
        failed_moves=_pairs(list(failed_moves)),
        errors=errors,
        unmeasured=ints(unmeasured),
        darkest=_darkest(errors, noise, failed),
        mastered=marked(len(states), mastered),
        failed=failed,
    )


def _darkest(errors: Floats, noise: Floats, failed: Bools) -> float:
    """The error at which the colours end.

    Even entries that did not fail are off by `noise`, since n trials tell p only to about 1/n, and that should stay
    pale. If there are failures, only the median noise counts, so that one state with many entries cannot make them pale
    too.
    """
    if not (failed := failed & ~np.isnan(errors)).any():
        return max(1, _NOISE_MARGIN * float(noise.max(initial=0)))
    return max(1, float(errors[failed].max()), _NOISE_MARGIN * float(np.median(noise[~np.isnan(errors)])))


def _pairs(moves: Sequence[tuple[int, int]]) -> Ints:
    return ints([state for move in moves for state in move]).reshape(-1, 2)


def _moves(model: Model) -> Ints:
    return np.unique(np.column_stack([np.repeat(model.row_state, np.diff(model.first_entry)), model.target]), axis=0)


def _layout(model: Model) -> Floats | None:
    places = [model.layout.get(name) for name in model.states]
    if None in places or len(set(places)) < len(places):
        return None
    layout = np.array(places, np.float64)
    return layout if np.abs(layout).max() < 1e100 else None
