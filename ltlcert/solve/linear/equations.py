"""Bellman's equations of one SCC in whole numbers, so that a compiled loop can compare a row with a value exactly.

Say that a row of state s stays with chance 1/2, and moves to a and to b with chances 1/3 and 1/6. Its coefficients are
0, 2 and 1. Against values v its advantage is (2·(v[a] − v[s]) + (v[b] − v[s])) / 3: what s gains by playing the row
until it leaves. A policy's values give its own rows the advantage 0, and are optimal if no row does better.

If the row also earns 5, it gets two more entries: 30 for the exit of value 1, and −30 for that of value 0. They add
30·(1 − v[s]) − 30·(0 − v[s]) = 30 to the sum, so the loops need to know nothing of rewards.
"""

import functools
import math

import numpy as np

from ltlcert.base import progress
from ltlcert.base.arrays import Array, Floats, Ints, gather, ints, objects, owners, where
from ltlcert.model.mdp import Mdp
from ltlcert.native.digits import advantages
from ltlcert.solve.linear.digits import Radix, radices
from ltlcert.solve.reduction import BOTTOM, EARNS

_PRODUCTS_BETWEEN_REPORTS = 100_000_000
_HUGE = 10**300


class Equations:
    """The targets of `mdp` from its `state_count` on are its exits, which have values but no rows.

    `earns` is as for an `Scc`. `given` is the MDP without the negative entries.
    """

    def __init__(self, mdp: Mdp, exits: int, radix: Radix | None = None, earns: bool = False) -> None:
        self.given, self.exits, self.radix, self.earns = mdp, exits, radix or next(radices()), earns
        paying = where(mdp.target == mdp.state_count + EARNS) if earns else ints([])
        self.mdp = mdp = _with_twins(mdp, paying)
        self.entry_row, starts = owners(mdp.first_entry), mdp.first_entry[:-1]
        self.whole = _whole_numbers(mdp, self.entry_row)
        moving = self.whole.copy() if earns else self.whole
        sizes = self._scale = np.add.reduceat(self.whole, starts)
        # What each row earns until it leaves its state, or a huge number.
        self.earned = np.zeros(mdp.row_count)
        if earns:
            twins = paying + np.arange(len(paying))
            moving[twins] = moving[twins + 1] = 0
            self.whole[twins] *= -1
            self._scale, rows = np.add.reduceat(moving, starts), self.entry_row[twins]
            scale = self._scale[rows].astype(object)
            self.earned[rows] = np.minimum(self.whole[twins + 1].astype(object), scale * _HUGE) / scale
        # Each entry's chance, given that the row leaves its state.
        self.chance: Floats = (moving / self._scale[self.entry_row]).astype(np.float64)
        self.bits = np.frexp(sizes)[1] if sizes.dtype != object else ints([size.bit_length() for size in sizes])
        # The coefficients of a row all have `length` digits, and lie one after another from `first_digit`.
        self.length = ints(self.radix.length(self.bits))
        self.first_digit = np.append(0, np.cumsum(self.length * np.diff(mdp.first_entry).astype(np.int64)))

    @functools.cached_property
    def coefficient(self) -> Ints:
        digits = np.empty(self.first_digit[-1], np.int32)
        for length in sorted(set(self.length.tolist())):
            rows = where(self.length == length)
            whole = self.whole[gather(self.mdp.first_entry, rows)[1]]
            own = self.radix.to_digits(abs(whole.astype(object) if length > 2 else whole), length)
            own[whole < 0] *= -1
            digits[np.repeat(self.length == length, np.diff(self.first_digit))] = own.ravel()
        return digits

    @functools.cached_property
    def steepest(self) -> float:
        """By how much a row can magnify an error in the values."""
        return 1 + 2 * float(self.earned.max())

    def residues(self, entries: Ints) -> Ints:
        """The coefficients modulo the prime."""
        row = self.entry_row[entries]
        return self.coefficient[self.first_digit[row] + (entries - self.mdp.first_entry[row]) * self.length[row]]

    def advantages(self, values: Ints, rows: Ints, reward: Ints | None = None) -> Floats:
        """The advantages of rows against fixed-point values, with `reward` added. Their signs are exact.

        Their sizes are right to a relative 1e-14, or are below `SMALLEST`.
        """
        mdp, count = self.mdp, values.shape[1]
        arrays = (mdp.first_entry, mdp.target, mdp.row_state, self.first_digit, self.length, self.coefficient)
        bonus = np.zeros(count, np.int32) if reward is None else reward
        step = 1 + _PRODUCTS_BETWEEN_REPORTS * mdp.row_count // (count * len(self.coefficient))
        result = np.empty(len(rows))
        for start in progress.track(range(0, len(rows), step), "checking Bellman's equations"):
            part = slice(start, start + step)
            result[part] = advantages(*arrays, self.radix.base, self.radix.unit, values, bonus, rows[part])
        with np.errstate(over="ignore"):
            return result / self._leading[rows]

    @functools.cached_property
    def _leading(self) -> Floats:
        """The sum of each row's coefficients, as a fixed-point number of the row's length."""
        base = np.array(self.radix.base, self._scale.dtype)
        leading = self._scale / base ** (self.length - 1).astype(self._scale.dtype)
        return leading.astype(np.float64).clip(1 / _HUGE)


def _with_twins(mdp: Mdp, paying: Ints) -> Mdp:
    """Before each of these entries, one of the same size that leads to the exit of value 0."""
    if not len(paying):
        return mdp
    first_entry = ints(mdp.first_entry + np.searchsorted(paying, mdp.first_entry))
    target, probability_id = (
        np.insert(mdp.target, paying, mdp.state_count + BOTTOM),
        np.insert(mdp.probability_id, paying, mdp.probability_id[paying]),
    )
    return Mdp(mdp.first_row, first_entry, target, probability_id, mdp.probabilities)


def _whole_numbers(mdp: Mdp, entry_row: Ints) -> Array:
    """The least whole numbers in the proportions of each row, with 0 for a self-loop. They are int64 where they fit."""
    starts, moves = mdp.first_entry[:-1], mdp.target != mdp.row_state[entry_row]
    above = objects(int(probability.p) for probability in mdp.probabilities)
    below = objects(int(probability.q) for probability in mdp.probabilities)
    common = functools.reduce(lambda known, new: known if known >> 53 else math.lcm(known, new), below, 1)
    if max(common, *(above * (common // below))) >> 53:
        denominators = np.where(moves, below[mdp.probability_id], 1)
        whole = above[mdp.probability_id] * (np.lcm.reduceat(denominators, starts)[entry_row] // denominators)
    else:
        whole = (above * (common // below)).astype(np.int64)[mdp.probability_id]
    whole[~moves] = 0
    whole //= np.gcd.reduceat(whole, starts)[entry_row]
    return whole if np.add.reduceat(whole, starts).max() >> 53 else whole.astype(np.int64)
