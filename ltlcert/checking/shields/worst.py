"""The worst policy that a shield allows. Its risk is a maximum, on the product without the choices that are forbidden.

That maximum is over all policies, with any memory and any randomness.
"""

import functools
from collections.abc import Sequence

import numpy as np

from ltlcert.automata.protocol import UNPLAYED, Automaton, Edges, State
from ltlcert.base.arrays import Bools, Ints
from ltlcert.checking.shields.points import FIRST_OPEN, Points
from ltlcert.product.domain.arithmetic import Arithmetic, Enclosures, Rationals
from ltlcert.product.explore import Product, explore
from ltlcert.product.solved import SolvedProduct
from ltlcert.product.start_values import StartValues


class _AllowedEdges(Edges):
    """The goal's edges, without some rows. Those are the bytes of a sorted array, so that they can be compared."""

    def __init__(self, goal: Edges, forbidden: bytes) -> None:
        self._goal, self._forbidden = goal, np.frombuffer(forbidden, np.int32)
        self.roles, self.marks, self.acceptance = goal.roles, goal.marks, goal.acceptance

    def of_rows(self, rows: Ints) -> Ints:
        edges = self._goal.of_rows(rows)
        edges[np.isin(rows, self._forbidden)] = UNPLAYED
        return edges


class _UnderShield(Automaton):
    """A state is an open stage, or a terminal."""

    def __init__(self, points: Points, is_allowed: Bools) -> None:
        self._points, self._is_allowed = points, is_allowed
        self._edges = functools.cache(lambda goal, forbidden: _AllowedEdges(goal, forbidden) if forbidden else goal)

    @property
    def roots(self) -> Sequence[State]:
        return [self._state(self._points.root)]

    def moves(self, state: int) -> tuple[Edges, Sequence[State]]:
        (edges, following), choices = self._points.moves[state], self._points.choices(state)
        forbidden = self._points.row[choices][~self._is_allowed[choices]]
        return self._edges(edges, forbidden.tobytes()), list(map(self._state, following))

    def rank(self, state: int) -> int:
        return self._points.product.automaton.rank(self._points.stages[state])

    def _state(self, stage: int) -> State:
        return stage if stage >= FIRST_OPEN else self._points.stages[stage]


def greatest_risks(points: Points, is_allowed: Bools, precision: float | None, max_states: int) -> StartValues:
    """The greatest risk from each initial state, if only these choices are played."""
    product = explore(points.product.model, _UnderShield(points, is_allowed), max_states)
    solved = SolvedProduct(product, arithmetic_for(product, precision))
    return solved.at_starts(product.roots[0])


def arithmetic_for(product: Product, precision: float | None) -> Arithmetic:
    """Rationals if there is no precision. Otherwise the layers in which a row waits share it."""
    if precision is None:
        return Rationals()
    return Enclosures(0.9 * precision / max(1, sum(visit.region.is_waiting is not None for visit in product.shapes)))
