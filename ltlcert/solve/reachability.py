"""The graph steps for a probability: prob0 and prob1 settle the states of value 0 and 1.

The MDP has no end components, so every policy stops with probability 1, and Bellman's equations have one solution.

Say that a moves to b or c by a coin, b can only stop at TOP, and c can stop at terminal 2 or move to a. For the maximum
all three become TOP. For the minimum only b does: a and c are one strongly connected component (SCC), and c's stop
becomes its first row.
"""

from collections.abc import Callable

import numpy as np

from ltlcert.base.arrays import Bools, Ints, ints
from ltlcert.model.graph.prob01 import prob0a, prob0e
from ltlcert.model.graph.search import all_rows, predecessors
from ltlcert.model.mdp import Mdp
from ltlcert.solve.reduction import BOTTOM, CANNOT_STOP, TOP, Reduction, arrange, idle_rows


def reduce_reachability(mdp: Mdp, stop: Ints, terminals: int, maximize: bool) -> tuple[Reduction, Callable[[], Bools]]:
    """The reduction, and a function that marks the rows that the graph alone shows to be optimal."""
    best, worst = (TOP, BOTTOM) if maximize else (BOTTOM, TOP)
    incoming, is_worth_stopping = predecessors(mdp), (stop != CANNOT_STOP) & (stop != worst)
    has_rows, is_best = np.diff(mdp.first_row) > 0, stop == best
    node = ints(np.where(has_rows, -1, stop))
    node[prob0a(mdp, is_worth_stopping, all_rows(mdp), incoming)] = worst
    # This is prob1e of the best stop: every run ends, so it is enough to avoid the other states in which it must.
    node[prob0e(mdp, ~(is_best | has_rows), ~is_best[mdp.row_state], incoming)] = best
    del incoming

    is_open = node < 0
    kept_stop = np.where(is_open & is_worth_stopping, stop, CANNOT_STOP)
    reduction = arrange(mdp, None, node, is_open[mdp.row_state], kept_stop, terminals, maximize)
    # A settled state is worth a terminal, and so is just that row whose successors all are.
    return reduction, lambda: ~is_open[mdp.row_state] & idle_rows(mdp, node)
