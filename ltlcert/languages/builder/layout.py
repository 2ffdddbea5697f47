"""How a state is packed into 64-bit words: each variable has a field of bits, which holds its value less its least.

The whole numbers come first, from the lowest bits on, and then the Booleans.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ltlcert.base.arrays import Array
from ltlcert.expressions.tree import Name
from ltlcert.model.variables import compact


class Field(NamedTuple):
    word: int
    shift: int
    bits: int
    low: int
    high: int

    @property
    def mask(self) -> int:
        return (1 << self.bits) - 1


class Layout:
    """`ranges` has the least and the greatest value that each variable is to have room for."""

    def __init__(self, ranges: Mapping[Name, tuple[int, int]]) -> None:
        fields: dict[Name, Field] = {}
        word = shift = 0
        for name in sorted(ranges, key=lambda name: name.type == "bool"):
            low, high = ranges[name]
            # Even a variable of one value has a bit, by which two writes to it are noticed.
            bits = max(1, (high - low).bit_length())
            word, shift = (word + 1, 0) if shift + bits > 64 else (word, shift)
            fields[name] = Field(word, shift, bits, low, high)
            shift += bits
        self.fields, self.width = {name: fields[name] for name in ranges}, word + 1

    def packed(self, columns: Mapping[Name, Array], count: int) -> Array:
        """A row of words for each of the `count` valuations. The fields of other variables are 0."""
        words = np.zeros((count, self.width), np.uint64)
        for name, column in columns.items():
            field = self.fields[name]
            words[:, field.word] |= (column - np.int64(field.low)).view(np.uint64) << np.uint64(field.shift)
        return words

    def split(self, bits: Sequence[int]) -> Array:
        """The words of states that are given as Python's numbers, one after another."""
        return np.frombuffer(b"".join([number.to_bytes(8 * self.width, "little") for number in bits]), "<u8")


class PackedVariables(Mapping[str, Array]):
    """A model's variables. Each is unpacked when it is first read, since a check reads few of them."""

    def __init__(self, layout: Layout, words: Array) -> None:
        self._fields = {name.name: (field, name.type == "bool") for name, field in layout.fields.items()}
        self._words = words
        self._columns: dict[str, Array] = {}

    def __getitem__(self, name: str) -> Array:
        if name not in self._columns:
            field, is_boolean = self._fields[name]
            values = self._words[:, field.word] >> np.uint64(field.shift)
            values &= np.uint64(field.mask)
            values = values.view(np.int64)
            values += field.low
            self._columns[name] = values.astype(np.bool_) if is_boolean else compact(values)
        return self._columns[name]

    def __contains__(self, name: object) -> bool:
        return name in self._fields

    def __iter__(self) -> Iterator[str]:
        return iter(self._fields)

    def __len__(self) -> int:
        return len(self._fields)
