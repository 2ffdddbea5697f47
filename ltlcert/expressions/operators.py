"""What each operator takes, gives and means. It is PRISM's meaning under `-exact`, with JANI's few more.

Whole numbers have no limit, and a real is a fraction. A division by zero gives an infinite float, or NaN.
"""

import functools
import math
import operator
from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple

from flint import fmpq, fmpz

from ltlcert.base.errors import LimitError
from ltlcert.base.numbers import MOST_DIGITS, short_text

MOST_BITS = MOST_DIGITS * 10 // 3
RELATIONS: Mapping[str, Callable[[Any, Any], bool]] = {
    ">=": operator.ge,
    ">": operator.gt,
    "<=": operator.le,
    "<": operator.lt,
    "=": operator.eq,
    "!=": operator.ne,
}


class Undefined(ArithmeticError):
    """The operands are outside the operator's domain. The message goes on from the text of the term."""


class Irrational(ArithmeticError):
    """The value is no fraction. `rounded` stands in for it."""

    def __init__(self, logarithm: float | None = None, value: float | None = None) -> None:
        """A value that may be out of the range of floats is given by its `logarithm` to base 2."""
        whole = math.floor(logarithm) if logarithm is not None else 0
        double = 2 ** ((logarithm or 0) - whole) if value is None else value
        # Not the simple fraction nearby, which would make the root of 0.9999999999999 equal to 1.
        self.rounded = fmpq(*double.as_integer_ratio()) * fmpq(2) ** whole


def too_long() -> LimitError:
    return LimitError(f"this is over the limit of {MOST_DIGITS:,} digits for a number")


def bits(number: int | fmpq) -> int:
    return max(number.numerator.bit_length(), number.denominator.bit_length())


def _divide(above: Any, below: Any) -> Any:
    if below == 0:
        return math.inf if above > 0 else -math.inf if above < 0 else math.nan
    return fmpq(above) / below if isinstance(above, int) else above / below


def _floor(number: Any) -> int:
    if isinstance(number, float) and not math.isfinite(number):
        raise Undefined("has no value, because of a division by zero or an infinite reward")
    return int(math.floor(number))  # noqa: RUF046


def _whole(number: Any) -> int:
    if (floor := _floor(number)) != number:
        raise Undefined(f"is {short_text(number)}, which is not whole")
    return floor


def _mod(number: int, divisor: int) -> int:
    if divisor <= 0:
        raise Undefined(f"needs a positive divisor, but has {short_text(divisor)}")
    return number % divisor


def _whole_power(base: int, exponent: int) -> int:
    if exponent < 0:
        raise Undefined("is a power of whole numbers with a negative exponent: write the base as in 2.0")
    return int(_power(base, exponent))


def _power(base: Any, exponent: Any) -> Any:
    if isinstance(base, float):
        return math.pow(base, exponent)
    base, exponent = fmpq(base), fmpq(exponent)
    if base in (0, 1):
        return math.inf if base == 0 > exponent else base if exponent else fmpq(1)
    if base < 0 and exponent.q != 1:
        raise Undefined("is a fractional power of a negative number")
    if base == -1:
        return base ** int(exponent.p % 2)
    if (bits(base) - 1) * abs(exponent) > MOST_BITS:
        raise too_long()
    if (root := _root(base, int(exponent.q))) is not None:
        return root ** int(exponent.p)
    logarithm = _log2(base) * float(exponent)
    is_ordinary = abs(logarithm) < 1000 and abs(_log2(base)) < 1000
    raise Irrational(value=float(base) ** float(exponent)) if is_ordinary else Irrational(logarithm)


def _root(number: fmpq, degree: int) -> fmpq | None:
    """The root of a number other than 0 and 1, if it is a fraction."""
    if degree == 1 or degree > bits(number):
        return number if degree == 1 else None
    root = fmpq(fmpz(number.p).root(degree), fmpz(number.q).root(degree))
    return root if root**degree == number else None


