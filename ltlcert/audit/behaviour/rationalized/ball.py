"""A lower bound on the gap, by interval iteration on a ball around the true model.

Within the ball, let every row be chosen anew at each step: in the agent's favour for an upper bound on its success,
and against the goal for a lower bound on the optimum. If the first is below the required share of the second, no model
of the ball rationalizes the agent. Iteration from above, and from below, is valid wherever it stops. A step is a
convex combination, so rounding errors only add up, and each step is moved outward by more than its own.
"""

import bisect
from fractions import Fraction

import numpy as np

from ltlcert.audit.behaviour.rationalized.behaviour import Play, Stage
from ltlcert.audit.behaviour.rationalized.dense import Dense, at_start, matrix_of
from ltlcert.base.arrays import Floats
from ltlcert.model.model import Model
from ltlcert.product.backward import backward
from ltlcert.product.regions import FIRST_LAYER, WAITS
from ltlcert.solve.robust import IntervalRow

_GRID = 10_000
_MOST_WORK = 10_000_000


def excluded_radius(model: Model, agent: Play, options: Play, share: Fraction) -> Fraction:
    """A radius within which no model works, or 0. At 1, no model works at all."""
    true = matrix_of(model)

    def may_work(step: int) -> bool:
        most = _extreme(model, true, step / _GRID, agent, favour=True)
        least = _extreme(model, true, step / _GRID, options, favour=False)
        return all(Fraction(value) >= share * Fraction(optimum) for value, optimum in zip(most, least, strict=True))

    return Fraction(bisect.bisect_left(range(1, _GRID + 1), True, key=may_work), _GRID)


def _extreme(model: Model, true: Floats, radius: float, play: Play, *, favour: bool) -> list[float]:
    slack = (model.state_count**2 + model.row_count) * 2.0**-48 * (1 if favour else -1)
    sweeps = max(3, min(200, _MOST_WORK // ((FIRST_LAYER + len(play.shapes)) * (true.size + 2_000))))

    def step(rows: IntervalRow[Floats], values: Floats) -> Floats:
        return values @ np.array(rows.worst(np.argsort(-values if favour else values).tolist()))

    def bound(stage: Stage, after: Floats) -> tuple[Floats, Stage]:
        waits, worth = stage.outcomes == WAITS, np.zeros(len(stage.rows))
        for outcome in np.unique(stage.outcomes[~waits]):
            chosen = stage.outcomes == outcome
            worth[chosen] = step(_within(radius, true[stage.rows[chosen]]), after[outcome])
        values: Floats = np.full(model.state_count, worth.max() + slack if favour else 0.0)
        waiting = _within(radius, true[stage.rows[waits]])
        for _ in range(sweeps if waits.any() else 1):
            before, worth[waits] = values, step(waiting, values)
            if favour:
                combined = np.bincount(model.row_state[stage.rows], worth * stage.shares, model.state_count)
            else:
                combined = np.maximum.reduceat(worth, model.first_row[:-1])
            values = (combined + slack).clip(0, 1)
            if np.abs(values - before).max() < 1e-6:
                break
        return values, stage

    return at_start(model, play, backward(play, Dense(model.state_count, bound), task=None).values).tolist()


def _within(radius: float, rows: Floats) -> IntervalRow[Floats]:
    low, high = (rows.T - radius).clip(0), (rows.T + radius).clip(max=1)
    return IntervalRow(list(low), list(high - low), (1 - low.sum(axis=0)).clip(0))
