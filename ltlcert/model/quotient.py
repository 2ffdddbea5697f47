"""Merge, drop and renumber the states of a decision process."""

import numpy as np

from ltlcert.base.arrays import Bools, Ints, ints
from ltlcert.base.kernel import kernel
from ltlcert.base.numbers import ONE
from ltlcert.model.mdp import Mdp


def quotient(mdp: Mdp, node: Ints, count: int, kept: Bools, jump: Ints | None = None) -> Mdp:
    """The kept rows, with each state replaced by its node. A row may then list a successor more than once.

    A state with `jump[state] >= 0` gets one more row, which leads surely to that node.
    """
    jumps = np.full(mdp.state_count, -1, np.int32) if jump is None else ints(jump)
    arrays = (mdp.first_row, mdp.first_entry, mdp.target, mdp.weight)
    return Mdp(*_quotient(*arrays, ints(node), count, kept, jumps, len(mdp.probabilities)), [*mdp.probabilities, ONE])


@kernel
def _quotient(
    first_row: Ints,
    first_entry: Ints,
    target: Ints,
    weight: Ints,
    node: Ints,
    count: int,
    kept: Bools,
    jump: Ints,
    sure: int,
) -> tuple[Ints, Ints, Ints, Ints]:
    row_at = np.zeros(count + 2, np.int32)
    entry_at = np.zeros(count + 2, np.int32)
    for state in range(len(node)):
        if jump[state] >= 0:
            row_at[node[state] + 2] += 1
            entry_at[node[state] + 2] += 1
        for row in range(first_row[state], first_row[state + 1]):
            if kept[row]:
                row_at[node[state] + 2] += 1
                entry_at[node[state] + 2] += first_entry[row + 1] - first_entry[row]
    for index in range(count):
        row_at[index + 2] += row_at[index + 1]
        entry_at[index + 2] += entry_at[index + 1]

    new_first = np.empty(row_at[-1] + 1, np.int32)
    new_first[-1] = entry_at[-1]
    new_target = np.empty(entry_at[-1], np.int32)
    new_weight = np.empty(entry_at[-1], np.int32)
    for state in range(len(node)):
        slot = node[state] + 1
        if jump[state] >= 0:
            new_first[row_at[slot]] = entry_at[slot]
            new_target[entry_at[slot]], new_weight[entry_at[slot]] = jump[state], sure
            row_at[slot] += 1
            entry_at[slot] += 1
        for row in range(first_row[state], first_row[state + 1]):
            if kept[row]:
                position = entry_at[slot]
                new_first[row_at[slot]] = position
                for entry in range(first_entry[row], first_entry[row + 1]):
                    new_target[position], new_weight[position] = node[target[entry]], weight[entry]
                    position += 1
                row_at[slot] += 1
                entry_at[slot] = position
    return row_at[:-1], new_first, new_target, new_weight
