"""The two kinds of number that the layered product works in. A vector of either is a numpy array."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from flint import fmpq

from ltlcert.base.arrays import Array, Ints, objects
from ltlcert.base.numbers import ONE, ZERO, enclose
from ltlcert.native.iteration import EPSILON, TINY
from ltlcert.solve.reachability import Reachability


class Arithmetic(Protocol):
    is_exact: bool
    # The values 0 and 1.
    constants: Array

    def vector(self, values: Sequence[fmpq]) -> Array: ...

    def sums_of_products(self, left: Array, right: Array, starts: Ints, longest: int) -> Array:
        """Multiply item by item, and add up the runs that begin at `starts`. None is longer than `longest`."""

    def solve(self, problem: Reachability, terminals: Array) -> Array: ...


class Rationals:
    is_exact = True
    constants = objects([ZERO, ONE])

    def vector(self, values: Sequence[fmpq]) -> Array:
        return objects(values)

    def sums_of_products(self, left: Array, right: Array, starts: Ints, longest: int) -> Array:
        return np.add.reduceat(left * right, starts) if longest > 1 else left * right

    def solve(self, problem: Reachability, terminals: Array) -> Array:
        return problem.exact(terminals.tolist()).values(np.arange(problem.size, dtype=np.int32))


class Enclosures:
    """Each number is a pair of floats around it. `tolerance` is the relative width that one solution may add."""

    is_exact = False
    constants = np.array([[0.0, 0.0], [1.0, 1.0]])

    def __init__(self, tolerance: float) -> None:
        self._tolerance = tolerance

    def vector(self, values: Sequence[fmpq]) -> Array:
        return np.array([enclose(value) for value in values]).reshape(-1, 2)

    def sums_of_products(self, left: Array, right: Array, starts: Ints, longest: int) -> Array:
        sums = np.add.reduceat(left * right, starts)
        # The terms are nonnegative, so the sum is off by less than `longest` units in the last place, or by underflow.
        slack = (longest + 2) * EPSILON
        sums *= (1 - slack, 1 + slack)
        sums += (-TINY, TINY)
        return sums.clip(0, 1, out=sums)

    def solve(self, problem: Reachability, terminals: Array) -> Array:
        return problem.enclose(terminals, self._tolerance).values(np.arange(problem.size, dtype=np.int32))
