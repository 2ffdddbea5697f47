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

import numpy as np

from ltlcert.base import progress
from ltlcert.base.arrays import Array, Floats, Ints, gather, ints, marked, where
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


class Elimination:
    """An order of the states, and the cells that the factors fill for any policy whose edges are among `entries`.

    After the cells of the `pattern` comes one for each line, which holds its chance of reaching an exit.
    """

    def __init__(self, equations: Equations, entries: Ints, most_work: int = UNLIMITED) -> None:
        size = equations.mdp.state_count
        sources, targets = equations.entry_state.take(entries), equations.mdp.target.take(entries)
        is_inner = targets < size
        work, sparse, source, target = _order(size, sources[is_inner], targets[is_inner], most_work)
        if max(work, (size - len(sparse)) ** 3 // 3) > most_work:
            raise TooDearError
        _check_cells(size, len(source) + size + (size - len(sparse)) ** 2)
        self.order = np.concatenate([sparse, where(~marked(size, sparse))])
        self.position = position = np.arange(size + equations.exits + equations.has_reward, dtype=np.int32)
        position[self.order] = np.arange(size)

        # A cell is its line times the size, plus its column.
        line, column = position.take(source), position.take(target)
        lines = np.arange(size + 1, dtype=np.int64) * size
        dense = np.add.outer(lines[len(sparse) : -1], np.arange(len(sparse), size)).ravel()
        filled = (lines.take(line) + column)[np.minimum(line, column) < len(sparse)]
        diagonal = lines[:-1] + np.arange(size)
        cells = np.sort(np.concatenate([filled, diagonal[: len(sparse)], dense]))
        first = cells.searchsorted(lines)
        self.pattern = (ints(first), ints(cells.searchsorted(diagonal)), ints(cells % size))
        line, column = position.take(sources), position.take(targets)
        self.cell_of_entry = np.zeros(len(equations.mdp.target), np.int32)
        self.cell_of_entry[entries] = np.where(
            is_inner, cells.searchsorted(lines.take(line) + column), len(cells) + line
        )

        # About how many operations it takes to factor the lines up to each.
        so_far = ((first[1:] - first[:-1]) ** 2 // 3).cumsum()
        self.work = int(so_far[-1])
        self._cuts = so_far.searchsorted(np.arange(_WORK_BETWEEN_REPORTS, self.work, _WORK_BETWEEN_REPORTS)).tolist()

    def batches(self) -> Iterator[tuple[int, int]]:
        """Ranges of lines that take about equal work."""
        ranges = itertools.pairwise([0, *self._cuts, len(self.order)])
        return progress.track(ranges, f"factoring {len(self.order):,} equations", len(self._cuts) + 1)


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
        self.rows = policy.take(self.order)
        self.first_entry, self.entries = gather(mdp.first_entry, self.rows)

    @functools.cached_property
    def floats(self) -> tuple[Floats, Floats]:
        """The factors, and each line's chance of leaking."""
        factors = self._matrix(self.equations.chance.take(self.entries))
        if not all(sparse_lu.factor_floats(*self.pattern, *factors, *lines) for lines in self.elimination.batches()):
            raise OutOfRangeError
        return factors

    @functools.cached_property
    def steps(self) -> float:
        """The longest expected time to leak."""
        return float(self.expected(np.ones(len(self.rows))).max())

    def expected(self, gain: Floats) -> Floats:
        """The expected sum of the states' gains until the chain leaks. States are in the order of elimination."""
        total, (rate, _) = gain.copy(), self.floats
        sparse_lu.substitute_forward(*self.pattern, rate, total)
        sparse_lu.substitute_back(*self.pattern, rate, total)
        return total

    @functools.cached_property
    def modular(self) -> Ints | None:
        """The factors modulo the prime of the equations, or None if it divides a pivot."""
        prime, matrix = self.equations.radix.base, self._matrix(self.equations.residues(self.entries).astype(np.int64))
        rate, leak = (ints((part + prime // 2) % prime - prime // 2) for part in matrix)
        is_done = all(factor_modulo(*self.pattern, prime, rate, leak, *lines) for lines in self.elimination.batches())
        return rate if is_done else None

    def _matrix(self, numbers: Array) -> tuple[Array, Array]:
        """The entries' numbers, added up by cell and by the state from which they leak."""
        cells = len(self.pattern[2])
        sums = np.zeros(cells + len(self.rows), numbers.dtype)
        np.add.at(sums, self.elimination.cell_of_entry.take(self.entries), numbers)
        return sums[:cells], sums[cells:]


def _order(size: int, source: Ints, target: Ints, most_work: int) -> tuple[int, Ints, Ints, Ints]:
    room = 4 << len(source).bit_length()
    while True:
        _check_cells(size, room)
        if found := sparse_lu.markowitz_order(size, source, target, room, most_work):
            return found
        progress.report(f"ordering {size:,} equations")
        room *= 4


def _check_cells(size: int, cells: int) -> None:
    if cells > _MOST_CELLS:
        hint = "the sound engine iterates instead, where that converges: try --engine sound"
        raise LimitError(f"the equations of an SCC of {size:,} states are too dense to solve", hint=hint)
