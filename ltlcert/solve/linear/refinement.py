"""A chain's values to any accuracy, by iterative refinement of its factorization in floats. They are only a guess.

Each round takes the exact residual of the values so far, and solves for a correction. Plain refinement fails once a
chain takes 10¹⁶ steps to leak, which a careful walk on a slippery lake easily does. This one gains some 45 bits a
round however long it takes, because the substitution back works on differences. If a moves to b, and with chance
10⁻⁴⁰ to c, then a's correction is the long number of b, plus the float 10⁻⁴⁰·(c − b). A shift of a whole plateau
then leaves no residual, and the factors' rounding only changes each chance by a relative 10⁻¹⁶.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from flint import fmpq, fmpz

from ltlcert.base import progress
from ltlcert.base.arrays import Ints, objects
from ltlcert.native.digits import add_correction
from ltlcert.native.sparse_lu import substitute_forward
from ltlcert.solve.linear.digits import SMALLEST, UNIT
from ltlcert.solve.linear.sparse_lu import Chain, OutOfRangeError

_MOST_ROUNDS = 60


class Approximation(NamedTuple):
    """Fixed-point digits of the values of the states and the inputs, and of the bonus for each step."""

    values: Ints
    bonus: Ints


def refine(
    chain: Chain, inputs: Sequence[fmpq], bonus: float, error: float, start: Approximation | None = None
) -> Approximation:
    """The values with a `bonus` for each step, off by at most `error`. Both floats are scaled by `UNIT`.

    The inputs, from -1 to 1, are rounded in the direction of the bonus.
    """
    equations, size = chain.equations, len(chain.rows)
    radix = equations.radix
    residual = error / chain.steps
    finest = residual / 16 / equations.steepest
    if not 16 * finest > SMALLEST:
        raise OutOfRangeError
    count = max(2, int(np.count_nonzero(radix.unit > finest)))
    one = fmpz(radix.base) ** (count - 1)
    given = [-(-value.p * one // value.q) if bonus > 0 else value.p * one // value.q for value in inputs]
    whole_bonus = (fmpq(*abs(bonus).as_integer_ratio()) * one / int(UNIT)).floor()
    digits = radix.to_digits(objects([*given, whole_bonus]), count)
    found = Approximation(
        np.concatenate([np.zeros((size, count), np.int32), digits[:-1]]), digits[-1] * int(np.sign(bonus))
    )
    if start is not None:
        kept = min(count, start.values.shape[1])
        found.values[:size, -kept:] = start.values[:size, -kept:]
    for _ in progress.track(range(_MOST_ROUNDS), f"refining {size:,} values"):
        missed = equations.advantages(found.values, chain.rows, found.bonus)
        sizes = np.abs(missed)
        if sizes.max() <= residual or (sizes.max() <= error and chain.expected(sizes).max() <= error):
            return found
        substitute_forward(*chain.pattern, chain.floats[0], missed)
        if not add_correction(*chain.pattern, *chain.floats, missed, chain.order, radix.base, radix.unit, found.values):
            break
    if start is not None:
        # A small error of the start can swamp the floats where the chain lingers.
        return refine(chain, inputs, bonus, error)
    raise OutOfRangeError
