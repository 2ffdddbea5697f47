"""A row whose probabilities an adversary picks from intervals."""

import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Generic, NamedTuple, TypeVar

from flint import fmpq

from ltlcert.base.numbers import Interval
from ltlcert.solve.robust import IntervalRow

# Floats guess, and rationals prove.
Worth = TypeVar("Worth", float, fmpq)
# The row that each state plays.
Strategy = dict[int, int]


class WholeIntervals(NamedTuple):
    """The numbers of an `IntervalRow`, and the probability of losing at once, each multiplied by `total`."""

    low: tuple[int, ...]
    room: tuple[int, ...]
    spare: int
    lost: int
    total: int

    @classmethod
    def of(cls, intervals: Sequence[Interval], unseen: Fraction) -> "WholeIntervals":
        """At most `unseen` is lost."""
        total = math.lcm(unseen.denominator, *(end.denominator for interval in intervals for end in interval))

        def whole(number: Fraction) -> int:
            return number.numerator * (total // number.denominator)

        low = tuple([whole(bottom) for bottom, _ in intervals])
        room = tuple([whole(top) - whole(bottom) for bottom, top in intervals])
        lost = min(total - sum(low), whole(unseen))
        return cls(low, room, total - sum(low) - lost, lost, total)


@dataclass(frozen=True, eq=False, slots=True)
class UncertainRow(Generic[Worth]):
    """`lost` is the probability of losing at once, and `intervals` share out the rest. `whole` has both exactly."""

    successors: tuple[int, ...]
    intervals: IntervalRow[Worth]
    lost: Worth
    whole: WholeIntervals

    def reply(self, value: Callable[[int], Worth | int]) -> tuple[Worth, list[Worth]]:
        """The least expected value, and the distribution that gives it."""
        values = list(map(value, self.successors))
        chances = self.intervals.worst(sorted(range(len(values)), key=values.__getitem__))
        return sum(map(operator.mul, chances, values)), chances
