"""Enclose the values of an SCC on which interval iteration stalls.

Say that we maximize. Policy iteration with a small bonus for each step gives values that no row can raise once the
bonus is taken away, so they are upper bounds. The same policy with a small cost for each step has values that its own
rows cannot lower, so it is worth at least those. Both facts are then checked in whole numbers. The bounds are apart by
the bonus times the expected number of steps: for a width of 10⁻⁶ and 10⁴⁰ steps, the bonus is below 10⁻⁴⁶.

The bonus makes that policy linger wherever lingering is free, so it is no policy to play. But any policy whose rows do
not lower the second values is worth at least those too, and all such rows are handed out. A row that is as good as the
policy's own, and quicker, is among them, since it pays less of the cost. `solve/quickest.py` can then pick one.

Beyond about 10²⁵⁰ steps floats cannot even guess, and the SCC is solved exactly for the bounds of its exits.
"""

import contextlib
import functools
import math
from collections.abc import Callable

import numpy as np
from flint import fmpq

from ltlcert.base.arrays import Bools, Floats, Ints
from ltlcert.base.numbers import enclose
from ltlcert.native.iteration import EPSILON, NEGLIGIBLE, TINY
from ltlcert.solve.approximation import Approximator
from ltlcert.solve.exact.large_scc import LiftingSolver
from ltlcert.solve.linear.digits import UNIT
from ltlcert.solve.linear.equations import Equations
from ltlcert.solve.linear.refinement import refine
from ltlcert.solve.linear.sparse_lu import Chain, OutOfRangeError, TooDearError
from ltlcert.solve.reduction import Scc

_SMALL_VALUE = 1e-6
# Rewards of both signs can cancel to 0, which no number of digits encloses to a relative width.
_CANCELLED = 1e-12

# The bounds, and a function that marks the rows which are proved to keep them.
_Enclosed = tuple[Floats, Callable[[], Bools]]


class DirectSolver:
    """If it `is_signed`, rewards and values may be negative."""

    def __init__(self, scc: Scc, maximize: bool, is_signed: bool = False) -> None:
        self._is_signed = is_signed
        self.scc, self._equations = scc, Equations(scc.mdp, len(scc.exits), scc.reward)
        self._approximator = Approximator(self._equations, maximize)
        self._exact = functools.cache(lambda: LiftingSolver(scc.mdp, len(scc.exits), maximize, scc.reward))
        # A policy reaches the near bound, such as the lower one of a maximum. No policy passes the far one.
        self._near, self._far = (0, 1) if maximize else (1, 0)

    def is_within(self, work: int) -> bool:
        """Whether a factorization is likely to take at most so many operations."""
        try:
            Chain(self._equations, self._approximator.toward_exit, work)
        except TooDearError:
            return False
        return True

    def start_from(self, policy: Ints, work: int) -> bool:
        """Make this the first policy to try, unless factoring its chain would take over so many operations."""
        with contextlib.suppress(TooDearError):
            self._approximator.chain(policy, work)
            return True
        return False

    def enclose(self, exits: Floats, tolerance: float) -> _Enclosed:
        """The bounds, and the rows that reach the lower ones, or that keep below the upper ones when minimizing."""
        has_reward = self._equations.has_reward
        # Small exits are scaled up, exactly, since each digit takes time.
        exponent = math.frexp(max(abs(exits).max(), has_reward))[1]
        scale = math.ldexp(1, min(1000 if has_reward else 0, max(-900, exponent)))
        near, far = (
            [fmpq(*value.as_integer_ratio()) for value in exits[:, side].tolist()] for side in (self._near, self._far)
        )
        found = None
        with contextlib.suppress(OutOfRangeError), np.errstate(over="ignore", invalid="ignore"):
            self._approximator.recall(self._equations.inputs(far))
            attempt = functools.partial(self._by_refinement, near, far, max(tolerance, EPSILON))
            found = self._approximator.within_range(self._equations.inputs(far), scale, attempt)
        bounds, find_rows = found or self._exactly(near, far)
        if self._is_signed:
            return bounds, find_rows
        bounds[bounds[:, 0] < TINY, 0] = 0
        bounds[:, 1] = bounds[:, 1].clip(TINY)
        return bounds.clip(exits[:, 0].min(), np.inf if has_reward else exits[:, 1].max()), find_rows

    def _by_refinement(self, near: list[fmpq], far: list[fmpq], tolerance: float, scale: float) -> _Enclosed | None:
        """None if the guessed bounds fail their check."""
        approximator, equations, sign = self._approximator, self._equations, self._approximator.sign
        near, far = (
            [value / fmpq(*scale.as_integer_ratio()) for value in equations.inputs(side)] for side in (near, far)
        )
        floor = _CANCELLED if self._is_signed else min(1, max(TINY, NEGLIGIBLE / scale))
        # A poor first policy may be worth 0 somewhere, and should not ask for hundreds of digits. But a minimum is
        # at most any policy's value, so it needs those digits anyway.
        first_floor = _SMALL_VALUE if sign > 0 else floor
        guess = approximator.optimize(approximator.start(far), far, tolerance / 4, first_floor, with_bonus=True)
        if floor < first_floor and guess.least < first_floor:
            guess = approximator.optimize(guess, far, tolerance / 4, floor, with_bonus=True)
        chain, far_values = guess.chain, guess.found.values
        near_values = refine(chain, near, -sign * guess.resolution, guess.resolution / 4).values
        if (sign * equations.advantages(far_values, approximator.rows) > 0).any():
            return None
        if (sign * equations.advantages(near_values, chain.rows) < 0).any():
            return None
        size, bounds = len(chain.rows), np.empty((len(chain.rows), 2))
        bounds[:, self._near] = equations.radix.to_floats(near_values[:size])
        bounds[:, self._far] = equations.radix.to_floats(far_values[:size])
        exponent = math.frexp(scale)[1] - math.frexp(UNIT)[1]
        bounds = np.ldexp(bounds * (1 + np.sign(bounds) * (-6 * EPSILON, 6 * EPSILON)), exponent)
        if self._is_signed:
            bounds += (-TINY, TINY)
        return bounds, lambda: sign * equations.advantages(near_values, approximator.rows) >= 0

    def _exactly(self, near: list[fmpq], far: list[fmpq]) -> _Enclosed:
        states = np.arange(self._equations.mdp.state_count, dtype=np.int32)
        best, bounds = self._exact().solve(far), np.empty((len(states), 2))
        reached = self._exact().evaluate(best.solved.policy, near)
        for side, found in ((self._far, best), (self._near, reached)):
            bounds[:, side] = [enclose(value)[side] for value in found.values(states)]
        is_proved = self._approximator.sign * reached.gains >= 0
        return bounds, lambda: is_proved
