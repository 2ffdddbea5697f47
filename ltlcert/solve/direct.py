"""Enclose the values of a component on which iteration stalls.

Solve it twice by policy iteration, with a small reward for each step and with a small cost. That gives vectors that a
Bellman step strictly lowers and strictly raises, which is then checked with outward rounding. They are apart by the
reward times the expected number of steps, so a slow component gets a smaller reward and more bits, until they are
close enough. Before that, floats try the one vector that they found well, moved outward by the tolerance.
"""

import numpy as np
from flint import arb, ctx, fmpq

from ltlcert.base import progress
from ltlcert.base.arrays import Floats, Ints
from ltlcert.base.numbers import enclose
from ltlcert.native.iteration import EPSILON, NEGLIGIBLE, TINY, greedy_rows, settle
from ltlcert.solve import float_policy
from ltlcert.solve.improvement import PolicyIteration
from ltlcert.solve.reduction import Scc

_FIRST_BITS = 256
# Up to this size, more bits are cheaper than many sweeps.
_FEW_STATES = 300
_SETTLING_SWEEPS = [1] + [20] * 250


def enclose_scc(scc: Scc, outside: Floats, maximize: bool, tolerance: float) -> tuple[Floats, Ints]:
    """The bounds, and a policy that reaches the lower ones, or keeps below the upper ones when minimizing."""
    low, high = outside[outside[:, 1] > 0].T
    allowed = tolerance + float(np.max((high - low - NEGLIGIBLE) / high, initial=0)) + 8 * EPSILON
    aim = allowed - tolerance / 10
    while True:
        found = _in_balls(scc, outside, maximize) if scc.bits else _in_floats(scc, outside, maximize, aim)
        if found is not None:
            low, high = found[0].T
            if np.all(high - low <= allowed * high + NEGLIGIBLE):
                return np.clip(found[0], 0, 1), found[1]
        scc.bits = max(_FIRST_BITS, 2 * scc.bits)


def refine_policy(scc: Scc, outside: list[fmpq], maximize: bool) -> None:
    """Settle the near ties that floats cannot, so that rationals rarely have to solve the SCC twice."""
    with ctx.workprec(_FIRST_BITS):
        top = max(outside) or 1
        iteration = _iteration(scc, [arb(value / top) for value in outside], maximize)
        iteration.solve(float_policy.starting_policy(scc), margin=arb(2) ** (30 - _FIRST_BITS))


def _iteration(scc: Scc, outside: list[arb], maximize: bool) -> PolicyIteration:
    return PolicyIteration(scc, [arb(chance) for chance in scc.mdp.probabilities], outside, maximize)


def _in_floats(scc: Scc, outside: Floats, maximize: bool, aim: float) -> tuple[Floats, Ints] | None:
    mdp, size = scc.mdp, scc.mdp.state_count
    rough = float_policy.improve(scc, outside[:, 1], maximize, np.zeros(size), 1e-9)
    if rough is None:
        return None
    reward = (np.abs(rough) + 1e10 * TINY) * 8 * EPSILON * (np.diff(mdp.first_entry).max() + 3)
    # On one side the optimum wants to leave soon. On the other, the reward may draw it into waiting for ages.
    easy, hard, sign = (0, 1, 1) if maximize else (1, 0, -1)
    near = float_policy.improve(scc, outside[:, easy], maximize, -sign * reward)
    if near is None or np.any(sign * (rough - near) > aim * np.abs(rough) + NEGLIGIBLE):
        return None
    quick_policy = scc.policy
    far = float_policy.improve(scc, outside[:, hard], maximize, sign * reward)
    scc.policy = quick_policy
    if far is None or np.any(np.abs(far - near) > aim * np.abs(far) + NEGLIGIBLE):
        far = near / (1 - aim) if maximize else near * (1 - aim)

    bounds = np.concatenate([np.empty((size, 2)), outside])
    # The rounding analysis of a Bellman step needs nonnegative values.
    bounds[:size, easy], bounds[:size, hard] = near.clip(0), far.clip(0, outside.max())
    arrays = (mdp.first_row, mdp.first_entry, mdp.target, mdp.chances, bounds)
    for sweeps in progress.track(_SETTLING_SWEEPS if size > _FEW_STATES else [1], "checking guessed bounds"):
        if settle(*arrays, maximize, sweeps):
            return bounds[:size], greedy_rows(*arrays, maximize)
    return None


def _in_balls(scc: Scc, outside: Floats, maximize: bool) -> tuple[Floats, Ints] | None:
    progress.report(f"iteration stalls: solving {scc.mdp.state_count:,} states directly with {scc.bits} bits")
    bounds = np.empty((scc.mdp.state_count, 2))
    with ctx.workprec(scc.bits):
        reward = arb(2) ** (-scc.bits // 2)
        for side, sign in enumerate((-1, 1)):
            iteration = _iteration(scc, [arb(value) for value in outside[:, side].tolist()], maximize)
            values = iteration.solve(float_policy.starting_policy(scc), sign * reward, reward / 4)
            if (sign < 0) == maximize:
                policy = float_policy.starting_policy(scc).copy()
            if not iteration.bounds_solution(values, float_policy.starting_policy(scc), above=sign > 0):
                return None
            bounds[:, side] = [enclose(min(max(_rational(value), fmpq(0)), fmpq(1)))[side] for value in values]
    return bounds, policy


def _rational(midpoint: arb) -> fmpq:
    mantissa, exponent = midpoint.man_exp()
    return fmpq(mantissa) * fmpq(2) ** int(exponent)
