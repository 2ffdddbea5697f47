"""The search of `product/explore.py` for a deep count, whose states differ mostly in their counters.

`product/counted.py` drives it, and writes into `code` all that the loop knows of the automaton and the model:

- A *kind* of state: its number of counters and of heights, and for each height a constant and a factor per counter.
- The *moves* of a state: its visit, its number of successors, and for each the model states at which it is entered,
  its kind, and for each of its counters a pair (i, k), which is counter i plus k, or k if i = -1.

Both are named by their place in `code`. Visits and sets of model states are named by numbers that Python gives them.
"""

from collections.abc import Callable, Sequence

import cython
import numpy as np

from ltlcert.base.arrays import Array, Ints
from ltlcert.native._table import Answer, Longs, Memo, Table
from ltlcert.native._types import Flag, Int, LongBuffer, poll, wide, word

# A state's key is its kind, and then three words of three counters each.
MOST_COUNTERS, COUNTER_BITS = 9, 21
# The answer for a pattern of positive counters that does not decide the moves.
UNDECIDED = -1

_WIDTH = cython.declare(cython.int, 4)
_BITS = cython.declare(cython.int, COUNTER_BITS)
_HIGHEST_RANK = cython.declare(cython.longlong, 2**30)
_STATES_BETWEEN_REPORTS = cython.declare(cython.int, 2**14)
_OF_PATTERN = cython.declare(cython.int, 0)
_OF_STATE = cython.declare(cython.int, 1)
_UNION = cython.declare(cython.int, 2)


