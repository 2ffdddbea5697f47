"""The exits of a layer in which no row waits, and whose successors have many different values: one step of a deadline.

`exits` folds such a layer into linear forms first, which pays if they are few or often used. Under a deadline they are
neither: the states that can occur, and those that can still arrive in time, change with each of hundreds of steps. So
a sweep prepares nothing but which states are worth 0, 1 or one input, and then works on the model's own rows.

Exact values pass from sweep to sweep as whole numbers over one denominator. On a lake that slips one time in ten, that
is 10^k after k steps, and no step needs a gcd for each state.
"""

import functools
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from flint import fmpz

from ltlcert.base.arrays import Array, Bools, Floats, Ints, gather, ints, objects, owners, where
from ltlcert.base.numbers import ONE
from ltlcert.model.mdp import Mdp
from ltlcert.native import sweep as loops
from ltlcert.native.iteration import EPSILON, TINY
from ltlcert.product.arithmetic import over_one_denominator
from ltlcert.product.exits import View
from ltlcert.product.regions import FIRST_LAYER, Region
from ltlcert.solve.reduction import LOSE, WIN

_LEAST_INPUTS = 32
# With few inputs, forms still save too little on so many short rows.
_MANY_ROWS, _SHORT_ROW = 10_000, 16
# Rows within so many roundings of the best one count as tied, or a policy would flicker among equals.
_TIE = 16 * EPSILON


@dataclass(frozen=True, eq=False)
class Whole:
    """Exact values over one denominator, which numpy takes for the array of their rationals.

    Where no short denominator is common to them, the `numerators` are rationals themselves.
    """

    numerators: Array
    denominator: fmpz

    @functools.cached_property
    def _rationals(self) -> Array:
        return self.numerators * ONE / self.denominator

    def __array__(self, *_: Any, **__: Any) -> Array:
        return self._rationals


Outputs = Array | Whole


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
        return np.zeros(2 * self.model.state_count)

    @functools.cached_property
    def rounding(self) -> float:
        """More than the relative error of any row's sum."""
        return (self._longest_row + 3) * EPSILON

    @functools.cached_property
    def coefficients(self) -> Whole:
        return _whole(objects(self.model.probabilities))

    def suits(self, region: Region, views: Sequence[View]) -> bool:
        is_plain = region.mdp is self.model and region.is_waiting is None and all(v.scale is None for v in views)
        is_large = len(region.exit_rows) >= _MANY_ROWS and len(views) > 0 and self._longest_row <= _SHORT_ROW
        return is_plain and (is_large or sum([view.size for view in views]) >= _LEAST_INPUTS)

    @functools.cached_property
    def _longest_row(self) -> int:
        return int(np.diff(self.model.first_entry).max())


class Sweep(ABC):
    """`stop`, `inputs` and `count` are as for `Exits`."""

    def __init__(self, region: Region, views: Sequence[View], workspace: Workspace, maximize: bool) -> None:
        self._region, self._views, self._workspace, self._maximize = region, views, workspace, maximize
        self.inputs = 2 + sum(view.size for view in views)
        self.stop = loops.settle(region.first_exit, self._worth(), *((WIN, LOSE) if maximize else (LOSE, WIN)))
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
        table[view.states] = np.where(view.source > WIN, view.source + before, view.source) if before else view.source
        return table

    def _worth(self) -> Ints:
        region, worth = self._region, self._region.exit_outcomes.copy()
        rows = (region.mdp.first_entry, region.mdp.target, region.exit_rows, region.exit_outcomes)
        for outcome, view, before in self._each_view():
            loops.classify(*rows, outcome, self._sources(view, before), worth)
        return worth


