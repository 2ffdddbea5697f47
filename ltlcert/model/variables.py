"""State variables: an array for each name, of Booleans or of whole numbers, with one item for each state."""

import re
from collections.abc import Iterable, Mapping

import numpy as np

from ltlcert.base.arrays import Array
from ltlcert.base.errors import InputError
from ltlcert.expressions.printing import valuation_text

Variables = Mapping[str, Array]
Valuation = Mapping[str, int | bool]
# A state as a caller gives it: its name, a numbered name as the number, or values that single it out.
StateLike = str | int | Valuation

LARGEST_VALUE = 2**63 - 1


def compact(values: Array) -> Array:
    """The same values in the narrowest type, because a large model has many variables of a few bits each."""
    if values.dtype == np.bool_:
        return values
    least, most = int(values.min()), int(values.max())
    # A signed type holds n exactly if it holds -n - 1.
    return values.astype(np.min_scalar_type(min(least, -most - 1)))


def is_numbered(state: str) -> bool:
    """Whether a state's name is a number, or Gymnasium's copy of one in which the episode has ended."""
    return state.removesuffix("_end").isdecimal()


def value_text(value: int | bool) -> str:
    return str(value).lower()


def parse_valuation(text: str) -> Valuation:
    """The values in a text such as `{x=1, fell=false}`."""
    valuation: dict[str, int | bool] = {}
    for part in text.removeprefix("{").removesuffix("}").split(","):
        found = re.fullmatch(r"\s*([^\s=]+)\s*=\s*(true|false|[-+]?[0-9]{1,30})\s*", part)
        if not (found and text.endswith("}")):
            hint = "write whole numbers, true or false, and put it all in quotes, as in '{x=1, fell=false}'"
            raise InputError(f'cannot read the state "{text}"', hint=hint)
        name, value = found.groups()
        if name in valuation:
            raise InputError(f'the state "{text}" gives "{name}" twice')
        valuation[name] = value == "true" if value.isalpha() else int(value)
    return valuation


def with_values(state: str, valuations: Mapping[str, Valuation]) -> str:
    """A state as people are shown it: `17 (x=3, fell=false)` if it has a valuation, and otherwise its name."""
    return f"{state} ({valuation_text(valuations[state])})" if state in valuations else state


def value_texts(values: Array) -> Iterable[str]:
    return map(value_text, values.tolist())
