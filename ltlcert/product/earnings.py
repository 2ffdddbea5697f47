"""The domain of expected rewards: what is earned before the position at which a goal is met.

A layer's form says of each state whether it is worth 0, infinitely much, or which of the layer's outputs. A row that
meets the goal earns nothing, and one that loses it is infinite. Each state's best exit is its stop in the problem of
the waiting rows. If only one state has a finite one, that is solved once, and each layer adds its stop's value: in
`repeat 100 (<Eventually [door], Next [true]>)`, one walk to the door serves all 100 trials.
"""

import copy
import functools
from collections.abc import Sequence
from typing import Any, Generic

import numpy as np

from ltlcert.base.arrays import Array, Bools, Ints, distinct, gather, ints, marked, offsets, owners, run_starts, where
from ltlcert.model.graph import search
from ltlcert.model.rewards import Reward
from ltlcert.product.arithmetic import Arithmetic, LinearForms, Number, Solved, are_best
from ltlcert.product.backward import Solution, Step, backward
from ltlcert.product.exits import View
from ltlcert.product.explore import Product
from ltlcert.product.regions import FIRST_LAYER, LOSES, Region, States, Visit
from ltlcert.solve.problem import Problem
from ltlcert.solve.reduction import BOTTOM, CANNOT_STOP, TOP

# The class of the values between, and the first of their numbers.
_POSITIVE = 2

EarnedValues = Solution[View, Array, Ints | None]


class _Stops:
    """Each state's best exit: `stop` has BOTTOM, TOP, CANNOT_STOP, or one of `count` results after those."""

    def __init__(self, owner: "Earnings[Any]", region: Region, views: Sequence[View]) -> None:
        self._owner = owner
        place, forms = region.positions(region.mdp.row_state[region.exit_rows]), None
        self._worth = ints(np.where(region.exit_outcomes == LOSES, TOP, BOTTOM))
        if len(onward := where(region.exit_outcomes >= FIRST_LAYER)):
            forms, self._worth[onward] = owner.exit_forms(region, views, onward)
        self.stop = np.full(len(region.states), CANNOT_STOP, np.int32)
        for worth in (BOTTOM, _POSITIVE, TOP)[:: 1 if owner.maximize else -1]:
            self.stop[place[self._worth == worth]] = worth
        self._is_best = self._worth == self.stop[place]
        matters = where((self._is_best & (self._worth == _POSITIVE))[onward])
        self._contenders, self._groups = onward[matters], run_starts(place[onward[matters]])
        self._forms = forms.select(matters) if forms and len(matters) else None
        self.count = len(self._groups)
        self.stop[self.stop == _POSITIVE] += np.arange(self.count, dtype=np.int32)

    def terminals(self, inputs: Array) -> Array:
        numbers = self._owner.numbers
        if self._forms is None:
            return numbers.constants
        return np.concatenate(
            [numbers.constants, numbers.best_sums(self._forms, inputs, self._groups, self._owner.maximize)]
        )

    def best_exits(self, inputs: Array) -> Bools:
        is_best = self._is_best.copy()
        if self._forms is not None:
            is_best[self._contenders] = are_best(
                self._owner.numbers, self._forms, self._groups, inputs, self._owner.maximize
            )
        return is_best


