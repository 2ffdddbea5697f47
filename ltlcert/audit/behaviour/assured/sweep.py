"""A large layer in which no row waits, such as a step of a deadline: each state takes its best exit.

Exact values are kept as whole numbers over one denominator, so that no state needs a gcd.
"""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Protocol

import numpy as np
from flint import fmpq, fmpz

from ltlcert.audit.behaviour.assured.row_arrays import RowArrays, ranks
from ltlcert.audit.behaviour.assured.uncertain_row import Strategy, UncertainRow, Worth
from ltlcert.base.arrays import Array, Ints, distinct, gather, ints, objects, run_starts, where
from ltlcert.product.regions import FIRST_LAYER, MEETS, Region


class LayerValues(Protocol):
    def at(self, state: int) -> Any: ...


@dataclass(frozen=True, eq=False, slots=True)
class Swept:
    """A value for each state of the model, and then a 0. They are floats, or else whole numbers over `one`."""

    values: Array
    one: fmpz

    def at(self, state: int) -> Any:
        return fmpq(self.values[state], self.one) if self.values.dtype == object else float(self.values[state])


class Sweep(Generic[Worth]):
    """It solves the layers whose exits that leave the goal open are among `rows`, which are in order."""

    def __init__(self, rows: Ints, row_of: Callable[[int], UncertainRow[Worth]], states: int, one: Worth) -> None:
        listed = list(map(row_of, rows.tolist()))
        self._rows, self._states, self._is_exact = rows, states, isinstance(one, fmpq)
        self._arrays = RowArrays([row.whole for row in listed], [row.successors for row in listed], states)

    def solve(self, region: Region, following: Sequence[LayerValues]) -> tuple[Swept, Strategy]:
        """The layer's values, and the first of the best exits of each state of positive value."""
        parts = [(where(region.exit_outcomes == MEETS), self._ones(1), fmpz(1))]
        for outcome, layer in enumerate(following, FIRST_LAYER):
            exits = where(region.exit_outcomes == outcome)
            if len(exits):
                above, below = self._worths(ints(self._rows.searchsorted(region.exit_rows[exits])), layer)
                parts.append((exits, above, below))
        one, worths = _common([below for *_, below in parts]), self._ones(len(region.exit_rows)) * 0
        for exits, above, below in parts:
            worths[exits] = above if below == one else above * (one // below)

        state = region.mdp.row_state[region.exit_rows]
        values, firsts = self._ones(self._states + 1) * 0, run_starts(state)
        values[state[firsts]] = np.maximum.reduceat(worths, firsts)
        best = where((worths == values[state]) & (worths > 0))
        best = best[run_starts(state[best])]
        return _reduced(values, one), dict(zip(state[best].tolist(), region.exit_rows[best].tolist(), strict=True))

    def _worths(self, rows: Ints, layer: LayerValues) -> tuple[Array, fmpz]:
        """The rows' least expected values in the layer that they lead to, over one denominator."""
        arrays, swept = self._arrays, layer if isinstance(layer, Swept) else self._read(layer, rows)
        sums = arrays.expected(rows, swept.values, ranks(swept.values))
        if not self._is_exact:
            return sums, swept.one
        totals, kind = np.unique(arrays.total[rows], return_inverse=True)
        common = _common(totals.tolist())
        return sums * objects(common // total for total in totals.tolist())[kind], swept.one * common

    def _read(self, layer: LayerValues, rows: Ints) -> Swept:
        """The layer's values at the successors of these rows."""
        states = distinct(self._arrays.target[gather(self._arrays.first_entry, rows)[1]], self._states + 1)
        states = states[states < self._states]
        found, values = list(map(layer.at, states.tolist())), self._ones(self._states + 1) * 0
        one = _common([value.q for value in found if self._is_exact])
        values[states] = objects(value.p * (one // value.q) for value in found) if self._is_exact else found
        return Swept(values, one)

    def _ones(self, count: int) -> Array:
        return np.ones(count, object if self._is_exact else np.float64)


def _common(denominators: Sequence[fmpz | int]) -> fmpz:
    return functools.reduce(fmpz.lcm, denominators, fmpz(1))


def _reduced(values: Array, one: fmpz) -> Swept:
    """The same values over their least common denominator, which otherwise would grow even if they are all 0 or 1."""
    factor = one
    for value in values if one > 1 else ():
        if (factor := factor.gcd(value)) == 1:
            break
    return Swept(values // factor, one // factor) if factor > 1 else Swept(values, one)
