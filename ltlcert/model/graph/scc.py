"""Strongly connected components (SCCs), by Tarjan's algorithm."""

from ltlcert.base.arrays import Bools, Ints
from ltlcert.model.graph.search import all_rows
from ltlcert.model.mdp import Mdp
from ltlcert.native import graph as loops


def sccs(mdp: Mdp, usable: Bools) -> tuple[Ints, Ints]:
    """Each state's component, and the states listed by component. No edge leads to a later component."""
    return loops.sccs(mdp.first_row, mdp.first_entry, mdp.target, usable, False)


def is_communicating(mdp: Mdp) -> bool:
    return not sccs(mdp, all_rows(mdp))[0].any()
