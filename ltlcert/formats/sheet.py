"""Tables of transitions as spreadsheets save them: finding the header, and tidying the cells."""

import csv
import difflib
import functools
import io
import json
import operator
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from ltlcert.base.errors import InputError, Place, warn
from ltlcert.base.files import PathLike
from ltlcert.base.numbers import MOST_DIGITS, shorten
from ltlcert.formats.table import FORMULA_STARTS
from ltlcert.formats.text import read_text

STEP_COLUMNS = ("state", "action", "next")
PROBABILITY = "probability"

_DELIMITERS = ",;\t|"
_MOST_TITLE_LINES = 200
_SYNONYMS = {"nextstate": "next", "prob": PROBABILITY, "probabilities": PROBABILITY}
_PERCENT_UNIT = re.compile(r"(?:\bin\b)?[\s(\[]*%[)\]]?$")
_ODD_SPACES = str.maketrans(
    {**dict.fromkeys("\u00a0\u2007\u2009\u202f", " "), **dict.fromkeys("\u200b\u2060\ufeff\u200e\u200f\x1a")}
)
_UNCLOSED = "look for a double quote that is not closed"
_RULE = re.compile(":?---+:?")
_LITERAL = re.compile(r"'\".*\"")


def tidy(cell: str) -> str:
    """The name in a cell: the inverse of `spelled` followed by `write_table`."""
    text = cell.translate(_ODD_SPACES).strip()
    if _LITERAL.fullmatch(text):
        with suppress(ValueError):
            return str(json.loads(text[1:]))
    return text[1:] if text.startswith("'") and text[1:].startswith(FORMULA_STARTS) else text


def spelled(name: str) -> str:
    """The cell for a name. One that reading would alter is written as an apostrophe and a JSON string."""
    is_plain = name and name.isprintable() and tidy(name) == name and not re.search("[“”„;|]|^# ", name)
    return name if is_plain else f"'{json.dumps(name)}"


def _column_of(cell: str) -> str:
    key = re.sub(r"[\W_]", "", _PERCENT_UNIT.sub("", tidy(cell[:100]).casefold()))
    return _SYNONYMS.get(key, key)


def _plainly_quoted(text: str, delimiter: str) -> str:
    """Make curly quotes around a cell straight, and drop the spaces around quoted cells."""
    if not re.search('[“”„]|"[ \u00a0]|\u00a0"', text):
        return text
    edge = re.escape(delimiter)
    inner = r'"((?:[^"]++|"")*+)"|[“”„]([^“”„"\n]*+)[“”]'
    cell = re.compile(rf"(?<![^{edge}\n])[ \u00a0]*+(?:{inner})[ \u00a0]*+(?![^{edge}\n])")
    return cell.sub(lambda match: f'"{match[1] or match[2] or ""}"', text)


