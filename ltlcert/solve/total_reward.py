"""The graph steps for a total reward, which settle the states whose values are 0 or infinite.

A policy that may never stop earns infinitely much, as in PRISM and Storm. For the maximum, what is left has no end
component. For the minimum, only rows that surely stay finite are kept, and each maximal end component (MEC) of free
rows becomes one state: Bellman's equations would take such a loop for a way out.

Say that a and b swap for nothing, that a can pay 3 to stop, and that b can pay 1 to toss a coin between stopping and a
trap. The maximum is infinite. For the minimum the toss is dropped, and a and b become one state that is worth 3.

Rewards may be negative only for the minimum, and only if no end component has a negative gain. `signed_reward.py`
brings any other problem into that form.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ltlcert.base.arrays import Bools, Ints, marked, where
from ltlcert.model.graph import search
from ltlcert.model.graph.mec import mecs
from ltlcert.model.graph.prob01 import prob0a, prob1e
from ltlcert.model.mdp import Mdp
from ltlcert.model.rewards import Reward
from ltlcert.solve.reduction import BOTTOM, CANNOT_STOP, TOP, Reduction, arrange, idle_rows, merge


class _Settled(NamedTuple):
    """What the graph shows. States of one `component` have one value, and the `open_rows` take arithmetic."""

    is_infinite: Bools
    is_zero: Bools
    component: Ints
    open_rows: Bools
    optimal_rows: Bools


def reduce_total_reward(
    mdp: Mdp, reward: Reward, stop: Ints, terminals: int, maximize: bool
) -> tuple[Reduction, Callable[[], Bools]]:
    """The reduction, and a function that marks the rows that the graph alone shows to be optimal."""
    settle = _settle_maximum if maximize else _settle_minimum
    is_infinite, is_zero, component, kept, optimal_rows = settle(mdp, reward, stop)
    is_open = ~(is_infinite | is_zero)
    number = terminals - 1 + np.cumsum(marked(mdp.state_count, component[is_open]), dtype=np.int32)
    node = np.where(is_open, number[component], np.where(is_zero, np.int32(BOTTOM), np.int32(TOP)))
    kept &= ~idle_rows(mdp, node)
    kept_stop = np.where(is_open & (stop != TOP), stop, CANNOT_STOP)
    if number[-1] + 1 - terminals < np.count_nonzero(is_open):
        return merge(mdp, reward, node, kept, kept_stop, terminals, maximize), lambda: optimal_rows
    # No two states share a node, which saves a copy of the rows.
    node[is_open] = -1
    return arrange(mdp, reward, node, kept, kept_stop, terminals, maximize), lambda: optimal_rows


def _settle_maximum(mdp: Mdp, reward: Reward, stop: Ints) -> _Settled:
    incoming, rows = search.predecessors(mdp), search.all_rows(mdp)
    _, in_mec = mecs(mdp, rows)
    is_endless = (stop == TOP) | marked(mdp.state_count, mdp.row_state[in_mec])
    # This is prob1a of the finite stops: every policy surely takes one.
    is_finite = prob0a(mdp, is_endless, rows, incoming)
    finite = is_finite[mdp.row_state]
    can_earn = (stop > TOP) | marked(mdp.state_count, mdp.row_state[finite & reward.is_earned])
    is_zero = is_finite & prob0a(mdp, can_earn, finite, incoming)
    optimal = in_mec | is_zero[mdp.row_state]
    optimal[search.nearer_rows(mdp, incoming, where(~finite), is_endless)] = True
    states = np.arange(mdp.state_count, dtype=np.int32)
    return _Settled(~is_finite, is_zero, states, finite & ~is_zero[mdp.row_state], optimal)


def _settle_minimum(mdp: Mdp, reward: Reward, stop: Ints) -> _Settled:
    incoming = search.predecessors(mdp)
    is_infinite = ~prob1e(mdp, (stop != CANNOT_STOP) & (stop != TOP), incoming=incoming)
    finite = ~search.leading_to(mdp, is_infinite)
    free = finite & ~reward.is_earned
    if (negative := finite & reward.is_negative).any():
        has_floor = prob0a(mdp, marked(mdp.state_count, mdp.row_state[negative]), finite, incoming)
        is_zero = prob1e(mdp, (stop == BOTTOM) & has_floor, free & has_floor[mdp.row_state], incoming)
    else:
        is_zero = prob1e(mdp, stop == BOTTOM, free, incoming)
    open_rows = finite & ~is_zero[mdp.row_state]
    component, in_mec = mecs(mdp, open_rows & free)
    optimal = in_mec | (free & ~open_rows & ~search.leading_to(mdp, ~is_zero))
    return _Settled(is_infinite, is_zero, component, open_rows, optimal)
