"""`check bounded G delta d`"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING, Self

from ltlcert.audit.behaviour.bounded.performance import Boundedness, check_bounded
from ltlcert.base.numbers import readable
from ltlcert.checks.check import Check, Findings, Job, Kept, OwnResult, Terms
from ltlcert.checks.consistency import check_enclosure, check_history
from ltlcert.display.phrases import (
    describe_decision,
    describe_formula,
    describe_simulation,
    describe_starts,
    history_text,
    value_text,
)
from ltlcert.logic.goals.clauses import Clauses
from ltlcert.logic.goals.tree import Goal
from ltlcert.storage.damage import require_set

if TYPE_CHECKING:
    from ltlcert.display.canvas import Picture


@dataclass(frozen=True)
class ShareCheck(Check[OwnResult]):
    """A check that compares an agent's success on each goal with 1 - delta of the optimum."""

    goals: Mapping[str, Goal]
    delta: Fraction

    needs_agent = True

    def terms(self) -> Terms:
        return Terms(delta=self.delta)

    @classmethod
    def pictures(cls, kept: Kept[OwnResult]) -> "Iterator[Picture | None]":
        from ltlcert.display.check_charts import values_chart

        yield values_chart(kept.results, "agent", kept.delta)


class BoundedCheck(ShareCheck[Boundedness]):
    result_type = Boundedness

    @classmethod
    def read(cls, clauses: Clauses) -> Self:
        return cls(clauses.goals(takes_ltl=True), clauses.share("delta"))

    def run(self, job: Job) -> Findings[Boundedness]:
        return Findings(check_bounded(job.model, job.agent, self.goals, self.delta, job.options))

    @classmethod
    def check_stored(cls, result: Boundedness) -> None:
        check_enclosure(result)
        if result.method == "simulated" or result.runs is not None:
            require_set(result, "runs", "cut_off", "confidence")
        check_history(result.decision.history if result.decision else None, "decision", "history")
        check_history(result.trace or None, "trace")

    @classmethod
    def describe(cls, result: Boundedness) -> list[str]:
        achieved = value_text(result.value, result.lower, result.upper, result.optimum)
        lines = [f"the whole policy achieves {achieved}; the optimum is {readable(result.optimum)}"]
        lines += [*describe_formula(result.goal, result.formula), *describe_starts(result)]
        if result.runs is not None:
            lines.append(describe_simulation(result.runs, result.cut_off, result.confidence))
        lines += describe_decision(result.decision)
        if result.trace:
            lines.append(f"likely failure: {history_text(result.trace)}")
        return lines
