"""Find states that must have the same value, because they are bisimilar or only pass on to one another.

Hashes guess the classes: one pass for a state on no cycle, and colour refinement within a component. The guess is
then checked entry by entry, so a collision can cost time but never change a value. If each state has the same rows
into classes as its representative, or leads only into its own class, then the quotient's solution solves the whole.
"""

import numpy as np

from ltlcert.base.arrays import Array, Ints
from ltlcert.base.kernel import kernel
from ltlcert.solve.core import Core

_MOST_ROUNDS = 400
_FEW_ROWS = 12


def representatives(core: Core) -> Ints | None:
    """For each state, the first one of its class; None if the guess was wrong."""
    arrays = (core.mdp.first_row, core.mdp.first_entry, core.mdp.target, core.mdp.weight)
    colour, representative = _classes(*arrays, core.first_member)
    return representative if _is_stable(*arrays, colour, representative) else None


@kernel
def _mix(value: np.uint64) -> np.uint64:
    value = (value ^ (value >> np.uint64(31))) * np.uint64(0x9E3779B97F4A7C15)
    return (value ^ (value >> np.uint64(29))) * np.uint64(0xBF58476D1CE4E5B9) + np.uint64(1)


@kernel
def _row_colour(first_entry: Ints, target: Ints, weight: Ints, colour: Array, row: int) -> np.uint64:
    """A row that leads to one colour has that colour."""
    first = colour[target[first_entry[row]]]
    total, is_uniform = np.uint64(0), True
    if first_entry[row + 1] - first_entry[row] > 1:
        for entry in range(first_entry[row], first_entry[row + 1]):
            is_uniform &= colour[target[entry]] == first
            total += _mix(colour[target[entry]] + np.uint64(weight[entry]))
    return first if is_uniform else total


@kernel
def _number_colours(colour: Array, start: int, stop: int, table: Ints, representative: Ints) -> int:
    """Point each state of the range at the first one of its colour, and count the colours."""
    size = 4
    while size < 2 * (stop - start):
        size *= 2
    for empty in range(size):
        table[empty] = -1
    count = 0
    for state in range(start, stop):
        slot = np.int64(colour[state] >> np.uint64(33)) & (size - 1)
        while table[slot] >= 0 and colour[table[slot]] != colour[state]:
            slot = (slot + 1) & (size - 1)
        if table[slot] < 0:
            table[slot] = state
            count += 1
        representative[state] = table[slot]
    return count


@kernel
def _classes(first_row: Ints, first_entry: Ints, target: Ints, weight: Ints, first_member: Ints) -> tuple[Array, Ints]:
    count = len(first_row) - 1
    colour, fresh, seen = np.zeros(count, np.uint64), np.zeros(count, np.uint64), np.zeros(_FEW_ROWS, np.uint64)
    table, representative = np.empty(4 * count + 4, np.int32), np.empty(count, np.int32)
    for state in range(first_member[0]):
        colour[state] = _mix(_mix(np.uint64(state + 1)))
    for component in range(len(first_member) - 1):
        start, stop = int(first_member[component]), int(first_member[component + 1])
        colours = 0
        for round_number in range(_MOST_ROUNDS + 1):
            for state in range(start, stop):
                total, distinct = colour[state], 0
                for row in range(first_row[state], first_row[state + 1]):
                    own = _row_colour(first_entry, target, weight, colour, row)
                    is_new = True
                    for index in range(min(distinct, _FEW_ROWS)):
                        is_new &= seen[index] != own
                    if is_new:
                        seen[distinct % _FEW_ROWS] = own
                        distinct += 1
                        total += _mix(own)
                fresh[state] = _mix(total)
                only = colour[target[first_entry[first_row[state]]]]
                if stop - start == 1 and distinct == 1 and seen[0] == only:
                    fresh[state] = only
            for state in range(start, stop):
                colour[state] = fresh[state]
            if stop - start == 1:
                break
            before, colours = colours, _number_colours(colour, start, stop, table, representative)
            if colours in (before, stop - start):
                break
            if round_number == _MOST_ROUNDS:
                for state in range(start, stop):
                    colour[state] = _mix(_mix(np.uint64(state + 1)))
    _number_colours(colour, 0, count, table, representative)
    return colour, representative


@kernel
def _sorted_row(first_entry: Ints, target: Ints, weight: Ints, representative: Ints, row: int, keys: Array) -> int:
    """Write the row's (class, probability) pairs to `keys` in order, and count them. One class is one pair."""
    size = first_entry[row + 1] - first_entry[row]
    for index in range(size):
        entry = first_entry[row] + index
        key = (np.int64(representative[target[entry]]) << 32) + weight[entry] + 1
        position = index
        while position and keys[position - 1] > key:
            keys[position] = keys[position - 1]
            position -= 1
        keys[position] = key
    if keys[0] >> 32 == keys[size - 1] >> 32:
        keys[0] = keys[0] >> 32 << 32
        return 1
    return size


@kernel
def _is_stable(
    first_row: Ints, first_entry: Ints, target: Ints, weight: Ints, colour: Array, representative: Ints
) -> bool:
    longest = 1
    row_colour = np.empty(len(first_entry) - 1, np.uint64)
    for row in range(len(row_colour)):
        longest = max(longest, first_entry[row + 1] - first_entry[row])
        row_colour[row] = _row_colour(first_entry, target, weight, colour, row)
    keys, other_keys = np.empty(longest, np.int64), np.empty(longest, np.int64)
    for state in range(len(colour)):
        first = np.int64(representative[state])
        passes_on = first_row[state] < first_row[state + 1]
        for entry in range(first_entry[first_row[state]], first_entry[first_row[state + 1]]):
            passes_on &= representative[target[entry]] == first
        if first == state or passes_on:
            continue
        if first_row[state] == first_row[state + 1]:
            return False
        for one, other in ((np.int64(state), first), (first, np.int64(state))):
            for row in range(first_row[one], first_row[one + 1]):
                match = first_row[other]
                while match < first_row[other + 1] and row_colour[match] != row_colour[row]:
                    match += 1
                if match == first_row[other + 1]:
                    return False
                size = _sorted_row(first_entry, target, weight, representative, row, keys)
                if size != _sorted_row(first_entry, target, weight, representative, match, other_keys):
                    return False
                for index in range(size):
                    if keys[index] != other_keys[index]:
                        return False
    return True
