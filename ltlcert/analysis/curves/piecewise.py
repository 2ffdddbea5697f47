"""Continuous functions on [0, 1] that are polynomials between finitely many algebraic points."""

import functools
import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from flint import fmpq, fmpq_poly

from ltlcert.analysis.curves.roots import LEFT_END, RIGHT_END, Root, between, roots_in_unit

Span = tuple[Root, Root]


@dataclass(frozen=True, slots=True)
class Piecewise:
    """`pieces[i]` holds up to `cuts[i]`. Neighbouring pieces differ, so equal functions have equal fields."""

    pieces: tuple[fmpq_poly, ...]
    cuts: tuple[Root, ...] = ()

    def __call__(self, p: fmpq) -> fmpq:
        point = Root(p)
        return self.pieces[sum(cut < point for cut in self.cuts)](p)

    def scaled(self, factor: fmpq) -> "Piecewise":
        return Piecewise(tuple(piece * factor for piece in self.pieces), self.cuts) if factor else NEVER


NEVER = Piecewise((fmpq_poly(0),))
ALWAYS = Piecewise((fmpq_poly(1),))


def mix(hit: Piecewise, miss: Piecewise) -> Piecewise:
    """p·hit + (1 - p)·miss."""
    if not hit.cuts and not miss.cuts:
        return Piecewise((miss.pieces[0] + (hit.pieces[0] - miss.pieces[0]).left_shift(1),))
    return _joined((end, other + (one - other).left_shift(1)) for (_, end), one, other in _overlay(hit, miss))


def add(first: Piecewise, second: Piecewise) -> Piecewise:
    return _joined((end, one + other) for (_, end), one, other in _overlay(first, second))


def highest(functions: Iterable[Piecewise]) -> Piecewise:
    """The pointwise maximum of functions that lie between 0 and 1."""
    return functools.reduce(functools.partial(_extreme, 1), functions, NEVER)


def lowest(functions: Iterable[Piecewise]) -> Piecewise:
    return functools.reduce(functools.partial(_extreme, -1), functions, ALWAYS)


def at_least(first: Piecewise, second: Piecewise) -> list[Span]:
    """The maximal closed intervals, some perhaps single points, on which first >= second inside (0, 1)."""
    spans: list[Span] = []
    for (start, end), sign, one, other in _signs(first, second):
        touches = sign < 0 and end is not RIGHT_END and any(root == end for root in roots_in_unit(one - other))
        if sign >= 0 or touches:
            start = end if touches else start
            spans.append((spans.pop()[0] if spans and spans[-1][1] is start else start, end))
    return spans


def _extreme(direction: int, first: Piecewise, second: Piecewise) -> Piecewise:
    weakest, strongest = (NEVER, ALWAYS)[::direction]
    if first is weakest or second is strongest:
        return second
    if second is weakest or first is strongest or first == second:
        return first
    return _joined(
        (end, one if sign * direction >= 0 else other) for (_, end), sign, one, other in _signs(first, second)
    )


def _signs(first: Piecewise, second: Piecewise) -> Iterator[tuple[Span, int, fmpq_poly, fmpq_poly]]:
    """Intervals inside which first - second keeps one sign, each with that sign and both pieces."""
    for (start, end), one, other in _overlay(first, second):
        difference = one - other
        inside = [root for root in roots_in_unit(difference) if start < root < end]
        for left, right in itertools.pairwise([start, *inside, end]):
            value = difference(between(left, right))
            yield (left, right), (value > 0) - (value < 0), one, other


def _overlay(first: Piecewise, second: Piecewise) -> Iterator[tuple[Span, fmpq_poly, fmpq_poly]]:
    ends, other_ends = (*first.cuts, RIGHT_END), (*second.cuts, RIGHT_END)
    start, i, j = LEFT_END, 0, 0
    while start is not RIGHT_END:
        end = min(ends[i], other_ends[j])
        yield (start, end), first.pieces[i], second.pieces[j]
        start, i, j = end, i + (ends[i] == end), j + (other_ends[j] == end)


def _joined(parts: Iterable[tuple[Root, fmpq_poly]]) -> Piecewise:
    pieces: list[fmpq_poly] = []
    ends: list[Root] = []
    for end, piece in parts:
        if pieces and pieces[-1] == piece:
            ends[-1] = end
        else:
            pieces.append(piece)
            ends.append(end)
    return Piecewise(tuple(pieces), tuple(ends[:-1]))
