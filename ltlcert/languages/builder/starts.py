"""The initial states: the valuations that meet a condition, by backtracking over boxes of valuations.

A box gives each variable a range. If the ranges show that the condition fails all over it, it is dropped. A small box
is tried point by point, and a large one is halved along the widest variable that still matters. So `x = 5` takes 30
steps over a billion values, and variables that the condition leaves free are never tried.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, cast

import numpy as np

from ltlcert.base import progress
from ltlcert.base.arrays import Array
from ltlcert.base.errors import InputError, LimitError
from ltlcert.base.options import Budget
from ltlcert.expressions.columns import holds_in
from ltlcert.expressions.ranges import Ranges
from ltlcert.expressions.tree import FALSE, TRUE, Apply, Name, Term, names_in
from ltlcert.expressions.typed import apply
from ltlcert.languages.builder.layout import Layout
from ltlcert.languages.program import Program

_MOST_TRIED = 1 << 14
# Where ranges rule out little, the boxes are too many to try. So the search stops after this many empty ones in a row.
_MOST_EMPTY = 10_000

Box = Mapping[Name, tuple[int, int]]


class Piece(NamedTuple):
    """Some initial states: each of the `count` rows of the `points`, with any values in the box `free`."""

    free: Box
    points: Mapping[Name, Array]
    count: int  # type: ignore[assignment]

    @property
    def largest(self) -> int:
        """The greatest magnitude of any value."""
        ends = [*self.free.values(), *((int(column.min()), int(column.max())) for column in self.points.values())]
        return max((abs(end) for pair in ends for end in pair), default=0)


def initial_pieces(program: Program, box: Box, max_states: int) -> list[Piece]:
    budget, pieces, empty = Budget(program.file, max_states), [], 0
    for piece in progress.track(_pieces(program, box), "finding the initial states"):
        empty = 0 if piece else empty + 1
        if piece:
            budget.charge(piece.count * _volume(piece.free))
            pieces.append(piece)
        elif empty > _MOST_EMPTY:
            message = f"the search for initial states is over the limit of {_MOST_EMPTY:,} tries in a row without one"
            hint = "bound each variable in the initial condition, as in x <= 100, or narrow its range"
            raise LimitError(message, program.initial.origin.place, hint=hint)
    if not pieces:
        raise InputError("no state meets the initial condition", program.initial.origin.place)
    return pieces


def _pieces(program: Program, whole: Box) -> Iterator[Piece | None]:
    """What each box holds."""
    waiting = [(program.initial.term, whole)]
    while waiting:
        condition, box = waiting.pop()
        condition = _undecided(condition, Ranges(cast(dict[Term, tuple[int, int]], box)))
        read = {name: box[name] for name in cast(list[Name], names_in(condition))}
        if (volume := _volume(read)) > _MOST_TRIED:
            widest = max(read, key=lambda name: read[name][1] - read[name][0])
            low, high = read[widest]
            middle = (low + high) // 2
            waiting += [(condition, {**box, widest: half}) for half in ((low, middle), (middle + 1, high))]
        elif condition is not FALSE:
            grid = _grid(read)
            place, notes = program.initial.origin.place, program.scope.notes
            holds = holds_in(condition, grid.__getitem__, volume, notes, place)  # type: ignore[arg-type]
            free = {name: ends for name, ends in box.items() if name not in read}
            count = int(np.count_nonzero(holds))
            yield Piece(free, {name: column[holds] for name, column in grid.items()}, count) if count else None
        else:
            yield None


def _undecided(condition: Term, ranges: Ranges) -> Term:
    """The condition without the parts that the ranges decide."""
    low, high = ranges.of(condition) or (0, 1)
    if low == high:
        return TRUE if low else FALSE
    if isinstance(condition, Apply) and condition.operator in ("&", "|") and condition.size < 10**6:
        return apply(condition.operator, *[_undecided(operand, ranges) for operand in condition.operands])
    return condition


def _volume(box: Box) -> int:
    return math.prod([high - low + 1 for low, high in box.values()])


def _grid(box: Box) -> dict[Name, Array]:
    """Every point of the box, as a column for each variable."""
    places, columns = np.arange(_volume(box)), {}
    for name, (low, high) in box.items():
        places, offsets = np.divmod(places, high - low + 1)
        columns[name] = offsets + low
    return columns


def packed_starts(pieces: Sequence[Piece], layout: Layout) -> Array:
    """The words of the initial states, sorted as numbers. So the first whole-number variable changes fastest."""
    parts = []
    for piece in pieces:
        words = layout.packed(piece.points, piece.count)
        for name, (low, high) in piece.free.items():
            values = layout.packed({name: np.arange(high - low + 1) + low}, high - low + 1)
            words = (values[:, None] | words).reshape(-1, layout.width)
        parts.append(words)
    words = np.concatenate(parts)
    return np.sort(words, axis=0) if layout.width == 1 else words[np.lexsort(words.T)]