@cython.final
@cython.cclass
class Search:
    """States are indexed as they are found. While a state is expanded, its counters stand in `current`.

    The `answers` give the moves for (kind, entered, pattern), the moves for (kind, entered, index), and the union of
    two sets of model states.
    """

    code: Longs
    current: LongBuffer
    counters: LongBuffer
    memo: Memo
    table: Table
    # For each state: where it is entered, its moves or -1 while it is queued, and its place in `following`.
    entered: Longs
    moves: Longs
    first: Longs
    following: Longs
    queue: Longs
    expanded: Longs
    is_ordered: Flag

    def __init__(self, current: LongBuffer, answers: Sequence[Answer]) -> None:
        self.code, self.current, self.counters = Longs(), current, np.zeros(len(current), np.int64)
        self.memo, self.table = Memo(answers, 3), Table(_WIDTH)
        self.entered, self.moves, self.first, self.following = Longs(), Longs(), Longs(), Longs()
        self.queue, self.expanded, self.is_ordered = Longs(), Longs(), True

    def write(self, items: Sequence[int]) -> int:
        """Add to the code, and return the place."""
        return self.code.extend(items)

    def start(self, kind: Int, counters: Sequence[int], arrivals: Int) -> int:
        index: Int
        for index, counter in enumerate(counters):
            self.counters[index] = counter
        return self._enter(kind, arrivals)

    def run(self, report: Callable[[int], None]) -> None:
        """`report` is told the number of states now and then, and at the end."""
        with cython.nogil:
            while self.queue.count:
                poll(self.expanded.count)
                self._expand(self._pop())
                if self.expanded.count % _STATES_BETWEEN_REPORTS == 0:
                    with cython.gil:
                        report(self.table.count)
        report(self.table.count)

    def edges(self) -> tuple[Ints, Ints, Ints, Ints]:
        """Each state's visit, the place and the number of its successors, and all the successors."""
        code, moves = self.code.array(), self.moves.array()
        found = code[moves], self.first.array(), code[moves + 1], self.following.array()
        visit, first, count, following = [array.astype(np.int32) for array in found]
        return visit, first, count, following

    def order(self) -> Ints | None:
        """The states, each after its successors, if the ranks have led to such an order."""
        return self.expanded.array()[::-1].astype(np.int32) if self.is_ordered else None

    def keys(self) -> Array:
        return np.asarray(self.table.words)[: self.table.end].reshape(-1, _WIDTH)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1)
    def _expand(self, index: Int) -> Int:
        kind: Int = wide(self.table.words[index * _WIDTH])
        pattern: Int = 0
        for place in range(wide(self.code.items[kind])):
            packed: Int = wide(self.table.words[index * _WIDTH + 1 + place // 3])
            self.current[place] = packed >> (place % 3 * _BITS) & ((1 << _BITS) - 1)
            pattern = 2 * pattern + (1 if self.current[place] else 0)
        self.memo.arguments[0], self.memo.arguments[1], self.memo.arguments[2] = (
            kind,
            self.entered.items[index],
            pattern,
        )
        number: Int = self.memo.find(_OF_PATTERN, 3)
        if self.memo.values[number] < 0:
            self.memo.arguments[2] = index
            number = self.memo.find(_OF_STATE, 3)
        at: Int = self.memo.values[number]
        self.moves.items[index], self.first.items[index] = at, self.following.count
        successors: Int = self.code.items[at + 1]
        at += 2
        for _ in range(successors):
            arrivals: Int = self.code.items[at]
            kind = self.code.items[at + 1]
            at += 2
            for place in range(wide(self.code.items[kind])):
                source: Int = self.code.items[at]
                self.counters[place] = self.code.items[at + 1] + (self.current[source] if source >= 0 else 0)
                at += 2
            self.following.append(self._enter(kind, arrivals))
        self.expanded.append(index)
        return 0

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1)
    def _enter(self, kind: Int, arrivals: Int) -> Int:
        """The index of the state of this kind with the `counters`. It is queued unless it has seen the arrivals."""
        at: Int = self.table.stage()
        self.table.words[at] = kind
        for place in range(1, wide(_WIDTH)):
            self.table.words[at + place] = 0
        for place in range(wide(self.code.items[kind])):
            shifted: Int = wide(self.counters[place]) << (place % 3 * _BITS)
            self.table.words[at + 1 + place // 3] = word(self.table.words[at + 1 + place // 3]) | word(shifted)
        index: Int = self.table.settle(at)
        if index == self.entered.count:
            self.entered.append(arrivals)
            self.moves.append(-1)
            self.first.append(0)
        else:
            before: Int = self.entered.items[index]
            if arrivals != before:
                arrivals = self.memo.of_pair(_UNION, before, arrivals)
                self.entered.items[index] = arrivals
            if self.moves.items[index] < 0:
                return index
            self.is_ordered = False
            if arrivals == before:
                return index
            self.moves.items[index] = -1
        self._push((_HIGHEST_RANK - self._rank(kind)) << 32 | index)
        return index

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _rank(self, kind: Int) -> Int:
        count: Int = self.code.items[kind]
        rank: Int = 0
        for line in range(wide(self.code.items[kind + 1])):
            at: Int = kind + 2 + line * (count + 1)
            height: Int = self.code.items[at]
            for place in range(count):
                height += self.code.items[at + 1 + place] * self.counters[place]
            rank = max(rank, height)
        return min(rank, _HIGHEST_RANK)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1)
    def _push(self, key: Int) -> Int:
        """The queue is a binary heap with the least key on top."""
        place: Int = self.queue.count
        self.queue.append(key)
        while place and self.queue.items[(place - 1) // 2] > key:
            self.queue.items[place] = self.queue.items[(place - 1) // 2]
            place = (place - 1) // 2
        self.queue.items[place] = key
        return 0

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _pop(self) -> Int:
        top: Int = self.queue.items[0]
        self.queue.count -= 1
        key: Int = self.queue.items[self.queue.count]
        child: Int = 1
        while child < self.queue.count:
            if child + 1 < self.queue.count and self.queue.items[child + 1] < self.queue.items[child]:
                child += 1
            if self.queue.items[child] > key:
                break
            self.queue.items[(child - 1) // 2] = self.queue.items[child]
            child = 2 * child + 1
        self.queue.items[(child - 1) // 2] = key
        return top & 0x7FFF_FFFF
