"""A model from nested maps of names, whose shape is not trusted."""

import dataclasses
import functools
import re
from collections.abc import Callable, Iterable, Mapping
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np
from flint import fmpq

from ltlcert.base.arrays import Array, Bools, ints, marked
from ltlcert.base.errors import InputError, LtlcertError, Place, nearest
from ltlcert.base.numbers import (
    ZERO,
    NumberLike,
    amount_from_float,
    exact,
    from_float,
    parse_amount,
    parse_probability,
    shorten,
)
from ltlcert.base.typography import normal
from ltlcert.model.model import Model, Starts
from ltlcert.model.names import Names
from ltlcert.model.rewards import Reward, reward_of
from ltlcert.model.validation import DOUBLE_ROUNDING, normalized, row_name, validated
from ltlcert.model.variables import LARGEST_VALUE, compact

# The keys that lead to a value in the native format, such as ("transitions", state, action).
Keys = tuple[str, ...]
Locator = Callable[[Keys], Place | None]

_Real = int | float | Fraction | np.integer | np.floating
_Truth = bool | np.bool_
_Text = str | Decimal
_Rational = int | fmpq | np.integer | Fraction
_FAR = 10**15
_SURROGATE = re.compile("[\ud800-\udfff]")


def nowhere(_: object) -> None:
    return None


def model_from_table(
    transitions: Mapping[str, Mapping[str, Mapping[str, NumberLike]]],
    *,
    initial: str | Iterable[str] | Mapping[str, NumberLike] | None = None,
    labels: Mapping[str, Iterable[str]] | None = None,
    layout: Mapping[str, Iterable[float]] | None = None,
    variables: Mapping[str, Mapping[str, int | bool]] | None = None,
    rewards: Mapping[str, Mapping[str, NumberLike | Mapping[str, NumberLike]]] | None = None,
    locate: Locator = nowhere,
) -> Model:
    """The model with `transitions[state][action][next]` as its probabilities. `locate` gives errors a place.

    `initial` is a state, a list of states, or a distribution over states. `rewards[name][state][action]` is what
    that pair earns, and 0 if it is not listed; a number in place of a state's map goes to all its actions.
    """
    table = _TableReader(transitions, locate)
    model = dataclasses.replace(
        table.unchecked(),
        labels=table.section("labels", labels, table.label),
        layout=table.section("layout", layout, table.position),
        variables=table.section("variables", variables, table.variable),
        rewards=table.section("rewards", rewards, table.reward),
    )
    model = model if initial is None else model.with_starts(table.starts(initial))
    return validated(
        model,
        lambda row: locate(("transitions", model.states[model.row_state[row]], model.action_of(row))),
        table.rounding(),
    )


