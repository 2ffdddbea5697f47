"""Continuous functions on [0, 1] that are polynomials between finitely many algebraic points.

For example, max(1 - p, p) has the pieces 1 - p and p, and one cut at 1/2. All operations are exact.
"""

import functools
import itertools
import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from flint import fmpq, fmpz_poly

from ltlcert.audit.parametric.curves import bernstein
from ltlcert.audit.parametric.curves.bernstein import Binomial, Piece, combination, step
from ltlcert.audit.parametric.curves.roots import LEFT_END, RIGHT_END, Root, between, roots_in_unit
from ltlcert.audit.parametric.curves.signs import sign_at
from ltlcert.base.numbers import ONE

Span = tuple[Root, Root]
_Signed = tuple[Span, int, list[Root], tuple[Piece, Piece]]


class Piecewise(NamedTuple):
    """The function that is `pieces[i]` up to `cuts[i]`. Neighbours differ, so equal functions have equal fields."""

    pieces: tuple[Piece, ...]
    cuts: tuple[Root, ...] = ()

    def __call__(self, p: fmpq) -> fmpq:
        point = Root(p)
        return self.pieces[sum(cut < point for cut in self.cuts)](p)


NEVER = Piecewise((bernstein.ZERO,))
ALWAYS = Piecewise((bernstein.ONE,))


def mix(hit: Piecewise, miss: Piecewise) -> Piecewise:
    """p·hit + (1 - p)·miss."""
    if hit is miss:
        return hit
    if not hit.cuts and not miss.cuts:
        return Piecewise((step(hit.pieces[0], miss.pieces[0]),), ())
    return _joined((end, step(one, other)) for (_, end), one, other in _overlay(hit, miss))


def whole_multiple(terms: Iterable[tuple[fmpq, Piecewise]]) -> tuple[Piecewise, int]:
    """The weighted sum times the weights' common denominator, which keeps coefficients whole, and that factor."""
    listed = [(share, function) for share, function in terms if share]
    if len(listed) == 1 and listed[0][0] == 1:
        return listed[0][1], 1
    total, times = NEVER, math.lcm(*(int(share.q) for share, _ in listed))
    for share, function in listed:
        factor, parts = int((share * times).p), _overlay(total, function)
        total = _joined((end, combination([(1, one), (factor, other)])) for (_, end), one, other in parts)
    return total, times


def highest(functions: Iterable[Piecewise]) -> Piecewise:
    """The pointwise maximum of functions that lie between 0 and 1."""
    return _extreme(functions, 1, NEVER, ALWAYS)


def lowest(functions: Iterable[Piecewise]) -> Piecewise:
    return _extreme(functions, -1, ALWAYS, NEVER)


def at_least(first: Piecewise, second: Piecewise, share: fmpq = ONE) -> list[Span]:
    """The maximal closed intervals, some perhaps single points, on which first >= share·second inside (0, 1)."""
    return _spans_of_sign(_signs(first, second, share), 1)


def each_at_least(first: Piecewise, second: Piecewise) -> tuple[list[Span], list[Span]]:
    """`at_least` both ways round, for the cost of one."""
    signs = list(_signs(first, second, ONE))
    return _spans_of_sign(signs, 1), _spans_of_sign(signs, -1)


def common_spans(first: list[Span], second: list[Span]) -> list[Span]:
    """The intersection of two sets of closed intervals, each of them in order."""
    overlaps = ((max(one[0], other[0]), min(one[1], other[1])) for one in first for other in second)
    return [(start, end) for start, end in overlaps if start <= end]


def _spans_of_sign(signs: Iterable[_Signed], direction: int) -> list[Span]:
    """The maximal closed intervals on which a difference is 0, or has the sign of `direction`."""
    spans: list[Span] = []
    for (start, end), sign, roots, _ in signs:
        touches = sign == -direction and end is not RIGHT_END and end in roots
        if sign != -direction or touches:
            start = end if touches else start
            spans.append((spans.pop()[0] if spans and spans[-1][1] is start else start, end))
    return spans


def _extreme(functions: Iterable[Piecewise], direction: int, weakest: Piecewise, strongest: Piecewise) -> Piecewise:
    best = weakest
    for function in functions:
        if best is weakest or function is strongest:
            best = function
        elif not (function is best or function is weakest or best is strongest or best == function):
            parts = _signs(best, function, ONE)
            best = _joined((end, pieces[sign * direction < 0]) for (_, end), sign, _, pieces in parts)
    return best


def _signs(first: Piecewise, second: Piecewise, share: fmpq) -> Iterator[_Signed]:
    """Cuts (0, 1) into intervals on which first - share·second keeps one sign.

    Each interval comes with that sign, the roots in (0, 1) of the difference of its two pieces, and those pieces.
    """
    for (start, end), one, other in _overlay(first, second):
        rebuild = functools.partial(_difference, one, other, share)
        difference = rebuild()
        roots = roots_in_unit(difference, rebuild)
        inside = [root for root in roots if start < root < end]
        for left, right in itertools.pairwise([start, *inside, end]):
            yield (left, right), sign_at(difference, between(left, right)), roots, (one, other)


def _difference(one: Piece, other: Piece, share: fmpq) -> fmpz_poly:
    """A polynomial in the odds with the sign of one - share·other inside (0, 1)."""
    chance = one if other is bernstein.ZERO else other
    if isinstance(chance, Binomial) and chance.counts and (one is chance or one is bernstein.ZERO):
        # The difference is a multiple of a chance, which is positive.
        return fmpz_poly([share.q * (one is chance) - share.p * (other is chance)])
    return combination([(int(share.q), one), (-int(share.p), other)]).weights


def _overlay(first: Piecewise, second: Piecewise) -> Iterator[tuple[Span, Piece, Piece]]:
    """The intervals between the cuts of either function, each with the piece of both."""
    ends, other_ends = (*first.cuts, RIGHT_END), (*second.cuts, RIGHT_END)
    start, i, j = LEFT_END, 0, 0
    while start is not RIGHT_END:
        end = min(ends[i], other_ends[j])
        yield (start, end), first.pieces[i], second.pieces[j]
        start, i, j = end, i + (ends[i] == end), j + (other_ends[j] == end)


def _joined(parts: Iterable[tuple[Root, Piece]]) -> Piecewise:
    pieces: list[Piece] = []
    ends: list[Root] = []
    for end, piece in parts:
        if pieces and pieces[-1] == piece:
            ends[-1] = end
        else:
            pieces.append(piece)
            ends.append(end)
    return Piecewise(tuple(pieces), tuple(ends[:-1]))
