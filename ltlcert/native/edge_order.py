"""The order in which Storm has the edges of a JANI location, which gives states and unnamed choices their numbers.

Goal files, policies and certificates hold those numbers, so the order is kept. After adding each edge, Storm sorts them
all by their actions, with the introsort of GCC's C++ library. That is not stable: from 17 edges on, it shuffles ties.
"""

import cython
import numpy as np

from ltlcert.base.arrays import Ints
from ltlcert.native._types import Int, IntView, LongBuffer, poll, wide


def edge_order(actions: IntView) -> Ints:
    """The indices of the edges, sorted by their `actions`."""
    # An edge has its action in the upper half, and only that is compared.
    edges: LongBuffer = np.empty(len(actions), np.int64)
    with cython.nogil:
        for count in range(1, len(actions) + 1):
            poll(256 * count - 1)
            edges[count - 1] = wide(actions[count - 1]) << 32 | (count - 1)
            depth: Int = 0
            while count >> (depth + 1):
                depth += 1
            _quicksort(edges, 0, count, 2 * depth)
            for index in range(1, count):
                while index and edges[index - 1] >> 32 > edges[index] >> 32:
                    edges[index - 1], edges[index] = edges[index], edges[index - 1]
                    index -= 1
    return (np.asarray(edges) & 0x7FFF_FFFF).astype(np.int32)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _quicksort(edges: LongBuffer, start: Int, end: Int, depth: Int) -> Int:
    """Leave unsorted runs of up to 16. The pivot is the median of the second, the middle and the last edge."""
    while end - start > 16:
        if not depth:
            return _heapsort(edges, start, end - start)
        depth -= 1
        low: Int = start + 1
        middle: Int = (start + end) // 2
        high: Int = end - 1
        if edges[low] >> 32 >= edges[middle] >> 32:
            low, middle = middle, low
        median: Int = middle if edges[middle] >> 32 < edges[high] >> 32 else low
        if median == low and edges[low] >> 32 < edges[high] >> 32:
            median = high
        edges[start], edges[median] = edges[median], edges[start]
        low = start + 1
        while True:
            while edges[low] >> 32 < edges[start] >> 32:
                low += 1
            while edges[start] >> 32 < edges[high] >> 32:
                high -= 1
            if low >= high:
                break
            edges[low], edges[high] = edges[high], edges[low]
            low, high = low + 1, high - 1
        _quicksort(edges, low, end, depth)
        end = low
    return 0


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _heapsort(edges: LongBuffer, start: Int, length: Int) -> Int:
    for top in range(length // 2 - 1, -1, -1):
        _sift(edges, start, length, top)
    for last in range(length - 1, 0, -1):
        edges[start], edges[start + last] = edges[start + last], edges[start]
        _sift(edges, start, last, 0)
    return 0


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _sift(edges: LongBuffer, start: Int, length: Int, top: Int) -> Int:
    """Take the edge at `top` down to a leaf, along the greater children, and then back up to its place."""
    hole: Int = top
    edge: Int = edges[start + top]
    while 2 * hole + 1 < length:
        child: Int = min(2 * hole + 2, length - 1)
        if edges[start + child] >> 32 < edges[start + 2 * hole + 1] >> 32:
            child -= 1
        edges[start + hole], hole = edges[start + child], child
    while hole > top and edges[start + (hole - 1) // 2] >> 32 < edge >> 32:
        edges[start + hole], hole = edges[start + (hole - 1) // 2], (hole - 1) // 2
    edges[start + hole] = edge
    return 0
