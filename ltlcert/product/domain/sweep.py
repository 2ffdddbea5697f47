"""The exits of a layer in which no row waits, and whose successors have many different values: one step of a deadline.

`exits.py` folds such a layer into linear forms first, which pays if they are few or often used. Under a deadline they
are neither: the states that can occur, and those that can still arrive in time, change with each of hundreds of steps.
So a sweep only finds the states that are worth a terminal or one input, and gives each other state its result by one
compiled Bellman step on the model's own rows. Exact values pass from sweep to sweep as `Numerators`.

In a belief that was learnt from a log, one row does wait: the hub's, which draws a state and takes no time.
"""

import functools
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ltlcert.base.arrays import (
    Array,
    Bools,
    Floats,
    Ints,
    distinct,
    gather,
    ints,
    marked,
    objects,
    offsets,
    owners,
    where,
)
from ltlcert.base.numbers import ZERO
from ltlcert.model.mdp import Mdp
from ltlcert.model.model import Model
from ltlcert.native import sweep as loops
from ltlcert.native.iteration import EPSILON, NEGLIGIBLE, TINY
from ltlcert.product.domain.arithmetic import Arithmetic, Enclosures, LinearForms, Rationals
from ltlcert.product.domain.numerators import (
    LARGEST_SUM,
    Numerators,
    Outputs,
    Sums,
    best_numerators,
    floats_of,
    joined,
    numerators_of,
    trimmed,
)
from ltlcert.product.objective import Objective
from ltlcert.product.regions import FIRST_LAYER, LOSES, Region
from ltlcert.product.wiring import View, input_count, inputs_of, numbered_views, wire_to_inputs
from ltlcert.solve.reduction import TOP

_LEAST_INPUTS = 32
# With few inputs, forms still save too little on so many short rows.
_MANY_ROWS, _SHORT_ROW = 10_000, 16
# Rows within so many roundings of the best one count as tied, or a policy would flicker among equals.
_TIE = 16 * EPSILON
# Far above any width that the solver counts as none, so that a value which has underflowed spoils no other.
_FLOOR = 1e10 * NEGLIGIBLE


def widening(model: Mdp) -> float:
    """More than the share by which one layer without a walk moves a bound outward, as a sweep or by linear forms."""
    return (2 * model.longest_row + 6) * EPSILON + _TIE


def _chances_of_exits(model: Model) -> Sequence[Any]:
    """The model's probabilities, with 0 for one that only the hub has, since it would lengthen every numerator."""
    if model.hub is None:
        return model.probabilities
    hub_entry = int(model.first_entry[model.rows(model.hub).start])
    is_used = marked(len(model.probabilities), model.probability_id[:hub_entry])
    return [chance if used else ZERO for chance, used in zip(model.probabilities, is_used.tolist(), strict=True)]


class Workspace:
    """What the sweeps of one pass share. A table by state is written before each use, and never cleared."""

    def __init__(self, model: Model, objective: Objective, numbers: Arithmetic) -> None:
        self.model, self.objective, self._is_exact = model, objective, numbers.is_exact
        self._listed = functools.cache(
            lambda: [*_chances_of_exits(model), *(objective.reward.values if objective.reward else ())]
        )
        self.numbers = functools.cache(lambda: numbers.vector(self._listed()))
        self.terms = functools.lru_cache(4)(ExactSweep.find_terms)
        self.latest: tuple[Sweep, Sequence[Outputs], tuple[Numerators, Array, Bools]] | None = None

    @functools.cached_property
    def sources(self) -> Ints:
        return np.zeros(self.model.state_count, np.int32)

    @functools.cached_property
    def bounds(self) -> Floats:
        return np.zeros(self.model.state_count)

    @functools.cached_property
    def rewards(self) -> Floats:
        """Each row's reward as the nearest float, which is 0 only if the reward is. For a probability it is empty."""
        if (reward := self.objective.reward) is None:
            return np.empty(0)
        return np.maximum(floats_of(objects(reward.values))[reward.value_id], TINY * reward.is_earned)

    @functools.cached_property
    def rounding(self) -> float:
        """More than the relative error of any row's sum. A reward is one more term."""
        return (self.model.longest_row + 3 + (self.objective.reward is not None)) * EPSILON

    @functools.cached_property
    def coefficients(self) -> Numerators:
        """The model's probabilities, and then the values of the reward."""
        return numerators_of(objects(self._listed()))

    @functools.cached_property
    def largest_sum(self) -> int | None:
        """A bound on the sum of an exit's coefficients. None if they do not suit the compiled loop."""
        coefficients = self.coefficients
        largest = coefficients.denominator + max(coefficients.listed[len(self.model.probabilities) :], default=0)
        return int(largest) if coefficients.are_whole and largest < LARGEST_SUM else None

    def typed(self, coefficients: Iterable[Any]) -> Array:
        return np.fromiter(map(int, coefficients), np.int64) if self.largest_sum else objects(coefficients)

    def sweep(self, region: Region, views: Sequence[View]) -> "Sweep | None":
        """None if no sweep can solve this layer, or if linear forms are quicker there."""
        is_plain = region.mdp is self.model and all(view.walk is None for view in views)
        is_large = len(region.exit_rows) >= _MANY_ROWS and len(views) > 0 and self.model.longest_row <= _SHORT_ROW
        if not (is_plain and (is_large or sum([view.size for view in views]) >= _LEAST_INPUTS)):
            return None
        if region.is_waiting is None:
            return (ExactSweep if self._is_exact else EnclosingSweep)(region, views, self)
        if self.model.hub is None or not self._is_exact or self.objective.reward is not None:
            return None
        only_hub_waits = np.array_equal(region.waiting_rows, self.model.rows(self.model.hub))
        return HubSweep(region.uncollapsed, views, self) if only_hub_waits else None


