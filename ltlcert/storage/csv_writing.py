"""Writing tables that people open in spreadsheets."""

import csv
import itertools
import types
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction

from ltlcert.base.numbers import whole_text
from ltlcert.storage.files import PathLike
from ltlcert.storage.streams import extension, write_pieces

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_table(path: PathLike, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write CSV, or TSV for a .tsv path. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    write_pieces(path, csv_lines(itertools.chain([header], rows), delimiter_of(path)))


def delimiter_of(path: PathLike) -> str:
    return "\t" if extension(path) == ".tsv" else ","


def csv_lines(rows: Iterable[Sequence[object]], delimiter: str = ",") -> Iterator[str]:
    # `writerow` returns what its file's `write` does. With CRLF as the line end, it quotes a cell with CR or LF.
    writer = csv.writer(types.SimpleNamespace(write=str), delimiter=delimiter)
    return (writer.writerow(map(_cell, row)) for row in rows)


def csv_cells(cells: Sequence[object]) -> str:
    """A part of a line, for a table in which parts repeat."""
    # An empty cell that stood alone would be put in quotes.
    return next(csv_lines([[*cells, None]])).removesuffix(",\r\n")


def _cell(value: object) -> object:
    if isinstance(value, str):
        return f"'{value}" if value.startswith(FORMULA_STARTS) or value.lstrip().startswith("=") else value
    return whole_text(value) if type(value) is Fraction else value
