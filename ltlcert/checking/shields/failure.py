"""The automaton that accepts just the runs that fail a goal.

A shield works with the risk, which is the chance of failing, because floats tell 10⁻⁶⁰ from 10⁻⁵⁰, and cannot tell
1 − 10⁻⁶⁰ from 1 − 10⁻⁵⁰. On a long run, differences that small add up to anything.
"""

import functools
from collections.abc import Sequence
from typing import Any

from ltlcert.automata.protocol import Automaton, Edges, State, Terminal
from ltlcert.base.arrays import Ints

_OPPOSITE = {Terminal.WON: Terminal.LOST, Terminal.LOST: Terminal.WON}


class _NegatedEdges(Edges):
    def __init__(self, goal: Edges) -> None:
        self._goal, self.marks, self.acceptance = goal, goal.marks, goal.acceptance.negated()
        self.roles = tuple(map(_opposite, goal.roles))

    def of_rows(self, rows: Ints) -> Ints:
        return self._goal.of_rows(rows)


class Failure(Automaton):
    def __init__(self, goal: Automaton) -> None:
        self._goal, self._edges = goal, functools.cache(_NegatedEdges)

    @property
    def roots(self) -> Sequence[State]:
        return list(map(_opposite, self._goal.roots))

    def moves(self, state: State) -> tuple[Edges, Sequence[State]]:
        edges, successors = self._goal.moves(state)
        return self._edges(edges), list(map(_opposite, successors))

    def rank(self, state: State) -> int:
        return self._goal.rank(state)


def _opposite(end: Any) -> Any:
    return _OPPOSITE[end] if isinstance(end, Terminal) else end
