"""What staying for ever can cost, where costs have either sign. An end component's *gain* is its least cost a step.

Each maximal end component (MEC) of free rows becomes one *node*, and those rows are dropped. Each MEC that is left has
a negative gain, or a positive one, or the gain 0, and then a sum that oscillates.

Say that a and b swap for nothing, that b pays 1 to move to c, and that c pays −1 to move to a. Then a and b are one
node, which forms a MEC of gain 0 with c.
"""

import functools

import numpy as np

from ltlcert.base.arrays import Bools, Ints, marked, where
from ltlcert.model.graph import search
from ltlcert.model.graph.mec import mecs
from ltlcert.model.mdp import Mdp
from ltlcert.model.quotient import traced_quotient
from ltlcert.model.rewards import Reward
from ltlcert.solve.mean_payoff.gains import Gains


class EndComponents:
    """State s is `node[s]` of the `collapsed` MDP, whose rows have this `cost`. Only the `usable` rows count.

    `free_rows` marks the rows of the original that stay in a MEC of free rows.
    """

    def __init__(self, mdp: Mdp, cost: Reward, usable: Bools) -> None:
        self._mdp = mdp
        self.node, self.free_rows = mecs(mdp, usable & ~cost.is_earned)
        kept = usable & ~self.free_rows
        if kept.all():
            self.collapsed, self._origin = mdp, where(kept)
        else:
            self.collapsed, self._origin = traced_quotient(mdp, self.node, int(self.node.max()) + 1, kept, None)
        self.cost = cost.of_rows(self._origin)
        self._gains = Gains(self.collapsed, self.cost, maximize=False)
        self._signs = self._gains.signs()

    @functools.cached_property
    def is_gaining(self) -> Bools:
        """The nodes of the MECs of negative gain."""
        return np.append(self._signs < 0, False)[self._gains.component]

    def gaining_rows(self) -> Ints:
        """Rows for those nodes. Any policy that plays them keeps up a negative gain."""
        gains, row_state = self._gains, self.collapsed.row_state
        # A MEC that has no positive cost gains whatever is played, since it has no free end component.
        has_loss = marked(gains.count, gains.component[row_state[gains.inside & self.cost.is_positive]])
        needs_care = self.is_gaining & np.append(has_loss, False)[gains.component]
        careless = gains.inside & (self.is_gaining & ~needs_care)[row_state]
        return np.concatenate([where(careless), gains.policy()[needs_care]])

    def oscillating(self) -> Bools:
        """The states of the end components of gain 0 that are not free."""
        mdp = self.collapsed
        if not (self._signs == 0).any():
            return np.zeros(len(self.node), np.bool_)
        _, inside = mecs(mdp, self._gains.bias(self._signs == 0).keeps)
        return marked(mdp.state_count, mdp.row_state[inside])[self.node]

    def lifted(self, rows: Ints, stops: Bools) -> Ints:
        """These rows of the nodes as original rows, and the free rows that lead to them or to the states of `stops`."""
        mdp, rows = self._mdp, self._origin[rows]
        if not self.free_rows.any():
            return rows
        arrived = stops | marked(mdp.state_count, mdp.row_state[rows])
        return np.concatenate([rows, search.nearer_rows(mdp, search.predecessors(mdp), where(self.free_rows), arrived)])
