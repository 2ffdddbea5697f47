"""The interval (0, 1), cut into cells at finitely many points, so that a set of p is an integer with a bit for each.

Even cells are the open intervals, and odd cells are the points between them. Cuts at 1/3 and 1/2 make five cells, and
[1/3, 1/2] is 0b01110.
"""

import bisect
import itertools
from collections.abc import Iterable

from flint import fmpq

from ltlcert.audit.parametric.curves.bernstein import runs
from ltlcert.audit.parametric.curves.piecewise import Span
from ltlcert.audit.parametric.curves.roots import LEFT_END, RIGHT_END
from ltlcert.base.numbers import Interval, fraction


class Scale:
    def __init__(self, spans: Iterable[Span]) -> None:
        ends = sorted([LEFT_END, RIGHT_END, *itertools.chain.from_iterable(spans)])
        self._points = [point for point, _ in itertools.groupby(ends)]
        self.size = 2 * len(self._points) - 3
        self.everything = (1 << self.size) - 1

    def cells(self, spans: Iterable[Span]) -> int:
        cells = 0
        for start, end in spans:
            first, last = (2 * bisect.bisect_left(self._points, point) - 1 for point in (start, end))
            cells |= (1 << (last + 1)) - (1 << max(first, 0))
        return cells & self.everything

    def hull(self, cells: int) -> Span:
        """The least closed interval around a set that is not empty."""
        first, last = (cells & -cells).bit_length() - 1, cells.bit_length() - 1
        return self._points[(first + 1) // 2], self._points[last // 2 + 1]

    def spans(self, cells: int) -> list[Span]:
        """The closure of each run of cells."""
        return [self.hull((1 << stop) - (1 << start)) for start, stop in runs(cells)]

    def most_covered(self, sets: Iterable[int]) -> tuple[int, int]:
        """The cells that lie in the most sets, and the number of those sets."""
        changes = [0] * (self.size + 1)
        for start, stop in itertools.chain.from_iterable(map(runs, sets)):
            changes[start] += 1
            changes[stop] -= 1
        covering = list(itertools.accumulate(changes[:-1]))
        most = max(covering)
        return sum(1 << cell for cell, count in enumerate(covering) if count == most), most


def outward(span: Span) -> tuple[fmpq, fmpq]:
    """The ends, exact if rational, and otherwise rounded outward to 12 decimals."""
    (low, low_at_most), (high_at_least, high) = span[0].bounds(), span[1].bounds()
    return (
        low if low == low_at_most else fmpq((low * 10**12).floor(), 10**12),
        high if high == high_at_least else fmpq((high * 10**12).ceil(), 10**12),
    )


def interval_of(span: Span) -> Interval:
    low, high = outward(span)
    return fraction(low), fraction(high)
