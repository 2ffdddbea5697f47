"""A monitor for a policy whose file has none, as no file of the release `78a1956` does.

The policy's goal is translated again, and its automaton is walked beside the memory, from their starts. That pairs each
memory state with a state of the automaton, whose edges then say where the other actions lead. The pairing is used only
if every line of the policy agrees with it.
"""

import contextlib
import dataclasses
import functools
from collections.abc import Iterator

import numpy as np

from ltlcert.automata.alphabet import GoalAutomaton
from ltlcert.automata.building import minimal_if_small
from ltlcert.automata.protocol import Edges, State, Terminal, is_decided
from ltlcert.base.arrays import ints
from ltlcert.base.errors import InputError, LimitError
from ltlcert.base.options import DEFAULT_MAX_STATES
from ltlcert.logic.goals.goal_file import parse_goal
from ltlcert.logic.goals.tree import Ltl
from ltlcert.policies.machine import LOST_MEMORY, MET_MEMORY, UNKNOWN, MealyMachine, Memory, Monitor, telling_letters
from ltlcert.product.explore import explore
from ltlcert.product.regions import FIRST_LAYER

_Pairs = list[tuple[int, State]]


def with_monitor(machine: MealyMachine) -> MealyMachine:
    """Where the memory cannot be paired with the automaton, the monitor only knows which actions are alike."""
    try:
        goals = [parse_goal(start.text, machine.model, is_printed=True) for start in machine.starts]
    except InputError as error:
        raise InputError(f"an override needs the policy's goal, which cannot be read: {error.message}") from None
    has_formula = any(isinstance(goal, Ltl) for goal in goals)
    # A solved policy counted the steps that cannot fail, as that of `Next [true]`, and a planner's did not.
    for counts_steps in (True, False):
        automaton = minimal_if_small(machine.model, goals, DEFAULT_MAX_STATES, counts_steps=counts_steps)
        pairs = list(zip((start.memory for start in machine.starts), automaton.roots, strict=True))
        if has_formula and counts_steps:
            # Some memory states are entered only by other actions. They were numbered as the product's layers.
            with contextlib.suppress(LimitError):
                layers = explore(machine.model, automaton, DEFAULT_MAX_STATES).layer
                pairs += [(FIRST_LAYER + layer, stage) for stage, layer in layers.items()]
        if stages := _paired(machine, automaton, pairs, by_every_edge=not has_formula):
            break

    letters, examples = telling_letters(machine.model, automaton.alphabet.letter_of_row)
    # Of the phases of a tour, this is the first.
    memory_of = {stage: number for number, stage in sorted(stages.items(), reverse=True)}
    memory, partitions = list(machine.memory), [np.full(1 + len(examples), UNKNOWN)]
    for number, stage in stages.items():
        if not is_decided(stage):
            (edges, successors), (table, following, _) = automaton.moves(stage), memory[number]
            onward = [number if to == stage else memory_of.get(to) for to in successors]
            added = ints([UNKNOWN if to is None else len(following) + edge for edge, to in enumerate(onward)])
            memory[number] = Memory(table, (*following, *(to or 0 for to in onward)), len(partitions))
            partitions.append(np.insert(added[edges.of_rows(examples)], 0, UNKNOWN))
    return dataclasses.replace(machine, memory=memory, monitor=Monitor(letters, partitions))


def _paired(machine: MealyMachine, automaton: GoalAutomaton, pairs: _Pairs, by_every_edge: bool) -> dict[int, State]:
    """The automaton's state for each memory state that follows from the pairs, or nothing if they contradict."""

    @functools.cache
    def edges_of_lines(table: int, edges: Edges) -> set[tuple[int, int]]:
        lines = machine.tables[table]
        return set(zip(lines.edges.tolist(), edges.of_rows(lines.rows).tolist(), strict=True))

    def onward(item: Memory, stage: State) -> Iterator[tuple[int, State]]:
        edges, successors = automaton.moves(stage)
        yield from ((item.following[stored], successors[edge]) for stored, edge in edges_of_lines(item.table, edges))
        if by_every_edge and len(item.following) == len(successors):
            # Without a formula the edges were the automaton's own, and one that no state could take was stored as lost.
            yield from (pair for pair in zip(item.following, successors, strict=True) if pair[0] != LOST_MEMORY)

    stages: dict[int, State] = {LOST_MEMORY: Terminal.LOST, MET_MEMORY: Terminal.WON}
    while pairs:
        number, stage = pairs.pop()
        if number >= len(machine.memory) or stages.get(number, stage) != stage:
            return {}
        if number not in stages:
            stages[number] = stage
            pairs += () if is_decided(stage) else onward(machine.memory[number], stage)
    return stages
