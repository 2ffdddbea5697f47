"""The least or the greatest expected reward that a run earns until it stops, with the value of its terminal.

A policy that may never stop earns infinitely much, as in PRISM and Storm. The graph shows which values are infinite
and which are 0. For the maximum, what is left has no end component. For the minimum, only rows that surely stay finite
are kept, and the end components of free rows are collapsed: Bellman's equations would take such a loop for a way out.

Say that a and b swap for nothing, that a can pay 3 to stop, and that b can pay 1 to toss a coin between stopping and a
trap. The maximum is infinite. For the minimum the toss is dropped, and a and b become one state that is worth 3.
"""

from typing import NamedTuple

import numpy as np

from ltlcert.base.arrays import Bools, Ints, gather, ints, marked, offsets, where
from ltlcert.base.numbers import ONE
from ltlcert.model.graph import search
from ltlcert.model.graph.mec import mecs
from ltlcert.model.graph.prob01 import prob1e
from ltlcert.model.mdp import Mdp
from ltlcert.model.rewards import Reward
from ltlcert.solve.problem import ALWAYS, NEVER, Problem
from ltlcert.solve.reduction import CANNOT_STOP, EARNS, LOSE, arrange, idle_rows

# The terminals of the values 0 and infinity. No row that is kept leads to the second, which leaves its number to EARNS.
NOTHING, INFINITE = LOSE, EARNS


class _Sorting(NamedTuple):
    """`rows` are those of the other states that take arithmetic, and `optimal` the rows that need none to be so."""

    is_infinite: Bools
    is_nothing: Bools
    component: Ints
    rows: Bools
    optimal: Bools


class TotalReward(Problem):
    """Only the `usable` rows are played. `stop` gives each state's terminal, or CANNOT_STOP.

    Terminal 1 must be given the value 1, and those after it positive ones. The choices of a minimum may go round a
    free loop, so a policy must take those that lead nearer to a stop. An infinite minimum has none.
    """

    def __init__(
        self, mdp: Mdp, usable: Bools, reward: Reward, stop: Ints, terminals: int, maximize: bool, *, exact: bool
    ) -> None:
        is_paid = usable & reward.is_earned
        found = (_for_maximum if maximize else _for_minimum)(mdp, usable, is_paid, stop)
        is_open = ~(found.is_infinite | found.is_nothing)
        classes = marked(mdp.state_count, found.component[is_open])
        node = ints(np.where(is_open, terminals - 1 + np.cumsum(classes)[found.component], INFINITE))
        node[found.is_nothing] = NOTHING
        count = terminals + int(classes.sum())

        self._rows = where(found.rows if maximize else found.rows & ~idle_rows(mdp, node))
        self._stoppers = where(is_open & (stop != CANNOT_STOP) & (stop != INFINITE))
        self._optimal_rows, self._optimal_stops = found.optimal, ~is_open & (stop == node)
        owner = np.concatenate([node[self._stoppers], node[mdp.row_state[self._rows]]])
        self._order = ints(np.argsort(owner, kind="stable"))
        first, target, probability_id = _entries(mdp, self._rows, node, reward, is_paid, stop[self._stoppers])
        first, entries = gather(first, self._order)
        numbers = [*mdp.probabilities, ONE, *reward.values]
        merged = Mdp(
            offsets(np.bincount(owner, minlength=count)), first, target[entries], probability_id[entries], numbers
        )
        nodes = np.arange(count, dtype=np.int32)
        reduced, self._arranged = arrange(merged, nodes >= terminals, nodes, None, terminals, maximize, earns=True)
        super().__init__(reduced, self._arranged[node], exact=exact)

    def _rows_before_lumping(self) -> tuple[Ints, Ints]:
        became = np.empty_like(self._order)
        became[self._order] = gather(self._before_lumping[1], self._arranged)[1]
        rows, stops = (ints(np.where(own, ALWAYS, NEVER)) for own in (self._optimal_rows, self._optimal_stops))
        stops[self._stoppers], rows[self._rows] = np.split(became, [len(self._stoppers)])
        return rows, stops


def _for_maximum(mdp: Mdp, usable: Bools, is_paid: Bools, stop: Ints) -> _Sorting:
    incoming, inside = search.predecessors(mdp), mecs(mdp, usable)[1]
    endless = (stop == INFINITE) | marked(mdp.state_count, mdp.row_state[inside])
    is_infinite = search.attractor(mdp, incoming, usable, endless) >= 0
    finite = usable & ~is_infinite[mdp.row_state]
    earning = (stop > INFINITE) | marked(mdp.state_count, mdp.row_state[is_paid & finite])
    is_nothing = ~is_infinite & (search.attractor(mdp, incoming, finite, earning) < 0)
    optimal = inside | (usable & is_nothing[mdp.row_state])
    optimal[search.nearer_rows(mdp, incoming, where(usable & ~finite), endless)] = True
    states = np.arange(mdp.state_count, dtype=np.int32)
    return _Sorting(is_infinite, is_nothing, states, finite & ~is_nothing[mdp.row_state], optimal)


def _for_minimum(mdp: Mdp, usable: Bools, is_paid: Bools, stop: Ints) -> _Sorting:
    incoming = search.predecessors(mdp)
    is_infinite = ~prob1e(mdp, (stop != CANNOT_STOP) & (stop != INFINITE), usable, incoming)
    finite = usable & ~search.leading_to(mdp, is_infinite)
    free = finite & ~is_paid
    is_nothing = prob1e(mdp, stop == NOTHING, free, incoming)
    rows = finite & ~is_nothing[mdp.row_state]
    component, inside = mecs(mdp, rows & free)
    optimal = inside | (free & ~rows & ~search.leading_to(mdp, ~is_nothing))
    return _Sorting(is_infinite, is_nothing, component, rows, optimal)


def _entries(mdp: Mdp, rows: Ints, node: Ints, reward: Reward, is_paid: Bools, stops: Ints) -> tuple[Ints, Ints, Ints]:
    """A row for each stop, and then the given rows, each with its reward as its first entry."""
    first, entries = gather(mdp.first_entry, rows)
    sure, pays = len(mdp.probabilities), is_paid[rows]
    target = np.insert(node[mdp.target[entries]], first[:-1][pays], EARNS)
    probability_id = np.insert(mdp.probability_id[entries], first[:-1][pays], sure + 1 + reward.value_id[rows[pays]])
    lengths = np.concatenate([np.ones_like(stops), np.diff(first) + pays])
    return offsets(lengths), ints(np.append(stops, target)), ints(np.append(np.full_like(stops, sure), probability_id))
