"""Tables of transitions as spreadsheets save them: finding the header, and tidying the cells."""

import abc
import functools
import json
import operator
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

from flint import fmpq

from ltlcert.base.errors import InputError, Place, printable, warn
from ltlcert.base.numbers import parse_amount, shorten
from ltlcert.base.typography import with_plain_spaces
from ltlcert.storage.csv_writing import FORMULA_STARTS

STEP_COLUMNS = ("state", "action", "next")
PROBABILITY = "probability"
MOST_TITLE_LINES = 200
# A column of a log, which may have any name after the colon.
LABEL_HEADING = re.compile(r"(next )?label:(.+)", re.IGNORECASE | re.DOTALL)


class Heading(NamedTuple):
    """The columns by which a table's header is found, and what to say if it is not."""

    columns: tuple[str, ...]
    hint: str


STEPS = Heading(STEP_COLUMNS, "the header must name the columns state, action, next and, for a model, probability")

_Source = TypeVar("_Source")

_SYNONYMS = {"nextstate": "next", "prob": PROBABILITY, "probabilities": PROBABILITY}
_PERCENT_UNIT = re.compile(r"(?:\bin\b)?[\s(\[]*%[)\]]?$")
_RULE = re.compile(":?---+:?")
_DASHES = re.compile(r"\s*[-–—]+\s*")
# A terminal's colour codes, and what groups a number's digits.
_DECORATION = re.compile(r"\x1b\[[0-9;]*m|(?<=[0-9])[, ](?=[0-9]{3}\b)")
_LITERAL = re.compile(r"'\".*\"")


def tidy(cell: str) -> str:
    """The name in a cell: the inverse of `spelled` followed by `write_table`."""
    text = with_plain_spaces(cell).strip()
    if _LITERAL.fullmatch(text):
        with suppress(ValueError):
            return str(json.loads(text[1:]))
    return text[1:] if text.startswith("'") and text[1:].startswith(FORMULA_STARTS) else text


def spelled(name: str) -> str:
    """The cell for a name. One that reading would alter is written as an apostrophe and a JSON string."""
    is_plain = name and name.isprintable() and tidy(name) == name and not re.search("[“”„;|]|^# ", name)
    return name if is_plain else f"'{json.dumps(name)}"


def column_of(cell: str) -> str:
    """The column that a heading names, however it is spelled."""
    key = re.sub(r"[\W_]", "", _PERCENT_UNIT.sub("", tidy(cell[:100]).casefold()))
    return _SYNONYMS.get(key, key)


class CellFault(NamedTuple):
    """Why a cell cannot be used."""

    message: str
    hint: str


