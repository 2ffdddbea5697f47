"""Explore the product from the initial states, and order its layers.

A layer is the product's share of one strongly connected component (SCC) of the automaton. An automaton state is asked
for its successors only once the model can reach it, and an edge is followed only if a visited state has a row for it.
On a model that alternates between x and y, `exactly 200 of 400 (Next [x] else Next [y])` therefore has 401 layers,
though its automaton has 40,000 states.

Automaton states are taken by falling `rank`, so that each is usually expanded once, after all that lead to it. One that
is entered at new model states after that is expanded again.
"""

import heapq
import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ltlcert.automata.protocol import STATE_COST, Automaton, Edges, State, Terminal
from ltlcert.base import progress
from ltlcert.base.arrays import Ints, ints, offsets
from ltlcert.base.numbers import ONE
from ltlcert.base.options import Budget
from ltlcert.model.graph import search
from ltlcert.model.graph.scc import sccs
from ltlcert.model.mdp import Mdp
from ltlcert.model.model import Model
from ltlcert.product.backward import Layers, packed
from ltlcert.product.cycles import unfolded
from ltlcert.product.regions import Region, States, Visit
from ltlcert.product.visits import RegionFinder

_INDEX_BITS = 32

Entries = Iterable[tuple[State, Ints]]


@dataclass(frozen=True, eq=False)
class Product(Layers[Visit]):
    """`layer` has the layer of each automaton state that was reached. `budget` is what is left for solving."""

    model: Model
    automaton: Automaton
    layer: Mapping[State, int]
    budget: Budget

    def visited(self) -> Entries:
        """In a layer with a cycle, these are all the states only if the product is `closed`."""
        return [(state, self.shapes[layer].region.states) for state, layer in self.layer.items()]


def explore(
    model: Model,
    automaton: Automaton,
    max_states: int,
    *,
    roots: Sequence[State] | None = None,
    entries: Entries = (),
    closed: bool = False,
    anywhere: bool = False,
    most_layers: int | None = None,
) -> Product:
    """The layers that can be reached from the initial states at each root, and from any more `entries`.

    With `closed`, values are wanted at every state that a layer visits, and not only where it is entered. With
    `anywhere`, every layer visits every state, as it may in another model.
    """
    start = np.sort(ints(model.initial_states))
    regions = RegionFinder(model, max_states, closed, anywhere)
    room = Budget("the product", max_states if most_layers is None else min(max_states, most_layers * STATE_COST))
    search = _Search(automaton, regions, room)
    roots = automaton.roots if roots is None else roots
    search.run([*((root, start) for root in roots), *entries])
    shapes, following, layer_of = search.layers()
    # Reusing the table saves a good part of the memory of a deep goal.
    layer = search.index
    for state, index in layer.items():
        layer[state] = layer_of[index]
    return Product(shapes, following, [layer[root] for root in roots], model, automaton, layer, regions.budget)


def regions_by_state(model: Model, automaton: Automaton, max_states: int) -> dict[State, tuple[Region, list[State]]]:
    """Each automaton state that is reached, with its own region and the states that follow it. No cycle is unfolded."""
    search = _Search(automaton, RegionFinder(model, max_states, False, False), Budget("the product", max_states))
    search.run([(root, np.sort(ints(model.initial_states))) for root in automaton.roots])
    return search.by_state()


class _Decided(Edges):
    """A goal that is decided before it starts still gets a layer, so that every root has one."""

    def __init__(self, end: Terminal) -> None:
        self.roles = (end,)

    def of_rows(self, rows: Ints) -> Ints:
        return np.zeros(len(rows), np.int32)


_DECIDED: dict[State, tuple[Edges, Sequence[State]]] = {end: (_Decided(end), ()) for end in Terminal}


