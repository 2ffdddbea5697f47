"""Interval iteration in floats, with every rounding error counted (Haddad and Monmege, TCS 735, 2018).

Both bounds move in the same Gauss-Seidel sweep, one component at a time. A row of k entries is summed with
rounding to nearest from probabilities that are off by one unit in the last place at most. All terms are
nonnegative, so the relative error is below (k + 2)·2⁻⁵², and each bound is moved outward by more than that. A
self-loop is divided out, which doubles the allowance and removes the commonest cause of slow convergence. An average
lies between its terms, so no bound is moved past them, and rounding cannot build up where values are level.
"""

import numpy as np

from ltlcert.base.arrays import Floats, Ints
from ltlcert.base.kernel import kernel

EPSILON = 2.0**-52
# Below this, a lower bound becomes 0 and an upper bound stays put, so that underflow cannot matter.
TINY = 1e-290
# So values this small can have no relative accuracy, and a width this small counts as none.
NEGLIGIBLE = 1e-250

DONE, PAUSED, STALLED = 0, 1, 2


@kernel
def backup(
    first_row: Ints, first_entry: Ints, target: Ints, chance: Floats, bounds: Floats, state: int, maximize: bool
) -> tuple[float, float]:
    """Bounds on one Bellman step at `state`."""
    best_low = best_high = -np.inf if maximize else np.inf
    for row in range(first_row[state], first_row[state + 1]):
        start, stop = first_entry[row], first_entry[row + 1]
        if stop - start == 1:
            low, high = bounds[target[start], 0], bounds[target[start], 1]
        else:
            low = high = leaving = ceiling = 0.0
            floor, loops = np.inf, False
            for entry in range(start, stop):
                if target[entry] == state:
                    loops = True
                else:
                    leaving += chance[entry]
                    floor, ceiling = min(floor, bounds[target[entry], 0]), max(ceiling, bounds[target[entry], 1])
                    low += chance[entry] * bounds[target[entry], 0]
                    high += chance[entry] * bounds[target[entry], 1]
            slack = (stop - start + 3) * EPSILON
            low, high = (low if low > TINY else 0.0), max(high, TINY)
            if loops and leaving < TINY:
                low, high = 0.0, np.inf
            elif loops:
                low, high, slack = low / leaving, high / leaving, 2 * slack
            low, high = max(low * (1 - slack), floor), min(high * (1 + slack), ceiling)
        if maximize:
            best_low, best_high = max(best_low, low), max(best_high, high)
        else:
            best_low, best_high = min(best_low, low), min(best_high, high)
    return best_low, best_high


@kernel
def iterate(
    first_row: Ints,
    first_entry: Ints,
    target: Ints,
    chance: Floats,
    bounds: Floats,
    maximize: bool,
    first_member: Ints,
    patience: Ints,
    tolerance: float,
    component: int,
    sweeps: int,
    work: int,
) -> tuple[int, int, int]:
    """Narrow `bounds`, from the given component and count of sweeps, for about `work` entries.

    A component is done when it is no more than `tolerance` wider, relatively, than the states that it leads to, and
    stalls after `patience` sweeps. Returns the reason for stopping, the component and its count of sweeps.
    """
    while component < len(first_member) - 1:
        start, stop = first_member[component], first_member[component + 1]
        entries = range(first_entry[first_row[start]], first_entry[first_row[stop]])
        allowed, ceiling = 1.0, 1.0
        if stop - start > 1:
            allowed, ceiling = tolerance, 0.0
            for entry in entries:
                if target[entry] < start and bounds[target[entry], 1] > 0:
                    low, high = bounds[target[entry], 0], bounds[target[entry], 1]
                    allowed, ceiling = max(allowed, tolerance + (high - low - NEGLIGIBLE) / high), max(ceiling, high)
        is_done = False
        while not is_done:
            if work < 0 or (stop - start > 1 and sweeps >= patience[component]):
                return (PAUSED if work < 0 else STALLED), component, sweeps
            is_done = True
            for state in range(start, stop):
                low, high = backup(first_row, first_entry, target, chance, bounds, state, maximize)
                low, high = max(low, bounds[state, 0]), min(high, bounds[state, 1], ceiling)
                bounds[state, 0], bounds[state, 1] = low, high
                is_done &= high - low <= allowed * high + NEGLIGIBLE
            sweeps += 1
            work -= len(entries)
        component, sweeps = component + 1, 0
    return DONE, component, sweeps


@kernel
def settle(
    first_row: Ints, first_entry: Ints, target: Ints, chance: Floats, bounds: Floats, maximize: bool, sweeps: int
) -> bool:
    """Apply Bellman steps to guessed bounds, until a whole sweep moves none outward. They are then true bounds.

    This is the check of optimistic value iteration (Hartmanns and Kaminski, CAV 2020).
    """
    for _ in range(sweeps):
        is_settled = True
        for state in range(len(first_row) - 1):
            low, high = backup(first_row, first_entry, target, chance, bounds, state, maximize)
            is_settled &= low >= bounds[state, 0] and high <= bounds[state, 1]
            bounds[state, 0], bounds[state, 1] = low, high
        if is_settled:
            return True
    return False


@kernel
def longest_chain_of_cycles(first_row: Ints, first_entry: Ints, target: Ints, first_member: Ints) -> int:
    """The most components of several states on one path: how many tolerances can add up."""
    depth = np.zeros(len(first_row) - 1, np.int32)
    longest = 0
    for component in range(len(first_member) - 1):
        start, stop = first_member[component], first_member[component + 1]
        below = 0
        for entry in range(first_entry[first_row[start]], first_entry[first_row[stop]]):
            below = max(below, int(depth[target[entry]]))
        below += int(stop - start > 1)
        for state in range(start, stop):
            depth[state] = below
        longest = max(longest, below)
    return longest
