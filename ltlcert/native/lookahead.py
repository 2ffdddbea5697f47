"""The improvement step of `solve/approximation.py`: Gauss-Seidel value iteration on what a change of policy gains."""

import cython
import numpy as np

from ltlcert.base.arrays import Ints
from ltlcert.native._types import FloatBuffer, FloatView, Int, IntBuffer, IntView, poll

_MOST_SWEEPS = cython.declare(cython.int, 40)
# It ends sooner once so many sweeps in a row have changed nothing.
_QUIET_SWEEPS = cython.declare(cython.int, 8)


def look_ahead(
    first_row: IntView,
    first_entry: IntView,
    target: IntView,
    chance: FloatView,
    gain: FloatView,
    nodes: Int,
    start: IntView,
) -> Ints:
    """The policy that collects the most `gain` in some sweeps. A state keeps its row in `start` on a tie."""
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
