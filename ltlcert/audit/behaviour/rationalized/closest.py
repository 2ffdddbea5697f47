"""Searches, in floats, for the model nearest to the true one in which the agent achieves its share of every optimum.

Say the agent wades (0.5) where the ferry is better (0.9), and needs 0.9 of the optimum. Moving both probabilities by
0.164 is enough, since 0.664 > 0.9 * 0.736.

The search first scans mixtures of the true model with models in which actions make no difference. It then bisects on
the radius of a box around the true model, and climbs within each box. The problem is not convex, so the climbs start
from several points.
"""

from collections.abc import Iterable, Iterator

import numpy as np
from scipy.sparse import csr_array

from ltlcert.audit.behaviour.rationalized.climbing import Climb, climb
from ltlcert.audit.behaviour.rationalized.evaluation import Evaluator, Standing
from ltlcert.audit.behaviour.rationalized.matrices import Matrix, mixed, row_gaps, towards
from ltlcert.base import progress

_RADIUS_TOLERANCE = 0.004
_SMALLEST_GAP = 1e-7


class ClosestSearch:
    """New transitions start out towards the `targets` only, so that the matrices stay sparse."""

    def __init__(self, evaluator: Evaluator, targets: list[int], seed: int) -> None:
        self._evaluator, self._true, self._rng = evaluator, evaluator.true, np.random.default_rng(seed)
        self._targets = targets
        self._uniform = towards(targets, np.full((self._true.shape[0], len(targets)), 1 / len(targets)), self._true)
        self._found: list[Matrix] = []

    def candidates(self, at_least: float, portion: float) -> list[Matrix]:
        """Matrices that seem to rationalize the agent, the closest first. `at_least` is a proved bound on the gap."""
        with self._evaluator.budget(portion):
            best = None
            for mixture in self._mixtures():
                best = self._closer(best, Climb(mixture))
            if best := best or self._closer(None, self._first_within(1.0, self._starts(24))):
                best = self._bisect(best, at_least)
                # A slightly smaller box is tried from other points, to escape a local optimum.
                while closer := self._first_within(max(at_least, 0.97 * self._gap(best)), self._starts(6)):
                    if self._closer(best, closer) is best or self._gap(closer) < _SMALLEST_GAP:
                        break
                    best = self._bisect(closer, at_least)
        return self._found[::-1]

    def _bisect(self, best: Climb, low: float) -> Climb:
        while (high := self._gap(best)) - low > _RADIUS_TOLERANCE * high + _SMALLEST_GAP:
            progress.report(f"looking for a model closer than {high:.4g}")
            radius = (low + high) / 2
            start = self._evaluator.standing(self._pulled(best.standing.matrix, radius), best.standing)
            # What worked in the last box is nearly right in this one, so steps need be no longer than the difference.
            trust = min(2, max(best.trust, (high - radius) / radius))
            reached = climb(self._evaluator, Climb(start, best.rivals, trust), radius)
            if not reached.standing.is_enough:
                low = radius
                reached = self._stretched(reached, radius, high)
            best = self._closer(best, reached) or best
        return best

    def _stretched(self, short: Climb, radius: float, most: float) -> Climb | None:
        """A climb that fell short may have found a good direction: the nearest point along it that is enough."""
        found, low, standing = None, radius, short.standing
        for _ in range(4):
            middle = (low + most) / 2
            trial = self._evaluator.standing(mixed(self._true, standing.matrix, middle / radius), standing)
            if trial.is_enough:
                found, most = short._replace(standing=trial), middle
            else:
                low = middle
        return found

    def _closer(self, best: Climb | None, other: Climb | None) -> Climb | None:
        if other is None or (best is not None and self._gap(best) <= self._gap(other)):
            return best
        self._found.append(other.standing.matrix)
        return other

    def _gap(self, point: Climb) -> float:
        return float(row_gaps(point.standing.matrix, self._true).max())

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

    def _first_within(self, radius: float, starts: Iterable[Matrix]) -> Climb | None:
        evaluator = self._evaluator
        standings = (evaluator.standing(self._pulled(start, radius), evaluator.origin) for start in starts)
        climbs = (climb(evaluator, Climb(standing), radius) for standing in standings)
        return next((reached for reached in climbs if reached.standing.is_enough), None)
