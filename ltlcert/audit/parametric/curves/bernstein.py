"""Polynomials in p with whole coefficients, as sums of terms c·p^k·q^(n-k), where q = 1 - p.

This is the Bernstein basis, without its binomial coefficients. The value of a goal is made by steps p·hit + q·miss,
and in this basis such a step is a shift and an addition. Powers of p and q cost nothing, so 3p²q is one term.

A value that depends only on how many of n trials hit has c = C(n, k) for the counts k that win, and 0 for the others.
It is kept as a `Binomial`, a bit for each count. Let `hit` and `miss` be two of them on n trials, which agree on each
total: j more hits win after a hit just when j + 1 more win after a miss. Then p·hit + q·miss is the chance of those
totals in n + 1 trials, which takes a few operations on bits. For example, "at least 1 of 2" after a hit (0b110) and
"2 of 2" after a miss (0b100) make "at least 2 of 3" (0b1100). Any other step is done on the coefficients.
"""

import functools
import itertools
from collections.abc import Iterable, Iterator, Sequence

from flint import arb, fmpq, fmpz, fmpz_poly

ONE_PLUS_X = fmpz_poly([1, 1])


class Bernstein:
    """The sum of weights[i]·p^(hits + i)·q^(degree - hits - i). The first weight is not 0, unless all are.

    Read as a polynomial in the odds p/q, `weights` has the same sign as this one. The form is not unique: multiplying
    `weights` by 1 + p/q and adding 1 to `degree` multiplies by p + q, which is 1.
    """

    __slots__ = ("degree", "hits", "weights")

    def __init__(self, hits: int, degree: int, weights: fmpz_poly) -> None:
        self.hits, self.degree, self.weights = hits, degree, weights

    @classmethod
    def from_powers(cls, coefficients: Sequence[int]) -> "Bernstein":
        """The polynomial with these coefficients of 1, p, p² and so on."""
        degree = len(coefficients) - 1
        return _stripped(0, degree, mobius_transform(fmpz_poly(list(coefficients)), degree, ONE_PLUS_X))

    @property
    def misses(self) -> int:
        """The power of q that divides the polynomial, as `hits` is that of p."""
        return self.degree - self.hits - self.weights.degree()

    def cofactor(self) -> fmpz_poly:
        """The polynomial divided by p^hits·q^misses, in powers of p."""
        return mobius_transform(self.weights, self.weights.degree(), fmpz_poly([-1, 1]))

    def expanded(self) -> "Bernstein":
        return self

    def __call__(self, p: fmpq) -> fmpq:
        if p == 1:
            return fmpq(self.weights[self.degree - self.hits])
        return self.weights(p / (1 - p)) * p**self.hits * (1 - p) ** (self.degree - self.hits)

    def enclose(self, p: fmpq) -> arb:
        """A ball around the value at 0 <= p < 1, at the working precision."""
        return self.weights(arb(p / (1 - p))) * arb(p) ** self.hits * arb(1 - p) ** (self.degree - self.hits)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Bernstein | Binomial) or self.hits != other.hits:
            return False
        expanded = other.expanded()
        if self.degree == expanded.degree or not self.weights or not expanded.weights:
            return self.weights == expanded.weights
        ends_agree = self.misses == expanded.misses and self.weights[0] == expanded.weights[0]
        return ends_agree and not combination([(1, self), (-1, expanded)]).weights


class Binomial:
    """The chance that the number of hits in `trials` trials is one of the set bits of `counts`.

    A constant is always `ZERO` or `ONE`, with no trials. Equal polynomials then have equal fields, because the same
    polynomial written with more trials has a weight strictly between 0 and C(n, k), and so is no `Binomial`.
    """

    __slots__ = ("counts", "trials")

    def __init__(self, trials: int, counts: int) -> None:
        self.trials, self.counts = trials, counts

    @property
    def hits(self) -> int:
        return (self.counts & -self.counts).bit_length() - 1 if self.counts else 0

    def expanded(self) -> Bernstein:
        return _expanded(self.hits, self.trials, self.counts)

    def __call__(self, p: fmpq) -> fmpq:
        return self.expanded()(p)

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Binomial):
            return self.counts == other.counts and self.trials == other.trials
        return other == self if isinstance(other, Bernstein) else False


