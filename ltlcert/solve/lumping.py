"""Find states that must have the same value, because they are bisimilar or only pass on to one another.

Hashes guess the classes: one pass for a state on no cycle, and colour refinement within a component. The guess is
then checked entry by entry, so a collision can cost time but never change a value. If each state has the same rows
into classes as its representative, or leads only into its own class, then the quotient's solution solves the whole.
"""

from ltlcert.base.arrays import Ints
from ltlcert.native.lumping import classes, is_stable
from ltlcert.solve.core import Core


def representatives(core: Core) -> Ints | None:
    """For each state, the first one of its class; None if the guess was wrong."""
    arrays = (core.mdp.first_row, core.mdp.first_entry, core.mdp.target, core.mdp.weight)
    colour, representative = classes(*arrays, core.first_member)
    return representative if is_stable(*arrays, colour, representative) else None
