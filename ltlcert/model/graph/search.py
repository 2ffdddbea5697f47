"""Breadth-first search, forward and backward. `usable` is a mask of the rows that may be played."""

from typing import NamedTuple

import numpy as np

from ltlcert.base.arrays import Bools, Ints, distinct, gather, ints, marked, run_starts, where
from ltlcert.model.mdp import Mdp
from ltlcert.native import graph as loops


def all_rows(mdp: Mdp) -> Bools:
    return np.ones(mdp.row_count, np.bool_)


def reachable(mdp: Mdp, usable: Bools, sources: Ints) -> Bools:
    return loops.reachable(mdp.first_row, mdp.first_entry, mdp.target, usable, ints(sources))


def successors(mdp: Mdp, rows: Ints) -> Ints:
    """The states that the rows can lead to, in order."""
    if len(rows) * 50 < mdp.state_count:
        return distinct(mdp.target[gather(mdp.first_entry, rows)[1]], mdp.state_count)
    return where(loops.successors(mdp.state_count, mdp.first_entry, mdp.target, rows))


class Predecessors(NamedTuple):
    """For each state, the rows that can lead to it."""

    first: Ints
    row: Ints


def predecessors(mdp: Mdp, exits: int = 0) -> Predecessors:
    """`exits` counts the targets after the states, which have no rows."""
    return Predecessors(*loops.predecessors(mdp.state_count + exits, mdp.first_entry, mdp.target))


def attractor(mdp: Mdp, incoming: Predecessors, usable: Bools, target: Bools, *, every_row: bool = False) -> Ints:
    """The fewest steps in which `target` is possible, or -1. With `every_row`, it must be possible whatever is done."""
    return loops.attractor(incoming.first, incoming.row, mdp.row_state, usable, target, every_row)


def nearer_rows(mdp: Mdp, incoming: Predecessors, rows: Ints, target: Bools) -> Ints:
    """Those of the rows that can lead a step nearer to `target`, along these rows."""
    if not len(rows):
        return rows
    steps = attractor(mdp, incoming, marked(mdp.row_count, rows), target)
    steps[steps < 0] = mdp.state_count
    first, entries = gather(mdp.first_entry, rows)
    return rows[np.minimum.reduceat(steps[mdp.target[entries]], first[:-1]) < steps[mdp.row_state[rows]]]


def first_rows(mdp: Mdp, rows: Ints, states: Ints) -> Ints:
    """Each state's first row among `rows`, or else its first of all. Each row is of one of the sorted `states`."""
    first = np.full(len(states), mdp.row_count, np.int32)
    np.minimum.at(first, np.searchsorted(states, mdp.row_state[rows]), rows)
    return ints(np.where(first < mdp.row_count, first, mdp.first_row[states]))


def leading_to(mdp: Mdp, states: Bools) -> Bools:
    """The rows that can lead to one of the states."""
    return loops.leading_to(mdp.first_entry, mdp.target, states)


def head_for(mdp: Mdp, usable: Bools, target: Bools, policy: Ints) -> None:
    """Change `policy`, wherever the usable rows can reach `target` from outside, to the first that leads nearer.

    If those rows make up end components, it then gets there with probability 1.
    """
    rows = where(usable & ~target[mdp.row_state])
    if len(rows):
        rows = nearer_rows(mdp, predecessors(mdp), rows, target)
        play_first(mdp, marked(mdp.row_count, rows), policy)


def play_first(mdp: Mdp, rows: Bools, policy: Ints) -> None:
    """Change `policy`, in each state that has one of the rows, to the first of them."""
    listed = where(rows)
    first = listed[run_starts(mdp.row_state[listed])]
    policy[mdp.row_state[first]] = first
