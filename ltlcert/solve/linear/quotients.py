"""Quotients of long whole numbers as floats and as `Fraction`s, without a slow gcd for each."""

import functools
import math
from collections.abc import Sequence
from fractions import Fraction

from flint import fmpz

from ltlcert.base.numbers import coprime_fraction


def fractions_over(numerators: Sequence[fmpz], below: fmpz) -> list[Fraction]:
    """The fractions of many numerators over one denominator.

    A factor that `below` shares with a numerator also divides the product of them all. So one long gcd finds all
    that can cancel, which is seldom much, and each numerator needs only a short one.
    """
    product = fmpz(1)
    for above in numerators:
        product = product * above % below
    shared, reduced = product.gcd(below), functools.cache(lambda factor: int(below // factor))
    return [coprime_fraction(above // (factor := shared.gcd(above)), reduced(factor)) for above in numerators]


def float_quotient(above: fmpz, below: fmpz) -> float:
    """The nearest float, which may be infinite. `below` is positive."""
    try:
        return int(above) / int(below)
    except OverflowError:
        return math.inf if above > 0 else -math.inf
