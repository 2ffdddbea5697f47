"""The loops of `model/graph/`: breadth-first searches, SCCs and MECs."""

import cython
import numpy as np

from ltlcert.base.arrays import Bools, Ints
from ltlcert.native._types import BoolBuffer, BoolView, Flag, Int, IntBuffer, IntTable, IntView, poll, wide


def successors(state_count: Int, first_entry: IntView, target: IntView, rows: IntView) -> Bools:
    seen: BoolBuffer = np.zeros(state_count, np.bool_)
    with cython.nogil:
        for index in range(len(rows)):
            poll(index)
            for entry in range(first_entry[rows[index]], first_entry[rows[index] + 1]):
                seen[target[entry]] = True
    return np.asarray(seen)


def leading_to(first_entry: IntView, target: IntView, states: BoolView) -> Bools:
    leads: BoolBuffer = np.zeros(len(first_entry) - 1, np.bool_)
    with cython.nogil:
        for row in range(len(leads)):
            poll(row)
            for entry in range(first_entry[row], first_entry[row + 1]):
                leads[row] |= states[target[entry]]
    return np.asarray(leads)


def leaving_states(first_row: IntView, first_entry: IntView, target: IntView, component: IntView) -> Bools:
    """The states that have a successor in another component."""
    leaves: BoolBuffer = np.zeros(len(component), np.bool_)
    with cython.nogil:
        for state in range(len(component)):
            poll(state)
            for entry in range(first_entry[first_row[state]], first_entry[first_row[state + 1]]):
                leaves[state] |= component[target[entry]] != component[state]
    return np.asarray(leaves)


def reachable(first_row: IntView, first_entry: IntView, target: IntView, usable: BoolView, sources: IntView) -> Bools:
    seen: BoolBuffer = np.zeros(len(first_row) - 1, np.bool_)
    queue: IntBuffer = np.empty(len(seen), np.int32)
    with cython.nogil:
        size = 0
        for index in range(len(sources)):
            source = sources[index]
            if not seen[source]:
                seen[source] = True
                queue[size] = source
                size += 1
        head = 0
        while head < size:
            poll(head)
            state = queue[head]
            head += 1
            for row in range(first_row[state], first_row[state + 1]):
                if usable[row]:
                    for entry in range(first_entry[row], first_entry[row + 1]):
                        successor = target[entry]
                        if not seen[successor]:
                            seen[successor] = True
                            queue[size] = successor
                            size += 1
    return np.asarray(seen)


def sccs(
    first_row: IntView, first_entry: IntView, target: IntView, usable: BoolView, backwards: Flag
) -> tuple[Ints, Ints]:
    """Tarjan's algorithm without recursion. Within a component, states are listed as their search ended.

    Most edges of a generated model lead to later states. Roots taken `backwards` then keep the searches shallow.
    """
    count = len(first_row) - 1
    finished = count + 1
    low: IntBuffer = np.zeros(count, np.int32)
    component: IntBuffer = np.empty(count, np.int32)
    order: IntBuffer = np.empty(count, np.int32)
    waiting: IntBuffer = np.empty(count, np.int32)
    frames: IntTable = np.empty((count, 4), np.int32)
    steps = visits = components = listed = 0
    waiting_size: Int = 0
    state: Int
    number: Int
    row: Int
    entry: Int
    with cython.nogil:
        for turn in range(count):
            root: Int = count - 1 - turn if backwards else turn
            if low[root]:
                continue
            depth = 0
            visits += 1
            low[root] = visits
            state, number, row, entry = root, visits, first_row[root], first_entry[first_row[root]]
            while True:
                steps += 1
                poll(steps)
                least, last_row = wide(low[state]), first_row[state + 1]
                while row < last_row:
                    stop = first_entry[row + 1]
                    if usable[row]:
                        while entry < stop and low[target[entry]]:
                            least = min(least, low[target[entry]])
                            entry += 1
                        if entry < stop:
                            break
                    row, entry = row + 1, stop
                low[state] = least
                if row < last_row:
                    frames[depth, 0], frames[depth, 1] = state, number
                    frames[depth, 2], frames[depth, 3] = row, entry
                    depth += 1
                    visits += 1
                    state, number = target[entry], visits
                    low[state] = visits
                    row = first_row[state]
                    entry = first_entry[row]
                    continue
                waiting[waiting_size] = state
                waiting_size += 1
                if low[state] == number:
                    bottom = waiting_size - 1
                    while bottom and low[waiting[bottom - 1]] >= number:
                        bottom -= 1
                    for index in range(bottom, waiting_size):
                        member = waiting[index]
                        low[member], component[member], order[listed] = finished, components, member
                        listed += 1
                    waiting_size = bottom
                    components += 1
                if depth == 0:
                    break
                depth -= 1
                state, number, row, entry = frames[depth, 0], frames[depth, 1], frames[depth, 2], frames[depth, 3]
    return np.asarray(component), np.asarray(order)


