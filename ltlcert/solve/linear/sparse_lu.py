"""The sparse LU factorization of a policy's Markov chain, in floats and modulo a prime.

To factor is to eliminate states: if a moves to b with chance 1/2, and b to c and to a with chances 1/3 and 2/3, then
without b, a moves to c with chance 1/6. The cheapest states go first (Markowitz's rule), and the rest are taken as
dense. Nothing is subtracted: a's chance of leaving is the sum of its other edges, and not 1 − 1/3. That is the method
of Grassmann, Taksar and Heyman (GTH), whose floats keep their relative accuracy however slowly the chain leaks.

Line i of the factors belongs to state `order[i]`. Before its diagonal it has the chances of reaching earlier states as
they were eliminated, and after it those of the later state that is reached first.
"""

import functools
import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ltlcert.base import progress
from ltlcert.base.arrays import Array, Floats, Ints, gather, ints, marked, owners, where
from ltlcert.base.errors import LimitError
from ltlcert.native import sparse_lu
from ltlcert.native.digits import factor_modulo
from ltlcert.solve.linear.equations import Equations

_WORK_BETWEEN_REPORTS = 100_000_000
UNLIMITED = 2**62
# Cells are numbered in int32, and so many take some tens of gigabytes.
_MOST_CELLS = 2**30


class TooDearError(Exception):
    """The factorization would take more operations than were allowed."""


class OutOfRangeError(Exception):
    """The chain leaks too slowly for the range of floats."""


class FloatFactors(NamedTuple):
    rate: Floats
    leak: Floats


class Elimination:
    """An order of the states, and the cells that the factors fill for any policy whose edges are among `entries`."""

    def __init__(self, equations: Equations, entries: Ints, most_work: int = UNLIMITED) -> None:
        mdp, size = equations.mdp, equations.mdp.state_count
        inner = entries[mdp.target[entries] < size]
        sources, targets = mdp.row_state[equations.entry_row[inner]], mdp.target[inner]
        sparse, source, target = _order(size, sources, targets, most_work)
        if (size - len(sparse)) ** 3 // 3 > most_work:
            raise TooDearError
        _check_cells(size, len(source) + size + (size - len(sparse)) ** 2)
        self.order = np.concatenate([sparse, where(~marked(size, sparse))])
        self.position = position = np.arange(size + equations.exits + equations.has_reward, dtype=np.int32)
        position[self.order] = np.arange(size)

        # A cell is its line times the size, plus its column.
        line, column = position[source].astype(np.int64), position[target]
        lines = np.arange(size + 1, dtype=np.int64) * size
        dense = np.add.outer(lines[len(sparse) : -1], np.arange(len(sparse), size)).ravel()
        filled = (line * size + column)[np.minimum(line, column) < len(sparse)]
        diagonal = lines[:-1] + np.arange(size)
        cells = np.sort(np.concatenate([filled, diagonal[: len(sparse)], dense]))
        self.pattern = (ints(np.searchsorted(cells, lines)), ints(np.searchsorted(cells, diagonal)), ints(cells % size))
        self.cell_of_entry = np.zeros(len(mdp.target), np.int32)
        self.cell_of_entry[inner] = np.searchsorted(cells, lines[position[sources]] + position[targets])

    @functools.cached_property
    def work(self) -> Array:
        """About how many operations it takes to factor the lines up to each."""
        return np.cumsum(np.diff(self.pattern[0]).astype(np.int64) ** 2 // 3)


class Chain:
    """A policy's Markov chain, with its states in the order of elimination, and its factors on demand.

    It finds an order, unless it is given one that is `shared` by several policies. To *leak* is to reach an exit.
    """

    def __init__(
        self, equations: Equations, policy: Ints, most_work: int = UNLIMITED, shared: Elimination | None = None
    ) -> None:
        self.equations, self.policy = equations, policy
        mdp = equations.mdp
        self.elimination = plan = shared or Elimination(equations, gather(mdp.first_entry, policy)[1], most_work)
        self.order, self.position, self.pattern = plan.order, plan.position, plan.pattern
        self.rows = policy[self.order]
        self.first_entry, self.entries = gather(mdp.first_entry, self.rows)
        self.source, self.target = owners(self.first_entry), self.position[mdp.target[self.entries]]
        self._is_inner = self.target < len(policy)
        self._cell = plan.cell_of_entry[self.entries[self._is_inner]]

    @functools.cached_property
    def floats(self) -> FloatFactors:
        factors = FloatFactors(*self._matrix(self.equations.chance[self.entries]))
        if not all(sparse_lu.factor_floats(*self.pattern, *factors, *lines) for lines in self._batches()):
            raise OutOfRangeError
        return factors

    @functools.cached_property
    def steps(self) -> float:
        """The longest expected time to leak."""
        return float(self.expected(np.ones(len(self.rows))).max())

    def expected(self, gain: Floats) -> Floats:
        """The expected sum of the states' gains until the chain leaks. States are in the order of elimination."""
        total = gain.copy()
        sparse_lu.substitute_forward(*self.pattern, self.floats.rate, total)
        sparse_lu.substitute_back(*self.pattern, self.floats.rate, total)
        return total

    @functools.cached_property
    def modular(self) -> Ints | None:
        """The factors modulo the prime of the equations, or None if it divides a pivot."""
        prime, matrix = self.equations.radix.base, self._matrix(self.equations.residues(self.entries))
        rate, leak = (ints((part + prime // 2) % prime - prime // 2) for part in matrix)
        is_done = all(factor_modulo(*self.pattern, prime, rate, leak, *lines) for lines in self._batches())
        return rate if is_done else None

    def _matrix(self, numbers: Array) -> tuple[Array, Array]:
        """The entries' numbers, added up by cell and by the state from which they leak."""
        kind = np.float64 if numbers.dtype == np.float64 else np.int64
        rate, leak = np.zeros(len(self.pattern[2]), kind), np.zeros(len(self.rows), kind)
        np.add.at(rate, self._cell, numbers[self._is_inner].astype(kind))
        np.add.at(leak, self.source[~self._is_inner], numbers[~self._is_inner].astype(kind))
        return rate, leak

    def _batches(self) -> Iterator[tuple[int, int]]:
        """Ranges of lines that take about equal work."""
        work, size = self.elimination.work, len(self.rows)
        cuts = np.searchsorted(work, np.arange(_WORK_BETWEEN_REPORTS, work[-1], _WORK_BETWEEN_REPORTS)).tolist()
        return progress.track(itertools.pairwise([0, *cuts, size]), f"factoring {size:,} equations", len(cuts) + 1)


def _order(size: int, source: Ints, target: Ints, most_work: int) -> tuple[Ints, Ints, Ints]:
    room = 4 << len(source).bit_length()
    while True:
        _check_cells(size, room)
        status, *found = sparse_lu.markowitz_order(size, source, target, room, most_work)
        if status == sparse_lu.TOO_DEAR:
            raise TooDearError
        if status == sparse_lu.ORDERED:
            return found[0], found[1], found[2]
        progress.report(f"ordering {size:,} equations")
        room *= 4


def _check_cells(size: int, cells: int) -> None:
    if cells > _MOST_CELLS:
        hint = "the sound engine iterates instead, where that converges: try --engine sound"
        raise LimitError(f"the equations of an SCC of {size:,} states are too dense to solve", hint=hint)
