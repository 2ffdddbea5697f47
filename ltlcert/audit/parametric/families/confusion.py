"""Which cells of a scale a family's answers cannot tell apart, and which members add nothing to that.

A member confuses two cells if one of its actions is admissible in both, and the family does if every member does. So
a cell's row, the set of cells that are confused with it, is an intersection with one term for each member. That term
is the same along a few long runs of cells. A segment tree stores it once for each of the O(log n) nodes that make up
a run, and a cell's row is the intersection along its path from the root.

For example, let one action be admissible in cells 0 to 4 and another in 3 to 7. Then cells 0 to 2 get the term
{0 … 4}, cells 3 and 4 get everything, and cells 5 to 7 get {3 … 7}.
"""

import functools
import itertools
import operator
from collections.abc import Iterator, Sequence

from ltlcert.audit.parametric.curves.bernstein import runs


class Confusion:
    """The segment tree, in which node i has the children 2i and 2i + 1.

    There are `size` cells. Each of `members` has, for each of its actions, the set of cells in which that is
    admissible.
    """

    def __init__(self, size: int, members: Sequence[set[int]]) -> None:
        self._size, self._leaves = size, 1 << (size - 1).bit_length()
        self._everything = (1 << size) - 1
        self._terms = [list(self._terms_of(sets)) for sets in members]
        # For each node, the intersection of its terms before any member, and after each one that has a term there.
        self._prefixes = [[self._everything] for _ in range(2 * self._leaves)]
        for node, cells in itertools.chain.from_iterable(self._terms):
            self._prefixes[node].append(self._prefixes[node][-1] & cells)

    def rows(self) -> list[int]:
        """For each cell, the set of cells that the whole family confuses with it."""
        rows = [prefixes[-1] for prefixes in self._prefixes]
        for node in range(2, len(rows)):
            rows[node] &= rows[node // 2]
        return rows[self._leaves : self._leaves + self._size]

    def redundant(self, too_far: Sequence[int]) -> list[int]:
        """The members that can be dropped together, found greedily from the last.

        A member is dropped unless some cell would then be confused with one in `too_far[cell]`. The whole family must
        confuse no such pair, and each cell's `too_far` must include that of the next cell.
        """
        before = [prefixes.copy() for prefixes in self._prefixes]
        kept_after = [self._everything] * len(before)

        def confuses(node: int, cells: int) -> bool:
            """Whether a cell below the node is confused with one of `cells` that is too far from it."""
            first = (node << (self._leaves.bit_length() - node.bit_length())) - self._leaves
            cells &= too_far[first] & before[node][-1] & kept_after[node]
            return bool(cells) and (node >= self._leaves or confuses(2 * node, cells) or confuses(2 * node + 1, cells))

        def is_needed(node: int, term: int) -> bool:
            """Whether dropping this term confuses a pair too far apart. Only pairs that it separates can change."""
            cells, above = self._everything ^ term, node
            while cells and (above := above // 2):
                cells &= before[above][-1] & kept_after[above]
            return confuses(node, cells)

        dropped = []
        for index, terms in reversed(list(enumerate(self._terms))):
            for node, _ in terms:
                before[node].pop()
            if any(itertools.starmap(is_needed, terms)):
                for node, cells in terms:
                    kept_after[node] &= cells
            else:
                dropped.append(index)
        return dropped[::-1]

    def _terms_of(self, sets: set[int]) -> Iterator[tuple[int, int]]:
        """A member's terms, each with the node that stores it. A term that excludes no cell is left out."""
        ends = {0, self._size}.union(*(run for cells in sets for run in runs(cells)))
        for start, stop in itertools.pairwise(sorted(ends)):
            term = functools.reduce(operator.or_, (cells for cells in sets if cells >> start & 1), 0)
            left, right = start + self._leaves, stop + self._leaves
            while left < right and term != self._everything:
                if left % 2:
                    yield left, term
                if right % 2:
                    yield right - 1, term
                left, right = (left + 1) // 2, right // 2
