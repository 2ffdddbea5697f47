"""Making a model from untrusted data. Every reader ends in `validated`, which gives a model its invariants."""

import dataclasses
import math
import re
import unicodedata
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from decimal import Decimal
from fractions import Fraction
from itertools import pairwise
from typing import Any

import numpy as np
from flint import fmpq

from ltlcert.base.arrays import Bools, Ints, gather, ints, marked, offsets, owners, where
from ltlcert.base.errors import InputError, LtlcertError, LtlcertWarning, Place, nearest, warn
from ltlcert.base.numbers import ZERO, NumberLike, exact, from_float, parse_number, readable, short_text, shorten
from ltlcert.model.model import Model
from ltlcert.model.names import Names, normal

# The keys that lead to a value in the native format, such as ("transitions", state, action).
Keys = tuple[str, ...]
Locator = Callable[[Keys], Place | None]
RowLocator = Callable[[int], Place | None]

_Real = int | float | Fraction | np.integer | np.floating
_TOLERANCE = fmpq(1, 100_000)
_FAR = 10**15
_BLOCK_ROWS = 1 << 16
_DECIMAL_COMMA = re.compile(r"[+-]?[0-9]*,[0-9]+(?:[eE][+-]?[0-9]+)?")
_SURROGATE = re.compile("[\ud800-\udfff]")


class SeveralInitialStates(LtlcertWarning):
    """A model that has more than one initial state, of which the first was taken."""


def first_initial(initial: Ints, place: Place) -> int:
    """The first of a file's numbered initial states."""
    if not len(initial):
        raise InputError("no state is initial", place, 'give one state the label "init"')
    if len(initial) > 1:
        message = f"{len(initial):,} states are initial, and the first, {initial[0]}, is taken"
        warnings.warn(f'{place}: {message}; choose one with "start" in the goal file', SeveralInitialStates, 2)
    return int(initial[0])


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


def nowhere(_: object) -> None:
    return None


def model_from_table(
    transitions: Mapping[str, Mapping[str, Mapping[str, NumberLike]]],
    *,
    initial: str | None = None,
    labels: Mapping[str, Iterable[str]] | None = None,
    layout: Mapping[str, Iterable[float]] | None = None,
    locate: Locator = nowhere,
) -> Model:
    """The model with `transitions[state][action][next]` as its probabilities. `locate` gives errors a place."""
    table = _Table(transitions, locate)
    model = dataclasses.replace(
        table.unchecked(),
        initial=0 if initial is None else table.state(initial, ("initial",)),
        labels={name: table.label(name, held) for name, held in table.items(labels, ("labels",), optional=True)},
        layout=dict(table.position(name, spot) for name, spot in table.items(layout, ("layout",), optional=True)),
    )
    return validated(
        model, lambda row: locate(("transitions", model.states[model.row_state[row]], model.action_of(row)))
    )