def _log2(number: fmpq) -> float:
    if abs(number - 1) < fmpq(1, 2):
        # The difference of two logarithms would cancel.
        return math.log1p(float(number - 1)) / math.log(2)
    return math.log2(int(number.p)) - math.log2(int(number.q))


def _logarithm(number: Any, base: Any) -> Any:
    if number < 0 or base <= 0 or base == 1:
        raise Undefined("needs a number that is not negative, and a positive base other than 1")
    if number == 0:
        return -math.inf if base > 1 else math.inf
    if isinstance(number, float):
        return math.log(number) / math.log(base)
    number, base = fmpq(number), fmpq(base)
    if number == 1:
        return fmpq(0)
    if not (divisor := _log2(base)) or not math.isfinite(value := _log2(number) / divisor):
        raise Undefined("has a base too near to 1")
    # The value is p/q in lowest terms only if the base is some fraction to the power q, which bounds q.
    from fractions import Fraction

    above, below = Fraction(value).limit_denominator(bits(base)).as_integer_ratio()
    root = _root(base, below)
    if root is not None and (bits(root) - 1) * abs(above) <= bits(number) and root**above == number:
        return fmpq(above, below)
    raise Irrational(value=value)


def _angular(function: Callable[[float], float], angle: Any) -> fmpq:
    if not abs(angle) < 2**20:
        raise Undefined("has an angle too large to work with")
    if angle:
        raise Irrational(value=function(float(angle)))
    return fmpq(int(function(0)))


class Operator(NamedTuple):
    """`arity` is the number of operands, or None for any. "number" gives an int if all the operands are ints."""

    takes: Literal["bool", "int", "number", "alike"]
    arity: int | None
    gives: Literal["bool", "int", "real", "number"]
    function: Callable[..., Any]


# "&", "|" and "?" skip what they do not need, so `evaluation.py` applies them itself.
OPERATORS: Mapping[str, Operator] = {
    "!": Operator("bool", 1, "bool", operator.not_),
    "&": Operator("bool", None, "bool", operator.and_),
    "|": Operator("bool", None, "bool", operator.or_),
    **{
        symbol: Operator("alike" if symbol in "!=" else "number", 2, "bool", is_so)
        for symbol, is_so in RELATIONS.items()
    },
    "+": Operator("number", None, "number", operator.add),
    "-": Operator("number", None, "number", operator.sub),
    "negative": Operator("number", 1, "number", operator.neg),
    "*": Operator("number", None, "number", operator.mul),
    "/": Operator("number", None, "real", _divide),
    "//": Operator("number", 2, "int", lambda above, below: _floor(_divide(above, below))),
    "%": Operator("number", 2, "number", lambda above, below: above - _floor(_divide(above, below)) * below),
    "mod": Operator("int", 2, "int", _mod),
    "pow": Operator("int", 2, "int", _whole_power),
    "real pow": Operator("number", 2, "real", _power),
    "log": Operator("number", 2, "real", _logarithm),
    "min": Operator("number", None, "number", min),
    "max": Operator("number", None, "number", max),
    "abs": Operator("number", 1, "number", abs),
    "floor": Operator("number", 1, "int", _floor),
    "ceil": Operator("number", 1, "int", lambda number: -_floor(-number)),
    "round": Operator("number", 1, "int", lambda number: (_floor(2 * number) + 1) // 2),
    "trc": Operator("number", 1, "int", lambda number: _floor(number) if number >= 0 else -_floor(-number)),
    "sgn": Operator("number", 1, "int", lambda number: (number > 0) - (number < 0)),
    "sin": Operator("number", 1, "real", functools.partial(_angular, math.sin)),
    "cos": Operator("number", 1, "real", functools.partial(_angular, math.cos)),
    # Brackets that change nothing, and are to be printed.
    "brackets": Operator("number", 1, "number", operator.pos),
    # A real in the place of an int, where a language leaves it to the value whether that is right.
    "whole": Operator("number", 1, "int", _whole),
}
IRRATIONAL = ("real pow", "log", "sin", "cos")
FUNCTIONS = ("min", "max", "floor", "ceil", "round", "pow", "mod", "log")
