"""The *gap* of each choice: how much playing it once adds to the least risk. In chances of success, that is V − Q.

An exact gap may have thousands of digits, and there may be millions. So only the nearest float of each is kept.
Rounding keeps their order, except that it makes some equal, and those few are worked out again when they matter.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ltlcert.base import progress
from ltlcert.base.arrays import Array, Bools, Floats, Ints, distinct, gather, ints, marked, objects, owners, where
from ltlcert.checking.shields.points import FIRST_OPEN, Points
from ltlcert.native.iteration import EPSILON
from ltlcert.product.domain.arithmetic import Arithmetic
from ltlcert.product.domain.numerators import Numerators, numerators_of
from ltlcert.product.objective import Objective
from ltlcert.product.solved import SolvedProduct

# The long sums of only so many points are held at a time.
_BATCH = 500


class _Sums(NamedTuple):
    """Some points' `choices`. The risk of each is a sum over `entries`, of a chance times the risk at its `source`."""

    choices: Ints
    first_choice: Ints
    first_entry: Ints
    entries: Ints
    source: Ints

    def of_points(self, places: Ints) -> "_Sums":
        first_choice, choices = gather(self.first_choice, places)
        first_entry, entries = gather(self.first_entry, choices)
        return _Sums(self.choices[choices], first_choice, first_entry, self.entries[entries], self.source[entries])

    def best_and_own(self, terms: Array) -> tuple[Array, Array]:
        """For each choice, the risk of its point and its own, given a term for each entry."""
        own = np.add.reduceat(terms, self.first_entry[:-1])
        return np.minimum.reduceat(own, self.first_choice[:-1])[owners(self.first_choice)], own


class Gaps:
    """`floats` has a number for each choice. With exact `numbers`, it is 0 only if the gap is.

    With enclosures the gaps are those of the upper bounds. They need no proof, since no guarantee rests on them.
    """

    def __init__(self, points: Points, solved: SolvedProduct, numbers: Arithmetic) -> None:
        self._points, self._solved, self._numbers, self._model = points, solved, numbers, points.product.model
        self.floats, self._everywhere = np.empty(len(points.row)), ints(np.arange(len(points.state)))
        if numbers.is_exact:
            for choices, gaps in self._exact(self._everywhere):
                self.floats[choices] = _nearest(gaps)
        else:
            for choices, estimates, rounding in self._estimates():
                self.floats[choices] = np.where(estimates > rounding, estimates, 0)

    def split_near_ties(self) -> None:
        """Of the gaps that rounding hides, leave at 0 only those that the solver proves optimal, in more digits.

        A policy that can give up 10⁻²⁰ of its risk again and again is lost in the end.
        """
        is_optimal, first = _optimal_choices(self._points, self._numbers), self._points.first_choice
        # The solver need not name a row where none helps, and a shield must allow one.
        is_optimal |= (self.floats == 0) & ~np.logical_or.reduceat(is_optimal, first[:-1])[owners(first)]
        for choices, gaps, rounding in self._estimates():
            self.floats[choices] = np.where(is_optimal[choices], 0, np.maximum(gaps, rounding))

    def exact(self, choices: Ints) -> Array:
        """The gaps of these rising choices, as rationals."""
        points, is_wanted = self._points, marked(len(self.floats), choices)
        batches = self._exact(distinct(points.points_of(choices), len(points.state)))
        return np.concatenate([objects([]), *(gaps.take(where(is_wanted[batch])) for batch, gaps in batches)])

    def _exact(self, members: Ints) -> Iterator[tuple[Ints, Numerators]]:
        """The choices of these rising points and their gaps, a batch at a time."""
        chances = numerators_of(objects(self._model.probabilities))
        for whole, values in self._by_stage(members):
            places = ints(np.arange(len(whole.first_choice) - 1))
            for start in range(0, len(places), _BATCH):
                sums = whole.of_points(places[start : start + _BATCH])
                used = distinct(sums.source, len(values))
                inputs = numerators_of(values[used])
                factors = chances.listed[self._model.probability_id[sums.entries]]
                best, own = sums.best_and_own(factors * inputs.listed[used.searchsorted(sums.source)])
                yield sums.choices, Numerators(own - best, inputs.denominator * chances.denominator, are_whole=False)

    def _estimates(self) -> Iterator[tuple[Ints, Floats, Floats]]:
        """Each stage's choices, their gaps in floats, and by how much equal sums may be rounded differently."""
        for sums, values in self._by_stage(self._everywhere):
            best, own = sums.best_and_own(self._model.chances[sums.entries] * values[sums.source, 1])
            yield sums.choices, own - best, (self._model.longest_row + 2) * EPSILON * best

    def _by_stage(self, members: Ints) -> Iterator[tuple[_Sums, Array]]:
        """The sums of these rising points, and the values that they read, a stage at a time."""
        first = members.searchsorted(self._points.first_point)
        stages = where(np.diff(first) > 0).tolist()
        for stage in progress.track(stages, "comparing the actions", len(stages)):
            yield self._sums(members[first[stage] : first[stage + 1]])

    def _sums(self, members: Ints) -> tuple[_Sums, Array]:
        points, model = self._points, self._model
        first_choice, choices = gather(points.first_choice, members)
        first_entry, entries = gather(model.first_entry, points.row[choices])
        following = points.following[choices][owners(first_entry)]
        # The values begin with 0 and 1, which are those of the stages MET and LOST.
        source, vectors, count = following.copy(), [self._numbers.constants], FIRST_OPEN
        for stage in distinct(following[following >= FIRST_OPEN], len(points.stages)).tolist():
            onward = where(following == stage)
            targets = model.target[entries[onward]]
            states = distinct(targets, model.state_count)
            source[onward] = count + states.searchsorted(targets)
            vectors.append(self._solved.numbers_at(points.product.layer[points.stages[stage]], states))
            count += len(states)
        return _Sums(choices, first_choice, first_entry, entries, source), np.concatenate(vectors)


def _optimal_choices(points: Points, numbers: Arithmetic) -> Bools:
    product, is_optimal = points.product, np.zeros(len(points.row), np.bool_)
    policies = SolvedProduct(product, numbers, Objective(maximize=False), with_rows=True).layer_policies()
    for stage in range(FIRST_OPEN, len(points.stages)):
        own = product.layer[points.stages[stage]]
        # The entrances of a cycle come just after its layer, one for each copy of the model.
        layer = product.following[own][0] if product.shapes[own].region.is_entrance else own
        found, region, choices = policies[layer].rows, product.shapes[layer].region, points.choices(stage)
        waits = [] if found.waits is None else [where(found.waits)]
        rows = np.concatenate([region.exit_rows[found.exits], *waits])
        if region.copies:
            rows = region.copies.origin[
                rows[region.mdp.row_state[rows] // product.model.state_count == own - layer - 1]
            ]
        is_optimal[choices] = np.isin(points.row[choices], rows)
    return is_optimal


def _nearest(gaps: Numerators) -> Floats:
    """The nearest float to each gap, but never 0 for a positive one."""
    floats, positive, below = np.zeros(len(gaps)), where(gaps.listed != 0), int(gaps.denominator)
    quotients = [int(gap.numerator) / (int(gap.denominator) * below) for gap in gaps.listed[positive].tolist()]
    floats[positive] = np.maximum(quotients, math.ulp(0))
    return floats
