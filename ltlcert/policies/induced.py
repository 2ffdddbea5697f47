"""The automaton for the success of a policy: the goal's automaton beside the policy's memory.

Only the rows that the policy plays have an edge, so the product with it is the Markov chain that the policy induces.
"""

import functools
from collections.abc import Sequence

import numpy as np

from ltlcert.automata.protocol import UNPLAYED, Automaton, EdgeKind, Edges, Role, State, is_decided
from ltlcert.base.arrays import Ints, ints
from ltlcert.model.model import Model
from ltlcert.policies.policy import STAY, Policy, played_row


class _PlayedEdges(Edges):
    """An edge for each pair of a goal's and a memory's edge that occurs. The second is STAY if the memory is kept."""

    def __init__(self, model: Model, played: Ints, goal: Edges, memory_edge: Ints) -> None:
        self._row_state, self._played = model.row_state, played
        pairs, edge = np.unique(np.stack([goal.of_rows(played), memory_edge]), axis=1, return_inverse=True)
        self.pairs: list[list[int]] = pairs.T.tolist()
        self._edge_of_state = ints(edge).ravel()
        self.roles = tuple([_role(goal.roles[own], its) for own, its in self.pairs])
        self.marks = tuple([goal.marks[own] for own, _ in self.pairs]) if goal.marks else ()
        self.acceptance = goal.acceptance

    def of_rows(self, rows: Ints) -> Ints:
        state = self._row_state[rows]
        return ints(np.where(self._played[state] == rows, self._edge_of_state[state], UNPLAYED))


class UnderPolicy(Automaton):
    """A state is a state of the goal's automaton and a memory state. Play reaches few of the pairs."""

    def __init__(self, model: Model, automaton: Automaton, policy: Policy, starts: Sequence[int]) -> None:
        assert not policy.distributions, "a random table induces a MixedChain"
        self._model, self._automaton, self._policy = model, automaton, policy
        self._lines = functools.cache(self._bind)
        self._edges = functools.cache(self._pair_edges)
        self._roots = list(map(_paired, automaton.roots, starts))

    @property
    def roots(self) -> Sequence[State]:
        return self._roots

    def moves(self, state: tuple[State, int]) -> tuple[Edges, Sequence[State]]:
        (goal_edges, onward), memory = self._automaton.moves(state[0]), self._policy.memory[state[1]]
        stays = tuple([edge for edge, following in enumerate(memory.following) if following == STAY])
        edges = self._edges(goal_edges, memory.table, stays)
        return edges, [
            _paired(onward[own], state[1] if its == STAY else memory.following[its]) for own, its in edges.pairs
        ]

    def rank(self, state: tuple[State, int]) -> int:
        return self._automaton.rank(state[0]) * len(self._policy.memory) + state[1]

    def _bind(self, table: int) -> tuple[Ints, Ints]:
        """The row that each state plays, and the edge of the memory that it takes."""
        model = self._model
        played, edge = model.first_row[:-1].copy(), np.full(model.state_count, STAY, np.int32)
        for name, (action, taken) in self._policy.tables[table].items():
            state = model.states.index(name, "state")
            played[state], edge[state] = played_row(model, state, action), taken
        return played, edge

    def _pair_edges(self, goal_edges: Edges, table: int, memory_stays: tuple[int, ...]) -> _PlayedEdges:
        played, edge = self._lines(table)
        return _PlayedEdges(self._model, played, goal_edges, np.where(np.isin(edge, memory_stays), STAY, edge))


def _paired(state: State, memory: int) -> State:
    return state if is_decided(state) else (state, memory)


def _role(of_goal: Role, memory_edge: int) -> Role:
    return EdgeKind.ONWARD if of_goal is EdgeKind.STAY and memory_edge != STAY else of_goal
