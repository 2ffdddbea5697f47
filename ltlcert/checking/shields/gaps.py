"""The *gap* V − Q of each choice: how much of the best chance of the goal is given up by playing it once.

An exact gap may have thousands of digits, and there may be millions. So only the nearest float of each is kept.
Rounding keeps their order, except that it makes some equal, and those few are worked out again when they matter.
"""

import math
from collections.abc import Iterator

import numpy as np

from ltlcert.base import progress
from ltlcert.base.arrays import Array, Floats, Ints, distinct, gather, ints, objects, owners, where
from ltlcert.checking.shields.points import FIRST_OPEN, Points
from ltlcert.native.iteration import EPSILON
from ltlcert.product.domain.arithmetic import Arithmetic
from ltlcert.product.domain.numerators import Numerators, joined, numerators_of
from ltlcert.product.solved import SolvedProduct


class Gaps:
    """`floats` has a number for each choice. With exact `numbers`, it is 0 only if the gap is.

    With enclosures the gaps are those of the lower bounds. They need no proof, since a guarantee rests on none.
    """

    def __init__(self, points: Points, solved: SolvedProduct, numbers: Arithmetic) -> None:
        self._points, self._solved, self._numbers = points, solved, numbers
        self._model = model = points.product.model
        if numbers.is_exact:
            chances = numerators_of(objects(model.probabilities))
            self._chances, self._unit = chances.listed, chances.denominator
        self.floats = np.empty(len(points.row))
        for stage, members in self._by_stage(ints(range(len(points.state)))):
            gaps = _nearest(self._exact(members)) if numbers.is_exact else self._estimated(members)
            self.floats[points.choices(stage)] = gaps

    def exact(self, choices: Ints) -> Array:
        """The gaps of these rising choices, as rationals."""
        points, found = self._points, [objects([])]
        members = distinct(points.points_of(choices), len(points.state))
        is_wanted = np.zeros(len(points.row), np.bool_)
        is_wanted[choices] = True
        for _, part in self._by_stage(members):
            found.append(np.asarray(self._exact(part).take(where(is_wanted[gather(points.first_choice, part)[1]]))))
        return np.concatenate(found)

    def _by_stage(self, members: Ints) -> Iterator[tuple[int, Ints]]:
        first = members.searchsorted(self._points.first_point)
        stages = where(np.diff(first) > 0).tolist()
        for stage in progress.track(stages, "comparing the actions", len(stages)):
            yield stage, members[first[stage] : first[stage + 1]]

    def _exact(self, members: Ints) -> Numerators:
        first_choice, first_entry, entries, source, vectors = self._successors(members)
        values = joined(vectors, as_limbs=False)
        terms = self._chances[self._model.probability_id[entries]] * values.listed[source]
        best, worth = _best_and_own(terms, first_choice, first_entry)
        return Numerators(best - worth, values.denominator * self._unit, are_whole=False)

    def _estimated(self, members: Ints) -> Floats:
        first_choice, first_entry, entries, source, vectors = self._successors(members)
        terms = self._model.chances[entries] * np.concatenate(vectors)[source, 0]
        best, worth = _best_and_own(terms, first_choice, first_entry)
        # Equal sums may be rounded differently.
        return np.where(best - worth > (self._model.longest_row + 2) * EPSILON * best, best - worth, 0)

    def _successors(self, members: Ints) -> tuple[Ints, Ints, Ints, Ints, list[Array]]:
        """The offsets of these points' choices and of their entries, the entries, and the values that those lead to.

        The values are in several vectors. Laid end to end, they have that of each entry at its `source`.
        """
        points, model = self._points, self._model
        first_choice, choices = gather(points.first_choice, members)
        first_entry, entries = gather(model.first_entry, points.row[choices])
        following = points.following[choices]
        source = np.repeat(following, np.diff(first_entry))
        following_of_entry, vectors, count = source.copy(), [self._numbers.constants], FIRST_OPEN
        for stage in np.unique(following[following >= FIRST_OPEN]).tolist():
            onward = where(following_of_entry == stage)
            targets = model.target[entries[onward]]
            states = distinct(targets, model.state_count)
            source[onward] = count + states.searchsorted(targets)
            vectors.append(self._solved.numbers_at(points.product.layer[points.stages[stage]], states))
            count += len(states)
        return first_choice, first_entry, entries, source, vectors


def _best_and_own(terms: Array, first_choice: Ints, first_entry: Ints) -> tuple[Array, Array]:
    """V and Q for each choice."""
    worth = np.add.reduceat(terms, first_entry[:-1])
    return np.maximum.reduceat(worth, first_choice[:-1])[owners(first_choice)], worth


def _nearest(gaps: Numerators) -> Floats:
    """The nearest float to each gap, but never 0 for a positive one."""
    floats, positive, below = np.zeros(len(gaps)), where(gaps.listed != 0), int(gaps.denominator)
    quotients = [int(gap.numerator) / (int(gap.denominator) * below) for gap in gaps.listed[positive].tolist()]
    floats[positive] = np.maximum(quotients, math.ulp(0))
    return floats
