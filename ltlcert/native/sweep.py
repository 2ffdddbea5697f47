"""One Bellman step of a layer in which no row waits, straight on the model's rows. `product/sweep.py` drives it.

Node i has the exits `first_exit[i]` up to the next node's. Each call takes the exits of one outcome, after `spread` or
its caller has put that following layer's values into a table by model state. Rounding is counted as in `iteration`.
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
    poll,
    wide,
)

# The worth of an exit or a node that is no single input.
MIXED = -1
_MIXED = cython.declare(cython.int, MIXED)
_LIMB = cython.declare(cython.longlong, 2**32)


def classify(
    first_entry: IntView,
    target: IntView,
    rows: IntView,
    outcomes: IntView,
    outcome: Int,
    source: IntView,
    worth: IntBuffer,
) -> None:
    """Set the `worth` of each exit to the input that all its successors share, or to MIXED."""
    with cython.nogil:
        for index in range(len(rows)):
            poll(index)
            if outcomes[index] == outcome:
                start = first_entry[rows[index]]
                shared = source[target[start]]
                for entry in range(start + 1, first_entry[rows[index] + 1]):
                    if source[target[entry]] != shared:
                        shared = _MIXED
                        break
                worth[index] = shared


def settle(first_exit: IntView, worth: IntView, best: Int, worst: Int) -> Ints:
    """The input that each node is worth, or MIXED. The inputs `best` and `worst` beat and lose to every other."""
    stop: IntBuffer = np.empty(len(first_exit) - 1, np.int32)
    own: Int
    with cython.nogil:
        for node in range(len(stop)):
            poll(node)
            own = worst
            for index in range(first_exit[node], first_exit[node + 1]):
                if worth[index] == best:
                    own = best
                    break
                if worth[index] != worst and worth[index] != own:
                    own = worth[index] if own == worst else _MIXED
            stop[node] = own
    return np.asarray(stop)


def spread(
    states: IntView, source: IntView, shift: Int, inputs: FloatTable, floor: float, values: FloatBuffer
) -> float:
    """Give each state the upper bound of its input. Beyond 0 and 1, the layer's own are `shift` further on.

    Returns the least share of an upper bound that its lower bound makes up, with `floor` added.
    """
    own: Int
    share = 1.0
    with cython.nogil:
        for index in range(len(states)):
            poll(index)
            own = source[index] + shift if source[index] > 1 else source[index]
            values[states[index]] = inputs[own, 1]
            if inputs[own, 0] + floor < share * inputs[own, 1]:
                share = (inputs[own, 0] + floor) / inputs[own, 1]
    return float(share)


def back_up(
    first_entry: IntView,
    target: IntView,
    chance: FloatView,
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
                best = max(best, total) if maximize else min(best, total)
                if is_scored:
                    scores[index] = total
            sums[place] = best


def enclosed(sums: FloatView, below: float, floor: float, above: float, tiny: float) -> Floats:
    """Each sum times `below` less `floor`, and times `above` plus `tiny`, but not past 0 and 1."""
    bounds: FloatTable = np.empty((len(sums), 2))
    with cython.nogil:
        for place in range(len(sums)):
            poll(place)
            bounds[place, 0] = max(sums[place] * below - floor, 0.0)
            bounds[place, 1] = min(sums[place] * above + tiny, 1.0)
    return np.asarray(bounds)


def best_sums(
    first_exit: IntView,
    first_term: IntView,
    source: IntView,
    coefficient: LongView,
    unit: Int,
    inputs: LimbTable,
    maximize: Flag,
    sums: LimbTable,
    attains: BoolBuffer,
) -> None:
    """The best exit of each node in long whole numbers, and which exits tie with it.

    An exit's coefficients add up to `unit`, which is below 2²⁹. Two exits are compared from the highest limb down,
    until the rest cannot outweigh the difference so far. Only the best one is summed in full.
    """
    count, width = wide(inputs.shape[1]), wide(sums.shape[1])
    totals: LongBuffer = np.zeros(width, np.int64)
    with cython.nogil:
        for node in range(len(first_exit) - 1):
            poll(node)
            best = wide(first_exit[node])
            attains[best] = True
            for rival in range(first_exit[node] + 1, first_exit[node + 1]):
                lead, place = wide(0), count
                while place and -unit <= lead <= unit:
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
                factor, line = coefficient[term], source[term]
                for place in range(count):
                    totals[place] += factor * wide(inputs[line, place])
            carry = wide(0)
            for place in range(width):
                carry += totals[place]
                sums[node, place], totals[place] = carry & (_LIMB - 1), 0
                carry >>= 32
