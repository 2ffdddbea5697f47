"""States and actions that are Python values: their names, their variables, and the model of a table of them.

A value is named as it prints, without what can differ from run to run: sets are sorted, and addresses left out.
"""

import dataclasses
import functools
import re
from collections.abc import Hashable, Iterable, Mapping, Sequence
from enum import Enum
from typing import Any

import numpy as np

from ltlcert.base.errors import InputError, warn
from ltlcert.base.numbers import exact, shorten, whole_text
from ltlcert.base.showing import has_own_text
from ltlcert.base.typography import normal
from ltlcert.model.names import Names, unused_name
from ltlcert.model.variables import LARGEST_VALUE

_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")


class ValueNames(Names):
    """Names that are found by their values too. Text keeps its own name, and what prints like another gets a number."""

    def __init__(self, values: Sequence[Hashable], wishes: Sequence[str], kind: str) -> None:
        names = list(wishes)
        if len(taken := set(names)) < len(names):
            owners: dict[str, int] = {}
            for index in sorted(range(len(names)), key=lambda index: type(values[index]) is not str):
                if owners.setdefault(wishes[index], index) != index:
                    names[index] = unused_name(wishes[index], taken)
            wish, name = next(pair for pair in zip(wishes, names, strict=True) if pair[0] != pair[1])
            warn(f'different {kind}s print as "{shorten(wish)}", so all but one are named like "{shorten(name)}"')
        super().__init__(names)
        self.of = dict(zip(values, names, strict=True))

    def find(self, name: object) -> int | None:
        if type(name) is str and (index := super().find(name)) is not None:
            return index
        try:
            name = self.of.get(name, name)
        except TypeError:
            return None
        return super().find(name)

    def __reduce__(self) -> tuple[type[Names], tuple[list[str]]]:
        # The values' classes may not exist in another process.
        return Names, (list(self),)


def name_of(value: object) -> str:
    return normal(_text(value, is_part=False))


def _text(value: Any, is_part: bool = True) -> str:
    kind: Any = type(value)
    if kind is int:
        return str(value) if value.bit_length() < 1000 else whole_text(value)
    if isinstance(value, Enum):
        return value.name or str(value.value)
    if isinstance(value, np.generic):
        return _text(value.item(), is_part)
    if isinstance(value, str):
        return repr(value) if is_part else value
    if not has_own_text(kind):
        if fields := _fields(kind):
            return f"{kind.__name__}({', '.join([f'{name}={_text(getattr(value, name))}' for name in fields])})"
        if isinstance(value, tuple):
            return f"({', '.join(map(_text, value))}{',' * (len(value) == 1)})"
        if isinstance(value, frozenset):
            return f"{{{', '.join(sorted(map(_text, value)))}}}"
    return _ADDRESS.sub("", str(value))


@functools.cache
def _fields(kind: type) -> tuple[str, ...]:
    """The fields of a named tuple, or those of a dataclass that tell its instances apart."""
    if dataclasses.is_dataclass(kind):
        return tuple([field.name for field in dataclasses.fields(kind) if field.compare])
    return getattr(kind, "_fields", ()) if issubclass(kind, tuple) else ()


def in_order(values: Iterable[Any]) -> list[Any]:
    """The values as a list. A set is sorted, since its order can differ from run to run."""
    return sorted(values, key=name_of) if isinstance(values, set | frozenset) else list(values)


def check_same_kind(known: Any, value: Any) -> None:
    """Python takes Left(1) and Right(1) for equal if they are named tuples, though their author hardly does."""
    if all(isinstance(state, Enum) or _fields(state.__class__) for state in (known, value)):
        message = f"the states {shorten(repr(known))} and {shorten(repr(value))} are equal in Python"
        raise InputError(message, hint="make them frozen dataclasses or plain enums, which compare their classes too")


def field_variables(states: ValueNames, given: Iterable[str]) -> dict[str, dict[str, Any]]:
    """A variable for each field, other than those `given`, that is a whole number or a Boolean in every state."""
    kinds = dict.fromkeys(map(type, states.of))
    fields = dict.fromkeys(field for kind in kinds for field in _fields(kind) if field not in given)
    return whole_columns({field: {name: getattr(s, field, None) for s, name in states.of.items()} for field in fields})


def whole_fields(state: Any) -> dict[str, int | bool]:
    """Those fields of one state that are whole numbers or Booleans."""
    values: dict[str, Any] = {field: getattr(state, field, None) for field in _fields(state.__class__)}
    return {field: x.item() if isinstance(x, np.generic) else x for field, x in values.items() if _sort(x)}


def whole_columns(columns: Mapping[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
    """The columns that can be variables, with a warning for one that only some states spoil."""
    variables = {}
    for name, column in columns.items():
        sorts = {state: _sort(value) for state, value in column.items()}
        if sort := next(filter(None, sorts.values()), None):
            odd = next((state for state, other in sorts.items() if other != sort), None)
            if odd is None:
                variables[name] = column
            else:
                warn(f'"{name}" is no variable, because it is not {sort} in the state "{shorten(odd)}"')
    return variables


def _sort(value: object) -> str | None:
    if isinstance(value, bool | np.bool_):
        return "a Boolean"
    return "a whole number" if isinstance(value, int | np.integer) and abs(int(value)) <= LARGEST_VALUE else None


def summed(one: Any, other: Any) -> Any:
    """Two probabilities of one successor. Floats stay floats, since only they may miss a sum of 1 by rounding."""
    if (least := min(exact(one), exact(other))) < 0:
        return least  # To be refused, as it would be on its own.
    return one + other if isinstance(one, float) and isinstance(other, float) else exact(one) + exact(other)
