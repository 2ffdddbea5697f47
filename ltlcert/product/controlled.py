"""Layers for the success of a policy: the product again, with the policy's memory and only the rows that it plays."""

import functools
from collections.abc import Sequence

import numpy as np

from ltlcert.automata.automaton import STATE_COST, STAY, WON, Automaton
from ltlcert.base.arrays import Ints, ints
from ltlcert.base.options import too_many_states
from ltlcert.product.policy import Policy, played_row
from ltlcert.product.regions import UNPLAYED


class Controlled:
    """Layers that pair a state of the goal's automaton with a memory state.

    Both only move to smaller numbers, so the pair read as one number does too. A layer is worked out when it is
    asked for, because play reaches few of the pairs.
    """

    def __init__(self, automaton: Automaton, policy: Policy, starts: Sequence[int], max_states: int) -> None:
        self._automaton = automaton
        self._policy = policy
        self._max_states = max_states
        self._lines = functools.cache(self._bind)
        self._kind = functools.cache(self._pair_edges)
        self._edge_of_state: list[tuple[Ints, Ints]] = []
        self._moves: dict[int, tuple[int, tuple[int, ...]]] = {}
        self.roots = [self._layer(root, start) for root, start in zip(automaton.roots, starts, strict=True)]

    def moves(self, layer: int) -> tuple[int, tuple[int, ...]]:
        if layer not in self._moves:
            if len(self._moves) * STATE_COST > self._max_states:
                raise too_many_states("the product with the policy's memory", self._max_states)
            state, number = divmod(layer, len(self._policy.memory))
            (goal_kind, onward), memory = self._automaton.moves(state), self._policy.memory[number]
            stays = tuple([edge for edge, following in enumerate(memory.following) if following == STAY])
            kind, edges = self._kind(goal_kind, onward.index(STAY) if STAY in onward else STAY, memory.table, stays)
            following = (
                self._layer(state if own == STAY else onward[own], number if its == STAY else memory.following[its])
                for own, its in edges
            )
            self._moves[layer] = kind, tuple([STAY if successor == layer else successor for successor in following])
        return self._moves[layer]

    def edges(self, kind: int, rows: Ints | slice) -> Ints:
        model = self._automaton.alphabet.model
        played, edge = self._edge_of_state[kind]
        state = model.row_state[rows]
        numbers = np.arange(model.row_count)[rows] if isinstance(rows, slice) else rows
        return ints(np.where(played[state] == numbers, edge[state], UNPLAYED))

    def _layer(self, state: int, memory: int) -> int:
        return state if state <= WON else state * len(self._policy.memory) + memory

    def _bind(self, table: int) -> tuple[Ints, Ints]:
        """The row that each state plays, and the edge of the memory that it takes."""
        model = self._automaton.alphabet.model
        played, edge = model.first_row[:-1].copy(), np.full(model.state_count, STAY, np.int32)
        for name, (action, taken) in self._policy.tables[table].items():
            state = model.states.index(name, "state")
            played[state], edge[state] = played_row(model, state, action), taken
        return played, edge

    def _pair_edges(
        self, goal_kind: int, goal_stay: int, table: int, memory_stays: tuple[int, ...]
    ) -> tuple[int, list[list[int]]]:
        """A new kind, whose edges are the pairs of a goal's and a memory's edge that occur, with STAY for loops."""
        played, memory_edge = self._lines(table)
        goal_edge = self._automaton.edges(goal_kind, played)
        own = np.where(goal_edge == goal_stay, STAY, goal_edge)
        its = np.where(np.isin(memory_edge, memory_stays), STAY, memory_edge)
        pairs, edge = np.unique(np.stack([own, its]), axis=1, return_inverse=True)
        self._edge_of_state.append((played, ints(edge).ravel()))
        return len(self._edge_of_state) - 1, pairs.T.tolist()
