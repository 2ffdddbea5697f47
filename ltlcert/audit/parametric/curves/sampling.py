"""Evaluates many polynomials at many points, for plots. Each value is the float nearest to the exact one."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence

from flint import arb, ctx, fmpq

from ltlcert.audit.parametric.curves.bernstein import Bernstein, Binomial, Piece, runs
from ltlcert.audit.parametric.curves.signs import LOW_DEGREE
from ltlcert.base import progress
from ltlcert.base.numbers import approximate

# From this many `Binomial`s with the same trials, it is cheaper to compute their distribution function once.
_WORTH_SHARING = 16


def sampled(pieces: Sequence[Piece], points: Sequence[fmpq]) -> list[list[float]]:
    """For each piece, its values at the points, which lie in [0, 1]."""
    return [values for _, values in sorted(progress.track(_samples(pieces, points), "sampling curves", len(pieces)))]


def _samples(pieces: Sequence[Piece], points: Sequence[fmpq]) -> Iterator[tuple[int, list[float]]]:
    by_trials: dict[int, dict[int, Binomial]] = defaultdict(dict)
    for index, piece in enumerate(pieces):
        if isinstance(piece, Binomial):
            by_trials[piece.trials][index] = piece
    shared: set[int] = set()
    for trials, group in by_trials.items():
        if len(group) >= _WORTH_SHARING:
            shared.update(group)
            events = [list(runs(piece.counts)) for piece in group.values()]
            columns = [_chances(trials, events, p) for p in points]
            yield from zip(group, map(list, zip(*columns, strict=True)), strict=True)
    for index, piece in enumerate(pieces):
        if index not in shared:
            expanded = piece.expanded()
            yield index, [_nearest(expanded, p) for p in points]


def _chances(trials: int, events: list[list[tuple[int, int]]], p: fmpq) -> list[float]:
    """The chance of each event, given as runs of counts. The sums are whole numbers over one denominator."""
    hit, miss, total = int(p.p), int(p.q - p.p), int(p.q) ** trials
    terms = [miss**trials]
    for hits in range(trials):
        terms.append(terms[-1] * (hit * (trials - hits)) // (miss * (hits + 1)) if miss else int(hits + 1 == trials))
    fewer = [0, *itertools.accumulate(terms)]
    return [sum([fewer[stop] - fewer[start] for start, stop in event]) / total for event in events]


def _nearest(polynomial: Bernstein, p: fmpq) -> float:
    if 0 < p < 1 and polynomial.degree > LOW_DEGREE:
        with ctx.workprec(96):
            ball = polynomial.enclose(p)
            lower, upper = _rounded(ball.lower()), _rounded(ball.upper())
        if lower == upper:
            return upper
    return approximate(polynomial(p))


def _rounded(point: arb) -> float:
    mantissa, exponent = map(int, point.man_exp())
    return (mantissa << max(exponent, 0)) / (1 << max(-exponent, 0))
