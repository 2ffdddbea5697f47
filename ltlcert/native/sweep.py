"""One Bellman step of a layer in which no row waits, straight on the model's rows. `product/domain/sweep.py` drives it.

Node i has the exits `first_exit[i]` up to the next node's. Each call takes the exits of one outcome, after `spread` or
its caller has put that following layer's values into a table by model state. Rounding is counted as in `iteration`.
`count_down` takes many steps on one MDP in one call, for `product/countdown.py`.
"""

import cython
import numpy as np

from ltlcert.base.arrays import Floats, Ints
from ltlcert.native._types import (
    BoolBuffer,
    Flag,
    FloatBuffer,
    FloatTable,
    FloatView,
    Int,
    IntBuffer,
    IntView,
    LimbTable,
    LongBuffer,
    LongView,
    Word,
    poll,
    wide,
    word,
)

# The worth of an exit or a node that is no single input.
MIXED = -1
_MIXED = cython.declare(cython.int, MIXED)
_TOP = cython.declare(cython.int, 1)
_LIMB = cython.declare(cython.longlong, 2**32)


def classify(
    first_entry: IntView,
    target: IntView,
    rows: IntView,
    outcomes: IntView,
    outcome: Int,
    source: IntView,
    reward: FloatView,
    worth: IntBuffer,
) -> None:
    """Set the `worth` of each exit to the input that all its successors share, or to MIXED.

    If rows have a `reward`, an exit that earns is MIXED, and one infinite successor makes any exit infinite.
    """
    has_reward: Flag = len(reward) > 0
    with cython.nogil:
        for index in range(len(rows)):
            poll(index)
            if outcomes[index] == outcome:
                start = first_entry[rows[index]]
                shared = source[target[start]]
                if has_reward and reward[rows[index]] > 0:
                    shared = _MIXED
                for entry in range(start, first_entry[rows[index] + 1]):
                    if has_reward and source[target[entry]] == _TOP:
                        shared = _TOP
                        break
                    if source[target[entry]] != shared:
                        shared = _MIXED
                        if not has_reward:
                            break
                worth[index] = shared


def settle(first_exit: IntView, worth: IntView, best: Int, worst: Int) -> Ints:
    """The input that each node is worth, or MIXED. The inputs `best` and `worst` beat and lose to every other."""
    stop: IntBuffer = np.empty(len(first_exit) - 1, np.int32)
    so_far: Int
    with cython.nogil:
        for node in range(len(stop)):
            poll(node)
            so_far = worst
            for index in range(first_exit[node], first_exit[node + 1]):
                if worth[index] == best:
                    so_far = best
                    break
                if worth[index] != worst and worth[index] != so_far:
                    so_far = worth[index] if so_far == worst else _MIXED
            stop[node] = so_far
    return np.asarray(stop)


def spread(
    states: IntView, source: IntView, shift: Int, inputs: FloatTable, floor: float, values: FloatBuffer
) -> float:
    """Give each state the upper bound of its input. Past the terminals, the input is `shift` after its source.

    Returns the least share of an upper bound that its lower bound makes up, with `floor` added.
    """
    item: Int
    share = 1.0
    with cython.nogil:
        for index in range(len(states)):
            poll(index)
            item = source[index] + shift if source[index] > 1 else source[index]
            values[states[index]] = inputs[item, 1]
            if inputs[item, 0] + floor < share * inputs[item, 1]:
                share = (inputs[item, 0] + floor) / inputs[item, 1]
    return float(share)


def back_up(
    first_entry: IntView,
    target: IntView,
    chance: FloatView,
    reward: FloatView,
    first_exit: IntView,
    rows: IntView,
    outcomes: IntView,
    outcome: Int,
    nodes: IntView,
    values: FloatView,
    maximize: Flag,
    sums: FloatBuffer,
    scores: FloatBuffer,
) -> None:
    """Improve the sum of each of the nodes by its exits, rounded to nearest. Any `scores` get the exits' sums."""
    total: float
    best: float
    is_scored: Flag = len(scores) > 0
    has_reward: Flag = len(reward) > 0
    with cython.nogil:
        for place in range(len(nodes)):
            poll(place)
            best, node = sums[place], wide(nodes[place])
            for index in range(wide(first_exit[node]), wide(first_exit[node + 1])):
                if outcomes[index] != outcome:
                    continue
                entry, stop = wide(first_entry[rows[index]]), wide(first_entry[wide(rows[index]) + 1])
                total = chance[entry] * values[target[entry]]
                while entry + 1 < stop:
                    entry += 1
                    total += chance[entry] * values[target[entry]]
                if has_reward:
                    total += reward[rows[index]]
                best = max(best, total) if maximize else min(best, total)
                if is_scored:
                    scores[index] = total
            sums[place] = best


