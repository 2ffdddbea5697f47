"""Maximal end components (MECs): the largest sets of states in which a policy can stay for ever, and visit them all.

See Baier and Katoen, Principles of Model Checking, section 10.6.
"""

import numpy as np

from ltlcert.base.arrays import Bools, Ints
from ltlcert.model.graph.search import predecessors
from ltlcert.model.mdp import Mdp
from ltlcert.native import graph as loops


def mecs(mdp: Mdp, usable: Bools) -> tuple[Ints, Bools]:
    """A class for each state, and the rows that stay inside a maximal end component.

    The states of one end component share a class, and every other state has a class of its own. Classes are
    numbered in the order of their first states.
    """
    inside = usable.copy()
    arrays = (mdp.first_row, mdp.first_entry, mdp.target, inside)
    incoming = None
    while True:
        component, _ = loops.sccs(*arrays, True)
        may_split = loops.drop_leaving_rows(*arrays, component)
        if not may_split:
            loops.number_by_first_state(component)
            return component, inside
        # Without this step a chain of n states would need n rounds.
        incoming = incoming or predecessors(mdp)
        loops.drop_doomed_rows(incoming.first, incoming.row, mdp.row_state, inside)
        if not inside.any():
            return np.arange(mdp.state_count, dtype=np.int32), inside
