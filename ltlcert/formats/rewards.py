"""What the readers of rewards share: files put rewards on states, rows and transitions, and a model sums them."""

import functools
from collections.abc import Callable, Sequence

import numpy as np

from ltlcert.base.arrays import Ints, owners, where
from ltlcert.base.errors import InputError, warn_ignored
from ltlcert.base.numbers import ZERO
from ltlcert.model.mdp import Mdp
from ltlcert.model.rewards import Reward, Rewards, added, reward_of


def total(of_states: Reward | None, of_rows: Sequence[Reward], row_state: Ints) -> Reward:
    of_states = of_states if of_states and of_states.is_earned.any() else None
    earning = ([of_states.of_rows(row_state)] if of_states else []) + [part for part in of_rows if any(part.values)]
    whole = functools.reduce(added, earning) if earning else Reward(np.zeros(len(row_state), np.int32), [ZERO])
    return Reward(whole.value_id, whole.values, of_states)


def expectation(listed: Mdp, of_entries: Reward) -> Reward:
    """Each row's mean reward. `listed` has the entries as the file lists them, so a row may only nearly sum to 1."""
    starts = listed.first_entry[:-1]
    value_id = of_entries.value_id[starts]
    is_mixed = np.logical_or.reduceat(of_entries.value_id != value_id[owners(listed.first_entry)], starts)
    rows = where(is_mixed)
    pairs = np.column_stack([listed.probability_id, of_entries.value_id])
    known: dict[bytes, int] = {}
    spans = zip(starts[rows].tolist(), listed.first_entry[rows + 1].tolist(), strict=True)
    kinds = [known.setdefault(pairs[start:end].tobytes(), len(known)) for start, end in spans]
    means = []
    for pattern in known:
        indices = memoryview(pattern).cast("i")
        chances = [listed.probabilities[index] for index in indices[::2]]
        earned = (chance * of_entries.values[index] for chance, index in zip(chances, indices[1::2], strict=True))
        means.append(sum(earned, ZERO) / sum(chances, ZERO))
    value_id[rows] = len(of_entries.values) + np.array(kinds, np.int32)
    return reward_of([*of_entries.values, *means]).of_rows(value_id)


def unless_unreadable(read: Callable[[], Rewards]) -> Rewards:
    """For formats whose transitions are of use without their rewards. None is kept, lest one pass for another."""
    try:
        return read()
    except InputError as error:
        warn_ignored("the rewards are", error)
        return {}
