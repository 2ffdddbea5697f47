"""The quotient of a reduced MDP by bisimulation: states that must have the same value become one.

Two states are bisimilar if their rows have the same rewards and the same chances of reaching each class. A state that
only *passes on*, because its rows are all free and all lead into one class, joins that class too.

Hashes guess the classes: one pass for a state on no cycle, and colour refinement within an SCC. The guess is then
checked entry by entry, so a collision can cost time but never change a value. If each state has the same rows as the
representative of its class, or passes on to that class, then the quotient's solution solves the whole.

Bisimilar states of an SCC are equally many steps from leaving it. So a round of refinement goes level by level, and
each level reads the new colours of those before. One round then carries a difference all along a corridor.

Say that a and b each toss a coin between the other and terminal 2, and c only moves to a. Then all three are one state,
which tosses a coin between itself and terminal 2. The row of b is that of a, and c passes on.
"""

from typing import NamedTuple

import numpy as np

from ltlcert.base.arrays import Bools, Ints, ints, marked
from ltlcert.model.graph import search
from ltlcert.native.bisimulation import classes, matching_rows
from ltlcert.native.graph import leaving_states, predecessors
from ltlcert.solve.reduction import ReducedMdp, Reduction, idle_rows, merge


class Bisimulation(NamedTuple):
    """The quotient, and for each row the equal one of its state's representative, or -1 if its state passes on."""

    quotient: Reduction
    match: Ints

    def optimal_rows(self, in_quotient: Bools) -> Bools:
        """The optimal rows of the whole, from those of the quotient. Every row of a state that passes on is one."""
        return (self.match < 0) | marked(len(self.match), self.quotient.origin[in_quotient])[self.match]


def bisimulation(reduced: ReducedMdp, *, counts_steps: bool = False) -> Bisimulation | None:
    """None if the hashes guessed wrong. Where a reward `counts_steps`, each takes time, so no row is free or idle."""
    mdp, reward = reduced.mdp, reduced.reward
    reward_id = np.zeros(mdp.row_count, np.int32)
    if reward is not None:
        reward_id = ints((reward.value_id + 1) * (reward.is_earned | counts_steps))
    arrays = (mdp.first_row, mdp.first_entry, mdp.target, mdp.probability_id, reward_id)
    colour, representative = classes(*arrays, reduced.first_member, *_levels(reduced))
    match = matching_rows(*arrays, colour, representative)
    if match is None:
        return None
    node = (np.cumsum(representative == np.arange(mdp.state_count, dtype=np.int32), dtype=np.int32) - 1)[representative]
    kept = match == np.arange(mdp.row_count, dtype=np.int32)
    if reward is not None and not counts_steps:
        # Paying to stay in one's class is never a way to the least reward, and the solvers need every row to leave.
        kept &= ~idle_rows(mdp, node)
    return Bisimulation(merge(mdp, reward, node, kept, None, reduced.terminals, reduced.maximize), match)


def _levels(reduced: ReducedMdp) -> tuple[Ints, Ints]:
    """Where each level starts, and the states in the order of their levels, which `classes` defines."""
    mdp, first_member = reduced.mdp, reduced.first_member
    states = np.arange(mdp.state_count + 1, dtype=np.int32)
    if not len(reduced.cycles):
        return states, states[:-1]
    level = np.concatenate([states[: reduced.terminals], np.repeat(first_member[:-1], np.diff(first_member))])
    can_leave = leaving_states(mdp.first_row, mdp.first_entry, mdp.target, level)
    level += search.attractor(mdp, search.predecessors(mdp), search.all_rows(mdp), can_leave).clip(0)
    # This is a counting sort: a level's predecessors are its states, if each has one entry that leads to its level.
    return predecessors(mdp.state_count, states, level)
