"""Where a condition holds, among states that are given as a column of values for each variable."""

from collections.abc import Callable

import numpy as np

from ltlcert.base.arrays import Array, Bools
from ltlcert.base.errors import LtlcertError, Place
from ltlcert.base.numbers import shorten
from ltlcert.expressions.bytecode import Bytecode
from ltlcert.expressions.evaluation import Notes
from ltlcert.expressions.printing import as_written, valuation_text
from ltlcert.expressions.tree import LabelName, Name, Term, names_in
from ltlcert.native.machine import Machine

# The columns are widened to 64 bits for so many states at a time.
_CHUNK = 1 << 14


def holds_in(
    condition: Term, column_of: Callable[[Name | LabelName], Array], count: int, notes: Notes, place: Place | None
) -> Bools:
    """The mask of the `count` states. An error, or the warning of the `notes`, has `place` and the state's values."""
    if not count:
        return np.zeros(0, np.bool_)
    names = names_in(condition)
    columns = list(map(column_of, names))

    def context() -> tuple[Place | None, str]:
        pairs = zip(names, machine.values(len(names)), strict=True)
        values = {as_written(name): bool(value) if name.type == "bool" else value for name, value in pairs}
        return place, shorten(valuation_text(values), 400)

    ranges = {name: (int(column.min()), int(column.max())) for name, column in zip(names, columns, strict=True)}
    code = Bytecode(ranges, notes, lambda: notes.warn(context))  # type: ignore[arg-type]
    entry = code.entry(condition)
    machine, holds = Machine(*code.finished()), np.empty(count, np.bool_)
    chunk = np.empty((len(names), min(count, _CHUNK)), np.int64)
    try:
        for start in range(0, count, _CHUNK):
            for row, column in zip(chunk, columns, strict=True):
                row[: count - start] = column[start : start + _CHUNK]
            machine.test_each(entry, chunk, holds[start : start + _CHUNK])
    except LtlcertError as error:
        values = context()[1]
        raise type(error)(error.message + (values and f", where {values}"), place, error.hint) from None
    return holds