class Earnings(Generic[Number]):
    def __init__(
        self, product: Product, reward: Reward, numbers: Arithmetic[Number], maximize: bool, with_policy: bool
    ) -> None:
        self.product, self.maximize, self._reward, self._with_policy = product, maximize, reward, with_policy
        self.numbers: Arithmetic[Number] = numbers
        self._coefficients = numbers.vector([*product.model.probabilities, *reward.values])
        self._is_paid, self._budget = reward.is_earned, copy.copy(product.budget)
        self._views: dict[tuple[States, bytes], View] = {}
        self._problems: dict[tuple[Region, bytes], Problem] = {}
        self._played: dict[tuple[Region, bytes], Ints] = {}
        self._solved_once = functools.cache(lambda problem: numbers.solve(problem, numbers.constants))
        self._incoming = functools.cache(lambda: search.predecessors(product.model))

    def solve(self, *, keep_all: bool = False) -> EarnedValues:
        """Raises OverflowError where floats cannot hold an enclosure."""
        with np.errstate(over="ignore"):
            return backward(self.product, self, keep_all=keep_all)

    def at(self, solution: EarnedValues, layer: int, states: Ints) -> list[Number | None]:
        """The values of some of the states that are wanted in a layer that was kept. None is infinite."""
        view = solution.forms[layer]
        source = view.source[np.searchsorted(view.states, states)]
        values = self.numbers.numbers(np.concatenate([self.numbers.constants, solution.values[layer]])[source])
        return [None if own == TOP else value for own, value in zip(source.tolist(), values, strict=True)]

    def step(self, shape: Visit, forms: Sequence[View]) -> Step[Array, View, Ints | None]:
        region, numbers, wanted = shape.region, self.numbers, shape.wanted.members
        stops, problem = _Stops(self, region, forms), None
        has_one_way_out = stops.count == 1 and not (stops.stop == BOTTOM).any()
        if region.is_waiting is None:
            nodes = stops.stop[region.positions(wanted)]
        else:
            stop = ints(np.where(stops.stop == _POSITIVE, BOTTOM, stops.stop)) if has_one_way_out else stops.stop
            problem = self._problem(region, stop)
            nodes = problem.node[wanted]
        is_shifted = problem is not None and has_one_way_out
        is_output = (nodes > TOP) | (is_shifted & (nodes == BOTTOM))
        picked = distinct(nodes[is_output], int(nodes.max()) + 1)
        source = ints(np.where(is_output, _POSITIVE + np.searchsorted(picked, nodes), nodes))
        view = self._views.setdefault((shape.wanted, source.tobytes()), View(wanted, source, len(picked)))
        work = stops.count + (problem.size if problem and stops.count and not is_shifted else len(picked))
        own_share = functools.cache(lambda: self._solved_once(problem).values(picked))

        def solve_layer(following: list[Array]) -> tuple[View, Array, Ints | None]:
            self._budget.charge(work)
            inputs = np.concatenate([numbers.constants, *following])
            terminals, solved = stops.terminals(inputs), None
            if problem is None:
                outputs = terminals[picked]
            elif is_shifted or not stops.count:
                solved = self._solved_once(problem) if self._with_policy else None
                outputs = numbers.shifted(own_share(), terminals[-1]) if is_shifted else own_share()
            else:
                solved = numbers.solve(problem, terminals)
                outputs = solved.values(picked)
            if not numbers.is_exact and not np.isfinite(np.append(terminals, outputs)).all():
                raise OverflowError
            return view, outputs, self._rows(region, stops.best_exits(inputs), solved) if self._with_policy else None

        return solve_layer

    def exit_forms(self, region: Region, views: Sequence[View], exits: Ints) -> tuple[LinearForms, Ints]:
        """The value of each of these exits, which lead into following layers, and its class."""
        mdp, rows = region.mdp, region.exit_rows[exits]
        first, entries = gather(mdp.first_entry, rows)
        outcome, source, before = region.exit_outcomes[exits][owners(first)], np.zeros_like(entries), 0
        for own_outcome, view in enumerate(views, FIRST_LAYER):
            own = view.source[np.searchsorted(view.states, mdp.target[entries[outcome == own_outcome]])]
            source[outcome == own_outcome] = np.where(own > TOP, own + before, own)
            before += view.size
        worth = np.where(self._is_paid[rows] | (np.maximum.reduceat(source, first[:-1]) > 0), _POSITIVE, BOTTOM)
        worth[np.logical_or.reduceat(source == TOP, first[:-1])] = TOP
        numbers = np.insert(
            mdp.probability_id[entries], first[:-1], len(mdp.probabilities) + self._reward.value_id[rows]
        )
        terms = offsets(np.diff(first) + 1), np.insert(source, first[:-1], TOP), self._coefficients[numbers]
        return LinearForms(*terms, np.zeros(len(rows), np.bool_)), ints(worth)

    def _problem(self, region: Region, stop: Ints) -> Problem:
        if (key := (region, stop.tobytes())) not in self._problems:
            assert region.is_waiting is not None
            of_state = np.full(region.mdp.state_count, CANNOT_STOP, np.int32)
            of_state[region.states] = stop
            terms = of_state, max(_POSITIVE, int(stop.max()) + 1), self.maximize
            self._problems[key] = Problem(
                region.mdp, *terms, exact=self.numbers.is_exact, reward=self._reward, usable=region.is_waiting
            )
        return self._problems[key]

    def _rows(self, region: Region, is_best_exit: Bools, solved: Solved | None) -> Ints:
        choices: Sequence[Bools] = solved.optimal_choices() if solved else ()
        key = (region, np.packbits(np.concatenate([is_best_exit, *choices])).tobytes())
        if key not in self._played:
            mdp, rows = region.mdp, region.exit_rows[is_best_exit]
            if choices:
                rows, waits = rows[choices[1][mdp.row_state[rows]]], where(choices[0])
                if self.maximize:
                    # A stop of infinite value is as good as waiting for ever.
                    waits = waits[~marked(mdp.state_count, mdp.row_state[rows])[mdp.row_state[waits]]]
                else:
                    waits = search.nearer_rows(mdp, self._incoming(), waits, choices[1])
                rows = np.concatenate([rows, waits])
            self._played[key] = search.first_rows(mdp, rows, region.states)
        return self._played[key]
