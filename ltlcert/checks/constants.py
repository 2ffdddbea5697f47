"""The values that `--set` gives, as results show them."""

import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from fractions import Fraction
from typing import Any

import numpy as np

from ltlcert.base.errors import InputError
from ltlcert.base.frames import float_of
from ltlcert.base.numbers import exact, fraction, whole_text

Setting = bool | int | Fraction | str
Constants = Mapping[str, Setting]

# The letters of a number, or of a calculation such as 2^10.
ARITHMETIC = r"[-+*/^()0-9.eE ]"

# Python refuses to write a whole number of over 4,300 digits.
_MOST_BITS = 10_000
_MOST_PLACES = 30


def setting_of(value: Any) -> Setting:
    """The exact number or the truth value that a caller means, or else the text."""
    if isinstance(value, str | bool | np.bool_) and str(value).lower() in ("true", "false"):
        return str(value).lower() == "true"
    with suppress(InputError):
        return simplest(fraction(exact(value)))
    if isinstance(value, str) and re.fullmatch(f"{ARITHMETIC}+", value):
        from ltlcert.expressions.reading import calculated

        if (found := calculated(value)) and not isinstance(found.value, float):
            return simplest(fraction(found.value))
    return str(value)


def simplest(number: Fraction) -> int | Fraction:
    return number.numerator if number.denominator == 1 else number


def is_number(value: Setting) -> bool:
    return not isinstance(value, bool | str)


def setting_text(value: Setting) -> str:
    """The value as one would type it: a number is a decimal wherever that is exact and short."""
    if isinstance(value, bool | str):
        return str(value).lower() if isinstance(value, bool) else value
    if value.denominator == 1 or 10**_MOST_PLACES % value.denominator:
        return whole_text(value)
    digits = whole_text(abs(value) * 10**_MOST_PLACES).zfill(_MOST_PLACES + 1)
    return f"{'-' * (value < 0)}{digits[:-_MOST_PLACES]}.{digits[-_MOST_PLACES:].rstrip('0')}"


def combination_text(constants: Constants, names: Collection[str]) -> str:
    return ", ".join(f"{name}={setting_text(constants[name])}" for name in names)


def constants_to_json(constants: Constants) -> dict[str, bool | int | str]:
    """A whole number is a number, and any other is the text of its fraction."""

    def plain(value: Setting) -> bool | int | str:
        if isinstance(value, Fraction) or (isinstance(value, int) and value.bit_length() > _MOST_BITS):
            return whole_text(value)
        return value

    return {name: plain(value) for name, value in constants.items()}


class ConstantColumns:
    """A table's columns for constants with these values.

    As elsewhere in tables, a column with fractions is of floats, and `NAME_exact` follows it. A name that is `taken`
    gets "constant_" before it.
    """

    def __init__(self, values: Mapping[str, Collection[Setting]], taken: Collection[str]) -> None:
        self._columns: dict[str, tuple[str, str | None]] = {}
        self.names: list[str] = []
        for name, listed in values.items():
            ends = ("", "_exact") if any(isinstance(value, Fraction) for value in listed) else ("",)
            column, others = name, {*taken, *self.names, *(values.keys() - {name})}
            while any(column + end in others for end in ends):
                column = f"constant_{column}"
            self._columns[name] = column, column + ends[-1] if ends[-1] else None
            self.names += (column + end for end in ends)

    def cells(self, constants: Constants | None) -> dict[str, object]:
        """The exact cells are of the type Fraction."""
        cells: dict[str, object] = {}
        for name, (column, exact_column) in self._columns.items():
            cells[column] = value = (constants or {}).get(name)
            if exact_column:
                cells[exact_column] = value
                if isinstance(value, int | Fraction) and is_number(value):
                    cells[column], cells[exact_column] = float_of(value), Fraction(value)
        return cells
