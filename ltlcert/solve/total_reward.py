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
from ltlcert.solve.reduction import ALWAYS, BOTTOM, CANNOT_STOP, EARNS, NEVER, TOP, Reduction, arrange, idle_rows


class _Sorting(NamedTuple):
    """`rows` are those of the other states that take arithmetic, and `optimal` the rows that need none to be so."""

    is_infinite: Bools
    is_nothing: Bools
    component: Ints
    rows: Bools
    optimal: Bools


def reduce_total_reward(
    mdp: Mdp, usable: Bools, reward: Reward, stop: Ints, terminals: int, maximize: bool
) -> Reduction:
    is_paid = usable & reward.is_earned
    found = (_for_maximum if maximize else _for_minimum)(mdp, usable, is_paid, stop)
    is_open = ~(found.is_infinite | found.is_nothing)
    classes = marked(mdp.state_count, found.component[is_open])
    node = ints(np.where(is_open, terminals - 1 + np.cumsum(classes)[found.component], TOP))
    node[found.is_nothing] = BOTTOM
    count = terminals + int(classes.sum())

    rows = where(found.rows if maximize else found.rows & ~idle_rows(mdp, node))
    stoppers = where(is_open & (stop != CANNOT_STOP) & (stop != TOP))
    optimal_rows, optimal_stops = found.optimal, ~is_open & (stop == node)
    owner = np.concatenate([node[stoppers], node[mdp.row_state[rows]]])
    order = ints(np.argsort(owner, kind="stable"))
    first, target, probability_id = _entries(mdp, rows, node, reward, is_paid, stop[stoppers])
    first, entries = gather(first, order)
    numbers = [*mdp.probabilities, ONE, *reward.values]
    merged = Mdp(offsets(np.bincount(owner, minlength=count)), first, target[entries], probability_id[entries], numbers)
    nodes = np.arange(count, dtype=np.int32)
    reduced, arranged = arrange(merged, nodes >= terminals, nodes, None, terminals, maximize, earns=True)
    first_row = reduced.mdp.first_row

    def find_rows() -> tuple[Ints, Ints]:
        became = np.empty_like(order)
        became[order] = gather(first_row, arranged)[1]
        of_rows, of_stops = (ints(np.where(mask, ALWAYS, NEVER)) for mask in (optimal_rows, optimal_stops))
        of_stops[stoppers], of_rows[rows] = np.split(became, [len(stoppers)])
        return of_rows, of_stops

    return Reduction(reduced, arranged[node], find_rows)


def _for_maximum(mdp: Mdp, usable: Bools, is_paid: Bools, stop: Ints) -> _Sorting:
    incoming, inside = search.predecessors(mdp), mecs(mdp, usable)[1]
    endless = (stop == TOP) | marked(mdp.state_count, mdp.row_state[inside])
    is_infinite = search.attractor(mdp, incoming, usable, endless) >= 0
    finite = usable & ~is_infinite[mdp.row_state]
    earning = (stop > TOP) | marked(mdp.state_count, mdp.row_state[is_paid & finite])
    is_nothing = ~is_infinite & (search.attractor(mdp, incoming, finite, earning) < 0)
    optimal = inside | (usable & is_nothing[mdp.row_state])
    optimal[search.nearer_rows(mdp, incoming, where(usable & ~finite), endless)] = True
    states = np.arange(mdp.state_count, dtype=np.int32)
    return _Sorting(is_infinite, is_nothing, states, finite & ~is_nothing[mdp.row_state], optimal)


def _for_minimum(mdp: Mdp, usable: Bools, is_paid: Bools, stop: Ints) -> _Sorting:
    incoming = search.predecessors(mdp)
    is_infinite = ~prob1e(mdp, (stop != CANNOT_STOP) & (stop != TOP), usable, incoming)
    finite = usable & ~search.leading_to(mdp, is_infinite)
    free = finite & ~is_paid
    is_nothing = prob1e(mdp, stop == BOTTOM, free, incoming)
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
