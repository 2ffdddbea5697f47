"""A property of another tool's language that ltlcert cannot check."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Self

from ltlcert.base.results import Result
from ltlcert.checks.check import Check, Findings, Job
from ltlcert.logic.goals.clauses import Clauses


@dataclass(frozen=True, kw_only=True)
class Unanswered(Result):
    """`feature` is what ltlcert lacks. The three numbers are always null, so that every property has the same keys."""

    feature: str
    error: str | None = None
    value: Fraction | None = None
    lower: float | None = None
    upper: float | None = None


@dataclass(frozen=True)
class UncoveredCheck(Check[Unanswered]):
    feature: str

    result_type = Unanswered

    @classmethod
    def read(cls, clauses: Clauses) -> Self:
        raise AssertionError("no statement of a goal file has this kind")

    def run(self, job: Job) -> Findings[Unanswered]:
        reason = f"ltlcert does not cover {self.feature}"
        return Findings([Unanswered(verdict="unknown", reason=reason, feature=self.feature)])

    @classmethod
    def describe(cls, result: Unanswered) -> list[str]:
        return []
