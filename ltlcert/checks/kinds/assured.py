"""`check assured G [OP x] trials n delta d`"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Self

from ltlcert.audit.behaviour.assured.assurance import Assurance, check_assured
from ltlcert.audit.judging.judge import checked_terms
from ltlcert.audit.probes.precondition import NO_OTHER_ACTION
from ltlcert.base.errors import Place
from ltlcert.base.numbers import readable
from ltlcert.checks.check import Check, Findings, Job, Kept, Terms
from ltlcert.checks.consistency import check_enclosure
from ltlcert.display.phrases import describe_starts, listed
from ltlcert.logic.goals.clauses import Clauses
from ltlcert.logic.goals.statements import Threshold
from ltlcert.logic.goals.tree import Goal
from ltlcert.storage.damage import require

if TYPE_CHECKING:
    from ltlcert.display.canvas import Picture

_NO_WAY_BACK = (
    "  play must be able to return: if absorbing states end an episode, add `restart` or `reset` to the model"
    " statement, or give certify --restart or --reset"
)


@dataclass(frozen=True)
class AssuredCheck(Check[Assurance]):
    goals: Mapping[str, Goal]
    trials: int
    delta: Fraction
    comparison: Threshold | None = None

    result_type = Assurance
    needs_agent = True
    takes_certificates = True
    allows_for_log = True

    @classmethod
    def read(cls, clauses: Clauses) -> Self:
        comparison = clauses.comparison()
        return cls(clauses.goals(), clauses.trials(), clauses.share("delta"), comparison)

    def validate(self, place: Place) -> None:
        checked_terms(self.trials, self.delta)

    def run(self, job: Job) -> Findings[Assurance]:
        source = job.certificates or job.agent
        return Findings(
            check_assured(job.model, source, self.goals, self.comparison, self.trials, self.delta, job.options)
        )

    def terms(self) -> Terms:
        return Terms(delta=self.delta)

    @classmethod
    def check_stored(cls, result: Assurance) -> None:
        check_enclosure(result)
        require(result.certified <= result.audited, 'it is above "audited"', "certified")

    @classmethod
    def describe(cls, result: Assurance) -> list[str]:
        whose = "optimum" if result.confidence is None else "optimum of the log's frequencies"
        of_agent = "`check bounded` shows what the agent achieves"
        if result.agent_value is not None:
            of_agent = f"the agent itself achieves {readable(result.agent_value)}"
        lines = [
            f"certified transitions guarantee {readable(result.value)}; the {whose} is {readable(result.optimum)}",
            *describe_starts(result),
            f"that is the guarantee of ltlcert's plan, not of the agent; {of_agent}",
        ]
        if result.confidence is not None:
            lines.append(f"it allows for successors that the log has not shown, at confidence {result.confidence}")
        lines.append(f"{result.certified:,} of the {result.audited:,} transitions that the goal can use are certified")
        unprobed = result.unprobed or {}
        lines += [f"{count:,} cannot be probed, whatever the agent knows: {why}" for why, count in unprobed.items()]
        if unprobed.keys() - {NO_OTHER_ACTION}:
            lines.append(_NO_WAY_BACK)
        return [*lines, f"bottlenecks: {listed(result.bottlenecks) or 'none'}"]

    @classmethod
    def pictures(cls, kept: Kept[Assurance]) -> "Iterator[Picture | None]":
        from ltlcert.display.check_charts import values_chart

        yield values_chart(kept.results, "guarantee")

    @classmethod
    def plans(cls, kept: Kept[Assurance]) -> list[tuple[str, Path]]:
        pairs = zip(kept.results, kept.files, strict=True)
        return [(result.goal, files[0]) for result, files in pairs if result.value and files]
