"""The verdict of a simulation and its reason, in the same words for a model and for a simulator."""

import collections
import functools
import math
from collections.abc import Iterable
from fractions import Fraction
from typing import Any

from flint import fmpq

from ltlcert.audit.behaviour.evaluation.question import Cost, Question, Return, Success
from ltlcert.audit.behaviour.tally import Sample, Tally
from ltlcert.base.numbers import approximate, decimal_text, enclose, fraction
from ltlcert.checking.payoffs.result import payoff_name
from ltlcert.logic.goals.statements import Threshold
from ltlcert.logic.goals.text import goal_text
from ltlcert.product.start_values import Value

Trace = tuple[str, ...]

_MOST_TRACES = 20


class FailingRuns:
    """Counts the runs that break the comparison by themselves."""

    def __init__(self, comparison: Threshold | None) -> None:
        self._threshold = approximate(comparison.threshold) if comparison else math.nan
        self._sides = "" if comparison is None else "<>" if comparison.relation == "=" else comparison.relation
        self._is_strict = self._sides in ("<", ">")
        self.counts: collections.Counter[Trace] = collections.Counter()

    def fails(self, sample: Sample) -> bool:
        if self._is_strict and sample.low == sample.high == self._threshold:
            return True
        is_under, is_over = sample.high < self._threshold, sample.low > self._threshold
        return (is_under and ">" in self._sides) or (is_over and "<" in self._sides)

    def add(self, counted: Iterable[tuple[Trace, int]]) -> None:
        for trace, count in counted:
            self.counts[trace] += count

    def commonest(self) -> list[tuple[Trace, int]]:
        """The first few. Of equally frequent runs, the shorter comes first."""
        return sorted(self.counts.items(), key=lambda item: (-item[1], len(item[0]), item[0]))[:_MOST_TRACES]

    def trace(self) -> Trace | None:
        return next((trace for trace, _ in self.commonest()), None)


def value_fields(value: Value) -> dict[str, Any]:
    """A result's `value`, `lower` and `upper`."""
    return {"value": value.lower, "lower": None, "upper": None} if value.is_infinite else value._asdict()


def worth_of_a_miss(comparison: Threshold | None, *, can_lose: bool) -> float:
    """The reward to a goal that is missed. Where a reward can be negative, that must not count as earning enough."""
    return -math.inf if can_lose and comparison and ">" in comparison.relation else math.inf


@functools.lru_cache(maxsize=2**12)
def sum_bounds(step: tuple[float, float], steps: float, discount: fmpq) -> tuple[float, float]:
    """Bounds on the discounted sum of at most so many rewards. `step` bounds each of them, and encloses 0."""
    whole: Fraction | float = 1 / (1 - fraction(discount)) if discount < 1 else math.inf
    weight = steps if steps < whole else whole

    def times(end: float, side: int) -> float:
        if not (end and weight):
            return 0.0
        return end * weight if math.isinf(end * weight) else enclose(Fraction(end) * Fraction(weight))[side]

    return times(step[0], 0), times(step[1], 1)


def request_text(question: Question) -> str:
    """The "goal" of an agent's request: the goal's text, or else the payoff in the words of a goal file."""
    if not isinstance(question, Return):
        return goal_text(question.goal)
    name = payoff_name(question.payoff, question.counted)
    if isinstance(question.counted, str):
        return f'reward "{question.counted}" {name}'
    return f"{'steps' if question.counted is None else 'share'} {name}"


def failure_reason(question: Question, comparison: Threshold | None) -> str:
    return f"the agent's {_noun(question)} is not {comparison}"


def doubt(question: Question, tally: Tally, comparison: Threshold, *, if_cut_off: str, if_unbounded: str) -> str:
    """Why the runs leave the verdict unknown, and what to do."""
    is_below = (tally.estimate or 0) <= comparison.threshold
    # The bound that would decide, if the mean is where it seems to be.
    is_unbounded = math.isinf(tally.bounds()[is_below])
    advice = [if_unbounded] * is_unbounded + [f"{tally.cut_off:,} were cut off {if_cut_off}"] * bool(tally.cut_off)
    if not (is_unbounded or tally.is_undecidable(comparison)):
        needs_equality = comparison.relation == "=" or comparison.threshold in tally.known
        advice.append("more --runs can show only that it differs" if needs_equality else "more --runs may decide")
    threshold = decimal_text(comparison.threshold)
    return f"{tally.runs:,} runs leave the {_noun(question)} on either side of {threshold}; {'; '.join(advice)}"


def _noun(question: Question) -> str:
    if isinstance(question, Success):
        return "probability"
    return "expectation" if isinstance(question, Cost) else "value"
