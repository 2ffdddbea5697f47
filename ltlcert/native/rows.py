"""Single passes over compressed rows: group g has the items from `first[g]` up to `first[g + 1]`."""

import cython
import numpy as np

from ltlcert.base.arrays import Bools, Ints
from ltlcert.native._types import BoolBuffer, Int, IntBuffer, IntView, LongView, poll


def repeating(first: IntView, items: IntView, size: Int) -> Bools:
    """The groups that list an item twice. Items are below `size`."""
    last_group: IntBuffer = np.full(size, -1, np.int32)
    repeats: BoolBuffer = np.zeros(len(first) - 1, np.bool_)
    with cython.nogil:
        for group in range(len(repeats)):
            poll(group)
            for index in range(first[group], first[group + 1]):
                if last_group[items[index]] == group:
                    repeats[group] = True
                last_group[items[index]] = group
    return np.asarray(repeats)


def sums_differ(first: IntView, items: IntView, values: LongView, expected: Int) -> Bools:
    """The groups whose items' values do not sum to `expected`. No sum may overflow."""
    differs: BoolBuffer = np.empty(len(first) - 1, np.bool_)
    with cython.nogil:
        for group in range(len(differs)):
            poll(group)
            total: Int = 0
            for index in range(first[group], first[group + 1]):
                total += values[items[index]]
            differs[group] = total != expected
    return np.asarray(differs)


def occurrences(first: IntView, items: IntView, size: Int) -> Ints:
    """For each item, 0 if its group lists it once, and else which time this is, from 1. Items are below `size`."""
    last_index: IntBuffer = np.full(size, -1, np.int32)
    times: IntBuffer = np.zeros(len(items), np.int32)
    with cython.nogil:
        for group in range(len(first) - 1):
            poll(group)
            for index in range(first[group], first[group + 1]):
                earlier: Int = last_index[items[index]]
                if earlier >= first[group]:
                    times[earlier] = max(times[earlier], 1)
                    times[index] = times[earlier] + 1
                last_index[items[index]] = index
    return np.asarray(times)


def renumber(items: IntBuffer, size: Int) -> tuple[Ints, Ints]:
    """Number the items anew, in the order in which they first occur. Returns the old number and that place of each."""
    new: IntBuffer = np.full(size, -1, np.int32)
    old: IntBuffer = np.empty(size, np.int32)
    places: IntBuffer = np.empty(size, np.int32)
    count: Int = 0
    with cython.nogil:
        for index in range(len(items)):
            poll(index)
            if new[items[index]] < 0:
                new[items[index]], old[count], places[count] = count, items[index], index
                count += 1
            items[index] = new[items[index]]
    return np.asarray(old)[:count], np.asarray(places)[:count]
