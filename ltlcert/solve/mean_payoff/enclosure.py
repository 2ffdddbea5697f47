"""Enclose the optimal gain of each end component, for rewards from 0 to 1.

For any vector h, the least and the greatest entry of Bh − h on a component enclose its gain, where B is the Bellman
step. A policy that is greedy for h earns at least the former when maximizing, and at most the latter when minimizing.

Value iteration finds a good h where play mixes quickly, as on a random graph. It gets about as many sweeps as a
factorization would cost. What it leaves open is solved with a discount: after each step, play stops with a tiny chance
δ and is paid that step's reward. The values v of that game are Bh − h for h = (1 − δ)·v/δ, so they enclose the gain.
Every policy stops, whatever its period and its bottom components, and nothing is subtracted, so a gain of 10⁻³⁰ is
found as accurately as any. The values differ by δ times the span of the bias, and δ shrinks until that is enough.
"""

import contextlib
import math
from typing import NamedTuple

import numpy as np
from flint import fmpq

from ltlcert.base import progress
from ltlcert.base.arrays import Bools, Floats, Ints, ints, where
from ltlcert.base.numbers import approximate, enclose
from ltlcert.model.mdp import Mdp, without_unused
from ltlcert.native.iteration import iterate_gains
from ltlcert.solve.mean_payoff.components import Components, play_first
from ltlcert.solve.reduction import Scc

# A direct solution costs at least as much as so many sweeps, and then as so many more entries.
_LEAST_SWEEPS = 100
_LEAST_ENTRIES = 200_000
# What one operation of a factorization costs in entries of a sweep, given that it is repeated for some policies.
_COST_OF_FACTORING = 3
_ENTRIES_BETWEEN_REPORTS = 20_000_000
# The first chance of stopping is this many bits below the tolerance. Past the most bits, floats cannot guess.
_SPARE_BITS = 14
_MOST_BITS = 500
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
    below, above = (-math.inf, math.inf) if level is None else enclose(level)
    mdp, tolerance = components.mdp, max(tolerance, FINEST_TOLERANCE)
    found = EnclosedGains(np.tile([0.0, 1.0], (components.count, 1)), mdp.first_row[:-1].copy())
    earned = np.array([approximate(value) for value in components.reward.values])[components.reward.value_id]
    arrays = (mdp.first_row, mdp.first_entry, mdp.target, mdp.chances, earned, np.zeros(mdp.state_count))
    entries, done, due = components.entries, 0, _LEAST_SWEEPS + _LEAST_ENTRIES // max(1, len(mdp.target))
    lower, upper = found.bounds.T
    while (is_open := _are_wide(found.bounds, tolerance) & (lower <= above) & (upper >= below)).any():
        size = int(entries[is_open].sum())
        if done < due:
            progress.report(f"iterating on {np.count_nonzero(is_open):,} end components, sweep", done)
            sweeps = min(due - done, 1 + _ENTRIES_BETWEEN_REPORTS // size)
            iterate_gains(*arrays, maximize, components.first_member, where(is_open), sweeps, tolerance, *found)
            done += sweeps
        elif _solve_directly(components, is_open, maximize, tolerance, done * size // _COST_OF_FACTORING, found):
            break
        else:
            due *= 4
    return found


def _are_wide(bounds: Floats, tolerance: float) -> Bools:
    return bounds[:, 1] - bounds[:, 0] > tolerance * bounds[:, 1]


def _solve_directly(
    components: Components, is_open: Bools, maximize: bool, tolerance: float, most_work: int, found: EnclosedGains
) -> bool:
    """Narrow what was `found` for the open components. False if a factorization would take over `most_work`."""
    from ltlcert.solve.linear.sparse_lu import UNLIMITED
    from ltlcert.solve.sound.direct import DirectSolver

    bits = _SPARE_BITS - math.frexp(tolerance)[1]
    while True:
        part = components.only(is_open)
        mdp, paid = stopping_mdp(part, bits)
        solver = DirectSolver(Scc(mdp, None, slice(0, mdp.state_count), ints(range(len(paid)))), maximize)
        if not solver.start_from(ints(part.rows.searchsorted(found.policy[part.states])), most_work):
            return False
        values, find_rows = solver.enclose(np.array(list(map(enclose, paid))), tolerance / 2)
        starts, policy = part.first_member[:-1], np.zeros(mdp.state_count, np.int32)
        found.bounds[is_open, 0] = np.minimum.reduceat(values[:, 0], starts)
        found.bounds[is_open, 1] = np.maximum.reduceat(values[:, 1], starts)
        play_first(mdp, find_rows(), policy)
        found.policy[part.states] = part.rows[policy]
        is_open = _are_wide(found.bounds, tolerance)
        if bits == _MOST_BITS or not is_open.any():
            return True
        bits, most_work = min(3 * bits, _MOST_BITS), UNLIMITED


def refined_policy(components: Components, maximize: bool, policy: Ints, bits: int) -> Ints:
    """A guess at the policy that is optimal for the chance 2^-`bits` of stopping, which tells near ties apart."""
    from ltlcert.solve.approximation import Approximator
    from ltlcert.solve.linear.equations import Equations
    from ltlcert.solve.linear.sparse_lu import OutOfRangeError

    mdp, paid = stopping_mdp(components, bits)
    approximator = Approximator(Equations(mdp, len(paid)), maximize)
    with contextlib.suppress(OutOfRangeError):
        return approximator.optimize(policy, paid, 2.0**-bits, 1, with_bonus=False).chain.policy
    return policy


def stopping_mdp(components: Components, bits: int) -> tuple[Mdp, list[fmpq]]:
    """The MDP in which each row has the chance 2^-`bits` of leading to an exit, and the reward that each exit pays."""
    mdp, reward, stopping = components.mdp, components.reward, fmpq(1, 2**bits)
    probability_id, probabilities = without_unused(mdp.probability_id, mdp.probabilities)
    exit_id, paid = without_unused(reward.value_id, reward.values)
    return Mdp(
        mdp.first_row,
        mdp.first_entry + np.arange(mdp.row_count + 1, dtype=np.int32),
        np.insert(mdp.target, mdp.first_entry[1:], mdp.state_count + exit_id),
        np.insert(probability_id, mdp.first_entry[1:], len(probabilities)),
        [*((1 - stopping) * chance for chance in probabilities), stopping],
    ), paid
