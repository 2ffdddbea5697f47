"""Array types, and the few operations on compressed rows that every stage needs."""

import itertools
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

Ints = NDArray[np.int32]
Floats = NDArray[np.float64]
Bools = NDArray[np.bool_]
Array = NDArray[Any]
Item = TypeVar("Item")


def ints(values: ArrayLike) -> Ints:
    """Indices are always contiguous int32, as the compiled loops need them."""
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


def grouped(items: Iterable[Item], first: Ints) -> Iterator[Iterator[Item]]:
    """The items of each group in turn. As with `itertools.groupby`, use up one group before taking the next."""
    return map(itertools.islice, itertools.repeat(iter(items)), np.diff(first).data)


def gather(first: Ints, groups: Ints) -> tuple[Ints, Ints]:
    """The offsets and the item indices of the chosen groups, laid end to end."""
    starts = first[groups]
    lengths = first[groups + 1] - starts
    packed = offsets(lengths)
    items = np.repeat(starts - packed[:-1], lengths)
    items += np.arange(packed[-1], dtype=np.int32)
    return packed, items


def bits_of(mask: Bools) -> int:
    """A mask as an integer, whose bit i is item i."""
    return int.from_bytes(np.packbits(mask, bitorder="little").tobytes(), "little")


def mask_of(bits: int, size: int) -> Bools:
    packed = np.frombuffer(bits.to_bytes((size + 7) // 8, "little"), np.uint8)
    return np.unpackbits(packed, count=size, bitorder="little").view(np.bool_)


def distinct(indices: Ints, size: int) -> Ints:
    """The distinct indices in rising order. All are below `size`."""
    if len(indices) * 50 > size:
        return where(marked(size, indices))
    ordered = np.sort(indices)
    return ordered[run_starts(ordered)]


def run_starts(*keys: Array) -> Ints:
    """Where each run of equal keys starts."""
    differs = np.zeros(len(keys[0]), np.bool_)
    differs[:1] = True
    for key in keys:
        differs[1:] |= key[1:] != key[:-1]
    return where(differs)
