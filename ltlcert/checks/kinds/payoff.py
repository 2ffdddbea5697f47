"""`check min|max reward "NAME" over N | forever | discounted G | per step` and `check min|max share [c]`"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from ltlcert.base.errors import InputError, LimitError, warn
from ltlcert.base.numbers import ONE, exact
from ltlcert.checking.optimum import Expectation
from ltlcert.checking.payoffs.optimum import check_terms
from ltlcert.checking.payoffs.payoff import Cumulative, LongRun, Payoff, Total
from ltlcert.checking.payoffs.result import Counted, check_payoff
from ltlcert.checking.starts import Extreme
from ltlcert.checks.check import Check, Findings, Job, Kept
from ltlcert.checks.kinds.expectation import ExpectationCheck
from ltlcert.expressions.syntax import Syntax
from ltlcert.logic.goals.clauses import Clauses
from ltlcert.logic.goals.resolve import Resolver
from ltlcert.logic.goals.statements import Threshold
from ltlcert.logic.goals.text import unquoted
from ltlcert.logic.goals.tree import Condition, Goal, Step

if TYPE_CHECKING:
    from ltlcert.display.canvas import Picture


@dataclass(frozen=True)
class PayoffCheck(Check[Expectation]):
    """What is `counted` is the name of a reward, None for steps, or a condition for the share of the steps."""

    payoff: Payoff
    maximize: bool
    counted: Counted
    comparison: Threshold | None = None
    extreme: Extreme | None = None

    result_type = Expectation

    @classmethod
    def read(cls, clauses: Clauses) -> Self:
        resolver, maximize = clauses.resolver, clauses.has("maximal")
        if not clauses.has("payoff"):
            return cls(LongRun(), maximize, resolver.condition(clauses.rule.parts[1]), clauses.comparison())
        reward = unquoted(clauses["STRING"].text)
        resolver.model.find_reward(reward, clauses["STRING"].place)
        return cls(read_payoff(clauses["payoff"], resolver), maximize, reward, clauses.comparison())

    def run(self, job: Job) -> Findings[Expectation]:
        terms = self.payoff, self.maximize, self.counted, job.options, self.comparison, self.extreme
        result = check_payoff(job.model, *terms)
        try:
            policy = result.policy if job.with_policy and result.verdict != "unknown" else None
        except LimitError as error:
            policy = None
            warn(f"no policy is kept: {error.with_hint}")
        return Findings([result], None if policy is None else lambda: policy)

    def asked_goals(self) -> Iterable[Goal]:
        return [Step("Now", self.counted)] if isinstance(self.counted, Condition) else []

    @classmethod
    def check_stored(cls, result: Expectation) -> None:
        ExpectationCheck.check_stored(result)

    @classmethod
    def describe(cls, result: Expectation) -> list[str]:
        return ExpectationCheck.describe(result)

    @classmethod
    def has_telling_reason(cls, result: Expectation) -> bool:
        return ExpectationCheck.has_telling_reason(result)

    @classmethod
    def pictures(cls, kept: Kept[Expectation]) -> "Iterable[Picture | None]":
        return ExpectationCheck.pictures(kept)


def read_payoff(written: Syntax, resolver: Resolver) -> Payoff:
    if written.part("PER_STEP"):
        return LongRun()
    discount = ONE
    if discounted := written.part("discounted"):
        discount = exact(resolver.scope.number(discounted.parts[0], {}))
        try:
            check_terms(Total(discount))
        except InputError as error:
            raise error.at(discounted.parts[0].place) from None
    over = written.part("over")
    return Cumulative(resolver.steps(over.parts[0], {}, "a reward"), discount) if over else Total(discount)
