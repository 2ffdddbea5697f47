"""What calamine does not tell of a workbook.

It gives an error value, or a formula that was never computed, as a blank. And it fills the whole rectangle around a
sheet's cells, so that one stray cell far away could take all memory.
"""

import io
import posixpath
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from xml.etree import ElementTree

from ltlcert.base.errors import InputError, LimitError, Place
from ltlcert.base.numbers import shorten
from ltlcert.formats.tables.sheet import Flaw
from ltlcert.storage.streams import check_expansion

_MOST_CELLS = 30_000_000
_FILLED = re.compile(rb"""\sr=["']\$?([A-Za-z]+)\$?([0-9]+)["'][^<>]*+(?<!/)>""")
_DOUBTFUL = re.compile(rb"""t=["']e["']|[<:]f[\s>/]""")
_FAILURES = (zipfile.BadZipFile, zlib.error, ElementTree.ParseError, OSError, EOFError, RuntimeError, ValueError)


def damaged(error: Exception, file: str) -> InputError:
    return InputError(f"this is not a whole .xlsx workbook ({shorten(str(error), 120)})", Place(file))


def cell_name(row: int, column: int) -> str:
    """As in B3. Both count from 0."""
    letters, rest = "", column + 1
    while rest:
        rest, letter = divmod(rest - 1, 26)
        letters = chr(ord("A") + letter) + letters
    return f"{letters}{row + 1}"


def _column(letters: str) -> int:
    return sum((ord(letter) - ord("@")) * 26**power for power, letter in enumerate(letters.upper()[:-9:-1])) - 1


class Package:
    """The XML inside a workbook."""

    def __init__(self, content: bytes, file: str) -> None:
        self._file = file
        with self._reading():
            self._archive = zipfile.ZipFile(io.BytesIO(content))
            check_expansion(sum(member.file_size for member in self._archive.infolist()), len(content), Place(file))
            if broken := self._archive.testzip():
                raise zipfile.BadZipFile(f"{broken} has a wrong checksum")
            self._members = {name.replace("\\", "/").lower(): name for name in self._archive.namelist()}
            book = ElementTree.fromstring(self._part("xl/workbook.xml"))
            links = ElementTree.fromstring(self._part("xl/_rels/workbook.xml.rels"))
        targets = {link.get("Id"): posixpath.join("/xl", link.get("Target", "")) for link in links}
        self._sheets = {
            sheet.get("name"): posixpath.normpath(targets[value]).lstrip("/")
            for sheet in book.iterfind(".//{*}sheet")
            for key, value in sheet.items()
            if key.endswith("}id") and value in targets
        }
        # Programs that write formulas but compute none ask for this, and some store 0 as every result.
        self._is_uncomputed = any(own.get("fullCalcOnLoad") in ("1", "true") for own in book.iterfind("{*}calcPr"))

    def check_extent(self, sheet: str) -> None:
        with self._reading():
            filled = _FILLED.findall(self._part(self._sheets.get(sheet, sheet)))
            row = max(map(int, {number for _, number in filled}), default=1)
        column = max((_column(letters.decode()) for letters in {letters for letters, _ in filled}), default=0)
        if row * (column + 1) > _MOST_CELLS:
            message = f"the sheet reaches to {cell_name(row - 1, column)}, which is over the limit of 30 million cells"
            raise LimitError(message, Place(f"{self._file}[{sheet}]"), "look for a stray cell far from the table")

    def unusable_cells(self, sheet: str) -> dict[tuple[int, int], Flaw]:
        """By row and column, from 0."""
        flaws = {}
        with self._reading():
            content = self._part(self._sheets.get(sheet, sheet))
            for row, column, cell in _cells(content) if _DOUBTFUL.search(content) else ():
                subject, value, kind = f"the cell {cell_name(row, column)}", cell.findtext("{*}v"), cell.get("t")
                is_unknown = value is None or (value == "" and kind != "str") or (value == "0" and self._is_uncomputed)
                if kind == "e":
                    flaws[row, column] = Flaw(f"{subject} holds the error {shorten(value or '')}", "mend its formula")
                elif is_unknown and cell.find("{*}f") is not None and cell.find("{*}is") is None:
                    hint = "open the workbook in a spreadsheet, recalculate it, and save it"
                    flaws[row, column] = Flaw(f"{subject} has a formula whose result was not saved", hint)
        return flaws

    def _part(self, name: str) -> bytes:
        if name.lower() not in self._members:
            raise zipfile.BadZipFile(f"it has no {name}")
        return self._archive.read(self._members[name.lower()])

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except _FAILURES as error:
            raise damaged(error, self._file) from None


def _cells(content: bytes) -> Iterator[tuple[int, int, ElementTree.Element]]:
    """A row or a cell that does not say where it is follows the one before."""
    row = -1
    for _, element in ElementTree.iterparse(io.BytesIO(content)):
        if element.tag.rpartition("}")[2] == "row":
            row, column = int(element.get("r", row + 2)) - 1, -1
            for cell in element.iterfind("{*}c"):
                letters = cell.get("r", "").rstrip("0123456789").strip("$")
                column = _column(letters) if letters else column + 1
                yield row, column, cell
            element.clear()
