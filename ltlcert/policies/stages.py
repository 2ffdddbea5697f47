"""Which state of its goal's automaton each memory state of a policy stands for. A policy's file does not say.

The two are walked side by side from their starts, along every line of the tables. That misses the memory states to
which only other actions lead: the best policy for `<[A = push], x> | <[A = wait], y>` never enters one of its halves.
But they are in the policy, numbered as the solver found them, so building the automaton again says which is which. That
numbering is used only if every line of the policy agrees with it.
"""

import contextlib
import functools
import itertools
from collections.abc import Iterable, Iterator

from ltlcert.automata.building import minimal_if_small
from ltlcert.automata.protocol import Edges, State, Terminal, is_decided
from ltlcert.base.arrays import ints
from ltlcert.base.errors import LimitError
from ltlcert.base.options import DEFAULT_MAX_STATES
from ltlcert.logic.goals.goal_file import parse_goal
from ltlcert.logic.goals.tree import Ltl
from ltlcert.model.model import Model
from ltlcert.policies.policy import LOST_MEMORY, MET_MEMORY, STAY, Policy, played_row
from ltlcert.product.explore import explore
from ltlcert.product.regions import FIRST_LAYER

Pair = tuple[int, State]

_ENDS: list[Pair] = [(LOST_MEMORY, Terminal.LOST), (MET_MEMORY, Terminal.WON)]


class Stages:
    def __init__(self, model: Model, policy: Policy) -> None:
        self._model, self._policy = model, policy
        goals = [parse_goal(start.text, model, is_printed=True) for start in policy.starts]
        self._lines = functools.cache(self._edges_of_lines)
        built = functools.cache(functools.partial(minimal_if_small, model, goals, DEFAULT_MAX_STATES))
        has_formula = any(isinstance(goal, Ltl) for goal in goals)
        # A solved policy counts the steps that cannot fail, as that of `Next [true]`. A planner's does not.
        for is_numbered, is_timed in itertools.product((True, False), repeat=2):
            self._automaton = built(is_timed=is_timed)
            roots = zip((start.memory for start in policy.starts), self._automaton.roots, strict=True)
            pairs = [*roots, *(self._layers() if is_numbered and has_formula else ())]
            self._stage = self._walk(pairs, every_edge=is_numbered and not has_formula)
            if self._stage:
                break
        # Of the phases of a tour, the first. A goal that is decided from the start has a memory state to spare.
        self._memory = {stage: memory for memory, stage in sorted(self._stage.items(), reverse=True)}

    def after(self, memory: int, row: int, planned: int, following: int) -> int | None:
        """The memory after `row`, where the policy would play `planned` and go on to `following`. None if unknown."""
        if memory not in self._stage:
            return None
        if is_decided(stage := self._stage[memory]):
            return self._memory[stage]
        edges, successors = self._automaton.moves(stage)
        edge, planned_edge = edges.of_rows(ints([row, planned])).tolist()
        if edge == planned_edge:
            return following
        return memory if successors[edge] == stage else self._memory.get(successors[edge])

    def _layers(self) -> list[Pair]:
        with contextlib.suppress(LimitError):
            layers = explore(self._model, self._automaton, DEFAULT_MAX_STATES).layer
            return [(FIRST_LAYER + layer, stage) for stage, layer in layers.items()]
        return []

    def _walk(self, pairs: Iterable[Pair], *, every_edge: bool = False) -> dict[int, State]:
        """All that follows from these pairs, or nothing if they contradict the policy."""
        stages, pending = dict(_ENDS), list(pairs)
        while pending:
            memory, stage = pending.pop()
            if memory >= len(self._policy.memory) or stages.get(memory, stage) != stage:
                return {}
            if memory not in stages:
                stages[memory] = stage
                if is_decided(stage):
                    continue
                if every_edge and len(self._policy.memory[memory].following) != len(self._automaton.moves(stage)[1]):
                    return {}
                pending += self._onward(memory, stage, every_edge)
        return stages

    def _onward(self, memory: int, stage: State, every_edge: bool) -> Iterator[Pair]:
        own, (edges, successors) = self._policy.memory[memory], self._automaton.moves(stage)
        following = [memory if to == STAY else to for to in own.following]
        yield from ((following[its], successors[edge]) for its, edge in self._lines(own.table, edges))
        if every_edge:
            # An edge that no state of the table can take is stored as lost.
            yield from (pair for pair in zip(following, successors, strict=True) if pair[0] != LOST_MEMORY)

    def _edges_of_lines(self, table: int, edges: Edges) -> set[tuple[int, int]]:
        """The memory's and the automaton's edge of each line."""
        model, lines = self._model, self._policy.tables[table]
        rows = [played_row(model, model.states.index(state, "state"), action) for state, (action, _) in lines.items()]
        return set(zip((edge for _, edge in lines.values()), edges.of_rows(ints(rows)).tolist(), strict=True))
