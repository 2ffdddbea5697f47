"""The loops of `solve/linear/sparse_lu.py`: an order of elimination, and the factorization in floats."""

import cython
import numpy as np

from ltlcert.base.arrays import Ints
from ltlcert.native._types import (
    BoolBuffer,
    Flag,
    FloatBuffer,
    FloatView,
    Int,
    IntBuffer,
    IntView,
    LongBuffer,
    poll,
    wide,
)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _is_new(table: LongBuffer, source: Int, target: Int) -> Int:
    """Put an edge into a hash table, and return 1 if it was not there."""
    key, mask = (source << 31) + target + 1, len(table) - 1
    slot = (((source * 1327217885 + target * 1640531527) >> 9) + target) & mask
    while table[slot] != key:
        if table[slot] == 0:
            table[slot] = key
            return 1
        slot = (slot + 1) & mask
    return 0


def markowitz_order(
    size: Int, sources: IntView, targets: IntView, room: Int, most_work: Int
) -> tuple[int, Ints, Ints, Ints] | None:
    """Eliminate the states of a graph, those with few paths through them first, until what is left is dense.

    Returns the work, the eliminated states in order, and the two ends of every edge that there ever was. It stops
    early once the work is over `most_work`, and gives None if there is no `room`, a power of 2, for the edges. Each
    pass takes all states up to a cost, which needs no priority queue.
    """
    table: LongBuffer = np.zeros(2 * room, np.int64)
    source: IntBuffer = np.empty(room, np.int32)
    target: IntBuffer = np.empty(room, np.int32)
    # The edges out of a state, and those into it, are linked lists.
    last_out: IntBuffer = np.full(size, -1, np.int32)
    last_in: IntBuffer = np.full(size, -1, np.int32)
    next_out: IntBuffer = np.empty(room, np.int32)
    next_in: IntBuffer = np.empty(room, np.int32)
    outs: LongBuffer = np.zeros(size, np.int64)
    ins: LongBuffer = np.zeros(size, np.int64)
    is_gone: BoolBuffer = np.zeros(size, np.bool_)
    is_queued: BoolBuffer = np.zeros(size, np.bool_)
    queue: IntBuffer = np.empty(size, np.int32)
    order: IntBuffer = np.empty(size, np.int32)
    around: IntBuffer = np.empty(2 * size, np.int32)
    edges = linked = live = done = head = queued = limit = work = steps = wide(0)
    is_full: Flag = False
    with cython.nogil:
        for given in range(len(sources)):
            poll(given)
            if sources[given] != targets[given] and _is_new(table, wide(sources[given]), wide(targets[given])):
                source[edges], target[edges] = sources[given], targets[given]
                edges += 1
        while True:
            for edge in range(linked, edges):
                next_out[edge], next_in[edge] = last_out[source[edge]], last_in[target[edge]]
                last_out[source[edge]] = last_in[target[edge]] = edge
                outs[source[edge]] += 1
                ins[target[edge]] += 1
            live, linked = live + edges - linked, edges
            if 6 * live >= (size - done) * (size - done) or work > most_work:
                break
            while not queued:
                for other in range(size):
                    if not is_gone[other] and ins[other] * outs[other] <= limit:
                        queue[(head + queued) % size], is_queued[other] = other, True
                        queued += 1
                if not queued:
                    limit += limit // 8 + 1
            state = wide(queue[head])
            head, queued, is_queued[state] = (head + 1) % size, queued - 1, False
            if ins[state] * outs[state] > limit:
                continue
            if edges + ins[state] * outs[state] > room:
                is_full = True
                break
            is_gone[state], order[done] = True, state
            done, live, work = done + 1, live - ins[state] - outs[state], work + ins[state] * outs[state]

            count, link = wide(0), wide(last_out[state])
            while link >= 0:
                if not is_gone[target[link]]:
                    around[count] = target[link]
                    ins[target[link]] -= 1
                    count += 1
                link = wide(next_out[link])
            successors, link = count, wide(last_in[state])
            while link >= 0:
                before = wide(source[link])
                if not is_gone[before]:
                    around[count] = before
                    outs[before] -= 1
                    count += 1
                    for index in range(successors):
                        steps += 1
                        poll(steps)
                        if before != around[index] and _is_new(table, before, wide(around[index])):
                            source[edges], target[edges] = before, around[index]
                            edges += 1
                link = wide(next_in[link])
            for index in range(count):
                near = around[index]
                if not is_queued[near] and ins[near] * outs[near] <= limit:
                    queue[(head + queued) % size], is_queued[near] = near, True
                    queued += 1
    return None if is_full else (work, np.asarray(order)[:done], np.asarray(source)[:edges], np.asarray(target)[:edges])


def factor_floats(
    first: IntView, diagonal: IntView, column: IntView, rate: FloatBuffer, leak: FloatBuffer, start: Int, stop: Int
) -> bool:
    """Eliminate the earlier states from these lines, in place. False if the chance of leaving one underflows."""
    line: FloatBuffer = np.zeros(len(leak))
    total = 1.0
    with cython.nogil:
        for state in range(start, stop):
            poll(state)
            for cell in range(first[state], first[state + 1]):
                line[column[cell]] = rate[cell]
            for cell in range(first[state], diagonal[state]):
                pivot = column[cell]
                share = line[pivot]
                rate[cell] = share
                if share == 0:
                    continue
                leak[state] += share * leak[pivot]
                for other in range(wide(diagonal[pivot]) + 1, wide(first[pivot + 1])):
                    line[column[other]] += share * rate[other]
            total = leak[state]
            for cell in range(diagonal[state] + 1, first[state + 1]):
                total += line[column[cell]]
            if total < 1e-280:
                break
            rate[diagonal[state]] = total
            leak[state] /= total
            for cell in range(diagonal[state] + 1, first[state + 1]):
                rate[cell] = line[column[cell]] / total
    return bool(total >= 1e-280)


def substitute_forward(first: IntView, diagonal: IntView, column: IntView, rate: FloatView, gain: FloatBuffer) -> None:
    """Turn each state's gain for one step into its gain until it reaches a later state or leaks."""
    with cython.nogil:
        for state in range(len(gain)):
            poll(state)
            total = gain[state]
            for cell in range(first[state], diagonal[state]):
                total += rate[cell] * gain[column[cell]]
            gain[state] = total / rate[diagonal[state]]


def substitute_back(first: IntView, diagonal: IntView, column: IntView, rate: FloatView, gain: FloatBuffer) -> None:
    with cython.nogil:
        for state in range(len(gain) - 1, -1, -1):
            poll(state)
            total = gain[state]
            for cell in range(diagonal[state] + 1, first[state + 1]):
                total += rate[cell] * gain[column[cell]]
            gain[state] = total
