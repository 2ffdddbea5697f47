"""What an episode is worth, from where it stopped.

One that has terminated rests in its last state for ever and earns nothing more, as in the environment's table. Of one
that was cut off, all that is known is that each further reward is 0 or lies in the range of a step's reward.
"""

import math
from typing import Any

from ltlcert.audit.behaviour.episodes.world import World
from ltlcert.audit.behaviour.evaluation.question import Cost, Question, Return, Success
from ltlcert.audit.behaviour.evaluation.sampled import sum_bounds, worth_of_a_miss
from ltlcert.audit.behaviour.tally import LOST, OPEN, WON, Sample, summed
from ltlcert.automata.counting import minimal
from ltlcert.automata.monitor.cycles import CAN_LOSE, CAN_WIN, EITHER
from ltlcert.automata.monitor.monitor import ConditionTest, Monitor
from ltlcert.automata.monitor.tables import Reading
from ltlcert.base.numbers import ONE, approximate
from ltlcert.checking.payoffs.payoff import Cumulative, LongRun
from ltlcert.logic.goals.conditions import atoms_of
from ltlcert.logic.goals.statements import Threshold
from ltlcert.logic.goals.tree import Condition, StateIn

# An episode is not followed beyond the step that a discount gives this weight.
_NEGLIGIBLE = 1e-6
_SUCCESS = {CAN_WIN: WON, CAN_LOSE: LOST, EITHER: OPEN}

# Where an episode stopped: the monitor's state, what that makes of the last labels, those labels, and the state's name.
Position = tuple[int, Reading, Any, str | None]


class Scoring:
    """No episode is worth less or more than the `limits`. None need be longer than `enough` steps.

    A goal has a `monitor`, and a share has its `condition`.
    """

    def __init__(self, question: Question, comparison: Threshold | None, world: World) -> None:
        self.question, self.comparison, actions = question, comparison, world.survey.vocabulary.actions
        self._payoff = payoff = question.payoff if isinstance(question, Return) else None
        counted = question.counted if isinstance(question, Return) else getattr(question, "reward", None)
        self.monitor = None if isinstance(question, Return) else Monitor(question.goal, actions)
        self.condition = ConditionTest(counted, actions) if isinstance(counted, Condition) else None
        tested = (
            [counted]
            if isinstance(counted, Condition)
            else []
            if isinstance(question, Return)
            else question.goal.conditions
        )
        named = [name for atom in atoms_of(tested) if isinstance(atom, StateIn) for name in atom.names]
        world.refuse_unknown_states(named)
        self.tests_state = bool(named)
        self._is_probability = isinstance(question, Success)
        self.counts_reward = isinstance(counted, str)
        self.lacks_range = self.counts_reward and not world.survey.reward_range
        low, high = (world.survey.reward_range or (-math.inf, math.inf)) if self.counts_reward else (0.0, 1.0)
        self._step = min(low, 0.0), max(high, 0.0)
        self._missed = worth_of_a_miss(comparison, can_lose=low < 0)
        self._discount = getattr(payoff, "discount", ONE)
        self.discount = approximate(self._discount)
        self._last = self.enough = payoff.steps if isinstance(payoff, Cumulative) else math.inf
        if self.discount < 1:
            self.enough = min(self.enough, math.ceil(math.log(_NEGLIGIBLE, self.discount)) if self.discount else 1)
        self.limits = self._to_come(0)

    def sample(self, position: Position, is_terminal: bool, steps: int, total: float, size: float) -> Sample:
        """The episode has earned `total`, and `size` is the sum of the absolute values."""
        stage, reading, labels, state = position
        if self.monitor is None:
            if isinstance(self._payoff, LongRun):
                return self._average(labels, state, is_terminal, total / max(1, steps))
            if is_terminal:
                return summed(total, size, steps, 0.0, 0.0, is_cut_off=False)
            low, high, _, _ = summed(total, size, steps, *self._to_come(steps), is_cut_off=True)
            return Sample(low, high, total, steps < self.enough)
        if stage > minimal.WON and is_terminal:
            success = _SUCCESS[self.monitor.tables.outcomes(stage, reading, None)]
        else:
            success = WON if stage == minimal.WON else OPEN if stage > minimal.WON else LOST
        if self._is_probability:
            return success
        if success is LOST:
            return Sample(self._missed, self._missed, self._missed)
        if self.counts_reward:
            rest = self.limits if success is OPEN else (0.0, 0.0)
            return summed(total, size, steps, *rest, is_cut_off=success is OPEN)
        least, most = (0, math.inf) if success is OPEN else _steps_at_rest(stage, reading)
        return Sample(steps + least, steps + most, steps + least, least < most)

    def _to_come(self, steps: int) -> tuple[float, float]:
        """What may be added after so many steps."""
        if self._is_probability or isinstance(self._payoff, LongRun):
            return self._step
        rest = sum_bounds(self._step, self._last - steps, self._discount)
        low, high = (end if math.isinf(end) else end * self.discount**steps for end in rest)
        return (min(low, self._missed), max(high, self._missed)) if isinstance(self.question, Cost) else (low, high)

    def _average(self, labels: Any, state: str | None, is_terminal: bool, so_far: float) -> Sample:
        if is_terminal:
            holds = self.condition.whatever_the_action(labels, state) if self.condition else False
            if holds is not None:
                return WON if holds else LOST
        return Sample(*self.limits, so_far, True)


def _steps_at_rest(stage: int, reading: Reading) -> tuple[int, int]:
    """The fewest and the most further steps to a goal that is met by staying in the last state."""
    stages, steps, met_after = {stage}, 0, list[int]()
    while stages := stages - {minimal.WON}:
        stages = {move.to for source in stages for move in reading[source]}
        met_after += [steps] * (minimal.WON in stages)
        steps += 1
    return (met_after[0], met_after[-1]) if met_after else (0, 0)
