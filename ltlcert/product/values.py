"""The domain of optimal values: exact ones, or enclosures, with the rows that attain them.

A layer's values are a fixed function of the few outputs of the layers that follow it, and that function is its `Plan`.
Which values are 0 or 1 is decided on the graph, so every output lies strictly between. There are three cases.

- No row waits, but inside end components. Each node is worth its best exit. With many inputs, that is a `Sweep`.
- All ways out are worth the same input x, or 0. The chance of getting out is solved once, and the layer is that
  vector times x. So in `repeat 100 (<Eventually [door], Next [room]>)` one walk to the door serves all 100 trials.
- The ways out differ. The layer's reachability problem is solved for each, from its last policy.
"""

import copy
import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Generic, NamedTuple

import numpy as np

from ltlcert.base.arrays import Array, Bools, Ints, distinct, ints
from ltlcert.base.numbers import ONE
from ltlcert.base.options import Budget
from ltlcert.model.graph import search
from ltlcert.product.arithmetic import Arithmetic, Number, Solved
from ltlcert.product.backward import Solution, Step, backward
from ltlcert.product.choices import BestRows, best_rows
from ltlcert.product.exits import Exits, View
from ltlcert.product.explore import Product
from ltlcert.product.regions import Region, States, Visit
from ltlcert.product.sweep import EnclosingSweep, ExactSweep, Sweep, Workspace
from ltlcert.product.whole import Outputs
from ltlcert.solve.problem import Problem
from ltlcert.solve.reduction import BOTTOM, TOP

# None unless a policy is wanted.
Rows = BestRows | None
OptimalValues = Solution[View, Outputs, Rows]


@dataclass(frozen=True, eq=False)
class Plan:
    """The outputs are the `picked` ones of the inputs and the exits' results, or of the nodes of `problem`.

    With `terminals`, which picks its terminals from the inputs and results, the problem is solved for each layer.
    """

    region: Region
    exits: Exits | Sweep
    view: View
    picked: Ints
    problem: Problem | None = None
    terminals: Ints | None = None
    rows: dict[bytes, BestRows] = field(default_factory=dict)

    @property
    def size(self) -> int:
        """How many values each layer works out."""
        return self.exits.count + (self.problem.size if self.problem and self.terminals is not None else 0)

    @property
    def certainties(self) -> Ints:
        """For each of the region's states, 0 or 1 if that is its value, and else a greater number."""
        worth = self.problem.node if self.problem else self.exits.stop
        if self.problem and self.terminals is None and (self.exits.stop > TOP).any():
            # There the problem's 1 stands for the one input.
            worth = worth * 2
        return worth[self.region.nodes(self.region.states)]


