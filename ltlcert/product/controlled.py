"""The success of a policy: the layered product again, with the policy's memory and only the rows that it plays."""

import functools
from collections.abc import Sequence

import numpy as np

from ltlcert.automata.automaton import LOST, STATE_COST, STAY, WON, Automaton
from ltlcert.base.arrays import Ints, ints
from ltlcert.base.options import Options, too_many_states
from ltlcert.goals.tree import Goal
from ltlcert.model.model import Model
from ltlcert.product.optimum import Probability, solve_layers
from ltlcert.product.policy import Policy, played_row
from ltlcert.product.regions import UNPLAYED


def success(model: Model, goals: Sequence[Goal], policy: Policy, options: Options) -> list[Probability]:
    automaton = Automaton(model, goals, options.max_states)
    layers = Controlled(automaton, policy, [policy.start(goal) for goal in goals], options.max_states)
    return solve_layers(model, layers, layers.roots, True, options)


class Controlled:
    """Layers that pair a state of the goal's automaton with a memory state. `number` finds the layer of a pair."""

    def __init__(self, automaton: Automaton, policy: Policy, starts: Sequence[int], max_states: int) -> None:
        self._automaton = automaton
        self._policy = policy
        self._max_states = max_states
        self._lines = functools.cache(self._bind)
        self._kind = functools.cache(self._pair_edges)
        self._edge_of_state: list[tuple[Ints, Ints]] = []
        self.kinds = [0, 0]
        self.successors: list[tuple[int, ...]] = [(STAY,), (STAY,)]
        self.number: dict[tuple[int, int], int] = {}
        self.roots = [self._explore(pair) for pair in zip(automaton.roots, starts, strict=True)]

    def edges(self, kind: int, rows: Ints | slice) -> Ints:
        model = self._automaton.alphabet.model
        played, edge = self._edge_of_state[kind]
        state = model.row_state[rows]
        numbers = np.arange(model.row_count)[rows] if isinstance(rows, slice) else rows
        return ints(np.where(played[state] == numbers, edge[state], UNPLAYED))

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
    ) -> tuple[int, list[tuple[int, int]]]:
        """A new kind, whose edges are the pairs of a goal's and a memory's edge that occur, with STAY for loops."""
        played, memory_edge = self._lines(table)
        goal_edge = self._automaton.edges(goal_kind, played)
        both = (
            np.where(goal_edge == goal_stay, STAY, goal_edge),
            np.where(np.isin(memory_edge, memory_stays), STAY, memory_edge),
        )
        pairs, edge = np.unique(np.stack(both), axis=1, return_inverse=True)
        self._edge_of_state.append((played, ints(edge).ravel()))
        return len(self._edge_of_state) - 1, [(first, second) for first, second in pairs.T.tolist()]

    def _moves(self, pair: tuple[int, int]) -> tuple[int, list[tuple[int, int]]]:
        state, number = pair
        onward, memory = self._automaton.successors[state], self._policy.memory[number]
        stays = tuple([edge for edge, following in enumerate(memory.following) if following == STAY])
        goal_stay = onward.index(STAY) if STAY in onward else STAY
        kind, edges = self._kind(self._automaton.kinds[state], goal_stay, memory.table, stays)
        return kind, [
            (state if first == STAY else onward[first], number if second == STAY else memory.following[second])
            for first, second in edges
        ]

    def _explore(self, root: tuple[int, int]) -> int:
        stack = [root] if root[0] > WON else []
        while stack:
            pair = stack[-1]
            kind, following = self._moves(pair)
            new = next(
                (other for other in following if other[0] > WON and other != pair and other not in self.number), None
            )
            if new:
                stack.append(new)
                continue
            if stack.pop() not in self.number:
                self.successors.append(tuple([STAY if other == pair else self._layer(other) for other in following]))
                self.number[pair] = len(self.kinds)
                self.kinds.append(kind)
            if len(self.kinds) * STATE_COST > self._max_states:
                raise too_many_states("the product with the policy's memory", self._max_states)
        return self._layer(root)

    def _layer(self, pair: tuple[int, int]) -> int:
        return pair[0] if pair[0] in (LOST, WON) else self.number[pair]
