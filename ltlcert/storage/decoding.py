"""From JSON that ltlcert stored back to typed objects. Pydantic's validator does it, led by the type hints.

It is given schemas, not our classes: stored values are spelt in our own way, some fields are not stored, and the rest
of pydantic takes several times as long to import, which a small check would notice.
"""

import dataclasses
import functools
import math
import sys
import types
import typing
from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from ltlcert.base.errors import InputError, LimitError
from ltlcert.base.numbers import fraction, parse_number, shorten
from ltlcert.formats.json_model import model_from_json
from ltlcert.model.model import Model
from ltlcert.model.variables import Valuation
from ltlcert.storage.damage import Damaged, require

if TYPE_CHECKING:
    from pydantic_core import CoreSchema, ErrorDetails, SchemaValidator

Record = TypeVar("Record")

# Stored numbers are probabilities, counts and bounds. Far larger ones would overflow a chart's axes.
_LARGEST = 10**100
_OUT_OF_RANGE = "a number is out of range"
_FAULTS = {
    "string_type": "expected text",
    "int_type": "expected a whole number",
    "bool_type": "expected true or false",
    "dict_type": "expected a JSON object",
    "dataclass_type": "expected a JSON object",
    "tuple_type": "expected a list",
    "too_long": "the list is too long",
    "string_pattern_mismatch": "expected a whole number as the key",
    "greater_than_equal": _OUT_OF_RANGE,
    "less_than_equal": _OUT_OF_RANGE,
}
# Pydantic puts a union's branch, and that a key is at fault, among the keys that lead to an error.
_BRANCH, _KEY = "[branch]", "[key]"


def decode(kind: Callable[..., Record], value: Any) -> Record:
    """A `kind` from its JSON, or else `Damaged`. No number is negative, but for a variable's value.

    Unknown keys pass. Fields that JSON leaves out are None or their default.
    """
    try:
        return _validator(kind).validate_python(value)
    except ValueError as error:
        from pydantic_core import ValidationError

        if not isinstance(error, ValidationError):
            raise
        # Of a union's branches, the one that got furthest was meant.
        raise _damage(max(error.errors(), key=lambda own: len(own["loc"]))) from None


def _damage(error: "ErrorDetails") -> Damaged:
    keys = [key for key in error["loc"] if key not in (_BRANCH, _KEY)]
    context = error.get("ctx", {})
    if isinstance(cause := context.get("error"), Exception):
        # Pydantic catches any ValueError or AssertionError, and only `Damaged` is the file's fault.
        if not isinstance(cause, Damaged):
            raise cause
        return Damaged(cause.fault, *keys, *cause.keys)
    if error["type"] == "missing":
        key = keys.pop()
        return Damaged(f'the key "{key}" is missing' if isinstance(key, str) else "the list is too short", *keys)
    if error["type"] == "literal_error":
        return Damaged("expected " + context["expected"].replace("'", '"'), *keys)
    return Damaged(_FAULTS.get(error["type"], "this value cannot be used"), *keys)


@functools.cache
def _validator(kind: Any) -> "SchemaValidator":
    from pydantic_core import SchemaValidator

    return SchemaValidator(_schema(kind))


def _schema(kind: Any, *, is_unbounded: bool = False) -> "CoreSchema":
    from pydantic_core import core_schema as schema

    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    part = functools.partial(_schema, is_unbounded=is_unbounded)
    if read := (_UNBOUNDED if is_unbounded else _SPELT).get(kind):
        return schema.no_info_plain_validator_function(read)
    plain = {
        Any: schema.any_schema(),
        str: schema.str_schema(strict=True),
        bool: schema.bool_schema(strict=True),
        int: schema.int_schema(strict=True, ge=0, le=_LARGEST),
    }
    if kind in plain:
        return plain[kind]
    if kind == Valuation:
        value = schema.union_schema([(schema.int_schema(strict=True), _BRANCH), (plain[bool], _BRANCH)])
        return schema.dict_schema(plain[str], value)
    if origin is Literal:
        return schema.literal_schema(list(arguments))
    if origin in (typing.Union, types.UnionType):
        branches: list[Any] = [(part(own), _BRANCH) for own in arguments if own is not types.NoneType]
        either = schema.union_schema(branches, mode="left_to_right") if branches[1:] else branches[0][0]
        return schema.nullable_schema(either) if types.NoneType in arguments else either
    if origin is Mapping:
        number = schema.no_info_after_validator_function(int, schema.str_schema(pattern="^(0|[1-9][0-9]{0,17})$"))
        return schema.dict_schema(number if arguments[0] is int else plain[str], part(arguments[1]))
    if origin is tuple and arguments[-1] is Ellipsis:
        return schema.tuple_schema([part(arguments[0])], variadic_item_index=0, fail_fast=True)
    if origin is tuple:
        return schema.tuple_schema(list(map(part, arguments)))
    if dataclasses.is_dataclass(kind):
        return _record_schema(kind)
    named_tuple = schema.tuple_schema(list(map(part, typing.get_type_hints(kind).values())))
    return schema.no_info_after_validator_function(kind._make, named_tuple)


def _record_schema(kind: Any) -> "CoreSchema":
    from pydantic_core import core_schema as schema

    hints, fields = typing.get_type_hints(kind), []
    for field in dataclasses.fields(kind):
        is_stored = field.metadata.get("json", True)
        hint = field.metadata.get("stored_as", hints[field.name]) if is_stored else Any
        own = _schema(hint, is_unbounded="unbounded" in field.metadata)
        if field.default is not dataclasses.MISSING:
            own = schema.with_default_schema(own, default=field.default)
        elif field.default_factory is not dataclasses.MISSING:
            own = schema.with_default_schema(own, default_factory=field.default_factory)
        elif not is_stored:
            own = schema.with_default_schema(own, default=None)
        fields.append(schema.dataclass_field(field.name, own, init=is_stored))
    arguments = schema.dataclass_args_schema(kind.__name__, fields)
    return schema.dataclass_schema(
        kind, arguments, [own["name"] for own in fields], post_init=hasattr(kind, "__post_init__")
    )


def _exact(value: object) -> Fraction:
    if not isinstance(value, str):
        raise Damaged('expected a number as text, such as "2/5"')
    return _bounded_fraction(value)


@functools.lru_cache(maxsize=2**16)
def _bounded_fraction(text: str) -> Fraction:
    number = _fraction(text)
    require(number <= _LARGEST, _OUT_OF_RANGE)
    return number


def _fraction(text: str) -> Fraction:
    try:
        number = parse_number(text)
    except (InputError, LimitError):
        raise Damaged(f'"{shorten(text)}" is not a number') from None
    require(number >= 0, _OUT_OF_RANGE)
    return fraction(number)


def _float(value: Any, most: float = _LARGEST) -> float:
    """`read_json` gives a decimal as a Fraction."""
    require(type(value) in (int, float, Fraction), "expected a number")
    require(0 <= value <= most, _OUT_OF_RANGE)
    return float(value)


def _model(value: object) -> Model:
    try:
        return model_from_json(value)
    except InputError as error:
        raise Damaged(error.message) from None


_SPELT: dict[Any, Callable[[Any], Any]] = {Fraction: _exact, float: _float, Model: _model}
_UNBOUNDED: dict[Any, Callable[[Any], Any]] = {
    Fraction: lambda value: _fraction(value) if isinstance(value, str) else _exact(value),
    float: lambda value: math.inf if value == "inf" else _float(value, sys.float_info.max),
}