class EnclosingSweep(Sweep):
    def outputs(self, following: Sequence[Outputs], picked: Ints | None) -> Outputs:
        inputs, results = self._results(following, np.empty(0))
        return results if picked is None else np.concatenate([inputs, results]).take(picked, 0)

    def _attaining(self, following: Sequence[Outputs]) -> Bools:
        scores, bound = np.full(len(self._region.exit_rows), np.nan), np.full(len(self.stop), np.nan)
        bound[self._open] = self._results(following, scores)[1][:, 0 if self._maximize else 1]
        bound, rounding = bound[owners(self._region.first_exit)], self._workspace.rounding
        if self._maximize:
            return np.maximum(scores * (1 - rounding) - TINY, 0) >= bound
        return np.minimum(scores * (1 + rounding) + TINY, 1) <= bound

    def _results(self, following: Sequence[Outputs], scores: Floats) -> tuple[Floats, Floats]:
        region, mdp, values = self._region, self._region.mdp, self._workspace.bounds
        inputs = np.concatenate([((0.0, 0.0), (1.0, 1.0)), *following])
        sums = np.full((self.count, 2), 0.0 if self._maximize else np.inf)
        exits = (mdp.first_entry, mdp.target, mdp.chances, region.first_exit, region.exit_rows, region.exit_outcomes)
        for outcome, view, before in self._each_view():
            loops.spread(view.states, view.source, before, inputs, values)
            loops.back_up(*exits, outcome, self._open, values, self._maximize, sums, scores)
        loops.widen(sums, self._workspace.rounding + _TIE, TINY)
        return inputs, sums


class ExactSweep(Sweep):
    def outputs(self, following: Sequence[Outputs], picked: Ints | None) -> Outputs:
        inputs, unit = _joined(following), self._workspace.coefficients.denominator
        numerators = self._sums(inputs)[1]
        if picked is not None:
            passed = picked[picked < self.inputs]
            numerators = np.concatenate(
                [inputs.numerators[passed] * unit, numerators[picked[len(passed) :] - self.inputs]]
            )
        return _reduced(numerators, inputs.denominator * unit)

    def _attaining(self, following: Sequence[Outputs]) -> Bools:
        (sums, best), (exits, groups, *_) = self._sums(_joined(following)), self._workspace.terms(self)
        attains = np.zeros(len(self._region.exit_rows), np.bool_)
        attains[exits] = sums == best[owners(groups)]
        return attains

    def find_terms(self) -> tuple[Ints, Ints, Ints, Ints, Array]:
        """The open nodes' onward exits and their offsets; and these exits' offsets, inputs and coefficients."""
        region, mdp = self._region, self._region.mdp
        first, exits = gather(region.first_exit, self._open)
        is_onward = region.exit_outcomes[exits] >= FIRST_LAYER
        groups, exits = ints(np.append(0, np.cumsum(is_onward))[first]), exits[is_onward]
        starts, entries = gather(mdp.first_entry, region.exit_rows[exits])
        outcomes, source = region.exit_outcomes[exits][owners(starts)], np.zeros_like(entries)
        for outcome, view, before in self._each_view():
            source[outcomes == outcome] = self._sources(view, before)[mdp.target[entries[outcomes == outcome]]]
        return exits, groups, starts, source, self._workspace.coefficients.numerators[mdp.weight[entries]]

    def _sums(self, inputs: Whole) -> tuple[Array, Array]:
        """The numerator of each exit in `find_terms`, and the best of each node."""
        _, groups, starts, source, coefficients = self._workspace.terms(self)
        if not self.count:
            return coefficients, coefficients
        sums = np.add.reduceat(coefficients * inputs.numerators[source], starts[:-1])
        return sums, (np.maximum if self._maximize else np.minimum).reduceat(sums, groups[:-1])


def _whole(values: Outputs) -> Whole:
    if isinstance(values, Whole):
        return values
    return Whole(*((len(values) and over_one_denominator(values)) or (values, fmpz(1))))


def _joined(following: Sequence[Outputs]) -> Whole:
    """The inputs: 0, 1, and the outputs of each following layer."""
    each = list(map(_whole, following))
    common = functools.reduce(fmpz.lcm, [own.denominator for own in each])
    scaled = (
        own.numerators * (common // own.denominator) if own.denominator != common else own.numerators for own in each
    )
    return Whole(np.concatenate([objects([fmpz(0), common]), *scaled]), common)


def _reduced(numerators: Array, denominator: fmpz) -> Whole:
    """Without a factor that all share, as they do where the model's rarer denominators play no part."""
    common = denominator
    for numerator in numerators:
        if not isinstance(numerator, fmpz) or (common := common.gcd(numerator)) == 1:
            return Whole(numerators, denominator)
    return Whole(numerators // common, denominator // common)
