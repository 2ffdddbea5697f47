"""`check specific G to T [everywhere]`"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from ltlcert.audit.parametric.specific.decision import Specificity, check_specific
from ltlcert.base.errors import Place, warn
from ltlcert.base.numbers import shorten
from ltlcert.checks.check import Check, Findings, Job, Kept, Terms
from ltlcert.checks.consistency import check_witnesses
from ltlcert.logic.goals.clauses import Clauses
from ltlcert.logic.goals.tree import Goal
from ltlcert.model.graph.scc import is_communicating
from ltlcert.model.model import Transition
from ltlcert.storage.damage import require

if TYPE_CHECKING:
    from ltlcert.display.canvas import Picture

_MOST_REFUTATIONS = 3


@dataclass(frozen=True)
class SpecificCheck(Check[Specificity]):
    goals: Mapping[str, Goal]
    transition: Transition
    everywhere: bool

    result_type = Specificity

    @classmethod
    def read(cls, clauses: Clauses) -> Self:
        return cls(clauses.goals(), clauses.transition(), clauses.has("EVERYWHERE"))

    def run(self, job: Job) -> Findings[Specificity]:
        return Findings(check_specific(job.model, self.goals, self.transition, self.everywhere, job.options))

    def advise(self, results: Sequence[Specificity], job: Job, place: Place) -> None:
        if self.everywhere and any(result.formula for result in results) and not is_communicating(job.model):
            warn('"everywhere" speaks of communicating models, and this is none, so f(p) may not be its optimum', place)

    def terms(self) -> Terms:
        return Terms(self.transition)

    @classmethod
    def check_stored(cls, result: Specificity) -> None:
        is_proved = result.verdict == "pass"
        require(is_proved == (result.formula is not None), "a pass has one, and no other result", "formula")
        check_witnesses(result.witnesses)

    @classmethod
    def describe(cls, result: Specificity) -> list[str]:
        if result.formula is None:
            return ["not specific" if result.verdict == "fail" else "undecided"]
        return [f"f(p) = {shorten(str(result.formula), 240)}"]

    @classmethod
    def pictures(cls, kept: Kept[Specificity]) -> "Iterator[Picture | None]":
        from ltlcert.display.check_charts import specific_chart, witness_chart

        yield specific_chart(kept.results, kept.p)
        refuted = [(result.goal, result.witnesses) for result in kept.results if result.witnesses]
        for goal, witnesses in refuted[:_MOST_REFUTATIONS]:
            yield witness_chart(goal, *witnesses)
