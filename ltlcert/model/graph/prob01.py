"""The states from which a set is reached with probability 0 or 1."""

from ltlcert.base.arrays import Bools
from ltlcert.model.graph.search import Predecessors, attractor, leading_to, predecessors
from ltlcert.model.mdp import Mdp


def prob1e(mdp: Mdp, goal: Bools, usable: Bools | None = None, incoming: Predecessors | None = None) -> Bools:
    """The states from which some policy reaches `goal` with probability 1."""
    incoming = incoming or predecessors(mdp)
    usable = ~goal[mdp.row_state] if usable is None else usable & ~goal[mdp.row_state]
    while True:
        hopeless = attractor(mdp, incoming, usable, goal) < 0
        lost = attractor(mdp, incoming, usable, hopeless, every_row=True) >= 0
        risky = usable & leading_to(mdp, lost)
        if not risky.any():
            return ~lost
        usable = usable & ~risky
