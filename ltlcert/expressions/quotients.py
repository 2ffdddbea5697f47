"""A real term as a quotient of two whole-number terms, so that the machine can work it out exactly.

`x / y + 0.5` is `(2 * x + y) / (2 * y)`, provided that `y > 0`.
"""

import functools
import math
from typing import NamedTuple

from flint import fmpq

from ltlcert.expressions.tree import ONE, TRUE, ZERO, Apply, Constant, Term, constant
from ltlcert.expressions.typed import apply

# Each sum of two quotients can double the size of their terms.
_MOST_NODES = 200


class Quotient(NamedTuple):
    """Wherever the `proviso` holds, no divisor is 0, `below` is positive, and the value is `above / below`."""

    above: Term
    below: Term
    proviso: Term


def quotient_of(term: Term) -> Quotient | None:
    """None unless the term is made of whole numbers and fractions by `+`, `-`, `*`, `/` and `? :`."""
    if term.type == "int":
        return Quotient(term, ONE, TRUE)
    if isinstance(term, Constant) and isinstance(term.value, fmpq):
        return Quotient(constant(int(term.value.p)), constant(int(term.value.q)), TRUE)
    if not isinstance(term, Apply) or term.type != "real" or term.size > _MOST_NODES:
        return None
    if term.operator == "brackets":
        return quotient_of(*term.operands)
    if term.operator == "negative":
        return quotient_of(apply("-", ZERO, *term.operands))
    if term.operator == "?":
        return _conditional(term)
    parts = list(filter(None, map(quotient_of, term.operands)))
    if term.operator not in ("+", "-", "*", "/") or len(parts) < len(term.operands):
        return None
    return functools.reduce(functools.partial(_combined, term.operator), parts)


def _conditional(term: Apply) -> Quotient | None:
    test, first, *others = term.operands
    one, other = quotient_of(first), quotient_of(apply("?", *others) if others[1:] else others[0])
    if one is None or other is None:
        return None
    pairs = zip(one, other, strict=True)
    return Quotient(*[then if then is otherwise else apply("?", test, then, otherwise) for then, otherwise in pairs])


def _combined(operator: str, left: Quotient, right: Quotient) -> Quotient:
    proviso = apply("&", left.proviso, right.proviso)
    if operator == "*":
        return Quotient(_times(left.above, right.above), _times(left.below, right.below), proviso)
    if operator == "/":
        proviso = apply("&", proviso, apply(">", right.above, ZERO))
        return Quotient(_times(left.above, right.below), _times(left.below, right.above), proviso)
    for_left, for_right = _to_common_denominator(left.below, right.below)
    above = apply(operator, _times(left.above, for_left), _times(right.above, for_right))
    return Quotient(above, _times(left.below, for_left), proviso)


def _to_common_denominator(one: Term, other: Term) -> tuple[Term, Term]:
    """The factor for each. Small ones keep the numbers within 64 bits."""
    if one is other:
        return ONE, ONE
    if isinstance(one, Constant) and isinstance(other, Constant):
        common = math.gcd(int(one.value), int(other.value))
        return constant(int(other.value) // common), constant(int(one.value) // common)
    return other, one


def _times(one: Term, other: Term) -> Term:
    return one if other is ONE else other if one is ONE else apply("*", one, other)