class Optimal(Generic[Number]):
    def __init__(
        self, product: Product, numbers: Arithmetic[Number], maximize: bool, with_policy: bool = False
    ) -> None:
        self.product = product
        self._numbers: Arithmetic[Number] = numbers
        self.maximize, self._with_policy = maximize, with_policy
        self._chances = numbers.vector([*product.model.probabilities, ONE])
        self._workspace = Workspace(product.model)
        self._views: dict[tuple[States, bytes, object], View] = {}
        self._problems: dict[tuple[Region, bytes], Problem] = {}
        self._solved_once = functools.cache(lambda problem: numbers.solve(problem, numbers.constants))
        self.plan: Callable[[Visit, Sequence[View]], Plan] = functools.cache(self._build_plan)

    def solve(self, *, keep_all: bool = False) -> OptimalValues:
        product = self.product
        # A layer has a result and a node for each state at most. If that could pass the limit, count before solving.
        if 2 * sum([len(visit.region.states) for visit in product.shapes]) > product.budget.left:
            backward(product, _Charging(self.plan, copy.copy(product.budget)), task="preparing layers")
        return backward(product, self, keep_all=keep_all)

    def with_rows(self, solution: OptimalValues) -> OptimalValues:
        """The solution with a policy. If it has none, the pass runs again, on the plans and solvers that it left."""
        if self._with_policy:
            return solution
        again = copy.copy(self)
        again._with_policy = True
        return backward(self.product, again)

    def plan_of(self, solution: OptimalValues, layer: int) -> Plan:
        return self.plan(
            self.product.shapes[layer], tuple([solution.forms[to] for to in self.product.following[layer]])
        )

    def at(self, solution: OptimalValues, layer: int, states: Ints) -> list[Number]:
        """The values of some of the states that are wanted in a layer that was kept."""
        return self._numbers.numbers(self.vector_at(solution, layer, states))

    def vector_at(self, solution: OptimalValues, layer: int, states: Ints) -> Array:
        view = solution.forms[layer]
        position = np.searchsorted(view.states, states)
        values = np.concatenate([self._numbers.constants, solution.values[layer]])[view.source[position]]
        if view.scale is not None and view.is_scaled is not None:
            scaled = view.is_scaled[position]
            each = np.arange(np.count_nonzero(scaled), dtype=np.int32)
            values[scaled] = self._numbers.sums_of_products(view.scale[position[scaled]], values[scaled], each, 1)
        return values

    def step(self, shape: Visit, forms: Sequence[View]) -> Step[Outputs, View, Rows]:
        plan, numbers, with_policy = self.plan(shape, forms), self._numbers, self._with_policy
        exits, view, picked, problem, terminals = plan.exits, plan.view, plan.picked, plan.problem, plan.terminals
        constants = numbers.constants
        if (
            terminals is None
            and len(forms) == 1
            and np.array_equal(picked, np.arange(2, exits.inputs))
            and not with_policy
        ):
            return lambda following: (view, following[0], None)
        are_results = (
            terminals is None and exits.count and np.array_equal(picked, exits.inputs + np.arange(exits.count))
        )
        if isinstance(exits, Sweep):
            return lambda following: (
                view,
                exits.outputs(following, None if are_results else picked),
                self._swept_rows(plan, exits.best_rows(following)) if with_policy else None,
            )

        def solve_layer(following: list[Outputs]) -> tuple[View, Outputs, Rows]:
            inputs, solved = np.concatenate([constants, *following]), None
            if are_results:
                outputs = exits.results(inputs)
            else:
                known = np.concatenate([inputs, exits.results(inputs)]) if exits.count else inputs
                solved = numbers.solve(problem, known[terminals]) if problem and terminals is not None else None
                outputs = solved.values(picked) if solved else known[picked]
            return view, outputs, self._rows(plan, exits, inputs, solved) if with_policy else None

        return solve_layer

    def _swept_rows(self, plan: Plan, is_best: Bools) -> BestRows:
        if (key := np.packbits(is_best).tobytes()) not in plan.rows:
            played = search.first_rows(plan.region.mdp, plan.region.exit_rows[is_best], plan.region.states)
            plan.rows[key] = BestRows(played, is_best)
        return plan.rows[key]

    def _rows(self, plan: Plan, exits: Exits, inputs: Array, solved: Solved | None) -> BestRows:
        choices: tuple[Bools, Bools] | None = solved.optimal_choices() if solved else None
        key = b"".join([exits.winners(inputs), *(mask.tobytes() for mask in choices or ())])
        if key not in plan.rows:
            worth = plan.exits.stop
            if plan.problem:
                worth, choices = plan.problem.node, choices or self._solved_once(plan.problem).optimal_choices()
            is_hopeful = (worth != BOTTOM) | (not self.maximize)
            plan.rows[key] = best_rows(
                plan.region, exits.best_rows(inputs), choices, is_hopeful, self.maximize, self.product.model.hub
            )
        return plan.rows[key]

    def _build_plan(self, visit: Visit, following: Sequence[View]) -> Plan:
        region = visit.region
        exits: Exits | Sweep
        if self._workspace.suits(region, following):
            sweep = ExactSweep if self._numbers.is_exact else EnclosingSweep
            exits = sweep(region, following, self._workspace, self.maximize)
        else:
            exits = Exits(region, following, self._chances, self._numbers, self.maximize)
        plan = functools.partial(Plan, region, exits)
        nodes = region.nodes(visit.wanted.members)
        if region.waiting is None or not region.waiting.mdp.row_count:
            return plan(*self._view(visit.wanted, exits.stop[nodes]))

        terminals = distinct(ints(np.append(exits.stop[exits.stop > TOP], (BOTTOM, TOP))), exits.inputs + exits.count)
        stop = ints(np.where(exits.stop > TOP, np.searchsorted(terminals, exits.stop), exits.stop))
        if len(terminals) - 2 + bool((stop == TOP).any()) > 1:
            problem = self._problem(region, stop, len(terminals))
            return plan(*self._view(visit.wanted, problem.node[nodes]), problem, terminals)

        problem = self._problem(region, np.minimum(stop, TOP), 2)
        solved = problem.node[nodes]
        source = ints(np.where(solved == BOTTOM, BOTTOM, terminals[-1]))
        return plan(*self._view(visit.wanted, source, (problem, solved) if (solved > TOP).any() else None), problem)

    def _problem(self, region: Region, stop: Ints, terminals: int) -> Problem:
        key = (region, stop.tobytes())
        if key not in self._problems:
            assert region.waiting is not None
            exact = self._numbers.is_exact
            self._problems[key] = Problem(region.waiting.mdp, stop, terminals, self.maximize, exact=exact)
        return self._problems[key]

    def _view(self, wanted: States, source: Ints, scaled_by: tuple[Problem, Ints] | None = None) -> tuple[View, Ints]:
        """The shared view of values that are these items of a vector, and the items that become outputs."""
        size = max(TOP, int(source.max())) + 1
        picked = distinct(source[source > TOP], size)
        renumbered = np.empty(size, np.int32)
        renumbered[:2], renumbered[picked] = (BOTTOM, TOP), np.arange(2, 2 + len(picked), dtype=np.int32)
        source = renumbered.take(source)
        key = (wanted, source.tobytes(), scaled_by and scaled_by[0])
        if key not in self._views:
            scaling = (self._solved_once(scaled_by[0]).values(scaled_by[1]), scaled_by[1] > TOP) if scaled_by else ()
            self._views[key] = View(wanted.members, source, len(picked), *scaling)
        return self._views[key], picked


def played_rows(solution: OptimalValues) -> list[Ints]:
    """What a planner plays in each layer."""
    return [rows.played for rows in solution.policy if rows]


class _Charging(NamedTuple):
    """A domain without values, which counts each layer's work against the limit."""

    plan: Callable[[Visit, Sequence[View]], Plan]
    budget: Budget

    def step(self, shape: Visit, forms: Sequence[View]) -> Step[None, View, None]:
        plan = self.plan(shape, forms)
        size, charged = plan.size, (plan.view, None, None)

        def charge(_: list[None]) -> tuple[View, None, None]:
            self.budget.charge(size)
            return charged

        return charge
