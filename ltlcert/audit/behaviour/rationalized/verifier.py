"""From matrices in floats to models in rationals, and the exact checks of those."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction

from flint import fmpq

from ltlcert.audit.behaviour.rationalized.result import (
    ChangedRow,
    Shortfall,
    changes,
    differing_rows,
    is_bounded,
    least_share,
)
from ltlcert.audit.behaviour.rationalized.search.evaluation import Evaluator
from ltlcert.audit.behaviour.rationalized.search.matrices import (
    Matrix,
    changed_rows,
    line_of,
    matrix_of,
    mixed,
    with_line,
)
from ltlcert.base.numbers import ZERO, exact, simplest_between
from ltlcert.model.model import Model

_OVERSHOOTS = (1, 1 + 1e-5, 1.001, 1.01, 1.05)
_TOLERANCES = (1e-5, 1e-9, 1e-13)
_MOST_TRIES = 150
# Each row's exact share takes two exact solves, so only the rows that explain most get one.
_MOST_EXACT_SHARES = 8
# Short fractions read well, but many different denominators make an exact solve slow.
_MOST_SHORT_ROWS = 32


@dataclass(frozen=True)
class Verifier:
    """`shortfalls_in` solves a model exactly, and the agent `needs` this share of each optimum."""

    evaluator: Evaluator
    shortfalls_in: Callable[[Model], list[Shortfall]]
    needs: Fraction

    def first_verified(self, matrices: Iterable[Matrix]) -> Model | None:
        models = (believed for matrix in matrices for believed in self._rounded(matrix))
        return next(filter(self.verifies, itertools.islice(models, _MOST_TRIES)), None)

    def verifies(self, believed: Model) -> bool:
        return is_bounded(self.shortfalls_in(believed), self.needs)

    def explained(self, believed: Model) -> tuple[Model, tuple[ChangedRow, ...]]:
        """The verified model without rows that turn out not to be needed, and its rows. The most needed is first."""
        evaluator, model, matrix = self.evaluator, self.evaluator.model, matrix_of(believed)
        near = evaluator.standing(matrix, evaluator.origin)

        def rough_share_without(row: int) -> float:
            return evaluator.standing(with_line(matrix, row, *line_of(evaluator.true, row)), near).share

        rows = sorted(differing_rows(model, believed), key=rough_share_without)
        shares = {}
        for row in rows[:_MOST_EXACT_SHARES]:
            without = believed.with_rows({row: dict(model.entries(row))})
            if is_bounded(shortfalls := self.shortfalls_in(without), self.needs):
                return self.explained(without)
            shares[row] = least_share(shortfalls)
        rows[: len(shares)] = sorted(shares, key=shares.__getitem__)
        moved = [changes(model, believed, [row]) for row in rows]
        listed = zip(rows, moved, strict=True)
        return believed, tuple(ChangedRow(*entries[0][:2], shares.get(row), entries) for row, entries in listed)

    def _rounded(self, matrix: Matrix) -> Iterator[Model]:
        """Rational models near the matrix that still seem to be enough.

        The matrix may only just work, so some of them go a little further from the true one.
        """
        evaluator, model = self.evaluator, self.evaluator.model
        rows = changed_rows(matrix, evaluator.true)
        is_short = len(rows) <= _MOST_SHORT_ROWS
        for overshoot in _OVERSHOOTS:
            pushed = mixed(evaluator.true, matrix, overshoot)
            for tolerance in _TOLERANCES:
                believed = model.with_rows({row: _rounded_row(model, row, pushed, tolerance, is_short) for row in rows})
                if evaluator.standing(matrix_of(believed), evaluator.origin).is_enough:
                    yield believed


def _rounded_row(model: Model, row: int, matrix: Matrix, tolerance: float, is_short: bool) -> dict[int, fmpq]:
    """The row in rationals. Unchanged entries stay exact, and one of the others fixes the sum.

    Those become decimals, or if `is_short` any short fraction that is very near.
    """
    true, margin, grid = dict(model.entries(row)), exact(tolerance / 10), round(1 / tolerance)
    rounded, moved = {}, []
    for successor, chance in zip(*(items.tolist() for items in line_of(matrix, row)), strict=True):
        value = fmpq(*chance.as_integer_ratio())
        if abs(value - true.get(successor, ZERO)) <= margin:
            rounded[successor] = true.get(successor, ZERO)
        elif value > margin:
            rounded[successor] = fmpq(round(chance * grid), grid)
            if is_short and (simple := simplest_between(value - margin, value + margin)).q ** 2 * margin < fmpq(1, 10):
                rounded[successor] = simple
            moved += [successor] if chance > 1e-3 else []
    largest = max(moved or rounded, key=rounded.__getitem__)
    rounded[largest] += 1 - sum(rounded.values(), ZERO)
    return rounded
