"""Enclose the optimal gain of each end component, for rewards from 0 to 1.

For any vector h, the least and the greatest entry of Bh − h on a component enclose its gain, where B is the Bellman
step. A policy that is greedy for h earns at least the former when maximizing, and at most the latter when minimizing.

Value iteration finds a good h where play mixes quickly, as on a random graph. On a grid only the *far* bound settles,
which is the upper one of a maximum. Distant states linger in their own best patches, and need millions of sweeps to
learn that a slightly better one is worth the walk. So the *near* bound gets a second h, which falls steeply with the
distance from the best patch. A distant state then gains much by each step toward it, and only that patch must converge.

Iteration gets about as many sweeps as a factorization would cost. What it leaves open is solved with a discount: after
each step, play stops with a tiny chance δ and is paid that step's reward. The values v of that game are Bh − h for h =
(1 − δ)·v/δ, so they enclose the gain. Every policy stops, whatever its period and its bottom components, and nothing is
subtracted, so a gain of 10⁻³⁰ is found as accurately as any. The values differ by δ times the span of the bias, and δ
shrinks until that is enough.
"""

import contextlib
import math
from typing import NamedTuple

import numpy as np
from flint import fmpq

from ltlcert.base import progress
from ltlcert.base.arrays import Bools, Floats, Ints, ints, where
from ltlcert.base.numbers import approximate, enclose
from ltlcert.model.graph import search
from ltlcert.model.mdp import Mdp, without_unused
from ltlcert.native.iteration import iterate_gains
from ltlcert.solve.discount import discounted
from ltlcert.solve.mean_payoff.components import Components, expected
from ltlcert.solve.reduction import Scc

# A direct solution costs at least as much as so many sweeps, and then as so many more entries.
_LEAST_SWEEPS = 400
_LEAST_ENTRIES = 200_000
# Factoring may take one operation for each entry that was swept. Where the bounds hardly move, it may take so many
# more for each, up to a limit.
_ADVANCE, _MOST_ADVANCE = 24, 400_000_000
_ENTRIES_BETWEEN_REPORTS = 20_000_000
# By how much the second h falls with each step of distance. It must outweigh what a step of the walk fails to earn.
_SLOPE = 16.0
_SWEEPS_BETWEEN_LOOKS = 25
# A bound has settled once many sweeps move it by at most this share of the width.
_SETTLED = 1e-3
# The first chance of stopping is this many bits below the tolerance. Past the most bits, floats cannot guess.
_SPARE_BITS = 14
_MOST_BITS = 500
# To tell near ties apart, it is this many bits below the gain.
_REFINED_BITS = 200
# Rounding alone leaves nearly this relative width.
FINEST_TOLERANCE = 1e-14


class EnclosedGains(NamedTuple):
    """Each component's bounds, and a row for each state.

    From every state, that policy earns at least the lower bound of a maximum, or at most the upper one of a minimum.
    """

    bounds: Floats
    policy: Ints