def drop_leaving_rows(
    first_row: IntView, first_entry: IntView, target: IntView, inside: BoolBuffer, component: IntView
) -> bool:
    """Drop the rows that can leave their component. Returns whether one of them also held it together."""
    may_split: Flag = False
    with cython.nogil:
        for state in range(len(component)):
            poll(state)
            home = component[state]
            for row in range(first_row[state], first_row[state + 1]):
                if inside[row]:
                    leaves: Flag = False
                    connects: Flag = False
                    for entry in range(first_entry[row], first_entry[row + 1]):
                        leaves |= component[target[entry]] != home
                        connects |= component[target[entry]] == home and target[entry] != state
                    if leaves:
                        inside[row] = False
                        may_split |= connects
    return may_split


def number_by_first_state(component: IntBuffer) -> None:
    """Renumber the components in the order of their first states."""
    number: IntBuffer = np.full(len(component), -1, np.int32)
    count = 0
    with cython.nogil:
        for state in range(len(component)):
            poll(state)
            if number[component[state]] < 0:
                number[component[state]] = count
                count += 1
            component[state] = number[component[state]]


def drop_doomed_rows(first: IntView, incoming: IntView, row_state: IntView, inside: BoolBuffer) -> None:
    """Drop every row that can lead to a state with no row left, until none is."""
    left: IntBuffer = np.zeros(len(first) - 1, np.int32)
    queue: IntBuffer = np.empty(len(left), np.int32)
    with cython.nogil:
        for row in range(len(inside)):
            left[row_state[row]] += inside[row]
        size = 0
        for state in range(len(left)):
            if left[state] == 0:
                queue[size] = state
                size += 1
        head = 0
        while head < size:
            poll(head)
            for index in range(first[queue[head]], first[queue[head] + 1]):
                row = incoming[index]
                if inside[row]:
                    inside[row] = False
                    left[row_state[row]] -= 1
                    if left[row_state[row]] == 0:
                        queue[size] = row_state[row]
                        size += 1
            head += 1


def predecessors(count: Int, first_entry: IntView, target: IntView) -> tuple[Ints, Ints]:
    first: IntBuffer = np.zeros(count + 2, np.int32)
    incoming: IntBuffer = np.empty(len(target), np.int32)
    with cython.nogil:
        for entry in range(len(target)):
            poll(entry)
            first[target[entry] + 2] += 1
        for state in range(count):
            first[state + 2] += first[state + 1]
        for row in range(len(first_entry) - 1):
            poll(row)
            for entry in range(first_entry[row], first_entry[row + 1]):
                incoming[first[target[entry] + 1]] = row
                first[target[entry] + 1] += 1
    return np.asarray(first)[: count + 1], np.asarray(incoming)


def attractor(
    first: IntView, incoming: IntView, row_state: IntView, usable: BoolView, goal: BoolView, every_row: Flag
) -> Ints:
    steps: IntBuffer = np.empty(len(goal), np.int32)
    left: IntBuffer = np.zeros(len(goal), np.int32)
    queue: IntBuffer = np.empty(len(goal), np.int32)
    fresh: BoolBuffer = np.array(usable, np.bool_)
    with cython.nogil:
        if every_row:
            for row in range(len(usable)):
                left[row_state[row]] += usable[row]
        size = 0
        for state in range(len(goal)):
            steps[state] = 0 if goal[state] else -1
            if goal[state]:
                queue[size] = state
                size += 1
        head = 0
        while head < size:
            poll(head)
            state = queue[head]
            head += 1
            for index in range(first[state], first[state + 1]):
                row = incoming[index]
                source = row_state[row]
                if steps[source] < 0 and fresh[row]:
                    if every_row:
                        fresh[row] = False
                        left[source] -= 1
                    if not every_row or left[source] == 0:
                        steps[source] = steps[state] + 1
                        queue[size] = source
                        size += 1
    return np.asarray(steps)
