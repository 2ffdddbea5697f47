"""Merge, drop and renumber the states of a decision process."""

import numpy as np

from ltlcert.base.arrays import Bools, Ints, ints
from ltlcert.base.numbers import ONE
from ltlcert.model.mdp import Mdp
from ltlcert.native import quotient as loops


def quotient(mdp: Mdp, node: Ints, count: int, kept: Bools, jump: Ints | None = None) -> Mdp:
    """The kept rows, with each state replaced by its node. A row may then list a successor more than once.

    A state with `jump[state] >= 0` gets one more row, before its others, which leads surely to that node.
    """
    return traced_quotient(mdp, node, count, kept, jump)[0]


def traced_quotient(mdp: Mdp, node: Ints, count: int, kept: Bools, jump: Ints | None) -> tuple[Mdp, Ints]:
    """The quotient, and the row of `mdp` that each of its rows was. The jump of state s counts as `row_count + s`."""
    jumps = np.full(mdp.state_count, -1, np.int32) if jump is None else ints(jump)
    arrays = (mdp.first_row, mdp.first_entry, mdp.target, mdp.probability_id)
    merged = loops.quotient(*arrays, ints(node), count, kept, jumps, len(mdp.probabilities))
    return Mdp(*merged[:4], [*mdp.probabilities, ONE]), merged[4]
