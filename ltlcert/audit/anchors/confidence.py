"""Confidence sets for a probability or a mean that is known only from draws, such as the steps of a log.

After k hits in N draws, the set is {p : (N+1) Binomial(k; N, p) > alpha}. The reciprocal of the left side is the
likelihood ratio of a uniform mixture against p, a nonnegative martingale that starts at 1. By Ville's inequality the
true p ever leaves the set with probability at most alpha, so one may look as often as one likes, and stop at will.
"""

import bisect
import functools
import math
from fractions import Fraction

from flint import arb, fmpz

from ltlcert.base.errors import InputError
from ltlcert.base.numbers import Interval, NumberLike, exact, fraction, short_text

_GRID = 10**6
# The stakes of `Moments`, each with its share of the risk. The shares add up to 1.
_STAKES = [(0.875, 1 / 8), *((2.0**-power, 1 / 8 if power < 6 else 1 / 64) for power in range(1, 22))]


def checked_confidence(confidence: NumberLike) -> Fraction:
    value = exact(confidence)
    if not 0 < value < 1:
        raise InputError(f"the confidence must lie between 0 and 1, not {short_text(value)}")
    return fraction(value)


@functools.lru_cache(maxsize=2**16)
def confidence_set(hits: int, visits: int, alpha: Fraction) -> Interval:
    """The confidence set, with its ends rounded outward to millionths."""
    return _ends(hits, visits, hits, alpha)


@functools.lru_cache(maxsize=2**16)
def discovered_set(hits: int, visits: int, alpha: Fraction) -> Interval:
    """The confidence set for a successor that only the draws have shown. It has alpha * p in place of alpha.

    Each true p then leaves its set with probability at most alpha * p, which adds up to alpha over any row.
    """
    return _ends(hits, visits, max(0, hits - 1), alpha)


def unseen_mass(successors: int, visits: int, alpha: Fraction) -> Fraction:
    """A bound, in millionths, on the chance of the outcomes that the draws have not shown. Its risk is alpha."""
    if not visits:
        return Fraction(1)
    bound = (2 * successors - arb(exact(alpha)).log()) / ((1 - arb(-2).exp()) * visits)
    return min(Fraction(1), Fraction(int((bound * _GRID).upper().ceil().unique_fmpz()), _GRID))


class Moments:
    """The sums that bound from below the mean m of draws that are never under a `floor`. They need no ceiling.

    Measure from the floor, and let y = x/m - 1 for a draw x, so that y >= -1 and its mean is 0. For a stake s in
    (0, 1), the product of the 1 + s y is a nonnegative martingale, so by Ville's inequality it ever reaches 1/alpha
    with probability at most alpha. It only grows if a smaller number stands for m, so m is above any that gets there.

    As (log(1 + u) - u) / u² grows with u, log(1 + s y) >= s y - c y², where c = -log(1 - s) - s. So it is enough to
    solve a quadratic in m. Its terms are the sums of x and x², and the bound tightens as the variance falls. The risk
    is shared among several stakes, and the best one counts.
    """

    def __init__(self, floor: float) -> None:
        self._floor, self._count, self._sum, self._squares = floor, 0, arb(0), arb(0)
        self._is_infinite = False

    def add(self, draw: float, count: int) -> None:
        if draw == math.inf:
            self._is_infinite = True
        elif self._floor > -math.inf:
            above = arb(draw) - self._floor
            self._count += count
            self._sum += count * above
            self._squares += count * above * above

    def lower_bound(self, alpha: Fraction) -> float:
        """It is rounded down."""
        if self._is_infinite:
            return math.inf
        best = self._floor
        for stake, cost, wealth in _bets(alpha) if self._sum > 0 else ():
            square, linear = (stake + cost) * self._count + wealth, (stake + 2 * cost) * self._sum
            if (discriminant := linear * linear - 4 * square * cost * self._squares) > 0:
                root = self._floor + (linear + discriminant.sqrt()) / (2 * square)
                best = max(best, math.nextafter(float(root.lower()), -math.inf))
        return best


@functools.lru_cache(maxsize=64)
def _bets(alpha: Fraction) -> list[tuple[arb, arb, arb]]:
    """Each stake s with its c, and with the logarithm that its product must reach."""
    return [(arb(stake), -arb(1 - stake).log() - stake, -(arb(exact(alpha)) * share).log()) for stake, share in _STAKES]


def _ends(hits: int, visits: int, power: int, alpha: Fraction) -> Interval:
    """The ends of {p : (N+1) C(N, k) p^power (1-p)^(N-k) > alpha}."""
    misses = visits - hits
    low, high = _lower_end(hits, visits, power, misses, alpha), _lower_end(hits, visits, misses, power, alpha)
    return Fraction(low, _GRID), 1 - Fraction(high, _GRID)


def _lower_end(hits: int, visits: int, rising: int, falling: int, alpha: Fraction) -> int:
    """The last grid point below the set with p^rising (1-p)^falling, which is an interval around that term's peak."""
    if rising == 0:
        return 0
    degree = rising + falling
    constant = arb(visits + 2).lgamma() - arb(hits + 1).lgamma() - arb(visits - hits + 1).lgamma()
    constant -= degree * arb(_GRID).log() + arb(exact(alpha)).log()

    def is_inside(point: int) -> bool:
        margin = constant + rising * arb(point).log() + falling * arb(_GRID - point).log()
        if margin > 0 or margin < 0:
            return bool(margin > 0)
        likelihood = (visits + 1) * fmpz.bin_uiui(visits, hits) * fmpz(point) ** rising * fmpz(_GRID - point) ** falling
        return bool(likelihood * alpha.denominator > alpha.numerator * fmpz(_GRID) ** degree)

    return bisect.bisect_left(range(1, min(_GRID * rising // degree, _GRID - 1) + 1), True, key=is_inside)
