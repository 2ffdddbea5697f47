"""Numbers that, unlike probabilities, may be large: rewards, and the cells of a workbook."""

import math
import re

from flint import fmpq

from ltlcert.base.errors import InputError
from ltlcert.base.numbers import from_float, parse_number, parse_probability

_THOUSANDS = re.compile(r"[+−-]?[1-9][0-9]{0,2},[0-9]{3}")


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
