"""The bare decision process: states own rows, and rows own entries."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from flint import fmpq

from ltlcert.base.arrays import Floats, Ints, ints, offsets, owners
from ltlcert.base.numbers import approximate


@dataclass(frozen=True, eq=False, repr=False)
class Mdp:
    """Compressed sparse rows. Entry e leads to `target[e]` with probability `probabilities[weight[e]]`.

    Every row has at least one entry, all positive, and they sum to exactly 1. All arrays are int32.
    """

    first_row: Ints
    first_entry: Ints
    target: Ints
    weight: Ints
    probabilities: Sequence[fmpq]

    @property
    def state_count(self) -> int:
        return len(self.first_row) - 1

    @property
    def row_count(self) -> int:
        return len(self.first_entry) - 1

    @functools.cached_property
    def row_state(self) -> Ints:
        return owners(self.first_row)

    @functools.cached_property
    def longest_row(self) -> int:
        return int(np.diff(self.first_entry).max())

    @functools.cached_property
    def chances(self) -> Floats:
        """Each entry's probability as the nearest float."""
        return np.array([approximate(value) for value in self.probabilities], np.float64)[self.weight]

    def rows(self, state: int) -> range:
        return range(self.first_row[state], self.first_row[state + 1])

    def successors(self, row: int) -> list[int]:
        return self.target[self.first_entry[row] : self.first_entry[row + 1]].tolist()

    def entries(self, row: int) -> list[tuple[int, fmpq]]:
        """The successors of one row, with their probabilities."""
        span = slice(self.first_entry[row], self.first_entry[row + 1])
        pairs = zip(self.target[span].tolist(), self.weight[span].tolist(), strict=True)
        return [(target, self.probabilities[weight]) for target, weight in pairs]


def pack_rows(rows: Iterable[Mapping[int, fmpq]]) -> tuple[Ints, Ints, Ints, list[fmpq]]:
    """`first_entry`, `target`, `weight` and `probabilities` for rows given as maps. Zeros are dropped."""
    lengths: list[int] = []
    targets: list[int] = []
    weights: list[int] = []
    probabilities: list[fmpq] = []
    known: dict[tuple[int, int], int] = {}
    for row in rows:
        before = len(targets)
        for target, probability in row.items():
            if probability:
                # Hashing the two integers is several times faster than hashing the fraction.
                weight = known.setdefault((int(probability.p), int(probability.q)), len(known))
                if weight == len(probabilities):
                    probabilities.append(probability)
                targets.append(target)
                weights.append(weight)
        lengths.append(len(targets) - before)
    return offsets(lengths), ints(targets), ints(weights), probabilities
