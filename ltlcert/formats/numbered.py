"""What the readers of files with numbered states share."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from ltlcert.base.arrays import Array, Bools, Ints, ints, marked, where
from ltlcert.base.errors import InputError, LimitError, LtlcertError, Place
from ltlcert.base.numbers import shorten
from ltlcert.base.options import too_many_states
from ltlcert.base.typography import normal
from ltlcert.model.names import Names
from ltlcert.model.validation import RowLocator

_Value = TypeVar("_Value")

_MOST_LABEL_BYTES = 1_000_000_000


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
        raise InputError(
            f"unknown state {states[line]}", locate(line), f"the states are numbered 0 to {state_count - 1}"
        )


def parsed(
    spellings: Sequence[Any], parse: Callable[[Any], _Value], value_id: Ints, locate: RowLocator
) -> list[_Value]:
    """The value of each distinct spelling. An error is placed at the first entry that uses it."""
    values = []
    for index, spelling in enumerate(spellings):
        try:
            values.append(parse(spelling))
        except LtlcertError as error:
            raise error.at(locate(int((value_id == index).argmax()))) from None
    return values


def label_masks(holders: Mapping[str, list[int]], text_count: int, state_text: Ints, place: Place) -> dict[str, Bools]:
    """The states of each label, given the texts that name it and the text of each state."""
    if len(holders) * len(state_text) > _MOST_LABEL_BYTES:
        message = f"{len(holders):,} labels on {len(state_text):,} states are over the limit of 1 GB for labels"
        raise LimitError(message, place)
    return {label: marked(text_count, texts).take(state_text) for label, texts in holders.items()}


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
    return np.concatenate([ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]]])


def positions(first_row: Ints) -> Ints:
    """Each row's place among the rows of its state."""
    return ints(np.arange(first_row[-1], dtype=np.int32) - np.repeat(first_row[:-1], np.diff(first_row)))


def named_actions(names: Sequence[str], row_name: Ints, first_row: Ints) -> tuple[Names, Ints]:
    """The actions, and each row's. A row whose name is empty is named by its place in its state."""
    index: dict[str, int] = {}
    lookup = ints([index.setdefault(normal(name), len(index)) if name else -1 for name in names])
    row_action = row_name if (lookup == np.arange(len(lookup))).all() else lookup[row_name]
    if "" in names and len(unnamed := where(row_action < 0)):
        place = positions(first_row)[unnamed]
        numbered = np.zeros(place.max() + 1, np.int32)
        for number in where(np.bincount(place) > 0).tolist():
            numbered[number] = index.setdefault(str(number), len(index))
        row_action[unnamed] = numbered[place]
    return Names(len(index) if list(index) == list(Names(len(index))) else index), row_action
