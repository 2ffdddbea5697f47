"""Values, optimal policies and gradients in floats, for a dense transition matrix. They only guide the search.

The matrix has one line for each row (state and action) of the model, and one column for each state.
"""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ltlcert.audit.behaviour.rationalized.behaviour import DenseLayer, DenseProduct
from ltlcert.base.arrays import Array, Floats, Ints, ints, owners, run_starts
from ltlcert.model.model import Model
from ltlcert.product.backward import Layers, Step, backward
from ltlcert.product.regions import FIRST_LAYER, MEETS, WAITS
from ltlcert.solve.policy_iteration import best_rows, iterate_policies

# Waiting is discounted, so that every linear system is regular and an optimal policy never waits for ever.
_DISCOUNT = 1 - 1e-11
# Policy iteration gets this many rounds, and one more for each state, since a corridor needs that.
_MOST_ROUNDS = 100

# For each layer, the value of each state.
Values = dict[int, Floats]


def matrix_of(model: Model) -> Floats:
    matrix = np.zeros((model.row_count, model.state_count))
    matrix[owners(model.first_entry), model.target] = model.chances
    return matrix


@dataclass(frozen=True)
class Dense:
    """The domain of the backward pass in which a layer's value is one float for each state of the model.

    `solve` takes a layer and the states' values after each outcome, with zeros for waiting. It returns the layer's
    values, and the layer with the rows that were chosen.
    """

    model: Model
    solve: Callable[[DenseLayer, Floats], tuple[Floats, DenseLayer]]

    def step(self, shape: DenseLayer, forms: Sequence[None]) -> Step[Floats, None, DenseLayer]:
        return lambda following: (None, *self.solve(shape, _by_outcome(self.model.state_count, following)))

    def at_start(self, product: DenseProduct) -> Floats:
        """The value of each goal in the initial state."""
        values = backward(product, self, task=None).values
        return np.array([values[root][self.model.initial] for root in product.roots])


class DenseSolver:
    """Evaluates products. `work` estimates the multiplications so far, so that a search can stop reproducibly."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self.work = 0

    def values(self, product: DenseProduct, matrix: Floats) -> Values:
        domain = Dense(self._model, lambda layer, after: (self._solve(matrix, layer, after), layer))
        return backward(product, domain, keep_all=True, task=None).values

    def best_policy(self, full: DenseProduct, matrix: Floats) -> tuple[DenseProduct, Values]:
        """An optimal policy and its values. The `full` product offers every row."""
        best = backward(full, Dense(self._model, functools.partial(self._best, matrix)), task=None)
        return Layers(best.choices, full.following, full.roots), best.values

    def gradient(self, product: DenseProduct, root: int, matrix: Floats, values: Values) -> Floats:
        """The initial value's derivative by each entry: the row's expected visits times the successor's value."""
        size, gradient = self._model.state_count, np.zeros_like(matrix)
        arrivals = np.zeros((root + 1, size))
        arrivals[root, self._model.initial] = 1
        for number in range(root, -1, -1):
            layer, following = product.shapes[number], product.following[number]
            if not arrivals[number].any():
                continue
            visits = arrivals[number]
            if WAITS in layer.outcomes:
                visits = np.linalg.solve(self._system(layer, matrix).T, visits)
            flow = visits[self._model.row_state[layer.rows]] * layer.shares
            after = _by_outcome(size, [values[target] for target in following])
            after[WAITS] = values[number]
            gradient[layer.rows] += flow[:, None] * after[layer.outcomes]
            onward = layer.outcomes >= FIRST_LAYER
            targets = ints(following)[layer.outcomes[onward] - FIRST_LAYER]
            np.add.at(arrivals, targets, flow[onward, None] * matrix[layer.rows[onward]])
            self.work += 100_000 + 10 * len(flow) * size
        return gradient

    def _best(self, matrix: Floats, layer: DenseLayer, after: Floats) -> tuple[Floats, DenseLayer]:
        model, waits = self._model, layer.outcomes == WAITS
        ones = np.ones(model.state_count)

        def playing(rows: Ints) -> DenseLayer:
            return DenseLayer(rows, ones, layer.outcomes[rows])

        def improve(rows: Ints, values: Floats) -> Ints:
            worth = np.einsum("ij,ij->i", matrix, np.vstack([after[:WAITS], values])[layer.outcomes])
            worth *= np.where(waits, _DISCOUNT, 1)
            self.work += 3 * matrix.size
            best = best_rows(model, worth)
            return ints(np.where(worth[best] > worth[rows] * (1 + 1e-13) + 1e-200, best, rows))

        previous = after[WAITS]

        def improve_while_rising(rows: Ints, values: Floats) -> Ints:
            nonlocal previous
            has_risen, previous = np.any(values > previous * (1 + 1e-12) + 1e-15), values
            return improve(rows, values) if has_risen else rows

        rows, values = iterate_policies(
            improve(model.first_row[:-1], previous),
            lambda rows: self._solve(matrix, playing(rows), after),
            improve_while_rising,
            np.ndarray.tobytes,
            _MOST_ROUNDS + model.state_count if waits.any() else 1,
        )
        return values, playing(rows)

    def _solve(self, matrix: Floats, layer: DenseLayer, after: Floats) -> Floats:
        count = self._model.state_count
        worth = np.einsum("ij,ij->i", matrix[layer.rows], after[layer.outcomes]) * layer.shares
        gain: Array = np.bincount(self._model.row_state[layer.rows], worth, count)
        self.work += 100_000 + 3 * len(worth) * count
        return np.clip(np.linalg.solve(self._system(layer, matrix), gain), 0, 1) if WAITS in layer.outcomes else gain

    def _system(self, layer: DenseLayer, matrix: Floats) -> Floats:
        """I - P, where P is the chain of the layer's waiting rows."""
        waits, system = layer.outcomes == WAITS, np.eye(self._model.state_count)
        rows = layer.rows[waits]
        states, flows = self._model.row_state[rows], (_DISCOUNT * layer.shares[waits])[:, None] * matrix[rows]
        first = run_starts(states)
        system[states[first]] -= flows if len(first) == len(rows) else np.add.reduceat(flows, first)
        self.work += len(system) ** 3 // 20
        return system


def _by_outcome(size: int, following: list[Floats]) -> Floats:
    after = np.zeros((FIRST_LAYER + len(following) + 1, size))
    after[MEETS] = 1
    for outcome, values in enumerate(following, FIRST_LAYER):
        after[outcome] = values
    return after
