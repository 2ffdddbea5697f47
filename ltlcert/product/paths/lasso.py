"""A short path of a graph that goes round a loop for ever, and whose marks satisfy an acceptance condition.

In a graph, the end components are the strongly connected sets of edges. The stem is a shortest path into one that is
accepted. The loop takes a shortest path to each mark that it needs, and then a shortest path back.
"""

from typing import NamedTuple

import numpy as np

from ltlcert.automata.acceptance import Acceptance
from ltlcert.base.arrays import Bools, Ints, ints
from ltlcert.model.graph import search
from ltlcert.model.graph.mec import mecs
from ltlcert.model.graph.paths import PathFinder
from ltlcert.product.acceptance import accepting_rows, needed_marks


class Path(NamedTuple):
    """The rows of a stem and of a loop. Without a loop, the goal is decided on reading the stem's last row."""

    stem: list[int]
    loop: list[int]


def lasso(finder: PathFinder, start: int, usable: Bools, marks: Ints | None, condition: Acceptance) -> Path:
    """There must be one, along the `usable` rows."""
    graph = finder.graph
    accepting = accepting_rows(graph, *mecs(graph, usable), marks, condition)
    *stem, entered = finder.shortest(start, usable, accepting)
    first = state = int(graph.row_state[entered])
    inside = accepting & search.reachable(graph, accepting, ints([first]))[graph.row_state]
    loop: list[int] = []
    if marks is not None:
        for mark in needed_marks(int(np.bitwise_or.reduce(marks[inside])), condition):
            if not (marks[loop] & mark).any():
                loop += finder.shortest(state, inside, inside & (marks & mark != 0))
                state = int(graph.target[loop[-1]])
    if not loop or state != first:
        loop += finder.shortest(state, inside, inside & (graph.target == first))
    return Path(stem, loop)
