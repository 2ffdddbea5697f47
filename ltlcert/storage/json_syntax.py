"""JSON with exact numbers, and with a line for every error."""

import functools
import itertools
import json
import re
from collections.abc import Iterable, Iterator
from fractions import Fraction
from typing import Any

from ltlcert.base.errors import InputError, LimitError, LtlcertError, Place
from ltlcert.base.numbers import fraction, parse_number
from ltlcert.base.options import MOST_NESTING
from ltlcert.base.typography import normal, with_plain_typography_around

_STRING = r'"(?:[^"\\\n]++|\\.)*+"?'
_HINTS = {
    **dict.fromkeys("/#", "JSON has no comments"),
    **dict.fromkeys(",]}", "look for a comma too many, or a missing value"),
    "'": "JSON needs double quotes",
}


def parse_json(text: str, file: str, *, may_be_deep: bool = False) -> Any:
    """The document, with decimals as fractions. A key that is repeated in an object is an error."""
    if not text or text.isspace():
        raise InputError("the file is empty", Place(file))
    text = with_plain_typography_around(_STRING, text)

    @functools.cache
    def number(digits: str) -> Fraction:
        try:
            return fraction(parse_number(digits))
        except LtlcertError as error:
            raise error.at(_place(text, file, next(_offsets(digits, text)), len(digits))) from None

    def distinct(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        mapping = dict(pairs)
        if len(mapping) < len(pairs):
            key, offset = next(_repeated_keys(text))
            raise InputError(f'the key "{key}" is repeated', _place(text, file, offset, len(key) + 2))
        return mapping

    try:
        document = json.loads(
            text,
            object_pairs_hook=distinct,
            parse_float=number,
            parse_constant=number,
            # Python may refuse to convert over 640 digits.
            parse_int=lambda digits: int(digits if len(digits) < 600 else number(digits)),
        )
        if may_be_deep or not _is_too_deep(document):
            return document
    except json.JSONDecodeError as error:
        cause = error.msg.removesuffix(" at").removesuffix(" starting")
        hint = "the file may be cut short" if error.pos >= len(text.rstrip()) else _HINTS.get(text[error.pos])
        message = f"not valid JSON: {cause[0].lower()}{cause[1:]}"
        raise InputError(message, _place(text, file, error.pos), hint) from None
    except RecursionError:
        pass
    raise LimitError(f"the nesting is over the limit of {MOST_NESTING}", Place(file))


def json_template(text: str, keys: Iterable[str]) -> str:
    """What `json.dumps` wrote, as a template for the % operator, with a gap wherever one of these keys has null.

    Quotes inside a string are escaped, so no string can be taken for such a place.
    """
    text = text.replace("%", "%%")
    for key in keys:
        text = text.replace(f'"{key}": null', f'"{key}": %s')
    return text


def place_of_key(text: str, file: str, keys: tuple[str | int, ...]) -> Place:
    """The line of the value that keys and indices lead to, or of the nearest one around it. The text must be valid."""
    text, start, line = with_plain_typography_around(_STRING, text), 0, None
    for wanted in keys:
        member = next((member for key, member in _members(text, start) if key == wanted), None)
        if member is None:
            break
        start, line = member.end(), text.count("\n", 0, member.start(1)) + 1
    return Place(file, line)


def _members(text: str, start: int) -> Iterator[tuple[str | int, re.Match[str]]]:
    """Each key or index of the object or list at `start`, with a match that groups the key and ends at the value."""
    is_list, decoder = text.startswith("[", start), json.JSONDecoder(parse_int=str)
    opening = re.compile(r"\s*[\[,]\s*+()(?!\])" if is_list else rf"\s*[{{,]\s*({_STRING})\s*:\s*")
    for index in itertools.count():
        if not (member := opening.match(text, start)):
            return
        yield index if is_list else normal(json.loads(member[1])), member
        start = decoder.raw_decode(text, member.end())[1]


def _repeated_keys(text: str) -> Iterator[tuple[str, int]]:
    for start in _offsets("{", text):
        seen = set()
        for key, member in _members(text, start):
            if key in seen:
                yield str(key), member.start(1)
            seen.add(key)


def _offsets(token: str, text: str) -> Iterator[int]:
    """Where the token stands outside of strings."""
    return (found.start() for found in re.finditer(f"{_STRING}|({re.escape(token)})", text) if found[1])


def _is_too_deep(document: Any) -> bool:
    level = [[document]]
    for _ in range(MOST_NESTING + 1):
        children = (parent.values() if isinstance(parent, dict) else parent for parent in level)
        level = [child for group in children for child in group if type(child) in (dict, list)]
    return bool(level)


def _place(text: str, file: str, offset: int, width: int = 1) -> Place:
    start = text.rfind("\n", 0, offset) + 1
    line = text[start : offset + 200].partition("\n")[0]
    return Place(file, text.count("\n", 0, start) + 1, offset - start + 1, width, line)
