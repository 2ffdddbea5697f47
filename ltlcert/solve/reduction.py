"""What is left of a problem after the graph steps: the states whose values take arithmetic, in solving order."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ltlcert.base.arrays import Bools, Ints, ints, where
from ltlcert.model.graph.scc import sccs
from ltlcert.model.mdp import Mdp
from ltlcert.model.quotient import quotient

# The terminals of the least and the greatest value: 0 and 1 for a probability, and 0 and infinity for a reward.
BOTTOM, TOP = 0, 1
CANNOT_STOP = -1
# In place of a row of the reduced MDP: a choice that the graph alone shows to be optimal, or not to be.
ALWAYS, NEVER = -1, -2
# Where rows earn rewards, an entry that leads to this terminal has the row's reward in place of a probability.
EARNS = TOP


class Scc(NamedTuple):
    """The states of one SCC, numbered from 0. Its other successors, the `exits`, are numbered after them.

    If it `earns`, the first two exits are the terminals 0 and EARNS, and it may have end components.
    """

    mdp: Mdp
    members: slice
    exits: Ints
    earns: bool


@dataclass(frozen=True, eq=False)
class ReducedMdp:
    """The terminals come first and have no rows. Then come the components, each after all that it can reach."""

    mdp: Mdp
    terminals: int
    first_member: Ints
    maximize: bool
    earns: bool = False
    _sccs: dict[int, Scc] = field(default_factory=dict)

    @functools.cached_property
    def cycles(self) -> Ints:
        """The components with more than one state."""
        return where(np.diff(self.first_member) > 1)

    def scc(self, component: int) -> Scc:
        if component not in self._sccs:
            mdp = self.mdp
            start, stop = self.first_member[component : component + 2].tolist()
            first_row = mdp.first_row[start : stop + 1]
            first_entry = mdp.first_entry[first_row[0] : first_row[-1] + 1]
            entries = slice(first_entry[0], first_entry[-1])
            target = mdp.target[entries] - start
            exits = np.union1d(target[target < 0], ints([BOTTOM - start, EARNS - start] if self.earns else []))
            target[target < 0] = stop - start + np.searchsorted(exits, target[target < 0])
            used, probability_id = np.unique(mdp.probability_id[entries], return_inverse=True)
            probabilities = [mdp.probabilities[index] for index in used.tolist()]
            local = Mdp(
                first_row - first_row[0], first_entry - first_entry[0], target, ints(probability_id), probabilities
            )
            self._sccs[component] = Scc(local, slice(start, stop), exits + start, self.earns)
        return self._sccs[component]


class Reduction(NamedTuple):
    """A reduced MDP, with the `node` there of each original state.

    `find_rows` gives the row there of each original row, and of each state's stop, or else ALWAYS or NEVER.
    """

    reduced: ReducedMdp
    node: Ints
    find_rows: Callable[[], tuple[Ints, Ints]]


def arrange(
    mdp: Mdp,
    is_open: Bools,
    node: Ints,
    jump: Ints | None,
    terminals: int,
    maximize: bool,
    earns: bool = False,
    rows: Bools | None = None,
) -> tuple[ReducedMdp, Ints]:
    """The reduced MDP of the open states. `node` gives the terminal of every other state."""
    rows = np.repeat(is_open, np.diff(mdp.first_row)) if rows is None else rows
    component, order = sccs(mdp, rows)
    order = order[is_open[order]]
    count = terminals + len(order)
    node = node.copy()
    node[order] = np.arange(terminals, count, dtype=np.int32)
    first_member = ints(np.append(terminals + np.flatnonzero(np.diff(component[order], prepend=-1)), count))
    return ReducedMdp(quotient(mdp, node, count, rows, jump), terminals, first_member, maximize, earns), node


def idle_rows(mdp: Mdp, node: Ints, earning: int | None = None) -> Bools:
    """The rows that surely stay in their state's node. An entry that leads to the state `earning` is no move."""
    stays = node[mdp.target] == np.repeat(node[mdp.row_state], np.diff(mdp.first_entry))
    return np.logical_and.reduceat(stays | (mdp.target == earning), mdp.first_entry[:-1])
