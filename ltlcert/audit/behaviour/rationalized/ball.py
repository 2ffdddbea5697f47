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

from ltlcert.audit.behaviour.rationalized.behaviour import DenseLayer, DenseProduct
from ltlcert.audit.behaviour.rationalized.dense import Dense, matrix_of
from ltlcert.base.arrays import Floats
from ltlcert.model.model import Model
from ltlcert.product.regions import FIRST_LAYER, WAITS
from ltlcert.solve.robust import IntervalRow

_GRID = 10_000
_MOST_WORK = 10_000_000


def can_win_somewhere(model: Model, product: DenseProduct) -> list[bool]:
    """Whether each goal can be met in the model in which every transition is possible. If not, no radius will do."""

    def can_win(layer: DenseLayer, after: Floats) -> tuple[Floats, DenseLayer]:
        after[WAITS] = after[layer.outcomes].any()
        may_win = after[layer.outcomes].any(axis=1)
        return np.bincount(model.row_state[layer.rows], may_win, model.state_count).clip(0, 1), layer

    return Dense(model, can_win).at_start(product).astype(bool).tolist()


def excluded_radius(model: Model, induced: DenseProduct, full: DenseProduct, share: Fraction) -> Fraction:
    """A radius within which the agent never gets its `share` of every optimum, or 0. At 1, no model works at all."""
    true = matrix_of(model)

    def may_work(step: int) -> bool:
        most = _value_bounds(model, true, step / _GRID, induced, maximize=True)
        least = _value_bounds(model, true, step / _GRID, full, maximize=False)
        return all(Fraction(value) >= share * Fraction(optimum) for value, optimum in zip(most, least, strict=True))

    return Fraction(bisect.bisect_left(range(1, _GRID + 1), True, key=may_work), _GRID)


def _value_bounds(model: Model, true: Floats, radius: float, product: DenseProduct, *, maximize: bool) -> list[float]:
    """For each goal, an upper bound on the agent's success if `maximize`, and else a lower bound on the optimum."""
    slack = (model.state_count**2 + model.row_count) * 2.0**-48 * (1 if maximize else -1)
    sweeps = max(3, min(200, _MOST_WORK // ((FIRST_LAYER + len(product.shapes)) * (true.size + 2_000))))

    def step(rows: IntervalRow[Floats], values: Floats) -> Floats:
        return values @ np.array(rows.worst(np.argsort(-values if maximize else values).tolist()))

    def bound(layer: DenseLayer, after: Floats) -> tuple[Floats, DenseLayer]:
        waits, worth = layer.outcomes == WAITS, np.zeros(len(layer.rows))
        for outcome in np.unique(layer.outcomes[~waits]):
            chosen = layer.outcomes == outcome
            worth[chosen] = step(_within(radius, true[layer.rows[chosen]]), after[outcome])
        values: Floats = np.full(model.state_count, worth.max() + slack if maximize else 0.0)
        waiting = _within(radius, true[layer.rows[waits]])
        for _ in range(sweeps if waits.any() else 1):
            before, worth[waits] = values, step(waiting, values)
            if maximize:
                combined = np.bincount(model.row_state[layer.rows], worth * layer.shares, model.state_count)
            else:
                combined = np.maximum.reduceat(worth, model.first_row[:-1])
            values = (combined + slack).clip(0, 1)
            if np.abs(values - before).max() < 1e-6:
                break
        return values, layer

    return Dense(model, bound).at_start(product).tolist()


def _within(radius: float, rows: Floats) -> IntervalRow[Floats]:
    low, high = (rows.T - radius).clip(0), (rows.T + radius).clip(max=1)
    return IntervalRow(list(low), list(high - low), (1 - low.sum(axis=0)).clip(0))
