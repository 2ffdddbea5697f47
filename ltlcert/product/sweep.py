"""The exits of a layer in which no row waits, and whose successors have many different values: one step of a deadline.

`exits` folds such a layer into linear forms first, which pays if they are few or often used. Under a deadline they are
neither: the states that can occur, and those that can still arrive in time, change with each of hundreds of steps. So
a sweep prepares nothing but which states are worth 0, 1 or one input, and then works on the model's own rows.
Exact values pass from sweep to sweep as a `Whole`.
"""

import functools
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ltlcert.base.arrays import Array, Bools, Floats, Ints, gather, objects, offsets, owners, where
from ltlcert.model.mdp import Mdp
from ltlcert.native import sweep as loops
from ltlcert.native.iteration import EPSILON, NEGLIGIBLE, TINY
from ltlcert.product.exits import View
from ltlcert.product.regions import FIRST_LAYER, Region
from ltlcert.product.whole import Outputs, Whole, joined, limb_count, whole
from ltlcert.solve.reduction import BOTTOM, TOP

_LARGEST_UNIT = 2**29
_LEAST_INPUTS = 32
# With few inputs, forms still save too little on so many short rows.
_MANY_ROWS, _SHORT_ROW = 10_000, 16
# Rows within so many roundings of the best one count as tied, or a policy would flicker among equals.
_TIE = 16 * EPSILON
# Far above any width that the solver counts as none, so that a value which has underflowed spoils no other.
_FLOOR = 1e10 * NEGLIGIBLE


class Workspace:
    """What the sweeps on one model share. A table by state is written before each use, and never cleared."""

    def __init__(self, model: Mdp) -> None:
        self.model = model
        self.terms = functools.lru_cache(4)(ExactSweep.find_terms)

    @functools.cached_property
    def sources(self) -> Ints:
        return np.zeros(self.model.state_count, np.int32)

    @functools.cached_property
    def bounds(self) -> Floats:
        return np.zeros(self.model.state_count)

    @functools.cached_property
    def rounding(self) -> float:
        """More than the relative error of any row's sum."""
        return (self.model.longest_row + 3) * EPSILON

    @functools.cached_property
    def coefficients(self) -> Whole:
        return whole(objects(self.model.probabilities))

    @functools.cached_property
    def fits_limbs(self) -> bool:
        return self.coefficients.is_whole and self.coefficients.denominator < _LARGEST_UNIT

    def typed(self, coefficients: Iterable[Any]) -> Array:
        return np.fromiter(map(int, coefficients), np.int64) if self.fits_limbs else objects(coefficients)

    def suits(self, region: Region, views: Sequence[View]) -> bool:
        is_plain = region.mdp is self.model and region.is_waiting is None and all(v.scale is None for v in views)
        is_large = len(region.exit_rows) >= _MANY_ROWS and len(views) > 0 and self.model.longest_row <= _SHORT_ROW
        return is_plain and (is_large or sum([view.size for view in views]) >= _LEAST_INPUTS)


class Sweep(ABC):
    """`stop`, `inputs` and `count` are as for `Exits`."""

    def __init__(self, region: Region, views: Sequence[View], workspace: Workspace, maximize: bool) -> None:
        self._region, self._views, self._workspace, self._maximize = region, views, workspace, maximize
        self.inputs = 2 + sum(view.size for view in views)
        self.stop = loops.settle(region.first_exit, self._worth(), *((TOP, BOTTOM) if maximize else (BOTTOM, TOP)))
        self._open = where(self.stop == loops.MIXED)
        self.count = len(self._open)
        self.stop[self._open] = self.inputs + np.arange(self.count)

    @abstractmethod
    def outputs(self, following: Sequence[Outputs], picked: Ints | None) -> Outputs:
        """The `picked` ones of the inputs and the results, or all the results."""

    @abstractmethod
    def _attaining(self, following: Sequence[Outputs]) -> Bools:
        """Which exits attain the result of their node."""

    def best_rows(self, following: Sequence[Outputs]) -> Bools:
        return self._attaining(following) | (self._worth() == self.stop[owners(self._region.first_exit)])

    def _each_view(self) -> Iterator[tuple[int, View, int]]:
        """With its outcome, and the number of outputs before its own."""
        before = 0
        for outcome, view in enumerate(self._views, FIRST_LAYER):
            yield outcome, view, before
            before += view.size

    def _sources(self, view: View, before: int) -> Ints:
        table = self._workspace.sources
        table.put(
            view.states, np.where(view.source > TOP, view.source + before, view.source) if before else view.source
        )
        return table

    def _worth(self) -> Ints:
        region, worth = self._region, self._region.exit_outcomes.copy()
        rows = (region.mdp.first_entry, region.mdp.target, region.exit_rows, region.exit_outcomes)
        for outcome, view, before in self._each_view():
            loops.classify(*rows, outcome, self._sources(view, before), worth)
        return worth


