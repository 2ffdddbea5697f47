"""`check amplified G delta d`"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING, Self

from ltlcert.audit.behaviour.bounded.amplification import Amplification, check_amplified
from ltlcert.base.numbers import readable, shorten
from ltlcert.checks.check import Check, Findings, Job, Kept, Terms
from ltlcert.checks.consistency import check_enclosure
from ltlcert.display.phrases import value_text
from ltlcert.logic.goals.clauses import Clauses
from ltlcert.logic.goals.tree import Goal
from ltlcert.storage.damage import require_set

if TYPE_CHECKING:
    from ltlcert.display.canvas import Picture


@dataclass(frozen=True)
class AmplifiedCheck(Check[Amplification]):
    goals: Mapping[str, Goal]
    delta: Fraction

    result_type = Amplification
    needs_agent = True

    @classmethod
    def read(cls, clauses: Clauses) -> Self:
        return cls(clauses.goals(), clauses.share("delta"))

    def run(self, job: Job) -> Findings[Amplification]:
        return Findings(check_amplified(job.model, job.agent, self.goals, self.delta, job.options))

    def terms(self) -> Terms:
        return Terms(delta=self.delta)

    @classmethod
    def check_stored(cls, result: Amplification) -> None:
        check_enclosure(result)
        if result.amplified is not None:
            require_set(result, "repetitions")

    @classmethod
    def describe(cls, result: Amplification) -> list[str]:
        achieved = value_text(result.value, result.lower, result.upper, result.optimum)
        values = f"the agent achieves {achieved}; the optimum is {readable(result.optimum)}"
        values += "" if result.start is None else f", from the initial state {result.start}"
        if result.amplified is None:
            return [values]
        return [f"repeated {result.repetitions:,} times, {values}", f"goal: {shorten(result.amplified, 300)}"]

    @classmethod
    def pictures(cls, kept: Kept[Amplification]) -> "Iterator[Picture | None]":
        from ltlcert.display.check_charts import values_chart

        yield values_chart(kept.results, "agent", kept.delta)