class _Table:
    """Checks the shape of nested maps, and numbers their names."""

    def __init__(self, transitions: object, locate: Locator) -> None:
        self._locate = locate
        self._offers = dict(self.items(transitions, ("transitions",)))
        self._index = {state: index for index, state in enumerate(self._offers)}
        self._weights: dict[object, int] = {}
        self._probabilities: list[fmpq] = []
        if not self._offers:
            raise InputError("the model has no states", locate(("transitions",)))

    def unchecked(self) -> Model:
        actions: dict[str, int] = {}
        first_row, first_entry, row_action, targets, weights = [0], [0], [], [], []
        for state, offers in self._offers.items():
            for action, row in self.items(offers, ("transitions", state)):
                keys = ("transitions", state, action)
                for successor, value in self.items(row, keys):
                    weight = self._weight(value, keys, successor)
                    if weight >= 0:
                        if successor not in self._index:
                            raise self._without_row(keys, successor)
                        targets.append(self._index[successor])
                        weights.append(weight)
                row_action.append(actions.setdefault(action, len(actions)))
                first_entry.append(len(targets))
            if len(row_action) == first_row[-1]:
                hint = "give a final state an action that leads back to it"
                raise InputError(f'state "{state}" has no actions', self._locate(("transitions", state)), hint)
            first_row.append(len(row_action))
        arrays = ints(first_row), ints(first_entry), ints(targets), ints(weights)
        return Model(*arrays, self._probabilities, Names(self._offers), Names(actions), ints(row_action))

    def items(self, mapping: object, keys: Keys, *, optional: bool = False) -> Iterable[tuple[str, Any]]:
        if type(mapping) is dict and all(type(key) is str and key.isascii() for key in mapping):
            return mapping.items()
        if mapping is None and optional:
            return ()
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
        text = self._name(name, keys)
        if text not in self._index:
            raise InputError(f'unknown state "{text}" in "{keys[0]}"', self._locate(keys), nearest(text, self._index))
        return self._index[text]

    def label(self, name: str, states: object) -> Bools:
        if isinstance(states, str | Mapping) or not isinstance(states, Iterable):
            raise self._wrong(states, ("labels", name), "a list of states")
        return marked(len(self._index), [self.state(state, ("labels", name)) for state in states])

    def position(self, name: str, spot: Any) -> tuple[str, tuple[float, float]]:
        self.state(name, ("layout", name))
        pair: list[Any] = list(spot) if isinstance(spot, list | tuple | np.ndarray) else []
        if len(pair) != 2 or not all(isinstance(part, _Real) and -_FAR < part < _FAR for part in pair):
            raise self._wrong(spot, ("layout", name), "two numbers, [x, y]")
        x, y = (part if type(part) is int else float(part) for part in pair)
        return name, (x, y)

    def _name(self, key: object, keys: Keys) -> str:
        if isinstance(key, int | np.integer) and not isinstance(key, bool):
            return str(exact(int(key)))
        if not isinstance(key, str) or _SURROGATE.search(key):
            raise self._wrong(key, keys, "a name")
        return normal(str(key))

    def _weight(self, value: object, keys: Keys, successor: str) -> int:
        """The index of a probability, or -1 for zero. Each spelling is parsed once."""
        if isinstance(value, str):
            spelling: object = value
        elif isinstance(value, int | Fraction | fmpq | np.integer) and not isinstance(value, bool):
            spelling = (int(value.numerator), int(value.denominator))
        elif isinstance(value, float | np.floating):
            spelling = float(value)
        elif isinstance(value, Decimal):
            spelling = str(value)
        else:
            raise self._wrong(value, (*keys, successor), "a probability")
        if spelling not in self._weights:
            try:
                number = _number(spelling)
            except LtlcertError as error:
                message = f"{_row_name(*keys[1:])}: {error.message}"
                raise type(error)(message, self._locate((*keys, successor)), error.hint) from None
            self._weights[spelling] = len(self._probabilities) if number else -1
            self._probabilities += [number] if number else []
        return self._weights[spelling]

    def _without_row(self, keys: Keys, successor: str) -> InputError:
        message = f'{_row_name(*keys[1:])} leads to "{successor}", which has no transitions of its own'
        hint = nearest(successor, self._index)
        if not hint or hint.startswith("expected"):
            hint = "; ".join(filter(None, [hint, "a final state needs an action that leads back to it"]))
        return InputError(message, self._locate((*keys, successor)), hint)

    def _wrong(self, value: object, keys: Keys, wanted: str) -> InputError:
        kinds = {type(None): "null", bool: "true or false", list: "a list", dict: "a map", int: "a number"}
        found = ascii(shorten(value)) if isinstance(value, str) else kinds.get(type(value), "something else")
        path = " > ".join(f'"{key}"' for key in keys)
        return InputError(f"expected {wanted} at {path}, but found {found}", self._locate(keys))


def _number(spelling: Any) -> fmpq:
    if isinstance(spelling, str):
        return parse_probability(spelling)
    return from_float(spelling) if isinstance(spelling, float) else fmpq(*spelling)


def _row_name(state: str, action: str) -> str:
    return f'state "{state}", action "{action}"'


def _describe(model: Model, row: int) -> str:
    return _row_name(model.states[model.row_state[row]], model.action_of(row))


def validated(model: Model, locate: RowLocator) -> Model:
    """Drop zeros, add up repeated successors, and check that rows sum to 1. Targets must already be states."""
    model = _without_zeros(model, locate)
    empty = where(model.first_entry[1:] == model.first_entry[:-1])
    if len(empty):
        raise _bad_sum(model, int(empty[0]), ZERO, locate)
    repeating = [row for start, first, span in _blocks(model) for row in start + _repeating(first, model.target[span])]
    if repeating:
        model = model.with_rows({int(row): _added_up(model.entries(row)) for row in repeating})
    doubtful = _doubtful_rows(model)
    return _rescaled(model, doubtful, locate) if len(doubtful) else model


def _without_zeros(model: Model, locate: RowLocator) -> Model:
    positive = np.array([value > 0 for value in model.probabilities], np.bool_)
    if positive.all():
        return model
    negative = where(np.array([value < 0 for value in model.probabilities])[model.weight])
    if len(negative):
        row, value = int(owners(model.first_entry)[negative[0]]), model.probabilities[model.weight[negative[0]]]
        raise InputError(f"{_describe(model, row)}: the probability {readable(value)} is negative", locate(row))
    kept = positive[model.weight]
    return dataclasses.replace(
        model,
        first_entry=offsets(kept)[model.first_entry],
        target=model.target[kept],
        weight=offsets(positive)[model.weight[kept]],
        probabilities=[value for value in model.probabilities if value > 0],
    )


def _blocks(model: Model) -> Iterator[tuple[int, Ints, slice]]:
    """The first row, the offsets and the entries of each block of rows. Blocks keep temporary arrays small."""
    for start in range(0, model.row_count, _BLOCK_ROWS):
        first = model.first_entry[start : start + _BLOCK_ROWS + 1]
        yield start, first - first[0], slice(first[0], first[-1])


def _repeating(first: Ints, items: Ints) -> Ints:
    """The groups that list an item twice. No group is empty."""
    rising = items[1:] > items[:-1]
    rising[first[1:-1] - 1] = True
    if rising.all():
        return ints([])
    keys = np.sort(owners(first).astype(np.int64) << 32 | items)
    return ints(np.unique(keys[1:][keys[1:] == keys[:-1]] >> 32))


