"""The best or the worst expected value of the terminal at which a run stops. `reduction` says what a problem is."""

import numpy as np

from ltlcert.base.arrays import Ints, ints
from ltlcert.model.mdp import Mdp
from ltlcert.solve.problem import ALWAYS, NEVER, Problem
from ltlcert.solve.reduction import reduce


class Reachability(Problem):
    """`stop` gives each state's terminal, or CANNOT_STOP."""

    def __init__(self, mdp: Mdp, stop: Ints, terminals: int, maximize: bool, *, exact: bool) -> None:
        self._mdp, self._stop = mdp, stop
        super().__init__(*reduce(mdp, stop, terminals, maximize), exact=exact)

    def _rows_before_lumping(self) -> tuple[Ints, Ints]:
        mdp, (node, first_row) = self._mdp, self._before_lumping
        is_open = node >= self._reduced.terminals
        # An open state keeps its rows in order. Its stop comes before them, unless it is the worst there is.
        shift = first_row[node + 1] - mdp.first_row[1:]
        stops = np.where(is_open & (mdp.first_row[:-1] + shift > first_row[node]), first_row[node], NEVER)
        stops[self._stop == node] = ALWAYS
        rows = np.arange(mdp.row_count, dtype=np.int32) + shift[mdp.row_state]
        # Any other state is worth a terminal, and so is just that row whose successors all are.
        following, starts = node[mdp.target], mdp.first_entry[:-1]
        own = node[mdp.row_state]
        is_level = (np.minimum.reduceat(following, starts) == own) & (np.maximum.reduceat(following, starts) == own)
        rows = np.where(is_open[mdp.row_state], rows, np.where(is_level, ALWAYS, NEVER))
        return ints(rows), ints(stops)
