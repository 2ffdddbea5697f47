"""What is left of a problem after the graph steps: the states whose values take arithmetic, in solving order.

A problem is an MDP without end components in which a state may also stop, and collect the value of a terminal.
Terminal 0 is worth 0, terminal 1 is worth 1, and every other one lies strictly between. Every policy stops with
probability 1, so Bellman's equations have one solution, and the states of value 0 and 1 are plain attractors.

Say that a moves to b or c by a coin, b can only stop at terminal 1, and c can stop at terminal 2 or move to a. Then
b becomes the terminal 1, a and c are one strongly connected component (SCC), and c's stop becomes its first row.
"""

import functools
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ltlcert.base.arrays import Bools, Ints, ints, where
from ltlcert.model.graph import search
from ltlcert.model.graph.scc import sccs
from ltlcert.model.mdp import Mdp
from ltlcert.model.quotient import quotient

LOSE, WIN = 0, 1
CANNOT_STOP = -1
# Where rows earn rewards, an entry that leads to this terminal has the row's reward in place of a probability.
EARNS = WIN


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
            exits = np.union1d(target[target < 0], ints([LOSE - start, EARNS - start] if self.earns else []))
            target[target < 0] = stop - start + np.searchsorted(exits, target[target < 0])
            used, probability_id = np.unique(mdp.probability_id[entries], return_inverse=True)
            probabilities = [mdp.probabilities[index] for index in used.tolist()]
            local = Mdp(
                first_row - first_row[0], first_entry - first_entry[0], target, ints(probability_id), probabilities
            )
            self._sccs[component] = Scc(local, slice(start, stop), exits + start, self.earns)
        return self._sccs[component]


def reduce(mdp: Mdp, stop: Ints, terminals: int, maximize: bool) -> tuple[ReducedMdp, Ints]:
    """The reduced MDP, and its state that has each state's value. `stop` gives each state's terminal."""
    best, worst = (WIN, LOSE) if maximize else (LOSE, WIN)
    incoming = search.predecessors(mdp)
    can_improve = search.attractor(mdp, incoming, search.all_rows(mdp), (stop != CANNOT_STOP) & (stop != worst)) >= 0
    must_stop = np.diff(mdp.first_row) == 0
    open_rows = np.repeat(stop != best, np.diff(mdp.first_row))
    falls_short = search.attractor(mdp, incoming, open_rows, must_stop & (stop != best), every_row=True) >= 0
    del incoming, open_rows

    node = ints(np.where(falls_short, np.where(can_improve, stop, worst), best))
    is_open = falls_short & can_improve & ~must_stop
    return arrange(mdp, is_open, node, np.where(is_open & (stop != worst), stop, -1), terminals, maximize)


def arrange(
    mdp: Mdp, is_open: Bools, node: Ints, jump: Ints | None, terminals: int, maximize: bool, earns: bool = False
) -> tuple[ReducedMdp, Ints]:
    """The reduced MDP of the open states. `node` gives the terminal of every other state."""
    rows = np.repeat(is_open, np.diff(mdp.first_row))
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
