"""The row that an optimal policy plays in each state of a layer.

Among the optimal rows of a state, it is the first of those that are fewest steps from leaving the layer. That is what
makes a policy achieve its value: a row that only waits is as good as any by Bellman's equations, and never arrives.
Where nothing helps, it is the state's first row.
"""

import numpy as np

from ltlcert.base.arrays import Bools, Ints, gather, ints, marked, where
from ltlcert.model import graph
from ltlcert.product.regions import Region


def best_rows(
    region: Region, is_best_exit: Bools, choices: tuple[Bools, Bools] | None, must_leave: Bools, hub: int | None
) -> Ints:
    """`choices` are the solver's, on the region's collapsed rows and nodes. `must_leave` marks nodes."""
    mdp, waiting = region.mdp, region.waiting
    exits = region.exit_rows[is_best_exit]
    if choices is not None:
        exits = exits[choices[1][region.nodes(mdp.row_state[exits])]]
    rows = exits
    if waiting is not None and region.is_waiting is not None:
        is_best = waiting.inside.copy()
        if choices is not None:
            collapsed = where(region.is_waiting & ~waiting.inside)
            is_best[collapsed[np.argsort(region.nodes(mdp.row_state[collapsed]), kind="stable")]] = choices[0]
        waits = where(is_best)
        is_free = ~must_leave[region.nodes(mdp.row_state[waits])]
        exits = exits[must_leave[region.nodes(mdp.row_state[exits])]]
        rows = np.concatenate([rows, waits[is_free], _soonest(region, waits[~is_free], exits, hub)])
    first = np.full(len(region.states), mdp.row_count, np.int32)
    np.minimum.at(first, region.positions(mdp.row_state[rows]), rows)
    return ints(np.where(first < mdp.row_count, first, mdp.first_row[region.states]))


def _soonest(region: Region, waits: Ints, exits: Ints, hub: int | None) -> Ints:
    """Those of the waiting rows that can lead a step nearer to one of the exits."""
    mdp = region.mdp
    if not len(waits):
        return waits
    can_leave = marked(mdp.state_count, mdp.row_state[exits])
    if hub is not None:
        # The hub takes no time, and can lead to a state that leaves.
        can_leave[hub] = True
    steps = graph.attractor(mdp, graph.predecessors(mdp), marked(mdp.row_count, waits), can_leave)
    steps[steps < 0] = mdp.state_count
    first, entries = gather(mdp.first_entry, waits)
    nearest, state = np.minimum.reduceat(steps[mdp.target[entries]], first[:-1]), mdp.row_state[waits]
    return waits[(nearest < steps[state]) | (state == hub)]
