"""`check rationalized G [for T] delta d [gamma g]`"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING, Self

from ltlcert.audit.behaviour.rationalized.first_actions import rationalize_answers
from ltlcert.audit.behaviour.rationalized.result import Change, Rationalization, gap_of
from ltlcert.base.errors import Place, warn
from ltlcert.base.numbers import readable
from ltlcert.base.showing import counted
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
            from ltlcert.audit.behaviour.rationalized.whole_policy import rationalize_policy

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
        if result.fewest_rows:
            require_set(result, "fewest_model")

    @classmethod
    def describe(cls, result: Rationalization) -> list[str]:
        lines = [f"judged on {result.judged}, among the models with {result.models}"]
        has_two = result.fewest_rows and result.judged == "whole policy"
        lines += _fewest_lines(result) if has_two else []
        if result.gap is not None:
            lines.append(f"{'closest: ' if has_two else ''}verified a model with gap {readable(result.gap)}")
            if not result.moved:
                lines[-1] += ": the agent does well enough in the true model"
            elif has_two and set(result.moved) == {change for row in result.fewest_rows for change in row.moved}:
                lines[-1] += ", the same as above"
            else:
                lines += _change_lines(result.moved, "  ")
        if result.bound:
            lines.append(f"every such model has a gap of at least {readable(result.bound)}: {result.bound_source}")
        if result.paper_bound_note:
            figure = "" if result.paper_bound is None else f" is {readable(result.paper_bound)}"
            lines.append(f"the paper's bound{figure}: {result.paper_bound_note}")
        return lines

    @classmethod
    def pictures(cls, kept: Kept[Rationalization]) -> "Iterator[Picture]":
        from ltlcert.display.check_charts import changes_chart

        for result in kept.results:
            fewest = [change for row in result.fewest_rows for change in row.moved if result.judged == "whole policy"]
            charts = {
                "The fewest rows that explain the agent": fewest,
                "What the rationalizing model changed": result.moved,
            }
            for title, moved in charts.items():
                if moved:
                    yield changes_chart(moved, title, "true model", "rationalizing model")


def _fewest_lines(result: Rationalization) -> list[str]:
    rows, note = result.fewest_rows, result.fewest_note
    transitions = f"adds transitions: {note}" if note else "adds no transition"
    lines = [f"fewest rows: verified a model that changes {counted(len(rows), 'row')}, and {transitions}"]
    for row in rows[:MOST_LISTED]:
        lines.append(f"  ({row.state}, {row.action})")
        if row.share_without == 0:
            lines[-1] += ": without this change the agent cannot meet the goal"
        elif row.share_without is not None:
            lines[-1] += f": without this change the agent gets {readable(row.share_without)} of the optimum"
        lines += _change_lines(row.moved, "    ")
    return lines + [f"  and {counted(len(rows) - MOST_LISTED, 'more row')}"] * (len(rows) > MOST_LISTED)


def _change_lines(moved: Sequence[Change], indent: str) -> list[str]:
    lines = [
        f"{indent}({', '.join(change[:3])}) from {readable(change.true)} to {readable(change.believed)}"
        for change in moved[:MOST_LISTED]
    ]
    return lines + [f"{indent}and {len(moved) - MOST_LISTED:,} more entries"] * (len(moved) > MOST_LISTED)
