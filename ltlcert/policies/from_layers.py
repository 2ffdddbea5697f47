"""From the rows that were chosen in each layer of a product to a Mealy machine, whose memory is the automaton's state.

Layer i is memory state i + 2, and a layer with a cycle leaves that to its entrances. Where an end component is toured,
the memory holds the phase too: `GF a & GF b` has one automaton state, and the policy two memory states, "head for a"
and "head for b". Later phases are numbered after all the layers. Equal tables are stored once.
"""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, cast

import numpy as np

from ltlcert.automata.alphabet import GoalAutomaton
from ltlcert.automata.protocol import Edges
from ltlcert.base.arrays import Array, Ints, ints
from ltlcert.logic.goals.text import goal_text
from ltlcert.logic.goals.tree import Goal
from ltlcert.model.model import Model
from ltlcert.policies.machine import (
    LOST_MEMORY,
    MET_MEMORY,
    UNKNOWN,
    MealyMachine,
    Memory,
    Monitor,
    Start,
    Table,
    narrow,
    telling_letters,
)
from ltlcert.product.explore import Product
from ltlcert.product.regions import FIRST_LAYER, WAITS, Region


class PhasedRows(NamedTuple):
    """What is played in a layer, by phase and by place among the region's states. `phases` has the phase after it."""

    rows: Ints
    outcomes: Ints
    phases: Ints


def phased_rows(region: Region, chosen: Ints, maximize: bool) -> PhasedRows:
    """Outside the end components that it tours, the policy plays the `chosen` rows, and keeps its phase."""
    tour = region.tour(maximize)
    count = 1 if tour is None else len(tour.rows)
    rows, phases = np.tile(chosen, (count, 1)), np.repeat(ints(range(count))[:, None], len(chosen), 1)
    if tour is not None:
        places = region.positions(tour.states)
        rows[:, places], phases[:, places] = tour.rows, tour.phases
    listed, outcomes = region.playable()
    return PhasedRows(rows, outcomes[np.searchsorted(listed, rows)], phases)


class Source(NamedTuple):
    """Where a memory state comes from. Its table has a line for each of the `places` among the layer's states."""

    layer: int
    phase: int = 0
    places: slice = slice(None)


class MachineBuilder:
    """`machine` plays the `chosen` rows of each layer, and `sources` says where each of its memory states comes from.

    Rows that `model` lacks are those of a planner's beliefs, and are left out.
    """

    def __init__(self, model: Model, product: Product, chosen: Sequence[Ints], maximize: bool = True) -> None:
        self._model = model
        letter_of_row = cast(GoalAutomaton, product.automaton).alphabet.letter_of_row
        self._letters, self._examples = telling_letters(model, letter_of_row)
        self._tables, self._table_numbers = [Table(ints([]), ints([]))], dict[int, list[int]]()
        self._partitions: dict[bytes, int] = {}
        self._memory = [Memory(0, ())] * (FIRST_LAYER + len(product.shapes))
        self.sources: dict[int, Source] = {}

        table_of: dict[tuple[Region, int], int] = {}
        partition_of = functools.cache(self._partition_of)
        for layer, (visit, following, rows) in enumerate(zip(product.shapes, product.following, chosen, strict=True)):
            region, number = visit.region, FIRST_LAYER + layer
            after = [LOST_MEMORY, MET_MEMORY, *[FIRST_LAYER + later for later in following]]
            if region.edges is not None and region.tour(maximize) is None:
                if (region, id(rows)) not in table_of:
                    table_of[region, id(rows)] = self._table(rows, region.edges.of_rows(rows))
                onward = tuple([number if outcome == WAITS else after[outcome] for outcome in region.edge_outcomes])
                self._memory[number] = Memory(table_of[region, id(rows)], onward, partition_of(region.edges))
                self.sources[number] = Source(layer)
            elif not region.is_entrance:
                self._add_phases(layer, region, phased_rows(region, rows, maximize), ints(after))

        starts = [Start("", "", FIRST_LAYER + root) for root in product.roots]
        monitor = Monitor(self._letters, [narrow(np.frombuffer(edges, np.int32)) for edges in self._partitions])
        self.machine = MealyMachine(model, self._tables, self._memory, starts, monitor)

    def for_goals(self, goals: Mapping[str, Goal]) -> MealyMachine:
        """The machine with the name and the text of each root's goal."""
        starts = zip(goals.items(), self.machine.starts, strict=True)
        return replace(self.machine, starts=[Start(name, goal_text(goal), at.memory) for (name, goal), at in starts])

    def _add_phases(self, layer: int, region: Region, play: PhasedRows, after: Ints) -> None:
        """A memory state for each phase in each of the automaton states of a layer with a cycle or a tour."""
        mdp, memory = region.mdp, self._memory
        members, size = region.copies[:2] if region.copies else (1, mdp.state_count)
        origin = region.copies.origin if region.copies else np.arange(mdp.row_count, dtype=np.int32)
        first = FIRST_LAYER + layer + (region.copies is not None)
        listed = np.append(first + np.arange(members), len(memory) + np.arange(members * (len(play.rows) - 1)))
        memory += [Memory(0, ())] * (len(listed) - members)
        numbers = listed.reshape(-1, members)

        def memory_after(rows: Ints, outcomes: Ints, phases: Ints | int) -> Array:
            member = mdp.target[mdp.first_entry[rows]] // size
            return np.where(outcomes == WAITS, numbers[phases, member], after[outcomes])

        all_rows, all_outcomes = region.playable()
        is_real = origin[all_rows] < self._model.row_count
        all_rows, all_outcomes = all_rows[is_real], all_outcomes[is_real]
        state_ends = np.searchsorted(region.states, size * np.arange(members + 1)).tolist()
        row_ends = np.searchsorted(mdp.row_state[all_rows], size * np.arange(members + 1)).tolist()
        for (phase, member), number in np.ndenumerate(numbers):
            places, others = slice(*state_ends[member : member + 2]), slice(*row_ends[member : member + 2])
            played = memory_after(play.rows[phase, places], play.outcomes[phase, places], play.phases[phase, places])
            possible = memory_after(all_rows[others], all_outcomes[others], phase)
            following = np.union1d(played, possible)
            edges = np.full(1 + len(self._examples), UNKNOWN, np.int32)
            edges[self._letters[origin[all_rows[others]]]] = np.searchsorted(following, possible)
            table = self._table(origin[play.rows[phase, places]], np.searchsorted(following, played))
            memory[number] = Memory(table, tuple(following.tolist()), self._partition(edges[1:]))
            self.sources[int(number)] = Source(layer, phase, places)

    def _table(self, rows: Ints, edges: Array) -> int:
        real = rows.searchsorted(np.int32(self._model.row_count))
        rows, edges = rows[:real], narrow(edges[:real])
        alike = self._table_numbers.setdefault(hash((rows.tobytes(), edges.tobytes())), [])
        for number in alike:
            if np.array_equal(self._tables[number].rows, rows) and np.array_equal(self._tables[number].edges, edges):
                return number
        alike.append(len(self._tables))
        self._tables.append(Table(rows, edges))
        return alike[-1]

    def _partition_of(self, edges: Edges) -> int:
        return self._partition(edges.of_rows(self._examples))

    def _partition(self, edges: Ints) -> int:
        """From the edge of each letter but 0."""
        return self._partitions.setdefault(ints([UNKNOWN, *edges.tolist()]).tobytes(), len(self._partitions))