Piece = Bernstein | Binomial

ZERO, ONE = Binomial(0, 0), Binomial(0, 1)


def step(hit: Piece, miss: Piece) -> Piece:
    """p·hit + q·miss."""
    if hit is miss:
        return hit
    if isinstance(hit, Binomial) and isinstance(miss, Binomial):
        trials, after_hit, after_miss = hit.trials or miss.trials, hit.counts, miss.counts
        if hit is ONE:
            after_hit = (2 << trials) - 1
        elif miss is ONE:
            after_miss = (2 << trials) - 1
        differing = after_hit ^ (after_miss >> 1)
        if miss.trials in (0, trials) and (not differing or differing == 1 << trials):
            return Binomial(trials + 1, after_hit << 1 | after_miss & 1)
    if hit == miss:
        return hit
    first, second = hit.expanded(), miss.expanded()
    return _sum(
        Bernstein(first.hits + 1, first.degree + 1, first.weights),
        Bernstein(second.hits, second.degree + 1, second.weights),
    )


def combination(terms: Iterable[tuple[int, Piece]]) -> Bernstein:
    """The linear combination of the pieces, with these factors."""
    expanded = ((factor, piece.expanded()) for factor, piece in terms)
    return functools.reduce(_sum, (Bernstein(f.hits, f.degree, f.weights * factor) for factor, f in expanded))


def product(one: Piece, other: Piece) -> Bernstein:
    """Neither may be 0."""
    first, second = one.expanded(), other.expanded()
    return Bernstein(first.hits + second.hits, first.degree + second.degree, first.weights * second.weights)


def mobius_transform(polynomial: fmpz_poly, degree: int, inner: fmpz_poly) -> fmpz_poly:
    """(ax + b)^degree·f(x/(ax + b)), where f is `polynomial` and `inner` is a + bx."""

    def reverse(f: fmpz_poly) -> fmpz_poly:
        return fmpz_poly(f.coeffs()[::-1]).left_shift(degree - f.degree()) if f else f

    return reverse(reverse(polynomial)(inner))


def runs(bits: int) -> Iterator[tuple[int, int]]:
    """The start and the stop of each run of set bits, from the lowest."""
    while bits:
        lowest = bits & -bits
        carried = bits + lowest
        yield lowest.bit_length() - 1, (carried & -carried).bit_length() - 1
        bits &= carried


def _sum(first: Bernstein, second: Bernstein) -> Bernstein:
    if not first.weights or not second.weights:
        return first if first.weights else second if second.weights else ZERO.expanded()
    hits, degree = min(first.hits, second.hits), max(first.degree, second.degree)
    return _stripped(hits, degree, _aligned(first, hits, degree) + _aligned(second, hits, degree))


def _aligned(polynomial: Bernstein, hits: int, degree: int) -> fmpz_poly:
    weights = polynomial.weights
    if polynomial.degree < degree:
        weights = weights * ONE_PLUS_X ** (degree - polynomial.degree)
    return weights.left_shift(polynomial.hits - hits) if polynomial.hits > hits else weights


def _stripped(hits: int, degree: int, weights: fmpz_poly) -> Bernstein:
    if not weights:
        return ZERO.expanded()
    zeros = 0 if weights[0] else next(index for index in itertools.count() if weights[index])
    return Bernstein(hits + zeros, degree, weights.right_shift(zeros) if zeros else weights)


@functools.lru_cache(maxsize=16)
def _expanded(hits: int, trials: int, counts: int) -> Bernstein:
    bits = f"{counts >> hits:b}"[::-1]
    ways = [fmpz.bin_uiui(trials, hits)] if len(bits) == 1 else _pascal_row(trials)[hits:]
    return Bernstein(
        hits, trials, fmpz_poly([count if bit == "1" else 0 for count, bit in zip(ways, bits, strict=False)])
    )


@functools.lru_cache(maxsize=2)
def _pascal_row(trials: int) -> list[fmpz]:
    return (ONE_PLUS_X**trials).coeffs()
