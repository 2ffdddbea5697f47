"""A goal's values from the initial states. There may be millions, so a check reads only the few that decide it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from ltlcert.base.arrays import Array, Ints, marked, where
from ltlcert.base.numbers import Rational, enclose, fraction


class Value(NamedTuple):
    """A number that lies from `lower` to `upper`. `value` is None unless it is known exactly, and finite."""

    value: Fraction | None
    lower: float
    upper: float

    @classmethod
    def exactly(cls, value: Rational) -> "Value":
        return cls(fraction(value), *enclose(value))

    @classmethod
    def between(cls, lower: float, upper: float) -> "Value":
        return cls(Fraction(lower) if lower == upper else None, lower, upper)

    @property
    def is_infinite(self) -> bool:
        return self.lower == self.upper and math.isinf(self.lower)

    @property
    def ends(self) -> tuple[Fraction | float, Fraction | float]:
        return (self.lower, self.upper) if self.value is None else (self.value, self.value)


INFINITE, MINUS_INFINITE = Value(None, math.inf, math.inf), Value(None, -math.inf, -math.inf)


@dataclass(frozen=True, eq=False)
class StartValues:
    """The initial state in place i has the value `ends[line[i]]`. Line j is first used in place `first_place[j]`.

    A line is one `Fraction`, or a lower and an upper bound in floats. An infinite value is ±`math.inf` in either.
    """

    ends: Array
    line: Ints
    first_place: Ints

    def __len__(self) -> int:
        return len(self.line)

    def __getitem__(self, place: int) -> Value:
        return _value(self.ends[self.line[place]].tolist())

    def __iter__(self) -> Iterator[Value]:
        return map(list(map(_value, self.ends.tolist())).__getitem__, self.line.tolist())

    def __neg__(self) -> "StartValues":
        # Subtracting from 0 leaves no negative zero.
        return StartValues(0 - self.ends[:, ::-1], self.line, self.first_place)

    def are_within(self, precision: float) -> bool:
        """Underflow, or rounding on a very long path, can leave an enclosure too wide."""
        lower, upper = self.ends[self.ends[:, 0] != self.ends[:, 1]].T
        return bool(np.isfinite(upper - lower).all() and (upper - lower <= precision * np.maximum(upper, -lower)).all())

    def telling(self, threshold: Fraction | None) -> dict[int, Value]:
        """A few of the values by their places, in order: the first, and those with the extreme ends of each group.

        The values of a group are all exact or all not, and have their ends on the same sides of the threshold. So they
        share their verdict, and these few have every verdict, the greatest shortfall and the range of all.
        """
        if len(self.ends) == 1:
            return {0: self[0]}
        ends = self.ends
        group = (ends[:, 0] == ends[:, -1]).astype(np.int8)
        if threshold is not None:
            # No float lies strictly between the two that enclose the threshold.
            below, above = (threshold, threshold) if ends.dtype == object else enclose(threshold)
            for end in ends.T:
                group = 4 * group + 2 * (end > below).view(np.int8) + (end < above)
        places = {0}
        for members in (np.flatnonzero(group == number) for number in np.flatnonzero(np.bincount(group))):
            # Of equal ends the first is found, which is that of the first place.
            chosen = members[np.concatenate([ends[members].argmin(axis=0), ends[members].argmax(axis=0)])]
            places.update(self.first_place[chosen].tolist())
        return {place: self[place] for place in sorted(places)}


def _value(ends: list[Fraction] | list[float]) -> Value:
    if isinstance(ends[0], Fraction):
        return Value.exactly(ends[0])
    return Value(None, ends[0], ends[0]) if math.isinf(ends[0]) else Value.between(ends[0], float(ends[1]))


def numbered_by_first_use(keys: Array) -> tuple[Ints, Ints]:
    """`line` and `first_place`, for places that share a line if they have equal keys."""
    if len(keys) == 1:
        return np.zeros(1, np.int32), np.zeros(1, np.int32)
    _, first, kind = np.unique(keys, return_index=True, return_inverse=True)
    is_first = marked(len(keys), first)
    return (np.cumsum(is_first, dtype=np.int32) - 1)[first][kind], where(is_first)
