"""State variables as text: the .sta file beside a .tra file, and the comments that Storm puts into DRN.

Either way each state has one row of fields. A row has few distinct values in each column, and each is parsed once.
"""

import itertools
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from ltlcert.base.arrays import Array, Ints, ints
from ltlcert.base.errors import InputError, Place, warn
from ltlcert.base.numbers import shorten
from ltlcert.base.typography import normal
from ltlcert.formats import numbered
from ltlcert.formats.explicit.scanner import ENTRY, Scanner
from ltlcert.model.variables import LARGEST_VALUE, Variables, compact, value_texts

# The distinct texts of a column, and the index of each row's.
_Column = tuple[list[str], Ints]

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
        raise InputError(f"expected state {entry}, but found state {lines.numbers[entry]}", file.place_of(ENTRY, entry))

    def fault(text: int, message: str) -> InputError:
        return InputError(message, file.place_of(ENTRY, int((lines.entry_text == text).argmax())))

    rows = [text.removeprefix(":").lstrip() for text in lines.texts[ENTRY]]
    for index, row in enumerate(rows):
        if row[:1] + row[-1:] != "()" or row.count(",") != len(names) - 1:
            raise fault(index, f"expected values for ({', '.join(names)}), but found {shorten(row)!r}")
    variables = {}
    for name, (texts, chosen) in zip(names, _columns([row[1:-1] for row in rows], ","), strict=True):
        values = _values(texts)
        if values is None:
            is_boolean = texts[0].lower() in _TRUTHS
            bad = next(i for i, t in enumerate(texts) if not (t.lower() in _TRUTHS if is_boolean else _is_whole(t)))
            wanted = "true or false" if is_boolean else "a whole number"
            raise fault(int((chosen == bad).argmax()), f'{name} must be {wanted}, not "{shorten(texts[bad])}"')
        variables[name] = values[chosen[lines.entry_text]]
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
        values = _values(spelled)
        if len(names) == 1 and values is not None:
            variables[normal(names.pop())] = values[chosen]
        elif names:
            warn(f'the variable "{min(names)}" is ignored: it is not always a whole number, or always a Boolean', place)
    return variables


def comment_lines(variables: Variables, states: range) -> Iterator[str]:
    """The comment line for each of these states in a DRN file."""
    columns = [
        [
            f"{'' if value else '!'}{name}" if values.dtype == np.bool_ else f"{name}={value}"
            for value in values[states.start : states.stop].tolist()
        ]
        for name, values in variables.items()
    ]
    if not columns:
        return itertools.repeat("", len(states))
    return ("//[" + "\t& ".join(fields) + "]\n" for fields in zip(*columns, strict=True))


def _columns(rows: Sequence[str], separator: str) -> list[_Column]:
    """All rows have equally many fields."""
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


def _values(texts: list[str]) -> Array | None:
    if all(text.lower() in _TRUTHS for text in texts):
        return np.array([_TRUTHS[text.lower()] for text in texts], np.bool_)
    return compact(np.array(list(map(int, texts)), np.int64)) if all(map(_is_whole, texts)) else None


def _is_whole(text: str) -> bool:
    return bool(_WHOLE.fullmatch(text)) and abs(int(text)) <= LARGEST_VALUE
