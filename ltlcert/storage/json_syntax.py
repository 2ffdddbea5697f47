"""JSON with exact numbers, and with a line for every error.

The standard parser keeps no positions, so a slower scan finds them once something is wrong.
"""

import functools
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from typing import Any

from ltlcert.base.errors import InputError, LimitError, LtlcertError, Place
from ltlcert.base.numbers import fraction, parse_number
from ltlcert.base.options import MOST_NESTING
from ltlcert.base.typography import normal

_STRING = r'"(?:[^"\\\n]++|\\.)*+"?'
_TOKEN = re.compile(rf'({_STRING})(\s*+:)?|[\[\]{{}}]|[^\s"\[\]{{}},:]+')
_TYPOGRAPHY = re.compile(rf'{_STRING}|[“”„]([^“”„"\n]*+)[“”"]|([^\S \t\n]|\u200b)')
_HINTS = {
    **dict.fromkeys("/#", "JSON has no comments"),
    **dict.fromkeys(",]}", "look for a comma too many, or a missing value"),
    "'": "JSON needs double quotes",
}


class _Refused(Exception):
    """Something that the standard parser would have let through."""


def parse_json(text: str, file: str, *, may_be_deep: bool = False) -> Any:
    if not text.strip():
        raise InputError("the file is empty", Place(file))
    try:
        document = json.loads(
            text,
            object_pairs_hook=_distinct,
            parse_float=functools.cache(_decimal),
            parse_int=_integer,
            parse_constant=_decimal,
        )
        if not may_be_deep:
            _check_depth(document)
    except json.JSONDecodeError as error:
        if (plain := _retyped(text)) != text:
            return parse_json(plain, file, may_be_deep=may_be_deep)
        cause = error.msg.removesuffix(" at").removesuffix(" starting")
        hint = "the file may be cut short" if error.pos >= len(text.rstrip()) else _HINTS.get(text[error.pos])
        raise InputError(
            f"not valid JSON: {cause[0].lower()}{cause[1:]}", _place(text, file, error.pos), hint
        ) from None
    except (_Refused, RecursionError, LtlcertError):
        for _ in _keys(text, file):
            pass
        raise InputError("the JSON is nested too deeply to read", Place(file)) from None
    return document


def place_of_key(text: str, file: str, keys: tuple[str, ...]) -> Place:
    """The line of the value that `keys` lead to, or of the nearest one around it."""
    plain = _retyped(text)
    offset = None
    for path, start in _keys(plain, file):
        if tuple(path) == keys[: len(path)]:
            offset = start
            if len(path) == len(keys):
                break
    return Place(file, None if offset is None else plain.count("\n", 0, offset) + 1)


def _retyped(text: str) -> str:
    """The text with a word processor's quotes and spaces made plain, outside of strings."""
    if text.isascii():
        return text
    return _TYPOGRAPHY.sub(lambda match: " " if match[2] else match[0] if match[1] is None else f'"{match[1]}"', text)


def _distinct(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        raise _Refused
    return mapping


def _decimal(text: str) -> Fraction:
    return fraction(parse_number(text))


def _integer(text: str) -> int:
    if len(text) < 600:
        return int(text)
    return int(parse_number(text).p)


def _check_depth(document: Any) -> None:
    level = [document] if type(document) in (dict, list) else []
    for _ in range(MOST_NESTING):
        children = (parent.values() if type(parent) is dict else parent for parent in level)
        level = [child for group in children for child in group if type(child) in (dict, list)]
        if not level:
            return
    raise _Refused


def _keys(text: str, file: str) -> Iterator[tuple[list[str], int]]:
    """The path and the offset of every key. Raises for a repeated key, deep nesting or a bad number."""
    path: list[str] = []
    siblings: list[set[str]] = []
    for match in _TOKEN.finditer(text):
        token = match[1] or match[0]
        try:
            if token in "[{":
                path.append("")
                siblings.append(set())
                if len(path) > MOST_NESTING:
                    raise LimitError(f"the nesting is over the limit of {MOST_NESTING}")
            elif token in "]}":
                del path[-1:], siblings[-1:]
            elif match[2] and path:
                key = token[1:-1]
                with suppress(ValueError):
                    key = json.loads(token) if "\\" in key else key
                if key in siblings[-1]:
                    raise InputError(f'the key "{key}" is repeated')
                siblings[-1].add(key)
                path[-1] = normal(key)
                yield path, match.start()
            elif not match[1] and token not in ("true", "false", "null"):
                _check_number(token)
        except LtlcertError as error:
            raise type(error)(error.message, _place(text, file, match.start(), len(token)), error.hint) from None


_check_number = functools.lru_cache(256)(parse_number)


def _place(text: str, file: str, offset: int, width: int = 1) -> Place:
    start = text.rfind("\n", 0, offset) + 1
    line = text[start : offset + 200].partition("\n")[0]
    return Place(file, text.count("\n", 0, start) + 1, offset - start + 1, width, line)
