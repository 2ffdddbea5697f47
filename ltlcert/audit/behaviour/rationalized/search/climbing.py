"""Local search: raises the agent's least share of an optimum within a box around the true model.

It is sequential linear programming with a trust region. There is one forecast for each goal and each *rival*, which is
a policy that was optimal at an earlier point.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ltlcert.audit.behaviour.rationalized.product import WholeProduct
from ltlcert.audit.behaviour.rationalized.search.evaluation import Evaluator, Forecast, Standing
from ltlcert.audit.behaviour.rationalized.search.matrices import changed_rows, row_gaps, with_rows_from
from ltlcert.audit.behaviour.rationalized.search.step import Limits, best_step
from ltlcert.base.arrays import Ints, ints

_MOST_STEPS = 60
_MOST_RIVALS = 8
_LEAST_TRUST = 1e-4


class Climb(NamedTuple):
    """Where a climb stands. An entry may move by `trust` times the box's radius in one step."""

    standing: Standing
    rivals: Sequence[WholeProduct] = ()
    trust: float = 2


def climb(evaluator: Evaluator, start: Climb, limits: Limits) -> Climb:
    """Ends when the agent has enough, or there is little hope of that."""
    standing, rivals, trust = start
    forecasts: dict[WholeProduct, list[Forecast]] = {}
    for _ in range(_MOST_STEPS):
        if standing.is_enough or trust < _LEAST_TRUST:
            break
        if not forecasts:
            gradients = evaluator.gradients(standing.agent)
            rivals = [standing.best.product, *_without(rivals, standing.best.product)][:_MOST_RIVALS]
        for rival in (rival for rival in rivals if rival not in forecasts):
            played = standing.best if rival is standing.best.product else evaluator.evaluate(rival, standing.matrix)
            forecasts[rival] = evaluator.forecasts(standing.agent, gradients, played)
        listed = [forecast for rival in rivals for forecast in forecasts[rival]]
        length = trust * limits.radius
        if not listed or not (step := best_step(standing.matrix, listed, limits, length, evaluator.needs)):
            break
        evaluator.work += step.work
        # Long steps may gain far more than their forecast, and short ones do not.
        promised, lacking = step.share - max(standing.share, 0), evaluator.needs - standing.share
        if promised * (1000 if trust > 0.1 else 5) < lacking:
            break
        reached = evaluator.standing(step.matrix, standing)
        gained, is_new = reached.share - standing.share, len(_without(rivals, reached.best.product)) == len(rivals)
        if gained > 0.1 * (step.share - standing.share) or reached.is_enough:
            standing, forecasts = reached, {}
            trust = min(2, 1.5 * trust) if gained > 0.6 * promised else trust
        elif is_new and reached.share >= 0:
            rivals, trust = [reached.best.product, *rivals][: _MOST_RIVALS + 2], 0.7 * trust
        else:
            trust *= 0.35
    return Climb(standing, rivals, trust)


def _without(policies: Sequence[WholeProduct], policy: WholeProduct) -> list[WholeProduct]:
    def is_same(other: WholeProduct) -> bool:
        return all(np.array_equal(a.rows, b.rows) for a, b in zip(policy.layers, other.layers, strict=True))

    return [other for other in policies if not is_same(other)]


def pruned(evaluator: Evaluator, standing: Standing, portion: float) -> Standing:
    """Still enough, with as many rows reset to the true ones as this portion of the work finds.

    They are tried in groups, which are halved if they are needed.
    """
    groups = [least_needed_first(evaluator, standing)]
    with evaluator.budget(portion):
        while groups:
            rows = groups.pop()
            if (trial := evaluator.standing(with_rows_from(standing.matrix, rows, evaluator.true), standing)).is_enough:
                standing = trial
            elif len(rows) > 1:
                groups += np.array_split(rows, 2)[::-1]
    return standing


def least_needed_first(evaluator: Evaluator, standing: Standing) -> Ints:
    """The changed rows, by how much their changes can matter to the agent or to the best policy."""
    gaps = row_gaps(standing.matrix, evaluator.true)
    gradients = [*evaluator.gradients(standing.agent), *evaluator.gradients(standing.best)]
    changed = ints(changed_rows(standing.matrix, evaluator.true))
    influence = gaps * sum(gradient.strengths() for gradient in gradients)
    return changed[np.argsort(influence[changed], kind="stable")]
