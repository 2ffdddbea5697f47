"""Guesses which probability leaks into an optimum, from the likeliest runs of an optimal policy.

If optimal play can come to a row whose successors differ in worth, then moving probability to the better ones raises
the optimum. The clearest case is a row that risks a trap. It is only a guess, since the same row may serve other ends
in another layer, so the caller solves the changed model.
"""

import functools
import sys
from collections.abc import Iterator
from typing import NamedTuple

from ltlcert.base.arrays import ints
from ltlcert.model.graph.likeliest import LikelyPaths
from ltlcert.product.regions import FIRST_LAYER
from ltlcert.product.solved import SolvedProduct
from ltlcert.solve.reduction import BOTTOM, TOP

# Past so many points, the search takes the likeliest next step, and does not look back.
_MOST_POINTS = 20_000
# A row's *spread* is the share of its best successor's worth that its worst one lacks. A clear one ends the search.
_CLEAR_SPREAD = 0.05
_LEAST_SPREAD = 1e-9


class Leak(NamedTuple):
    """A row, and those of its successors that should become less likely."""

    row: int
    worse: frozenset[int]


class _Point(NamedTuple):
    layer: int
    state: int


def likely_leak(solved: SolvedProduct, root: int, audited: int, hit: int) -> Leak | None:
    """The likeliest row of a clear spread, or else that of the widest. The entry of `audited` to `hit` is left out."""
    play = _OptimalPlay(solved)
    widest, leak = _LEAST_SPREAD, None

    def is_clear(point: _Point) -> bool:
        nonlocal widest, leak
        row, successors = play.move(point)
        worths = {to.state: play.worth(to) for to in successors if (row, to.state) != (audited, hit)}
        low, high = min(worths.values(), default=0), max(worths.values(), default=0)
        if high and (spread := 1 - low / high) > widest:
            widest, leak = spread, Leak(row, frozenset(state for state, worth in worths.items() if worth == low))
        return widest >= _CLEAR_SPREAD

    start = _Point(root, solved.product.model.initial)
    search = functools.partial(LikelyPaths, start, play.successors, _MOST_POINTS, until=is_clear)
    if len(search().cost) == _MOST_POINTS and leak is None:
        search(is_greedy=True)
    return leak


class _OptimalPlay:
    def __init__(self, solved: SolvedProduct) -> None:
        self._product, self._policies = solved.product, solved.layer_policies()
        self.worth, self.move = functools.cache(self._find_worth), functools.cache(self._find_move)

    def successors(self, point: _Point) -> Iterator[tuple[_Point, float]]:
        """Successors count as equally likely. Play is not followed once its outcome is sure."""
        successors = self.move(point)[1]
        return ((to, 1 / len(successors)) for to in successors if 0 < self.worth(to) < 1)

    def _find_worth(self, point: _Point) -> float:
        """It is 0 or 1 only if the value is. Without estimates, every other value counts as 1/2."""
        (rows, estimates), state = self._policies[point.layer], ints([point.state])
        if (kind := rows.qualitative[rows.region.nodes(state)[0]]) in (BOTTOM, TOP):
            return float(kind == TOP)
        estimate = 0.5 if estimates is None else float(estimates[rows.region.positions(state)[0]])
        return min(max(estimate, sys.float_info.min), 1 - sys.float_info.epsilon)

    def _find_move(self, point: _Point) -> tuple[int, list[_Point]]:
        """The row that is played, and where it can lead unless it decides the goal."""
        layer, rows = point.layer, self._policies[point.layer].rows
        region = rows.region
        row = rows.played[region.positions(ints([point.state]))[0]]
        if region.is_waiting is None or not region.is_waiting[row]:
            if (outcome := region.exit_outcomes[region.exit_rows.searchsorted(row)]) < FIRST_LAYER:
                return int(row), []
            layer = self._product.following[layer][outcome - FIRST_LAYER]
        return int(row), [_Point(layer, state) for state in region.mdp.successors(row)]
