"""A plain policy table, which gives each state an action or a distribution over actions."""

import functools
import numbers
from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import Any

from flint import fmpq

from ltlcert.base.errors import InputError, LtlcertError, Place
from ltlcert.base.numbers import ZERO, exact, fraction, parse_probability, readable
from ltlcert.base.typography import normal
from ltlcert.model.validation import SUM_TOLERANCE

# An action, or the positive chances of several.
Choice = str | Mapping[str, Fraction]


def read_table(table: Mapping[Any, Any], locate: Callable[[str], Place | None]) -> dict[str, Choice]:
    """A distribution on one action becomes that action. `locate` gives the place of a state's line."""
    choices: dict[str, Choice] = {}
    chance = functools.lru_cache(None, typed=True)(_chance)
    for key, given in table.items():
        state = normal(str(key))
        try:
            if state in choices:
                raise InputError("it is listed twice")
            choices[state] = _distribution(given, chance) if isinstance(given, Mapping) else _action(given)
        except LtlcertError as error:
            message = f'this is no policy: in state "{state}", {error.message}'
            raise type(error)(message, locate(state), error.hint) from None
    return choices


def _action(given: object) -> str:
    if isinstance(given, str):
        return given
    if isinstance(given, bool) or not isinstance(given, numbers.Integral):
        hint = 'write "push", or {"push": 0.5, "wait": 0.5}'
        raise InputError("expected the name of one action, or a distribution over actions", hint=hint)
    return str(exact(int(given)))


def _distribution(given: Mapping[Any, Any], chance: Callable[[Any], fmpq]) -> Choice:
    for action, share in given.items():
        if isinstance(share, bool) or not isinstance(share, str | numbers.Number):
            raise InputError(f'"{action}" must have a probability, such as 0.5 or "1/2"')
    shares = {normal(_action(action)): chance(share) for action, share in given.items()}
    if len(shares) < len(given):
        raise InputError("an action is listed twice")
    total = sum(shares.values(), ZERO)
    if abs(total - 1) > SUM_TOLERANCE:
        hint = 'if they were rounded, write fractions such as "1/3"' if abs(total - 1) * 50 <= 1 else None
        raise InputError(f"the probabilities sum to {readable(total)}, not 1", hint=hint)
    possible = {action: fraction(share / total) for action, share in shares.items() if share}
    return possible if len(possible) > 1 else next(iter(possible))


def _chance(share: Any) -> fmpq:
    chance = parse_probability(share) if isinstance(share, str) else exact(share)
    if chance < 0:
        raise InputError(f"the probability {readable(chance)} is negative")
    return chance
