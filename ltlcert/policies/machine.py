"""A policy with finite memory as a Mealy machine, in arrays over memory and state.

Each memory state has a table. The table gives a model state a *line*: the row to play, and an edge. The memory state's
`following` says where each edge leads. Memory states share their tables, so 1,000 trials of one task need only a few.
Where a table has no line, the policy plays the state's first row and keeps its memory. Where it has several, the
policy draws one of them.

In a policy that ltlcert made, the memory is the state of the goal's automaton, and the first two memory states stand
for a goal that is lost and one that is met. Its `Monitor` is the rest of that automaton: where the memory goes on the
rows that the policy itself would not play.
"""

import enum
import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from flint import fmpq

from ltlcert.base.arrays import Array, Bools, Ints
from ltlcert.base.numbers import ONE
from ltlcert.model.model import Model

LOST_MEMORY, MET_MEMORY = 0, 1
# In place of a letter or an edge that the monitor does not have.
UNKNOWN = -1


class Episode(enum.Enum):
    """A function with memory returns `OVER` as its next memory where a wrapper would have ended the episode."""

    OVER = "over"


@dataclass(frozen=True, eq=False)
class Table:
    """Line i plays `rows[i]` and takes `edges[i]`. The rows are sorted. Without `chances`, no state has two lines."""

    rows: Ints
    edges: Array
    chances: Sequence[fmpq] | None = None


class Memory(NamedTuple):
    """The numbers of a memory state's table, of the memory after each edge, and of its partition in the monitor."""

    table: int
    following: tuple[int, ...]
    partition: int = 0


class Start(NamedTuple):
    """The memory state in which the policy for one goal begins. A policy that knows no goal has an empty `text`."""

    name: str
    text: str
    memory: int


@dataclass(frozen=True, eq=False)
class Monitor:
    """`letters` has each row's letter, and `partitions[p][letter]` the edge that the letter takes.

    Letters only tell apart the rows of one state. Where the goal treats all of a state's rows alike, they have letter
    0, and every row takes the edge of the state's line.
    """

    letters: Ints
    partitions: Sequence[Array]


class Line(NamedTuple):
    row: int
    chance: fmpq
    following: int


@dataclass(frozen=True, eq=False)
class MealyMachine:
    """The tables and the monitor speak of the rows of `model`.

    A line that leads to the memory `stopped` is not played: the episode is over, and the run rests in its state.
    """

    model: Model
    tables: Sequence[Table]
    memory: Sequence[Memory]
    starts: Sequence[Start]
    monitor: Monitor | None = None
    stopped: int | None = None

    @property
    def tracks_goal(self) -> bool:
        """Whether the first two memory states stand for a lost and a met goal."""
        return len(self.memory) > MET_MEMORY + 1 and not any(item.following for item in self.memory[: MET_MEMORY + 1])

    @property
    def is_random(self) -> bool:
        return any(table.chances for table in self.tables)

    @functools.cached_property
    def listed_rows(self) -> Bools:
        """The rows that have a line in some table."""
        is_listed = np.zeros(self.model.row_count, np.bool_)
        for table in self.tables:
            is_listed[table.rows] = True
        return is_listed

    def lines(self, memory: int, state: int) -> list[Line]:
        """The state's lines in the table of this memory state. There may be none."""
        item = self.memory[memory]
        table = self.tables[item.table]
        places = range(*table.rows.searchsorted(self.model.first_row[state : state + 2]).tolist())
        return [
            Line(table.rows.item(at), table.chances[at] if table.chances else ONE, item.following[table.edges.item(at)])
            for at in places
        ]

    def plays(self, memory: int, state: int) -> list[Line]:
        """What is played: the state's lines, or else its first row."""
        return self.lines(memory, state) or [Line(self.model.first_row.item(state), ONE, memory)]

    def after(self, memory: int, row: int) -> int | None:
        """The memory after any row, whether or not the policy would play it. None if the monitor cannot tell."""
        lines = self.lines(memory, self.model.row_state.item(row))
        if not lines or len(self.memory) == 1:
            return memory
        if played := [line for line in lines if line.row == row]:
            return played[0].following
        if self.monitor is None or (letter := self.monitor.letters[row]) == UNKNOWN:
            return None
        if alike := [line for line in lines if self.monitor.letters[line.row] == letter]:
            return alike[0].following
        edge = self.monitor.partitions[self.memory[memory].partition][letter]
        return None if edge == UNKNOWN else self.memory[memory].following[edge]


def telling_letters(model: Model, letter_of_row: Ints) -> tuple[Ints, Ints]:
    """A monitor's letters, from those of a goal's alphabet, and an example row for each of them but 0."""
    letters, starts = letter_of_row[: model.row_count], model.first_row[:-1]
    differ = (np.minimum.reduceat(letters, starts) != np.maximum.reduceat(letters, starts))[model.row_state]
    rows = np.flatnonzero(differ)
    _, examples, numbers = np.unique(letters[rows], return_index=True, return_inverse=True)
    telling = np.zeros(model.row_count, np.int32)
    telling[rows] = numbers + 1
    return telling, rows[examples].astype(np.int32)


def narrow(numbers: Array) -> Array:
    """Numbers of -1 or more in the narrowest signed type. The tables of a long deadline have millions of lines."""
    return numbers.astype(np.min_scalar_type(-1 - int(numbers.max(initial=0))))
