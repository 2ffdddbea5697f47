"""Graph algorithms that ignore the probabilities: reachability, components and attractors.

Each takes `usable`, a mask of the rows that may be played. See Baier and Katoen, Principles of Model Checking,
section 10.6, for end components and almost-sure reachability.
"""

from typing import NamedTuple

import numpy as np

from ltlcert.base.arrays import Bools, Ints, ints
from ltlcert.base.kernel import kernel
from ltlcert.model.mdp import Mdp


def all_rows(mdp: Mdp) -> Bools:
    return np.ones(mdp.row_count, np.bool_)


def reachable(mdp: Mdp, usable: Bools, sources: Ints) -> Bools:
    return _reachable(mdp.first_row, mdp.first_entry, mdp.target, usable, ints(sources))


def strong_components(mdp: Mdp, usable: Bools) -> tuple[Ints, Ints]:
    """Each state's component, and the states listed by component. No edge leads to a later component."""
    return _strong_components(mdp.first_row, mdp.first_entry, mdp.target, usable)


def is_communicating(mdp: Mdp) -> bool:
    return not strong_components(mdp, all_rows(mdp))[0].any()


def end_components(mdp: Mdp, usable: Bools) -> tuple[Ints, Bools]:
    """A class for each state, and the rows that stay inside a maximal end component.

    The states of one end component share a class, and every other state has a class of its own.
    """
    inside = usable.copy()
    incoming = None
    while True:
        component, _ = strong_components(mdp, inside)
        dropped = _drop_leaving_rows(mdp.first_row, mdp.first_entry, mdp.target, inside, component)
        if not dropped or not inside.any():
            return (component if inside.any() else np.arange(mdp.state_count, dtype=np.int32)), inside
        # Without this step a chain of n states would need n rounds.
        incoming = incoming or predecessors(mdp)
        _drop_doomed_rows(incoming.first, incoming.row, mdp.row_state, inside)


class Predecessors(NamedTuple):
    """For each state, the rows that can lead to it."""

    first: Ints
    row: Ints


def predecessors(mdp: Mdp) -> Predecessors:
    return Predecessors(*_predecessors(mdp.state_count, mdp.first_entry, mdp.target))


def attractor(mdp: Mdp, incoming: Predecessors, usable: Bools, goal: Bools, *, every_row: bool = False) -> Ints:
    """The fewest steps in which `goal` is possible, or -1. With `every_row`, it must be possible whatever is played."""
    return _attractor(incoming.first, incoming.row, mdp.row_state, usable, goal, every_row)


def almost_sure(mdp: Mdp, goal: Bools) -> Bools:
    """The states from which some policy reaches `goal` with probability 1."""
    incoming = predecessors(mdp)
    usable = ~goal[mdp.row_state]
    while True:
        hopeless = attractor(mdp, incoming, usable, goal) < 0
        lost = attractor(mdp, incoming, usable, hopeless, every_row=True) >= 0
        risky = usable & np.logical_or.reduceat(lost[mdp.target], mdp.first_entry[:-1])
        if not risky.any():
            return ~lost
        usable = usable & ~risky


@kernel
def _reachable(first_row: Ints, first_entry: Ints, target: Ints, usable: Bools, sources: Ints) -> Bools:
    seen = np.zeros(len(first_row) - 1, np.bool_)
    queue = np.empty(len(seen), np.int32)
    size = 0
    for source in sources:
        if not seen[source]:
            seen[source] = True
            queue[size] = source
            size += 1
    head = 0
    while head < size:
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
    return seen


@kernel
def _strong_components(first_row: Ints, first_entry: Ints, target: Ints, usable: Bools) -> tuple[Ints, Ints]:
    """Tarjan's algorithm without recursion. Within a component, states are listed as their search ended."""
    count = len(first_row) - 1
    finished = count + 1
    low = np.zeros(count, np.int32)
    component = np.empty(count, np.int32)
    order = np.empty(count, np.int32)
    waiting = np.empty(count, np.int32)
    frames = np.empty((count, 4), np.int32)
    visits = components = listed = waiting_size = 0
    for root in range(count):
        if low[root]:
            continue
        depth = 0
        visits += 1
        low[root] = visits
        state, number, row, entry = root, visits, int(first_row[root]), int(first_entry[first_row[root]])
        while True:
            if row < first_row[state + 1]:
                if not usable[row] or entry == first_entry[row + 1]:
                    row += 1
                    entry = first_entry[row]
                elif low[target[entry]]:
                    low[state] = min(low[state], low[target[entry]])
                    entry += 1
                else:
                    frames[depth, 0], frames[depth, 1], frames[depth, 2], frames[depth, 3] = state, number, row, entry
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
    return component, order


@kernel
def _drop_leaving_rows(first_row: Ints, first_entry: Ints, target: Ints, inside: Bools, component: Ints) -> bool:
    dropped = False
    for state in range(len(component)):
        for row in range(first_row[state], first_row[state + 1]):
            if inside[row]:
                for entry in range(first_entry[row], first_entry[row + 1]):
                    if component[target[entry]] != component[state]:
                        inside[row] = False
                        dropped = True
                        break
    return dropped


@kernel
def _drop_doomed_rows(first: Ints, incoming: Ints, row_state: Ints, inside: Bools) -> None:
    """Drop every row that can lead to a state with no row left, until none is."""
    left = np.zeros(len(first) - 1, np.int32)
    for row in range(len(inside)):
        left[row_state[row]] += inside[row]
    queue = np.empty(len(left), np.int32)
    size = 0
    for state in range(len(left)):
        if left[state] == 0:
            queue[size] = state
            size += 1
    head = 0
    while head < size:
        for index in range(first[queue[head]], first[queue[head] + 1]):
            row = incoming[index]
            if inside[row]:
                inside[row] = False
                left[row_state[row]] -= 1
                if left[row_state[row]] == 0:
                    queue[size] = row_state[row]
                    size += 1
        head += 1


@kernel
def _predecessors(count: int, first_entry: Ints, target: Ints) -> tuple[Ints, Ints]:
    first = np.zeros(count + 2, np.int32)
    for successor in target:
        first[successor + 2] += 1
    for state in range(count):
        first[state + 2] += first[state + 1]
    incoming = np.empty(len(target), np.int32)
    for row in range(len(first_entry) - 1):
        for entry in range(first_entry[row], first_entry[row + 1]):
            incoming[first[target[entry] + 1]] = row
            first[target[entry] + 1] += 1
    return first[:-1], incoming


@kernel
def _attractor(first: Ints, incoming: Ints, row_state: Ints, usable: Bools, goal: Bools, every_row: bool) -> Ints:
    steps = np.empty(len(goal), np.int32)
    left = np.zeros(len(goal), np.int32)
    fresh = usable.copy()
    if every_row:
        for row in range(len(usable)):
            left[row_state[row]] += usable[row]
    queue = np.empty(len(goal), np.int32)
    size = 0
    for state in range(len(goal)):
        steps[state] = 0 if goal[state] else -1
        if goal[state]:
            queue[size] = state
            size += 1
    head = 0
    while head < size:
        state = queue[head]
        head += 1
        for index in range(first[state], first[state + 1]):
            row = incoming[index]
            if fresh[row]:
                fresh[row] = False
                source = row_state[row]
                left[source] -= 1
                if steps[source] < 0 and left[source] <= 0:
                    steps[source] = steps[state] + 1
                    queue[size] = source
                    size += 1
    return steps
