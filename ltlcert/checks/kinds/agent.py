"""`check agent G [OP x]`, and the same with `steps to G`, `reward "NAME" …` or `share [c]` in the place of G"""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING, Self

from ltlcert.agents.planner.agent import Planner
from ltlcert.audit.behaviour.evaluation.chain import evaluate_policy, policy_of
from ltlcert.audit.behaviour.evaluation.question import Cost, Question, Return, Success
from ltlcert.audit.behaviour.evaluation.result import Evaluation, about
from ltlcert.base.arrays import where
from ltlcert.base.errors import InputError, NoValue, Place, warn
from ltlcert.base.numbers import decimal_text
from ltlcert.checking.cosafe import until_good_prefix
from ltlcert.checking.payoffs.payoff import LongRun
from ltlcert.checking.payoffs.result import payoff_name
from ltlcert.checking.starts import Extreme
from ltlcert.checks.check import Check, Findings, Job, Kept
from ltlcert.checks.consistency import check_enclosure, check_history
from ltlcert.checks.kinds.payoff import read_payoff
from ltlcert.display.phrases import (
    describe_decision,
    describe_formula,
    describe_simulation,
    describe_starts,
    history_text,
    value_text,
)
from ltlcert.formats.logs.details import TERMINAL
from ltlcert.logic.goals.clauses import Clauses
from ltlcert.logic.goals.conditions import rows_where
from ltlcert.logic.goals.statements import Threshold
from ltlcert.logic.goals.text import unquoted
from ltlcert.logic.goals.tree import Condition, Goal, Step
from ltlcert.model.model import Model
from ltlcert.model.run import Run
from ltlcert.storage.damage import require, require_set

if TYPE_CHECKING:
    from ltlcert.display.canvas import Picture

_UNITS = {"probability": "probability", "steps": "expected steps", "share": "share of the steps"}


