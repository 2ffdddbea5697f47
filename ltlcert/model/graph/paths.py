"""Paths through the graph of an MDP, which may have probability 0.

A *graph* is an MDP whose rows are its edges: each has one sure successor. A path is a list of such rows.
"""

import dataclasses
import functools

import numpy as np

from ltlcert.base.arrays import Bools, Ints, marked, owners, where
from ltlcert.base.numbers import ONE
from ltlcert.model.graph import search
from ltlcert.model.mdp import Mdp
from ltlcert.model.model import Model


def graph_of(model: Model) -> Model:
    """The model with a row for each transition. The row keeps its action, which a state may so have several times."""
    return dataclasses.replace(
        model,
        first_row=model.first_entry[model.first_row],
        first_entry=np.arange(len(model.target) + 1, dtype=np.int32),
        probability_id=np.zeros_like(model.target),
        probabilities=[ONE],
        row_action=model.row_action[owners(model.first_entry)],
        rewards={},
        logged_visits=None,
        not_markov={},
        guessed=frozenset(),
        choice_counts=None,
    )


class PathFinder:
    """Each search goes along the `usable` rows of the graph, and ends with one of the rows `ends`."""

    def __init__(self, graph: Mdp) -> None:
        self.graph = graph

    @functools.cached_property
    def incoming(self) -> search.Predecessors:
        return search.predecessors(self.graph)

    def states_with(self, rows: Bools) -> Bools:
        return marked(self.graph.state_count, self.graph.row_state[rows])

    def distances(self, usable: Bools, ends: Bools) -> Ints:
        """For each state, the fewest steps before the last row, or -1 if there is no such path."""
        return search.attractor(self.graph, self.incoming, usable, self.states_with(ends))

    def shortest(self, start: int, usable: Bools, ends: Bools) -> list[int]:
        """A shortest path from `start`, or an empty list if there is none."""
        distance = self.distances(usable, ends)
        here, there = distance[self.graph.row_state], distance[self.graph.target]
        return self.follow(start, ends | (usable & (here > 0) & (there == here - 1)), int(distance[start]) + 1)

    def follow(self, start: int, rows: Bools, length: int) -> list[int]:
        """The path of that length on which each state takes its first among the `rows`."""
        graph, path, state = self.graph, [], start
        chosen = search.first_rows(graph, where(rows), np.arange(graph.state_count, dtype=np.int32)).data
        target = graph.target.data
        for _ in range(length):
            path.append(chosen[state])
            state = target[path[-1]]
        return path
