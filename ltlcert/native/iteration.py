"""Interval iteration in floats, with every rounding error counted (Haddad and Monmege, TCS 735, 2018).

Both bounds move in the same Gauss-Seidel sweep, one component at a time. A row of k entries is summed with
rounding to nearest from probabilities that are off by one unit in the last place at most. All terms are
nonnegative, so the relative error is below (k + 2)·2⁻⁵², and each bound is moved outward by more than that. A
self-loop is divided out, which doubles the allowance and removes the commonest cause of slow convergence. An average
lies between its terms, so no bound is moved past them, and rounding cannot build up where values are level.

`reward` has a float for each row, or is empty. With rewards the values have no ceiling. So an SCC's upper bounds are
guessed from its lower ones, and are proved once a whole sweep raises none (Hartmanns and Kaminski, Optimistic value
iteration, CAV 2020). Until then they mean nothing.

Negative rewards have loops of their own, which only minimize. A sum's error is then bounded by the sum of its terms'
absolute values, and both bounds must be guessed. So each step moves them apart by a small *margin*. Once a sweep
changes them by less than that, one Bellman step without the margin moves both inward, which proves them. The upper
ones hold since a policy of such rows must stop: else it would stay in an end component that is free or of negative
gain, and there are none.
"""

import cython
import numpy as np

from ltlcert.base.arrays import Bools, Ints
from ltlcert.native._types import (
    INFINITY,
    BoolBuffer,
    Flag,
    FloatBuffer,
    FloatTable,
    FloatView,
    Int,
    IntBuffer,
    IntView,
    poll,
    wide,
)

EPSILON = 2.0**-52
# Below this, a lower bound becomes 0 and an upper bound stays put, so that underflow cannot matter.
TINY = 1e-290
# So values this small can have no relative accuracy, and a width this small counts as none.
NEGLIGIBLE = 1e-250

DONE, PAUSED, STALLED = 0, 1, 2

# Compiled, these are C variables, which Python cannot import.
_EPSILON = cython.declare(cython.double, EPSILON)
_TINY = cython.declare(cython.double, TINY)
_NEGLIGIBLE = cython.declare(cython.double, NEGLIGIBLE)
# A smaller margin would be lost in rounding.
_LEAST_SHARE = cython.declare(cython.double, 8 * EPSILON)

# A look ahead takes at most so many sweeps. It ends sooner once the quiet ones in a row have changed nothing.
_MOST_SWEEPS = cython.declare(cython.int, 40)
_QUIET_SWEEPS = cython.declare(cython.int, 8)
# The part of a Bellman step that the iteration of gains takes.
_STRIDE = cython.declare(cython.double, 0.8)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _row_bounds(
    first_entry: IntView, target: IntView, chance: FloatView, bounds: FloatTable, earned: float, state: Int, row: Int
) -> tuple[float, float]:
    """Bounds on the value of playing `row` until it leaves `state`. They are monotone in `bounds`."""
    low: float
    high: float
    floor: float
    ceiling: float
    start, stop = first_entry[row], first_entry[row + 1]
    if stop - start == 1 and earned == 0:
        low, high = bounds[target[start], 0], bounds[target[start], 1]
    else:
        low, high, leaving, loops = earned, earned, 0.0, False
        floor, ceiling = INFINITY, (INFINITY if earned > 0 else 0.0)
        for entry in range(start, stop):
            if target[entry] == state:
                loops = True
            else:
                leaving += chance[entry]
                floor, ceiling = min(floor, bounds[target[entry], 0]), max(ceiling, bounds[target[entry], 1])
                low += chance[entry] * bounds[target[entry], 0]
                high += chance[entry] * bounds[target[entry], 1]
        slack = (stop - start + (4 if earned > 0 else 3)) * _EPSILON
        low, high = (low if low > _TINY else 0.0), max(high, _TINY)
        if loops and leaving < _TINY:
            low, high = 0.0, INFINITY
        elif loops:
            low, high, slack = low / leaving, high / leaving, 2 * slack
        low, high = max(low * (1 - slack), floor), min(high * (1 + slack), ceiling)
    return low, high


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _backup(
    first_row: IntView,
    first_entry: IntView,
    target: IntView,
    chance: FloatView,
    bounds: FloatTable,
    reward: FloatView,
    state: Int,
    maximize: Flag,
) -> tuple[float, float]:
    """Bounds on one Bellman step at `state`."""
    best_low: float = -INFINITY if maximize else INFINITY
    best_high: float = best_low
    low: float
    high: float
    for row in range(first_row[state], first_row[state + 1]):
        if len(reward):
            low, high = _row_bounds(first_entry, target, chance, bounds, reward[row], state, row)
        else:
            # Compiled apart, this case is a tenth quicker.
            low, high = _row_bounds(first_entry, target, chance, bounds, 0.0, state, row)
        if maximize:
            best_low, best_high = max(best_low, low), max(best_high, high)
        else:
            best_low, best_high = min(best_low, low), min(best_high, high)
    return best_low, best_high


