"""What is left of a problem after the graph steps: the states whose values take arithmetic, in solving order.

`reachability.py` and `total_reward.py` settle the states that are worth a terminal, and `bisimulation.py` merges those
that must be equal. Each ends here, where the rest are sorted into strongly connected components (SCCs). A state's stop
becomes a row that leads surely to its terminal, so the solvers know nothing of stops.

A *choice* is a row or a stop. The rows keep their numbers, and the stop of state s is choice `row_count + s`.
"""

import functools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ltlcert.base.arrays import Bools, Ints, run_starts, where
from ltlcert.base.numbers import ZERO
from ltlcert.model.graph.scc import sccs
from ltlcert.model.graph.search import all_rows
from ltlcert.model.mdp import Mdp, without_unused
from ltlcert.model.quotient import traced_quotient
from ltlcert.model.rewards import Reward
from ltlcert.native.graph import drop_leaving_rows

# The terminals of the least and the greatest value: 0 and 1 for a probability, and 0 and infinity for a reward.
BOTTOM, TOP = 0, 1
CANNOT_STOP = -1


class Scc(NamedTuple):
    """The states of one SCC, numbered from 0. Its other successors, the `exits`, are numbered after them."""

    mdp: Mdp
    reward: Reward | None
    members: slice
    exits: Ints


@dataclass(frozen=True, eq=False)
class ReducedMdp:
    """The terminals come first and have no rows. Then come the SCCs, each after all that it can reach.

    Only a least reward leaves end components, and none of those is free. With rewards, no row leads to TOP.
    Only a least reward may be negative, and then no end component has a negative gain.
    """

    mdp: Mdp
    reward: Reward | None
    terminals: int
    first_member: Ints
    maximize: bool

    @functools.cached_property
    def cycles(self) -> Ints:
        """The SCCs with more than one state."""
        return where(np.diff(self.first_member) > 1)

    @functools.cached_property
    def is_signed(self) -> bool:
        """Whether a reward is negative, so that values may be."""
        return self.reward is not None and bool(self.reward.is_negative.any())

    def scc(self, component: int) -> Scc:
        mdp, reward = self.mdp, self.reward
        start, stop = self.first_member[component : component + 2].tolist()
        first_row = mdp.first_row[start : stop + 1]
        first_entry = mdp.first_entry[first_row[0] : first_row[-1] + 1]
        entries = slice(first_entry[0], first_entry[-1])
        target = mdp.target[entries] - start
        exits, exit_number = np.unique(target[target < 0], return_inverse=True)
        target[target < 0] = stop - start + exit_number
        probabilities = without_unused(mdp.probability_id[entries], mdp.probabilities)
        local = Mdp(first_row - first_row[0], first_entry - first_entry[0], target, *probabilities)
        if reward is not None:
            reward = Reward(*without_unused(reward.value_id[first_row[0] : first_row[-1]], reward.values))
        return Scc(local, reward, slice(start, stop), exits + start)


class Reduction(NamedTuple):
    """A reduced MDP, with its state for each original state, and the original choice for each of its rows."""

    reduced: ReducedMdp
    node: Ints
    origin: Ints


def arrange(
    mdp: Mdp, reward: Reward | None, node: Ints, kept: Bools, stop: Ints | None, terminals: int, maximize: bool
) -> Reduction:
    """Keep these rows and stops, and sort their states by SCC. `node` has the terminal of each other state, or -1."""
    component, order = sccs(mdp, kept)
    order = order[node[order] < 0]
    count = terminals + len(order)
    node = node.copy()
    node[order] = np.arange(terminals, count, dtype=np.int32)
    first_member = np.append(terminals + run_starts(component[order]), np.int32(count))
    del component, order
    arranged, origin = traced_quotient(mdp, node, count, kept, stop)
    return Reduction(ReducedMdp(arranged, _rewards_of(origin, reward), terminals, first_member, maximize), node, origin)


def merge(
    mdp: Mdp, reward: Reward | None, node: Ints, kept: Bools, stop: Ints | None, terminals: int, maximize: bool
) -> Reduction:
    """As `arrange`, but each state has a `node` already, and those that share one become one state."""
    nodes = np.arange(max(terminals, int(node.max()) + 1), dtype=np.int32)
    merged, origin = traced_quotient(mdp, node, len(nodes), kept, stop)
    nodes[terminals:] = -1
    found = arrange(merged, _rewards_of(origin, reward), nodes, all_rows(merged), None, terminals, maximize)
    return Reduction(found.reduced, found.node[node], origin[found.origin])


def idle_rows(mdp: Mdp, node: Ints) -> Bools:
    """The rows that surely stay in their state's node."""
    stays = all_rows(mdp)
    drop_leaving_rows(mdp.first_row, mdp.first_entry, mdp.target, stays, node)
    return stays


def _rewards_of(choices: Ints, reward: Reward | None) -> Reward | None:
    """The reward of each of these choices. A stop earns nothing."""
    if reward is None:
        return None
    value_id = np.append(reward.value_id, np.int32(len(reward.values)))
    return Reward(value_id[np.minimum(choices, len(reward.value_id))], [*reward.values, ZERO])