def enclose_gains(components: Components, maximize: bool, tolerance: float, level: fmpq | None = None) -> EnclosedGains:
    """Bounds whose relative width is at most `tolerance`, unless the numbers are beyond the range of floats.

    Given a `level`, bounds that leave it out are narrow enough.
    """
    iteration = _Iteration(components, maximize, max(tolerance, FINEST_TOLERANCE), level)
    done, due = 0, _LEAST_SWEEPS + _LEAST_ENTRIES // len(components.mdp.target)
    while True:
        iteration.sweep(done, due // 2)
        halfway, far = iteration.widths[iteration.are_open()].sum(), iteration.far.copy()
        iteration.sweep(due // 2, due)
        iteration.head_for_best(abs(iteration.far - far), due)
        if not (is_open := iteration.are_open()).any():
            return iteration.found
        spent = due * int(components.entries[is_open].sum())
        advance = min(_ADVANCE * spent, _MOST_ADVANCE) if 4 * iteration.widths[is_open].sum() > halfway else 0
        if _solve_directly(iteration, spent + advance):
            return iteration.found
        done, due = due, 4 * due


class _Iteration:
    """Value iteration, and what has been `found` so far. `far` is a view of those bounds."""

    def __init__(self, components: Components, maximize: bool, tolerance: float, level: fmpq | None) -> None:
        self.components, self.maximize, self.tolerance = components, maximize, tolerance
        self._below, self._above = (-math.inf, math.inf) if level is None else enclose(level)
        self._earned = np.array([approximate(value) for value in components.reward.values])[components.reward.value_id]
        self._bias, self._sign = np.zeros(components.mdp.state_count), 1 if maximize else -1
        self.found = EnclosedGains(np.tile([0.0, 1.0], (components.count, 1)), components.mdp.first_row[:-1].copy())
        self.far = self.found.bounds[:, int(maximize)]

    @property
    def widths(self) -> Floats:
        return np.diff(self.found.bounds)[:, 0]

    def are_open(self) -> Bools:
        lower, upper = self.found.bounds.T
        return (upper - lower > self.tolerance * upper) & (lower <= self._above) & (upper >= self._below)

    def sweep(self, done: int, due: int) -> None:
        """Go on to so many sweeps."""
        while (is_open := self.are_open()).any() and done < due:
            done += self._batch(self._bias, is_open, done, due, self.found)

    def head_for_best(self, moved: Floats, due: int) -> None:
        """Improve near bounds with a second h, in at most so many sweeps, where the far ones have hardly `moved`."""
        if not (wanted := self.are_open() & (moved <= _SETTLED * self.widths)).any():
            return
        bias, (bounds, policy), near = self._sloping_bias(), self.found, int(not self.maximize)
        done, other = 0, EnclosedGains(bounds.copy(), policy.copy())
        while (is_open := wanted & self.are_open()).any() and done < due:
            done += self._batch(bias, is_open, done, min(due, done + _SWEEPS_BETWEEN_LOOKS + done // 4), other)
            gained = self._sign * (other.bounds[:, near] - bounds[:, near])
            is_better = gained > 0
            wanted &= ~is_better | (gained > _SETTLED * self.widths)
            np.copyto(bounds[:, near], other.bounds[:, near], where=is_better)
            np.copyto(policy, other.policy, where=is_better[self.components.component])

    def _sloping_bias(self) -> Floats:
        """The best patch has the states whose entries of Bh − h are nearly their component's best."""
        mdp, component, sign = self.components.mdp, self.components.component, self._sign
        of_rows = sign * (self._earned + expected(mdp, self._bias))
        rise = np.maximum.reduceat(of_rows, mdp.first_row[:-1]) - sign * self._bias
        best = np.maximum.reduceat(rise, self.components.first_member[:-1])[component]
        is_best = rise >= best - self.tolerance / 2 * abs(best)
        distance = search.attractor(mdp, search.predecessors(mdp), search.all_rows(mdp), is_best)
        return self._bias - sign * _SLOPE * distance

    def _batch(self, bias: Floats, is_open: Bools, done: int, due: int, found: EnclosedGains) -> int:
        """Take some of the sweeps that are due. Returns how many."""
        progress.report(f"iterating on {np.count_nonzero(is_open):,} end components, sweep", done)
        mdp, first_member = self.components.mdp, self.components.first_member
        sweeps = min(due - done, 1 + _ENTRIES_BETWEEN_REPORTS // int(self.components.entries[is_open].sum()))
        arrays = (mdp.first_row, mdp.first_entry, mdp.target, mdp.chances, self._earned, bias)
        iterate_gains(*arrays, self.maximize, first_member, where(is_open), sweeps, self.tolerance, *found)
        return sweeps


def _solve_directly(iteration: _Iteration, most_work: int) -> bool:
    """Narrow what was found for the open components. False if a factorization would take over `most_work`."""
    from ltlcert.solve.linear.sparse_lu import UNLIMITED, OutOfRangeError
    from ltlcert.solve.sound.direct import DirectSolver

    found, maximize, tolerance = iteration.found, iteration.maximize, iteration.tolerance
    bits = _SPARE_BITS - math.frexp(tolerance)[1]
    while True:
        part = iteration.components.only(is_open := iteration.are_open())
        mdp, paid = _stopping_mdp(part, bits)
        solver = DirectSolver(Scc(mdp, None, slice(0, mdp.state_count), ints(range(len(paid)))), maximize)
        if not solver.start_from(ints(part.rows.searchsorted(found.policy[part.states])), most_work):
            return False
        try:
            values, find_rows = solver.enclose(np.array(list(map(enclose, paid))), tolerance / 2, or_exactly=False)
        except OutOfRangeError:
            return True
        starts, policy = part.first_member[:-1], np.zeros(mdp.state_count, np.int32)
        found.bounds[is_open, 0] = np.minimum.reduceat(values[:, 0], starts)
        found.bounds[is_open, 1] = np.maximum.reduceat(values[:, 1], starts)
        search.play_first(mdp, find_rows(), policy)
        found.policy[part.states] = part.rows[policy]
        if bits == _MOST_BITS or not iteration.are_open().any():
            return True
        bits, most_work = min(3 * bits, _MOST_BITS), UNLIMITED


def refined_policy(components: Components, maximize: bool, found: EnclosedGains) -> Ints:
    """A better guess at an optimal policy, from a chance of stopping so small that it tells near ties apart."""
    from ltlcert.solve.approximation import Approximator
    from ltlcert.solve.linear.equations import Equations
    from ltlcert.solve.linear.sparse_lu import OutOfRangeError

    bits = min(_MOST_BITS, _REFINED_BITS - math.frexp(found.bounds[:, 1].min())[1])
    mdp, paid = _stopping_mdp(components, bits)
    approximator = Approximator(Equations(mdp, len(paid)), maximize)
    with contextlib.suppress(OutOfRangeError):
        return approximator.optimize(found.policy, paid, 2.0**-bits, 1, with_bonus=False).chain.policy
    return found.policy


def _stopping_mdp(components: Components, bits: int) -> tuple[Mdp, list[fmpq]]:
    """The MDP in which each row has the chance 2^-`bits` of leading to an exit, and the reward that each exit pays."""
    exit_id, paid = without_unused(components.reward.value_id, components.reward.values)
    return discounted(components.mdp, 1 - fmpq(1, 2**bits), components.mdp.state_count + exit_id), paid
