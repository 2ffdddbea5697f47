"""The two kinds of number in which optimal values are proved: rationals, and pairs of floats that enclose them.

A vector of either is a numpy array, so one domain serves both engines.
"""

import functools
import itertools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from flint import fmpq, fmpz

from ltlcert.base.arrays import Array, Bools, Floats, Ints, gather, objects
from ltlcert.base.numbers import ONE, ZERO, enclose
from ltlcert.native.iteration import EPSILON, TINY
from ltlcert.product.domain.numerators import Numerators, Outputs, floats_of, over_one_denominator
from ltlcert.solve.problem import Problem, Solution

# From this many terms on, it pays to bring them to one denominator, so that adding needs no gcd.
_WORTH_WHOLE_NUMBERS = 48


@dataclass(frozen=True, eq=False)
class LinearForms:
    """Sums of terms, each a coefficient times an input. A sum that `is_plain` is one input as it stands."""

    first_term: Ints
    source: Ints
    coefficient: Array
    is_plain: Bools

    def select(self, chosen: Ints) -> "LinearForms":
        first, terms = gather(self.first_term, chosen)
        return LinearForms(first, self.source[terms], self.coefficient[terms], self.is_plain[chosen])

    @functools.cached_property
    def starts(self) -> Ints:
        return self.first_term[:-1]

    @functools.cached_property
    def longest(self) -> int:
        return int(np.diff(self.first_term).max())

    @functools.cached_property
    def listed(self) -> list[tuple[Any, int, list[tuple[Any, int]]]]:
        """Each form's first coefficient and input, and its other terms."""
        terms = list(zip(self.coefficient.tolist(), self.source.tolist(), strict=True))
        spans: Iterable[tuple[int, int]] = itertools.pairwise(self.first_term.tolist())
        return [(*terms[start], terms[start + 1 : end]) for start, end in spans]

    @functools.cached_property
    def whole_coefficients(self) -> tuple[Array, fmpz] | None:
        return over_one_denominator(self.coefficient) if len(self.source) >= _WORTH_WHOLE_NUMBERS else None


class Arithmetic(Protocol):
    is_exact: bool
    # The vector of the numbers 0 and 1, and that of 1 alone.
    constants: Array
    one: Array

    def vector(self, values: Sequence[fmpq]) -> Array: ...

    def approximate(self, vector: Outputs) -> Floats:
        """A float for each number."""

    def sums_of_products(self, left: Array, right: Array, starts: Ints, longest: int) -> Array:
        """Multiply item by item, and add up the runs that begin at `starts`. None is longer than `longest`."""

    def shifted(self, vector: Array, by: Any) -> Array:
        """Each item plus one number."""

    def best_sums(self, forms: LinearForms, inputs: Array, groups: Ints | None, maximize: bool) -> Array:
        """The value of each form, or the best in each run of forms that begins at `groups`."""

    def scores(self, forms: LinearForms, inputs: Array, maximize: bool) -> Array:
        """A scalar for each form, by which it is safe to choose: one of the best score is worth the best's value."""

    def solve(self, problem: Problem, terminals: Array) -> Solution: ...

    def solver(self, problem: Problem, nodes: Ints) -> Callable[[Array], Solution]:
        """Solves the problem for many values of its terminals, where only these nodes' values are read."""


class Rationals:
    is_exact = True
    constants = objects([ZERO, ONE])
    one = constants[1:]

    def vector(self, values: Sequence[fmpq]) -> Array:
        return objects(values)

    def approximate(self, vector: Outputs) -> Floats:
        return vector.approximate() if isinstance(vector, Numerators) else floats_of(vector)

    def sums_of_products(self, left: Array, right: Array, starts: Ints, longest: int) -> Array:
        return np.add.reduceat(left * right, starts) if len(starts) < len(left) else left * right

    def shifted(self, vector: Array, by: fmpq) -> Array:
        return objects([value + by for value in vector.tolist()])

    def best_sums(self, forms: LinearForms, inputs: Array, groups: Ints | None, maximize: bool) -> Array:
        if groups is not None and len(forms.source) < _WORTH_WHOLE_NUMBERS:
            return objects(_best_of_few(forms, inputs.tolist(), groups.tolist(), maximize))
        sums, denominator = self._sums(forms, inputs)
        best = sums if groups is None else (np.maximum if maximize else np.minimum).reduceat(sums, groups)
        return best if denominator is None else objects([fmpq(value, denominator) for value in best.tolist()])

    def scores(self, forms: LinearForms, inputs: Array, maximize: bool) -> Array:
        return self._sums(forms, inputs)[0]

    def solve(self, problem: Problem, terminals: Array) -> Solution:
        return problem.exact(terminals.tolist())

    def solver(self, problem: Problem, nodes: Ints) -> Callable[[Array], Solution]:
        return functools.partial(self.solve, problem)

    def _sums(self, forms: LinearForms, inputs: Array) -> tuple[Array, fmpz | None]:
        """Whole numbers and their denominator, or else rationals."""
        if forms.whole_coefficients and (whole := over_one_denominator(inputs)):
            coefficients, unit = forms.whole_coefficients
            return self.sums_of_products(coefficients, whole[0][forms.source], forms.starts, 0), unit * whole[1]
        return self.sums_of_products(forms.coefficient, inputs[forms.source], forms.starts, 0), None


