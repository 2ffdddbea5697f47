"""An .xlsx workbook's table of transitions, with each cell as the text that it would have in CSV."""

import datetime
import io
import os
import re
import zipfile
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from flint import fmpq
from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from ltlcert.base.errors import InputError, LimitError, Place
from ltlcert.base.numbers import amount_from_float, exact, is_typed, shorten
from ltlcert.base.typography import normal
from ltlcert.formats.tables.sheet import MOST_TITLE_LINES, STEPS, CellFault, Sheet, columns_in, find_header
from ltlcert.storage.archives import opened_zip
from ltlcert.storage.files import PathLike
from ltlcert.storage.streams import check_expansion, read_bytes

_MOST_BYTES = 1_000_000_000
_COMPOUND_MAGIC = b"\xd0\xcf\x11\xe0"
_MOST_CELLS = 30_000_000
_STRAY_CELL = "look for a stray cell far from the table"
_DATES = (datetime.date, datetime.time, datetime.timedelta)
_UNCOMPUTED = "#UNCOMPUTED"
# A cell with a formula, and a saved result that is absent, empty or 0.
_FORMULA_CELL = (
    rb"<((?:\w+:)?+)c\b(?P<attributes>[^<>]*+)>\s*<\1f\b[^<>]*?(?:/>|>[^<]*+</\1f>)"
    rb"\s*(?P<saved><\1v\s*/>|<\1v>(?P<zero>0)?</\1v>)?\s*</\1c>"
)


class _Tab(NamedTuple):
    """A sheet, with the texts of its first rows, and the most columns of a step that one of them names."""

    name: str
    sheet: Any
    top: list[list[str]]
    likeness: int
    is_visible: bool


class Worksheet(Sheet):
    def __init__(self, path: PathLike) -> None:
        file = os.fspath(path)
        content = bytes(read_bytes(path, _MOST_BYTES, "1 GB for a workbook"))
        if content.startswith(_COMPOUND_MAGIC):
            message = "the workbook has a password, or is in the old .xls format"
            raise InputError(message, Place(file), "save it as .xlsx with no password")
        tab = _chosen(_tabs(content, file), file)
        shown = f"{file}[{tab.name}]"
        number, header, _ = find_header(((number, row, None) for number, row in enumerate(tab.top, 1)), shown)
        super().__init__(shown, number, header)
        self._sheet = tab.sheet
        self._floats: dict[str, float] = {}

    def records(self) -> Iterator[tuple[int, list[str]]]:
        rows = _values(self._sheet, self.file)
        for (top, column), (bottom, _) in self._sheet.merged_cell_ranges or ():
            # A cell that spans several rows is part of each, unless that is empty otherwise.
            for row in rows[top + 1 : bottom + 1] if top >= self.header_line else ():
                if column < min(len(row), len(rows[top])) and any(value != "" for value in row):
                    row[column] = rows[top][column]
        first = next(index for index, heading in enumerate(self.header) if heading)
        for line, row in enumerate(rows[self.header_line :], self.header_line + 1):
            cells = [self._cell(value, line, column) for column, value in enumerate(row[: self.width])]
            if any(cells) and not (cells[0] or cells[first]).startswith("# "):
                yield line, cells

    def _cell(self, value: Any, line: int, column: int) -> str:
        if isinstance(value, (CellError, *_DATES)):
            self.flaws.setdefault(line, {})[column] = _flaw(f"the cell {_column_letters(column)}{line}", value)
            return "?"
        text = _text(value)
        if type(value) is float:
            self._floats[text] = value
        return text

    def amount(self, cell: str) -> fmpq:
        return amount_from_float(self._floats[cell]) if cell in self._floats else super().amount(cell)

    def settle_probabilities(self, rows: list[dict[str, Any]]) -> None:
        """A cell that shows 25% holds 0.25, even under a heading with that sign. Only the sum tells it from 25."""
        is_percent = "%" in (self.probability_heading or "")
        for row in rows:
            floats = {to: self._floats[cell] for to, cell in row.items() if cell in self._floats}
            scale = 100 if is_percent and not self._are_shares(row.values()) else 1
            # A double that was computed stays one, so that its rounding is excused.
            row |= {to: exact(row[to]) / scale if is_typed(value) else value / scale for to, value in floats.items()}
        super().settle_probabilities(rows)

    def _are_shares(self, cells: Iterable[str]) -> bool:
        try:
            return bool(sum(map(self.amount, cells)) < 2)
        except InputError:
            return False


