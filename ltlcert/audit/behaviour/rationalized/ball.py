"""A lower bound on the gap: the radius of a ball around the true model in which no model rationalizes the agent.

Say the agent wades, with success 0.5, where the ferry has 0.9, and it needs 0.9 of the optimum. Within the radius r it
gets at most 0.5 + r, and the optimum is at least 0.9 - r. So no r with 0.5 + r < 0.9 (0.9 - r) works: the gap is at
least 0.163.

In general both bounds come from interval iteration, in which every row is chosen from the ball anew at each step. The
agent's success is iterated from above and the optimum from below, so they are valid wherever the iteration stops. A
step is a convex combination, so rounding errors only add up, and each step is moved outward by more than its error.
"""

import bisect
from fractions import Fraction

import numpy as np

from ltlcert.audit.behaviour.rationalized.product import WholeProduct
from ltlcert.audit.behaviour.rationalized.search.matrices import matrix_of
from ltlcert.base.arrays import Floats
from ltlcert.model.model import Model
from ltlcert.product.regions import MEETS

_GRID = 10_000
_MOST_SWEEPS = 200
_MOST_WORK = 10_000_000


def can_win_somewhere(model: Model, product: WholeProduct) -> list[bool]:
    """Whether each goal can be met in the model in which every transition is possible. If not, no radius will do."""
    can_win = np.arange(product.stage_count) == MEETS
    for layer in product.layers:
        # Each stage of a layer can reach the others.
        can_win[layer.stages] = can_win[layer.onward].any()
    starts = []
    for root in product.roots:
        layer = next(layer for layer in product.layers if layer.stages.stop > root)
        is_first = layer.nodes == (root - layer.stages.start) * model.state_count + model.initial
        starts.append(bool(can_win[layer.onward[is_first]].any()))
    return starts


def excluded_radius(model: Model, induced: WholeProduct, full: WholeProduct, share: Fraction) -> Fraction:
    """A radius within which the agent never gets its `share` of every optimum, or 0. At 1, no model works at all."""
    ball = _Ball(model)

    def may_work(step: int) -> bool:
        ball.resize(step / _GRID)
        most, least = ball.value_bounds(induced, maximize=True), ball.value_bounds(full, maximize=False)
        return all(Fraction(value) >= share * Fraction(optimum) for value, optimum in zip(most, least, strict=True))

    return Fraction(0 if may_work(1) else bisect.bisect_left(range(1, _GRID + 1), True, key=may_work), _GRID)


class _Ball:
    """The models whose entries are all within a radius of the true ones."""

    def __init__(self, model: Model) -> None:
        self._model, self._true = model, matrix_of(model)
        self._by_successor, self._low = self._true.tocsc(), self._true.copy()
        self._radius, self._spare = 0.0, np.zeros(model.row_count)

    def resize(self, radius: float) -> None:
        self._radius, self._low.data = radius, (self._true.data - radius).clip(0)
        self._spare = (1 - self._low.sum(axis=1)).clip(0)

    def value_bounds(self, product: WholeProduct, *, maximize: bool) -> list[float]:
        """For each goal, an upper bound on the agent's success if `maximize`, and else a lower bound on the optimum."""
        model, longest = self._model, self._model.longest_row
        slack = (longest**2 + np.diff(model.first_row).max() + 8) * 2.0**-48 * (1 if maximize else -1)
        sweep_work = product.stage_count * (len(model.target) + longest * (model.row_count + 500))
        sweeps = max(3, min(_MOST_SWEEPS, _MOST_WORK // sweep_work))
        values, worths = (np.zeros((product.stage_count, size)) for size in (model.state_count, model.row_count))
        worths[MEETS] = 1
        for layer in product.layers:
            stages = range(layer.stages.start, layer.stages.stop)
            if maximize and layer.waits is not None:
                values[layer.stages] = worths[layer.stages] = worths[layer.onward, layer.rows].max() + slack
            for _ in range(1 if layer.waits is None else sweeps):
                worth, before = worths[layer.onward, layer.rows], values[layer.stages].ravel()
                if maximize:
                    bounds = np.bincount(layer.nodes, worth * layer.shares, len(before))
                else:
                    bounds = np.maximum.reduceat(worth, model.first_row[:-1])
                bounds = (bounds + slack).clip(0, 1)
                has_settled = np.abs(bounds - before).max() < 1e-6
                values[layer.stages] = bounds.reshape(len(stages), -1)
                for stage in stages:
                    worths[stage] = self._extreme_worths(values[stage], maximize=maximize)
                if has_settled:
                    break
        return values[product.roots, model.initial].tolist()

    def _extreme_worths(self, values: Floats, *, maximize: bool) -> Floats:
        """What each row is worth at most, or at least: the robust step of `solve/robust.py`, for all rows at once.

        A row of k entries has at most k radii to spare, and each successor has room for one. So only the first few
        successors get any, and the last of those may as well take what rounding leaves.
        """
        worths, spare, columns = self._low @ values, self._spare.copy(), self._by_successor
        *first, last = np.argsort(-values if maximize else values)[: self._model.longest_row].tolist()
        for successor in first:
            entries = slice(columns.indptr[successor], columns.indptr[successor + 1])
            room = np.full(len(spare), self._radius)
            room[columns.indices[entries]] += np.minimum(columns.data[entries], self._radius)
            extra = np.minimum(spare, room)
            worths += extra * values[successor]
            spare -= extra
            if not spare.any():
                break
        return worths + spare * values[last]
