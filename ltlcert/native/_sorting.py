"""Sorting within a loop, where most lists are a few items long."""

import cython
import numpy as np

from ltlcert.native._types import Int, LongBuffer


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(-1)
def sort_first(items: LongBuffer, length: Int) -> Int:
    """Sort so many of the items. A call to numpy pays only for a long list."""
    if length > 48:
        with cython.gil:
            np.asarray(items)[:length].sort()
        return 0
    for index in range(1, length):
        item: Int = items[index]
        place: Int = index
        while place and items[place - 1] > item:
            items[place] = items[place - 1]
            place -= 1
        items[place] = item
    return 0
