"""Exact values as numerators over one denominator, so that a step of a deadline needs no gcd for each state.

On a lake that slips one time in ten, the denominator is 10^k after k steps. The numerators are kept as lines of 32-bit
limbs, the lowest first, while they pass from one compiled sweep to the next.
"""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from flint import fmpz

from ltlcert.base.arrays import Array, Bools, Floats, Ints, objects, owners
from ltlcert.base.numbers import ONE
from ltlcert.native.sweep import best_sums
from ltlcert.solve.linear.quotients import float_quotient

# The compiled loop needs the coefficients of an exit to add up to less than this.
LARGEST_SUM = 2**29


class Numerators:
    """A vector of rationals over one `denominator`. `given` is the numerators, or a table of their limbs.

    numpy's functions take the vector as an array of `fmpq`.
    Where no short denominator is common to the values, the numerators are rationals, and `are_whole` is false.
    """

    def __init__(self, given: Array, denominator: fmpz, *, are_whole: bool = True) -> None:
        self._given, self.denominator, self.are_whole = given, denominator, are_whole

    def __len__(self) -> int:
        return len(self._given)

    def __array__(self, *_: Any, **__: Any) -> Array:
        return self._rationals

    @functools.cached_property
    def _rationals(self) -> Array:
        return self.listed * ONE / self.denominator

    @property
    def listed(self) -> Array:
        if self._given.ndim == 1:
            return self._given
        return objects([fmpz(int.from_bytes(line.tobytes(), "little")) for line in self._given.astype("<u4")])

    @property
    def limbs(self) -> Array:
        if self._given.ndim == 2:
            return self._given
        count = (max(self._given).bit_length() + 31) // 32 or 1
        packed = bytearray().join([int(numerator).to_bytes(4 * count, "little") for numerator in self._given])
        return np.frombuffer(packed, "<u4").reshape(-1, count)

    def take(self, items: Ints) -> "Numerators":
        return Numerators(self._given[items], self.denominator, are_whole=self.are_whole)

    def approximate(self) -> Floats:
        if self._given.ndim == 1:
            return floats_of(self._rationals)
        shift = self.denominator.bit_length()
        scale = float_quotient(fmpz(1) << shift, self.denominator)
        return self._given @ np.ldexp(scale, 32 * np.arange(self._given.shape[1]) - shift)


Outputs = Array | Numerators


def items_of(values: Outputs, items: Ints) -> Array:
    """Some of the values. Only these are brought to lowest terms."""
    return np.asarray(values.take(items)) if isinstance(values, Numerators) else values[items]


def floats_of(values: Array) -> Floats:
    """The float nearest to each rational, or infinity if it is too large."""
    return np.array([float_quotient(value.p, value.q) for value in values.tolist()], np.float64)


def over_one_denominator(values: Array) -> tuple[Array, fmpz] | None:
    """The numerators and the denominator, unless that would be much longer than the values' own."""
    listed = values.tolist()
    denominators = [value.q for value in listed]
    common = max(denominators)
    most_bits = 2 * common.bit_length() + 64
    for denominator in denominators:
        if common % denominator:
            common = common.lcm(denominator)
            if common.bit_length() > most_bits:
                return None
    return objects([value.p * (common // q) for value, q in zip(listed, denominators, strict=True)]), common


def numerators_of(values: Outputs) -> Numerators:
    if isinstance(values, Numerators):
        return values
    common = over_one_denominator(values)
    return Numerators(*common) if common else Numerators(values, fmpz(1), are_whole=False)


def joined(vectors: Sequence[Outputs], *, as_limbs: bool) -> Numerators:
    """The vectors laid end to end, over their least common denominator."""
    parts = [numerators_of(vector) for vector in vectors if len(vector)]
    common = functools.reduce(fmpz.lcm, [part.denominator for part in parts])
    parts = [
        part
        if part.denominator == common
        else Numerators(part.listed * (common // part.denominator), common, are_whole=part.are_whole)
        for part in parts
    ]
    are_whole = all(part.are_whole for part in parts)
    if not (as_limbs and are_whole):
        return Numerators(np.concatenate([part.listed for part in parts]), common, are_whole=are_whole)
    tables = [part.limbs for part in parts]
    limbs, start = np.empty((sum(map(len, tables)), max(table.shape[1] for table in tables)), np.uint32), 0
    for table in tables:
        lines = limbs[start : (start := start + len(table))]
        lines[:, : table.shape[1]], lines[:, table.shape[1] :] = table, 0
    return Numerators(limbs, common)


class Sums(NamedTuple):
    """Node i has the exits from `first_exit[i]` on, and each exit is a sum of coefficients times inputs."""

    first_exit: Ints
    first_term: Ints
    source: Ints
    coefficient: Array


def best_numerators(terms: Sums, inputs: Numerators, largest_sum: int | None, maximize: bool) -> tuple[Array, Bools]:
    """The numerator of each node's best exit, listed or in limbs, and which exits attain it.

    `largest_sum` bounds the sum of an exit's coefficients, or is None if they do not suit the compiled loop.
    """
    first_exit, first_term, source, coefficient = terms
    attains = np.zeros(len(first_term) - 1, np.bool_)
    if largest_sum and inputs.are_whole:
        limbs = inputs.limbs
        may_carry = (int(limbs[:, -1].max()) + 1) * largest_sum > 2**32
        sums = np.empty((len(first_exit) - 1, limbs.shape[1] + may_carry), np.uint32)
        best_sums(*terms, largest_sum, limbs, maximize, sums, attains)
        return sums, attains
    if not len(attains):
        return objects([]), attains
    sums = np.add.reduceat(coefficient.astype(object) * inputs.listed[source], first_term[:-1])
    best = (np.maximum if maximize else np.minimum).reduceat(sums, first_exit[:-1])
    return best, sums == best[owners(first_exit)]


def trimmed(sums: Array) -> Array:
    """Numerators without their highest limb, if none needs it."""
    return sums[:, :-1] if sums.ndim == 2 and sums.shape[1] > 1 and not sums[:, -1].any() else sums
