"""Checks on a model with several initial states. A result's own numbers are those of the first."""

import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Literal, TypedDict

from ltlcert.base.errors import warn
from ltlcert.base.numbers import ZERO, enclose, exact, fraction
from ltlcert.base.results import ONLY_IF_SET, Result, Verdict, worst
from ltlcert.model.model import Model, Starts
from ltlcert.product.start_values import INFINITE, MINUS_INFINITE, Value

Extreme = Literal["min", "max"]
Range = tuple[Fraction | float, Fraction | float]


@dataclass(frozen=True, kw_only=True)
class FromEveryStart(Result):
    """These are set only where several states are initial.

    `range` is the least and the greatest value, or floats that enclose them all. `mean` needs an initial distribution
    and exact values, and `mean_bounds` encloses it. `start` is the initial state from which the check does not pass.
    With a `filter`, the result's own numbers are those of the least or the greatest.
    """

    range: Range | None = field(default=None, metadata=ONLY_IF_SET)
    mean: Fraction | float | None = field(default=None, metadata=ONLY_IF_SET)
    mean_bounds: tuple[float, float] | None = field(default=None, metadata=ONLY_IF_SET)
    start: str | None = field(default=None, metadata=ONLY_IF_SET)
    filter: Extreme | None = field(default=None, metadata=ONLY_IF_SET)

    def to_json(self) -> dict[str, object]:
        document = super().to_json()
        return document | {"mean": document.get("mean")} if self.range else document

    def named_states(self) -> list[str]:
        return [] if self.start is None else [self.start]


class Spread(TypedDict, total=False):
    range: Range
    mean: Fraction | float
    mean_bounds: tuple[float, float]


def spread(model: Model, values: Sequence[Value]) -> Spread:
    """`values` has one item for each initial state. If those have no distribution, the telling ones are enough."""
    if model.several_starts is None:
        return {}
    chances = model.several_starts.chances
    if infinities := {value.lower for value in values if value.is_infinite}:
        extremes = min(value.ends[0] for value in values), max(value.ends[1] for value in values)
        # There is no mean of inf and -inf.
        return (
            {"range": extremes, "mean": infinities.pop()} if chances and len(infinities) == 1 else {"range": extremes}
        )
    known = [value.value for value in values if value.value is not None]
    is_exact = len(known) == len(values)
    found: Spread = {
        "range": (min(known), max(known)) if is_exact else (min(v.lower for v in values), max(v.upper for v in values))
    }
    if chances:
        ends = zip(*(value.ends for value in values), strict=True)
        low, high = (sum(map(operator.mul, chances, map(exact, map(Fraction, side))), ZERO) for side in ends)
        found["mean_bounds"] = enclose(low)[0], enclose(high)[1]
        if is_exact:
            found["mean"] = fraction(low)
    return found


def shown_value(values: Sequence[Value], extreme: Extreme | None) -> Value:
    """That of the first initial state, or the least or the greatest of all."""
    if extreme is None:
        return values[0]
    pick = min if extreme == "min" else max
    lower, upper = (pick(value.ends[side] for value in values) for side in (0, 1))
    if lower == upper:
        return (
            INFINITE if lower == math.inf else MINUS_INFINITE if lower == -math.inf else Value.exactly(Fraction(lower))
        )
    return Value(None, pick(value.lower for value in values), pick(value.upper for value in values))


def deciding(verdicts: Sequence[Verdict], shortfalls: Sequence[Fraction | float]) -> int:
    """The place of the initial state with the worst verdict, and among those with the greatest shortfall."""
    decisive = worst(verdicts)
    return max((index for index, verdict in enumerate(verdicts) if verdict == decisive), key=shortfalls.__getitem__)


def start_name(model: Model, index: int, verdict: Verdict) -> str | None:
    """The `start` of a result that the initial state in this place decides."""
    return model.states[model.initial_states[index]] if model.several_starts and verdict != "pass" else None


def placed(start: str | None, reason: str | None) -> str | None:
    return reason if start is None else f"from the initial state {start}, {reason}"


def first_start_only(model: Model, check: str) -> Model:
    """For a check whose question is put in one state."""
    if model.several_starts:
        count, first = len(model.initial_states), model.states[model.initial]
        warn(f'{count:,} states are initial, and {check} speaks of the first, {first}; choose one with "start"')
        return model.with_starts(Starts((model.initial,)))
    return model