class EnclosingSweep(Sweep):
    """Only the upper bounds are summed. If every input is at least `share` of its own less the floor, so is any
    average of them, and the best or the worst of some averages. That gives the lower bounds.
    """

    def outputs(self, following: Sequence[Outputs], picked: Ints | None) -> Outputs:
        inputs, sums, share = self._sums(following, np.empty(0))
        results = self._enclosed(sums, share, _TIE)
        return results if picked is None else np.concatenate([inputs, results]).take(picked, 0)

    def _attaining(self, following: Sequence[Outputs]) -> Bools:
        scores, bound = np.full(len(self._region.exit_rows), -1.0), np.full(len(self.stop), np.nan)
        (_, sums, share), side = self._sums(following, scores), 0 if self._maximize else 1
        bound[self._open] = self._enclosed(sums, share, _TIE)[:, side]
        own, bound = self._enclosed(scores, share, 0)[:, side], bound[owners(self._region.first_exit)]
        return (scores >= 0) & (own >= bound if self._maximize else own <= bound)

    def _sums(self, following: Sequence[Outputs], scores: Floats) -> tuple[Floats, Floats, float]:
        region, mdp, values = self._region, self._region.mdp, self._workspace.bounds
        inputs = np.concatenate([((0.0, 0.0), (1.0, 1.0)), *following])
        sums, share = np.full(self.count, 0.0 if self._maximize else np.inf), 1.0
        exits = (mdp.first_entry, mdp.target, mdp.chances, region.first_exit, region.exit_rows, region.exit_outcomes)
        for outcome, view, before in self._each_view():
            share = min(share, loops.spread(view.states, view.source, before, inputs, _FLOOR, values))
            loops.back_up(*exits, outcome, self._open, values, self._maximize, sums, scores)
        return inputs, sums, share

    def _enclosed(self, sums: Floats, share: float, tie: float) -> Floats:
        # The share and the lower bound take seven more roundings, of half a unit each.
        slack = self._workspace.rounding + tie
        return loops.enclosed(sums, share * (1 - slack - 4 * EPSILON), _FLOOR, 1 + slack, TINY)


class Terms(NamedTuple):
    """Node i has the exits from `first_exit[i]`, and each exit a sum of coefficients times inputs."""

    first_exit: Ints
    first_term: Ints
    source: Ints
    coefficient: Array


class ExactSweep(Sweep):
    def outputs(self, following: Sequence[Outputs], picked: Ints | None) -> Outputs:
        inputs, unit = joined(following, as_limbs=self._workspace.fits_limbs), self._workspace.coefficients.denominator
        results = self._best(self._workspace.terms(self)[1], inputs)[0]
        if picked is not None:
            passed = picked[picked < self.inputs]
            each = np.arange(len(passed) + 1, dtype=np.int32)
            scaled = self._best(
                Terms(each, each, passed, np.repeat(self._workspace.typed([unit]), len(passed))), inputs
            )[0]
            results = np.concatenate([scaled, results[picked[len(passed) :] - self.inputs]])
        is_whole = inputs.is_whole and self._workspace.coefficients.is_whole
        return Whole(results, inputs.denominator * unit, is_whole=is_whole)

    def _attaining(self, following: Sequence[Outputs]) -> Bools:
        exits, terms = self._workspace.terms(self)
        attains = np.zeros(len(self._region.exit_rows), np.bool_)
        attains[exits] = self._best(terms, joined(following, as_limbs=self._workspace.fits_limbs))[1]
        return attains

    def find_terms(self) -> tuple[Ints, Terms]:
        """The onward exits of the nodes that have a result, and their terms."""
        region, mdp = self._region, self._region.mdp
        first, exits = gather(region.first_exit, self._open)
        is_onward = region.exit_outcomes[exits] >= FIRST_LAYER
        first, exits = offsets(is_onward)[first], exits[is_onward]
        starts, entries = gather(mdp.first_entry, region.exit_rows[exits])
        outcomes, source = region.exit_outcomes[exits][owners(starts)], np.zeros_like(entries)
        for outcome, view, before in self._each_view():
            source[outcomes == outcome] = self._sources(view, before)[mdp.target[entries[outcomes == outcome]]]
        coefficients = self._workspace.typed(self._workspace.coefficients.numerators)
        return exits, Terms(first, starts, source, coefficients[mdp.probability_id[entries]])

    def _best(self, terms: Terms, inputs: Whole) -> tuple[Array, Bools]:
        """The numerator of each node's best exit, as `Whole` takes them, and which exits attain it."""
        first_exit, first_term, source, coefficient = terms
        unit, attains = self._workspace.coefficients.denominator, np.zeros(len(first_term) - 1, np.bool_)
        if self._workspace.fits_limbs and inputs.is_whole:
            sums = np.empty((len(first_exit) - 1, limb_count(inputs.denominator * unit)), np.uint32)
            loops.best_sums(*terms, int(unit), inputs.limbs, self._maximize, sums, attains)
            return sums, attains
        if not len(attains):
            return objects([]), attains
        sums = np.add.reduceat(coefficient.astype(object) * inputs.numerators[source], first_term[:-1])
        best = (np.maximum if self._maximize else np.minimum).reduceat(sums, first_exit[:-1])
        return best, sums == best[owners(first_exit)]
