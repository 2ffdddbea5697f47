"""The types of the loops, as Python and mypy see them. `_types.pxd` gives the same names their meaning in C.

A loop must give the same bytes both ways, so:

- Arguments and arrays are annotated with these types, and so is any local that Cython cannot infer, such as a `Flag`.
  Arrays are contiguous. A view is only read, and a buffer may be written. Return a buffer as `np.asarray(buffer)`.
- The work stands in `with cython.nogil:`, where anything left untyped fails to compile. It calls `poll`, for Ctrl-C,
  and has no `return`.
- No index is negative or checked, nothing is divided by 0, and `//` and `%` get no negative number.
- An item of an array keeps its width in arithmetic. Pass it through `wide` or `word` if that could overflow.
- A helper is a `cfunc`, or a `cfunc` method of a `cclass`. With `exceptval(check=False)` it costs nothing to call, but
  cannot poll. What a loop imports from another file of this folder is compiled into it, so private names must differ.
"""

import math

import numpy as np
from numpy.typing import NDArray

Int = int
Word = int
Flag = bool

ByteView = NDArray[np.uint8]
BoolView = NDArray[np.bool_]
BoolBuffer = NDArray[np.bool_]
IntView = NDArray[np.int32]
IntBuffer = NDArray[np.int32]
IntTable = NDArray[np.int32]
LimbTable = NDArray[np.uint32]
LongView = NDArray[np.int64]
LongBuffer = NDArray[np.int64]
LongTable = NDArray[np.int64]
WordView = NDArray[np.uint64]
WordBuffer = NDArray[np.uint64]
FloatView = NDArray[np.float64]
FloatBuffer = NDArray[np.float64]
FloatTable = NDArray[np.float64]

INFINITY = math.inf

wide = int


def word(value: int) -> int:
    """The value modulo 2⁶⁴."""
    return int(value) & 0xFFFF_FFFF_FFFF_FFFF


def as_signed(value: int) -> int:
    """The number from -2⁶³ on that is the value modulo 2⁶⁴."""
    return word(value + 2**63) - 2**63


def lowest_bit(value: int) -> int:
    """The place of the lowest bit that is set."""
    return (value & -value).bit_length() - 1


def prefetch(array: WordBuffer, index: int) -> int:
    """Start to load an item into the processor's cache."""
    return 0


def poll(step: int) -> None:
    """Let Ctrl-C act, once in 16,384 consecutive values of `step`. The interpreter needs no help."""
