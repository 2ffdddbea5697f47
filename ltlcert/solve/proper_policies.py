"""Proper policies: those that leave an SCC with probability 1.

Where an SCC has end components, a policy can stay in it for ever, and its equations then have no solution. So policy
iteration must start from a proper policy, and keep to them.
"""

import numpy as np

from ltlcert.base.arrays import Ints, ints, marked
from ltlcert.model.graph import search
from ltlcert.model.mdp import Mdp
from ltlcert.solve.policy_iteration import best_rows


class ProperPolicies:
    """The targets of `mdp` from its `state_count` on are its exits, and every state can reach one."""

    def __init__(self, mdp: Mdp, exits: int) -> None:
        self._mdp, self._incoming = mdp, search.predecessors(mdp, exits)
        self._is_exit = np.arange(mdp.state_count + exits) >= mdp.state_count
        # For each state and each exit, the fewest steps in which an exit is possible.
        self.distance = search.attractor(mdp, self._incoming, search.all_rows(mdp), self._is_exit)

    def nearest(self) -> Ints:
        """A proper policy: each state's first row that can lead a step nearer to an exit."""
        return best_rows(self._mdp, -np.minimum.reduceat(self.distance[self._mdp.target], self._mdp.first_entry[:-1]))

    def repaired(self, policy: Ints, proper: Ints | None = None) -> Ints:
        """`policy` made proper: the states from which it never leaves play `proper`, or else `nearest`."""
        steps = search.attractor(self._mdp, self._incoming, marked(self._mdp.row_count, policy), self._is_exit)
        if steps.min() >= 0:
            return policy
        return ints(np.where(steps[: len(policy)] < 0, self.nearest() if proper is None else proper, policy))
