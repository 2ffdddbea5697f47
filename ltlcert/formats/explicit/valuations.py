"""State variables as text: the .sta file beside a .tra file, and the comments that Storm puts into DRN.

Either way each state has one row of fields. A row has few distinct values in each column, and each is parsed once.
"""

import itertools
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from ltlcert.base.arrays import Array, Ints, ints
from ltlcert.base.errors import InputError, Place, warn
from ltlcert.base.numbers import shorten
from ltlcert.base.typography import normal
from ltlcert.formats import numbered
from ltlcert.formats.explicit.scanner import Scanner
from ltlcert.formats.numbered import Interned
from ltlcert.model.variables import LARGEST_VALUE, Variables, compact, value_texts

_BLOCK_ROWS = 20_000
_WHOLE = re.compile(r"[+-]?[0-9]{1,19}")
_TRUTHS = {"true": True, "false": False}


def read_sta(path: Path, state_count: int) -> Variables:
    file = Scanner(path)
    header, place, end = file.first_line()
    if not (listed := re.fullmatch(r"\((.*)\)", header)):
        raise InputError("a .sta file starts with its variables, as in (x,y)", place)
    names = [name.strip() for name in listed[1].split(",")]
    if len(set(names)) < len(names) or "" in names:
        raise InputError("each variable needs a name of its own", place)
    lines = file.scan(end, 1, '"STATE:(VALUE,…)"')
    if len(lines.numbers) != state_count:
        message = f"the file has values for {len(lines.numbers):,} states, but the model has {state_count:,}"
        raise InputError(message, file.place(), "it may be cut short, or belong to another model")
    if (entry := numbered.first_index(lines.numbers != np.arange(state_count))) is not None:
        raise InputError(f"expected state {entry}, but found state {lines.numbers[entry]}", lines.entries.locate(entry))

    def fields(text: str) -> str:
        row = text.removeprefix(":").lstrip()
        if row[:1] + row[-1:] != "()" or row.count(",") != len(names) - 1:
            raise InputError(f"expected values for ({', '.join(names)}), but found {shorten(row)!r}")
        return row[1:-1]

    variables = {}
    for name, (texts, text_id) in zip(names, _columns(lines.entries.parsed(fields), ","), strict=True):
        variables[name] = _values(name, Interned(texts, text_id[lines.entries.value_id], lines.entries.locate))
    return variables


def sta_pieces(variables: Variables) -> Iterator[str]:
    yield f"({','.join(variables)})\n"
    rows = zip(*map(value_texts, variables.values()), strict=True)
    yield from (f"{state}:({','.join(row)})\n" for state, row in enumerate(rows))


def from_comments(comments: Sequence[str], state_count: int, place: Place) -> Variables:
    """The variables in one comment such as `!fell & x=3` for each state. Anything else is a comment and no more."""
    if len(comments) != state_count or len({comment.count("&") for comment in comments}) != 1:
        if any("=" in comment for comment in comments):
            warn("the values of the variables are ignored, because not every state has a value for each", place)
        return {}
    variables = {}
    for texts, chosen in _columns(comments, "&"):
        # Storm leaves the field of a true Boolean empty, so one that is always true has no name.
        names = {text.partition("=")[0].removeprefix("!").strip() for text in texts} - {""}
        spelled = [text.partition("=")[2].strip() if "=" in text else str(not text.startswith("!")) for text in texts]
        values = None
        with suppress(InputError):
            values = _values("", Interned(spelled, chosen, lambda _: place))
        if len(names) == 1 and values is not None:
            variables[normal(names.pop())] = values
        elif names:
            warn(f'the variable "{min(names)}" is ignored: it is not always a whole number, or always a Boolean', place)
    return variables


def comment_lines(variables: Variables) -> Iterator[str]:
    """The comment line of each state in a DRN file. Without variables, there are empty texts without end."""

    def fields(name: str, values: Array) -> Iterator[str]:
        if values.dtype == np.bool_:
            return (name if value else f"!{name}" for value in values.data)
        return (f"{name}={value}" for value in values.data)

    rows = zip(*itertools.starmap(fields, variables.items()), strict=True)
    return ("//[" + "\t& ".join(row) + "]\n" for row in rows) if variables else itertools.repeat("")


def _columns(rows: Sequence[str], separator: str) -> list[tuple[list[str], Ints]]:
    """The distinct texts of each column, and the index of each row's. All rows have equally many fields."""
    width = rows[0].count(separator) + 1
    known: list[dict[str, int]] = [{} for _ in range(width)]
    chosen = np.empty((width, len(rows)), np.int32)
    for start in range(0, len(rows), _BLOCK_ROWS):
        fields = separator.join(rows[start : start + _BLOCK_ROWS]).split(separator)
        for index, seen in enumerate(known):
            column = fields[index::width]
            for text in dict.fromkeys(column):
                seen.setdefault(text, len(seen))
            chosen[index, start : start + len(column)] = ints(list(map(seen.__getitem__, column)))
    return [([text.strip() for text in seen], text_id) for seen, text_id in zip(known, chosen, strict=True)]


def _values(name: str, column: Interned) -> Array:
    """The variable's values. Its first text says whether they are Booleans or whole numbers."""
    is_boolean = column.values[0].lower() in _TRUTHS

    def value(text: str) -> int:
        if is_boolean and text.lower() in _TRUTHS:
            return _TRUTHS[text.lower()]
        if not is_boolean and _WHOLE.fullmatch(text) and abs(int(text)) <= LARGEST_VALUE:
            return int(text)
        raise InputError(f'{name} must be {"true or false" if is_boolean else "a whole number"}, not "{shorten(text)}"')

    return compact(np.array(column.parsed(value), np.bool_ if is_boolean else np.int64))[column.value_id]
