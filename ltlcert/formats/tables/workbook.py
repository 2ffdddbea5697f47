"""An .xlsx workbook's table of transitions, with each cell as the text that it would have in CSV."""

import datetime
import io
import os
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from flint import fmpq
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from ltlcert.base.amounts import amount_from_float, is_typed
from ltlcert.base.errors import InputError, Place
from ltlcert.base.numbers import exact
from ltlcert.base.typography import normal
from ltlcert.formats.tables.sheet import (
    HEADER_HINT,
    MOST_TITLE_LINES,
    STEP_COLUMNS,
    Flaw,
    Sheet,
    find_header,
    step_columns_in,
)
from ltlcert.formats.tables.workbook_xml import Package, cell_name, damaged
from ltlcert.storage.files import PathLike
from ltlcert.storage.streams import read_bytes

_MOST_BYTES = 1_000_000_000
_COMPOUND_MAGIC = b"\xd0\xcf\x11\xe0"
_DATES = (datetime.date, datetime.time, datetime.timedelta)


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
        package = Package(content, file)
        tab = _chosen(_tabs(content, package, file), file)
        shown = f"{file}[{tab.name}]"
        number, header, _ = find_header(((number, row, None) for number, row in enumerate(tab.top, 1)), shown)
        super().__init__(shown, number, header)
        self._sheet, self._unusable = tab.sheet, package.unusable_cells(tab.name)
        self._floats: dict[str, float] = {}

    def records(self) -> Iterator[tuple[int, list[str]]]:
        rows = _values(self._sheet, self.file)
        for (index, column), flaw in self._unusable.items():
            rows += [[] for _ in range(index + 1 - len(rows))]
            rows[index] += [""] * (max(column + 1, self.width) - len(rows[index]))
            rows[index][column] = flaw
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
        if isinstance(value, _DATES):
            hint = (
                "the spreadsheet may have made it from a fraction or a name: format the column as text, and retype it"
            )
            value = Flaw(f"the cell {cell_name(line - 1, column)} is a date or a time, {value}", hint)
        if isinstance(value, Flaw):
            self.flaws.setdefault(line, {})[column] = value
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
            row |= {to: exact(row[to]) / scale if is_typed(own) else own / scale for to, own in floats.items()}
        super().settle_probabilities(rows)

    def _are_shares(self, cells: Iterable[str]) -> bool:
        try:
            return bool(sum(map(self.amount, cells)) < 2)
        except InputError:
            return False


def _text(value: object) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float) and value.is_integer():
        return str(amount_from_float(value))
    return normal(str(value))


def _values(sheet: Any, shown: str, most_rows: int | None = None) -> list[list[Any]]:
    try:
        return sheet.to_python(skip_empty_area=False, nrows=most_rows)
    except OverflowError:
        raise InputError("a cell holds a number too large for a time", Place(shown), "format it as a number") from None


def _tabs(content: bytes, package: Package, file: str) -> list[_Tab]:
    tabs = []
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        for about in book.sheets_metadata:
            if about.typ == SheetTypeEnum.WorkSheet:
                package.check_extent(about.name)
                sheet = book.get_sheet_by_name(about.name, load_merged_cells=True)
                top = [list(map(_text, row)) for row in _values(sheet, f"{file}[{about.name}]", MOST_TITLE_LINES)]
                likeness = max(map(step_columns_in, top), default=-1)
                tabs.append(_Tab(about.name, sheet, top, likeness, about.visible == SheetVisibleEnum.Visible))
    except CalamineError as error:
        raise damaged(error, file) from None
    return tabs


def _chosen(tabs: list[_Tab], file: str) -> _Tab:
    """The sheet that holds a table, or comes nearest to it. A hidden one counts only if no other does."""
    best = max(tabs, key=lambda tab: (tab.likeness, tab.is_visible), default=None)
    if best is None or best.likeness < 0:
        raise InputError("the workbook is empty", Place(file), HEADER_HINT)
    rivals = [tab.name for tab in tabs if tab.likeness == len(STEP_COLUMNS) and tab.is_visible == best.is_visible]
    if len(rivals) > 1:
        message = f'the sheets "{rivals[0]}" and "{rivals[1]}" both hold a table of transitions'
        raise InputError(message, Place(file), "leave only the one to read visible")
    return best
