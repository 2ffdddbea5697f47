"""`check max|min worth "NAME" to G [OP x]`: the optimum times the number of letters in NAME. See test_new_kind.py."""

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal

from ltlcert.base.results import Result
from ltlcert.checking.optimum import check_optimum
from ltlcert.checks.check import Check, Findings
from ltlcert.logic.goals.statements import Threshold
from ltlcert.logic.goals.text import unquoted
from ltlcert.logic.goals.tree import Goal
from ltlcert.policies.planning import plan
from ltlcert.product.objective import Objective


@dataclass(frozen=True, kw_only=True)
class Worth(Result):
    goal: str
    direction: Literal["max", "min"]
    value: Fraction | Literal["nil"]


@dataclass(frozen=True)
class WorthCheck(Check[Worth]):
    maximize: bool
    name: str
    goals: Mapping[str, Goal]
    comparison: Threshold | None

    result_type = Worth

    @classmethod
    def read(cls, clauses):
        return cls(clauses.has("greatest"), unquoted(clauses["STRING"].text), clauses.goals(), clauses.comparison())

    def run(self, job):
        results = []
        for optimum in check_optimum(job.model, self.goals, Objective(self.maximize), job.options).results:
            value, direction = len(self.name) * optimum.value, "max" if self.maximize else "min"
            verdict = self.comparison.judge(value, value) if self.comparison else "pass"
            results.append(Worth(verdict=verdict, goal=optimum.goal, direction=direction, value=value or "nil"))
        return Findings(results, lambda: plan(job.model, job.model, self.goals, job.options, maximize=self.maximize))

    @classmethod
    def describe(cls, result):
        return [f"worth {result.value} at {'most' if result.direction == 'max' else 'least'}"]

    @classmethod
    def pictures(cls, kept):
        from matplotlib.figure import Figure

        from ltlcert.display.canvas import picture

        figure = Figure()
        figure.suptitle(", ".join(str(result.value) for result in kept.results))
        yield picture(figure, "Worths", "")

    @classmethod
    def plans(cls, kept):
        return [(result.goal, kept.policy_file) for result in kept.results if result.value != "nil"]
