"""Exact numbers: read as written, printed whole or short, and rounded outward to floats.

Inside, rationals are flint's `fmpq`; the public API speaks `Fraction`. Text goes through flint, because Python
refuses to convert integers of more than 4,300 digits.

An amount is a number that, unlike a probability, may be large: a reward, or a cell of a workbook.
"""

import decimal
import math
import numbers
import re
import sys
import unicodedata
from fractions import Fraction
from typing import Any, NamedTuple, TypeAlias

from flint import fmpq, fmpz

from ltlcert.base.errors import InputError, LimitError

Rational: TypeAlias = fmpq | Fraction | int
NumberLike = Fraction | int | float | str
Interval = tuple[Fraction, Fraction]

ZERO = fmpq(0)
ONE = fmpq(1)

MOST_DIGITS = 1_000_000
_DECIMAL = re.compile(r"([+-]?)([0-9]*)(?:\.([0-9]*))?(?:[eE]([+-]?)([0-9]+))?")
_DECIMAL_COMMA = re.compile(r"[+-]?[0-9]*,[0-9]+(?:[eE][+-]?[0-9]+)?")
_FLOAT_TOLERANCE = fmpq(1, 10**12)
_THOUSANDS = re.compile(r"[+−-]?[1-9][0-9]{0,2},[0-9]{3}")


def parse_number(text: str) -> fmpq:
    """A decimal or a fraction, exactly as written: "0.1" is one tenth."""
    above, slash, below = text.partition("/")
    numerator = _parse_decimal(above, text)
    if not slash:
        return numerator
    denominator = _parse_decimal(below, text)
    if denominator == 0:
        raise InputError(f'"{shorten(text)}" divides by zero')
    return numerator / denominator


def parse_probability(text: str) -> fmpq:
    """A number as people type it: also 25%, 0,25 and ¼. No probability needs a thousands separator."""
    bare = text.strip().replace("−", "-").replace("⁄", "/")
    scale = 100 if bare.endswith("%") else 1
    bare = bare.removesuffix("%").rstrip()
    if _DECIMAL_COMMA.fullmatch(bare):
        bare = bare.replace(",", ".")
    elif len(bare) == 1 and unicodedata.decomposition(bare).startswith("<fraction>"):
        bare = unicodedata.normalize("NFKC", bare).replace("⁄", "/")
    return parse_number(bare) / scale


def _parse_decimal(part: str, whole: str) -> fmpq:
    match = _DECIMAL.fullmatch(part.strip())
    if not match or not (match[2] or match[3]):
        raise InputError(f'"{shorten(whole)}" is not a number', hint="write a decimal or a fraction, as in 0.4 or 2/5")
    sign, units, decimals, power_sign, power = match.groups("")
    power = power.lstrip("0") or "0"
    if len(power) > 7 or int(power) > MOST_DIGITS or len(units) + len(decimals) > MOST_DIGITS:
        raise LimitError(f'"{shorten(whole)}" is over the limit of {MOST_DIGITS:,} digits for a number')
    value = fmpq(fmpz(units + decimals)) * fmpq(10) ** (int(power_sign + power) - len(decimals))
    return -value if sign == "-" else value


def exact(value: Rational | NumberLike) -> fmpq:
    """Any number that a caller may pass. A float becomes the simplest fraction within a relative 1e-12."""
    if isinstance(value, fmpq):
        return value
    if isinstance(value, str):
        return parse_probability(value) if value.endswith("%") else parse_number(value)
    if isinstance(value, float):
        return from_float(value)
    if hasattr(value, "numerator"):
        return fmpq(int(value.numerator), int(value.denominator))
    if not isinstance(value, decimal.Decimal | numbers.Real):
        raise InputError(f"expected a number, not {shorten(repr(value))}")
    # Decimals, and numpy's shorter floats, print as their authors wrote them.
    return parse_number(str(value))


@numbers.Rational.register
class _LowestTerms(NamedTuple):
    """`Fraction` copies the two parts of any `numbers.Rational` as they are, with no gcd."""

    numerator: int
    denominator: int


def coprime_fraction(above: fmpz | int, below: fmpz | int) -> Fraction:
    """The fraction of two numbers that have no common factor."""
    parts: Any = _LowestTerms(int(above), int(below))
    return Fraction(parts)


def fraction(value: Rational) -> Fraction:
    return coprime_fraction(value.numerator, value.denominator)


def from_float(value: float) -> fmpq:
    if not math.isfinite(value):
        raise InputError(f"{value} is not a finite number")
    if value < 0:
        return -from_float(-value)
    middle = fmpq(*value.as_integer_ratio())
    return simplest_between(middle * (1 - _FLOAT_TOLERANCE), middle * (1 + _FLOAT_TOLERANCE))


