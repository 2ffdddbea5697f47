"""Find states that must have the same value, because they are bisimilar or only pass on to one another.

Hashes guess the classes: one pass for a state on no cycle, and colour refinement within a component. The guess is
then checked entry by entry, so a collision can cost time but never change a value. If each state has the same rows
into classes as its representative, or leads only into its own class, then the quotient's solution solves the whole.

Say that a and b each toss a coin between the other and terminal 1, and c only moves to a. Then all three are one
state, which tosses a coin between itself and terminal 1. The row of b is that of a, and c passes on.
"""

from typing import NamedTuple

import numpy as np

from ltlcert.base.arrays import Ints, gather, ints, where
from ltlcert.model.quotient import quotient
from ltlcert.native.bisimulation import classes, matching_rows
from ltlcert.solve.reduction import EARNS, ReducedMdp, arrange, idle_rows

PASSES_ON, IDLES = -1, -2


class Lumping(NamedTuple):
    """The quotient, and the state and the row there of each old one. A state that passes on has rows PASSES_ON.

    A row that IDLES pays for staying in its class, and is dropped.
    """

    reduced: ReducedMdp
    node: Ints
    row: Ints


def lump(reduced: ReducedMdp) -> Lumping | None:
    """None if the hashes guessed wrong."""
    mdp = reduced.mdp
    arrays = (mdp.first_row, mdp.first_entry, mdp.target, mdp.probability_id)
    colour, representative = classes(*arrays, reduced.first_member)
    match = matching_rows(*arrays, colour, representative)
    if match is None:
        return None
    is_kept = representative == np.arange(mdp.state_count)
    number = ints(np.cumsum(is_kept) - 1)[representative]
    is_kept_row = match == np.arange(mdp.row_count, dtype=np.int32)
    if reduced.earns:
        idles = (match != PASSES_ON) & idle_rows(mdp, number, EARNS)
        is_kept_row[idles], match[idles] = False, IDLES
    smaller = quotient(mdp, number, int(is_kept.sum()), is_kept_row)
    everything = np.arange(smaller.state_count, dtype=np.int32)
    terminals = reduced.terminals
    lumped, node = arrange(
        smaller, everything >= terminals, everything, None, terminals, reduced.maximize, reduced.earns
    )

    # The last two items pick themselves.
    moved = np.full(mdp.row_count + 2, PASSES_ON, np.int32)
    moved[IDLES] = IDLES
    moved[where(is_kept_row)] = gather(lumped.mdp.first_row, node)[1]
    return Lumping(lumped, node[number], moved[match])
