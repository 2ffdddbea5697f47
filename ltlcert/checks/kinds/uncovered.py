"""A property of another tool's language that ltlcert cannot check, or that has a mistake."""

from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, Self

from ltlcert.base.errors import LtlcertError, NoValue, warn
from ltlcert.base.results import ONLY_IF_SET, Result
from ltlcert.checks.check import Check, Findings, Job, PropertyCheck
from ltlcert.logic.goals.statements import Statement
from ltlcert.logic.properties.terms import Uncovered


@dataclass(frozen=True, kw_only=True)
class Unanswered(Result):
    """`feature` is what ltlcert lacks, or `error` is the mistake or the limit that stopped this property alone.

    The three numbers are always null, so that every property has the same keys.
    """

    feature: str | None = None
    error: str | None = field(default=None, metadata=ONLY_IF_SET)
    value: Fraction | None = None
    lower: float | None = None
    upper: float | None = None

    @classmethod
    def because(cls, cause: Uncovered | LtlcertError) -> Self:
        if isinstance(cause, Uncovered):
            return cls(verdict="unknown", reason=f"ltlcert does not cover {cause}", feature=str(cause))
        return cls(verdict="unknown", reason=cause.with_hint, error=None if isinstance(cause, NoValue) else str(cause))


@dataclass(frozen=True)
class UncoveredCheck(PropertyCheck[Unanswered]):
    cause: Uncovered | LtlcertError

    result_type = Unanswered

    def run(self, job: Job) -> Findings[Unanswered]:
        raise self.cause

    @classmethod
    def describe(cls, result: Unanswered) -> list[str]:
        return []


def answer(statement: Statement[Check[Any]], job: Job, *, is_alone: bool) -> tuple[str, Findings[Any]]:
    """A property's kind and findings. An error is raised only if it `is_alone`, so that it stops no other."""
    try:
        return statement.kind, statement.check.run(job)
    except (Uncovered, LtlcertError) as cause:
        if isinstance(cause, LtlcertError) and not isinstance(cause, NoValue):
            cause.place = cause.place or statement.place
            if is_alone:
                raise
            warn(f"a property is not checked: {cause}")
        return "property", Findings([Unanswered.because(cause)])
