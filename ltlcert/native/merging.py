"""Arithmetic on arrays of ids, which stand for numbers or names. Python works out each distinct pair once."""

import cython
import numpy as np

from ltlcert.base.arrays import Ints
from ltlcert.native._table import Answer, Memo, sort_first
from ltlcert.native._types import Int, IntBuffer, IntView, LongBuffer, poll, wide


def combine(items: IntBuffer, first: IntView, others: IntView, neutral: Int, answer: Answer) -> None:
    """Replace each item by the answer for it and the id of its group in `others`."""
    memo: Memo = Memo([answer], 2)
    with cython.nogil:
        for group in range(len(others)):
            poll(group)
            other: Int = others[group]
            if other != neutral:
                for index in range(first[group], first[group + 1]):
                    items[index] = other if items[index] == neutral else memo.of_pair(0, items[index], other)


def folded(first: IntView, items: IntView, answer: Answer) -> Ints:
    """The items of each group, combined from the left. No group is empty."""
    memo: Memo = Memo([answer], 2)
    totals: IntBuffer = np.empty(len(first) - 1, np.int32)
    with cython.nogil:
        for group in range(len(totals)):
            poll(group)
            totals[group] = items[first[group]]
            for index in range(first[group] + 1, first[group + 1]):
                totals[group] = memo.of_pair(0, totals[group], items[index])
    return np.asarray(totals)


def merge_entries(first: IntBuffer, target: IntBuffer, chance: IntBuffer, add: Answer) -> None:
    """Sort each row by its targets, and add up the chances of equal ones. The rows move up, and `first` with them."""
    memo: Memo = Memo([add], 2)
    row: LongBuffer = np.empty(np.diff(first).max(), np.int64)
    start: Int = 0
    end: Int = 0
    with cython.nogil:
        for group in range(len(first) - 1):
            poll(group)
            length: Int = first[group + 1] - start
            for index in range(length):
                row[index] = wide(target[start + index]) << 32 | wide(chance[start + index])
            sort_first(row, length)
            for index in range(length):
                if index and row[index] >> 32 == target[end - 1]:
                    chance[end - 1] = memo.of_pair(0, chance[end - 1], row[index] & 0x7FFF_FFFF)
                else:
                    target[end], chance[end] = row[index] >> 32, row[index] & 0x7FFF_FFFF
                    end += 1
            start += length
            first[group + 1] = end
