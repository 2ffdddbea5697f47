"""From stored JSON back to result objects, led by their type hints, so that a damaged file is refused at the door."""

import dataclasses
import functools
import math
import types
import typing
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any, Literal, TypeVar

from ltlcert.base.errors import InputError, Place
from ltlcert.base.numbers import fraction, parse_number, shorten
from ltlcert.formats.native import model_from_json
from ltlcert.model.model import Model
from ltlcert.model.variables import Valuation
from ltlcert.parametric.curves.formula import Formula

Decoder = Callable[[Any], Any]
Record = TypeVar("Record")

# Stored numbers are probabilities, counts and bounds. Far larger ones would overflow a chart's axes.
_LARGEST = 10**100
_NOUNS = {str: "text", int: "a whole number", bool: "true or false", list: "a list", dict: "an object"}


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Turn any complaint about what was read from `path` into an error that names the file.

    Values of the right types can still fail to fit together, and that shows only when they are used.
    """
    try:
        yield
    except (ValueError, TypeError, LookupError, ArithmeticError) as error:
        hint = "run the command that wrote it again"
        raise InputError(f"the file is damaged, or ltlcert did not write it: {error}", Place(str(path)), hint) from None


def decode(kind: Callable[..., Record], value: Any) -> Record:
    """A `kind` from its JSON. Raises ValueError.

    Fields that JSON leaves out are None or their default, and a formula stays text.
    """
    return _decoder(kind)(value)


@functools.cache
def _decoder(kind: Any) -> Decoder:
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if kind in _LEAVES:
        return _LEAVES[kind]
    if origin is Literal:
        return functools.partial(_one_of, arguments)
    if origin in (typing.Union, types.UnionType):
        options = [_decoder(option) for option in arguments if option is not types.NoneType]
        return functools.partial(_either, options, types.NoneType in arguments)
    if origin is Mapping:
        key, item = int if arguments[0] is int else str, _decoder(arguments[1])
        return lambda value: {key(name): item(held) for name, held in _typed(dict, value).items()}
    if origin is tuple and arguments[-1] is Ellipsis:
        item = _decoder(arguments[0])
        return lambda value: tuple(map(item, _typed(list, value)))
    if origin is tuple:
        return functools.partial(_fixed, list(map(_decoder, arguments)))
    hints = typing.get_type_hints(kind)
    if dataclasses.is_dataclass(kind):
        return _record_decoder(kind, hints)
    parts = list(map(_decoder, hints.values()))
    return lambda value: kind(*_fixed(parts, value))


def _record_decoder(kind: Any, hints: Mapping[str, Any]) -> Decoder:
    fields = dataclasses.fields(kind)
    left_out = {
        field.name: None if field.default is dataclasses.MISSING else field.default
        for field in fields
        if not field.metadata.get("json", True)
    }
    stored = [
        (
            field.name,
            _unbounded if "unbounded" in field.metadata else _decoder(hints[field.name]),
            field.default is dataclasses.MISSING,
        )
        for field in fields
        if field.name not in left_out
    ]

    def record(value: Any) -> Any:
        document, decoded = _typed(dict, value), {}
        for name, decoder, is_required in stored:
            if name in document:
                try:
                    decoded[name] = decoder(document[name])
                except ValueError as error:
                    raise ValueError(f'in "{name}", {error}') from None
            elif is_required:
                raise ValueError(f'the key "{name}" is missing')
        return kind(**decoded, **left_out)

    return record


def _typed(kind: type, value: Any) -> Any:
    if type(value) is not kind:
        raise ValueError(f"expected {_NOUNS[kind]}")
    return value


def _one_of(words: tuple[object, ...], value: Any) -> Any:
    if value not in words:
        raise ValueError(
            "expected " + " or ".join(f'"{word}"' if isinstance(word, str) else str(word) for word in words)
        )
    return value


def _either(options: list[Decoder], may_be_null: bool, value: Any) -> Any:
    if value is None and may_be_null:
        return None
    for option in options[:-1]:
        try:
            return option(value)
        except ValueError:
            continue
    return options[-1](value)


def _fixed(parts: list[Decoder], value: Any) -> tuple[Any, ...]:
    if len(_typed(list, value)) != len(parts):
        raise ValueError(f"expected a list of {len(parts)}")
    return tuple(part(item) for part, item in zip(parts, value, strict=True))


def _in_range(number: Any) -> Any:
    if not 0 <= number <= _LARGEST:
        raise ValueError("a number is out of range")
    return number


@functools.lru_cache(maxsize=2**16)
def _exact(text: str) -> Fraction:
    try:
        return _in_range(fraction(parse_number(text)))
    except InputError:
        raise ValueError(f'"{shorten(text)}" is not a number') from None


def _float(value: Any) -> float:
    if type(value) not in (int, Fraction):
        raise ValueError("expected a number")
    return float(_in_range(value))


def _unbounded(value: Any) -> Any:
    """Null, a number of any size, or a pair of those."""
    if type(value) is list:
        return _fixed([_amount] * 2, value)
    return None if value is None else _amount(value)


def _amount(value: Any) -> Fraction | float:
    if value == "inf":
        return math.inf
    try:
        number = fraction(parse_number(value)) if type(value) is str else value
    except InputError:
        number = -1
    if type(number) not in (int, Fraction) or number < 0:
        raise ValueError("expected a number that is not negative")
    return number if type(value) is str else float(number)


def _model(value: Any) -> Model:
    try:
        return model_from_json(value)
    except InputError as error:
        raise ValueError(error.message) from None


def _valuation(value: Any) -> Valuation:
    if not all(isinstance(item, int) for item in _typed(dict, value).values()):
        raise ValueError("expected whole numbers and Booleans")
    return value


_LEAVES: dict[Any, Decoder] = {
    Any: lambda value: value,
    str: functools.partial(_typed, str),
    bool: functools.partial(_typed, bool),
    int: lambda value: _in_range(_typed(int, value)),
    float: _float,
    Fraction: lambda value: _exact(_typed(str, value)),
    Formula: functools.partial(_typed, str),
    Model: _model,
    Valuation: _valuation,
}
