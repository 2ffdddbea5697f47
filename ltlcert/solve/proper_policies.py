"""Policies that surely leave an SCC. Where it has end components, policy iteration must keep to those."""

import functools

import numpy as np

from ltlcert.base.arrays import Ints, ints, marked
from ltlcert.model.graph import search
from ltlcert.model.mdp import Mdp
from ltlcert.solve.reduction import EARNS


class WaysOut:
    """The targets of `mdp` from its `state_count` on are its exits, and every state can reach one."""

    def __init__(self, mdp: Mdp, exits: int, *, earns: bool) -> None:
        self._size = mdp.state_count
        first_row = ints(np.pad(mdp.first_row, (0, exits), "edge"))
        self._whole = Mdp(first_row, mdp.first_entry, mdp.target, mdp.probability_id, mdp.probabilities)
        self._incoming = search.predecessors(self._whole)
        self._is_exit = np.arange(self._whole.state_count) >= self._size
        if earns:
            self._is_exit[self._size + EARNS] = False

    @functools.cached_property
    def steps(self) -> Ints:
        """The fewest in which an exit is possible."""
        return search.attractor(self._whole, self._incoming, search.all_rows(self._whole), self._is_exit)

    @functools.cached_property
    def nearest(self) -> Ints:
        """Each state's first row that can lead a step nearer to an exit."""
        rows = search.nearer_rows(self._whole, self._incoming, ints(range(self._whole.row_count)), self._is_exit)
        return search.first_rows(self._whole, rows, ints(range(self._size)))

    def repaired(self, policy: Ints, leaving: Ints) -> Ints:
        """The policy, with the rows of one that surely leaves wherever it never can."""
        steps = search.attractor(self._whole, self._incoming, marked(self._whole.row_count, policy), self._is_exit)
        return ints(np.where(steps[: self._size] < 0, leaving, policy))
