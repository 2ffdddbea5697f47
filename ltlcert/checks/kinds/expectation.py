"""`check min|max steps to G [OP x]` and `check min|max reward "NAME" to G [OP x]`"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Self

from ltlcert.base.numbers import readable
from ltlcert.checking.cosafe import until_good_prefix
from ltlcert.checking.optimum import Expectation, check_optimum, counted_reward
from ltlcert.checking.starts import Extreme
from ltlcert.checks.check import Check, Findings, Job, Kept
from ltlcert.checks.consistency import check_enclosure, check_run
from ltlcert.display.phrases import describe_run, describe_starts, value_text
from ltlcert.logic.goals.clauses import Clauses
from ltlcert.logic.goals.statements import Threshold
from ltlcert.logic.goals.text import unquoted
from ltlcert.logic.goals.tree import Goal
from ltlcert.model.run import Run
from ltlcert.product.objective import Objective
from ltlcert.storage.damage import require

if TYPE_CHECKING:
    from ltlcert.display.canvas import Picture

_INFINITIES = (math.inf, -math.inf)


def _has_no_value(result: Expectation) -> bool:
    return result.verdict == "unknown" and (result.value, result.lower, result.upper) == (None, None, None)


@dataclass(frozen=True)
class ExpectationCheck(Check[Expectation]):
    """Without the name of a `reward`, it counts steps."""

    goals: Mapping[str, Goal]
    maximize: bool
    reward: str | None = None
    comparison: Threshold | None = None
    extreme: Extreme | None = None

    result_type = Expectation

    @classmethod
    def read(cls, clauses: Clauses) -> Self:
        reward = unquoted(clauses["STRING"].text) if clauses.has("STRING") else None
        if reward is not None:
            counted_reward(clauses.resolver.model, reward, clauses["STRING"].place)
        place = clauses["subject"].place
        goals = {name: until_good_prefix(goal, place) for name, goal in clauses.goals(takes_ltl=True).items()}
        return cls(goals, clauses.has("maximal"), reward, clauses.comparison())

    def run(self, job: Job) -> Findings[Expectation]:
        objective = Objective(self.maximize, counted_reward(job.model, self.reward))
        terms = job.model, self.goals, objective, job.options, self.comparison
        found = check_optimum(*terms, reward_name=self.reward, extreme=self.extreme, with_policy=job.with_policy)
        return Findings(*found)

    def counted_goals(self) -> list[tuple[Goal, str | None]]:
        return [(goal, self.reward) for goal in self.goals.values()]

    @classmethod
    def check_stored(cls, result: Expectation) -> None:
        if result.value in _INFINITIES:
            require(result.lower is None and result.upper is None, "an infinite one has no bounds", "value")
        elif not _has_no_value(result):
            require(not isinstance(result.value, float), 'expected a number as text, such as "2/5"', "value")
            check_enclosure(result)
        check_run(result.run, "run")
        if result.range:
            least, most = result.range
            require(
                most == math.inf or least == -math.inf or type(least) is type(most), "only one end is exact", "range"
            )

    @classmethod
    def describe(cls, result: Expectation) -> list[str]:
        if _has_no_value(result):
            return []
        if isinstance(result.value, Fraction):
            headline = readable(result.value)
        elif result.value is None and result.lower is not None and result.upper is not None:
            headline = value_text(None, result.lower, result.upper)
        elif result.payoff:
            who = "some" if (result.direction == "max") == (result.value == math.inf) else "every"
            headline = f"{result.value}: {who} policy may {'earn' if result.value == math.inf else 'lose'} without end"
        elif not result.signed:
            headline = f"inf: {'some' if result.direction == 'max' else 'every'} policy may miss the goal"
        elif (result.direction == "max") == (result.value == math.inf):
            verb = "earn" if result.direction == "max" else "lose"
            headline = f"{result.value}: a policy can {verb} any amount in a loop, and still surely meet the goal"
        else:
            headline = f"{result.value}: every policy may miss the goal"
        policy = "worst" if result.direction == "max" else "best"
        if result.signed:
            # A run that misses the goal is that of the policy which is the best at meeting it.
            policy = "optimal" if result.run and result.run.meets else "best"
        return [headline, *describe_starts(result), *describe_run(result.run, policy)]

    @classmethod
    def has_telling_reason(cls, result: Expectation) -> bool:
        return bool(result.start)

    @classmethod
    def pictures(cls, kept: Kept[Expectation]) -> "Iterator[Picture | None]":
        from ltlcert.display.check_charts import values_chart

        first = kept.results[0]
        unit = "expected steps" if first.reward is None else f'expected "{first.reward}"'
        unit = "share of the steps" if first.payoff == "share" else unit
        yield values_chart(kept.results, f"{first.direction}imum", unit=unit)

    @classmethod
    def plans(cls, kept: Kept[Expectation]) -> list[tuple[str, Path]]:
        finite = (result for result in kept.results if result.value not in _INFINITIES and not result.payoff)
        return [(result.goal, kept.policy_file) for result in finite if kept.policy_file]

    @classmethod
    def runs(cls, kept: Kept[Expectation]) -> list[tuple[str, Run, bool]]:
        return [(result.goal, result.run, False) for result in kept.results if result.run]
