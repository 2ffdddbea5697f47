"""Enclose the values of a component on which iteration stalls.

Solve it twice by policy iteration, with a small reward for each step and with a small cost. That gives vectors that a
Bellman step strictly lowers and strictly raises, which is then checked with outward rounding. They are apart by the
reward times the expected number of steps, so a slow component gets a smaller reward and more bits, until they are
close enough.
"""

import numpy as np
from flint import arb, ctx, fmpq

from ltlcert.base import progress
from ltlcert.base.arrays import Floats
from ltlcert.base.numbers import enclose
from ltlcert.solve import float_policy
from ltlcert.solve.core import Block
from ltlcert.solve.improvement import PolicyIteration
from ltlcert.solve.iteration import EPSILON, NEGLIGIBLE, TINY, is_inductive

_FIRST_BITS = 256


def enclose_block(block: Block, outside: Floats, maximize: bool, tolerance: float) -> Floats:
    low, high = outside[outside[:, 1] > 0].T
    allowed = tolerance + float(np.max((high - low - NEGLIGIBLE) / high, initial=0)) + 8 * EPSILON
    while True:
        bounds = _in_balls(block, outside, maximize) if block.bits else _in_floats(block, outside, maximize)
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


def _in_floats(block: Block, outside: Floats, maximize: bool) -> Floats | None:
    mdp = block.mdp
    if mdp.chances.min() < TINY:
        return None
    values = float_policy.improve(block, outside[:, 1], maximize, np.zeros(mdp.state_count), None)
    if values is None:
        return None
    reward = (np.abs(values) + 1e10 * TINY) * 8 * EPSILON * (np.diff(mdp.first_entry).max() + 3)
    low = float_policy.improve(block, outside[:, 0], maximize, -reward, reward / 4)
    high = float_policy.improve(block, outside[:, 1], maximize, reward, reward / 4)
    if low is None or high is None:
        return None
    # The rounding analysis of a Bellman step needs nonnegative values.
    bounds = np.concatenate([np.maximum(np.stack([low, high], axis=1), 0), outside])
    holds = is_inductive(mdp.first_row, mdp.first_entry, mdp.target, mdp.chances, bounds, maximize)
    return bounds[: mdp.state_count] if holds else None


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
