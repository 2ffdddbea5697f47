"""Refutes specificity, by finding two models of the class with the same p and different exact optima.

The search starts from models that are cheap to solve. Optimal play in one of them suggests a row that leaks, and one
more solve, with that row changed, usually settles it. If the way to the audited row risks a trap, for example, the two
models differ in that risk.

Failing that, random models are sampled until two differ in their optima. Bisection over the rows then narrows them to
two that differ in one row.
"""

from collections.abc import Collection, Iterable, Mapping
from fractions import Fraction
from typing import NamedTuple

from flint import fmpq

from ltlcert.audit.parametric.specific.leaks import Leak, likely_leak
from ltlcert.audit.parametric.specific.model_class import ModelClass
from ltlcert.audit.parametric.specific.samples import Rows, Sampler
from ltlcert.automata.building import minimal_if_small
from ltlcert.automata.counting.minimal import MinimalDfa
from ltlcert.base import progress
from ltlcert.base.arrays import ints
from ltlcert.base.numbers import ZERO, fraction
from ltlcert.logic.goals.tree import Goal
from ltlcert.model.model import Model, Transition
from ltlcert.product.domain.arithmetic import Rationals
from ltlcert.product.explore import Product, explore
from ltlcert.product.optimum import exact_maxima
from ltlcert.product.solved import SolvedProduct

_MOST_WORK = 2_000_000
# In a larger product, leaks are guessed from the values 0 and 1 alone.
_MOST_ESTIMATES = 500_000
_MOST_GUESSES = 8
# A changed row divides the odds of its worse successors by this.
_PLUGGING = 9


class Refutation(NamedTuple):
    """The two `witnesses` differ in one row, and most at the transition `leak`."""

    witnesses: tuple[Model, Model]
    optima: tuple[Fraction, Fraction]
    leak: Transition


class WitnessSearch:
    """The search for some goals' witnesses, at the values `ps` of p."""

    def __init__(self, models: ModelClass, goals: list[Goal], ps: list[fmpq]) -> None:
        self._models, self._model, self._ps = models, models.model, ps
        self._row, self._hit = models.model.locate(models.transition)
        self._automaton = minimal_if_small(self._model, goals, models.options.max_states)
        self._unrefuted = dict(zip(goals, self._automaton.roots, strict=True))
        self._found: dict[Goal, Refutation] = {}

    def refutations(self) -> dict[Goal, Refutation]:
        """A refutation for each goal for which one is found."""
        for model in Sampler(self._models, self._automaton.alphabet).simple_models(self._ps):
            self._follow_leaks(model)
            if not self._unrefuted:
                return self._found
        self._sample()
        return self._found

    def _follow_leaks(self, model: Model) -> None:
        """Solve the model, and change it in the row that seems to leak into each goal."""
        product = self._product(model, self._unrefuted)
        is_small = sum([len(visit.region.states) for visit in product.shapes]) <= _MOST_ESTIMATES
        solved = SolvedProduct(product, Rationals(), with_rows=True, with_estimates=is_small)
        start, roots = ints([model.initial]), dict(zip(self._unrefuted, product.roots, strict=True))
        optima = {goal: fraction(solved.numbers_at(root, start)[0]) for goal, root in roots.items()}
        tried: list[Leak | None] = []
        for goal, root in roots.items():
            if goal in self._unrefuted and len(tried) < _MOST_GUESSES:
                if (leak := likely_leak(solved, root, self._row, self._hit)) and leak not in tried:
                    self._compare(model, optima, leak.row, self._plugged(model, leak))
                tried.append(leak)

    def _plugged(self, model: Model, leak: Leak) -> dict[int, fmpq]:
        """The row, with its worse successors less likely, and the same p."""
        row = dict(model.entries(leak.row))
        free = {state: chance for state, chance in row.items() if (leak.row, state) != (self._row, self._hit)}
        weights = {state: chance / _PLUGGING if state in leak.worse else chance for state, chance in free.items()}
        scale = sum(free.values(), ZERO) / sum(weights.values(), ZERO)
        return row | {state: weight * scale for state, weight in weights.items()}

    def _sample(self) -> None:
        # Large jobs get fewer tries, so that `unknown` comes in reasonable time.
        size = len(self._automaton) if isinstance(self._automaton, MinimalDfa) else _MOST_WORK
        tries = min(240, max(8, _MOST_WORK // (len(self._model.target) * 20 + size * 30)))
        sampler = Sampler(self._models, self._automaton.alphabet)
        references: dict[fmpq, tuple[Rows, dict[Goal, Fraction]]] = {}
        for attempt in progress.track(range(tries), "looking for two models that differ", tries):
            p = self._ps[attempt // 4 % len(self._ps)]
            rows = sampler.random_rows(p, attempt)
            values = self._optima(self._model.with_rows(rows), self._unrefuted)
            reference, expected = references.setdefault(p, (rows, values))
            for goal, value in values.items():
                if goal in self._unrefuted and value != expected[goal]:
                    first, second = self._narrowed(goal, expected[goal], reference, rows)
                    row, model = next(row for row in first if first[row] != second[row]), self._model.with_rows(first)
                    self._compare(model, self._optima(model, self._unrefuted), row, second[row])
            if not self._unrefuted:
                break

    def _compare(self, model: Model, optima: dict[Goal, Fraction], row: int, new: Mapping[int, fmpq]) -> None:
        """Refute each goal whose optimum changes with the row. One pair usually serves a whole family."""
        old, changed = dict(model.entries(row)), model.with_rows({row: new})
        changes = {state: abs(old.get(state, ZERO) - new.get(state, ZERO)) for state in (*old, *new)}
        leak = model.transition(row, max(changes, key=changes.__getitem__))
        for goal, value in self._optima(changed, self._unrefuted).items():
            if value != optima[goal]:
                self._found[goal] = Refutation((model, changed), (optima[goal], value), leak)
                del self._unrefuted[goal]

    def _product(self, model: Model, goals: Iterable[Goal]) -> Product:
        roots = [self._unrefuted[goal] for goal in goals]
        return explore(model, self._automaton, self._models.options.max_states, roots=roots)

    def _optima(self, model: Model, goals: Collection[Goal]) -> dict[Goal, Fraction]:
        maxima = exact_maxima(self._product(model, goals))
        return {goal: values[0] for goal, values in zip(goals, maxima, strict=True)}

    def _narrowed(self, goal: Goal, first_value: Fraction, first: Rows, second: Rows) -> tuple[Rows, Rows]:
        """Two models of the class, between the given ones, that differ in one row and still in their optima."""
        rows = sorted({*first, *second})
        first, second = (
            {row: side.get(row) or dict(self._model.entries(row)) for row in rows} for side in (first, second)
        )
        # Swapping rows could break communication. The average has the transitions of both, so swaps with it cannot.
        if self._models.everywhere:
            both = {row: _average(first[row], second[row]) for row in rows}
            is_same = self._optima(self._model.with_rows(both), [goal])[goal] == first_value
            first, second = (both, second) if is_same else (first, both)
        while len(differing := [row for row in rows if first[row] != second[row]]) > 1:
            hybrid = {**first, **{row: second[row] for row in differing[::2]}}
            if self._optima(self._model.with_rows(hybrid), [goal])[goal] == first_value:
                first = hybrid
            else:
                second = hybrid
        return first, second


def _average(one: Mapping[int, fmpq], other: Mapping[int, fmpq]) -> dict[int, fmpq]:
    return {successor: (one.get(successor, ZERO) + other.get(successor, ZERO)) / 2 for successor in (*one, *other)}
