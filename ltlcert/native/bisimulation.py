"""The loops of `solve/bisimulation.py`: colour refinement by hashes, and the exact check of its guess.

`reward_id` numbers the reward of each row, and is 0 for a free one.
"""

import cython
import numpy as np

from ltlcert.base.arrays import Array, Ints
from ltlcert.native._table import sort_first
from ltlcert.native._types import (
    Flag,
    Int,
    IntBuffer,
    IntView,
    LongBuffer,
    Word,
    WordBuffer,
    WordView,
    poll,
    wide,
    word,
)

_MOST_ROUNDS = cython.declare(cython.int, 400)
_FEW_ROWS = cython.declare(cython.int, 12)
_FIRST_FACTOR = cython.declare(cython.ulonglong, 0x9E3779B97F4A7C15)
_SECOND_FACTOR = cython.declare(cython.ulonglong, 0xBF58476D1CE4E5B9)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _mix(value: Word) -> Word:
    value = word(value)
    value = word((value ^ (value >> 31)) * _FIRST_FACTOR)
    return word((value ^ (value >> 29)) * _SECOND_FACTOR + 1)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _row_colour(
    first_entry: IntView, target: IntView, probability_id: IntView, reward_id: IntView, colour: WordView, row: Int
) -> Word:
    """A hash of the row's reward and its chance of each colour. A free row into one colour has that colour."""
    first: Word = colour[target[first_entry[row]]]
    total: Word = 0
    is_uniform: Flag = True
    if first_entry[row + 1] - first_entry[row] > 1:
        for entry in range(first_entry[row], first_entry[row + 1]):
            is_uniform &= colour[target[entry]] == first
            total += _mix(word(colour[target[entry]]) + word(probability_id[entry]))
    total = first if is_uniform else total
    return word(_mix(word(total) + word(reward_id[row])) if reward_id[row] else total)


@cython.cfunc
@cython.inline
@cython.nogil
def _number_colours(colour: WordView, start: Int, stop: Int, table: IntBuffer, representative: IntBuffer) -> Int:
    """Point each state of the range at the first one of its colour, and count the colours."""
    size = 4
    while size < 2 * (stop - start):
        size *= 2
    for empty in range(size):
        table[empty] = -1
    count = 0
    for state in range(start, stop):
        poll(state)
        slot = wide(colour[state] >> 33) & (size - 1)
        while table[slot] >= 0 and colour[table[slot]] != colour[state]:
            slot = (slot + 1) & (size - 1)
        if table[slot] < 0:
            table[slot] = state
            count += 1
        representative[state] = table[slot]
    return count


def classes(
    first_row: IntView,
    first_entry: IntView,
    target: IntView,
    probability_id: IntView,
    reward_id: IntView,
    first_member: IntView,
    first_of_level: IntView,
    by_level: IntView,
) -> tuple[Array, Ints]:
    """The colour of each state, and the first state of that colour, which is its representative.

    The states of an SCC that are d steps from leaving it form level `start + d`, where `start` is its first member.
    """
    count = len(first_row) - 1
    colour: WordBuffer = np.zeros(count, np.uint64)
    fresh: WordBuffer = np.zeros(count, np.uint64)
    seen: WordBuffer = np.zeros(_FEW_ROWS, np.uint64)
    table: IntBuffer = np.empty(4 * count + 4, np.int32)
    representative: IntBuffer = np.empty(count, np.int32)
    steps = 0
    with cython.nogil:
        for state in range(first_member[0]):
            colour[state] = _mix(_mix(state + 1))
        for component in range(len(first_member) - 1):
            start, stop = wide(first_member[component]), wide(first_member[component + 1])
            colours = 0
            for round_number in range(_MOST_ROUNDS + 1):
                level = start
                while first_of_level[level] < stop:
                    for place in range(first_of_level[level], first_of_level[level + 1]):
                        steps += 1
                        poll(steps)
                        state = by_level[place]
                        total, distinct = word(colour[state]), 0
                        for row in range(first_row[state], first_row[state + 1]):
                            row_colour = _row_colour(first_entry, target, probability_id, reward_id, colour, row)
                            is_new: Flag = True
                            for index in range(min(distinct, _FEW_ROWS)):
                                is_new &= seen[index] != row_colour
                            if is_new:
                                seen[min(distinct, _FEW_ROWS - 1)] = row_colour
                                distinct += 1
                                total += _mix(row_colour)
                        fresh[place] = _mix(total)
                        # In two steps, because mypy takes minutes and gigabytes over an index nested four deep.
                        entry: Int = first_entry[first_row[state]]
                        only = colour[target[entry]]
                        if stop - start == 1 and distinct == 1 and seen[0] == only:
                            fresh[place] = only
                    for place in range(first_of_level[level], first_of_level[level + 1]):
                        colour[by_level[place]] = fresh[place]
                    level += 1
                if stop - start == 1:
                    break
                # Counting colours costs half as much as a round, so later it is done in every fourth, and in the last.
                if round_number > 12 and round_number % 4:
                    continue
                before, colours = colours, _number_colours(colour, start, stop, table, representative)
                if colours == before:
                    break
                if round_number == _MOST_ROUNDS:
                    for state in range(start, stop):
                        colour[state] = _mix(_mix(state + 1))
            if stop - start > 1:
                # A colour tells only of the states nearby, so an SCC that differs further on may have it too.
                palette: Word = 0
                for state in range(start, stop):
                    if representative[state] == state:
                        palette += word(colour[state])
                for state in range(start, stop):
                    colour[state] = _mix(word(colour[state]) + palette)
        _number_colours(colour, 0, count, table, representative)
    return np.asarray(colour), np.asarray(representative)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(-1)
