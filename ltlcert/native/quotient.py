"""The loop of `model/quotient.py`: a counting sort of the kept rows by their node."""

import cython
import numpy as np

from ltlcert.base.arrays import Ints
from ltlcert.native._types import BoolView, Int, IntBuffer, IntView, poll


def quotient(
    first_row: IntView,
    first_entry: IntView,
    target: IntView,
    probability_id: IntView,
    node: IntView,
    count: Int,
    kept: BoolView,
    jump: IntView,
    sure: Int,
) -> tuple[Ints, Ints, Ints, Ints, Ints]:
    """The four arrays of the new MDP, and the origin of each of its rows. `sure` numbers the probability 1."""
    row_at: IntBuffer = np.zeros(count + 2, np.int32)
    entry_at: IntBuffer = np.zeros(count + 2, np.int32)
    with cython.nogil:
        for state in range(len(node)):
            poll(state)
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

    new_first: IntBuffer = np.empty(row_at[count + 1] + 1, np.int32)
    new_first[row_at[count + 1]] = entry_at[count + 1]
    origin: IntBuffer = np.empty(row_at[count + 1], np.int32)
    new_target: IntBuffer = np.empty(entry_at[count + 1], np.int32)
    new_probability_id: IntBuffer = np.empty(entry_at[count + 1], np.int32)
    with cython.nogil:
        for state in range(len(node)):
            poll(state)
            slot = node[state] + 1
            if jump[state] >= 0:
                new_first[row_at[slot]], origin[row_at[slot]] = entry_at[slot], len(kept) + state
                new_target[entry_at[slot]], new_probability_id[entry_at[slot]] = jump[state], sure
                row_at[slot] += 1
                entry_at[slot] += 1
            for row in range(first_row[state], first_row[state + 1]):
                if kept[row]:
                    position = entry_at[slot]
                    new_first[row_at[slot]], origin[row_at[slot]] = position, row
                    for entry in range(first_entry[row], first_entry[row + 1]):
                        new_target[position], new_probability_id[position] = node[target[entry]], probability_id[entry]
                        position += 1
                    row_at[slot] += 1
                    entry_at[slot] = position
    arrays = np.asarray(row_at)[: count + 1], np.asarray(new_first), np.asarray(new_target)
    return *arrays, np.asarray(new_probability_id), np.asarray(origin)
