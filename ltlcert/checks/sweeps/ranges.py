"""The ranges in `--set`, and their combinations.

As in PRISM, `1:2:7` is 1, 3, 5 and 7, and `1:3` is 1, 2 and 3. The arithmetic is exact, so `0.1:0.1:0.3` has its end.
"""

import itertools
import math
import re
from collections.abc import Iterable, Iterator, Mapping
from fractions import Fraction
from typing import Any

from ltlcert.base.arguments import check_argument
from ltlcert.base.errors import InputError, LimitError, warn
from ltlcert.base.numbers import NumberLike, short_text, shorten
from ltlcert.checks.constants import ARITHMETIC, Constants, Setting, is_number, setting_of, setting_text, simplest

# One value, or several: as the text of a range, a `range` or a list.
Values = NumberLike | Iterable[NumberLike]
Combination = Mapping[str, NumberLike]

MOST_COMBINATIONS = 100_000


def is_range(value: object) -> bool:
    """Whether it is two or three numbers between colons. Any other text with a colon is one value."""
    if not isinstance(value, str) or not re.fullmatch(f"{ARITHMETIC}+(:{ARITHMETIC}+){{1,2}}", value):
        return False
    return all(re.search("[0-9]", part) for part in value.split(":"))


def unquoted(value: Any) -> Any:
    """Double quotes keep a value such as "12:30" from being a range."""
    return value[1:-1] if isinstance(value, str) and value[:1] == value[-1:] == '"' and is_range(value[1:-1]) else value


def refused_range(name: str) -> InputError:
    return InputError(f'"{name}" is given a range of values, and only `check` runs through one', hint="give one value")


class Sweep:
    """The `values` of each constant that is given. Those that are `swept` were given as a range or a list."""

    def __init__(self, constants: Mapping[str, Values]) -> None:
        for name in constants:
            check_argument("a constant's name", name, str)
        self.given = dict(constants)
        self.swept = tuple(name for name, given in constants.items() if is_range(given) or _is_list(given))
        self.values: dict[str, list[Any]] = {
            name: _listed(name, given) if name in self.swept else [unquoted(given)] for name, given in constants.items()
        }
        if (count := math.prod(map(len, self.values.values()))) > MOST_COMBINATIONS:
            raise _too_many(f"the ranges have {short_text(count)} combinations")

    def combinations(self) -> Iterator[Combination]:
        """The last constant changes fastest. A fraction is text, so that a model's name shows it as it was typed."""
        typed = (
            [setting_text(x) if isinstance(x, Fraction) and name in self.swept else x for x in values]
            for name, values in self.values.items()
        )
        return (dict(zip(self.values, values, strict=True)) for values in itertools.product(*typed))

    def first(self) -> Combination:
        return next(self.combinations())


def shown(combination: Combination) -> Constants:
    return {name: setting_of(value) for name, value in combination.items()}


def _is_list(given: object) -> bool:
    # An array without dimensions claims to be iterable.
    return (
        isinstance(given, Iterable) and not isinstance(given, str | bytes | Mapping) and getattr(given, "ndim", 1) > 0
    )


def _listed(name: str, given: Any) -> list[Setting]:
    if isinstance(given, str):
        return _range(f"the range {name}={shorten(given)}", given)
    values = list(itertools.islice(given, MOST_COMBINATIONS + 1))
    if not values:
        raise InputError(f'the list of values for "{name}" is empty')
    if len(values) > MOST_COMBINATIONS:
        raise _too_many(f'"{name}" has too many values')
    for value in values:
        check_argument(f"a value of {name}", value, NumberLike | bool)
    return list(map(setting_of, values))


def _range(what: str, text: str) -> list[Setting]:
    parts = [setting_of(part.strip()) for part in text.split(":")]
    for part in parts:
        if not is_number(part):
            raise InputError(f'{what} has "{shorten(str(part))}", which is not a number')
    start, *middle, end = (Fraction(part) for part in parts)
    step = middle[0] if middle else 1
    if step == 0:
        raise InputError(f"{what} has a step of 0", hint="write start:step:end")
    count = (end - start) // step + 1
    if count < 1:
        hint = "write start:step:end" + ", with a negative step to count down" * (step > 0)
        raise InputError(f"{what} is empty", hint=hint)
    if count > MOST_COMBINATIONS:
        raise _too_many(f"{what} has {short_text(count)} values")
    if count == 1 and middle and start < end < step:
        warn(f"{what} has only one value; the step comes second, as in start:step:end")
    if count == 1 and not middle and start < end:
        warn(f"{what} has only one value, since its step is 1; write start:step:end")
    return [simplest(start + index * step) for index in range(count)]


def _too_many(cause: str) -> LimitError:
    return LimitError(f"{cause}, over the limit of {MOST_COMBINATIONS:,} combinations in a sweep")
