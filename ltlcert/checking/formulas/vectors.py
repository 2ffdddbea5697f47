"""A number for each of some states, in two forms: `Exact`, and bounds, which are a row of two floats for each state.

A row of NaNs knows nothing. Every comparison with it is open, so the exact form decides there.
"""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from flint import fmpq

from ltlcert.base.arrays import Array, Bools, Floats, Ints, ints, objects
from ltlcert.base.errors import NoValue
from ltlcert.base.numbers import enclose, fraction
from ltlcert.expressions.tree import Value
from ltlcert.product.start_values import StartValues, numbered_by_first_use

# Floats hold every whole number below this.
_WHOLE = 2.0**53
_CORNERS = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "min": np.minimum, "max": np.maximum}
# The operators that `applied` takes.
ARITHMETIC = (*_CORNERS, "negative")


class Exact(NamedTuple):
    """The state in place i has `values[line[i]]`. Each of the values is used."""

    values: Sequence[Value]
    line: Ints

    @classmethod
    def of_column(cls, column: Array) -> "Exact":
        values, line = np.unique(column, return_inverse=True)
        return cls(values.tolist(), ints(line))

    @classmethod
    def repeated(cls, value: Value, count: int) -> "Exact":
        return cls([value], np.zeros(count, np.int32))

    def bounds(self) -> Floats:
        pairs = [(value, value) if isinstance(value, float) else enclose(value) for value in self.values]
        return np.array(pairs, np.float64)[self.line]

    def total(self) -> Value:
        if infinite := [value for value in self.values if isinstance(value, float)]:
            return sum(infinite)
        terms = [value * count for value, count in zip(self.values, np.bincount(self.line).tolist(), strict=True)]
        # Added in pairs, fractions grow long only in the last few sums.
        while len(terms) > 1:
            terms = [sum(terms[first : first + 2]) for first in range(0, len(terms), 2)]
        return terms[0]

    def extreme(self, maximize: bool) -> tuple[Value, Bools]:
        """The least or the greatest value, and the places that have it."""
        keys = [(value, 0) if isinstance(value, float) else (0, value) for value in self._defined()]
        best = (max if maximize else min)(keys)
        return self.values[keys.index(best)], np.array([key == best for key in keys])[self.line]

    def start_values(self) -> StartValues:
        values = objects(value if isinstance(value, float) else fraction(fmpq(value)) for value in self._defined())
        line, first_place = numbered_by_first_use(self.line)
        return StartValues(values[self.line[first_place]].reshape(-1, 1), line, first_place)

    def _defined(self) -> Sequence[Value]:
        if any(isinstance(value, float) and math.isnan(value) for value in self.values):
            raise NoValue("it has no value, because it comes to 0/0, inf - inf or the like")
        return self.values


def combinations(vectors: Sequence[Exact]) -> tuple[Ints, Ints]:
    """`line` and `first_place`, where places share a line if they do so in each of the vectors."""
    line, first_place = numbered_by_first_use(vectors[0].line)
    for vector in vectors[1:]:
        line, first_place = numbered_by_first_use(line.astype(np.int64) * len(vector.values) + vector.line)
    return line, first_place


def applied(operator: str, operands: Sequence[Floats], *, is_whole: bool) -> Floats:
    """Bounds on the result of one of `ARITHMETIC`. If it `is_whole`, then so are the operands."""
    if operator == "negative":
        # Subtracting from 0 leaves no negative zero.
        return 0 - operands[0][:, ::-1]
    with np.errstate(all="ignore"):
        return functools.reduce(functools.partial(_of_two, operator, is_whole), operands)


def _of_two(operator: str, is_whole: bool, left: Floats, right: Floats) -> Floats:
    # Each of the operators is monotone in either operand, so it has its extremes at the corners.
    corners = [_CORNERS[operator](one, other) for one in left.T for other in right.T]
    found = np.stack([functools.reduce(np.minimum, corners), functools.reduce(np.maximum, corners)], axis=1)
    if operator in ("min", "max") or (is_whole and (np.abs(found) < _WHOLE).all()):
        return found
    found = np.nextafter(found, (-np.inf, np.inf))
    is_safe = np.isfinite(np.hstack([left, right, found])).all(axis=1)
    if operator == "/":
        is_safe &= (right[:, 0] > 0) | (right[:, 1] < 0)
    found[~is_safe] = np.nan
    return found


def total(bounds: Floats) -> Floats:
    """Bounds on the sum of all the rows."""
    if not (np.abs(bounds) < 1e290).all():
        return np.full(2, np.nan)
    return np.nextafter([math.fsum(side) for side in bounds.T.tolist()], (-np.inf, np.inf))


def order(left: Floats, right: Floats) -> Floats:
    """The sign of left - right in each place, or NaN where the bounds leave it open."""
    is_equal = (left[:, 0] == left[:, 1]) & (left == right).all(axis=1)
    return np.select([left[:, 1] < right[:, 0], left[:, 0] > right[:, 1], is_equal], [-1, 1, 0], np.nan)


def may_be_extreme(bounds: Floats, maximize: bool) -> Bools:
    """The places that the bounds do not rule out as those of the least value, or of the greatest."""
    lower, upper = (-bounds[:, ::-1] if maximize else bounds).T
    return ~(lower > np.fmin.reduce(upper))
