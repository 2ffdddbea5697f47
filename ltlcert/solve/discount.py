"""A discount γ is a chance of 1 − γ that play ends after each step."""

import numpy as np
from flint import fmpq

from ltlcert.base.arrays import Ints
from ltlcert.model.mdp import Mdp, without_unused


def discounted(mdp: Mdp, discount: fmpq, end: Ints | int) -> Mdp:
    """Each row gets one more entry, which leads to the `end`. That is one target for all rows, or one for each."""
    probability_id, probabilities = without_unused(mdp.probability_id, mdp.probabilities)
    return Mdp(
        mdp.first_row,
        mdp.first_entry + np.arange(mdp.row_count + 1, dtype=np.int32),
        np.insert(mdp.target, mdp.first_entry[1:], end),
        np.insert(probability_id, mdp.first_entry[1:], len(probabilities)),
        [*(discount * chance for chance in probabilities), 1 - discount],
    )
