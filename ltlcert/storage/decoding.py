"""From JSON that ltlcert stored back to typed objects, by pydantic.

Pydantic is slow to import, so our dataclasses do not mention it. Instead `_as_stored` gives it each type hint with the
stored form of every part: for example, a `Fraction` is text of any length, and a dataclass lacks the fields that its
JSON leaves out.

A class that has a format of its own, such as a model, names its reader in `json_reader`, as "module:function".
"""

import dataclasses
import functools
import pkgutil
import sys
import types
import typing
from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import Annotated, Any, Literal, NotRequired, TypeVar

from ltlcert.base.errors import InputError, LimitError
from ltlcert.base.numbers import fraction, parse_number, shorten
from ltlcert.storage.damage import Damaged, require

Record = TypeVar("Record")

# Stored numbers are probabilities, counts and bounds. Far larger ones would overflow a chart's axes.
_LARGEST = 10**100
_OUT_OF_RANGE = "a number is out of range"
_FAULTS = {
    "string_type": "expected text",
    "int_type": "expected a whole number",
    "bool_type": "expected true or false",
    "dict_type": "expected a JSON object",
    "tuple_type": "expected a list",
    "list_type": "expected a list",
    "too_long": "the list is too long",
    "string_pattern_mismatch": "expected a whole number as the key",
    "greater_than_equal": _OUT_OF_RANGE,
    "less_than_equal": _OUT_OF_RANGE,
}
# Pydantic puts a union's branch, and that a key is at fault, among the keys that lead to an error.
_BRANCH, _KEY = "[branch]", "[key]"


def decode(kind: Callable[..., Record], value: Any) -> Record:
    """A `kind` from its JSON, or else `Damaged`. Only an unbounded number or a variable's value is negative.

    Unknown keys pass. Fields that JSON leaves out are None or their default.
    """
    from pydantic import ValidationError

    try:
        return _validator(kind)(value)
    except ValidationError as invalid:
        # Of a union's branches, the one that got furthest was meant.
        raise _damage(max(invalid.errors(), key=lambda error: len(error["loc"]))) from None


def _damage(error: Mapping[str, Any]) -> Damaged:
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
def _validator(kind: Any) -> Callable[[Any], Any]:
    from pydantic import TypeAdapter

    return TypeAdapter(_as_stored(kind)).validator.validate_python


@functools.cache
def _as_stored(hint: Any, is_unbounded: bool = False) -> Any:
    from pydantic import AfterValidator, Field, PlainValidator, StrictBool, StrictInt, StrictStr, Tag

    plain = {
        str: StrictStr,
        bool: StrictBool,
        int: Annotated[StrictInt, Field(ge=0, le=_LARGEST)],
        int | bool: Annotated[StrictInt, Tag(_BRANCH)] | Annotated[StrictBool, Tag(_BRANCH)],
    }
    read = {Fraction: _fraction, float: _float}.get(hint)
    origin, parts = typing.get_origin(hint), typing.get_args(hint)
    if hint in plain or origin is Literal:
        return plain.get(hint, hint)
    if read:
        return Annotated[Any, PlainValidator(functools.partial(read, is_unbounded))]
    if hasattr(hint, "json_reader"):
        return Annotated[Any, PlainValidator(functools.partial(_read_by, hint.json_reader))]
    if dataclasses.is_dataclass(hint):
        return _record_as_stored(hint)
    if hasattr(hint, "_make"):
        items = types.GenericAlias(tuple, tuple(typing.get_type_hints(hint).values()))
        return Annotated[_as_stored(items), AfterValidator(hint._make)]
    stored = [_as_stored(part, is_unbounded) for part in parts]
    if origin in (typing.Union, types.UnionType):
        branches = (part if part is types.NoneType else Annotated[part, Tag(_BRANCH)] for part in stored)
        return typing.Union[*branches]
    if origin in (Mapping, dict):
        number = Annotated[str, Field(pattern="^(0|[1-9][0-9]{0,17})$"), AfterValidator(int)]
        return types.GenericAlias(dict, (number if parts[0] is int else stored[0], stored[1]))
    return origin[*stored] if origin else hint


def _record_as_stored(kind: Any) -> Any:
    from pydantic import AfterValidator
    from typing_extensions import TypedDict

    hints, keys, absent = typing.get_type_hints(kind), dict[str, Any](), dict[str, None]()
    for field in dataclasses.fields(kind):
        is_required = field.default is field.default_factory is dataclasses.MISSING
        if field.metadata.get("json", True):
            stored = _as_stored(field.metadata.get("stored_as", hints[field.name]), "unbounded" in field.metadata)
            keys[field.name] = stored if is_required else NotRequired[stored]
        elif is_required:
            absent[field.name] = None
    record = TypedDict("Record", keys)  # type: ignore[misc]
    return Annotated[record, AfterValidator(lambda given: kind(**given, **absent))]


def _fraction(is_unbounded: bool, value: object) -> Fraction:
    require(isinstance(value, str), 'expected a number as text, such as "2/5"')
    return _parsed(is_unbounded, value)


@functools.lru_cache(maxsize=2**16)
def _parsed(is_unbounded: bool, text: str) -> Fraction:
    try:
        number = parse_number(text)
    except (InputError, LimitError):
        raise Damaged(f'"{shorten(text)}" is not a number') from None
    require(is_unbounded or 0 <= number <= _LARGEST, _OUT_OF_RANGE)
    return fraction(number)


def _float(is_unbounded: bool, value: Any) -> float:
    if is_unbounded and value in ("inf", "-inf"):
        return float(value)
    # `read_json` gives a decimal as a Fraction.
    require(type(value) in (int, float, Fraction), "expected a number")
    require(abs(value) <= sys.float_info.max if is_unbounded else 0 <= value <= _LARGEST, _OUT_OF_RANGE)
    return float(value)


def _read_by(reader: str, document: object) -> object:
    try:
        return pkgutil.resolve_name(reader)(document)
    except InputError as error:
        raise Damaged(error.message) from None