def keeping_rows(
    first_row: IntView,
    first_entry: IntView,
    target: IntView,
    chance: FloatView,
    bounds: FloatTable,
    reward: FloatView,
    maximize: Flag,
) -> Bools:
    """The rows that are worth at least their state's lower bound, or at most its upper one when minimizing.

    A state that has no such row gets its best ones.
    """
    keeps: BoolBuffer = np.zeros(len(first_entry) - 1, np.bool_)
    low: float
    high: float
    least: float
    most: float
    with cython.nogil:
        for state in range(len(first_row) - 1):
            poll(state)
            low, high = _backup(first_row, first_entry, target, chance, bounds, reward, state, maximize)
            least, most = min(low, bounds[state, 0]), max(high, bounds[state, 1])
            for row in range(first_row[state], first_row[state + 1]):
                earned: float = reward[row] if len(reward) else 0.0
                low, high = _row_bounds(first_entry, target, chance, bounds, earned, state, row)
                keeps[row] = low >= least if maximize else high <= most
    return np.asarray(keeps)


def iterate(
    first_row: IntView,
    first_entry: IntView,
    target: IntView,
    chance: FloatView,
    bounds: FloatTable,
    reward: FloatView,
    maximize: Flag,
    first_member: IntView,
    patience: IntView,
    tolerance: float,
    component: Int,
    sweeps: Int,
    work: Int,
) -> tuple[int, int, int]:
    """Narrow `bounds`, from the given component and count of sweeps, for about `work` entries.

    A component is done when it is no more than `tolerance` wider, relatively, than the states that it leads to, and
    stalls after `patience` sweeps. Returns the reason for stopping, the component and its count of sweeps.
    """
    steps = 0
    low: float
    high: float
    allowed: float
    ceiling: float
    with cython.nogil:
        while component < len(first_member) - 1:
            start, stop = first_member[component], first_member[component + 1]
            begin, end = first_entry[first_row[start]], first_entry[first_row[stop]]
            allowed, ceiling = 1.0, 1.0
            if stop - start > 1:
                allowed, ceiling = tolerance, 0.0
                for entry in range(begin, end):
                    if target[entry] < start and bounds[target[entry], 1] > 0:
                        low, high = bounds[target[entry], 0], bounds[target[entry], 1]
                        allowed = max(allowed, tolerance + (high - low - _NEGLIGIBLE) / high)
                        ceiling = max(ceiling, high)
            is_done: Flag = False
            is_guessing: Flag = len(reward) > 0 and stop - start > 1
            has_crossed: Flag = False
            if len(reward) > 0:
                ceiling = INFINITY
            while not is_done:
                if work < 0 or (stop - start > 1 and sweeps >= patience[component]):
                    break
                if is_guessing and (has_crossed or sweeps & (sweeps - 1) == 0):
                    for state in range(start, stop):
                        bounds[state, 1] = bounds[state, 0] / (1 - min(allowed, 0.5)) + _NEGLIGIBLE
                is_done, has_crossed = True, False
                for state in range(start, stop):
                    steps += 1
                    poll(steps)
                    low, high = _backup(first_row, first_entry, target, chance, bounds, reward, state, maximize)
                    is_proved: Flag = high <= bounds[state, 1]
                    low, high = max(low, bounds[state, 0]), min(high, bounds[state, 1], ceiling)
                    bounds[state, 0], bounds[state, 1] = low, high
                    is_done &= is_proved if is_guessing else high - low <= allowed * high + _NEGLIGIBLE
                    has_crossed |= low > high
                sweeps += 1
                work -= end - begin
            if not is_done:
                break
            component, sweeps = component + 1, 0
    return (DONE if component == len(first_member) - 1 else PAUSED if work < 0 else STALLED), component, sweeps


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _signed_row_bounds(
    first_entry: IntView, target: IntView, chance: FloatView, bounds: FloatTable, earned: float, state: Int, row: Int
) -> tuple[float, float]:
    """As `_row_bounds`, for numbers of either sign. The row must leave its state with a chance far above TINY."""
    low: float = earned
    high: float = earned
    size: float = abs(earned)
    leaving: float = 0.0
    floor: float = -INFINITY if earned < 0 else INFINITY
    ceiling: float = INFINITY if earned > 0 else -INFINITY
    start, stop = first_entry[row], first_entry[row + 1]
    for entry in range(start, stop):
        if target[entry] != state:
            below: float = bounds[target[entry], 0]
            above: float = bounds[target[entry], 1]
            leaving += chance[entry]
            floor, ceiling = min(floor, below), max(ceiling, above)
            low += chance[entry] * below
            high += chance[entry] * above
            size += chance[entry] * max(abs(below), abs(above))
    error: float = 2 * (stop - start + 4) * _EPSILON * size + _TINY
    return max((low - error) / leaving, floor), min((high + error) / leaving, ceiling)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _signed_backup(
    first_row: IntView,
    first_entry: IntView,
    target: IntView,
    chance: FloatView,
    bounds: FloatTable,
    reward: FloatView,
    state: Int,
) -> tuple[float, float]:
    best_low: float = INFINITY
    best_high: float = INFINITY
    low: float
    high: float
    for row in range(first_row[state], first_row[state + 1]):
        low, high = _signed_row_bounds(first_entry, target, chance, bounds, reward[row], state, row)
        best_low, best_high = min(best_low, low), min(best_high, high)
    return best_low, best_high


