"""The types of the arguments of public functions, checked against their annotations.

The check is as lenient as the code behind it: any real number will do for a number, and a list for a tuple.
"""

import functools
import inspect
import numbers
import os
import types
import typing
from collections.abc import Callable, Iterable, Mapping
from decimal import Decimal
from fractions import Fraction
from typing import Any, Literal, ParamSpec, TypeVar

import numpy as np
from flint import fmpq, fmpz

from ltlcert.base.errors import InputError
from ltlcert.base.recursion import room_to_recurse

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")

_NUMBER = (numbers.Real, Decimal, fmpq, fmpz), "a number"
_ACCEPTED: dict[object, tuple[tuple[type, ...], str]] = {
    **dict.fromkeys((int, float, Fraction), _NUMBER),
    **dict.fromkeys((str, Literal), ((str,), "text")),
    bool: ((numbers.Integral, np.bool_, types.NoneType), "True or False"),
    types.NoneType: ((types.NoneType,), "None"),
    os.PathLike: ((os.PathLike,), "a path"),
    Mapping: ((Mapping,), "a mapping"),
    Callable: ((Callable,), "a callable"),  # type: ignore[dict-item]
}
_HINTS = {"Model": "load_model reads one from a file", "Options": 'write it as in Options(engine="sound")'}


def checked(function: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
    """Raise InputError for an argument of the wrong type, and give the call room to recurse.

    An annotation in quotes is left to the function.
    """
    signature = functools.cache(lambda: inspect.signature(function))

    @functools.wraps(function)
    def checking(*arguments: Arguments.args, **named: Arguments.kwargs) -> Returned:
        for name, value in signature().bind(*arguments, **named).arguments.items():
            parameter = signature().parameters[name]
            if getattr(value, "is_guided", False) is True and not hasattr(function, "takes_guided"):
                message = f"this model has only what one policy reaches, so it is of no use to {function.__name__}"
                raise InputError(message, hint="build it without `agent`")
            if parameter.annotation is not parameter.empty and not isinstance(parameter.annotation, str):
                for item in value if parameter.kind == parameter.VAR_POSITIONAL else (value,):
                    check_argument(name, item, parameter.annotation)
        with room_to_recurse:
            return function(*arguments, **named)

    return checking


def takes_guided(function: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
    """Under `checked`, let a model through that has only what one policy reaches. Any other function refuses it."""
    vars(function)["takes_guided"] = True
    return function


def check_argument(name: str, value: object, annotation: Any) -> None:
    if not isinstance(value, _accepted_types(annotation)):
        wanted = list(dict.fromkeys(words for _, words in map(_accepted, alternatives(annotation)) if words != "None"))
        hint = _HINTS.get(wanted[0].split()[-1]) if len(wanted) == 1 else None
        found = "None" if value is None else _with_article(type(value).__name__)
        raise InputError(f'expected {" or ".join(wanted)} as "{name}", not {found}', hint=hint)


@functools.cache
def _accepted_types(annotation: Any) -> tuple[type, ...]:
    return tuple(kind for option in alternatives(annotation) for kind in _accepted(option)[0])


def alternatives(annotation: Any) -> tuple[Any, ...]:
    """The members of a union, or else the one type."""
    is_union = typing.get_origin(annotation) in (typing.Union, types.UnionType)
    return typing.get_args(annotation) if is_union else (annotation,)


def _accepted(annotation: Any) -> tuple[tuple[type, ...], str]:
    kind = typing.get_origin(annotation) or annotation
    if kind in _ACCEPTED:
        return _ACCEPTED[kind]
    if kind is tuple or kind.__module__ == Iterable.__module__:
        return (Iterable,), "a list"
    return (kind,), _with_article(kind.__name__)


def _with_article(noun: str) -> str:
    return f"{'an' if noun[0].lower() in 'aeiou' else 'a'} {noun}"
