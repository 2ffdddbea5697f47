"""A lower bound on the gap, by interval iteration on a ball around the true model.

Within the ball, let every row be chosen anew at each step: in the agent's favour for an upper bound on its success,
and against the goal for a lower bound on the optimum. If the first is below the required share of the second, no model
of the ball rationalizes the agent. Iteration from above, and from below, is valid wherever it stops. A step is a
convex combination, so rounding errors only add up, and each step is moved outward by more than its own.
"""

import bisect
from fractions import Fraction

import numpy as np

from ltlcert.analysis.rationalized.behaviour import Play
from ltlcert.analysis.rationalized.dense import Evaluator, matrix_of
from ltlcert.automata.automaton import WON
from ltlcert.base.arrays import Floats
from ltlcert.model.model import Model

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
    values = Evaluator(model).ends(play)
    slack = (model.state_count**2 + model.row_count) * 2.0**-48 * (1 if favour else -1)
    sweeps = max(3, min(200, _MOST_WORK // (len(values) * (true.size + 2_000))))
    for number in range(WON + 1, len(values)):
        stage = play.stages[number]
        waits, owner = stage.following == number, model.row_state[stage.rows]
        worth = np.zeros(len(stage.rows))
        for following in np.unique(stage.following[~waits]):
            chosen = stage.following == following
            worth[chosen] = _greedy(true[stage.rows[chosen]], radius, values[following], favour)
        values[number] = worth.max() + slack if favour else 0
        for _ in range(sweeps if waits.any() else 1):
            before = values[number].copy()
            worth[waits] = _greedy(true[stage.rows[waits]], radius, before, favour)
            if favour:
                combined = np.bincount(owner, worth * stage.shares, model.state_count)
            else:
                combined = np.maximum.reduceat(worth, model.first_row[:-1])
            values[number] = (combined + slack).clip(0, 1)
            if np.abs(values[number] - before).max() < 1e-6:
                break
    return values[play.roots, model.initial].tolist()


def _greedy(rows: Floats, radius: float, values: Floats, favour: bool) -> Floats:
    """For each row, the highest or lowest expected value of a distribution within `radius` of it."""
    order = np.argsort(-values if favour else values)
    low, high = (rows[:, order] - radius).clip(0), (rows[:, order] + radius).clip(max=1)
    filled = np.minimum(np.cumsum(high - low, axis=1), 1 - low.sum(axis=1, keepdims=True))
    return (low + np.diff(filled, axis=1, prepend=0)) @ values[order]
