"""How badly a model accounts for an agent's choices: a score of their regrets, in all states at once.

Many changes of the model may excuse what the agent loses from the start. Its choices elsewhere tell these apart. An
agent that wrongly fears a bridge also keeps away from the roads to it, so a model with a weak bridge makes all those
choices right. A model that flatters the detour instead leaves some wrong, and makes others wrong that were right.

A choice's *regret* is the share of its node's optimum that it gives up. The score adds up logarithms of regrets, so it
mostly counts the mistakes, and still falls as one of them shrinks.
"""

from collections.abc import Mapping

import numpy as np

from ltlcert.audit.behaviour.rationalized.behaviour import Behaviour
from ltlcert.audit.behaviour.rationalized.search.evaluation import Evaluator, Gradient, Standing
from ltlcert.automata.protocol import State
from ltlcert.base.arrays import Floats

# A regret well below this hardly counts as a mistake.
_SLIGHT = 1e-4


class Mistakes:
    """`full_stage` has the stage in the full product of each state of the goals' automaton."""

    def __init__(self, evaluator: Evaluator, behaviour: Behaviour, full_stage: Mapping[State, int]) -> None:
        self._evaluator, size, count = evaluator, evaluator.model.state_count, behaviour.product.stage_count
        stage_of, chooses = np.arange(count), np.ones((count, size), np.bool_)
        for stage, state in behaviour.progress.items():
            stage_of[stage], chooses[stage] = full_stage[state], behaviour.chooses.get(stage, True)
        lines = [
            (layer.stages.start + layer.nodes // size, layer.nodes % size, layer.onward, layer.rows, layer.shares)
            for layer in behaviour.product.layers
        ]
        stages, states, onward, rows, shares = map(np.concatenate, zip(*lines, strict=True))
        self._shares = shares * chooses[stages, states]
        self._nodes, self._choices = (stage_of[stages], states), (stage_of[onward], rows)
        self._true_regrets = np.zeros(len(rows))
        self._true_regrets = self._regrets(evaluator.origin)

    def score(self, standing: Standing) -> float:
        self._evaluator.work += 25 * len(self._shares)
        return float(self._shares @ np.log1p(self._regrets(standing) / _SLIGHT))

    def relief(self, standing: Standing) -> Gradient:
        """The direction in which the mistakes of this model shrink. A large one counts no more than others."""
        best, regrets = standing.best, self._regrets(standing)
        optima, hopeless = best.values[self._nodes], self._evaluator.positive
        is_mistake = (regrets > _SLIGHT) & (optima > hopeless)
        weights = is_mistake * self._shares / ((optima + hopeless) * (regrets + 0.01))
        arrivals, flows = np.zeros_like(best.values), np.zeros_like(best.worths)
        np.add.at(arrivals, self._nodes, -weights * (1 - regrets))
        np.add.at(flows, self._choices, weights)
        return self._evaluator.carried(best, arrivals, flows)

    def _regrets(self, standing: Standing) -> Floats:
        """Where a model makes the goal hopeless, a mistake stays one: such a model would excuse anything."""
        optima, worths = standing.best.values[self._nodes], standing.best.worths[self._choices]
        hopeless = self._evaluator.positive
        return np.where(optima > hopeless, (1 - worths / np.maximum(optima, hopeless)).clip(0), self._true_regrets)
