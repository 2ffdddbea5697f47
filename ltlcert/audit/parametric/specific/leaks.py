"""Guesses which probability leaks into an optimum, from the likeliest runs of an optimal policy.

If optimal play can come to a row whose successors differ in worth, then moving probability to the better ones raises
the optimum. The clearest case is a row that risks a state from which the goal is lost. It is only a guess, since the
same row may serve other ends in another layer, so the caller solves the changed model.
"""

import functools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ltlcert.base.arrays import ints
from ltlcert.model.graph.likeliest import LikelyPaths
from ltlcert.product.regions import FIRST_LAYER, WAITS
from ltlcert.product.solved import SolvedProduct
from ltlcert.solve.reduction import BOTTOM, TOP

# Past so many points, the search takes the likeliest next step, and does not look back.
_MOST_POINTS = 20_000


class Leak(NamedTuple):
    """A row of the model, and those of its successors that should become less likely."""

    row: int
    worse: frozenset[int]


class _Point(NamedTuple):
    layer: int
    state: int


def likely_leaks(solved: SolvedProduct, root: int, audited: int, hit: int) -> list[Leak]:
    """At most two guesses, the better first. They leave alone the chance with which `audited` leads to `hit`."""
    play = _OptimalPlay(solved)
    risks: list[Leak] = []
    splits: list[Leak] = []

    def risks_losing(point: _Point) -> bool:
        row, successors = play.move(point)
        kinds = {to.state: play.kind(to) for to in successors if (row, to.state) != (audited, hit)}
        if len(distinct := set(kinds.values())) > 1:
            worst = min(distinct, key=lambda kind: (kind == TOP, kind))
            leak = Leak(row, frozenset(state for state, kind in kinds.items() if kind == worst))
            (risks if worst == BOTTOM else splits).append(leak)
        return bool(risks)

    start = _Point(root, solved.product.model.initial)
    search = functools.partial(LikelyPaths, start, play.successors, _MOST_POINTS, until=risks_losing)
    if len(search().cost) == _MOST_POINTS and not risks:
        search(is_greedy=True)
    return risks + splits[:1]


class _OptimalPlay:
    def __init__(self, solved: SolvedProduct) -> None:
        self._product, self._policies = solved.product, solved.layer_policies()
        self.kind, self.move = functools.cache(self._find_kind), functools.cache(self._find_move)

    def successors(self, point: _Point) -> Iterator[tuple[_Point, float]]:
        """Successors count as equally likely. Play is not followed once its outcome is sure."""
        successors = self.move(point)[1]
        return ((to, 1 / len(successors)) for to in successors if self.kind(to) > TOP)

    def _find_kind(self, point: _Point) -> int:
        """BOTTOM or TOP if that is the point's value, and else a greater number. Equal numbers hint at equal values."""
        rows = self._policies[point.layer].rows
        return int(rows.qualitative[rows.region.nodes(ints([point.state]))[0]])

    def _find_move(self, point: _Point) -> tuple[int, list[_Point]]:
        """The row that is played, and where it can lead unless it decides the goal."""
        rows = self._policies[point.layer].rows
        region = rows.region
        row = int(rows.played[region.states.searchsorted(np.int32(point.state))])
        waits = region.is_waiting is not None and region.is_waiting[row]
        outcome = WAITS if waits else int(region.exit_outcomes[region.exit_rows.searchsorted(np.int32(row))])
        if WAITS < outcome < FIRST_LAYER:
            return row, []
        layer = point.layer if waits else self._product.following[point.layer][outcome - FIRST_LAYER]
        return row, [_Point(layer, state) for state in region.mdp.successors(row)]
