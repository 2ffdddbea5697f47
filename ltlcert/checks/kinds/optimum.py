"""`check max G [OP x]` and `check min G [OP x]`"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Self

from ltlcert.base.errors import Place
from ltlcert.checking.optimum import Optimum, check_optimum
from ltlcert.checking.starts import Extreme
from ltlcert.checks.check import Check, Findings, Job, Kept
from ltlcert.checks.consistency import check_enclosure, check_run
from ltlcert.display.phrases import describe_formula, describe_run, describe_starts, value_text
from ltlcert.logic.goals.clauses import Clauses
from ltlcert.logic.goals.statements import Threshold
from ltlcert.logic.goals.tree import Goal
from ltlcert.model.run import Run
from ltlcert.product.objective import Objective

if TYPE_CHECKING:
    from ltlcert.display.canvas import Picture


@dataclass(frozen=True)
class OptimumCheck(Check[Optimum]):
    """Advice is for the authors of goals, and of no use to those of another tool's properties."""

    goals: Mapping[str, Goal]
    comparison: Threshold | None = None
    extreme: Extreme | None = None
    gives_advice: bool = True

    result_type = Optimum
    maximize: ClassVar[bool]

    @classmethod
    def read(cls, clauses: Clauses) -> Self:
        return cls(comparison=clauses.comparison(), goals=clauses.goals(takes_ltl=True))

    def run(self, job: Job) -> Findings[Optimum]:
        terms = self.goals, Objective(self.maximize), job.options, self.comparison
        return Findings(*check_optimum(job.model, *terms, extreme=self.extreme, with_policy=job.with_policy))

    @classmethod
    def check_stored(cls, result: Optimum) -> None:
        check_enclosure(result)
        check_run(result.run, "run")
        check_run(result.route, "route")

    @classmethod
    def describe(cls, result: Optimum) -> list[str]:
        return [
            value_text(result.value, result.lower, result.upper),
            *describe_formula(result.goal, result.formula),
            *describe_starts(result),
            *(
                []
                if result.steps is None
                else [f"its policy takes {result.steps:,.6g} steps on average when it succeeds"]
            ),
            *describe_run(result.run, "best" if cls.maximize else "worst"),
        ]

    def advise(self, results: Sequence[Optimum], job: Job, place: Place) -> None:
        # A comparison that passes at 0 shows that the author expects it.
        unexpected = (result for result in results if result.verdict == "fail" or not self.comparison)
        zeros = [result.goal for result in unexpected if (result.range[1] if result.range else result.value) == 0]
        if zeros and self.gives_advice:
            from ltlcert.checking.zero_optimum import warn_of_blocking_steps, warn_of_first_hits

            explain = warn_of_blocking_steps if self.maximize else warn_of_first_hits
            explain(job.model, {name: self.goals[name] for name in zeros}, place, job.options)

    @classmethod
    def has_telling_reason(cls, result: Optimum) -> bool:
        # Otherwise it only repeats the comparison.
        return bool(result.start)

    @classmethod
    def pictures(cls, kept: Kept[Optimum]) -> "Iterator[Picture | None]":
        from ltlcert.display.check_charts import values_chart

        yield values_chart(kept.results, "maximum" if cls.maximize else "minimum")

    @classmethod
    def runs(cls, kept: Kept[Optimum]) -> list[tuple[str, Run, bool]]:
        runs = (
            (result.goal, run, run is result.route) for result in kept.results for run in (result.route, result.run)
        )
        return [(goal, run, is_planned) for goal, run, is_planned in runs if run]


class MaxCheck(OptimumCheck):
    maximize = True

    @classmethod
    def plans(cls, kept: Kept[Optimum]) -> list[tuple[str, Path]]:
        planned = (result for result in kept.results if result.upper and not result.route)
        return [(result.goal, kept.policy_file) for result in planned if kept.policy_file]


class MinCheck(OptimumCheck):
    maximize = False
