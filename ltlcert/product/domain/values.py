"""The domain of optimal values, for probabilities and rewards, exact or enclosed, with the rows that attain them.

A layer's values are a fixed function of the few outputs of the layers that follow it, and that function is its `Plan`.
Which values are BOTTOM or TOP is decided on the graph, so every output lies strictly between. There are three cases.

- No waiting row leaves its node. Each node is worth its best exit. With many inputs, that is a `Sweep`.
- There is one way out: every exit that does not lose is worth the same input x. The walk to an exit is solved once.
  A probability is the chance of getting out times x, and a reward is what the walk earns plus x. So in
  `repeat 100 (<Eventually [door], Next [room]>)` one walk to the door serves all 100 trials.
- The ways out differ. The layer's problem is solved for each layer that shares it, from the last one's policy.
"""

import copy
import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ltlcert.base.arrays import Array, Floats, Ints, distinct, ints
from ltlcert.base.numbers import ONE
from ltlcert.base.options import Budget
from ltlcert.product.backward import Step, backward
from ltlcert.product.domain.arithmetic import Arithmetic
from ltlcert.product.domain.choices import OptimalRows, optimal_rows
from ltlcert.product.domain.exits import Exits
from ltlcert.product.domain.numerators import Outputs
from ltlcert.product.domain.sweep import Sweep, Workspace
from ltlcert.product.domain.unreduced import UnreducedStep
from ltlcert.product.domain.walks import Walks
from ltlcert.product.explore import Product
from ltlcert.product.objective import Objective
from ltlcert.product.regions import Region, States, Visit
from ltlcert.product.wiring import FIRST_OUTPUT, View
from ltlcert.solve.problem import Problem, Solution
from ltlcert.solve.reduction import BOTTOM, TOP


class LayerPolicy(NamedTuple):
    """A layer's optimal rows, and perhaps a float for the value of each of its region's states."""

    rows: OptimalRows
    estimates: Floats | None


@dataclass(frozen=True, eq=False)
class Plan:
    """How a layer gets its outputs. The vector *known* is its inputs, and then the results of its `exits`.

    - No walk: the outputs are `known[picked]`.
    - One way out, worth `known[way_out]`: the same, but for a reward `walks + known[way_out]` is appended first.
    - Several: `problem` is solved with `known[terminals]`, and the outputs are its `picked` nodes.
    """

    region: Region
    exits: Exits | Sweep
    view: View
    picked: Ints
    problem: Problem | None = None
    terminals: Ints | None = None
    way_out: int | None = None
    walks: Array | None = None
    rows: dict[bytes, OptimalRows] = field(default_factory=dict)

    @property
    def size(self) -> int:
        """How many values each layer works out."""
        solved = self.problem.size if self.problem and self.terminals is not None else 0
        return self.exits.count + solved + (0 if self.walks is None else len(self.walks))