class _TableReader:
    """Checks the shape of nested maps, and numbers their names."""

    def __init__(self, transitions: object, locate: Locator) -> None:
        self._locate = locate
        self._offers = dict(self.items(transitions, ("transitions",)))
        self._index = {state: index for index, state in enumerate(self._offers)}
        self._probability_ids: dict[object, int] = {}
        self._probabilities: list[fmpq] = []
        self._parsed = functools.cache(_parsed)
        if not self._offers:
            raise InputError("the model has no states", locate(("transitions",)))

    def unchecked(self) -> Model:
        actions: dict[str, int] = {}
        known = self._probability_ids.get
        first_row, first_entry, row_action, targets, probability_ids = [0], [0], [], [], []
        for state, offers in self._offers.items():
            for action, row in self.items(offers, ("transitions", state)):
                keys = ("transitions", state, action)
                for successor, value in self.items(row, keys):
                    # Most values are text or fractions that were seen before.
                    kind = type(value)
                    probability_id = known(
                        value if kind is str else value.as_integer_ratio() if kind is Fraction else None
                    )
                    if probability_id is None:
                        probability_id = self._probability_id(value, keys, successor)
                    if probability_id >= 0:
                        if successor not in self._index:
                            raise self._without_row(keys, successor)
                        targets.append(self._index[successor])
                        probability_ids.append(probability_id)
                row_action.append(actions.setdefault(action, len(actions)))
                first_entry.append(len(targets))
            if len(row_action) == first_row[-1]:
                hint = "give a final state an action that leads back to it"
                raise InputError(f'state "{state}" has no actions', self._locate(("transitions", state)), hint)
            first_row.append(len(row_action))
        arrays = ints(first_row), ints(first_entry), ints(targets), ints(probability_ids)
        return Model(*arrays, self._probabilities, Names(self._offers), Names(actions), ints(row_action))

    def section(self, key: str, mapping: object, read: Callable[[str, Any], Any]) -> dict[str, Any]:
        """An optional part of the model, in which `read` turns each name and its value into what the model holds."""
        return {} if mapping is None else {name: read(name, value) for name, value in self.items(mapping, (key,))}

    def items(self, mapping: object, keys: Keys) -> Iterable[tuple[str, Any]]:
        if type(mapping) is dict:
            for key in mapping:
                if type(key) is not str or not key.isascii():
                    break
            else:
                return mapping.items()
        if not isinstance(mapping, Mapping):
            raise self._wrong(mapping, keys, 'a map such as {"name": …}')
        named: dict[str, Any] = {}
        for key, value in mapping.items():
            name = self._name(key, keys)
            if name in named:
                raise InputError(f'the key "{name}" is repeated', self._locate((*keys, name)))
            named[name] = value
        return named.items()

    def state(self, name: object, keys: Keys) -> int:
        text = name if type(name) is str and name in self._index else self._name(name, keys)
        if text not in self._index:
            raise InputError(f'unknown state "{text}" in "{keys[0]}"', self._locate(keys), nearest(text, self._index))
        return self._index[text]

    def rounding(self) -> fmpq:
        """Floats and their decimals may miss a sum of 1 by rounding. Fractions have no such excuse."""
        is_rounded = any(
            isinstance(given, float) or (isinstance(given, str) and "." in given) for given in self._probability_ids
        )
        return DOUBLE_ROUNDING if is_rounded else ZERO

    def starts(self, initial: object) -> Starts:
        keys = ("initial",)
        if isinstance(initial, Mapping):
            chances = self.items(initial, keys)
            given = {self.state(name, keys): self._number(chance, keys, name) for name, chance in chances}
            possible = normalized(given, "the chances of the initial states", self._locate(keys))
            return Starts(tuple(possible), tuple(possible.values()))
        listed = initial if isinstance(initial, list | tuple | range | np.ndarray) else [initial]
        if not len(listed):
            raise InputError("no state is initial", self._locate(keys))
        return Starts(tuple(dict.fromkeys(self.state(name, keys) for name in listed)))

    def variable(self, name: str, values: object) -> Array:
        keys = ("variables", name)
        given = {self.state(state, keys): value for state, value in self.items(values, keys)}
        if len(given) < len(self._index):
            lacking = next(state for state, index in self._index.items() if index not in given)
            raise InputError(f'the variable "{name}" has no value in the state "{lacking}"', self._locate(keys))
        is_boolean = isinstance(given[0], _Truth)
        for state, index in self._index.items():
            value = given[index]
            is_whole = isinstance(value, _Real) and _is_whole(value)
            if isinstance(value, _Truth) != is_boolean or not (is_boolean or is_whole):
                raise self._wrong(value, (*keys, state), "true or false" if is_boolean else "a whole number of 64 bits")
        column = [int(given[index]) for index in range(len(given))]
        return compact(np.array(column, np.bool_ if is_boolean else np.int64))

    def reward(self, name: str, earnings: object) -> Reward:
        keys = ("rewards", name)
        earned: dict[tuple[str, str], fmpq] = {}
        of_states: dict[str, fmpq] = {}
        actions = {state: dict(self.items(offers, ("transitions", state))) for state, offers in self._offers.items()}
        for state, amounts in self.items(earnings, keys):
            if state not in actions:
                message = f'unknown state "{state}" in the reward "{name}"'
                raise InputError(message, self._locate((*keys, state)), nearest(state, actions))
            if not isinstance(amounts, Mapping):
                amount = of_states[state] = self._number(amounts, keys, state)
                earned |= {(state, action): amount for action in actions[state]}
                continue
            for action, value in self.items(amounts, (*keys, state)):
                if action not in actions[state]:
                    message = f'state "{state}" has no action "{action}" to earn the reward "{name}"'
                    raise InputError(message, self._locate((*keys, state, action)), nearest(action, actions[state]))
                earned[state, action] = self._number(value, (*keys, state), action)
        of_rows = reward_of(earned.get((state, action), ZERO) for state in actions for action in actions[state])
        if not any(of_states.values()):
            return of_rows
        return Reward(of_rows.value_id, of_rows.values, reward_of(of_states.get(state, ZERO) for state in actions))

    def label(self, name: str, states: object) -> Bools:
        if isinstance(states, str | Mapping) or not isinstance(states, Iterable):
            raise self._wrong(states, ("labels", name), "a list of states")
        return marked(len(self._index), [self.state(state, ("labels", name)) for state in states])

    def position(self, name: str, spot: Any) -> tuple[float, float]:
        self.state(name, ("layout", name))
        pair: list[Any] = list(spot) if isinstance(spot, list | tuple | np.ndarray) else []
        if len(pair) != 2 or not all(isinstance(part, _Real) and -_FAR < part < _FAR for part in pair):
            raise self._wrong(spot, ("layout", name), "two numbers, [x, y]")
        x, y = (part if type(part) is int else float(part) for part in pair)
        return x, y

    def _name(self, key: object, keys: Keys) -> str:
        if isinstance(key, int | np.integer) and not isinstance(key, bool):
            return str(exact(int(key)))
        if not isinstance(key, str) or _SURROGATE.search(key):
            raise self._wrong(key, keys, "a name")
        return normal(str(key))

    def _number(self, value: object, keys: Keys, last: str) -> fmpq:
        """The probability or the reward at `keys` and then `last`."""
        is_reward, spelling = keys[0] == "rewards", self._spelling(value, keys, last)
        try:
            return self._parsed(spelling, is_reward)
        except LtlcertError as error:
            subject = f'the reward "{keys[1]}"' if is_reward else row_name(*keys[1:]) if keys[1:] else None
            raise error.at(self._locate((*keys, last)), subject) from None

    def _spelling(self, value: object, keys: Keys, last: str) -> str | float | tuple[int, int]:
        """A number in a form that is quick to hash, so that each is parsed once."""
        if type(value) is float:
            return value
        if isinstance(value, _Text):
            return str(value)
        if isinstance(value, _Rational) and not isinstance(value, bool):
            return int(value.numerator), int(value.denominator)
        if isinstance(value, float | np.floating):
            return float(value)
        raise self._wrong(value, (*keys, last), "a number" if keys[0] == "rewards" else "a probability")

    def _probability_id(self, value: object, keys: Keys, successor: str) -> int:
        """The index of a probability, or -1 for zero."""
        spelling = self._spelling(value, keys, successor)
        if spelling not in self._probability_ids:
            number = self._number(value, keys, successor)
            self._probability_ids[spelling] = len(self._probabilities) if number else -1
            self._probabilities += [number] if number else []
        return self._probability_ids[spelling]

    def _without_row(self, keys: Keys, successor: str) -> InputError:
        message = f'{row_name(*keys[1:])} leads to "{successor}", which has no transitions of its own'
        hint = nearest(successor, self._index)
        if not hint or hint.startswith("expected"):
            hint = "; ".join(filter(None, [hint, "a final state needs an action that leads back to it"]))
        return InputError(message, self._locate((*keys, successor)), hint)

    def _wrong(self, value: object, keys: Keys, wanted: str) -> InputError:
        kinds = {type(None): "null", bool: "true or false", list: "a list", dict: "a map", int: "a number"}
        found = ascii(shorten(value)) if isinstance(value, str) else kinds.get(type(value), "something else")
        path = " > ".join(f'"{key}"' for key in keys)
        return InputError(f"expected {wanted} at {path}, but found {found}", self._locate(keys))


def _parsed(spelling: str | float | tuple[int, int], is_reward: bool) -> fmpq:
    if isinstance(spelling, str):
        return (parse_amount if is_reward else parse_probability)(spelling)
    if isinstance(spelling, float):
        return (amount_from_float if is_reward else from_float)(spelling)
    return fmpq(*spelling)


def _is_whole(number: Any) -> bool:
    return bool(abs(number) <= LARGEST_VALUE and number == int(number))