class Sheet(abc.ABC):
    """A table whose header has the columns state, action and next. `flaws[line][column]` are those met so far."""

    delimiter = ","

    def __init__(self, file: str, header_line: int, header: list[str]) -> None:
        self.file, self.header_line, self.header = file, header_line, header
        self.width = max(index for index, cell in enumerate(header) if cell.strip()) + 1
        self.flaws: dict[int, dict[int, CellFault]] = {}
        self.columns = [column_of(cell) for cell in self.header]
        for column in (*STEP_COLUMNS, PROBABILITY):
            if self.columns.count(column) > 1:
                raise InputError(f'the header has more than one "{column}" column', self.place(self.header_line))

    def place(self, line: int | None = None) -> Place:
        return Place(self.file, line)

    @property
    def probability_heading(self) -> str | None:
        """The heading of the probabilities, or one that may have been meant as it."""
        if PROBABILITY in self.columns:
            return self.header[self.columns.index(PROBABILITY)].strip()
        import difflib

        for cell, column in zip(self.header, self.columns, strict=True):
            is_label = LABEL_HEADING.fullmatch(cell.strip())
            is_alike = "probab" in column or difflib.get_close_matches(column, [PROBABILITY], cutoff=0.75)
            if (is_alike and not is_label) or column in ("p", "pr", "proba", "probs", "chance", "likelihood"):
                return cell.strip()
        return None

    @abc.abstractmethod
    def records(self) -> Iterator[tuple[int, list[str]]]:
        """The line and the cells of each row below the header that is not a note. None has fewer than `width`."""

    def amount(self, cell: str) -> fmpq:
        return parse_amount(cell)

    def settle_probabilities(self, rows: list[dict[str, Any]]) -> None:
        """Replace the cells that mean more than they say. Each row has those of one state and action."""
        if "%" in (self.probability_heading or ""):
            for row in rows:
                row.update({to: f"{cell}%" for to, cell in row.items() if isinstance(cell, str) and "%" not in cell})

    def rows(self, columns: Sequence[str], optional: Sequence[int] = ()) -> Iterator[tuple[int, tuple[str, ...]]]:
        """The line and the tidy cells of each row. Empty rows, notes, rules and repeats of the header are left out.

        The cells at the `optional` places come last. They may be blank, and the caller must `check` them.
        """
        indices = [self.columns.index(column) for column in columns]
        pick, clean = operator.itemgetter(*indices), functools.cache(tidy)
        is_special = functools.cache(lambda cell: column_of(cell) in self.columns or _RULE.fullmatch(cell))
        is_dash = functools.cache(_DASHES.fullmatch)
        pick_all, checked = operator.itemgetter(*indices, *optional), None
        for line, row in self.records():
            cells = tuple(map(clean, pick_all(row)))
            # Nearly every row begins like the last, and so is neither a heading nor a rule.
            if cells[0] == checked and "" not in cells and line not in self.flaws:
                yield line, cells
                continue
            cells, others = cells[: len(indices)], cells[len(indices) :]
            if "" in cells and self._is_filler(row, dict(zip(columns, pick(row), strict=True)), line):
                continue
            if line in self.flaws:
                self.check(line, indices)
            if is_dash(cells[0]) and all(map(is_dash, pick(row))) and not self._is_rule(cells):
                raise InputError("this row has only dashes", self.place(line), "remove it, or write '- for a name")
            if not (is_special(cells[0]) and self._is_heading_or_rule(row, cells, columns, line)):
                checked = None if is_special(cells[0]) or is_dash(cells[0]) else cells[0]
                yield line, cells + others

    def check(self, line: int, indices: Collection[int]) -> None:
        for index, flaw in self.flaws.get(line, {}).items():
            if index in indices:
                raise InputError(flaw.message, self.place(line), flaw.hint)

    def warn_of_lookalikes(self, kind: str, names: Iterable[str]) -> None:
        """Names are compared exactly, so a slip in one row would quietly make another state or action."""
        seen: dict[str, str] = {}
        for name in names:
            bare = _DECORATION.sub("", unicodedata.normalize("NFKC", name))
            likeness = bare.casefold().removesuffix(".0").strip("#*. ")
            if likeness and seen.setdefault(likeness, name) != name:
                both = printable(f'"{seen[likeness]}" and "{name}"')
                warn(f"{both} look alike, but count as different {kind}s", self.place())
                return

    def _is_heading_or_rule(self, row: list[str], cells: Sequence[str], columns: Sequence[str], line: int) -> bool:
        if list(map(column_of, cells)) == list(columns):
            return True
        if set(STEP_COLUMNS) <= set(map(column_of, row)):
            raise InputError("this is a second header, with its columns in another order", self.place(line))
        return self._is_rule(cells)

    def _is_rule(self, cells: Sequence[str]) -> bool:
        return self.delimiter == "|" and all(map(_RULE.fullmatch, cells))

    def _is_filler(self, row: list[str], wanted: dict[str, str], line: int) -> bool:
        """Whether a row holds no transition at all. One that holds part of a transition is an error."""
        blank = [column for column, cell in wanted.items() if not with_plain_spaces(cell).strip()]
        if len(blank) == len(wanted) or (row[0].startswith("#") and not any(map(tidy, row[1:]))):
            return True
        if blank:
            self.check(line, [self.columns.index(column) for column in wanted])
            shown = shorten(self.delimiter.join(row).rstrip(self.delimiter), 60)
            hint = "fill in every row, and remove totals and notes"
            raise InputError(f'the row "{shown}" has nothing under "{blank[0]}"', self.place(line), hint)
        return False


def columns_in(cells: Iterable[str], heading: Heading = STEPS) -> int:
    return len(set(heading.columns).intersection(map(column_of, set(cells))))


def find_header(
    candidates: Iterable[tuple[int, list[str], _Source]], file: str, heading: Heading = STEPS
) -> tuple[int, list[str], _Source]:
    """The first candidate with all the heading's columns. Each is a line's number, its cells and its delimiter."""
    best: tuple[int, int, list[str]] = (0, 1, [])
    for number, cells, source in candidates:
        found = columns_in(cells, heading)
        if found == len(heading.columns):
            return number, cells, source
        if found > best[0]:
            best = (found, number, cells)
    found, number, cells = best
    if not found:
        raise InputError("no header row was found", Place(file, 1), heading.hint)
    missing = next(column for column in heading.columns if column not in map(column_of, cells))
    hint = "it has " + ", ".join(f'"{shorten(tidy(cell))}"' for cell in cells[:12])
    raise InputError(f'the header has no column "{missing}"', Place(file, number), hint)
