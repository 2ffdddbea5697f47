"""The DFA of a list of goals: the subset construction on the automaton of `nfa`, run on demand.

A state is a set of configurations. Many states differ only in their counters, so a state is stored as the least value
of each counter and a *shape*, which is the set with those values subtracted. The counters are the hits and misses still
to come. In `exactly 40 of 100 (Next [x] else Next [y])`, the first letter leads to:

    the set         "x now, then the loop with (39, 60)"     "y now, then the loop with (40, 59)"
    least values    (39, 59)
    the shape       "x now, then the loop with (0, 1)"       "y now, then the loop with (1, 0)"

Nearly all of this goal's 2,500 states have that shape. The moves of a shape usually depend only on which counters are
zero, so they are worked out once for each such pattern, as a `MoveTable`. With both counters positive, it says: on x,
the same shape with one hit less; on y, with one miss less; otherwise LOST. Where a trial can end on the letter that
starts it, the pattern is not enough, and the moves are worked out on the true values.

The goals share their states. A goal only moves forward, so the only cycles are self-loops, and a run that waits for
ever is lost.
"""

import functools
import math
import operator
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from ltlcert.automata.alphabet import Alphabet, GoalAutomaton, LetterEdges
from ltlcert.automata.counting.configurations import Configuration, Configurations, union_moves
from ltlcert.automata.counting.nfa import POSITIVE, SYMBOLIC, Loop, NeedsTrueCounters, Nfa, initial_counters
from ltlcert.automata.counting.simulation import SimulationPreorder
from ltlcert.automata.protocol import STATE_COST, EdgeKind, Role, State, Terminal
from ltlcert.base.options import Budget, too_many_states
from ltlcert.logic.goals import tree
from ltlcert.logic.goals.tree import Goal
from ltlcert.model.model import Model

# What one configuration of a large set counts as against the limit on states, in proportion to its time and memory.
_PLAIN_COST = 4
_COUNTING_COST = 24
_FREE_CONFIGURATIONS = 4
_SET_OVERHEAD = 10


@dataclass(eq=False, repr=False, slots=True)
class Shape:
    """A set of configurations whose counters are relative. The counters belong to the `loops`, two to each.

    `tables` has the moves for each pattern of positive counters, or None where the pattern does not decide them. Each
    of the `heights` is a linear function of the counters, as a constant and factors. The largest is a state's rank.
    """

    configurations: Configurations
    loops: tuple[Loop, ...]
    heights: list[tuple[int, tuple[int, ...]]] | None = None
    tables: dict[tuple[bool, ...], "MoveTable | None"] = field(default_factory=dict)


# A state of the DFA: a shape, and the least value of each counter.
Subset = tuple[Shape, tuple[int, ...]]
# How to make a successor: its shape, and each of its counters as (i, k), which is counter i plus k, or k if i = -1.
Recipe = tuple[Shape, tuple[tuple[int, int], ...]]


@dataclass(eq=False, repr=False, slots=True)
class MoveTable:
    """The moves of a shape. `recipes` has each edge that leads to another state, and `stay` is the self-loop's edge.

    If simulation removed nothing from the successors when the table was first used, it `skips_simulation` from then on.
    """

    edges: LetterEdges
    recipes: list[tuple[int, Recipe]]
    stay: int | None
    skips_simulation: bool | None = None

    def successors(self, state: Subset) -> list[State]:
        successors: list[State] = list(self.edges.roles)
        values = (*state[1], 0)
        for edge, (shape, sources) in self.recipes:
            successors[edge] = shape, tuple([values[index] + more for index, more in sources])
        if self.stay is not None:
            successors[self.stay] = state
        return successors