class Sheet:
    """A CSV or TSV file whose header has the columns state, action and next."""

    def __init__(self, path: PathLike) -> None:
        self.file = os.fspath(path)
        lines = read_text(path).split("\n", _MOST_TITLE_LINES)
        self.header_line, self._delimiter, self.header = self._find_header(lines[:_MOST_TITLE_LINES])
        self._body = "\n".join(lines[self.header_line :])
        self.columns = [_column_of(cell) for cell in self.header]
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
        for cell, column in zip(self.header, self.columns, strict=True):
            is_alike = "probab" in column or difflib.get_close_matches(column, [PROBABILITY], cutoff=0.75)
            if is_alike or column in ("p", "pr", "proba", "probs", "chance", "likelihood"):
                return cell.strip()
        return None

    def rows(self, columns: Sequence[str]) -> Iterator[tuple[int, tuple[str, ...]]]:
        """The line and the tidy cells of each row. Empty rows, notes, rules and repeats of the header are left out."""
        indices = [self.columns.index(column) for column in columns]
        pick, clean = operator.itemgetter(*indices), functools.cache(tidy)
        width = max(index for index, cell in enumerate(self.header) if cell.strip()) + 1
        is_special = functools.cache(lambda cell: _column_of(cell) in self.columns or _RULE.fullmatch(cell))
        csv.field_size_limit(max(csv.field_size_limit(), 3 * MOST_DIGITS))
        text = _plainly_quoted(self._body, self._delimiter)
        body, is_full = io.StringIO(text), True
        reader = csv.reader(body, delimiter=self._delimiter, skipinitialspace=True, strict=True)
        end = self.header_line
        try:
            for row in reader:
                line, end = end + 1, self.header_line + reader.line_num
                if not row or row[0].startswith("# "):
                    continue
                if len(row) != width:
                    if is_full and 1 < len(row) < width and body.tell() == len(text) and not text.endswith("\n"):
                        raise InputError("the last row has too few cells: the file seems cut off", self.place(line))
                    is_full = False
                    row = self._fitted(row, width, line)
                cells = tuple(map(clean, pick(row)))
                if "" in cells and self._is_filler(row, dict(zip(columns, pick(row), strict=True)), line):
                    continue
                if end > line and any(row_cell.count(self._delimiter) > 1 for row_cell in _continuations(row)):
                    raise InputError("a quoted cell runs on over what look like rows", self.place(line), _UNCLOSED)
                if not (is_special(cells[0]) and self._is_heading_or_rule(row, cells, columns, line)):
                    yield line, cells
        except csv.Error as error:
            raise InputError(f"cannot split this row into cells ({error})", self.place(end + 1), _UNCLOSED) from None

    def warn_of_lookalikes(self, kind: str, names: Iterable[str]) -> None:
        """Names are compared exactly, so a slip in one row would quietly make another state or action."""
        seen: dict[str, str] = {}
        for name in names:
            likeness = unicodedata.normalize("NFKC", name).casefold().removesuffix(".0").strip("#*. ")
            if likeness and seen.setdefault(likeness, name) != name:
                warn(f'"{seen[likeness]}" and "{name}" look alike, but count as different {kind}s', self.place())
                return

    def _is_heading_or_rule(self, row: list[str], cells: Sequence[str], columns: Sequence[str], line: int) -> bool:
        if list(map(_column_of, cells)) == list(columns):
            return True
        if set(STEP_COLUMNS) <= set(map(_column_of, row)):
            raise InputError("this is a second header, with its columns in another order", self.place(line))
        return self._delimiter == "|" and all(map(_RULE.fullmatch, cells))

    def _fitted(self, row: list[str], width: int, line: int) -> list[str]:
        if any(map(tidy, row[width:])):
            hint = f'put double quotes around a cell that holds "{self._delimiter}"'
            if self._delimiter == ",":
                hint += ', such as the decimal "0,25"'
            raise InputError(f"this row has {len(row)} cells, but the header has {width}", self.place(line), hint)
        return row + [""] * (width - len(row))

    def _is_filler(self, row: list[str], wanted: dict[str, str], line: int) -> bool:
        """Whether a row holds no transition at all. One that holds part of a transition is an error."""
        blank = [column for column, cell in wanted.items() if not cell.translate(_ODD_SPACES).strip()]
        if len(blank) == len(wanted) or (row[0].startswith("#") and not any(map(tidy, row[1:]))):
            return True
        if blank:
            shown = shorten(self._delimiter.join(row).rstrip(self._delimiter), 60)
            hint = "fill in every row, and remove totals and notes"
            raise InputError(f'the row "{shown}" has nothing under "{blank[0]}"', self.place(line), hint)
        return False

    def _find_header(self, lines: list[str]) -> tuple[int, str, list[str]]:
        best: tuple[int, int, list[str]] = (0, 1, [])
        for number, line in enumerate(lines, 1):
            for delimiter in _DELIMITERS:
                with suppress(csv.Error):
                    plain = _plainly_quoted(line[:100_000], delimiter)
                    cells = next(csv.reader([plain], delimiter=delimiter, skipinitialspace=True), [])
                    found = len(set(STEP_COLUMNS).intersection(map(_column_of, set(cells))))
                    if found == len(STEP_COLUMNS):
                        return number, delimiter, cells
                    if found > best[0]:
                        best = (found, number, cells)
        found, number, cells = best
        if not found:
            hint = "the header must name the columns state, action, next and, for a model, probability"
            raise InputError("no header row was found" if any(lines) else "the file is empty", self.place(1), hint)
        missing = next(column for column in STEP_COLUMNS if column not in map(_column_of, cells))
        hint = "it has " + ", ".join(f'"{shorten(tidy(cell))}"' for cell in cells[:12])
        raise InputError(f'the header has no column "{missing}"', self.place(number), hint)


def _continuations(row: list[str]) -> Iterator[str]:
    """The lines of each cell after its first."""
    return (line for cell in row for line in cell.split("\n")[1:])
