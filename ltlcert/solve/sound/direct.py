"""Enclose the values of an SCC on which interval iteration stalls.

Say that we maximize. Policy iteration with a small reward for each step gives values that no row can raise once the
reward is taken away, so they are upper bounds. The same policy with a small cost for each step has values that its
own rows cannot lower, so it is worth at least those. Both facts are then checked in whole numbers. The bounds are
apart by the reward times the expected number of steps: for a width of 10⁻⁶ and 10⁴⁰ steps, the reward is below 10⁻⁴⁶.

Beyond about 10²⁵⁰ steps floats cannot even guess, and the SCC is solved exactly for the bounds of its exits.
"""

import contextlib
import functools
import math
from collections.abc import Callable

import numpy as np
from flint import fmpq

from ltlcert.base.arrays import Floats, Ints
from ltlcert.base.numbers import enclose
from ltlcert.native.iteration import EPSILON, NEGLIGIBLE, TINY
from ltlcert.solve.approximation import Approximator
from ltlcert.solve.exact.large_scc import LiftingSolver
from ltlcert.solve.linear.digits import UNIT
from ltlcert.solve.linear.equations import Equations
from ltlcert.solve.linear.refinement import refine
from ltlcert.solve.linear.sparse_lu import Chain, OutOfRangeError, TooDearError
from ltlcert.solve.reduction import Scc
from ltlcert.solve.sound.hurrying import hurried

_SMALL_VALUE = 1e-6

# The bounds, and what finds their policy.
_Enclosed = tuple[Floats, Callable[[], Ints]]


class DirectSolver:
    def __init__(self, scc: Scc, maximize: bool) -> None:
        self._equations = Equations(scc.mdp, len(scc.exits), earns=scc.earns)
        self._approximator = Approximator(self._equations, maximize)
        self._exact = functools.cache(lambda: LiftingSolver(scc.mdp, len(scc.exits), maximize, scc.earns))
        # The optimum bounds all policies on the far side, and one policy bounds the optimum on the near side.
        self._near, self._far = (0, 1) if maximize else (1, 0)

    def is_within(self, work: int) -> bool:
        """Whether a factorization is likely to take at most so many operations."""
        try:
            Chain(self._equations, self._approximator.quickest, work)
        except TooDearError:
            return False
        return True

    def enclose(self, exits: Floats, tolerance: float) -> _Enclosed:
        """The bounds, and a policy that reaches the lower ones, or keeps below the upper ones when minimizing."""
        # Small exits are scaled up, exactly, since each digit takes time.
        earns = self._equations.earns
        scale = math.ldexp(1, min(1000 * earns, max(-900, math.frexp(exits.max())[1])))
        near, far = (
            [fmpq(*value.as_integer_ratio()) for value in exits[:, side].tolist()] for side in (self._near, self._far)
        )
        found = None
        with contextlib.suppress(OutOfRangeError), np.errstate(over="ignore", invalid="ignore"):
            attempt = functools.partial(self._by_refinement, near, far, max(tolerance, EPSILON))
            found = self._approximator.within_range(far, scale, attempt)
        bounds, policy = found or self._exactly(near, far)
        bounds[bounds[:, 0] < TINY, 0] = 0
        bounds[:, 1] = bounds[:, 1].clip(TINY)
        return bounds.clip(exits[:, 0].min(), np.inf if earns else exits[:, 1].max()), policy

    def _by_refinement(self, near: list[fmpq], far: list[fmpq], tolerance: float, scale: float) -> _Enclosed | None:
        approximator, equations, sign = self._approximator, self._equations, self._approximator.sign
        near, far = ([value / fmpq(*scale.as_integer_ratio()) for value in side] for side in (near, far))
        floor = min(1, max(TINY, NEGLIGIBLE / scale))
        # A poor first policy may be worth 0 somewhere, and should not ask for hundreds of digits. But a minimum is
        # at most any policy's value, so it needs those digits anyway.
        first_floor = _SMALL_VALUE if sign > 0 else floor
        guess = approximator.optimize(approximator.start(far), far, tolerance / 4, first_floor, rewarded=True)
        if floor < first_floor and guess.least < first_floor:
            guess = approximator.optimize(guess, far, tolerance / 4, floor, rewarded=True)
        chain, far_values = guess.chain, guess.found.values
        near_values = refine(chain, near, -sign * guess.resolution, guess.resolution / 4).values
        rows = np.arange(equations.mdp.row_count, dtype=np.int32)
        if (sign * equations.advantages(far_values, rows) > 0).any():
            return None
        if (sign * equations.advantages(near_values, chain.rows) < 0).any():
            return None
        size, bounds = len(chain.rows), np.empty((len(chain.rows), 2))
        bounds[:, self._near] = equations.radix.to_floats(near_values[:size])
        bounds[:, self._far] = equations.radix.to_floats(far_values[:size])
        exponent = math.frexp(scale)[1] - math.frexp(UNIT)[1]
        bounds, policy = np.ldexp(bounds * (1 - 6 * EPSILON, 1 + 6 * EPSILON), exponent), chain.policy
        if sign < 0 or equations.earns:
            return bounds, lambda: policy
        return bounds, functools.partial(hurried, self._hurrier, policy, near, guess.resolution, near_values)

    @functools.cached_property
    def _hurrier(self) -> Approximator:
        """One of its own, so that asking for a policy changes no later bound."""
        return Approximator(self._equations, True)

    def _exactly(self, near: list[fmpq], far: list[fmpq]) -> _Enclosed:
        states = np.arange(self._equations.mdp.state_count, dtype=np.int32)
        best, bounds = self._exact().solve(far), np.empty((len(states), 2))
        for side, found in ((self._far, best), (self._near, self._exact().evaluate(best.policy, near))):
            bounds[:, side] = [enclose(value)[side] for value in found.values(states)]
        policy = best.policy
        return bounds, lambda: policy
