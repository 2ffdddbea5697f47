"""Single passes over compressed rows: group g has the items from `first[g]` up to `first[g + 1]`."""

import cython
import numpy as np

from ltlcert.base.arrays import Bools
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
