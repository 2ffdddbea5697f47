"""What a map shows: states, the moves between them, and what an audit found there."""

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
from ltlcert.report.maps.graph_layout import graph_layout

# Rounding takes up at most one part in so many of the colours.
_CALM = 6


class Ruler(NamedTuple):
    """A variable along one side of a grid, with its value at each cell."""

    name: str
    values: Sequence[str]

    def text_at(self, place: float, _: object = None) -> str:
        return self.values[int(place)] if 0 <= place < len(self.values) else ""


@dataclass(frozen=True)
class Terrain:
    """A move is a pair of states with a possible transition between them. Arrays of moves have two columns.

    `errors` is ε(s). It is NaN where no entry of s was asked, and in the `unmeasured`, where one gave no estimate.
    `darkest` is the error that the colours should end at. A move with audited entries is certified if all of them
    passed, and a state is mastered if all its possible transitions did. A state has `failed` if one of its entries
    did. `failed_moves` has the two states of each such entry, even if the model has no move between them.

    `layout` is None unless it gives every state a place of its own. In a projection, `cell_of` has the model's states,
    and the one here that stands for each. A grid shows moves by its walls alone, unless it `shows_moves`.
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


def reference(entry: Entry) -> Fraction | None:
    """The true probability, or the frequency in the log that stands in for it."""
    if not isinstance(entry.anchor, tuple):
        return entry.anchor
    return Fraction(entry.hits or 0, entry.visits) if entry.visits else None


def error_of(entry: Entry) -> float | None:
    p = reference(entry)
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
    mastered: dict[int, bool] = {}
    certified: dict[tuple[int, int], bool] = {}
    failed_moves: dict[tuple[int, int], None] = {}
    for entry in entries:
        state, passed = states.index(entry.state, "state"), entry.verdict == "pass"
        mastered[state] = mastered.get(state, True) and passed
        if entry.verdict == "fail":
            failed_moves[state, states.index(entry.next, "state")] = None
        if entry.anchor != 0:
            move = state, states.index(entry.next, "state")
            certified[move] = certified.get(move, True) and passed
        if (error := error_of(entry)) is not None:
            errors[state] = error if np.isnan(errors[state]) else errors[state] + error
            noise[state] += error * (entry.verdict != "fail")
        elif entry.queries and reference(entry) is not None:
            unmeasured.append(state)
    errors[unmeasured] = np.nan
    failed = marked(len(states), [state for state, _ in failed_moves])
    if model:
        audited = Counter(states.find(entry.state) for entry in entries if model.probability(*entry.transition))
        possible = np.diff(model.first_entry[model.first_row])
        mastered = {state: holds and audited[state] == possible[state] for state, holds in mastered.items()}
    else:
        # Only the model tells whether the entries are all that a state has.
        mastered = {}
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
        mastered=np.array([mastered.get(state, False) for state in range(len(states))], np.bool_),
        failed=failed,
    )


def _darkest(errors: Floats, noise: Floats, failed: Bools) -> float:
    """Entries that did not fail are off by `noise`, since n trials tell p only to about 1/n. That must stay pale.

    Beside failures only the median state's does, so that one long row cannot make them pale too.
    """
    if not (failed := failed & ~np.isnan(errors)).any():
        return max(1, _CALM * float(noise.max(initial=0)))
    return max(1, float(errors[failed].max()), _CALM * float(np.median(noise[~np.isnan(errors)])))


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
