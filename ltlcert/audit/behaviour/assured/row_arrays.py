"""Many uncertain rows in arrays, so that the adversary replies to all of them at once."""

import itertools
from collections.abc import Sequence

import numpy as np

from ltlcert.audit.behaviour.assured.uncertain_row import WholeIntervals
from ltlcert.base.arrays import Array, Floats, Ints, gather, ints, offsets, owners


class RowArrays:
    """Compressed sparse rows. An entry's *weight* is its probability times the `total` of its row.

    What a row loses at once is one more entry, whose target is `lost`.
    """

    def __init__(self, rows: Sequence[WholeIntervals], successors: Sequence[Sequence[int]], lost: int) -> None:
        targets = [[*listed, lost] if row.lost else listed for row, listed in zip(rows, successors, strict=True)]
        self.first_entry, self.target = offsets(list(map(len, targets))), ints([*itertools.chain(*targets)])
        # Sums over all rows must fit too.
        kind = np.int64 if max(row.total for row in rows) * len(self.target) < 2**63 else object
        self._low = np.array([low for row in rows for low in row.low + (row.lost,) * (row.lost > 0)], kind)
        self._room = np.array([room for row in rows for room in row.room + (0,) * (row.lost > 0)], kind)
        self._spare = np.array([row.spare for row in rows], kind)
        self.total = np.array([row.total for row in rows], kind)

    def least_chances(self) -> Floats:
        return (self._low / self.total[owners(self.first_entry)]).astype(np.float64)

    def worst(self, rows: Ints, rank: Array) -> Array:
        """The weights that `IntervalRow.worst` gives the entries of these rows. `rank` orders the targets by value."""
        first_entry, entries = gather(self.first_entry, rows)
        row = owners(first_entry)
        order = np.argsort(row * np.int64(len(rank)) + rank[self.target[entries]], kind="stable")
        room = self._room[entries[order]]
        before = np.cumsum(room) - room
        left = (self._spare[rows] + before[first_entry[:-1]])[row] - before
        weights = self._low[entries]
        weights[order] += np.minimum(np.maximum(left, 0), room)
        return weights

    def expected(self, rows: Ints, values: Array, rank: Array) -> Array:
        """Each row's least expected value. If the values are whole numbers, it is multiplied by the row's total."""
        (first_entry, entries), weights = gather(self.first_entry, rows), self.worst(rows, rank)
        if values.dtype != object:
            weights = (weights / self.total[rows][owners(first_entry)]).astype(np.float64)
        return np.add.reduceat(weights * values[self.target[entries]], first_entry[:-1])


def ranks(values: Array) -> Array:
    """Each value's place in rising order."""
    return np.argsort(np.argsort(values, kind="stable"))
