"""A distribution for a row of intervals.

The intervals' middles will not do: none is 0, so sixty impossible successors would take most of a row between them.
"""

import itertools
from collections.abc import Sequence
from fractions import Fraction

from ltlcert.base.numbers import Interval

_DECIMALS = (3, 6, 9, 12)


def tightened(intervals: Sequence[Interval]) -> list[Interval]:
    """Each interval, without what the others' sums rule out."""
    least, most = (sum(ends[side] for ends in intervals) for side in (0, 1))
    return [(max(low, 1 - (most - high)), min(high, 1 - (least - low))) for low, high in intervals]


def distribution_in(intervals: Sequence[Interval]) -> list[Fraction]:
    """A distribution in the intervals, which must hold one: as many zeros as can be, and the rest equally far in."""
    kept = [index for index, (low, _) in enumerate(intervals) if low]
    room = sum(intervals[index][1] for index in kept)
    if room < 1:
        optional = sorted((i for i, (low, _) in enumerate(intervals) if not low), key=lambda i: -intervals[i][1])
        totals = itertools.accumulate((intervals[index][1] for index in optional), initial=room)
        kept += optional[: sum(total < 1 for total in totals)]
    support = [intervals[index] for index in kept]
    least, most = (sum(ends[side] for ends in support) for side in (0, 1))
    share = Fraction(1 - least) / (most - least or 1)
    values = dict(zip(kept, _short([low + share * (high - low) for low, high in support], support), strict=True))
    return [values.get(index, Fraction(0)) for index in range(len(intervals))]


def nearest_distribution(intervals: Sequence[Interval]) -> list[Fraction]:
    """A row for intervals that may hold no distribution. If so it is their middles, scaled to a sum of 1."""
    ordered = [(min(ends), max(ends)) for ends in intervals]
    if sum(low for low, _ in ordered) <= 1 <= sum(high for _, high in ordered):
        return distribution_in(ordered)
    weights = [(low + high) / 2 if low else Fraction(0) for low, high in ordered]
    weights = weights if any(weights) else [Fraction(1)] * len(weights)
    total = sum(weights)
    return _short([weight / total for weight in weights], [(Fraction(0), Fraction(1))] * len(weights))


def _short(values: list[Fraction], intervals: Sequence[Interval]) -> list[Fraction]:
    """The values in as few decimals as keep them inside, since exact solving pays for every digit."""
    largest = values.index(max(values))
    for decimals in _DECIMALS:
        rounded = [round(value, decimals) for value in values]
        rounded[largest] += 1 - sum(rounded)
        triples = zip(rounded, values, intervals, strict=True)
        if all(low <= short <= high and bool(short) == bool(value) for short, value, (low, high) in triples):
            return rounded
    return values