def _sorted_row(
    first_entry: IntView, target: IntView, probability_id: IntView, representative: IntView, row: Int, keys: LongBuffer
) -> Int:
    """Write the row's (class, probability) pairs to `keys` in order, and count them. One class gives one."""
    size = first_entry[row + 1] - first_entry[row]
    for index in range(size):
        entry = first_entry[row] + index
        keys[index] = (wide(representative[target[entry]]) << 32) + wide(probability_id[entry]) + 1
    sort_first(keys, size)
    if keys[0] >> 32 == keys[size - 1] >> 32:
        keys[0] = keys[0] >> 32 << 32
        return 1
    return size


def matching_rows(
    first_row: IntView,
    first_entry: IntView,
    target: IntView,
    probability_id: IntView,
    reward_id: IntView,
    colour: WordView,
    representative: IntView,
) -> Array | None:
    """For each row, the first equal one of its state's representative, or -1 if its state only passes on.

    None if some state and its representative do not have the same rows.
    """
    longest = np.diff(first_entry).max(initial=1)
    keys: LongBuffer = np.empty(longest, np.int64)
    other_keys: LongBuffer = np.empty(longest, np.int64)
    row_colour: WordBuffer = np.empty(len(first_entry) - 1, np.uint64)
    matches: IntBuffer = np.full(len(row_colour), -1, np.int32)
    last_matched_by: IntBuffer = np.full(len(row_colour), -1, np.int32)
    is_alike: Flag = True
    passes_on: Flag
    steps = 0
    with cython.nogil:
        for row in range(len(row_colour)):
            poll(row)
            row_colour[row] = _row_colour(first_entry, target, probability_id, reward_id, colour, row)
        for state in range(len(colour)):
            first = wide(representative[state])
            passes_on = first != state and first_row[state] < first_row[state + 1]
            for entry in range(first_entry[first_row[state]], first_entry[first_row[state + 1]]):
                passes_on &= representative[target[entry]] == first
            for row in range(first_row[state], first_row[state + 1]):
                passes_on &= reward_id[row] == 0
            if passes_on:
                continue
            is_alike &= first == state or first_row[state] < first_row[state + 1]
            for row in range(first_row[state], first_row[state + 1]):
                steps += 1
                poll(steps)
                match = wide(first_row[first])
                while match < first_row[first + 1] and row_colour[match] != row_colour[row]:
                    match += 1
                if match == first_row[first + 1]:
                    is_alike = False
                    break
                matches[row], last_matched_by[match] = match, state
                if match != row:
                    is_alike &= reward_id[match] == reward_id[row]
                    size = _sorted_row(first_entry, target, probability_id, representative, row, keys)
                    is_alike &= size == _sorted_row(
                        first_entry, target, probability_id, representative, match, other_keys
                    )
                    for index in range(size):
                        is_alike = is_alike and keys[index] == other_keys[index]
            for row in range(first_row[first], first_row[first + 1]):
                is_alike = is_alike and matches[row] >= 0 and last_matched_by[matches[row]] == state
            if not is_alike:
                break
    return np.asarray(matches) if is_alike else None
