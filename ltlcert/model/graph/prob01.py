"""Prob0 and prob1: the states from which a target is reached with probability 0 or 1, found on the graph alone.

The names are PRISM's and Storm's. A final `a` says that all policies do so, and an `e` that one exists which does. So
prob0a is where the maximum is 0, prob0e where the minimum is 0, and prob1e where the maximum is 1. Only the `usable`
rows are played, and a run ends in a state that has none.

There is no prob1a. Without end components, the minimum is 1 just where no policy can end elsewhere, which is a prob0a.
"""

from ltlcert.base.arrays import Bools
from ltlcert.model.graph.search import Predecessors, attractor, leading_to, predecessors
from ltlcert.model.mdp import Mdp


def prob0a(mdp: Mdp, target: Bools, usable: Bools, incoming: Predecessors) -> Bools:
    """The states from which no policy can reach `target`."""
    return attractor(mdp, incoming, usable, target) < 0


def prob0e(mdp: Mdp, target: Bools, usable: Bools, incoming: Predecessors) -> Bools:
    """The states from which some policy surely avoids `target`."""
    return attractor(mdp, incoming, usable, target, every_row=True) < 0


def prob1e(mdp: Mdp, target: Bools, usable: Bools | None = None, incoming: Predecessors | None = None) -> Bools:
    """The states from which some policy reaches `target` with probability 1."""
    incoming = incoming or predecessors(mdp)
    usable = ~target[mdp.row_state] if usable is None else usable & ~target[mdp.row_state]
    while True:
        is_safe = prob0e(mdp, prob0a(mdp, target, usable, incoming), usable, incoming)
        risky = usable & leading_to(mdp, ~is_safe)
        if not risky.any():
            return is_safe
        usable = usable & ~risky
