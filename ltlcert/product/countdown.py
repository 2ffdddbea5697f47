"""Many Bellman steps in floats on one MDP, with the memory of two vectors: for a deadline, or a reward over k steps.

The states are sorted by the first step that can change their values, so that the loop can leave out what is not due.
"""

from typing import NamedTuple

import numpy as np

from ltlcert.base import progress
from ltlcert.base.arrays import Bools, Floats, Ints, ints, marked, where
from ltlcert.model.graph import search
from ltlcert.model.mdp import Mdp
from ltlcert.model.quotient import traced_quotient
from ltlcert.native.sweep import count_down

_ENTRIES_BETWEEN_REPORTS = 50_000_000
# The nodes before the open states, whose values no step changes: those that have arrived, and those never due.
ARRIVED, NEVER, FIRST_OPEN = 0, 1, 2


class FloatStep(NamedTuple):
    """A float for each of the MDP's probabilities, and for each of its rows unless no row earns.

    A value is cut off at `ceiling`. A positive one below `tiny` becomes `least`.
    """

    chances: Floats
    rewards: Floats
    maximize: bool
    ceiling: float
    tiny: float
    least: float


class Countdown:
    """`due` has the first step that can change each state's value. It is 0 if the state has arrived, or -1 for never.

    State s becomes `node[s]` of `mdp`, whose row r was `origin[r]`. Only the values of the `starts` are read.
    """

    def __init__(self, given: Mdp, due: Ints, starts: Ints) -> None:
        order = where(due > 0)
        order = order[np.argsort(due[order], kind="stable")]
        self.node = node = ints(np.where(due == 0, ARRIVED, NEVER))
        node[order] = FIRST_OPEN + np.arange(len(order))
        self.due = ints(np.concatenate([[0] * FIRST_OPEN, due[order]]))
        mdp, self.origin = traced_quotient(given, node, len(self.due), (due > 0)[given.row_state], None)
        self.mdp, self._earliest = mdp, distances(mdp, node[starts])
        self._farthest = np.zeros(mdp.state_count, np.int32)
        if len(order):
            first = mdp.first_entry[mdp.first_row[FIRST_OPEN:-1]]
            self._farthest[FIRST_OPEN:] = np.maximum.accumulate(np.maximum.reduceat(mdp.target, first))

    def swept(self, first: Floats, step: FloatStep, counts: list[int], nodes: Ints, task: str) -> list[Floats]:
        """The values of these nodes after each of the rising numbers of steps. `first` has all values before any."""
        mdp, values = self.mdp, np.array([first, first])
        rows = mdp.first_row, mdp.first_entry, mdp.target, mdp.probability_id
        terms = *rows, *step, self.due, self._earliest, self._farthest, values, counts[-1]
        batch, done, start, found = 1 + _ENTRIES_BETWEEN_REPORTS // (1 + len(mdp.target)), 0, FIRST_OPEN, []
        for count in counts:
            while done < count:
                progress.report(task, done, counts[-1])
                start = count_down(*terms, done, done := min(count, done + batch), start)
            found.append(values[count % 2].take(nodes))
        return found


def steps_to(mdp: Mdp, usable: Bools, target: Bools, maximize: bool) -> Ints:
    """The fewest steps after which the greatest, or the least, chance of having been in `target` is positive, or -1."""
    return search.attractor(mdp, search.predecessors(mdp), usable, target, every_row=not maximize)


def distances(mdp: Mdp, sources: Ints) -> Ints:
    """The fewest steps to each state, or more than any deadline. The search for predecessors is run on successors."""
    successors = search.Predecessors(mdp.first_entry[mdp.first_row], mdp.target)
    each = np.arange(mdp.state_count + 1, dtype=np.int32)
    turned = Mdp(each, each, each, each, [])
    steps = search.attractor(turned, successors, search.all_rows(turned), marked(mdp.state_count, sources))
    steps[steps < 0] = np.iinfo(np.int32).max
    return steps
