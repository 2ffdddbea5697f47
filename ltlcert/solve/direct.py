"""Enclose the values of a component on which iteration stalls.

Solve it twice by policy iteration, with a small reward for each step and with a small cost. That gives vectors that a
Bellman step strictly lowers and strictly raises, which is then checked with outward rounding. They are apart by the
reward times the expected number of steps, so a slow component gets a smaller reward and more bits, until they are
close enough. Before that, floats try the one vector that they found well, moved outward by the tolerance.
"""

import numpy as np
from flint import arb, ctx, fmpq

from ltlcert.base import progress
from ltlcert.base.arrays import Floats
from ltlcert.base.numbers import enclose
from ltlcert.native.iteration import EPSILON, NEGLIGIBLE, TINY, settle
from ltlcert.solve import float_policy
from ltlcert.solve.core import Block
from ltlcert.solve.improvement import PolicyIteration

_FIRST_BITS = 256
# Up to this size, more bits are cheaper than many sweeps.
_FEW_STATES = 300
_SETTLING_SWEEPS = [1] + [20] * 250


def enclose_block(block: Block, outside: Floats, maximize: bool, tolerance: float) -> Floats:
    low, high = outside[outside[:, 1] > 0].T
    allowed = tolerance + float(np.max((high - low - NEGLIGIBLE) / high, initial=0)) + 8 * EPSILON
    aim = allowed - tolerance / 10
    while True:
        bounds = _in_balls(block, outside, maximize) if block.bits else _in_floats(block, outside, maximize, aim)
        if bounds is not None:
            low, high = bounds.T
            if np.all(high - low <= allowed * high + NEGLIGIBLE):
                return np.clip(bounds, 0, 1)
        block.bits = max(_FIRST_BITS, 2 * block.bits)


def refine_policy(block: Block, outside: list[fmpq], maximize: bool) -> None:
    """Settle the near ties that floats cannot, so that rationals rarely have to solve the block twice."""
    with ctx.workprec(_FIRST_BITS):
        top = max(outside) or 1
        iteration = _iteration(block, [arb(value / top) for value in outside], maximize)
        iteration.solve(float_policy.starting_policy(block), margin=arb(2) ** (30 - _FIRST_BITS))


def _iteration(block: Block, outside: list[arb], maximize: bool) -> PolicyIteration:
    return PolicyIteration(block, [arb(chance) for chance in block.mdp.probabilities], outside, maximize)


def _in_floats(block: Block, outside: Floats, maximize: bool, aim: float) -> Floats | None:
    mdp, size = block.mdp, block.mdp.state_count
    rough = float_policy.improve(block, outside[:, 1], maximize, np.zeros(size), 1e-9)
    if rough is None:
        return None
    reward = (np.abs(rough) + 1e10 * TINY) * 8 * EPSILON * (np.diff(mdp.first_entry).max() + 3)
    # On one side the optimum wants to leave soon. On the other, the reward may draw it into waiting for ages.
    easy, hard, sign = (0, 1, 1) if maximize else (1, 0, -1)
    near = float_policy.improve(block, outside[:, easy], maximize, -sign * reward)
    if near is None or np.any(sign * (rough - near) > aim * np.abs(rough) + NEGLIGIBLE):
        return None
    quick_policy = block.policy
    far = float_policy.improve(block, outside[:, hard], maximize, sign * reward)
    block.policy = quick_policy
    if far is None or np.any(np.abs(far - near) > aim * np.abs(far) + NEGLIGIBLE):
        far = near / (1 - aim) if maximize else near * (1 - aim)

    bounds = np.concatenate([np.empty((size, 2)), outside])
    # The rounding analysis of a Bellman step needs nonnegative values.
    bounds[:size, easy], bounds[:size, hard] = near.clip(0), far.clip(0, outside.max())
    arrays = (mdp.first_row, mdp.first_entry, mdp.target, mdp.chances, bounds)
    for sweeps in progress.track(_SETTLING_SWEEPS if size > _FEW_STATES else [1], "checking guessed bounds"):
        if settle(*arrays, maximize, sweeps):
            return bounds[:size]
    return None


def _in_balls(block: Block, outside: Floats, maximize: bool) -> Floats | None:
    progress.report(f"iteration stalls: solving {block.mdp.state_count:,} states directly with {block.bits} bits")
    bounds = np.empty((block.mdp.state_count, 2))
    with ctx.workprec(block.bits):
        reward = arb(2) ** (-block.bits // 2)
        for side, sign in enumerate((-1, 1)):
            iteration = _iteration(block, [arb(value) for value in outside[:, side].tolist()], maximize)
            values = iteration.solve(float_policy.starting_policy(block), sign * reward, reward / 4)
            if not iteration.bounds_solution(values, above=sign > 0):
                return None
            bounds[:, side] = [enclose(min(max(_rational(value), fmpq(0)), fmpq(1)))[side] for value in values]
    return bounds


def _rational(midpoint: arb) -> fmpq:
    mantissa, exponent = midpoint.man_exp()
    return fmpq(mantissa) * fmpq(2) ** int(exponent)