def enclosed(sums: FloatView, below: float, floor: float, above: float, tiny: float, ceiling: float) -> Floats:
    """Each sum times `below` less `floor`, and times `above` plus `tiny`, but not past 0 and `ceiling`."""
    bounds: FloatTable = np.empty((len(sums), 2))
    with cython.nogil:
        for place in range(len(sums)):
            poll(place)
            bounds[place, 0] = max(sums[place] * below - floor, 0.0)
            bounds[place, 1] = min(sums[place] * above + tiny, ceiling)
    return np.asarray(bounds)


def count_down(
    first_row: IntView,
    first_entry: IntView,
    target: IntView,
    probability_id: IntView,
    chance: FloatView,
    reward: FloatView,
    maximize: Flag,
    ceiling: float,
    tiny: float,
    least: float,
    due: IntView,
    earliest: IntView,
    farthest: IntView,
    values: FloatTable,
    total: Int,
    done: Int,
    stop: Int,
    start: Int,
) -> int:
    """Take the sweeps after `done` up to `stop`, of `total` in all. Sweep j writes line j % 2 of `values`.

    `reward` has a float for each row, or is empty. A value is rounded to nearest and cut off at `ceiling`, and a
    positive one below `tiny` becomes `least`. Work that can change nothing is left out:

    - A state keeps its first value until the sweep at which it is `due`. The states are sorted by that.
    - Play needs `earliest` steps to come to a state, so its value is not read after all but so many sweeps.
    - No state up to s has a successor after `farthest[s]`. So no state before `start` has seen a change.

    The first states are terminals, whose `farthest` is 0. Returns the `start` for the next call.
    """
    end: Int = start
    has_reward: Flag = len(reward) > 0
    best: float
    value: float
    with cython.nogil:
        for sweep in range(done + 1, stop + 1):
            poll(sweep)
            new, old, left = sweep & 1, 1 - (sweep & 1), total - sweep
            while end < len(due) and due[end] <= sweep:
                end += 1
            changed = end
            for state in range(start, end):
                poll(state)
                if earliest[state] > left:
                    continue
                best = 0.0 if maximize else ceiling
                entry = wide(first_entry[first_row[state]])
                for row in range(wide(first_row[state]), wide(first_row[state + 1])):
                    value, last = reward[row] if has_reward else 0.0, wide(first_entry[row + 1])
                    while entry < last:
                        value += chance[probability_id[entry]] * values[old, target[entry]]
                        entry += 1
                    best = max(best, value) if maximize else min(best, value)
                best = min(best, ceiling) if best >= tiny else least if best > 0 else 0.0
                values[new, state] = best
                if state < changed and best != values[old, state]:
                    changed = state
            start = changed
            while changed < end and farthest[start - 1] >= changed:
                start -= 1
    return start


def best_sums(
    first_exit: IntView,
    first_term: IntView,
    source: IntView,
    coefficient: LongView,
    largest_sum: Int,
    inputs: LimbTable,
    maximize: Flag,
    sums: LimbTable,
    attains: BoolBuffer,
) -> None:
    """The best exit of each node in long whole numbers, and which exits tie with it.

    An exit's coefficients add up to `largest_sum` at most, which is below 2²⁹. Two exits are compared from the
    highest limb down, until the rest cannot outweigh the difference so far. Only the best is summed in full.
    """
    count, width = wide(inputs.shape[1]), wide(sums.shape[1])
    totals: LongBuffer = np.zeros(width, np.int64)
    factor: Word
    with cython.nogil:
        for node in range(len(first_exit) - 1):
            poll(node)
            best = wide(first_exit[node])
            attains[best] = True
            for rival in range(first_exit[node] + 1, first_exit[node + 1]):
                lead, place = wide(0), count
                while place and -largest_sum <= lead <= largest_sum:
                    place, lead = place - 1, lead * _LIMB
                    for term in range(first_term[rival], first_term[rival + 1]):
                        lead += coefficient[term] * wide(inputs[source[term], place])
                    for term in range(first_term[best], first_term[best + 1]):
                        lead -= coefficient[term] * wide(inputs[source[term], place])
                if lead and (lead > 0) == maximize:
                    for beaten in range(best, rival):
                        attains[beaten] = False
                    best = rival
                attains[rival] = best == rival or not lead
            for term in range(first_term[best], first_term[best + 1]):
                # A compiler that sees two factors of 32 bits multiplies several limbs at once.
                factor, line = word(word(coefficient[term]) << 32) >> 32, source[term]
                for place in range(count):
                    totals[place] += factor * word(inputs[line, place])
            carry = wide(0)
            for place in range(width):
                carry += totals[place]
                sums[node, place], totals[place] = carry & (_LIMB - 1), 0
                carry >>= 32
