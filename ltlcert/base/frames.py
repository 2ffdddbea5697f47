"""Results as the rows of a pandas DataFrame. A result's columns follow from the types of its fields.

A number is a float, and `NAME_exact` has it as the text of a fraction: pandas cannot print a `Fraction` of many digits.
A pair of numbers is `NAME_lower` and `NAME_upper`. Evidence, such as a trace or a model, is left out.
"""

import dataclasses
import functools
import inspect
import math
import typing
from collections.abc import Iterable, Mapping
from fractions import Fraction
from types import NoneType
from typing import Any, Literal, NamedTuple

from ltlcert.base.arguments import alternatives
from ltlcert.base.errors import import_extra
from ltlcert.base.numbers import approximate, whole_text
from ltlcert.base.showing import has_own_text


class _FrameColumn(NamedTuple):
    """A column shows a `field`, or one `end` of a pair. If it `is_optional`, it is there only if a row has a value."""

    field: str
    is_optional: bool
    form: Literal["plain", "float", "exact"]
    end: int | None = None


def frame_of(rows: Iterable[Mapping[str, Any]], columns: Iterable[str] = ()) -> Any:
    """`columns` are those of a frame without rows."""
    pandas = import_extra("pandas", "frames", "to_frame()")
    listed = list(rows)
    return pandas.DataFrame(listed) if listed else pandas.DataFrame(columns=list(columns))


def cells_of(record: Any) -> dict[str, Any]:
    """A dataclass instance as one row."""
    cells = ((name, getattr(record, column.field), column) for name, column in columns_of(record.__class__).items())
    return {name: _cell(value, column) for name, value, column in cells if value is not None or not column.is_optional}


def shown_fields(kind: Any) -> list[dataclasses.Field[Any]]:
    """The fields of a dataclass that its JSON has. Those that it declares come before those that it inherits."""
    declared = inspect.get_annotations(kind)
    fields = (field for field in dataclasses.fields(kind) if field.metadata.get("json", field.compare))
    return sorted(fields, key=lambda field: field.name not in declared)


@functools.cache
def columns_of(kind: Any) -> dict[str, _FrameColumn]:
    columns: dict[str, _FrameColumn] = {}
    for field in shown_fields(kind):
        name, options = field.name, set(alternatives(field.type)) - {NoneType}
        column = functools.partial(_FrameColumn, name, "omit_null" in field.metadata)
        tuples = (typing.get_args(option) for option in options if typing.get_origin(option) is tuple)
        pairs = (items for items in tuples if len(items) == 2 and ... not in items)
        ends = {end for pair in pairs for item in pair for end in alternatives(item)}
        for suffix, end, types in (("", None, options), ("_lower", 0, ends), ("_upper", 1, ends)):
            if types & {Fraction, float}:
                columns[name + suffix] = column("float", end)
            if Fraction in types:
                columns[f"{name}{suffix}_exact"] = column("exact", end)
        if name not in columns and all(map(_is_plain, options)):
            columns[name] = column("plain")
    return columns


def _is_plain(kind: Any) -> bool:
    if origin := typing.get_origin(kind):
        return origin is Literal
    return kind in (int, bool) or (isinstance(kind, type) and has_own_text(kind))


def _cell(value: Any, column: _FrameColumn) -> Any:
    if column.form == "plain":
        return value if value is None or isinstance(value, int) else str(value)
    if isinstance(value, tuple) != (column.end is not None):
        value = None
    elif column.end is not None:
        value = value[column.end]
    if column.form == "exact":
        if isinstance(value, float):
            return str(value) if math.isinf(value) else None
        return None if value is None else whole_text(value)
    return math.nan if value is None else float_of(value)


def float_of(value: Any) -> float:
    """The nearest float, which for a number beyond all floats is an infinity."""
    try:
        return value if isinstance(value, float) else approximate(value)
    except OverflowError:
        return math.inf if value > 0 else -math.inf