class Sweep(ABC):
    """`stop`, `inputs` and `count` are as for `Exits`. A node is *open* if it needs a result."""

    def __init__(self, region: Region, views: Sequence[View], workspace: Workspace) -> None:
        self.region, self._views, self._workspace = region, views, workspace
        self._objective = objective = workspace.objective
        self.inputs, worth = input_count(views), self._worth()
        self.stop = loops.settle(region.first_exit, worth, objective.best, objective.worst)
        self._open = where(self.stop == loops.MIXED)
        self.count = len(self._open)
        self.stop[self._open] = self.inputs + np.arange(self.count)
        self._outcomes = region.exit_outcomes
        if objective.reward is not None and (worth == TOP).any():
            # An infinite exit is left out of the sums, as one that loses is.
            self._outcomes = ints(np.where(worth == TOP, LOSES, self._outcomes))

    @abstractmethod
    def outputs(self, following: Sequence[Outputs], picked: Ints | None) -> Outputs:
        """The `picked` ones of the inputs and the results, or all the results."""

    @abstractmethod
    def _attaining(self, following: Sequence[Outputs]) -> Bools:
        """Which exits attain the result of their node."""

    def optimal_exits(self, following: Sequence[Outputs]) -> Bools:
        return self._attaining(following) | (self._worth() == self.stop[owners(self.region.first_exit)])

    def linear_forms(self) -> tuple[LinearForms, Ints]:
        """As for `Exits`, but no terms are merged."""
        first_exit, first_term, source, number = self._terms()[1]
        coefficient = self._workspace.numbers()[number]
        return LinearForms(first_term, source, coefficient, np.zeros(len(first_term) - 1, np.bool_)), first_exit[:-1]

    def _terms(self) -> tuple[Ints, Sums]:
        """The onward exits of the open nodes, and their terms. A coefficient is an index into the `coefficients`."""
        region, mdp, reward = self.region, self.region.mdp, self._objective.reward
        first_exit, exits = gather(region.first_exit, self._open)
        is_onward = self._outcomes[exits] >= FIRST_LAYER
        first_exit, exits = offsets(is_onward)[first_exit], exits[is_onward]
        (first_term, entries, _), source = wire_to_inputs(region, exits, self._views)
        coefficient = mdp.probability_id[entries]
        if reward is not None:
            earned = len(mdp.probabilities) + reward.value_id[region.exit_rows[exits]]
            source = np.insert(source, first_term[1:], self.inputs)
            coefficient = np.insert(coefficient, first_term[1:], earned)
            first_term = offsets(np.diff(first_term) + 1)
        return exits, Sums(first_exit, first_term, source, coefficient)

    def _worth(self) -> Ints:
        """The input that each exit is worth as it stands, or MIXED."""
        region, table, reward = self.region, self._workspace.sources, self._objective.reward
        worth = region.exit_outcomes.copy() if reward is None else self._objective.terminals_of(region.exit_outcomes)
        rows = (region.mdp.first_entry, region.mdp.target, region.exit_rows, region.exit_outcomes)
        for outcome, view, before in numbered_views(self._views):
            table.put(view.states, inputs_of(view, before))
            loops.classify(*rows, outcome, table, self._workspace.rewards, worth)
        return worth


class EnclosingSweep(Sweep):
    """Only the upper bounds are summed, and the lower bounds follow from them.

    Say that each input's lower bound is at least `share` of its upper bound, less a floor. The same then holds for any
    average of the inputs plus a reward, and for the best or the worst of some such sums.
    """

    def outputs(self, following: Sequence[Outputs], picked: Ints | None) -> Outputs:
        inputs, sums, share = self._sums(following, np.empty(0))
        results = self._enclosed(sums, share, _TIE)
        return results if picked is None else np.concatenate([inputs, results]).take(picked, 0)

    def _attaining(self, following: Sequence[Outputs]) -> Bools:
        maximize = self._objective.maximize
        scores, of_node = np.full(len(self.region.exit_rows), -1.0), np.full(len(self.stop), np.nan)
        (_, sums, share), side = self._sums(following, scores), 0 if maximize else 1
        of_node[self._open] = self._enclosed(sums, share, _TIE)[:, side]
        proved, needed = self._enclosed(scores, share, 0)[:, side], of_node[owners(self.region.first_exit)]
        return (scores >= 0) & (proved >= needed if maximize else proved <= needed)

    def _sums(self, following: Sequence[Outputs], scores: Floats) -> tuple[Floats, Floats, float]:
        region, mdp, workspace, maximize = self.region, self.region.mdp, self._workspace, self._objective.maximize
        inputs = np.concatenate([Enclosures.constants, *following])
        sums, share = np.full(self.count, 0.0 if maximize else np.inf), 1.0
        rows = mdp.first_entry, mdp.target, mdp.chances, workspace.rewards
        exits = region.first_exit, region.exit_rows, self._outcomes
        for outcome, view, before in numbered_views(self._views):
            share = min(share, loops.spread(view.states, view.source, before, inputs, _FLOOR, workspace.bounds))
            loops.back_up(*rows, *exits, outcome, self._open, workspace.bounds, maximize, sums, scores)
        return inputs, sums, share

    def _enclosed(self, sums: Floats, share: float, tie: float) -> Floats:
        # The share and the lower bound take seven more roundings, of half a unit each.
        slack, ceiling = self._workspace.rounding + tie, 1 if self._objective.reward is None else np.inf
        return loops.enclosed(sums, share * (1 - slack - 4 * EPSILON), _FLOOR, 1 + slack, TINY, ceiling)


