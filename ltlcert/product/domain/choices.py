"""The optimal rows of a layer, and a policy on them that attains the value.

Not every policy of optimal rows does. A row that only waits satisfies Bellman's equations, and never arrives. So a
state that must leave the layer plays a row that can lead a step nearer to an optimal exit. Under an `ltl` goal, coming
to an end component that a policy can tour counts as leaving. Where nothing helps, a state plays its first row.
"""

import functools
from dataclasses import dataclass

import numpy as np

from ltlcert.automata.acceptance import ALWAYS
from ltlcert.base.arrays import Bools, Ints, marked, where
from ltlcert.model.graph import search
from ltlcert.product.objective import Objective
from ltlcert.product.regions import Region
from ltlcert.solve.problem import OptimalChoices
from ltlcert.solve.reduction import BOTTOM


@dataclass(frozen=True, eq=False)
class OptimalRows:
    """`exits` marks the optimal ones of the region's exit rows, and `waits` the optimal waiting rows of its MDP.

    `qualitative` has, for each of the region's nodes, BOTTOM or TOP if that is its value, and else a greater number.
    Layers with the same optimal rows mostly share one object.
    """

    region: Region
    objective: Objective
    qualitative: Ints
    exits: Bools
    waits: Bools | None = None

    @functools.cached_property
    def played(self) -> Ints:
        """A row for each of the region's states."""
        region, mdp = self.region, self.region.mdp
        rows = exits = region.exit_rows[self.exits]
        if self.waits is not None:
            must_leave = marked(mdp.state_count, region.states[self._must_leave()[region.nodes(region.states)]])
            leaving, waits = mdp.row_state[exits], where(self.waits)
            arrived = marked(mdp.state_count, leaving[must_leave[leaving]])
            if (tour := region.tour(self.objective.maximize)) is not None:
                arrived[tour.states] = True
            is_bound = must_leave[mdp.row_state[waits]]
            nearer = search.nearer_rows(mdp, search.predecessors(mdp), waits[is_bound], arrived)
            rows = np.concatenate([exits, waits[~is_bound], nearer])
        return search.first_rows(mdp, rows, region.states)

    def _must_leave(self) -> Bools:
        """The nodes in which waiting for ever would fall short of the value."""
        maximize = self.objective.maximize
        if self.objective.reward is not None:
            return np.full(len(self.qualitative), not maximize)
        return ((self.qualitative != BOTTOM) | (not maximize)) & (self.region.wanted_acceptance(maximize) != ALWAYS)


def optimal_rows(
    region: Region, objective: Objective, qualitative: Ints, best_exits: Bools, choices: OptimalChoices | None
) -> OptimalRows:
    """From the best exits of each node, and the solver's `choices` on the region's waiting rows, if it was needed."""
    if region.waiting is None:
        return OptimalRows(region, objective, qualitative, best_exits)
    waits = region.waiting.inside.copy()
    if choices is not None:
        best_exits = best_exits & choices.stops[region.nodes(region.mdp.row_state[region.exit_rows])]
        waits[region.rows_between_nodes] = choices.rows
    return OptimalRows(region, objective, qualitative, best_exits, waits)