class _Search:
    """Automaton states are indexed as they are found. The lists have an item for each."""

    def __init__(self, automaton: Automaton, regions: RegionFinder, budget: Budget) -> None:
        self._automaton, self._regions, self._budget = automaton, regions, budget
        self.index: dict[State, int] = {}
        self._states: list[State] = []
        self._entered: list[States] = []
        self._visits: list[Visit | None] = []
        self._following: list[tuple[int, ...]] = []
        self._queue: list[int] = []
        self._expanded: list[int] = []
        self._is_ordered = True

    def run(self, entries: Entries) -> None:
        for state, members in entries:
            self._enter(state, self._regions.shared(members))
        moves, regions, enter, mask = self._automaton.moves, self._regions, self._enter, (1 << _INDEX_BITS) - 1
        while self._queue:
            index = heapq.heappop(self._queue) & mask
            state, entered = self._states[index], self._entered[index]
            edges, successors = _DECIDED[state] if isinstance(state, Terminal) else moves(state)
            self._visits[index], onward = regions.visits.get((edges, entered)) or regions.visit(edges, entered)
            self._following[index] = tuple([enter(successors[edge], arrivals) for edge, arrivals in onward])
            self._expanded.append(index)
            if len(self._expanded) % 256 == 0:
                progress.report("finding the layers", len(self._states))

    def _enter(self, state: State, arrivals: States) -> int:
        index = self.index.setdefault(state, len(self._states))
        if index == len(self._states):
            self._budget.charge(STATE_COST)
            self._states.append(state)
            self._entered.append(arrivals)
            self._visits.append(None)
            self._following.append(())
        else:
            before = self._entered[index]
            if arrivals is not before:
                self._entered[index] = self._regions.union(before, arrivals)
            if self._visits[index] is None:
                return index
            self._is_ordered = False
            if self._entered[index] is before:
                return index
            self._visits[index] = None
        rank = 0 if isinstance(state, Terminal) else self._automaton.rank(state)
        heapq.heappush(self._queue, (-rank << _INDEX_BITS) + index)
        return index

    def by_state(self) -> dict[State, tuple[Region, list[State]]]:
        found = zip(self._states, self._visits, self._following, strict=True)
        return {state: (visit.region, [self._states[to] for to in onward]) for state, visit, onward in found if visit}

    def layers(self) -> tuple[list[Visit], list[tuple[int, ...]], list[int]]:
        """The layers' shapes and following layers, the last ones first, and the layer of each automaton state."""
        visits = [visit for visit in self._visits if visit]
        shapes: list[Visit] = []
        following: list[tuple[int, ...]] = []
        layer_of = [0] * len(visits)
        cycles: dict[object, tuple[Visit, list[Visit]]] = {}
        for members in zip(reversed(self._expanded)) if self._is_ordered else self._components():
            if len(members) == 1 and members[0] not in (onward := self._following[members[0]]):
                layer_of[members[0]] = len(shapes)
                shapes.append(visits[members[0]])
                following.append(tuple([layer_of[index] for index in onward]))
                continue
            cycle = len(shapes)
            # The order in which they were found is the same from trial to trial of a count.
            place = {index: place for place, index in enumerate(sorted(members))}
            inside = list(place)
            alike = tuple(
                [(visits[i], tuple([place.setdefault(to, len(place)) for to in self._following[i]])) for i in inside]
            )
            if alike not in cycles:
                self._regions.budget.charge(len(members) * self._regions.model.state_count)
                cycles[alike] = unfolded(alike)
            (whole, entrances), outside = cycles[alike], list(place)[len(members) :]
            shapes += (whole, *entrances)
            following += (tuple([layer_of[index] for index in outside]), *[(cycle,)] * len(members))
            for layer, index in enumerate(inside, cycle + 1):
                layer_of[index] = layer
        return shapes, following, layer_of

    def _components(self) -> Iterable[tuple[int, ...]]:
        """The SCCs of the automaton as far as it was explored, each after all that it leads to."""
        component, order = components(*packed(self._following))
        first, listed = offsets(np.bincount(component)).tolist(), order.tolist()
        return (tuple(listed[start:stop]) for start, stop in itertools.pairwise(first))


def components(first: Ints, target: Ints) -> tuple[Ints, Ints]:
    """As `sccs`, for a graph in compressed rows."""
    edges = Mdp(first, np.arange(len(target) + 1, dtype=np.int32), target, np.zeros_like(target), [ONE])
    return sccs(edges, search.all_rows(edges))
