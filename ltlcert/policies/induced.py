"""The Markov chain that a policy induces, with memory, random choices or both, and the chance that it meets a goal.

The chain is never built as a whole. The goal's automaton runs beside the policy's memory, and only the rows that the
policy plays have an edge. The product of the model with that automaton is the chain, and is solved like any other.
"""

import dataclasses
import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from fractions import Fraction

import numpy as np

from ltlcert.automata.alphabet import GoalAutomaton
from ltlcert.automata.protocol import UNPLAYED, Automaton, EdgeKind, Edges, State, is_decided
from ltlcert.base.arrays import Floats, Ints, ints, marked
from ltlcert.base.errors import InputError, warn
from ltlcert.base.numbers import approximate
from ltlcert.base.options import Options
from ltlcert.logic.goals.tree import Goal
from ltlcert.model.rewards import Reward
from ltlcert.policies.draws import DRAW, STAYS, with_draws
from ltlcert.policies.machine import MET_MEMORY, MealyMachine, Table
from ltlcert.policies.unfolding import completed_table
from ltlcert.product.explore import Product, explore
from ltlcert.product.objective import Objective
from ltlcert.product.optimum import ANY_WIDTH, exact_maxima, solve_products
from ltlcert.product.start_values import StartValues
from ltlcert.product.value_function import StageValues