def _flaw(cell: str, value: object) -> CellFault:
    if not isinstance(value, CellError):
        hint = "the spreadsheet may have made it from a fraction or a name: format the column as text, and retype it"
        return CellFault(f"{cell} is a date or a time, {value}", hint)
    if value.value == _UNCOMPUTED:
        hint = "open the workbook in a spreadsheet, recalculate it, and save it"
        return CellFault(f"{cell} has a formula whose result was not saved", hint)
    return CellFault(f"{cell} holds the error {shorten(value.value)}", "mend its formula")


def _column_letters(column: int) -> str:
    """A for column 0, and AA for column 26."""
    return (_column_letters(column // 26 - 1) if column >= 26 else "") + chr(ord("A") + column % 26)


def _text(value: object) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float) and value.is_integer():
        return str(amount_from_float(value))
    return normal(str(value))


def _values(sheet: Any, shown: str, most_rows: int | None = None) -> list[list[Any]]:
    try:
        return sheet.to_python(skip_empty_area=False, nrows=most_rows, preserve_errors=True)
    except OverflowError:
        raise InputError("a cell holds a number too large for a time", Place(shown), "format it as a number") from None


def _tabs(content: bytes, file: str) -> list[_Tab]:
    tabs = []
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(_with_uncomputed_formulas_as_errors(content, file)))
        for about in book.sheets_metadata:
            if about.typ == SheetTypeEnum.WorkSheet:
                sheet, shown = book.get_sheet_by_name(about.name, load_merged_cells=True), f"{file}[{about.name}]"
                last_row, last_column = sheet.end or (0, 0)
                if (last_row + 1) * (last_column + 1) > _MOST_CELLS:
                    message = f"the sheet reaches to {_column_letters(last_column)}{last_row + 1}"
                    raise LimitError(f"{message}, over the limit of 30 million cells", Place(shown), _STRAY_CELL)
                top = [list(map(_text, row)) for row in _values(sheet, shown, MOST_TITLE_LINES)]
                likeness = max(map(columns_in, top), default=-1)
                tabs.append(_Tab(about.name, sheet, top, likeness, about.visible == SheetVisibleEnum.Visible))
    except CalamineError as error:
        if str(error).startswith("Cell limit"):
            raise LimitError("a sheet is over the limit of 30 million cells", Place(file), _STRAY_CELL) from None
        raise InputError(f"this is not a whole .xlsx workbook ({shorten(str(error), 120)})", Place(file)) from None
    return tabs


def _with_uncomputed_formulas_as_errors(content: bytes, file: str) -> bytes:
    """Calamine sees no formulas. It would give one without a result as a blank, which a reward column takes for 0."""
    with opened_zip(content, Place(file), ".xlsx workbook") as archive:
        check_expansion(sum(member.file_size for member in archive.infolist()), len(content), Place(file))
        parts = {name: archive.read(name) for name in archive.namelist()}
    # Programs that write formulas but compute none ask for this, and some store 0 as every result.
    is_uncomputed = re.search(rb"fullCalcOnLoad=.(1|true)", parts.get("xl/workbook.xml", b""))

    def marked(cell: re.Match[bytes]) -> bytes:
        is_empty_text = cell["saved"] and re.search(rb"\bt=.str", cell["attributes"])
        is_result = not is_uncomputed if cell["zero"] else is_empty_text
        address = b"".join(re.findall(rb"\sr=[^\s]+", cell["attributes"]))
        return cell[0] if is_result else b'<c%s t="e"><v>%s</v></c>' % (address, _UNCOMPUTED.encode())

    changed = {name: re.sub(_FORMULA_CELL, marked, xml) for name, xml in parts.items() if re.search(rb"f[>\s]", xml)}
    if changed.items() <= parts.items():
        return content
    with zipfile.ZipFile(copy := io.BytesIO(), "w") as archive:
        for name, xml in (parts | changed).items():
            archive.writestr(name, xml)
    return copy.getvalue()


def _chosen(tabs: list[_Tab], file: str) -> _Tab:
    """The sheet that holds a table, or comes nearest to it. A hidden one counts only if no other does."""
    best = max(tabs, key=lambda tab: (tab.likeness, tab.is_visible), default=None)
    if best is None or best.likeness < 0:
        raise InputError("the workbook is empty", Place(file), STEPS.hint)
    rivals = [tab.name for tab in tabs if tab.likeness == len(STEPS.columns) and tab.is_visible == best.is_visible]
    if len(rivals) > 1:
        message = f'the sheets "{rivals[0]}" and "{rivals[1]}" both hold a table of transitions'
        raise InputError(message, Place(file), "leave only the one to read visible")
    return best