def simplest_between(low: fmpq, high: fmpq) -> fmpq:
    """The fraction with the least denominator in [low, high], for 0 <= low <= high, by continued fractions."""
    a, b, c, d = int(low.p), int(low.q), int(high.p), int(high.q)
    above, below, last_above, last_below = 1, 0, 0, 1
    while True:
        whole, rest = divmod(a, b)
        if rest == 0 or (whole + 1) * d <= c:
            whole += rest != 0
            return fmpq(whole * above + last_above, whole * below + last_below)
        above, below, last_above, last_below = whole * above + last_above, whole * below + last_below, above, below
        a, b, c, d = d, c - whole * d, b, rest


def enclose(value: Rational) -> tuple[float, float]:
    """The nearest floats at or below and at or above `value`."""
    above, below = int(value.numerator), int(value.denominator)
    try:
        near = above / below
    except OverflowError:
        return (sys.float_info.max, math.inf) if above > 0 else (-math.inf, -sys.float_info.max)
    near_above, near_below = near.as_integer_ratio()
    excess = near_above * below - above * near_below
    return (
        math.nextafter(near, -math.inf) if excess > 0 else near,
        math.nextafter(near, math.inf) if excess < 0 else near,
    )


def approximate(value: Rational) -> float:
    return int(value.numerator) / int(value.denominator)


def whole_text(value: Rational) -> str:
    if type(value) is Fraction:
        above, below = value.as_integer_ratio()
        # Python writes short numbers far sooner than they can be handed to flint.
        if above.bit_length() + below.bit_length() < 1000:
            return str(above) if below == 1 else f"{above}/{below}"
    return str(exact(value))


def shorten(text: str, most: int = 40) -> str:
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-(most // 4) :]}"


def short_text(value: Rational) -> str:
    """The fraction, with the middle of a long numerator or denominator left out."""
    parts = whole_text(value).split("/")
    return "/".join(part if len(part) <= 24 else f"{part[:6]}…{part[-4:]}[{len(part)} digits]" for part in parts)


def decimal_text(value: Rational, digits: int = 6) -> str:
    """That many significant digits, even beyond the range of floats. Only 1 is "1": its neighbours are "1 - 2e-09"."""
    number = exact(value)
    power = int((number.p.bit_length() - number.q.bit_length()) * math.log10(2))
    if abs(power) >= 290:
        mantissa, extra = f"{approximate(number / fmpq(10) ** power):.{digits - 1}e}".split("e")
        return f"{mantissa}e{power + int(extra):+d}"
    text = f"{approximate(number):.{digits}g}"
    if text == "1" and number != 1:
        return f"1 {'-' if number < 1 else '+'} {decimal_text(abs(1 - number), digits)}"
    return text


def readable(value: Rational) -> str:
    """The fraction and its decimal, as the terminal shows them."""
    if value.denominator == 1:
        return short_text(value)
    digits = decimal_text(value)
    is_whole = "e" not in digits and parse_number(digits) == exact(value)
    return f"{short_text(value)} {'=' if is_whole else '≈'} {digits}"


def outward_text(lower: float, upper: float) -> str:
    """An enclosure in decimals that still enclose it, with enough digits to show its width."""
    small, large = sorted((lower, upper), key=abs)
    digits = min(17, 2 - math.floor(math.log10(max(1e-17, 1 - small / large)))) if large else 1
    low = decimal.Context(prec=digits, rounding=decimal.ROUND_FLOOR).create_decimal_from_float(lower)
    high = decimal.Context(prec=digits, rounding=decimal.ROUND_CEILING).create_decimal_from_float(upper)
    return f"[{low:g}, {high:g}]".replace("Infinity", "inf")


def parse_amount(text: str) -> fmpq:
    """A number as people type it, unless its comma could separate either thousands or decimals."""
    bare = text.strip()
    if _THOUSANDS.fullmatch(bare):
        readings = f"{bare.replace(',', '')} or {bare.replace(',', '.')}"
        raise InputError(f'"{bare}" could be {readings}', hint="write one of those")
    return parse_probability(bare)


def is_typed(value: float) -> bool:
    """Whether it is a whole number or a decimal of up to 12 digits, and so is hardly the result of rounding."""
    return math.isfinite(value) and (value.is_integer() or float(f"{value:.12g}") == value)


def amount_from_float(value: float) -> fmpq:
    """What was typed is itself, though a simpler fraction may lie within 1e-12."""
    return parse_number(repr(value)) if is_typed(value) else from_float(value)
