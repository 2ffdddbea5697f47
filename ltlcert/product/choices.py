"""The rows that keep the optimal value, and the one that a planner plays in each state of a layer.

Among the optimal rows of a state, it is the first of those that are fewest steps from leaving the layer. That is what
makes a policy achieve its value: a row that only waits is as good as any by Bellman's equations, and never arrives.
Where nothing helps, it is the state's first row. Under an `ltl` goal, coming to an end component that a policy
can tour counts as leaving, and nobody needs to leave a layer in which every run that stays is as good as can be.
"""

from dataclasses import dataclass

import numpy as np

from ltlcert.automata.acceptance import ALWAYS
from ltlcert.base.arrays import Bools, Ints, marked, where
from ltlcert.model.graph import search
from ltlcert.model.mdp import Mdp
from ltlcert.product.regions import Region


@dataclass(frozen=True, eq=False)
class BestRows:
    """`played` has a row for each state of a layer. The masks have all that keep the value.

    `exits` marks the region's exit rows, and `waits` the rows of its MDP. Equal choices are mostly one object.
    """

    played: Ints
    exits: Bools
    waits: Bools | None = None


def best_rows(
    region: Region,
    is_best_exit: Bools,
    choices: tuple[Bools, Bools] | None,
    is_hopeful: Bools,
    maximize: bool,
    hub: int | None,
) -> BestRows:
    """`choices` are the solver's, on the region's collapsed rows and nodes. `is_hopeful` marks nodes."""
    mdp, waiting = region.mdp, region.waiting
    if choices is not None:
        is_best_exit = is_best_exit & choices[1][region.nodes(mdp.row_state[region.exit_rows])]
    rows = exits = region.exit_rows[is_best_exit]
    is_best = None
    if waiting is not None and region.is_waiting is not None:
        must_leave = is_hopeful & (region.wanted(maximize) != ALWAYS)
        is_best = waiting.inside.copy()
        if choices is not None:
            collapsed = where(region.is_waiting & ~waiting.inside)
            is_best[collapsed[np.argsort(region.nodes(mdp.row_state[collapsed]), kind="stable")]] = choices[0]
        waits = where(is_best)
        is_free = ~must_leave[region.nodes(mdp.row_state[waits])]
        exits = exits[must_leave[region.nodes(mdp.row_state[exits])]]
        arrived = marked(mdp.state_count, mdp.row_state[exits])
        if (tour := region.tour(maximize)) is not None:
            arrived[tour.states] = True
        rows = np.concatenate(
            [rows, waits[is_free], _soonest(mdp, waits[~is_free], arrived, None if region.copies else hub)]
        )
    return BestRows(search.first_rows(mdp, rows, region.states), is_best_exit, is_best)


def _soonest(mdp: Mdp, waits: Ints, arrived: Bools, hub: int | None) -> Ints:
    """Those of the waiting rows that can lead a step nearer to one of these states."""
    if not len(waits):
        return waits
    if hub is not None:
        # The hub takes no time, and can lead to a state that leaves. It has one row.
        arrived[hub] = True
    return search.nearer_rows(mdp, search.predecessors(mdp), waits, arrived)
