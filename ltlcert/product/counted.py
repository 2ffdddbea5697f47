"""Explore the product of a deep count in a compiled loop. It has the layers that `explore` finds.

The half million states of `at least 610 of 1500 (Next [x] else Next [y])` have a few shapes, and their moves depend
only on which counters are zero. So Python is asked once for each shape, pattern and set of model states, and
`native/layer_search.py` does the rest on the counters. A shape is called a *kind* there.
"""

import functools
import itertools
from collections.abc import Iterable, Iterator, Mapping
from typing import Generic, TypeVar, cast

import numpy as np

from ltlcert.automata.counting.automaton import CountingAutomaton, Recipe, Shape, Subset
from ltlcert.automata.protocol import STATE_COST, Edges, State, Terminal
from ltlcert.base import progress
from ltlcert.base.arrays import Array, Ints, ints, objects, offsets, owners
from ltlcert.base.options import too_many_states
from ltlcert.model.model import Model
from ltlcert.native.layer_search import COUNTER_BITS, MOST_COUNTERS, UNDECIDED, Search
from ltlcert.product.backward import PackedFollowing
from ltlcert.product.explore import Product, components, explore
from ltlcert.product.regions import States, Visit
from ltlcert.product.visits import RegionFinder

Item = TypeVar("Item")


class _UnsuitedError(Exception):
    """The loop cannot take this goal."""


def explore_counts(model: Model, automaton: CountingAutomaton, max_states: int) -> Product:
    try:
        return _CountSearch(model, automaton, max_states).product()
    except _UnsuitedError:
        return explore(model, automaton, max_states)


class _Numbering(Generic[Item]):
    def __init__(self) -> None:
        self.items: list[Item] = []
        self._numbers: dict[Item, int] = {}

    def number(self, item: Item) -> int:
        if (number := self._numbers.setdefault(item, len(self.items))) == len(self.items):
            self.items.append(item)
        return number


class _CountSearch:
    def __init__(self, model: Model, automaton: CountingAutomaton, max_states: int) -> None:
        self._model, self._automaton, self._max_states = model, automaton, max_states
        self._regions = RegionFinder(model, max_states, False, False)
        self._sets, self._visits = _Numbering[States](), _Numbering[Visit]()
        self._shapes: dict[int, Shape] = {}
        self._kind = functools.cache(self._new_kind)
        self._current = np.zeros(MOST_COUNTERS, np.int64)
        self._search = Search(self._current, [self._moves_of_pattern, self._moves_of_state, self._union])

    def product(self) -> Product:
        search, roots = self._search, cast(list[Subset], self._automaton.roots)
        if any(isinstance(root, Terminal) for root in roots):
            raise _UnsuitedError
        start = self._sets.number(self._regions.shared(np.sort(ints(self._model.initial_states))))
        root_indices = [search.start(self._kind(shape), _fitting(counters), start) for shape, counters in roots]
        search.run(self._report)
        visit, first, count, following = search.edges()
        if (order := search.order()) is None:
            component, order = components(offsets(count), successors := following[_spans(first, count)])
            if component.max() + 1 < len(count) or (successors == owners(offsets(count))).any():
                raise _UnsuitedError
        layer_of = np.empty_like(order)
        layer_of[order] = np.arange(len(order), dtype=np.int32)
        onward = PackedFollowing(offsets(count[order]), layer_of[following[_spans(first[order], count[order])]])
        shapes = objects(self._visits.items)[visit[order]].tolist()
        layers = _LayerOfState(self._shapes, search.keys(), layer_of)
        roots_layers = layer_of[root_indices].tolist()
        return Product(shapes, onward, roots_layers, self._model, self._automaton, layers, self._regions.budget)

    def _report(self, states: int) -> None:
        if states * STATE_COST > self._max_states:
            raise too_many_states("the product", self._max_states)
        progress.report("finding the layers", states)

    def _new_kind(self, shape: Shape) -> int:
        heights = self._automaton.heights(shape)
        numbers = [number for height, factors in heights for number in (height, *factors)]
        if 2 * len(shape.loops) > MOST_COUNTERS or max(numbers) >> 32:
            raise _UnsuitedError
        kind = self._search.write([2 * len(shape.loops), len(heights), *numbers])
        self._shapes[kind] = shape
        return kind

    def _state(self, kind: int) -> Subset:
        shape = self._shapes[kind]
        return shape, tuple(self._current[: 2 * len(shape.loops)].tolist())

    def _moves_of_pattern(self, arguments: tuple[int, ...]) -> int:
        moves = self._automaton.shared_moves(self._state(arguments[0]))
        return UNDECIDED if moves is None else self._written(*moves, arguments[1])

    def _moves_of_state(self, arguments: tuple[int, ...]) -> int:
        edges, successors = self._automaton.moves(self._state(arguments[0]))
        onward = ((edge, cast(Subset, to)) for edge, to in enumerate(successors) if not isinstance(to, Terminal))
        recipes = {edge: (shape, tuple([(-1, counter) for counter in counters])) for edge, (shape, counters) in onward}
        return self._written(edges, recipes, arguments[1])

    def _written(self, edges: Edges, recipes: Mapping[int, Recipe], entered: int) -> int:
        regions, key = self._regions, (edges, self._sets.items[entered])
        visit, onward = regions.visits.get(key) or regions.visit(*key)
        code = [self._visits.number(visit), len(onward)]
        for edge, arrivals in onward:
            shape, sources = recipes[edge]
            code += (self._sets.number(arrivals), self._kind(shape), *_fitting(itertools.chain(*sources)))
        return self._search.write(code)

    def _union(self, numbers: tuple[int, ...]) -> int:
        return self._sets.number(self._regions.union(*[self._sets.items[number] for number in numbers]))


def _fitting(numbers: Iterable[int]) -> list[int]:
    """The language's limits keep counters within the loop's bits, but a goal that is built in Python may pass them."""
    if max(listed := list(numbers), default=0) >> (COUNTER_BITS - 1) > 0:
        raise _UnsuitedError
    return listed


def _spans(first: Ints, count: Ints) -> Ints:
    """So many indices from each of the first ones on, laid end to end."""
    packed = offsets(count)
    return np.repeat(first - packed[:-1], count) + np.arange(packed[-1], dtype=np.int32)


class _LayerOfState(Mapping[State, int]):
    """The states are made from their keys only if they are asked for."""

    def __init__(self, shapes: Mapping[int, Shape], keys: Array, layer_of: Ints) -> None:
        self._shapes, self._keys, self._layer_of = shapes, keys, layer_of

    @functools.cached_property
    def _layers(self) -> dict[State, int]:
        layers: dict[State, int] = {}
        for (kind, *words), layer in zip(self._keys.tolist(), self._layer_of.tolist(), strict=True):
            counters = [word >> place * COUNTER_BITS & (1 << COUNTER_BITS) - 1 for word in words for place in range(3)]
            layers[self._shapes[kind], tuple(counters[: 2 * len(self._shapes[kind].loops)])] = layer
        return layers

    def __getitem__(self, state: State) -> int:
        return self._layers[state]

    def __iter__(self) -> Iterator[State]:
        return iter(self._layers)

    def __len__(self) -> int:
        return len(self._layer_of)
