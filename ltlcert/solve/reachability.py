"""The graph steps for a probability: prob0 and prob1 settle the states of value 0 and 1.

The MDP has no end components, so every policy stops with probability 1, and Bellman's equations have one solution.

Say that a moves to b or c by a coin, b can only stop at TOP, and c can stop at terminal 2 or move to a. Then b becomes
TOP, a and c are one strongly connected component (SCC), and c's stop becomes its first row.
"""

from collections.abc import Callable

import numpy as np

from ltlcert.base.arrays import Bools, Ints, ints, marked
from ltlcert.model.graph.prob01 import prob0a, prob1e
from ltlcert.model.graph.search import predecessors
from ltlcert.model.mdp import Mdp
from ltlcert.solve.reduction import BOTTOM, CANNOT_STOP, TOP, Reduction, arrange, idle_rows


def reduce_reachability(
    mdp: Mdp, usable: Bools, stop: Ints, terminals: int, maximize: bool
) -> tuple[Reduction, Callable[[], Bools]]:
    """The reduction, and a function that marks the rows that the graph alone shows to be optimal."""
    best, worst = (TOP, BOTTOM) if maximize else (BOTTOM, TOP)
    incoming, is_worth_stopping = predecessors(mdp), (stop != CANNOT_STOP) & (stop != worst)
    node = ints(np.where(marked(mdp.state_count, mdp.row_state[usable]), -1, stop))
    node[prob0a(mdp, is_worth_stopping, usable, incoming)] = worst
    node[prob1e(mdp, stop == best, usable, incoming, has_end_components=False)] = best
    del incoming

    is_open = node < 0
    kept_stop = np.where(is_open & is_worth_stopping, stop, CANNOT_STOP)
    reduction = arrange(mdp, None, node, usable & is_open[mdp.row_state], kept_stop, terminals, maximize)
    # A settled state is worth a terminal, and so is just that row whose successors all are.
    return reduction, lambda: usable & ~is_open[mdp.row_state] & idle_rows(mdp, node)
