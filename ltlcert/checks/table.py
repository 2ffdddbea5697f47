"""What `--csv` writes: a row for each result, and a column for each constant."""

import contextlib
import math
import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from fractions import Fraction
from pathlib import Path

from ltlcert.base.errors import InputError, Place
from ltlcert.base.frames import float_of
from ltlcert.base.results import Result
from ltlcert.checks.constants import ConstantColumns, Setting
from ltlcert.checks.kinds import class_of
from ltlcert.checks.outcome import CheckResult
from ltlcert.storage.csv_writing import csv_lines
from ltlcert.storage.files import GrowingFile, PathLike, growing, is_one_of
from ltlcert.storage.streams import plain_path

_BEFORE = ("file", "line", "name", "text", "goal")
_AFTER = ("value", "value_exact", "lower", "upper", "verdict", "reason", "mean")


@contextlib.contextmanager
def open_table(path: PathLike, values: Mapping[str, Collection[Setting]]) -> Iterator["Table"]:
    """The table replaces the file when the block ends, however it ends, unless it has no row."""
    place, suffix = Place(os.fspath(path)), Path(path).suffix.lower()
    # With the name forgotten, the flag takes the next word for it.
    if os.path.exists(path) and not (os.path.isfile(path) and suffix in (".csv", ".tsv")):
        raise InputError("--csv replaces only a .csv or .tsv file", place, "choose another name")
    if plain_path(path) != Path(path) or suffix in (".xlsx", ".xls", ".ods"):
        raise InputError(f"--csv cannot write a {suffix} file", place, "let its name end in .csv or .tsv")
    with growing(path) as file:
        yield Table(file, ConstantColumns(values, {*_BEFORE, *_AFTER}), "\t" if suffix == ".tsv" else ",")


class Table:
    def __init__(self, file: GrowingFile, columns: ConstantColumns, delimiter: str) -> None:
        self._file, self._columns, self._delimiter = file, columns, delimiter
        self._header: list[list[object]] = [[*_BEFORE, *columns.names, *_AFTER]]

    def refuse_to_replace(self, inputs: Iterable[object]) -> None:
        if is_one_of(self._file.path, inputs):
            raise InputError("--csv would overwrite an input", Place(str(self._file.path)), "choose another name")

    def add(self, check: CheckResult) -> None:
        head = check.file, check.line, check.name, check.text
        constants = [
            str(x).lower() if isinstance(x, bool) else x for x in self._columns.cells(check.constants).values()
        ]
        # The goal of a property would only repeat its text.
        label = (lambda _: None) if check.is_property else class_of(check.kind).label
        rows = [[*head, label(x), *constants, *_numbers(x), x.verdict, x.reason, _mean(x)] for x in check.results]
        self._file.add("".join(csv_lines([*self._header, *rows], self._delimiter)))
        self._header = []


def _numbers(result: Result) -> tuple[object, ...]:
    value, lower, upper = (getattr(result, name, None) for name in ("value", "lower", "upper"))
    if isinstance(value, float) and math.isinf(value):
        return value, value, value, value
    return plotted(result), value if isinstance(value, Fraction | int) else None, lower, upper


def _mean(result: Result) -> float | None:
    """Over an initial distribution: the float nearest to the mean, or else the middle of its bounds."""
    mean, bounds = getattr(result, "mean", None), getattr(result, "mean_bounds", None)
    return float_of(mean) if mean is not None else bounds and bounds[0] / 2 + bounds[1] / 2


def plotted(result: Result) -> float | None:
    """The float that stands for a result: the one nearest to its value, or else the middle of its bounds.

    There is none for a range, whose bounds enclose several values.
    """
    value, lower, upper = (getattr(result, name, None) for name in ("value", "lower", "upper"))
    if isinstance(value, Fraction | int | float):
        return float_of(value)
    if lower is None or upper is None or getattr(result, "is_range", False):
        return None
    return float_of(lower) / 2 + float_of(upper) / 2
