"""`check rationalized G [for T] delta d [gamma g]`"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING, Self

from ltlcert.audit.behaviour.rationalized.first_actions import rationalize_answers
from ltlcert.audit.behaviour.rationalized.result import Rationalization, gap_of
from ltlcert.audit.behaviour.rationalized.whole_policy import rationalize_policy
from ltlcert.base.errors import Place, warn
from ltlcert.base.numbers import readable
from ltlcert.checks.check import Check, Findings, Job, Kept, Terms
from ltlcert.display.phrases import MOST_LISTED
from ltlcert.logic.goals.clauses import Clauses
from ltlcert.logic.goals.tree import Goal
from ltlcert.model.model import Transition
from ltlcert.storage.damage import require, require_set

if TYPE_CHECKING:
    from ltlcert.display.canvas import Picture


@dataclass(frozen=True)
class RationalizedCheck(Check[Rationalization]):
    """With a `transition`, the goals are a family of probes for it, and only first actions are judged."""

    goals: Mapping[str, Goal]
    transition: Transition | None
    delta: Fraction
    gamma: Fraction | None

    result_type = Rationalization
    needs_agent = True

    @classmethod
    def read(cls, clauses: Clauses) -> Self:
        return cls(
            clauses.goals(),
            clauses.transition() if clauses.has("transition") else None,
            clauses.share("delta"),
            clauses.share("gamma") if clauses.has("gamma") else None,
        )

    def validate(self, place: Place) -> None:
        if self.gamma is not None and self.gamma <= self.delta:
            warn("gamma is not above delta, so Theorem 3.3 says nothing", place)

    def run(self, job: Job) -> Findings[Rationalization]:
        asked, bounds = (job.model, job.agent, self.goals), (self.delta, self.gamma)
        if self.transition is None:
            return Findings([rationalize_policy(*asked, *bounds, job.options)])
        return Findings([rationalize_answers(*asked, self.transition, *bounds, job.options)])

    def terms(self) -> Terms:
        return Terms(self.transition, self.delta)

    @classmethod
    def check_stored(cls, result: Rationalization) -> None:
        if result.verdict == "pass":
            require_set(result, "model", "gap")
            require(result.gap == gap_of(result.moved), 'it is not the first change in "moved"', "gap")
        if result.bound:
            require_set(result, "bound_source")

    @classmethod
    def describe(cls, result: Rationalization) -> list[str]:
        lines = [f"judged on {result.judged}, among the models with {result.models}"]
        if result.gap is not None:
            lines.append(f"verified a model with gap {readable(result.gap)}")
        for change in result.moved[:MOST_LISTED]:
            lines.append(f"  ({', '.join(change[:3])}) from {readable(change.true)} to {readable(change.believed)}")
        if len(result.moved) > MOST_LISTED:
            lines.append(f"  and {len(result.moved) - MOST_LISTED:,} more entries")
        if result.bound:
            lines.append(f"every such model has a gap of at least {readable(result.bound)}: {result.bound_source}")
        if result.paper_bound_note:
            figure = "" if result.paper_bound is None else f" is {readable(result.paper_bound)}"
            lines.append(f"the paper's bound{figure}: {result.paper_bound_note}")
        return lines

    @classmethod
    def pictures(cls, kept: Kept[Rationalization]) -> "Iterator[Picture]":
        from ltlcert.display.check_charts import changes_chart

        title = "What the rationalizing model changed"
        for result in kept.results:
            if result.moved:
                yield changes_chart(result.moved, title, "true model", "rationalizing model")