def _added_up(entries: Iterable[tuple[int, fmpq]]) -> dict[int, fmpq]:
    row: dict[int, fmpq] = {}
    for target, probability in entries:
        row[target] = row.get(target, ZERO) + probability
    return row


def _doubtful_rows(model: Model) -> Ints:
    """The rows that 64-bit integers do not prove to sum to 1.

    Probabilities are scaled by a common denominator. One that does not fit counts as more than 1.
    """
    room = 2**62 // max(int(np.diff(first).max()) for _, first, _ in _blocks(model))
    pairs = [(int(value.p), int(value.q)) for value in model.probabilities]
    unit = 1
    for below in sorted({below for _, below in pairs if below < room}):
        wider = math.lcm(unit, below)
        unit = wider if wider < room else unit
    scaled = np.array([p * (unit // q) if p <= q and unit % q == 0 else unit + 1 for p, q in pairs], np.int64)
    doubtful = []
    for start, first, span in _blocks(model):
        # The running total may wrap around, but the differences fit.
        totals = np.cumsum(scaled.take(model.weight[span])).take(first[1:] - 1)
        doubtful.append(start + where(np.diff(totals, prepend=0) != unit))
    return ints(np.concatenate(doubtful))


def _rescaled(model: Model, rows: Ints, locate: RowLocator) -> Model:
    """Sum each distinct one of `rows` in rationals, and rescale those that nearly make 1."""
    first, entries = gather(model.first_entry, rows)
    packed = model.weight[entries].tobytes()
    patterns = [packed[start:end] for start, end in pairwise((4 * first.astype(np.int64)).tolist())]
    probabilities = list(model.probabilities)
    repairs: dict[bytes, bytes] = {}
    example = None
    for pattern, row in zip(patterns, rows.tolist(), strict=True):
        if pattern not in repairs:
            values = [probabilities[weight] for weight in memoryview(pattern).cast("i")]
            total = sum(values, ZERO)
            repairs[pattern] = pattern
            if total != 1:
                if abs(total - 1) > _TOLERANCE:
                    raise _bad_sum(model, row, total, locate)
                example = example or (row, total)
                repairs[pattern] = (len(probabilities) + np.arange(len(values), dtype=np.int32)).tobytes()
                probabilities += [value / total for value in values]
    if example is None:
        return model
    row, total = example
    others = sum(repairs[pattern] != pattern for pattern in patterns) - 1
    also = f", as {'was 1 other row' if others == 1 else f'were {others:,} other rows'}" if others else ""
    warn(f"{_describe(model, row)} sums to {short_text(total)} and was rescaled to sum to 1{also}", locate(row))
    weight = model.weight.copy()
    weight[entries] = np.frombuffer(b"".join(map(repairs.__getitem__, patterns)), np.int32)
    used = marked(len(probabilities), weight)
    kept = [probabilities[index] for index in where(used)]
    return dataclasses.replace(model, weight=offsets(used)[weight], probabilities=kept)


def _bad_sum(model: Model, row: int, total: fmpq, locate: RowLocator) -> InputError:
    hint = None
    if 99 <= total <= 101:
        hint = "write percentages with their sign, as in 25%"
    elif abs(total - 1) <= fmpq(1, 50):
        hint = "if they were rounded, write fractions such as 1/3, or six decimals"
    return InputError(f"{_describe(model, row)}: the probabilities sum to {readable(total)}, not 1", locate(row), hint)


def with_distinct_actions(model: Model, place: Place) -> Model:
    """Other tools let a state offer one action twice. Here the choices become `send_1`, `send_2` and so on."""
    states = _repeating(model.first_row, model.row_action)
    if not len(states):
        return model
    names = list(model.actions)
    taken = set(names)
    variants: dict[tuple[int, int], int] = {}
    row_action = model.row_action.tolist()
    for state in states.tolist():
        rows_of: dict[int, list[int]] = {}
        for row in model.rows(state):
            rows_of.setdefault(row_action[row], []).append(row)
        for action, rows in rows_of.items():
            for number, row in enumerate(rows if len(rows) > 1 else (), 1):
                if (action, number) not in variants:
                    variants[action, number] = len(names)
                    names.append(unused_name(f"{names[action]}_{number}", taken))
                row_action[row] = variants[action, number]
    (action, _), first = next(iter(variants.items()))
    message = f'state {model.states[states[0]]} offers the action "{names[action]}" more than once'
    warn(f'{message}; wherever that happens, the choices are named like "{names[first]}", "{names[first + 1]}"', place)
    used = marked(len(names), row_action)
    actions = Names(names[index] for index in where(used))
    return dataclasses.replace(model, actions=actions, row_action=offsets(used)[row_action])


def unused_name(wish: str, taken: set[str]) -> str:
    """`wish`, with a number after it if need be. The result is added to `taken`."""
    name, number = wish, len(taken)
    while name in taken:
        name, number = f"{wish}_{number}", number + 1
    taken.add(name)
    return name