class OptimalValues:
    """A pass keeps each layer's `LayerPolicy` if it is `with_rows`, and the estimates in it if `with_estimates`.

    `with_rows` may be set for a later pass. Its rows are then optimal for play that starts in the wanted states only.
    """

    def __init__(
        self,
        product: Product,
        numbers: Arithmetic,
        objective: Objective,
        walks: Walks,
        *,
        with_rows: bool,
        with_estimates: bool,
    ) -> None:
        self.product, self.numbers, self.objective = product, numbers, objective
        self.with_rows = self._is_thorough = with_rows
        self.with_estimates = with_estimates
        # An entrance's rows have the probability 1, which follows the model's.
        self._chances = functools.cache(lambda: numbers.vector([*product.model.probabilities, ONE]))
        self._rewards = functools.cache(lambda: numbers.vector(objective.reward.values if objective.reward else []))
        self._workspace = Workspace(product.model, objective, numbers)
        self._views: dict[tuple[States, bytes, Problem | None], View] = {}
        self._walks, self._solved_once = walks, walks.solved_once
        self._plans: dict[tuple[Visit, Sequence[View]], Plan] = {}

    def check_budget(self) -> None:
        """Raise LimitError before any layer is solved if their work would pass the limit on states."""
        product = self.product
        # A layer has a result and a node for each state at most.
        if 2 * sum([len(visit.region.states) for visit in product.shapes]) > product.budget.left:
            backward(product, _Charging(self.plan, copy.copy(product.budget)), task="preparing layers")

    def plan(self, visit: Visit, following: Sequence[View]) -> Plan:
        if (visit, following) not in self._plans:
            self._plans[visit, following] = self._build_plan(visit, following)
        return self._plans[visit, following]

    def step(self, shape: Visit, forms: Sequence[View]) -> Step[Outputs, View, LayerPolicy | None]:
        plan, numbers, with_rows = self.plan(shape, forms), self.numbers, self.with_rows
        exits, view, picked, problem, terminals = plan.exits, plan.view, plan.picked, plan.problem, plan.terminals
        constants, walks = numbers.constants, plan.walks
        is_known = terminals is None and walks is None
        are_inputs = is_known and len(forms) == 1 and np.array_equal(picked, np.arange(FIRST_OUTPUT, exits.inputs))
        are_results = is_known and exits.count and np.array_equal(picked, exits.inputs + np.arange(exits.count))
        if isinstance(exits, Sweep):
            if are_inputs and not with_rows:
                return lambda following: (view, following[0], None)
            return lambda following: (
                view,
                exits.outputs(following, None if are_results else picked),
                self._swept_policy(plan, exits, following) if with_rows else None,
            )
        solve = None
        if problem and terminals is not None:
            solve = functools.partial(numbers.solve, problem) if self._is_thorough else numbers.solver(problem, picked)

        def solve_layer(following: list[Outputs]) -> tuple[View, Outputs, LayerPolicy | None]:
            if are_inputs and not with_rows:
                return view, following[0], None
            inputs = np.concatenate([constants, *following])
            if are_results and not with_rows:
                return view, exits.results(inputs), None
            known = np.concatenate([inputs, exits.results(inputs)]) if exits.count else inputs
            if walks is not None:
                known = np.concatenate([known, numbers.shifted(walks, known[plan.way_out])])
            solution = solve(known[terminals]) if solve else None
            outputs = solution.values(picked) if solution else known[picked]
            return view, outputs, self._policy(plan, exits, known, solution) if with_rows else None

        walk = (problem, picked) if problem and terminals is not None else None
        if not numbers.is_exact or with_rows or self.objective.reward or (walk and not walk[0].is_small):
            return solve_layer
        unreduced = UnreducedStep(
            lambda following: solve_layer(following)[1],
            exits.inputs,
            exits.linear_forms() if exits.count else None,
            picked if terminals is None else terminals,
            self.objective.maximize,
            walk,
        )
        return lambda following: (view, unreduced(following), None)

    def _swept_policy(self, plan: Plan, sweep: Sweep, following: list[Outputs]) -> LayerPolicy:
        exits = sweep.optimal_exits(following)
        if (key := np.packbits(exits).tobytes()) not in plan.rows:
            plan.rows[key] = OptimalRows(plan.region, self.objective, sweep.stop, exits, plan.region.is_waiting)
        if not self.with_estimates:
            return LayerPolicy(plan.rows[key], None)
        known = self._approximate(self.numbers.constants, *following, sweep.outputs(following, None))
        return LayerPolicy(plan.rows[key], known[sweep.stop])

    def _policy(self, plan: Plan, exits: Exits, known: Array, solution: Solution | None) -> LayerPolicy:
        region, inputs, problem = plan.region, known[: exits.inputs], plan.problem
        choices = solution.optimal_choices() if solution else None
        key = b"".join([exits.best_forms(inputs), *(mask.tobytes() for mask in choices or ())])
        if problem and not solution:
            solution = self._solved_once(problem)
        if key not in plan.rows:
            qualitative = problem.node if problem else exits.stop
            if plan.way_out is not None and plan.way_out > TOP:
                qualitative = ints(np.where(qualitative == self.objective.met, plan.way_out, qualitative))
            choices = choices or (solution.optimal_choices() if solution else None)
            plan.rows[key] = optimal_rows(region, self.objective, qualitative, exits.optimal_exits(inputs), choices)
        if not self.with_estimates:
            return LayerPolicy(plan.rows[key], None)
        estimates = solution.approximate(problem.node) if solution and problem else self._approximate(known)[exits.stop]
        if plan.way_out is not None:
            beyond = self.numbers.approximate(known[plan.way_out : plan.way_out + 1])
            estimates = estimates * beyond if self.objective.reward is None else estimates + beyond
        return LayerPolicy(plan.rows[key], estimates[region.nodes(region.states)])

    def _approximate(self, *known: Outputs) -> Floats:
        floats = np.concatenate([self.numbers.approximate(part) for part in known])
        floats[TOP] = 1 if self.objective.reward is None else np.inf
        return floats

    def _build_plan(self, visit: Visit, following: Sequence[View]) -> Plan:
        objective = self.objective
        region = objective.prepared(visit.region)
        if sweep := self._workspace.sweep(region, following):
            nodes = region.positions(visit.wanted.members)
            return Plan(sweep.region, sweep, *self._view(visit.wanted, sweep.stop[nodes]))
        exits = Exits(region, following, objective, self.numbers, self._chances, self._rewards)
        plan = functools.partial(Plan, region, exits)
        stop, nodes, known_count = exits.stop, region.nodes(visit.wanted.members), exits.inputs + exits.count
        if region.waiting is None or not region.waiting.mdp.row_count:
            return plan(*self._view(visit.wanted, stop[nodes]))

        ways_out = distinct(stop[stop > TOP], known_count)
        if len(ways_out) + (stop == objective.met).any() > 1:
            terminals = ints([BOTTOM, TOP, *ways_out.tolist()])
            problem = self._walks.problem(
                region, np.where(stop > TOP, np.searchsorted(terminals, stop), stop), len(terminals)
            )
            return plan(*self._view(visit.wanted, problem.node[nodes]), problem, terminals)

        way_out = int(ways_out[0]) if len(ways_out) else objective.met
        problem = self._walks.problem(region, np.where(stop > TOP, objective.met, stop), FIRST_OUTPUT)
        walk = problem.node[nodes]
        source = ints(np.where(walk == objective.lost, objective.lost, way_out))
        if not (walk > TOP).any():
            return plan(*self._view(visit.wanted, source), problem, way_out=way_out)
        if objective.reward is None:
            return plan(*self._view(visit.wanted, source, (problem, walk)), problem, way_out=way_out)
        earning = distinct(walk[walk > TOP], problem.size)
        source[walk > TOP] = known_count + np.searchsorted(earning, walk[walk > TOP])
        walks = self._solved_once(problem).values(earning)
        return plan(*self._view(visit.wanted, source), problem, way_out=way_out, walks=walks)

    def _view(self, wanted: States, source: Ints, scaled_by: tuple[Problem, Ints] | None = None) -> tuple[View, Ints]:
        """The view of states that are worth these items of a vector, and the items that become the outputs.

        `scaled_by` has a problem that is solved once, and each state's node in it. Equal views are one object.
        """
        size = max(TOP, int(source.max())) + 1
        picked = distinct(source[source > TOP], size)
        renumbered = np.arange(size, dtype=np.int32)
        renumbered[picked] = np.arange(FIRST_OUTPUT, FIRST_OUTPUT + len(picked), dtype=np.int32)
        source = renumbered.take(source)
        key = (wanted, source.tobytes(), scaled_by and scaled_by[0])
        if key not in self._views:
            scaling = (self._solved_once(scaled_by[0]), scaled_by[1]) if scaled_by else ()
            self._views[key] = View(wanted.members, source, len(picked), *scaling)
        return self._views[key], picked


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
