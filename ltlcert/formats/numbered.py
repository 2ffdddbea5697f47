"""What the readers of files with numbered states share."""

import dataclasses
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ltlcert.base.arrays import Array, Bools, Ints, ints, marked, run_starts
from ltlcert.base.errors import InputError, LimitError, LtlcertError, Place
from ltlcert.base.numbers import shorten
from ltlcert.base.options import too_many_states
from ltlcert.formats.rewards import unless_unreadable
from ltlcert.model.actions import with_distinct_actions
from ltlcert.model.model import Model
from ltlcert.model.rewards import Rewards
from ltlcert.model.validation import RowLocator, validated

_Value = TypeVar("_Value")

_MOST_LABEL_BYTES = 1_000_000_000


class Interned(NamedTuple):
    """A long list with few distinct `values`: item i is `values[value_id[i]]`, and stands at `locate(i)`."""

    values: Sequence[Any]
    value_id: Ints
    locate: RowLocator

    def parsed(self, parse: Callable[[Any], _Value]) -> list[_Value]:
        """What `parse` makes of each distinct value. An error is placed at the first item that has the value."""
        results: list[_Value] = []
        try:
            for value in self.values:
                results.append(parse(value))
        except LtlcertError as error:
            raise error.at(self.locate(int((self.value_id == len(results)).argmax()))) from None
        return results

    def mapped(self, parse: Callable[[Any], Any]) -> "Interned":
        """The list of what `parse` makes of each item."""
        known: dict[Any, int] = {}
        new_id = ints([known.setdefault(value, len(known)) for value in self.parsed(parse)])
        return Interned(list(known), new_id[self.value_id], self.locate)


def first_index(mask: Bools) -> int | None:
    return int(mask.argmax()) if mask.any() else None


def declared_count(text: str, what: str, place: Place) -> int:
    if not (text.isascii() and text.isdigit()):
        raise InputError(f'the number of {what} must be a whole number, not "{shorten(text)}"', place)
    return int(text.lstrip("0")[:30] or "0")


def check_state_count(count: int, max_states: int, place: Place) -> None:
    if count > max_states:
        raise too_many_states(f"a model of {count:,} states", max_states).at(place)
    if count == 0:
        raise InputError("the model has no states", place)


def check_declared(what: str, declared: int | None, found: int, place: Place) -> None:
    if declared is not None and declared != found:
        hint = "it may be cut short" if found < declared else None
        raise InputError(f"the file declares {declared:,} {what}, but holds {found:,}", place, hint)


def check_targets(target: Array, state_count: int, locate_entry: RowLocator) -> None:
    if len(target) and target.max() >= state_count:
        entry = int((target >= state_count).argmax())
        message = f"the successor {target[entry]} has no transitions of its own"
        raise InputError(message, locate_entry(entry), f"the states are numbered 0 to {state_count - 1}")


def check_states(states: Array, state_count: int, locate: RowLocator) -> None:
    if (line := first_index(states >= state_count)) is not None:
        hint = f"the states are numbered 0 to {state_count - 1}"
        raise InputError(f"unknown state {states[line]}", locate(line), hint)


def label_masks(labels: Sequence[list[str]], text_id: Ints, place: Place, known: Iterable[str]) -> dict[str, Bools]:
    """The states of each label, where state s has the labels `labels[text_id[s]]`. A `known` one may have none."""
    holders: dict[str, list[int]] = {label: [] for label in known}
    for text, held in enumerate(labels):
        for label in held:
            holders.setdefault(label, []).append(text)
    if len(holders) * len(text_id) > _MOST_LABEL_BYTES:
        message = f"{len(holders):,} labels on {len(text_id):,} states are over the limit of 1 GB for labels"
        raise LimitError(message, place)
    return {label: marked(len(labels), texts).take(text_id) for label, texts in holders.items()}


def finished(listed: Model, locate: RowLocator, read_rewards: Callable[[], Rewards], place: Place) -> Model:
    """The sound model, with its rewards, from one that has the entries as its file lists them."""
    model = dataclasses.replace(validated(listed, locate), rewards=unless_unreadable(read_rewards))
    return with_distinct_actions(model, place)


def distinct(words: Array) -> tuple[Ints, Ints]:
    """For a matrix: one row of each distinct kind, and the kind of every row."""
    kind = np.zeros(len(words), np.int64)
    count = 1
    for column in words.T:
        values = _sorted_set(column)
        kind = kind * len(values) + np.searchsorted(values, column)
        if count > 1:
            values = _sorted_set(kind)
            kind = np.searchsorted(values, kind)
        count = len(values)
    example = np.zeros(count, np.int32)
    example[kind] = np.arange(len(kind))
    return example, ints(kind)


def _sorted_set(values: Array) -> Array:
    ordered = np.sort(values)
    return ordered[run_starts(ordered)]
