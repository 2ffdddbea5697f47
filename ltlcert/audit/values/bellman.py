"""Bellman's equations, solved for the probabilities.

For each goal g, Q_g(s, a) = Σ_t P(t | s, a)·W_g(t), where W_g(t) = r_g(t) + γ·(1 - done_g(t))·max_b Q_g(t, b) is the
*backup* of t. So a row's values, one for each goal, are a mixture of its successors' backups, and the weights are its
probabilities.

For example, let the only goal be to enter the room, with γ = 1/2 and Q(hall, push) = 4/7 the best in the hall. The
backups are 1 for the room and 2/7 for the hall, and 4/7 = p + (1 - p)·2/7 gives p = 2/5.
"""

import functools
import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from flint import fmpq
from scipy.linalg import cho_factor, cho_solve

from ltlcert.audit.values.simplex import as_fractions, nearest_among_many, nearest_mixture, sensitivity
from ltlcert.audit.values.table import QTable
from ltlcert.base import progress
from ltlcert.base.arrays import Bools, Floats, Ints, ints, where
from ltlcert.base.numbers import approximate
from ltlcert.model.model import Model

NEVER_LEARNED = "its values were never learned"
AMBIGUOUS = "several distributions fit its values equally well"
ILL_CONDITIONED = "distributions far apart fit its values almost equally well"
CONTRADICTED = "its values fit no distribution over its candidates"

# A row is determined if neither the values' rounding nor an error the size of its residual moves it by more than these.
_MOST_BY_ROUNDING, _MOST_BY_RESIDUAL = 1e-3, 0.1
# Values from an iteration that was stopped are seldom more precise than this, whatever their type.
_CONVERGED = 1e-9
_COARSEST = 1e-4
_FEW_CANDIDATES = 32
# Values that clearly put more than this on other states contradict a row's candidates.
_LEAST_LEAK = 0.01
# A row is tried on so many states around its own, and fitted again with the likeliest few.
_RIVALS, _LIKELY_RIVALS = 1000, 8


class RowFit(NamedTuple):
    """`residual` is the largest error in an equation, if there is any. A row with a `reason` is not determined."""

    distribution: dict[int, fmpq]
    residual: float | None
    reason: str | None


