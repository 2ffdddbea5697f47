"""Array types, and the few operations on compressed rows that every stage needs."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Ints = NDArray[np.int32]
Floats = NDArray[np.float64]
Bools = NDArray[np.bool_]
Array = NDArray[Any]


def ints(values: ArrayLike) -> Ints:
    """Indices are always contiguous int32, so that each kernel is compiled once."""
    return np.ascontiguousarray(values, dtype=np.int32)


def objects(values: Iterable[object]) -> Array:
    return np.fromiter(values, dtype=object)


def where(mask: Bools) -> Ints:
    return ints(np.flatnonzero(mask))


def marked(size: int, indices: ArrayLike) -> Bools:
    mask = np.zeros(size, np.bool_)
    mask[ints(indices)] = True
    return mask


def offsets(lengths: ArrayLike) -> Ints:
    """Where each group starts, and where the last one ends."""
    counts = ints(lengths)
    first = np.zeros(len(counts) + 1, np.int32)
    np.cumsum(counts, out=first[1:])
    return first


def owners(first: Ints) -> Ints:
    """The group of each item."""
    return np.repeat(np.arange(len(first) - 1, dtype=np.int32), np.diff(first))


def gather(first: Ints, groups: Ints) -> tuple[Ints, Ints]:
    """The offsets and the item indices of the chosen groups, laid end to end."""
    starts = first[groups]
    lengths = first[groups + 1] - starts
    packed = offsets(lengths)
    items = np.repeat(starts - packed[:-1], lengths)
    items += np.arange(packed[-1], dtype=np.int32)
    return packed, items
