"""Asking an agent again, to notice one that answers at random or that has changed.

One that departs from its usual answer a share d of the time gets through k repeated requests with a chance of at most
(1 - d)^k. Once two answers differ, no single answer supports a verdict.
"""

import itertools
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple, TypeVar

from ltlcert.base.options import MOST_TRIALS, Options

Item = TypeVar("Item")

# Certificates store these words, and the checker knows them.
VARYING = "the agent answered one request in two ways; if it answers at random, give --samples"
NOT_RECHECKED = "the agent was not asked again often enough to show that it repeats its answers"

_SPOT_CHECKS = 16
_RAREST_NOTICED = Fraction(1, 100)


class RecheckPlan(NamedTuple):
    """How many requests are `asked` again, and how many are `needed` for a pass."""

    asked: int
    needed: int

    @classmethod
    def of(
        cls, chosen: int | None, is_repeatable: bool, delta: Fraction, confidence: Fraction | float
    ) -> "RecheckPlan":
        """The plan for as many as the user has `chosen`, or else for enough to notice departures at the rate delta."""
        if is_repeatable:
            return cls(_SPOT_CHECKS if chosen is None else chosen, 0)
        if chosen is None:
            usual, risk = 1 - max(delta, _RAREST_NOTICED), 1 - Fraction(confidence)
            log_risk = math.log(risk.numerator) - math.log(risk.denominator)
            chosen = min(MOST_TRIALS, math.ceil(log_risk / math.log(usual))) if usual else 1
        return cls(chosen, chosen)


NO_RECHECKS = RecheckPlan(0, 0)


@dataclass(frozen=True)
class RecheckTally:
    """How many probes were asked again, whether an answer `differs`, and how many the last run `needed`, if known."""

    rechecked: int = 0
    differs: bool = False
    needed: int | None = None

    def __add__(self, later: "RecheckTally") -> "RecheckTally":
        return RecheckTally(self.rechecked + later.rechecked, self.differs or later.differs, later.needed)

    @property
    def owed(self) -> int:
        return max(0, (self.needed or 0) - self.rechecked)


def spot_checks(options: Options) -> int:
    """How many requests are asked again when the user has vouched for the agent, by --repeatable or --resume."""
    return _SPOT_CHECKS if options.recheck is None else options.recheck


def spread_over(items: Sequence[Item], count: int) -> list[Item]:
    """At most `count` of the items, evenly spaced from the first to the last."""
    if len(items) <= count:
        return list(items)
    return [items[index * (len(items) - 1) // max(1, count - 1)] for index in range(count)]


def preferring(groups: Iterable[Sequence[Item]], count: int) -> list[Item]:
    """`count` items, repeated only if there are too few. A group is drawn on only if those before it leave room."""
    chosen: dict[Item, None] = {}
    for group in groups:
        chosen |= dict.fromkeys(spread_over([item for item in group if item not in chosen], count - len(chosen)))
        if len(chosen) == count:
            break
    return list(itertools.islice(itertools.cycle(chosen), count))
