"""Rewards: an exact number for each row, that is, for each (state, action), with each distinct number stored once."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from flint import fmpq

from ltlcert.base.arrays import Bools, Ints, ints


@dataclass(frozen=True, eq=False)
class Reward:
    """Row r earns `values[value_id[r]]`, which may be negative. Some of the values may be earned by no row.

    If a model's source gives rewards to states too, `of_states` has those, by state. The rows include them.
    """

    value_id: Ints
    values: Sequence[fmpq]
    of_states: "Reward | None" = None

    def __getitem__(self, row: int) -> fmpq:
        return self.values[self.value_id[row]]

    @property
    def is_earned(self) -> Bools:
        """Which rows earn something other than 0."""
        return np.array([bool(value) for value in self.values], np.bool_)[self.value_id]

    @property
    def is_negative(self) -> Bools:
        """Which rows earn less than 0."""
        return np.array([value < 0 for value in self.values], np.bool_)[self.value_id]

    @property
    def is_positive(self) -> Bools:
        """Which rows earn more than 0."""
        return np.array([value > 0 for value in self.values], np.bool_)[self.value_id]

    def __neg__(self) -> "Reward":
        return Reward(self.value_id, [-value for value in self.values], self.of_states and -self.of_states)

    def of_rows(self, rows: Ints) -> "Reward":
        return Reward(ints(self.value_id[rows]), self.values)

    def of_actions(self, row_state: Ints) -> "Reward":
        """What each row earns beyond the reward of its state."""
        return added(self, -self.of_states.of_rows(row_state)) if self.of_states else self

    def reordered(self, rows: Ints, states: Ints) -> "Reward":
        return Reward(ints(self.value_id[rows]), self.values, self.of_states and self.of_states.of_rows(states))


Rewards = Mapping[str, Reward]


def reward_of(values: Iterable[fmpq]) -> Reward:
    """From one value for each row."""
    known: dict[tuple[int, int], int] = {}
    value_id = ints([known.setdefault((int(value.p), int(value.q)), len(known)) for value in values])
    return Reward(value_id, [fmpq(*pair) for pair in known])


def added(one: Reward, other: Reward) -> Reward:
    """Such as the rewards of the states, given to each of their rows, and those of the actions."""
    pairs, value_id = np.unique(one.value_id.astype(np.int64) * len(other.values) + other.value_id, return_inverse=True)
    halves = (divmod(pair, len(other.values)) for pair in pairs.tolist())
    return Reward(ints(value_id), [one.values[first] + other.values[second] for first, second in halves])
