"""A quick policy that reaches the lower bounds of a maximum, in place of the lingering one that proved them.

Those bounds are a policy's values less a tiny cost for each step. But that policy was found with a reward for each
step, so it takes its time wherever time is free. Policy iteration with half of the cost loses nothing against the
bounds, and spends what they have to spare on speed. Whole numbers then check that, as they checked the bounds.
"""

from collections.abc import Sequence

import numpy as np
from flint import fmpq, fmpz

from ltlcert.base import progress
from ltlcert.base.arrays import Array, Ints
from ltlcert.solve.approximation import Approximator
from ltlcert.solve.linear.refinement import Approximation, refine
from ltlcert.solve.linear.sparse_lu import OutOfRangeError
from ltlcert.solve.policy_iteration import iterate_policies

# A row must save this share of a step.
_LEAST_SAVING = 1 / 32
_MOST_ROUNDS = 200


def hurried(approximator: Approximator, policy: Ints, exits: Sequence[fmpq], cost: float, lower: Ints) -> Ints:
    """`lower` has the digits of the values of `policy`, with this `cost` for each step."""
    equations, least = approximator.equations, cost / 2 * _LEAST_SAVING
    evaluated = 0

    def evaluate(own: Ints) -> Approximation:
        nonlocal evaluated
        progress.report(f"finding a quick policy on {len(own):,} states, round", evaluated := evaluated + 1)
        return refine(approximator.chain(own, is_one_of_many=evaluated > 2), exits, -cost / 2, least / 4)

    def improve(own: Ints, found: Approximation) -> Ints:
        saving = equations.advantages(found.values, approximator.rows, found.reward) - least
        saving[own] = 0
        return approximator.look_ahead(saving, own) if saving.max() > 0 else own

    def whole(digits: Ints, other: Ints) -> Array:
        return equations.radix.to_integers(digits[: len(policy)]) * fmpz(equations.radix.base) ** other.shape[1]

    try:
        with np.errstate(over="ignore", invalid="ignore"):
            quick, found = iterate_policies(policy, evaluate, improve, np.ndarray.tobytes, _MOST_ROUNDS)
    except OutOfRangeError:
        return policy
    is_reached = (equations.advantages(found.values, quick) >= 0).all()
    return quick if is_reached and (whole(found.values, lower) >= whole(lower, found.values)).all() else policy