class CountingAutomaton(GoalAutomaton):
    """It reads the letters of the model's rows, unless it is given another `alphabet`."""

    def __init__(self, model: Model, goals: Sequence[Goal], max_states: int, alphabet: Alphabet | None = None) -> None:
        length, self.expected_size = _estimated_size(goals)
        if length * STATE_COST > max_states:
            raise too_many_states("the goal's product", max_states)
        self.alphabet = alphabet or Alphabet(model, goals)
        self.budget = budget = Budget("the goal's automaton, which counts towards the product,", max_states)
        self._nfa = Nfa(self.alphabet, lambda work: budget.charge(work * _COUNTING_COST))
        self._simulation = SimulationPreorder(self._nfa, budget.charge)
        self._shape = functools.cache(Shape)
        self._moves_of_state: dict[Subset, tuple[LetterEdges, Sequence[State]]] = {}
        self._reduced: dict[Subset, Subset] = {}
        self.roots = [self._subset(start) if start else Terminal.LOST for start in map(self._nfa.start, goals)]

    def moves(self, state: Subset) -> tuple[LetterEdges, Sequence[State]]:
        table = state[0].tables.get(tuple(map(bool, state[1])))
        if table is not None and table.skips_simulation:
            return table.edges, table.successors(state)
        return self._moves_of_state.get(state) or self._find_moves(state)

    def rank(self, state: Subset) -> int:
        shape, counters = state
        heights = shape.heights or self.heights(shape)
        return max([sum(map(operator.mul, factors, counters), height) for height, factors in heights])

    def heights(self, shape: Shape) -> list[tuple[int, tuple[int, ...]]]:
        if shape.heights is None:
            shape.heights = self._heights(shape)
        return shape.heights

    def shared_moves(self, state: Subset) -> tuple[LetterEdges, Mapping[int, Recipe]] | None:
        """The edges and recipes of all the states with this shape and these positive counters, unless theirs differ."""
        self.moves(state)
        table = state[0].tables[tuple(map(bool, state[1]))]
        return (table.edges, dict(table.recipes)) if table and table.skips_simulation else None

    def _find_moves(self, state: Subset) -> tuple[LetterEdges, Sequence[State]]:
        shape, counters = state
        if (pattern := tuple(map(bool, counters))) not in shape.tables:
            try:
                shape.tables[pattern] = self._new_table(shape, [POSITIVE * positive for positive in pattern])
            except NeedsTrueCounters:
                shape.tables[pattern] = None
        table = shape.tables[pattern] or self._new_table(shape, list(counters))
        successors = table.successors(state)
        reduced = [self._reduce(to) if isinstance(to, tuple) and to is not state else to for to in successors]
        if table.skips_simulation is None:
            table.skips_simulation = reduced == successors
        moves = self._moves_of_state[state] = self.alphabet.moves(state, table.edges.partition, reduced)
        return moves

    def _reduce(self, state: Subset) -> Subset:
        """The state without the configurations that another one simulates."""
        shape, counters = state
        if len(shape.configurations) == 1 or self._simulation.has_given_up:
            return state
        if state not in self._reduced:
            self._charge_for(len(shape.configurations), shape)
            kept = self._simulation.antichain(self._shifted(shape.configurations, shape.loops, counters))
            self._reduced[state] = state if len(kept) == len(shape.configurations) else self._subset(kept)
        return self._reduced[state]

    def _charge_for(self, size: int, shape: Shape) -> None:
        if size > _FREE_CONFIGURATIONS:
            self.budget.charge((size + _SET_OVERHEAD) * (_COUNTING_COST if shape.loops else _PLAIN_COST))

    def _new_table(self, shape: Shape, counters: list[int]) -> MoveTable:
        configurations = self._shifted(shape.configurations, shape.loops, counters)
        each = list(map(self._nfa.moves, configurations))
        classes = union_moves(each, self.alphabet, lambda work: self._charge_for(work, shape))
        roles = tuple([_role(configurations, after) for after in classes])
        onward = (item for item in enumerate(classes) if roles[item[0]] is EdgeKind.ONWARD)
        return MoveTable(
            self.alphabet.edges(tuple(classes.values()), roles),
            [(edge, self._recipe(shape.loops, after)) for edge, after in onward if after],
            roles.index(EdgeKind.STAY) if EdgeKind.STAY in roles else None,
        )

    def _subset(self, configurations: Configurations) -> Subset:
        shape, sources = self._recipe((), configurations)
        return shape, tuple([value for _, value in sources])

    def _recipe(self, origin: tuple[Loop, ...], configurations: Configurations) -> Recipe:
        """Split configurations into a shape and counters. Symbolic counters refer to those of the `origin` loops."""
        if not any(counters for _, _, counters in configurations):
            return self._shape(configurations, ()), ()
        loops, values = self._counter_values(configurations)
        if any(min(seen) < SYMBOLIC < max(seen) for seen in values):
            raise NeedsTrueCounters
        if any(loop.kind != "exactly" for loop in loops):
            configurations = self._nfa.undominated(configurations)
            loops, values = self._counter_values(configurations)
        least = [min(seen) for seen in values]
        sources = tuple(
            (2 * origin.index(loops[i // 2]) + i % 2, value - POSITIVE) if value > SYMBOLIC else (-1, value)
            for i, value in enumerate(least)
        )
        return self._shape(self._shifted(configurations, loops, [-value for value in least]), loops), sources

    def _heights(self, shape: Shape) -> list[tuple[int, tuple[int, ...]]]:
        highest: dict[tuple[Loop, ...], int] = {}
        for configuration in shape.configurations:
            inside = self._nfa.loops[configuration[1]]
            highest[inside] = max(highest.get(inside, 0), self._nfa.height(configuration))
        return [
            (height, tuple([loop.trial_height * (loop in inside) for loop in shape.loops for _ in range(2)]))
            for inside, height in highest.items()
        ]

    def _counter_values(self, configurations: Iterable[Configuration]) -> tuple[tuple[Loop, ...], list[list[int]]]:
        """The loops that some configuration is inside, and the values that each of their counters takes."""
        seen: dict[Loop, tuple[list[int], list[int]]] = {}
        for _, rest, counters in configurations:
            for index, loop in enumerate(self._nfa.loops[rest]):
                hits, misses = seen.setdefault(loop, ([], []))
                hits.append(counters[2 * index])
                misses.append(counters[2 * index + 1])
        loops = tuple(sorted(seen, key=lambda loop: loop.number))
        return loops, [values for loop in loops for values in seen[loop]]

    def _shifted(self, configurations: Configurations, loops: tuple[Loop, ...], by: Sequence[int]) -> Configurations:
        """The configurations with `by`, which has two numbers for each of the `loops`, added to their counters."""
        if not any(by):
            return configurations
        pairs, inside = {loop: by[2 * index : 2 * index + 2] for index, loop in enumerate(loops)}, self._nfa.loops
        return frozenset(
            (piece, rest, tuple(map(operator.add, counters, [more for loop in inside[rest] for more in pairs[loop]])))
            for piece, rest, counters in configurations
        )


def _role(before: Configurations, after: Configurations | None) -> Role:
    if not after:
        return Terminal.WON if after is None else Terminal.LOST
    return EdgeKind.STAY if after == before else EdgeKind.ONWARD


def _estimated_size(goals: Sequence[Goal]) -> tuple[int, int]:
    """About how many states lie on one path through a goal, and how many it has in all if no trials overlap."""

    @functools.cache
    def estimate(goal: Goal) -> tuple[int, int]:
        lengths, sizes = zip(*list(map(estimate, goal.children)) or [(1, 1)], strict=True)
        match goal:
            case tree.Repeat() | tree.Count():
                hits, misses = initial_counters(goal) or (0, 0)
                size = hits * sizes[0] + misses * sizes[-1] + hits * misses * max(sizes)
                return hits * lengths[0] + misses * lengths[-1], size
            case tree.Within(body, steps):
                return min(lengths[0], steps + 1), sizes[0] * (steps + 1 if body.waits else 1)
            case tree.AllOf():
                return max(lengths), math.prod([size + 1 for size in sizes])
        return (sum(lengths), sum(sizes)) if isinstance(goal, tree.Sequence) else (max(lengths), max(sizes))

    return estimate(tree.Choice(tuple(goals)))
