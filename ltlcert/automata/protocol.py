"""What the product asks of a deterministic automaton, which reads the rows of a model.

States are opaque, and their successors are worked out on demand, so an automaton may be far too large to list. A run
meets the goal if it comes to the terminal WON, or if it never comes to a terminal and the marks that it sees
infinitely often satisfy the `acceptance` of the states that it stays among. `Eventually [a]` is one state, with an edge
to WON on a and a self-loop otherwise. `GF a` is one state with two self-loops, of which the one on a has the mark 0,
and the acceptance Inf(0).
"""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from enum import Enum
from typing import Any, Protocol

from ltlcert.automata.acceptance import NEVER, Acceptance
from ltlcert.base.arrays import Ints

# Any value that an automaton has handed out as a state, or a terminal.
State = Hashable

# An automaton state takes about as much time and memory as this many states of a product.
STATE_COST = 20

# In place of an edge: the row of a belief's hub, which goals do not see, and a row that a policy does not play.
SILENT, UNPLAYED = -1, -2


class Terminal(Enum):
    """The goal is decided, whatever follows."""

    LOST = "lost"
    WON = "won"

    __hash__ = object.__hash__


class EdgeKind(Enum):
    """An edge to no terminal: a self-loop, or a move to another state."""

    STAY = "stay"
    ONWARD = "onward"

    __hash__ = object.__hash__


Role = Terminal | EdgeKind


class Edges(ABC):
    """How a state shares out the rows among its edges. States that do so alike share one object, and so their regions.

    Each edge has a role, and a set of acceptance marks with one bit for each. Without any, `marks` is empty.
    All the states of an SCC have the same `acceptance`.
    """

    roles: tuple[Role, ...]
    marks: tuple[int, ...] = ()
    acceptance: Acceptance = NEVER

    @abstractmethod
    def of_rows(self, rows: Ints) -> Ints:
        """The index of the edge that each row takes, or SILENT, or UNPLAYED."""


class Automaton(Protocol):
    @property
    def roots(self) -> Sequence[State]:
        """The initial state of each goal."""

    def moves(self, state: Any) -> tuple[Edges, Sequence[State]]:
        """The edges of a state that is no terminal, and where each one leads."""

    def rank(self, state: Any) -> int:
        """A number that tends to fall along edges. It orders the search, and no result depends on it."""


def is_decided(state: State) -> bool:
    return isinstance(state, Terminal)


def is_met(state: State) -> bool:
    return state is Terminal.WON


def role_of(state: State, successor: State) -> Role:
    return successor if isinstance(successor, Terminal) else EdgeKind.STAY if successor == state else EdgeKind.ONWARD
