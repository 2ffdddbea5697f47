"""Solve a product one layer at a time, from the end, without ever holding it whole.

A layer's values are a fixed function of the few outputs of the layers that follow it. That function, a `Plan`, is
built once for all layers that share a region and whose successors have the same form. Where all ways out are worth
the same, a layer is one vector, solved once, times one number. Otherwise its reduced problem is solved each time,
from the last policy. Which values are 0 or 1 is decided on the graph, so every output lies strictly between.
"""

import functools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from ltlcert.automata.automaton import WON
from ltlcert.base import progress
from ltlcert.base.arrays import Array, Ints, distinct, ints
from ltlcert.base.options import Options
from ltlcert.model.model import Model
from ltlcert.product.arithmetic import Arithmetic, Enclosures, Rationals
from ltlcert.product.exits import Exits, View
from ltlcert.product.regions import Explorer, Layers, Region, States, Visit
from ltlcert.solve.reachability import Reachability
from ltlcert.solve.reduction import LOSE, WIN


@dataclass(frozen=True, eq=False)
class Plan:
    """The outputs are the `picked` ones of the inputs and the exits' results, or of the solution of `problem`."""

    region: Region
    following: tuple[tuple[int, View], ...]
    exits: Exits
    view: View
    picked: Ints
    problem: Reachability | None = None
    terminals: Ints | None = None

    @functools.cached_property
    def edges(self) -> list[int]:
        """The edges whose layers have outputs."""
        return [edge for edge, view in self.following if view.size]

    @functools.cached_property
    def passes_on(self) -> bool:
        """Whether the outputs are just those of the one following layer."""
        is_copy = np.array_equal(self.picked, np.arange(2, self.exits.inputs))
        return self.problem is None and len(self.edges) == 1 and is_copy


