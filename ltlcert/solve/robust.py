"""The robust Bellman step: the worst distribution that a row's intervals allow (Givan, Leach and Dean, 2000).

Every successor gets its lower end, and the spare rest goes to the worst successors first, as far as each has room. With
the intervals [0.2, 0.5] and [0.3, 0.9], the spare is 0.5. If the first successor is the worse, it takes 0.3 of that,
and the distribution is (0.5, 0.5). The best distribution is the worst one for the opposite order.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from flint import fmpq

Mass = TypeVar("Mass", float, fmpq)


@dataclass(frozen=True, eq=False, slots=True)
class IntervalRow(Generic[Mass]):
    """Successor i gets at least `low[i]`, and at most `room[i]` more. `spare` is what the lower ends leave of 1."""

    low: Sequence[Mass]
    room: Sequence[Mass]
    spare: Mass

    def worst(self, worst_first: Iterable[int]) -> list[Mass]:
        chances, spare = list(self.low), self.spare
        for index in worst_first:
            if not spare:
                break
            extra = min(spare, self.room[index])
            chances[index], spare = chances[index] + extra, spare - extra
        return chances