class PlayedEdges(Edges):
    """An edge for each of the `pairs` of a goal's edge and a memory's edge that some line takes."""

    def __init__(self, table: Table, goal: Edges, goal_edges: Ints, memory_edges: Ints) -> None:
        self._table, width = table, int(memory_edges.max()) + 2
        pairs, edges = np.unique((goal_edges + 1) * np.int64(width) + memory_edges + 1, return_inverse=True)
        self.pairs = [(pair // width - 1, pair % width - 1) for pair in pairs.tolist()]
        self._edges = ints(edges)
        roles, marks = (*goal.roles, EdgeKind.STAY), (*goal.marks, 0)
        self.roles = tuple(
            [
                EdgeKind.ONWARD if roles[of_goal] is EdgeKind.STAY and of_memory != STAYS else roles[of_goal]
                for of_goal, of_memory in self.pairs
            ]
        )
        self.marks = tuple([marks[of_goal] for of_goal, _ in self.pairs]) if goal.marks else ()
        self.acceptance = goal.acceptance

    def of_rows(self, rows: Ints) -> Ints:
        of_row = np.full(max(self._table.rows[-1], rows.max(initial=0)) + 1, UNPLAYED, np.int32)
        of_row[self._table.rows] = self._edges
        return of_row.take(rows)

    @property
    def chances(self) -> Floats:
        """The chance of each row that is played, in order."""
        chances = self._table.chances
        return np.array(list(map(approximate, chances))) if chances else np.ones(len(self._table.rows))


class UnderPolicy(Automaton):
    """A state is a state of the goal's automaton and a memory state. Each goal starts in its item of `memories`.

    If the machine's model has draws, `original` has the row that the goal's automaton reads for each of its rows.
    """

    def __init__(
        self, automaton: Automaton, machine: MealyMachine, memories: Sequence[int], original: Ints | None = None
    ) -> None:
        self._automaton, self._machine, self._original = automaton, machine, original
        self._edges = functools.cache(self._pair_edges)
        self._roots = list(map(_paired, automaton.roots, memories))

    @property
    def roots(self) -> Sequence[State]:
        return self._roots

    def moves(self, state: tuple[State, int]) -> tuple[Edges, Sequence[State]]:
        stage, number = state
        (goal_edges, onward), memory = self._automaton.moves(stage), self._machine.memory[number]
        stays = tuple([edge for edge, following in enumerate(memory.following) if following == number])
        edges = self._edges(goal_edges, memory.table, stays)
        stages, memories = (*onward, stage), (*memory.following, number)
        return edges, [_paired(stages[of_goal], memories[of_memory]) for of_goal, of_memory in edges.pairs]

    def rank(self, state: tuple[State, int]) -> int:
        return self._automaton.rank(state[0]) * len(self._machine.memory) + state[1]

    def _pair_edges(self, goal: Edges, number: int, stays: tuple[int, ...]) -> PlayedEdges:
        table = completed_table(self._machine.model, self._machine.tables[number])
        rows = table.rows if self._original is None else self._original[table.rows]
        goal_edges = ints(np.where(rows == DRAW, STAYS, goal.of_rows(rows)))
        return PlayedEdges(table, goal, goal_edges, ints(np.where(np.isin(table.edges, stays), STAYS, table.edges)))


def _paired(stage: State, memory: int) -> State:
    return stage if is_decided(stage) else (stage, memory)


class InducedChain:
    """`memories` has the memory state in which the policy starts on each of the automaton's goals.

    If a `reward` is to be added up, it is given here, since random choices change it.
    """

    def __init__(
        self,
        automaton: GoalAutomaton,
        machine: MealyMachine,
        memories: Sequence[int],
        options: Options,
        reward: Reward | None = None,
    ) -> None:
        self._machine, self._options, self._reward, original = machine, options, reward, None
        if machine.is_random:
            earning = dataclasses.replace(machine.model, rewards={"": reward} if reward else {})
            letters = automaton.alphabet.letter_of_row
            machine, original = with_draws(dataclasses.replace(machine, model=earning), letters)
            self._reward = machine.model.rewards.get("")
        self._model, self._automaton = machine.model, UnderPolicy(automaton, machine, memories, original)

    def values(
        self, goals: Mapping[str, Goal], objective: Objective, is_enough: Callable[[StartValues], bool]
    ) -> dict[str, StartValues]:
        """The values of the automaton's `goals`, as the chosen engine gives them."""
        roots, options = dict(zip(goals, self._automaton.roots, strict=True)), self._options

        def product_of(names: Iterable[str]) -> Product:
            product = explore(self._model, self._automaton, options.max_states, roots=[roots[name] for name in names])
            if self._machine.tracks_goal:
                self._warn_of_gaps(product)
            return product

        objective = dataclasses.replace(objective, reward=self._reward)
        solved = solve_products(product_of, goals, objective, options, is_enough=is_enough)
        return {name: goal.values for name, goal in solved.items()}

    def success_at_starts(self, *, warns_of_gaps: bool = True) -> list[list[Fraction]]:
        """The chance that the policy meets each goal, from each initial state."""
        product = explore(self._model, self._automaton, self._options.max_states)
        if any(isinstance(state, tuple) and state[1] == self._machine.stopped for state in product.layer):
            raise InputError("the policy's episodes can end while this goal is open", hint="use `check agent`")
        if warns_of_gaps and self._machine.tracks_goal:
            self._warn_of_gaps(product)
        return exact_maxima(product)

    def can_succeed(self, stage: State, memory: State, state: int) -> bool:
        """Whether the goal may be met from a point that play can reach, at which it is still open."""
        return self._values.is_positive((stage, memory), state)

    @functools.cached_property
    def _values(self) -> StageValues:
        return StageValues(self._model, self._automaton, self._options, precision=ANY_WIDTH)

    def _warn_of_gaps(self, product: Product) -> None:
        """A policy that was made for another model, or another start, may meet a state that it has no line for."""
        machine, model = self._machine, self._machine.model
        points = ((state[1], layer) for state, layer in product.layer.items() if isinstance(state, tuple))
        visits = ((machine.memory[m].table, product.shapes[layer].region) for m, layer in points if m > MET_MEMORY)
        for table, region in dict.fromkeys(visits):
            is_listed = marked(model.state_count, model.row_state[machine.tables[table].rows])
            states = region.states[region.states < model.state_count]
            if len(gaps := states[~is_listed[states]]):
                state = model.states[gaps[0]]
                warn(
                    f'play can reach the state "{state}" where the policy has no action, and takes the first one there'
                )
                return
