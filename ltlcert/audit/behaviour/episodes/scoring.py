"""What an episode is worth, from where it stopped.

One that has terminated rests in its last state for ever and earns nothing more, as in the environment's table. Of one
that was cut off, all that is known is that each further reward is 0 or lies in the range that the user has given.
"""

import math
from typing import Any, NamedTuple

from ltlcert.audit.behaviour.episodes.world import World
from ltlcert.audit.behaviour.evaluation.question import Cost, Question, Return, Success
from ltlcert.audit.behaviour.evaluation.sampled import most_weight, worth_of_a_miss
from ltlcert.audit.behaviour.tally import LOST, OPEN, WON, Sample, summed
from ltlcert.automata.counting import minimal
from ltlcert.automata.monitor.monitor import ConditionTest, Monitor
from ltlcert.base.numbers import ONE, approximate, enclose
from ltlcert.checking.payoffs.payoff import Cumulative, LongRun
from ltlcert.logic.goals.conditions import atoms_of
from ltlcert.logic.goals.statements import Threshold
from ltlcert.logic.goals.tree import Condition, StateIn

# An episode is not followed beyond the step that a discount gives this weight.
_NEGLIGIBLE = 1e-6


class Stop(NamedTuple):
    """The end of an episode. `stage` is the monitor's state, before it reads the last `labels` unless it is decided."""

    stage: int
    labels: Any
    state: str | None
    is_terminal: bool
    steps: int
    total: float
    size: float


class Scoring:
    """No episode is worth less or more than the `limits`. None need be longer than `enough` steps.

    A goal has a `monitor`, and a share has its `condition`.
    """

    def __init__(self, question: Question, comparison: Threshold | None, world: World) -> None:
        self._question, actions = question, world.survey.vocabulary.actions
        self._payoff = payoff = question.payoff if isinstance(question, Return) else None
        counted = question.counted if isinstance(question, Return) else getattr(question, "reward", None)
        self.monitor = None if isinstance(question, Return) else Monitor(question.goal, actions)
        self.condition = ConditionTest(counted, actions) if isinstance(counted, Condition) else None
        tested = [counted] if isinstance(counted, Condition) else [] if isinstance(question, Return) else question.goal.conditions
        self.tests_state = any(isinstance(atom, StateIn) for atom in atoms_of(tested))
        self.counts_reward = isinstance(counted, str)
        self.lacks_range = self.counts_reward and not world.reward_range
        low, high = (world.reward_range or (-math.inf, math.inf)) if self.counts_reward else (0.0, 1.0)
        self._step = min(low, 0.0), max(high, 0.0)
        self._missed = worth_of_a_miss(comparison, can_lose=low < 0)
        self._discount = getattr(payoff, "discount", ONE)
        self.discount = approximate(self._discount)
        self._last = self.enough = payoff.steps if isinstance(payoff, Cumulative) else math.inf
        if self.discount < 1:
            self.enough = min(self.enough, math.ceil(math.log(_NEGLIGIBLE, self.discount)) if self.discount else 1)
        self.limits = self._to_come(0)

    def sample(self, stop: Stop) -> Sample:
        if isinstance(self._question, Return):
            return self._average(stop) if isinstance(self._payoff, LongRun) else self._sum(stop)
        assert self.monitor
        status = "met" if stop.stage == minimal.WON else "lost" if stop.stage == minimal.LOST else "open"
        if status == "open" and stop.is_terminal:
            self.monitor.state = stop.stage
            status = self.monitor.forever(stop.labels, stop.state)
        if isinstance(self._question, Success):
            return WON if status == "met" else LOST if status == "lost" else OPEN
        if status == "lost":
            return Sample(self._missed, self._missed, self._missed)
        if self.counts_reward:
            rest = self.limits if status == "open" else (0.0, 0.0)
            return summed(stop.total, stop.size, stop.steps, *rest, is_cut_off=status == "open")
        least, most = (0, math.inf) if status == "open" else self._steps_at_rest(stop)
        return Sample(stop.steps + least, stop.steps + most, stop.steps + least, least < most)

    def _to_come(self, steps: int) -> tuple[float, float]:
        """What may be added after so many steps."""
        if isinstance(self._question, Success) or isinstance(self._payoff, LongRun):
            return self._step
        discount = enclose(self._discount)[1]
        weight = most_weight(self._last - steps, discount) * discount**steps
        low, high = (step * weight if step and weight else 0.0 for step in self._step)
        return (min(low, self._missed), max(high, self._missed)) if isinstance(self._question, Cost) else (low, high)

    def _sum(self, stop: Stop) -> Sample:
        rest = (0.0, 0.0) if stop.is_terminal else self._to_come(stop.steps)
        is_cut_off = not stop.is_terminal and stop.steps < self.enough
        return summed(stop.total, stop.size, stop.steps, *rest, is_cut_off=is_cut_off)._replace(seen=stop.total)

    def _average(self, stop: Stop) -> Sample:
        if stop.is_terminal:
            holds = self.condition and self.condition.whatever_the_action(stop.labels, stop.state)
            if holds is not None or not self.condition:
                return WON if holds else LOST
        return Sample(*self.limits, stop.total / max(1, stop.steps), True)

    def _steps_at_rest(self, stop: Stop) -> tuple[int, int]:
        """The fewest and the most further steps to a goal that is met by staying in the last state."""
        assert self.monitor
        reading, stages, met_after = self.monitor.tables.read(stop.labels, stop.state), {stop.stage}, []
        steps = 0
        while stages := stages - {minimal.WON}:
            stages = {move.to for stage in stages for move in reading[stage]}
            met_after += [steps] * (minimal.WON in stages)
            steps += 1
        return (met_after[0], met_after[-1]) if met_after else (0, 0)
