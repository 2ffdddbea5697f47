"""Bellman's equations of one SCC in whole numbers, so that a compiled loop can compare a row with a value exactly.

Say that a row of state s stays with chance 1/2, and moves to a and to b with chances 1/3 and 1/6. Its coefficients are
0, 2 and 1. Against values v its advantage is (2·(v[a] − v[s]) + (v[b] − v[s])) / 3: what s gains by playing the row
until it leaves. A policy's values give its own rows the advantage 0, and are optimal if no row does better.

If the row also earns 5, it has the fourth coefficient 30, and 30·u joins the sum. The *unit of reward* u is 1, until a
solver scales all values, to bring them below 1 or to make them whole. The *inputs* of the equations are the values of
the exits, and then u if there are rewards. A table of values has a line for each state, and then one for each input.
"""

import functools
import math
from collections.abc import Callable, Sequence

import numpy as np
from flint import fmpq

from ltlcert.base import progress
from ltlcert.base.arrays import Array, Bools, Floats, Ints, gather, ints, objects, owners, where
from ltlcert.base.numbers import ONE
from ltlcert.model.mdp import Mdp
from ltlcert.model.rewards import Reward
from ltlcert.native.digits import advantages
from ltlcert.solve.linear.digits import FIRST_RADIX, Radix

_PRODUCTS_BETWEEN_REPORTS = 100_000_000
_HUGE = 10**300