class BellmanEquations:
    """The equations of all rows. Episodes end in the states `ending`, whatever the table has there."""

    def __init__(self, model: Model, table: QTable, discount: float, ending: Bools, *, is_open: bool) -> None:
        """If it `is_open`, any state may be a successor."""
        self._model, self._table, self._is_open = model, table, is_open
        self._is_done = table.done | ending[:, None]
        self._ending = ending
        self._backups = table.reward + discount * np.where(self._is_done, 0, table.best)
        self._scale = float(np.abs(self._backups).max()) or 1.0
        self._rounding = 4 * table.rounding * self._scale
        self.precision = max(self._rounding, _CONVERGED * self._scale)
        self._typical = np.nan_to_num(table.q).mean(axis=0)
        self._squares = np.square(self._backups).sum(axis=1)
        # A state's rows come one after another, and share their goals.
        self._of_goals = functools.lru_cache(2)(self._find_of_goals)

    def misfit(self, row: int) -> float:
        """The least sum of squared errors."""
        goals = ~self._is_done[self._model.row_state[row]]
        return float(np.square(self._solve(row, goals)[2]).sum())

    def fits(self) -> list[RowFit]:
        """A goal's episode does not go on from a state that ends it, so a learner may have left anything there.

        Those equations are left out, unless a row needs them and they hold in the rows that do not.
        """
        model, q = self._model, self._table.q
        rows = progress.track(range(model.row_count), "fitting rows", model.row_count)
        fits = [self._fit_if_learned(row) for row in rows]
        spare = self._is_done[model.row_state] & ~np.isnan(q) & ~self._ending[model.row_state, None]
        having = where(spare.any(axis=1)).tolist()
        needy = [row for row in having if fits[row].reason in (AMBIGUOUS, ILL_CONDITIONED)]
        witnesses = [row for row in having if needy and not fits[row].reason]
        if witnesses and all(
            self._residual(row, fits[row].distribution, spare[row]) <= self.precision for row in witnesses
        ):
            for row in needy:
                fits[row] = self._fit(row, ~np.isnan(q[row]))
        return fits

    def _fit_if_learned(self, row: int) -> RowFit:
        goals = ~self._is_done[self._model.row_state[row]]
        return self._fit(row, goals) if goals.any() and not self._is_untouched(row) else self._guess(row)

    def _residual(self, row: int, distribution: Mapping[int, fmpq], goals: Bools) -> float:
        mixture = np.array(list(map(approximate, distribution.values()))) @ self._backups[list(distribution)]
        return float(np.abs(mixture - self._table.q[row])[goals].max())

    def _is_untouched(self, row: int) -> bool:
        """Whether all goals have one value, as in a table that was just made, and no distribution gives it."""
        values = self._table.q[row]
        if len(values) < 2 or not (values == values[0]).all():
            return False
        return bool(np.abs(self._solve(row, np.ones(len(values), np.bool_))[2]).max() > self.precision)

    def _guess(self, row: int) -> RowFit:
        possible = self._model.successors(row)
        return RowFit(dict.fromkeys(possible, fmpq(1, len(possible))), None, NEVER_LEARNED)

    def _solve(self, row: int, goals: Bools) -> tuple[Ints, Floats, Floats]:
        """Some successors, their probabilities, and the error in each goal's equation."""
        values, successors = self._table.q[row][goals], ints(self._model.successors(row))
        if self._is_open:
            backups = self._of_goals(goals.tobytes())
            successors, weights = nearest_among_many(
                lambda states: backups[states] - values, backups.__matmul__, successors, self._rounding
            )
            return successors, weights, weights @ backups[successors] - values
        points = self._backups[successors][:, goals] - values
        weights = nearest_mixture(points)
        return successors, weights, weights @ points

    def _fit(self, row: int, goals: Bools) -> RowFit:
        successors, weights, errors = self._solve(row, goals)
        backups, values = self._backups[successors][:, goals], self._table.q[row][goals]
        # Each fitted probability hides a part of the noise.
        freedom = max(1, len(errors) + 1 - int(np.count_nonzero(weights)))
        noise = max(self._rounding, float(np.linalg.norm(errors)) / math.sqrt(freedom))
        weights[weights < min(_COARSEST, 4 * self._rounding / self._scale)] = 0
        factor = self._sensitivity(successors, weights, goals) if self._is_open else sensitivity(backups, weights)
        reason, tolerance = None, min(_COARSEST, max(4 * factor * noise, 1e-13))
        if factor * self._scale > 1e12:
            reason, weights = AMBIGUOUS, nearest_mixture(backups - values, evenly=True)
        elif factor * self.precision > _MOST_BY_ROUNDING or factor * noise > _MOST_BY_RESIDUAL:
            reason = ILL_CONDITIONED
        kept = weights > tolerance
        kept[weights.argmax()] = True
        fractions = as_fractions(weights[kept] / weights[kept].sum(), max(tolerance, _CONVERGED / 1000))
        distribution = {state: p for state, p in zip(successors[kept].tolist(), fractions, strict=True) if p}
        reason = reason or self._doubt(row, goals, successors[kept], errors)
        return RowFit(distribution, float(f"{self._residual(row, distribution, goals):.3g}"), reason)

    def _doubt(self, row: int, goals: Bools, used: Ints, errors: Floats) -> str | None:
        """Why the fit may owe more to the candidates than to the values. Even noise has a nearest mixture."""
        values, error = self._table.q[row][goals], float(np.linalg.norm(errors))
        is_exact, is_sure = np.abs(errors).max() <= self.precision, len(used) == 1
        if is_exact and not is_sure:
            return None
        if len(values) > 2:
            # The fit must do far better than one value for all goals, and than each goal's mean over the rows.
            allowed = min(values.std(), (values - self._typical[goals]).std()) * math.sqrt(len(values)) / 2
        else:
            allowed = float(np.linalg.norm(values)) / 100 if is_sure else math.inf
        if not is_exact and error > allowed:
            return CONTRADICTED
        rivals = self._rivals(row, goals, used, errors)
        if is_sure and len(rivals):
            # It has no probability to fit, so its values must tell its successor from the other states.
            apart = self._backups[rivals][:, goals] - self._backups[used[0]][goals]
            distances = np.linalg.norm(apart, axis=1)
            if distances.min() * _MOST_BY_ROUNDING <= self.precision:
                return AMBIGUOUS
            if (-apart @ errors / distances**2).max() > _MOST_BY_RESIDUAL:
                return CONTRADICTED
            if error / math.sqrt(len(values)) > _MOST_BY_RESIDUAL * distances.min():
                return ILL_CONDITIONED
        if is_exact:
            return None
        points = self._backups[np.append(used, rivals)][:, goals] - values
        weights = nearest_mixture(points)
        # With about as many successors as goals, anything would fit.
        is_far_better = 2 * np.count_nonzero(weights) <= len(values) and np.linalg.norm(weights @ points) < error / 4
        return CONTRADICTED if is_far_better and weights[len(used) :].sum() > _LEAST_LEAK else None

    def _rivals(self, row: int, goals: Bools, used: Ints, errors: Floats) -> Ints:
        """Of the states that the fit does not use, those nearest to it, and those that would most improve it."""
        first = max(0, min(int(self._model.row_state[row]) - _RIVALS // 2, len(self._backups) - _RIVALS))
        backups, squares = (array[first : first + _RIVALS] for array in (self._backups, self._squares))
        mixture, lacking = np.zeros((2, len(goals)))
        mixture[goals], lacking[goals] = self._table.q[row][goals] + errors, -errors
        squares = squares - np.square(backups[:, ~goals]).sum(axis=1) - 2 * (backups @ mixture) + mixture @ mixture
        gains = (backups @ lacking - mixture @ lacking) / np.sqrt(np.maximum(squares, self.precision**2))
        others = np.setdiff1d(np.arange(len(backups)), used - first, assume_unique=True)
        nearest, helpful = (others[np.argsort(x[others], kind="stable")[:_LIKELY_RIVALS]] for x in (squares, -gains))
        return ints(first + np.union1d(nearest, helpful))

    def _sensitivity(self, successors: Ints, weights: Floats, goals: Bools) -> float:
        """The sensitivity of a row among all states."""
        backups = self._of_goals(goals.tobytes())
        spread = np.zeros(len(backups))
        spread[successors] = weights
        if _FEW_CANDIDATES < len(backups) < 2 * backups.shape[1]:
            # By least squares, the direction in which the unused states lie at 1 and the others at 0.
            guess = cho_solve(self._factor(goals.tobytes()), 1.0 * (spread == 0), check_finite=False) @ backups
            if (factor := sensitivity(backups, spread, guess)) * self.precision <= _MOST_BY_ROUNDING:
                return factor
        return sensitivity(backups, spread)

    def _find_of_goals(self, mask: bytes) -> Floats:
        return np.compress(np.frombuffer(mask, np.bool_), self._backups, axis=1)

    @functools.cached_property
    def _factor(self) -> "functools._lru_cache_wrapper[tuple[Floats, bool]]":
        """For some goals, Cholesky's factor of the backups' Gram matrix, with a constant goal and a ridge added."""
        gram = self._backups @ self._backups.T + self._scale**2
        gram += 1e-13 * np.trace(gram) * np.eye(len(gram))

        @functools.lru_cache(2)
        def factor(mask: bytes) -> tuple[Floats, bool]:
            left_out = self._backups[:, ~np.frombuffer(mask, np.bool_)]
            return cho_factor(gram - left_out @ left_out.T, check_finite=False)

        return factor