def _best_of_few(forms: LinearForms, inputs: list[fmpq], groups: list[int], maximize: bool) -> list[fmpq]:
    """A long count has many layers of a few terms, where numpy's calls and comparisons of fractions are slow."""
    best: list[fmpq] = []
    for place, (coefficient, source, others) in enumerate(forms.listed):
        total = coefficient * inputs[source]
        for coefficient, source in others:
            total += coefficient * inputs[source]
        if place in groups:
            best.append(total)
        elif (total.p * best[-1].q > best[-1].p * total.q) == maximize:
            best[-1] = total
    return best


class Enclosures:
    """Each number is a pair of floats around it. `tolerance` is the relative width that one solution may add.

    No value is above `ceiling`.
    """

    is_exact = False
    constants = np.array([[0.0, 0.0], [1.0, 1.0]])
    one = constants[1:]

    def __init__(self, tolerance: float, ceiling: float = 1) -> None:
        self.tolerance, self.ceiling = tolerance, ceiling

    def vector(self, values: Sequence[fmpq]) -> Array:
        return np.array([enclose(value) for value in values]).reshape(-1, 2)

    def approximate(self, vector: Outputs) -> Floats:
        bounds = np.asarray(vector)
        return np.where(bounds[:, 0] > 0, bounds.mean(axis=1), 0)

    def sums_of_products(self, left: Array, right: Array, starts: Ints, longest: int) -> Array:
        sums = np.add.reduceat(left * right, starts)
        # The terms are nonnegative, so the sum is off by less than `longest` units in the last place, or by underflow.
        slack = (longest + 2) * EPSILON
        sums *= (1 - slack, 1 + slack)
        sums += (-TINY, TINY)
        return sums.clip(0, self.ceiling, out=sums)

    def shifted(self, vector: Array, by: Floats) -> Array:
        return (vector + by) * (1 - 2 * EPSILON, 1 + 2 * EPSILON)

    def best_sums(self, forms: LinearForms, inputs: Array, groups: Ints | None, maximize: bool) -> Array:
        sums = self.sums_of_products(forms.coefficient, inputs.take(forms.source, 0), forms.starts, forms.longest)
        return sums if groups is None else (np.maximum if maximize else np.minimum).reduceat(sums, groups)

    def scores(self, forms: LinearForms, inputs: Array, maximize: bool) -> Array:
        """The bound that a policy must reach: the lower one of a maximum, and the upper one of a minimum."""
        sums = self.best_sums(forms, inputs, None, maximize)
        sums[forms.is_plain] = inputs[forms.source[forms.starts[forms.is_plain]]]
        return sums[:, 0 if maximize else 1]

    def solve(self, problem: Problem, terminals: Array) -> Solution:
        return problem.enclose(terminals, self.tolerance)

    def solver(self, problem: Problem, nodes: Ints) -> Callable[[Array], Solution]:
        extrapolation = problem.extrapolation(nodes, self.tolerance)
        return lambda terminals: Solution(problem, extrapolation.solve(terminals))


def are_best(numbers: Arithmetic, forms: LinearForms, groups: Ints, inputs: Array, maximize: bool) -> Bools:
    """Which forms are the best of their runs, which begin at `groups`."""
    scores = numbers.scores(forms, inputs, maximize)
    best = (np.maximum if maximize else np.minimum).reduceat(scores, groups)
    return np.asarray(scores == np.repeat(best, np.diff(groups, append=len(scores))), np.bool_)
