"""The part of the model that a layer of the product visits.

A layer's rows either wait, which keeps the run in the layer, or exit. An exit's *outcome* is an index into the list
"lose the goal, meet it, the first following layer, the second, …". Layers that share out the rows alike and visit the
same states share one `Region`, so that the end components of each waiting condition are found once.
"""

import functools
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from ltlcert.automata.acceptance import ALWAYS, NEVER, Acceptance
from ltlcert.automata.protocol import Edges
from ltlcert.base.arrays import Bools, Ints, ints, marked, offsets, where
from ltlcert.model.graph.mec import mecs
from ltlcert.model.mdp import Mdp
from ltlcert.model.quotient import quotient
from ltlcert.product.acceptance import Tour, accepting_rows, tour

# The outcomes of a row. WAITS is -1, so that it indexes an item that is appended to a list by outcome.
WAITS, LOSES, MEETS, FIRST_LAYER = -1, 0, 1, 2


@dataclass(frozen=True, eq=False)
class States:
    """A sorted set of states. Equal sets are one object."""

    members: Ints


@dataclass(frozen=True, eq=False)
class Waiting:
    """A region's waiting rows, with each maximal end component (MEC) collapsed into one node.

    `node` lists the node of each of the region's states, and `inside` marks the model's rows that stay in their MEC.
    A run can wait for ever in a node that `can_lose`, and so lose the goal, and in one that `can_meet`, and meet it.
    """

    mdp: Mdp
    node: Ints
    inside: Bools
    can_lose: Bools
    can_meet: Bools


class Copies(NamedTuple):
    """A copy of the model's `size` states for each of the SCC's `members`. `origin` has each row's original."""

    members: int
    size: int
    origin: Ints


@dataclass(frozen=True, eq=False)
class Region:
    """`mdp` is the model, or for a layer with a cycle its `copies`.

    Every exit leads to states of the model. `marks` has each row's acceptance marks, if any edge has one. `edges` are
    those of the layer's one automaton state, with the outcome of each. A *node* is a state, or a MEC of the waiting
    rows if the region `collapses_mecs`.
    """

    mdp: Mdp
    states: Ints
    is_waiting: Bools | None
    exit_rows: Ints
    exit_outcomes: Ints
    acceptance: Acceptance = NEVER
    marks: Ints | None = None
    edges: Edges | None = None
    edge_outcomes: tuple[int, ...] = ()
    copies: Copies | None = None
    collapses_mecs: bool = True
    _tours: dict[bool, Tour] = field(default_factory=dict)

    @functools.cached_property
    def waiting(self) -> Waiting | None:
        """None if no row waits."""
        if self.is_waiting is None:
            return None
        mdp = self.mdp
        if self.collapses_mecs:
            component, inside = mecs(mdp, self.is_waiting)
        else:
            component, inside = np.arange(mdp.state_count, dtype=np.int32), np.zeros_like(self.is_waiting)
        occurs = marked(mdp.state_count, component[self.states])
        node = ints(np.cumsum(occurs, dtype=np.int32) - 1)[component]
        count = int(np.count_nonzero(occurs))
        can_lose, can_meet = (
            marked(
                count,
                node[mdp.row_state[accepting_rows(mdp, component, inside, self.marks, self.wanted_acceptance(meets))]],
            )
            for meets in (False, True)
        )
        collapsed = quotient(mdp, node, count, self.is_waiting & ~inside)
        return Waiting(collapsed, node[self.states], inside, can_lose, can_meet)

    @functools.cached_property
    def uncollapsed(self) -> "Region":
        return replace(self, collapses_mecs=False)

    @functools.cached_property
    def rows_between_nodes(self) -> Ints:
        """The original of each row of `waiting.mdp`."""
        assert self.waiting is not None and self.is_waiting is not None
        rows = where(self.is_waiting & ~self.waiting.inside)
        if not self.collapses_mecs:
            return rows
        return rows[np.argsort(self.nodes(self.mdp.row_state[rows]), kind="stable")]

    @functools.cached_property
    def first_exit(self) -> Ints:
        """Where the exits of each state start, and where the last one's end."""
        counts = self.mdp.first_row[self.states + 1] - self.mdp.first_row[self.states]
        if counts.sum() == len(self.exit_rows):
            return offsets(counts)
        return ints(np.append(np.searchsorted(self.exit_rows, self.mdp.first_row[self.states]), len(self.exit_rows)))

    @property
    def is_entrance(self) -> bool:
        return self.edges is None and self.copies is None

    def wanted_acceptance(self, maximize: bool) -> Acceptance:
        """What a run that waits for ever should satisfy."""
        condition = self.acceptance.among(0) if self.marks is None else self.acceptance
        return condition if maximize else condition.negated()

    def tour(self, maximize: bool) -> Tour | None:
        """How to wait for ever to the best end. None if it makes no difference how."""
        if (wanted := self.wanted_acceptance(maximize)) in (ALWAYS, NEVER) or self.is_waiting is None:
            return None
        if maximize not in self._tours:
            rows = accepting_rows(self.mdp, *mecs(self.mdp, self.is_waiting), self.marks, wanted)
            self._tours[maximize] = tour(self.mdp, rows, self.marks, wanted)
        return self._tours[maximize]

    @property
    def node_count(self) -> int:
        return len(self.states) if self.waiting is None else self.waiting.mdp.state_count

    @property
    def waiting_rows(self) -> Ints:
        return ints([]) if self.is_waiting is None else where(self.is_waiting)

    @property
    def onward_rows(self) -> Ints:
        """The exits that leave the goal open."""
        return self.exit_rows[self.exit_outcomes >= FIRST_LAYER]

    def positions(self, states: Ints) -> Ints:
        if len(self.states) == self.mdp.state_count:
            return states
        is_all = states is self.states
        return np.arange(len(states), dtype=np.int32) if is_all else ints(np.searchsorted(self.states, states))

    def nodes(self, states: Ints) -> Ints:
        return self.positions(states) if self.waiting is None else self.waiting.node[self.positions(states)]

    def playable(self) -> tuple[Ints, Ints]:
        """All rows that may be played, in order, and the outcome of each."""
        rows = np.concatenate([self.exit_rows, self.waiting_rows])
        outcomes = np.concatenate([self.exit_outcomes, np.full(len(rows) - len(self.exit_rows), WAITS, np.int32)])
        order = np.argsort(rows)
        return rows[order], outcomes[order]


@dataclass(frozen=True, eq=False)
class Visit:
    """The shape of a layer: its region, and the states whose values are wanted there."""

    region: Region
    wanted: States
