"""From the rows that were chosen in each layer to a `Policy`, whose memory is the automaton's state.

Layer i is memory state i + 2, and a layer with a cycle leaves that to its entrances. Where an end component is toured,
the memory holds the phase too: `GF a & GF b` has one automaton state, and the policy two memory states, "head for a"
and "head for b". Later phases are numbered after all the layers. Equal tables are stored once.
"""

import functools
import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np

from ltlcert.base.arrays import Floats, Ints, ints
from ltlcert.base.typography import normal
from ltlcert.logic.goals.text import goal_text
from ltlcert.logic.goals.tree import Goal
from ltlcert.model.model import Model
from ltlcert.policies.play import play_in
from ltlcert.policies.policy import LOST_MEMORY, MET_MEMORY, STAY, Memory, Policy, Start, Table
from ltlcert.policies.policy_table import ValuedPolicy
from ltlcert.product.backward import Layers
from ltlcert.product.regions import FIRST_LAYER, WAITS, Region, Visit


def policy_of(
    model: Model,
    product: Layers[Visit],
    rows: Sequence[Ints | None],
    goals: Mapping[str, Goal],
    maximize: bool = True,
    *,
    values: Callable[[], Sequence[Floats] | None] | None = None,
) -> Policy:
    """Rows that `model` lacks are those of a planner's beliefs, and are left out.

    `values` finds those of each layer's states, if they are wanted later.
    """
    places: dict[int, tuple[int, slice]] = {}
    tables = _Tables(model)
    known: dict[tuple[Region, int], int] = {}
    memory = [Memory(0, ())] * (FIRST_LAYER + len(product.shapes))
    for number, (visit, following, chosen) in enumerate(
        zip(product.shapes, product.following, rows, strict=True), FIRST_LAYER
    ):
        region, after = visit.region, [LOST_MEMORY, MET_MEMORY, *[FIRST_LAYER + layer for layer in following]]
        assert chosen is not None
        if region.edges is not None and region.tour(maximize) is None:
            if (region, id(chosen)) not in known:
                known[region, id(chosen)] = tables.number(chosen, region.edges.of_rows(chosen))
            after.append(STAY)
            places[number] = number - FIRST_LAYER, slice(None)
            memory[number] = Memory(known[region, id(chosen)], tuple([after[edge] for edge in region.edge_outcomes]))
        elif not region.is_entrance:
            first = number + 1 if region.copies else number
            for own, place, played, later in _modes(region, chosen, maximize, after, first, len(memory)):
                places[own] = number - FIRST_LAYER, place
                targets, edges = np.unique(later, return_inverse=True)
                memory += [Memory(0, ())] * (own + 1 - len(memory))
                memory[own] = Memory(
                    tables.number(played, ints(edges)), tuple(np.where(targets == own, STAY, targets).tolist())
                )
    roots = zip(goals.items(), product.roots, strict=True)
    starts = [Start(name, goal_text(goal), FIRST_LAYER + root) for (name, goal), root in roots]
    parts = tables.listed, memory, starts, model.valuations(itertools.chain(*tables.listed))
    if values is None:
        return Policy(*parts)

    def by_memory() -> dict[int, Floats]:
        found = values()
        return {own: found[layer][place] for own, (layer, place) in places.items()} if found else {}

    return ValuedPolicy(*parts, values=by_memory)


def _modes(
    region: Region, chosen: Ints, maximize: bool, after: list[int], first: int, spare: int
) -> Iterator[tuple[int, slice, Ints, Ints]]:
    """Each memory state of the layer, its share of the states, the model's rows that it plays, and what follows each.

    Those of phase 0 are numbered from `first`, and the others from `spare`.
    """
    play, mdp = play_in(region, chosen, maximize), region.mdp
    members, size = region.copies[:2] if region.copies else (1, mdp.state_count)
    numbers = np.append(first + np.arange(members), spare + np.arange(members * (len(play.rows) - 1))).reshape(
        -1, members
    )
    waits = numbers[play.phases, mdp.target[mdp.first_entry[play.rows]] // size]
    later = np.where(play.outcomes == WAITS, waits, np.array(after)[play.outcomes])
    played = region.copies.origin[play.rows] if region.copies else play.rows
    ends = np.searchsorted(region.states, size * np.arange(members + 1)).tolist()
    for (phase, member), number in np.ndenumerate(numbers):
        own = slice(ends[member], ends[member + 1])
        yield int(number), own, played[phase, own], ints(later[phase, own])


class _Tables:
    """A long deadline has a thousand tables of the same few lines, so each name and each line is one object."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self.listed: list[Table] = [{}]
        self._numbers: dict[tuple[bytes, bytes], int] = {}
        self._name = functools.cache(lambda state: normal(model.states[state]))
        self._line = functools.cache(lambda action, edge: (model.actions[action], edge))

    def number(self, played: Ints, edges: Ints) -> int:
        model, is_real = self._model, played < self._model.row_count
        played, edges = played[is_real], edges[is_real]
        number = self._numbers.setdefault((played.tobytes(), edges.tobytes()), len(self.listed))
        if number == len(self.listed):
            names = map(self._name, model.row_state[played].tolist())
            lines = map(self._line, model.row_action[played].tolist(), edges.tolist())
            self.listed.append(dict(zip(names, lines, strict=True)))
        return number
