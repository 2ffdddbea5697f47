"""Confidence sets for a probability that is known only from draws: the steps of a log, or an agent's samples.

After k hits in N draws, the set is {p : (N+1) Binomial(k; N, p) > alpha}. The reciprocal of the left side is the
likelihood ratio of a uniform mixture against p, a nonnegative martingale that starts at 1. By Ville's inequality the
true p ever leaves the set with probability at most alpha, so one may look as often as one likes, and stop at will.
"""

import bisect
import functools
from fractions import Fraction

from flint import arb, fmpz

from ltlcert.base.errors import InputError
from ltlcert.base.numbers import Interval, NumberLike, exact, fraction, short_text

_GRID = 10**6


def checked_confidence(confidence: NumberLike) -> Fraction:
    value = exact(confidence)
    if not 0 < value < 1:
        raise InputError(f"the confidence must lie between 0 and 1, not {short_text(value)}")
    return fraction(value)


@functools.lru_cache(maxsize=2**16)
def confidence_set(hits: int, visits: int, alpha: Fraction) -> Interval:
    """The set, with its ends rounded outward to millionths."""
    return Fraction(_lower_end(hits, visits, alpha), _GRID), 1 - Fraction(
        _lower_end(visits - hits, visits, alpha), _GRID
    )


def _lower_end(hits: int, visits: int, alpha: Fraction) -> int:
    """The last grid point below the set, which is an interval around hits/visits."""
    if hits == 0:
        return 0
    misses = visits - hits
    constant = arb(visits + 2).lgamma() - arb(hits + 1).lgamma() - arb(misses + 1).lgamma()
    constant -= visits * arb(_GRID).log() + arb(exact(alpha)).log()

    def is_inside(point: int) -> bool:
        margin = constant + hits * arb(point).log() + misses * arb(_GRID - point).log()
        if margin > 0 or margin < 0:
            return bool(margin > 0)
        likelihood = (visits + 1) * fmpz.bin_uiui(visits, hits) * fmpz(point) ** hits * fmpz(_GRID - point) ** misses
        return bool(likelihood * alpha.denominator > alpha.numerator * fmpz(_GRID) ** visits)

    return bisect.bisect_left(range(1, min(_GRID * hits // visits, _GRID - 1) + 1), True, key=is_inside)
