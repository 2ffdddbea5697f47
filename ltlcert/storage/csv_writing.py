"""Writing tables that people open in spreadsheets."""

import csv
import io
import itertools
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction

from ltlcert.base.numbers import whole_text
from ltlcert.storage.files import PathLike
from ltlcert.storage.streams import extension, write_pieces

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_BATCH_ROWS = 10_000


def write_table(path: PathLike, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write CSV, or TSV for a .tsv path. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    write_pieces(path, _batches(itertools.chain([header], rows), "\t" if extension(path) == ".tsv" else ","))


def _batches(rows: Iterator[Sequence[object]], delimiter: str) -> Iterator[str]:
    while batch := list(itertools.islice(rows, _BATCH_ROWS)):
        buffer = io.StringIO()
        # With CRLF as the line end, the writer quotes a cell that holds either character.
        csv.writer(buffer, delimiter=delimiter).writerows([_cell(value) for value in row] for row in batch)
        yield buffer.getvalue()


def _cell(value: object) -> object:
    if isinstance(value, str):
        return f"'{value}" if value.startswith(FORMULA_STARTS) or value.lstrip().startswith("=") else value
    return whole_text(value) if type(value) is Fraction else value
