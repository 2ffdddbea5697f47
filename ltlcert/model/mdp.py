"""The bare decision process: states have rows, and rows have entries."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from flint import fmpq

from ltlcert.base.arrays import Floats, Ints, distinct, gather, ints, offsets, owners
from ltlcert.base.numbers import approximate


@dataclass(frozen=True, eq=False, repr=False)
class Mdp:
    """Compressed sparse rows. Entry e leads to `target[e]` with probability `probabilities[probability_id[e]]`.

    Every row has at least one entry, all positive, and they sum to exactly 1. All arrays are int32.
    """

    first_row: Ints
    first_entry: Ints
    target: Ints
    probability_id: Ints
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
        return np.array([approximate(value) for value in self.probabilities], np.float64)[self.probability_id]

    def rows(self, state: int) -> range:
        return range(self.first_row[state], self.first_row[state + 1])

    def successors(self, row: int) -> list[int]:
        return self.target[self.first_entry[row] : self.first_entry[row + 1]].tolist()

    def entries(self, row: int) -> list[tuple[int, fmpq]]:
        """The successors of one row, with their probabilities."""
        span = slice(self.first_entry[row], self.first_entry[row + 1])
        pairs = zip(self.target[span].tolist(), self.probability_id[span].tolist(), strict=True)
        return [(target, self.probabilities[probability_id]) for target, probability_id in pairs]


def without_unused(number_id: Ints, numbers: Sequence[fmpq]) -> tuple[Ints, list[fmpq]]:
    """New ids into a list of just those numbers that are used, so that a part of a model pays for no others."""
    used = distinct(number_id, len(numbers))
    return ints(used.searchsorted(number_id)), [numbers[index] for index in used.tolist()]


def pack_rows(rows: Iterable[Mapping[int, fmpq]]) -> tuple[Ints, Ints, Ints, list[fmpq]]:
    """`first_entry`, `target`, `probability_id` and `probabilities` for rows given as maps. Zeros are dropped."""
    lengths: list[int] = []
    targets: list[int] = []
    probability_ids: list[int] = []
    probabilities: list[fmpq] = []
    known: dict[tuple[int, int], int] = {}
    for row in rows:
        before = len(targets)
        for target, probability in row.items():
            if probability:
                # Hashing the two integers is several times faster than hashing the fraction.
                probability_id = known.setdefault((int(probability.p), int(probability.q)), len(known))
                if probability_id == len(probabilities):
                    probabilities.append(probability)
                targets.append(target)
                probability_ids.append(probability_id)
        lengths.append(len(targets) - before)
    return offsets(lengths), ints(targets), ints(probability_ids), probabilities


def picked_rows(mdp: Mdp, added: Iterable[Mapping[int, fmpq]], picked: Ints) -> tuple[Ints, Ints, Ints, list[fmpq]]:
    """As `pack_rows`, for the `picked` ones of the MDP's rows and the `added` rows, which are numbered after those."""
    first_entry, target, probability_id, probabilities = pack_rows(added)
    first_entry, entries = gather(np.concatenate([mdp.first_entry[:-1], first_entry + len(mdp.target)]), picked)
    target = np.concatenate([mdp.target, target])
    probability_id = np.concatenate([mdp.probability_id, probability_id + len(mdp.probabilities)])
    return first_entry, target[entries], ints(probability_id[entries]), [*mdp.probabilities, *probabilities]
