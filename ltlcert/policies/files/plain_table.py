"""A plain policy table, which gives each state an action or a distribution over actions, and has no memory."""

import functools
import numbers
from collections.abc import Callable, Mapping
from typing import Any

from flint import fmpq

from ltlcert.base.errors import InputError, LtlcertError, Place
from ltlcert.base.numbers import ONE, exact, parse_probability, whole_text
from ltlcert.base.typography import normal
from ltlcert.model.validation import normalized
from ltlcert.policies.files.outline import NamedLine, Outline
from ltlcert.policies.machine import MealyMachine, Memory, Start

EVERY_GOAL = "every goal"


def from_plain_table(table: Mapping[Any, Any], locate: Callable[[str], Place | None]) -> MealyMachine:
    """`locate` gives the place of a state's line."""
    lines: list[NamedLine] = []
    seen, chance = set(), functools.lru_cache(None, typed=True)(chance_of)
    for key, given in table.items():
        state = normal(str(key))
        try:
            if state in seen:
                raise InputError("it is listed twice")
            seen.add(state)
            shares = _distribution(given, chance) if isinstance(given, Mapping) else {_action(given): ONE}
        except LtlcertError as error:
            raise error.at(locate(state), f'this is no policy: in state "{state}"') from None
        lines += [(state, action, 0, share) for action, share in shares.items()]
    outline = Outline((line[:2] for line in lines), {})
    return MealyMachine(outline.model, [outline.table(lines)], [Memory(0, (0,))], [Start(EVERY_GOAL, "", 0)])


def to_plain_table(machine: MealyMachine) -> dict[str, Any]:
    """The sure states come first."""
    model, (table,) = machine.model, machine.tables
    sure: dict[str, str] = {}
    drawn: dict[str, dict[str, str]] = {}
    for row, chance in zip(table.rows.tolist(), table.chances or [ONE] * len(table.rows), strict=True):
        state, action = model.states[model.row_state[row]], model.action_of(row)
        if chance == 1:
            sure[state] = action
        else:
            drawn.setdefault(state, {})[action] = whole_text(chance)
    return {**sure, **drawn}


def _action(given: object) -> str:
    if isinstance(given, str):
        return given
    if isinstance(given, bool) or not isinstance(given, numbers.Integral):
        hint = 'write "push", or {"push": 0.5, "wait": 0.5}'
        raise InputError("expected the name of one action, or a distribution over actions", hint=hint)
    return str(exact(int(given)))


def _distribution(given: Mapping[Any, Any], chance: Callable[[Any], fmpq]) -> dict[str, fmpq]:
    for action, share in given.items():
        if isinstance(share, bool) or not isinstance(share, str | numbers.Number):
            raise InputError(f'"{action}" must have a probability, such as 0.5 or "1/2"')
    shares = {normal(_action(action)): chance(share) for action, share in given.items()}
    if len(shares) < len(given):
        raise InputError("an action is listed twice")
    return normalized(shares, "the probabilities")


def chance_of(share: Any) -> fmpq:
    return parse_probability(share) if isinstance(share, str) else exact(share)
