"""Exact values as whole numbers over one denominator, so that a step of a deadline needs no gcd for each state.

On a lake that slips one time in ten, the denominator is 10^k after k steps. The numerators are kept as lines of 32-bit
limbs, the lowest first, while they pass from one compiled sweep to the next.
"""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
from flint import fmpz

from ltlcert.base.arrays import Array, objects
from ltlcert.base.numbers import ONE
from ltlcert.product.arithmetic import over_one_denominator


class Whole:
    """numpy takes it for the array of its rationals. `given` is the numerators, or a table of their limbs.

    Where no short denominator is common to the values, the numerators are rationals, and `is_whole` is false.
    """

    def __init__(self, given: Array, denominator: fmpz, *, is_whole: bool = True) -> None:
        self._given, self.denominator, self.is_whole = given, denominator, is_whole

    def __len__(self) -> int:
        return len(self._given)

    def __array__(self, *_: Any, **__: Any) -> Array:
        return self._rationals

    @functools.cached_property
    def _rationals(self) -> Array:
        return self.numerators * ONE / self.denominator

    @property
    def numerators(self) -> Array:
        if self._given.ndim == 1:
            return self._given
        return objects([fmpz(int.from_bytes(line.tobytes(), "little")) for line in self._given.astype("<u4")])

    @property
    def limbs(self) -> Array:
        """No value is above 1, so each fits as many limbs as the denominator."""
        if self._given.ndim == 2:
            return self._given
        count = limb_count(self.denominator)
        packed = b"".join([int(numerator).to_bytes(4 * count, "little") for numerator in self._given])
        return np.frombuffer(packed, "<u4").reshape(-1, count).astype(np.uint32)


Outputs = Array | Whole


def limb_count(number: fmpz) -> int:
    return (number.bit_length() + 31) // 32


def whole(values: Outputs) -> Whole:
    if isinstance(values, Whole):
        return values
    common = over_one_denominator(values)
    return Whole(*common) if common else Whole(values, fmpz(1), is_whole=False)


def joined(following: Sequence[Outputs], *, as_limbs: bool) -> Whole:
    """A layer's inputs: 0, 1, and the outputs of each following layer."""
    each = [whole(own) for own in following if len(own)]
    common = functools.reduce(fmpz.lcm, [own.denominator for own in each], fmpz(1))
    each = [
        own
        if own.denominator == common
        else Whole(own.numerators * (common // own.denominator), common, is_whole=own.is_whole)
        for own in (Whole(objects([fmpz(0), fmpz(1)]), fmpz(1)), *each)
    ]
    is_whole = all(own.is_whole for own in each)
    parts = [own.limbs if as_limbs and is_whole else own.numerators for own in each]
    return Whole(np.concatenate(parts), common, is_whole=is_whole)
