"""Bounds on the value of a typed term, from the ranges of its variables.

With x in 0..3 and y in 1..2, `x * y - 1` lies in -1..5, and `x + y > 0` is true. False counts as 0 and true as 1.
Bounds show where 64 bits are enough, and which boxes of valuations can hold an initial state.
"""

import functools
from collections.abc import Mapping
from typing import Any

from ltlcert.expressions.operators import OPERATORS, bits
from ltlcert.expressions.tree import Apply, Constant, Fault, Term

# The least and the greatest value, as whole numbers or fractions.
Range = tuple[Any, Any]

_EITHER = (0, 1)
_MOST_BITS = 4_096
_RISING = frozenset({"+", "min", "max", "floor", "ceil", "round", "trc", "sgn", "&", "|"})


class Ranges:
    """`of` gives None where no bounds are known. They say nothing of whether the term has a value at all."""

    def __init__(self, variables: Mapping[Term, Range]) -> None:
        self._known: dict[Term, Range | None] = dict(variables)

    def of(self, term: Term) -> Range | None:
        if isinstance(term, Constant):
            return None if isinstance(term.value, float) else (term.value, term.value)
        if term not in self._known:
            found = (0, 0) if isinstance(term, Fault) else self._applied(term) if isinstance(term, Apply) else None
            self._known[term] = found or (_EITHER if term.type == "bool" else None)
        return self._known[term]

    def _applied(self, term: Apply) -> Range | None:
        if term.operator == "?":
            return self._conditional(term)
        ranges: list[Any] = [self.of(operand) for operand in term.operands]
        if None in ranges:
            return None
        if len(ranges) == 1:
            return _unary(term.operator, *ranges[0])
        return functools.reduce(lambda left, right: left and binary(term.operator, left, right), ranges)

    def _conditional(self, term: Apply) -> Range | None:
        *cases, otherwise = term.operands
        possible: list[Any] = []
        for test, branch in zip(cases[::2], cases[1::2], strict=True):
            if (truth := self.of(test)) == (1, 1):
                otherwise = branch
                break
            possible += [self.of(branch)] if truth != (0, 0) else []
        possible.append(self.of(otherwise))
        return None if None in possible else (min(low for low, _ in possible), max(high for _, high in possible))


def _unary(operator: str, low: Any, high: Any) -> Range | None:
    function = OPERATORS["floor" if operator == "whole" else operator].function
    if operator in ("sin", "cos"):
        return -1, 1
    if operator == "abs":
        return max(low, -high, 0), max(high, -low)
    return (function(high), function(low)) if operator in ("!", "negative") else (function(low), function(high))


def binary(operator: str, left: Range, right: Range) -> Range | None:
    (low, high), (other_low, other_high), function = left, right, OPERATORS[operator].function
    if operator in _RISING:
        return function(low, other_low), function(high, other_high)
    if operator in ("=", "!="):
        is_apart, is_same = high < other_low or other_high < low, low == high == other_low == other_high
        return (is_same, not is_apart) if operator == "=" else (is_apart, not is_same)
    if operator in ("mod", "%"):
        if other_low == other_high > 0 and function(high, other_low) - function(low, other_low) == high - low:
            return function(low, other_low), function(high, other_low)
        return min(other_low, 0), max(other_high, 0)
    if operator == "pow" and 0 <= other_high * bits(largest := max(high, -low, 1)) <= _MOST_BITS:
        return (0 if low >= 0 else -(largest**other_high)), largest**other_high
    if operator in ("pow", "real pow", "log") or (operator in ("/", "//") and other_low <= 0 <= other_high):
        return None
    # The other operators are monotonic in each operand.
    corners = [function(one, other) for one in left for other in right]
    return (min(corners), max(corners)) if max(map(bits, corners)) <= _MOST_BITS else None
