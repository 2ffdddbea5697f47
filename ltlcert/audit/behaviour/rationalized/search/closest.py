"""Searches, in floats, for the model nearest to the true one in which the agent achieves its share of every optimum.

Say the agent wades (0.5) where the ferry is better (0.9), and needs 0.9 of the optimum. Moving both probabilities by
0.164 is enough, since 0.664 > 0.9 * 0.736.

The search first scans mixtures of the true model with models in which actions make no difference. It then bisects on
the radius of a box around the true model, and climbs within each box. The problem is not convex, so the climbs start
from several points.
"""

import itertools
from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array

from ltlcert.audit.behaviour.rationalized.search.climbing import Climb, climb
from ltlcert.audit.behaviour.rationalized.search.evaluation import Evaluator, Standing
from ltlcert.audit.behaviour.rationalized.search.matrices import Matrix, mixed, row_gaps, towards
from ltlcert.audit.behaviour.rationalized.search.step import Limits
from ltlcert.base import progress

_RADIUS_TOLERANCE = 0.001
_SMALLEST_GAP = 3e-8


class ClosestSearch:
    """New transitions start out towards the `targets` only, so that the matrices stay sparse."""

    def __init__(self, evaluator: Evaluator, targets: list[int], seed: int) -> None:
        self._evaluator, self._true, self._rng = evaluator, evaluator.true, np.random.default_rng(seed)
        self._targets = targets
        self._uniform = towards(targets, np.full((self._true.shape[0], len(targets)), 1 / len(targets)), self._true)
        self._found: list[Matrix] = []
        self._best, self._gap = Climb(evaluator.origin), np.inf

    def candidates(self, at_least: float, portion: float) -> list[Matrix]:
        """Matrices that seem to rationalize the agent, the closest first. `at_least` is a proved bound on the gap."""
        with self._evaluator.budget(portion):
            for mixture in self._mixtures():
                self._offer(Climb(mixture))
                self._shrink()
                if self._gap <= _SMALLEST_GAP:
                    break
            if self._found or any(self._tries(start, 1) for start in self._starts(24)):
                self._bisect(at_least)
                self._escape(at_least)
        return self._found[::-1]

    def _shrink(self) -> None:
        """Where play can wait, a tiny change may do as well as a large one, and bisection would be slow to find it."""
        while self._gap > _SMALLEST_GAP:
            best = self._best.standing
            pulled = self._pulled(best.matrix, max(self._gap / 16, 0.8 * _SMALLEST_GAP))
            if not self._offer(Climb(self._evaluator.standing(pulled, best))):
                break

    def _bisect(self, low: float) -> None:
        while (high := self._gap) - low > _RADIUS_TOLERANCE * high + _SMALLEST_GAP:
            progress.report(f"looking for a model closer than {high:.4g}")
            radius, best = (low + high) / 2, self._best
            # What worked in the last box is nearly right in this one, so steps need be no longer than the difference.
            best = best._replace(trust=min(2, max(best.trust, (high - radius) / radius)))
            if not self._tries(best.standing.matrix, radius, best):
                is_far = radius < 0.8 * self._gap
                low = low if is_far and any(self._tries(start, radius) for start in self._starts(0)) else radius

    def _escape(self, at_least: float) -> None:
        """A climb can fail in a box that has a solution, so slightly smaller boxes are tried again while that pays."""
        before = np.inf
        while at_least + _SMALLEST_GAP < self._gap < (1 - _RADIUS_TOLERANCE) * before:
            before = self._gap
            for start in itertools.chain([self._best.standing.matrix], self._starts(6)):
                if self._tries(start, max(at_least, 0.99 * self._gap)):
                    self._bisect(max(at_least, 0.9 * self._gap))
                    break

    def _tries(self, start: Matrix, radius: float, earlier: Climb | None = None) -> bool:
        """Whether a climb from `start` finds a model within the radius. It takes over from the `earlier` one."""
        earlier = earlier or Climb(self._evaluator.origin)
        standing = self._evaluator.standing(self._pulled(start, radius), earlier.standing)
        reached = climb(self._evaluator, earlier._replace(standing=standing), Limits(self._true, radius))
        if self._offer(reached) or not self._found:
            return reached.standing.is_enough
        # It may still have found a good direction, in which a point is enough that is closer than the best so far.
        low, high = radius, self._gap
        for _ in range(5):
            middle, short = (low + high) / 2, reached.standing
            stretched = self._evaluator.standing(mixed(self._true, short.matrix, middle / radius), short)
            low, high = (low, middle) if self._offer(reached._replace(standing=stretched)) else (middle, high)
        return False

    def _offer(self, point: Climb) -> bool:
        """Whether the point is enough. It is kept if it is also the closest."""
        if point.standing.is_enough and (gap := row_gaps(point.standing.matrix, self._true).max()) < self._gap:
            self._best, self._gap = point, gap
            self._found.append(point.standing.matrix)
        return point.standing.is_enough

    def _pulled(self, matrix: Matrix, radius: float) -> Matrix:
        return mixed(self._true, matrix, radius / max(row_gaps(matrix, self._true).max(), radius))

    def _mixtures(self) -> Iterator[Standing]:
        model, evaluator = self._evaluator.model, self._evaluator
        shares = 1 / np.diff(model.first_row)[model.row_state]
        means = csr_array((shares, np.arange(model.row_count), model.first_row)) @ self._true
        for indifferent in (self._uniform, means[model.row_state].sorted_indices()):
            # The condition is not monotone in the weight, so this is a scan.
            matrices = (mixed(self._true, indifferent, weight) for weight in np.linspace(0.1, 1, 10))
            standings = (evaluator.standing(matrix, evaluator.origin) for matrix in matrices)
            if first := next((standing for standing in standings if standing.is_enough), None):
                yield first

    def _starts(self, restarts: int) -> Iterator[Matrix]:
        yield mixed(self._true, self._uniform, 0.01)
        for attempt in range(restarts):
            concentrations = np.full(len(self._targets), (0.2, 1.0)[attempt % 2])
            yield towards(self._targets, self._rng.dirichlet(concentrations, self._true.shape[0]), self._true)