class LayeredProduct:
    """The optimal values at the given layers and states, and at all that they can reach."""

    def __init__(
        self,
        model: Model,
        layers: Layers,
        entries: Iterable[tuple[int, Ints]],
        maximize: bool,
        options: Options,
        *,
        closed: bool = False,
    ) -> None:
        self.model = model
        self.layers = layers
        self.maximize = maximize
        explorer = Explorer(model, layers, options.max_states, closed=closed)
        visits = explorer.visits(entries)
        # A tenth of the precision is left for rounding.
        self.numbers: Arithmetic = (
            Rationals() if options.engine == "exact" else Enclosures(0.9 * options.precision / self._waits(visits))
        )
        self.chances = self.numbers.vector(model.probabilities)
        self._views: dict[tuple[States, bytes, object], View] = {}
        self._problems: dict[tuple[Region, bytes], Reachability] = {}
        self._vector = functools.cache(lambda problem: self.numbers.solve(problem, self.numbers.constants))
        self._plan = functools.cache(self._build_plan)

        self.plans: dict[int, Plan] = {}
        for layer, visit in progress.track(visits.items(), "preparing layers", len(visits)):
            following = layers.moves(layer)[1]
            views = tuple([(edge, self.plans[following[edge]].view) for edge, _ in visit.onward])
            plan = self.plans[layer] = self._plan(visit, views)
            explorer.charge(plan.exits.count + (plan.problem.size if plan.problem else 0))

    def solve(self) -> Iterator[tuple[int, Array, Array]]:
        """Each layer with its inputs and outputs, the last layers first. What is not kept is soon freed."""
        moves, constants = self.layers.moves, self.numbers.constants
        last_use = {moves(layer)[1][edge]: layer for layer, plan in self.plans.items() for edge in plan.edges}
        outputs: dict[int, Array] = {}
        for layer, plan in progress.track(self.plans.items(), "solving layers", len(self.plans)):
            following = [moves(layer)[1][edge] for edge in plan.edges]
            inputs = np.concatenate([constants, *[outputs[successor] for successor in following]])
            if plan.passes_on:
                own = outputs[following[0]]
            else:
                known = np.concatenate([inputs, plan.exits.results(inputs)]) if plan.exits.count else inputs
                own = (self.numbers.solve(plan.problem, known[plan.terminals]) if plan.problem else known)[plan.picked]
            if layer in last_use:
                outputs[layer] = own
            for successor in following:
                if last_use[successor] == layer:
                    outputs.pop(successor, None)
            yield layer, inputs, own

    def values(self, layer: int, outputs: Array | None, states: Ints) -> Array:
        """The values of some of the states that are wanted in a layer, given its outputs."""
        constants = self.numbers.constants
        if layer <= WON or outputs is None:
            return constants[np.full(len(states), layer)]
        view = self.plans[layer].view
        position = np.searchsorted(view.states, states)
        values = np.concatenate([constants, outputs])[view.source[position]]
        if view.scale is not None and view.is_scaled is not None:
            scaled = view.is_scaled[position]
            each = np.arange(np.count_nonzero(scaled), dtype=np.int32)
            values[scaled] = self.numbers.sums_of_products(view.scale[position[scaled]], values[scaled], each, 1)
        return values

    def values_at_starts(self, roots: list[int]) -> list[Array]:
        """For each root, its value in each initial state."""
        wanted = set(roots)
        outputs = {layer: own for layer, _, own in self.solve() if layer in wanted}
        return [self.values(root, outputs.get(root), ints(self.model.initial_states)) for root in roots]

    def _waits(self, visits: dict[int, Visit]) -> int:
        """The most layers on one path in which a row waits: how many tolerances can add up."""
        depth: dict[int, int] = {}
        for layer, visit in visits.items():
            below = max([depth[self.layers.moves(layer)[1][edge]] for edge, _ in visit.onward], default=0)
            depth[layer] = below + (visit.region.is_waiting is not None)
        return max([1, *depth.values()])

    def _build_plan(self, visit: Visit, following: tuple[tuple[int, View], ...]) -> Plan:
        region = visit.region
        exits = Exits(region, following, self.chances, self.numbers, self.maximize)
        plan = functools.partial(Plan, region, following, exits)
        nodes = region.nodes(visit.wanted.members)
        if region.waiting is None or not region.waiting.mdp.row_count:
            return plan(*self._view(visit.wanted, exits.stop[nodes]))

        terminals = distinct(ints(np.append(exits.stop[exits.stop > WIN], (LOSE, WIN))), exits.inputs + exits.count)
        stop = ints(np.where(exits.stop > WIN, np.searchsorted(terminals, exits.stop), exits.stop))
        if len(terminals) - 2 + bool((stop == WIN).any()) > 1:
            problem = self._problem(region, stop, len(terminals))
            return plan(*self._view(visit.wanted, problem.node[nodes]), problem, terminals)

        problem = self._problem(region, np.minimum(stop, WIN), 2)
        solved = problem.node[nodes]
        source = ints(np.where(solved == LOSE, LOSE, terminals[-1]))
        return plan(*self._view(visit.wanted, source, (problem, solved) if (solved > WIN).any() else None))

    def _problem(self, region: Region, stop: Ints, terminals: int) -> Reachability:
        key = (region, stop.tobytes())
        if key not in self._problems:
            assert region.waiting is not None
            exact = self.numbers.is_exact
            self._problems[key] = Reachability(region.waiting.mdp, stop, terminals, self.maximize, exact=exact)
        return self._problems[key]

    def _view(
        self, wanted: States, source: Ints, scaled_by: tuple[Reachability, Ints] | None = None
    ) -> tuple[View, Ints]:
        """The shared view of values that are these items of a vector, and the items that become outputs."""
        picked = distinct(source[source > WIN], int(source.max()) + 1)
        source = ints(np.where(source > WIN, 2 + np.searchsorted(picked, source), source))
        key = (wanted, source.tobytes(), scaled_by and scaled_by[0])
        if key not in self._views:
            scaling = (self._vector(scaled_by[0])[scaled_by[1]], scaled_by[1] > WIN) if scaled_by else ()
            self._views[key] = View(wanted.members, source, len(picked), *scaling)
        return self._views[key], picked