def signed_keeping_rows(
    first_row: IntView, first_entry: IntView, target: IntView, chance: FloatView, bounds: FloatTable, reward: FloatView
) -> Bools:
    """The rows that are worth at most their state's upper bound."""
    keeps: BoolBuffer = np.zeros(len(first_entry) - 1, np.bool_)
    high: float
    with cython.nogil:
        for state in range(len(first_row) - 1):
            poll(state)
            for row in range(first_row[state], first_row[state + 1]):
                high = _signed_row_bounds(first_entry, target, chance, bounds, reward[row], state, row)[1]
                keeps[row] = high <= bounds[state, 1]
    return np.asarray(keeps)


def iterate_signed(
    first_row: IntView,
    first_entry: IntView,
    target: IntView,
    chance: FloatView,
    bounds: FloatTable,
    reward: FloatView,
    share: FloatBuffer,
    first_member: IntView,
    patience: IntView,
    tolerance: float,
    component: Int,
    sweeps: Int,
    work: Int,
) -> tuple[int, int, int]:
    """As `iterate`, from any finite `bounds`. The margin is `share[0]` of the SCC's greatest absolute value.

    That share is kept from call to call, and shrinks until the SCC is narrow enough, or floats can do no better.
    """
    steps = 0
    low: float
    high: float
    with cython.nogil:
        while component < len(first_member) - 1 and work >= 0:
            start, stop = first_member[component], first_member[component + 1]
            begin, end = first_entry[first_row[start]], first_entry[first_row[stop]]
            is_done: Flag = stop - start == 1
            inherited: float = 0.0
            size: float = 0.0
            if is_done:
                poll(component)
                low, high = _signed_backup(first_row, first_entry, target, chance, bounds, reward, start)
                bounds[start, 0], bounds[start, 1] = low, high
                work -= end - begin
            else:
                for entry in range(begin, end):
                    low, high = bounds[target[entry], 0], bounds[target[entry], 1]
                    if target[entry] < start:
                        inherited = max(inherited, high - low)
                    else:
                        size = max(size, abs(low), abs(high))
                if sweeps == 0:
                    share[0] = max(tolerance / 32, _LEAST_SHARE)
            while not is_done and work >= 0 and sweeps < patience[component]:
                margin: float = share[0] * size + _NEGLIGIBLE
                change: float = 0.0
                width: float = 0.0
                size = 0.0
                for state in range(start, stop):
                    steps += 1
                    poll(steps)
                    low, high = _signed_backup(first_row, first_entry, target, chance, bounds, reward, state)
                    # A bound of just 0 comes from free rows, and gets no margin, so that a value of 0 can be exact.
                    low, high = (low - margin if low else 0.0), (high + margin if high else 0.0)
                    change = max(change, abs(low - bounds[state, 0]), abs(high - bounds[state, 1]))
                    width, size = max(width, high - low), max(size, abs(low), abs(high))
                    bounds[state, 0], bounds[state, 1] = low, high
                sweeps += 1
                work -= end - begin
                if change <= margin / 2 and width > inherited + tolerance * size and share[0] > _LEAST_SHARE:
                    share[0] = max(share[0] * min(0.5, tolerance * size / width), _LEAST_SHARE)
                elif change <= margin / 2:
                    is_done = True
                    for state in range(start, stop):
                        low, high = _signed_backup(first_row, first_entry, target, chance, bounds, reward, state)
                        is_done &= low >= bounds[state, 0] and high <= bounds[state, 1]
            if not is_done:
                break
            component, sweeps = component + 1, 0
    return (DONE if component == len(first_member) - 1 else PAUSED if work < 0 else STALLED), component, sweeps


