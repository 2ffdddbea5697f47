"""The containers of the loops: a list that grows, and a hash table that numbers keys of a fixed count of words.

On the table stands a memo for the answers of Python functions.
"""

from collections.abc import Callable, Sequence

import cython
import numpy as np

from ltlcert.base.arrays import Array
from ltlcert.native._types import Int, LongBuffer, Word, WordBuffer, prefetch, wide, word

Answer = Callable[[tuple[int, ...]], int]


def enlarged(array: Array, used: int) -> Array:
    """An array of twice the length. Its new part costs no memory until it is written."""
    larger = np.empty(2 * len(array), array.dtype)
    larger[:used] = array[:used]
    return larger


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


@cython.final
@cython.cclass
class Longs:
    """A list of whole numbers, which are the first `count` of `items`."""

    items: LongBuffer
    count: Int

    def __init__(self) -> None:
        self.items, self.count = np.empty(64, np.int64), 0

    def extend(self, items: Sequence[int]) -> int:
        """Returns the index of the first of the items."""
        for item in items:
            self.append(item)
        return self.count - len(items)

    def array(self) -> Array:
        return np.asarray(self.items)[: self.count]

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(-1)
    def append(self, item: Int) -> Int:
        if self.count == len(self.items):
            self._enlarge()
        self.items[self.count] = item
        self.count += 1
        return 0

    @cython.cfunc
    @cython.with_gil
    @cython.exceptval(-1)
    def _enlarge(self) -> Int:
        self.items = enlarged(np.asarray(self.items), self.count)
        return 0


@cython.final
@cython.cclass
class Table:
    """Key i is `words[i * width : (i + 1) * width]`.

    A key is first *staged*: written after the others. Later it is *settled*: found, or kept under the next number. A
    large table is not in the cache, so whoever can stages many keys, and their slots are fetched meanwhile.

    A slot holds the upper half of a key's digest, whose first bits are the slot's place, and the key's number plus 1.
    """

    words: WordBuffer
    slots: WordBuffer
    width: Int
    count: Int
    end: Int
    shift: Int

    def __init__(self, width: Int) -> None:
        self.words, self.slots = np.empty(64 * width, np.uint64), np.zeros(64, np.uint64)
        self.width, self.count, self.end, self.shift = width, 0, 0, 64 - 6

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(-1)
    def stage(self) -> Int:
        """Where in `words` to write a key."""
        if self.end == len(self.words):
            self._add_words()
        self.end += self.width
        return self.end - self.width

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def _digest(self, at: Int) -> Word:
        digest: Word = 0
        for index in range(at, at + self.width):
            digest = word((digest ^ word(self.words[index])) * word(0x9E37_79B9_7F4A_7C15))
            digest ^= digest >> 29
        return word(digest * word(0xBF58_476D_1CE4_E5B9)) >> 32 << 32

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def expect(self, at: Int) -> Int:
        """Start to fetch the slot of a staged key."""
        return prefetch(self.slots, self._digest(at) >> self.shift)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(-1)
    def settle(self, at: Int) -> Int:
        """The number of a staged key. Keys are settled in the order in which they were staged, and all at once."""
        digest: Word = self._digest(at)
        slot: Int = digest >> self.shift
        width: Int = self.width
        number: Int = -1
        while number < 0 and self.slots[slot]:
            if word(self.slots[slot]) >> 32 == digest >> 32:
                number = wide(word(self.slots[slot]) - digest) - 1
                for index in range(width):
                    if self.words[at + index] != self.words[number * width + index]:
                        number = -1
                        break
            slot = (slot + 1) & (len(self.slots) - 1)
        if number < 0:
            number = self.count
            for index in range(width):
                self.words[number * width + index] = self.words[at + index]
            self.count += 1
            self.slots[slot] = digest + word(self.count)
            if 8 * self.count > 5 * len(self.slots):
                self._add_slots()
        if at + width == self.end:
            self.end = self.count * width
        return number

    @cython.cfunc
    @cython.with_gil
    @cython.exceptval(-1)
    def _add_words(self) -> Int:
        self.words = enlarged(np.asarray(self.words), self.end)
        return 0

    @cython.cfunc
    @cython.with_gil
    @cython.exceptval(-1)
    def _add_slots(self) -> Int:
        old: WordBuffer = self.slots
        new: WordBuffer = np.zeros(2 * len(old), np.uint64)
        self.slots, self.shift = new, self.shift - 1
        for index in range(len(old)):
            if old[index]:
                slot: Int = word(old[index]) >> self.shift
                while new[slot]:
                    slot = (slot + 1) & (len(new) - 1)
                new[slot] = old[index]
        return 0


@cython.final
@cython.cclass
class Memo:
    """Calls each of the `answers` once for each tuple of arguments, which are passed in `arguments`.

    A tuple is found two arguments at a time: a key is the number of what came before, and the next two.
    """

    table: Table
    values: LongBuffer
    arguments: LongBuffer
    answers: Sequence[Answer]

    def __init__(self, answers: Sequence[Answer], most_arguments: Int) -> None:
        self.table, self.answers = Table(3), answers
        self.values, self.arguments = np.empty(64, np.int64), np.zeros(most_arguments + 2, np.int64)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(-1)
    def find(self, answer: Int, count: Int) -> Int:
        """The index in `values` of the answer to the first `count` arguments."""
        known: Int = self.table.count
        number: Int = -1 - answer
        self.arguments[count] = self.arguments[count + 1] = 0
        for index in range(0, max(count, 1), 2):
            at: Int = self.table.stage()
            self.table.words[at] = word(number)
            self.table.words[at + 1] = word(self.arguments[index])
            self.table.words[at + 2] = word(self.arguments[index + 1])
            number = self.table.settle(at)
        if number >= known:
            self._ask(answer, count, number)
        return number

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(-1)
    def of_pair(self, answer: Int, left: Int, right: Int) -> Int:
        """An answer that is never negative."""
        self.arguments[0], self.arguments[1] = left, right
        number: Int = self.find(answer, 2)
        return self.values[number]

    @cython.cfunc
    @cython.with_gil
    @cython.exceptval(-1)
    def _ask(self, answer: Int, count: Int, number: Int) -> Int:
        while number >= len(self.values):
            self.values = enlarged(np.asarray(self.values), len(self.values))
        self.values[number] = self.answers[answer](tuple([wide(self.arguments[index]) for index in range(count)]))
        return 0
