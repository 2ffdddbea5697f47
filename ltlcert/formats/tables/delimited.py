"""CSV and TSV: finding the delimiter, and splitting the text into cells."""

import csv
import io
import os
import re
from collections.abc import Iterator
from contextlib import suppress

from ltlcert.base.errors import InputError, Place
from ltlcert.base.numbers import MOST_DIGITS
from ltlcert.base.recursion import RaisedLimit
from ltlcert.base.typography import CURLY_QUOTED, with_plain_spaces
from ltlcert.formats.tables.sheet import MOST_TITLE_LINES, STEPS, CellFault, Heading, Sheet, find_header, tidy
from ltlcert.storage.files import PathLike
from ltlcert.storage.text import read_text

_DELIMITERS = ",;\t|"
_UNCLOSED = "look for a double quote that is not closed"
_RUNS_ON = CellFault("a quoted cell runs on over what look like rows", _UNCLOSED)
_room_for_long_numbers = RaisedLimit(csv.field_size_limit, csv.field_size_limit, 3 * MOST_DIGITS)


class Delimited(Sheet):
    def __init__(self, path: PathLike, heading: Heading = STEPS) -> None:
        file = os.fspath(path)
        lines = read_text(path).split("\n", MOST_TITLE_LINES)
        if not any(lines):
            raise InputError("the file is empty", Place(file, 1), heading.hint)
        number, header, self.delimiter = find_header(_splittings(lines[:MOST_TITLE_LINES]), file, heading)
        self._body = "\n".join(lines[number:])
        super().__init__(file, number, header)

    def records(self) -> Iterator[tuple[int, list[str]]]:
        with _room_for_long_numbers:
            yield from self._records()

    def _records(self) -> Iterator[tuple[int, list[str]]]:
        width = self.width
        text = _plainly_quoted(self._body, self.delimiter)
        body, is_full = io.StringIO(text), True
        reader = csv.reader(body, delimiter=self.delimiter, skipinitialspace=True, strict=True)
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
                if end > line and any(rest.count(self.delimiter) > 1 for cell in row for rest in cell.split("\n")[1:]):
                    self.flaws[line] = dict.fromkeys(range(width), _RUNS_ON)
                yield line, row
        except csv.Error as error:
            raise InputError(f"cannot split this row into cells ({error})", self.place(end + 1), _UNCLOSED) from None

    def _fitted(self, row: list[str], width: int, line: int) -> list[str]:
        if any(map(tidy, row[width:])):
            hint = f'put double quotes around a cell that holds "{self.delimiter}"'
            if self.delimiter == ",":
                hint += ', such as the decimal "0,25"'
            raise InputError(f"this row has {len(row)} cells, but the header has {width}", self.place(line), hint)
        return row + [""] * (width - len(row))


def _splittings(lines: list[str]) -> Iterator[tuple[int, list[str], str]]:
    for number, line in enumerate(lines, 1):
        for delimiter in _DELIMITERS:
            with suppress(csv.Error):
                plain = _plainly_quoted(line[:100_000], delimiter)
                yield number, next(csv.reader([plain], delimiter=delimiter, skipinitialspace=True), []), delimiter


def _plainly_quoted(text: str, delimiter: str) -> str:
    """Make curly quotes around a cell straight, and drop the spaces around quoted cells."""
    if not re.search('[“”„]|"[ \u00a0]|\u00a0"', text):
        return text
    edge = re.escape(delimiter)
    inner = f'"((?:[^"]++|"")*+)"|{CURLY_QUOTED}'
    cell = re.compile(rf"(?<![^{edge}\n]) *+(?:{inner}) *+(?![^{edge}\n])")
    return cell.sub(lambda match: f'"{match[1] or match[2] or ""}"', with_plain_spaces(text))
