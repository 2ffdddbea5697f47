"""Policy iteration (Howard, 1960): evaluate a policy, improve it against its own values, and repeat.

Every solver runs this one loop, with its own evaluation and improvement: on a component in floats or in rationals, on
both sides of a game, and on a dense matrix. In exact numbers each policy beats the last, so the loop ends at an
optimal one. Rounding can make two policies each seem better than the other, so none is evaluated twice.
"""

import itertools
from collections.abc import Callable, Hashable
from typing import TypeVar

import numpy as np

from ltlcert.base.arrays import Array, Ints, ints
from ltlcert.model.mdp import Mdp

Policy = TypeVar("Policy")
Values = TypeVar("Values")


def iterate_policies(
    policy: Policy,
    evaluate: Callable[[Policy], Values],
    improve: Callable[[Policy, Values], Policy],
    identify: Callable[[Policy], Hashable],
    most_rounds: int | None = None,
) -> tuple[Policy, Values]:
    """The last policy that was evaluated, and its values.

    `improve` must not change its argument. `identify` gives the key by which a policy is known again.
    """
    tried = {identify(policy)}
    for rounds in itertools.count(1):
        values = evaluate(policy)
        if rounds == most_rounds or (identity := identify(better := improve(policy, values))) in tried:
            break
        tried.add(identity)
        policy = better
    return policy, values


def best_rows(mdp: Mdp, scores: Array) -> Ints:
    """The greedy policy: each state's first row of highest score."""
    is_best = scores >= np.maximum.reduceat(scores, mdp.first_row[:-1])[mdp.row_state]
    return ints(np.minimum.reduceat(np.where(is_best, np.arange(mdp.row_count), mdp.row_count), mdp.first_row[:-1]))
