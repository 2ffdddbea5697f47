"""What a map shows: states, the moves between them, and what an audit found there."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from ltlcert.audit import Entry
from ltlcert.audit.finding import THIRD_ACTION
from ltlcert.base.arrays import Bools, Floats, Ints, ints, where
from ltlcert.base.numbers import approximate
from ltlcert.model.model import Model
from ltlcert.model.names import Names


@dataclass(frozen=True)
class Terrain:
    """A move is a pair of states with a possible transition between them. Arrays of moves have two columns.

    `errors` is ε(s), or NaN where no entry of s was asked, or one gave no estimate. A move is certified if it has
    audited entries and all of them passed, and a state is mastered if all its possible transitions did.
    `layout` is None unless it gives every state a place of its own.
    """

    states: Names
    initial: tuple[int, ...]
    labels: Mapping[str, Ints]
    layout: Floats | None
    moves: Ints
    certified_moves: Ints
    errors: Floats
    mastered: Bools


def reference(entry: Entry) -> Fraction | None:
    """The true probability, or the frequency in the log that stands in for it."""
    if not isinstance(entry.anchor, tuple):
        return entry.anchor
    return Fraction(entry.hits or 0, entry.visits) if entry.visits else None


def error_of(entry: Entry) -> float | None:
    p = reference(entry)
    # A certificate without the key "third_action" has an estimate there that means nothing.
    return (
        None
        if p is None or entry.estimate is None or entry.reason == THIRD_ACTION
        else approximate(abs(entry.estimate - p))
    )


def terrain_of(model: Model | None, entries: Sequence[Entry]) -> Terrain:
    """Without a model, the states and moves are those that the entries mention."""
    mentioned = (name for entry in entries for name in (entry.state, entry.next))
    states = model.states if model else Names(dict.fromkeys([*(entry.state for entry in entries), *mentioned]))
    errors = np.full(len(states), np.nan)
    unmeasured: list[int] = []
    mastered: dict[int, bool] = {}
    certified: dict[tuple[int, int], bool] = {}
    for entry in entries:
        state, passed = states.index(entry.state, "state"), entry.verdict == "pass"
        mastered[state] = mastered.get(state, True) and passed
        if entry.anchor != 0:
            move = state, states.index(entry.next, "state")
            certified[move] = certified.get(move, True) and passed
        if (error := error_of(entry)) is not None:
            errors[state] = error if np.isnan(errors[state]) else errors[state] + error
        elif entry.queries and reference(entry) is not None:
            unmeasured.append(state)
    errors[unmeasured] = np.nan
    if model:
        audited = Counter(states.find(entry.state) for entry in entries if model.probability(*entry.transition))
        possible = np.diff(model.first_entry[model.first_row])
        mastered = {state: holds and audited[state] == possible[state] for state, holds in mastered.items()}
    return Terrain(
        states=states,
        initial=model.initial_states if model else (),
        labels={label: where(holds) for label, holds in model.labels.items()} if model else {},
        layout=_layout(model) if model else None,
        moves=_moves(model) if model else _pairs(list(certified)),
        certified_moves=_pairs([move for move, holds in certified.items() if holds]),
        errors=errors,
        mastered=np.array([mastered.get(state, False) for state in range(len(states))], np.bool_),
    )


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