@dataclass(frozen=True)
class AgentCheck(Check[Evaluation]):
    """There is one question, or one for each member of a family. A property keeps PRISM's meaning of infinity."""

    questions: Mapping[str, Question]
    comparison: Threshold | None = None
    extreme: Extreme | None = None
    is_property: bool = False

    result_type = Evaluation
    needs_agent = True
    run_name = "likely run"

    @classmethod
    def read(cls, clauses: Clauses) -> Self:
        return cls(_questions(clauses), clauses.comparison())

    @property
    def goals(self) -> dict[str, Goal]:
        return {name: asked.goal for name, asked in self.questions.items() if not isinstance(asked, Return)}

    @property
    def _is_upper_bound(self) -> bool:
        return self.comparison is not None and self.comparison.relation in ("<", "<=")

    def run(self, job: Job) -> Findings[Evaluation]:
        terms = self.questions, self.comparison, job.options
        # `advise` is not called for a property.
        if self.is_property:
            self._warn_of_planner(job)
        try:
            if policy := policy_of(job.model, job.agent, self.questions, not self._is_upper_bound, job.options):
                return Findings(evaluate_policy(job.model, policy, *terms, self.extreme, is_property=self.is_property))
        except NoValue as error:
            fields = about(*next(iter(self.questions.items())))
            fields |= {"method": "chain", "value": None, "lower": None, "upper": None}
            return Findings([Evaluation(verdict="unknown", reason=error.message, **fields)])
        from ltlcert.audit.behaviour.evaluation.black_box import evaluate_black_box

        if self.extreme:
            raise InputError(f"a black box is not simulated for the {self.extreme} over the initial states")
        return Findings(evaluate_black_box(job.model, job.agent, *terms))

    def advise(self, results: Sequence[Evaluation], job: Job, place: Place) -> None:
        missed = (one for one in results if one.value == math.inf and one.verdict == "pass" and not one.payoff)
        if self.comparison and any(missed):
            hint = "`forever` or `over N` adds up what it earns on the way"
            warn(f"this passes only because the agent may miss the goal, which makes the sum infinite; {hint}", place)
        self._warn_of_planner(job, place)

    def _warn_of_planner(self, job: Job, place: Place | None = None) -> None:
        is_chance = isinstance(next(iter(self.questions.values())), Success)
        if self._is_upper_bound and isinstance(job.agent, Planner) and is_chance:
            hint = "to check it on another goal than its own, keep its policy with `check max` and --out"
            warn(f"a planner tries to meet the goal that it is asked about, even under an upper bound; {hint}", place)
        if _tests_action_after_the_end(job.model, self.asked_goals()):
            cause = "the agent goes on acting in a terminal state, and this tests A there too"
            warn(f"{cause}; to speak of the episode alone, add `not terminal` to that test", place)

    def asked_goals(self) -> Iterable[Goal]:
        counted = (asked.counted for asked in self.questions.values() if isinstance(asked, Return))
        return [*self.goals.values(), *(Step("Now", one) for one in counted if isinstance(one, Condition))]

    def counted_goals(self) -> list[tuple[Goal, str | None]]:
        return [(asked.goal, asked.reward) for asked in self.questions.values() if isinstance(asked, Cost)]

    @classmethod
    def check_stored(cls, result: Evaluation) -> None:
        if isinstance(result.value, float):
            require(math.isinf(result.value), 'expected a number as text, such as "2/5"', "value")
        elif (result.value, result.lower, result.upper) != (None, None, None):
            check_enclosure(result)
        if result.method == "simulated" or result.runs is not None:
            require_set(result, "runs", "cut_off", "confidence")
        check_history(result.decision.history if result.decision else None, "decision", "history")
        check_history(result.trace or None, "trace")

    @classmethod
    def describe(cls, result: Evaluation) -> list[str]:
        lines = [*_headline(result), *describe_formula(result.goal, result.formula), *describe_starts(result)]
        # `describe_starts` gives the mean too, but behind long fractions.
        if isinstance(result.mean, Fraction) and result.range and result.range[0] != result.range[1]:
            lines.append(f"on average over the initial states, the agent's value is {decimal_text(result.mean)}")
        if result.runs is not None:
            mean = (
                "" if result.estimate is None or result.value is not None else f"; their mean is {result.estimate:.6g}"
            )
            lines.append(describe_simulation(result.runs, result.cut_off, result.confidence) + mean)
        if result.simulator:
            lines.append(f"in the simulator {result.simulator}, averaged over the states in which it starts")
        is_miss = isinstance(result.value, float) and not result.payoff
        lines += describe_decision(result.decision, " of the chance to meet the goal" * is_miss)
        if result.trace:
            what = "failure" if is_miss or result.measure == "probability" else "run"
            lines.append(f"likely {what}: {history_text(result.trace)}")
        return lines

    @classmethod
    def has_telling_reason(cls, result: Evaluation) -> bool:
        # The reason for a failure only repeats the comparison.
        return result.verdict == "unknown" or bool(result.start)

    @classmethod
    def pictures(cls, kept: Kept[Evaluation]) -> "Iterator[Picture | None]":
        from ltlcert.display.check_charts import values_chart

        first = kept.results[0]
        yield values_chart(kept.results, "agent", unit=_UNITS.get(first.measure, f'expected "{first.reward}"'))

    @classmethod
    def runs(cls, kept: Kept[Evaluation]) -> list[tuple[str, Run, bool]]:
        traced = (result for result in kept.results if result.trace)
        return [(result.goal, Run(False, result.trace or (), None, None, True), False) for result in traced]


def _tests_action_after_the_end(model: Model, goals: Iterable[Goal]) -> bool:
    if TERMINAL not in model.labels:
        return False
    rows = where(model.labels[TERMINAL][model.row_state])
    first_rows = model.first_row[model.row_state[rows]]
    masks = (rows_where(condition, model) for goal in goals for condition in goal.conditions)
    return any((holds[rows] != holds[first_rows]).any() for holds in masks)


def _headline(result: Evaluation) -> list[str]:
    if isinstance(result.value, float):
        endless = "earn without end" if result.value > 0 else "lose without end"
        return [f"{result.value}: the agent may {endless if result.payoff else 'miss the goal'}"]
    if result.lower is None or result.upper is None:
        return []
    return [value_text(result.value, result.lower, result.upper)]


def _questions(clauses: Clauses) -> dict[str, Question]:
    resolver = clauses.resolver
    reward = unquoted(clauses["STRING"].text) if clauses.has("STRING") else None
    if reward is not None:
        resolver.model.find_reward(reward, clauses["STRING"].place)
    if not clauses.has("subject"):
        asked = (
            Return(read_payoff(clauses["payoff"], resolver), reward)
            if clauses.has("payoff")
            else Return(LongRun(), resolver.condition(clauses["of_share"].parts[0]))
        )
        return {payoff_name(asked.payoff, asked.counted): asked}
    goals, place = clauses.goals(takes_ltl=True), clauses["subject"].place
    if reward is None and not clauses.has("in_steps"):
        return {name: Success(goal) for name, goal in goals.items()}
    return {name: Cost(until_good_prefix(goal, place), reward) for name, goal in goals.items()}
