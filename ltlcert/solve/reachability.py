"""The graph steps for a probability, which settle the states of value 0 and 1.

The MDP has no end components, so every policy stops with probability 1, and Bellman's equations have one solution.

Say that a moves to b or c by a coin, b can only stop at terminal 1, and c can stop at terminal 2 or move to a. Then
b becomes the terminal 1, a and c are one strongly connected component (SCC), and c's stop becomes its first row.
"""

import numpy as np

from ltlcert.base.arrays import Bools, Ints, ints, marked
from ltlcert.model.graph import search
from ltlcert.model.mdp import Mdp
from ltlcert.solve.reduction import ALWAYS, BOTTOM, CANNOT_STOP, NEVER, TOP, Reduction, arrange


def reduce_reachability(mdp: Mdp, usable: Bools, stop: Ints, terminals: int, maximize: bool) -> Reduction:
    best, worst = (TOP, BOTTOM) if maximize else (BOTTOM, TOP)
    incoming = search.predecessors(mdp)
    can_improve = search.attractor(mdp, incoming, usable, (stop != CANNOT_STOP) & (stop != worst)) >= 0
    must_stop = ~marked(mdp.state_count, mdp.row_state[usable])
    open_rows = usable & (stop != best)[mdp.row_state]
    falls_short = search.attractor(mdp, incoming, open_rows, must_stop & (stop != best), every_row=True) >= 0
    del incoming, open_rows

    settled = ints(np.where(falls_short, np.where(can_improve, stop, worst), best))
    is_open = falls_short & can_improve & ~must_stop
    has_jump = is_open & (stop != worst) & (stop != CANNOT_STOP)
    kept = usable & is_open[mdp.row_state]
    reduced, node = arrange(mdp, is_open, settled, np.where(has_jump, stop, -1), terminals, maximize, rows=kept)
    first_row = reduced.mdp.first_row

    def find_rows() -> tuple[Ints, Ints]:
        # An open state keeps its rows in order. Its stop comes before them, unless it is the worst there is.
        stops = np.where(stop == node, ALWAYS, np.where(has_jump, first_row[node], NEVER))
        before = np.append(0, np.cumsum(kept))
        rows = before[:-1] + (first_row[node] + has_jump - before[mdp.first_row[:-1]])[mdp.row_state]
        # Any other state is worth a terminal, and so is just that row whose successors all are.
        following, starts, source = node[mdp.target], mdp.first_entry[:-1], node[mdp.row_state]
        stays = (np.minimum.reduceat(following, starts) == source) & (np.maximum.reduceat(following, starts) == source)
        return ints(np.where(kept, rows, np.where(usable & stays, ALWAYS, NEVER))), ints(stops)

    return Reduction(reduced, node, find_rows)