class ExactSweep(Sweep):
    def outputs(self, following: Sequence[Outputs], picked: Ints | None) -> Numerators:
        workspace, (inputs, results, _) = self._workspace, self._swept(following)
        unit = workspace.coefficients.denominator
        if picked is not None:
            passed = picked[picked < self.inputs]
            each = np.arange(len(passed) + 1, dtype=np.int32)
            scaled = self._best(Sums(each, each, passed, np.repeat(workspace.typed([unit]), len(passed))), inputs)[0]
            results = np.concatenate([scaled, results[picked[len(passed) :] - self.inputs]])
        return self._over(results, inputs, unit)

    def _over(self, sums: Array, inputs: Numerators, unit: Any) -> Numerators:
        """The values of sums of these inputs, whose coefficients were multiplied by `unit`."""
        are_whole = inputs.are_whole and self._workspace.coefficients.are_whole
        return Numerators(trimmed(sums), inputs.denominator * unit, are_whole=are_whole)

    def _attaining(self, following: Sequence[Outputs]) -> Bools:
        exits, _ = self._workspace.terms(self)
        attains = np.zeros(len(self.region.exit_rows), np.bool_)
        attains[exits] = self._swept(following)[2]
        return attains

    def _swept(self, following: Sequence[Outputs]) -> tuple[Numerators, Array, Bools]:
        """The inputs, and `_best` of them. The latest are kept, since a policy asks for them again."""
        latest = self._workspace.latest
        if latest is None or latest[0] is not self or latest[1] is not following:
            inputs = self._inputs(following)
            found = inputs, *self._best(self._workspace.terms(self)[1], inputs)
            latest = self._workspace.latest = self, following, found
        return latest[2]

    def _inputs(self, following: Sequence[Outputs]) -> Numerators:
        """A reward is the coefficient of the number 1, which follows the inputs."""
        one = () if self._objective.reward is None else (Rationals.one,)
        return self._joined([Rationals.constants, *following, *one])

    def _joined(self, vectors: Sequence[Outputs]) -> Numerators:
        return joined(vectors, as_limbs=self._workspace.largest_sum is not None)

    def find_terms(self) -> tuple[Ints, Sums]:
        exits, terms = self._terms()
        coefficients = self._workspace.typed(self._workspace.coefficients.listed)
        return exits, terms._replace(coefficient=coefficients[terms.coefficient])

    def _best(self, terms: Sums, inputs: Numerators) -> tuple[Array, Bools]:
        return best_numerators(terms, inputs, self._workspace.largest_sum, self._objective.maximize)


class HubSweep(ExactSweep):
    """The hub is the last node. It is worth the mean of the others, so a second sum follows the sweep."""

    def __init__(self, region: Region, views: Sequence[View], workspace: Workspace) -> None:
        super().__init__(region, views, workspace)
        self._mean = self.inputs + self.count
        is_constant = (self.stop[:-1] == self.stop[0]).all()
        self.stop[-1] = self.stop[0] if is_constant else self._mean
        self.count += not is_constant

    def outputs(self, following: Sequence[Outputs], picked: Ints | None) -> Numerators:
        if picked is None:
            picked = ints(self.inputs + np.arange(self.count))
        if self._mean not in picked:
            return super().outputs(following, picked)
        drawn, others, typed = self.stop[:-1], picked[:-1], self._workspace.typed
        items = distinct(np.concatenate([others, drawn]), self._mean)
        known, size = super().outputs(following, items), len(drawn)
        first_term = ints(np.append(np.arange(len(picked)), len(others) + size))
        source = ints(np.searchsorted(items, np.concatenate([others, drawn])))
        coefficient = np.repeat(typed([size, 1]), [len(others), size])
        sums = Sums(ints(np.arange(len(picked) + 1)), first_term, source, coefficient)
        # These coefficients add up to the size, which may be more than those of any row.
        largest_sum = self._workspace.largest_sum and max(self._workspace.largest_sum, size)
        return self._over(best_numerators(sums, self._joined([known]), largest_sum, True)[0], known, size)