def longest_chain_of_cycles(first_row: IntView, first_entry: IntView, target: IntView, first_member: IntView) -> int:
    """The most SCCs of several states that lie on one path, which is how many tolerances can add up."""
    depth: IntBuffer = np.zeros(len(first_row) - 1, np.int32)
    longest: Int = 0
    with cython.nogil:
        for component in range(len(first_member) - 1):
            poll(component)
            start, stop = first_member[component], first_member[component + 1]
            below: Int = 0
            for entry in range(first_entry[first_row[start]], first_entry[first_row[stop]]):
                below = max(below, wide(depth[target[entry]]))
            below += stop - start > 1
            for state in range(start, stop):
                depth[state] = below
            longest = max(longest, below)
    return longest


def look_ahead(
    first_row: IntView,
    first_entry: IntView,
    target: IntView,
    chance: FloatView,
    gain: FloatView,
    nodes: Int,
    start: IntView,
) -> Ints:
    """The policy that collects the most `gain` in some Gauss-Seidel sweeps. A state keeps its row in `start` on a tie.

    This is the improvement step of `solve/approximation.py`. It only guesses, so it counts no rounding.
    """
    policy: IntBuffer = np.array(start)
    total: FloatBuffer = np.zeros(nodes)
    size, last_change, steps = len(policy), -_QUIET_SWEEPS, 0
    best: float
    current: float
    value: float
    highest: float = 0.0
    with cython.nogil:
        for sweep in range(_MOST_SWEEPS):
            for index in range(size):
                steps += 1
                poll(steps)
                state = size - 1 - index if sweep & 1 else index
                best_row, best, current = policy[state], 0.0, 0.0
                for row in range(first_row[state], first_row[state + 1]):
                    value = gain[row]
                    if value + highest < 0 and row != policy[state]:
                        continue
                    for entry in range(first_entry[row], first_entry[row + 1]):
                        value += chance[entry] * total[target[entry]]
                    if row == policy[state]:
                        current = value
                    if value > best:
                        best_row, best = row, value
                if best > current * (1 + 1e-12) and best_row != policy[state]:
                    policy[state], current, last_change = best_row, best, sweep
                total[state], highest = current, max(highest, current)
            if sweep - last_change >= _QUIET_SWEEPS:
                break
    return np.asarray(policy)


def iterate_gains(
    first_row: IntView,
    first_entry: IntView,
    target: IntView,
    chance: FloatView,
    reward: FloatView,
    bias: FloatBuffer,
    maximize: Flag,
    first_member: IntView,
    components: IntView,
    sweeps: Int,
    tolerance: float,
    bounds: FloatTable,
    policy: IntBuffer,
) -> None:
    """Relative value iteration on some end components, for so many sweeps or until their bounds are narrow enough.

    This is the loop of `solve/mean_payoff/enclosure.py`. A sweep sets a component's `bounds` to the least and the
    greatest entry of Bh − h, where h is `bias`, and its `policy` to rows that are proved to keep the near bound. Terms
    have both signs, so the rounding error of a row is bounded by the sum of their sizes. Then h takes only part of the
    step, as if each row could also stay put, so that it converges whatever the period.
    """
    step: FloatBuffer = np.empty(len(bias))
    sign: float = 1.0 if maximize else -1.0
    steps = 0
    total: float
    size: float
    term: float
    near: float
    far: float
    least: float
    most: float
    with cython.nogil:
        for index in range(len(components)):
            component = components[index]
            start, stop = first_member[component], first_member[component + 1]
            for _ in range(sweeps):
                least, most = INFINITY, -INFINITY
                for state in range(start, stop):
                    steps += 1
                    poll(steps)
                    near, far, chosen = -INFINITY, -INFINITY, first_row[state]
                    for row in range(first_row[state], first_row[state + 1]):
                        total = size = reward[row]
                        for entry in range(first_entry[row], first_entry[row + 1]):
                            term = chance[entry] * (bias[target[entry]] - bias[state])
                            total += term
                            size += abs(term)
                        size = size * ((first_entry[row + 1] - first_entry[row] + 4) * _EPSILON) + _TINY
                        chosen = row if sign * total - size > near else chosen
                        near, far = max(near, sign * total - size), max(far, sign * total + size)
                    step[state], policy[state] = near, chosen
                    least, most = min(least, near), max(most, far)
                bounds[component, 0] = max(0.0, least if maximize else -most)
                bounds[component, 1] = min(1.0, most if maximize else -least)
                if most - least <= tolerance * bounds[component, 1]:
                    break
                for state in range(start, stop):
                    bias[state] += sign * _STRIDE * (step[state] - least)