class Equations:
    """The targets of `mdp` from its `state_count` on are its exits, which have values but no rows."""

    def __init__(self, mdp: Mdp, exits: int, reward: Reward | None = None, radix: Radix | None = None) -> None:
        self.mdp, self.exits, self.reward, self.radix = mdp, exits, reward, radix or FIRST_RADIX
        self.has_reward = reward is not None
        self.entry_row = owners(mdp.first_entry)
        self.entry_state = mdp.row_state.take(self.entry_row)
        # A row has a term for each entry, and then one for its reward.
        self._first_term = mdp.first_entry + np.arange(mdp.row_count + 1, dtype=np.int32) * self.has_reward
        numbers, number_id, counts = mdp.probabilities, mdp.probability_id, mdp.target != self.entry_state
        if reward is not None:
            number_id = np.insert(number_id, mdp.first_entry[1:], len(numbers) + reward.value_id)
            numbers, counts = [*numbers, *reward.values], np.insert(counts, mdp.first_entry[1:], True)
        self._whole = _whole_numbers(numbers, number_id, self._first_term, counts)
        self._moving = np.delete(self._whole, self._first_term[1:] - 1) if self.has_reward else self._whole
        self._leaving = np.add.reduceat(self._moving, mdp.first_entry[:-1])
        # Each entry's chance, given that the row leaves its state.
        self.chance: Floats = (self._moving / self._leaving.take(self.entry_row)).astype(np.float64)

    @functools.cached_property
    def bits(self) -> Ints:
        """The length of the sum of each row's coefficients."""
        sizes = np.add.reduceat(abs(self._whole), self._first_term[:-1])
        return np.frexp(sizes)[1] if sizes.dtype != object else ints([size.bit_length() for size in sizes])

    @functools.cached_property
    def length(self) -> Ints:
        """The number of digits in each coefficient of a row."""
        return ints(self.radix.length(self.bits))

    @functools.cached_property
    def first_digit(self) -> Array:
        """Where each row's coefficients start. They lie one after another."""
        return np.append(0, np.cumsum(self.length * np.diff(self._first_term).astype(np.int64)))

    def inputs(self, exits: Sequence[fmpq]) -> list[fmpq]:
        return [*exits, ONE] if self.has_reward else list(exits)

    @functools.cached_property
    def coefficient(self) -> Ints:
        digits = np.empty(self.first_digit[-1], np.int32)
        for length in sorted(set(self.length.tolist())):
            whole = self._whole[gather(self._first_term, where(self.length == length))[1]]
            lines = self.radix.to_digits(whole.astype(object) if length > 2 else whole, length)
            digits[np.repeat(self.length == length, np.diff(self.first_digit))] = lines.ravel()
        return digits

    @functools.cached_property
    def earned(self) -> Floats:
        """What each row earns until it leaves its state, cut off at a huge size."""
        if not self.has_reward:
            return np.zeros(self.mdp.row_count)
        earned = self._whole[self._first_term[1:] - 1]
        if earned.dtype == object:
            earned = earned.clip(self._leaving * -_HUGE, self._leaving * _HUGE)
        return (earned / self._leaving).astype(np.float64)

    @functools.cached_property
    def steepest(self) -> float:
        """By how much a row can magnify an error in the values."""
        return 1 + 2 * float(abs(self.earned).max())

    def residues(self, entries: Ints) -> Ints:
        """The entries' coefficients modulo the prime."""
        row = self.entry_row[entries]
        return self.coefficient[self.first_digit[row] + (entries - self.mdp.first_entry[row]) * self.length[row]]

    def whole_advantages(self, values_of: Callable[[Ints], Array], rows: Ints) -> Array:
        """A positive multiple of each row's advantage. `values_of` gives the whole numbers of some lines."""
        mdp = self.mdp
        first, entries = gather(mdp.first_entry, rows)
        rise = values_of(mdp.target[entries]) - np.repeat(values_of(mdp.row_state[rows]), np.diff(first))
        sums = np.add.reduceat(rise * self._moving[entries].astype(object), first[:-1])
        if self.has_reward:
            unit = values_of(ints([mdp.state_count + self.exits]))
            sums += unit * self._whole[self._first_term[rows + 1] - 1].astype(object)
        return sums

    def advantages(self, values: Ints, rows: Ints, bonus: Ints | None = None) -> Floats:
        """The advantages of rows against fixed-point values, with `bonus` added. Their signs are exact.

        Their sizes are right to a relative 1e-14, or are below `SMALLEST`.
        """
        mdp, radix, count = self.mdp, self.radix, values.shape[1]
        arrays = (mdp.first_entry, mdp.target, mdp.row_state, self.first_digit, self.length, self.coefficient)
        bonus = np.zeros(count, np.int32) if bonus is None else bonus
        step = 1 + _PRODUCTS_BETWEEN_REPORTS * mdp.row_count // (count * len(self.coefficient))
        result = np.empty(len(rows))
        for start in progress.track(range(0, len(rows), step), "checking Bellman's equations"):
            part = slice(start, start + step)
            result[part] = advantages(*arrays, self.has_reward, radix.base, radix.unit, values, bonus, rows[part])
        with np.errstate(over="ignore"):
            return result / self._leading[rows]

    @functools.cached_property
    def _leading(self) -> Floats:
        """The sum of the coefficients of each row's entries, as a fixed-point number of the row's length."""
        base = np.array(self.radix.base, self._leaving.dtype)
        leading = self._leaving / base ** (self.length - 1).astype(self._leaving.dtype)
        return leading.astype(np.float64).clip(1 / _HUGE)


def _whole_numbers(numbers: Sequence[fmpq], number_id: Ints, first_term: Ints, counts: Bools) -> Array:
    """The least whole numbers in the proportions of each row's terms, which are int64 where they fit.

    A self-loop is no term that `counts`, and gets 0.
    """
    starts, row = first_term[:-1], owners(first_term)
    above, below = [int(number.p) for number in numbers], [int(number.q) for number in numbers]
    common = functools.reduce(lambda known, new: known if known >> 53 else math.lcm(known, new), below, 1)
    scaled = [numerator * (common // denominator) for numerator, denominator in zip(above, below, strict=True)]
    if max(common, *map(abs, scaled)) >> 53:
        denominators = np.where(counts, objects(below)[number_id], 1)
        whole = objects(above)[number_id] * (np.lcm.reduceat(denominators, starts)[row] // denominators)
    else:
        whole = np.array(scaled, np.int64).take(number_id)
    whole[~counts] = 0
    whole //= np.gcd.reduceat(whole, starts).take(row)
    return whole if np.add.reduceat(abs(whole), starts).max() >> 53 else whole.astype(np.int64)
