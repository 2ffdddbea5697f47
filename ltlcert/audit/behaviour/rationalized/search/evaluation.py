"""Values, optimal policies and gradients in floats, for any transition matrix. They only guide the searches."""

import contextlib
import functools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csc_array

from ltlcert.audit.behaviour.rationalized.product import WholeLayer, WholeProduct
from ltlcert.audit.behaviour.rationalized.search.matrices import Matrix, matrix_of
from ltlcert.base.arrays import Array, Floats, Ints, gather, ints
from ltlcert.model.model import Model
from ltlcert.product.regions import MEETS
from ltlcert.solve.policy_iteration import best_rows, iterate_policies

# An optimum below this counts as 0. A deep goal's is rightly tiny, so each stage past a dozen lowers it tenfold.
_POSITIVE, _LEAST_POSITIVE = 1e-13, 1e-280
_SHARE_TOLERANCE = 1e-8
# Waiting is discounted, so that every linear system is regular and an optimal policy never waits for ever.
_DISCOUNT = 1 - 1e-11
# Policy iteration gets this many rounds, and one more for each state, since a corridor needs that.
_MOST_ROUNDS = 100
# Work is counted in entries of a matrix times a vector. These are what a layer and a factorization cost at the least.
_LAYER_WORK, _SYSTEM_WORK = 12_000, 250_000
# The searches may do the work of so many standings in the true model, but within this range.
_STANDINGS, _WORK_RANGE = 700, (1.6e9, 12e9)


class _OutOfWork(Exception):
    pass


@dataclass(frozen=True, eq=False)
class Evaluation:
    """A policy's `product` on a `matrix`.

    `values[stage, state]` is the value of a node, and `worths[stage, row]` that of playing a row and going on in a
    stage. `systems` has the factors of each layer that waits, by its first stage.
    """

    product: WholeProduct
    matrix: Matrix
    values: Floats
    worths: Floats
    systems: dict[int, Any]


class Gradient(NamedTuple):
    """The derivative by the entry (row, state) is the sum over k of `flows[k, row] * values[k, state]`.

    That is, how often the row is played on the way to stage k, times what the successor is worth there.
    """

    flows: Floats
    values: Floats

    def at(self, rows: Array, states: Array | slice = slice(None)) -> Floats:
        return self.flows[:, rows].T @ self.values[:, states]

    def strengths(self) -> Floats:
        """For each row, a bound on how far its derivatives differ."""
        return np.ptp(self.values, axis=1) @ np.abs(self.flows)


class Forecast(NamedTuple):
    """A share, and how it changes with the matrix."""

    share: float
    gradient: Gradient


class Standing(NamedTuple):
    """How the agent does in one model. `share` is its least share of an optimum, or -1 if an optimum is 0."""

    share: float
    is_enough: bool
    agent: Evaluation
    best: Evaluation

    @property
    def matrix(self) -> Matrix:
        return self.agent.matrix


class Evaluator:
    """Compares the agent, whose product is `induced`, with the best policy. The `full` product offers every row.

    The agent `needs` a share of each optimum. In the true model it `lacks` some of that, and `origin` is how it stands
    there. `work` is counted, so that a search stops at the same point on every machine.
    """

    def __init__(self, model: Model, induced: WholeProduct, full: WholeProduct, needs: float, lacks: float) -> None:
        self.model, self.induced, self.full, self.needs = model, induced, full, needs
        self.work, self._most_work = 0, math.inf
        self.positive = max(_LEAST_POSITIVE, _POSITIVE * 0.1 ** max(0, full.stage_count - 12))
        self._tolerance = min(_SHARE_TOLERANCE, max(lacks / 100, 1e-15))
        self.true = matrix_of(model)
        self.origin = self.standing(self.true)
        self._usual_work = self.work

    @contextlib.contextmanager
    def budget(self, portion: float) -> Iterator[None]:
        """The block is left once it has done this portion of the work that the searches may do between them."""
        before = self._most_work
        self._most_work = min(before, self.work + portion * np.clip(_STANDINGS * self._usual_work, *_WORK_RANGE))
        try:
            yield
        except _OutOfWork:
            pass
        finally:
            self._most_work = before

    def standing(self, matrix: Matrix, near: Standing | None = None) -> Standing:
        """`near` is the standing in a similar model, whose best policy is the first one tried."""
        if self.work > self._most_work:
            raise _OutOfWork
        agent, best = self.evaluate(self.induced, matrix), self._optimize(matrix, near and near.best.product)
        optima = self.at_start(best)
        share = float((self.at_start(agent) / optima).min()) if optima.min() > self.positive else -1.0
        return Standing(share, share >= self.needs - self._tolerance, agent, best)

    def forecasts(self, agent: Evaluation, gradients: Sequence[Gradient], rival: Evaluation) -> list[Forecast]:
        """The agent's share of what a rival policy gets, on each goal that the rival can meet."""
        found = []
        for goal, (value, rival_value) in enumerate(zip(self.at_start(agent), self.at_start(rival), strict=True)):
            if rival_value > self.positive:
                ours, theirs, share = gradients[goal], self.gradient(rival, goal), value / rival_value
                flows = np.concatenate([ours.flows, -share * theirs.flows]) / rival_value
                found.append(Forecast(share, Gradient(flows, np.concatenate([ours.values, theirs.values]))))
        return found

    def gradients(self, evaluation: Evaluation) -> list[Gradient]:
        return [self.gradient(evaluation, goal) for goal in range(len(self.full.roots))]

    def at_start(self, evaluation: Evaluation) -> Floats:
        """The value of each goal."""
        return evaluation.values[evaluation.product.roots, self.model.initial]

    def evaluate(self, product: WholeProduct, matrix: Matrix) -> Evaluation:
        found = self._blank(product, matrix)
        for layer in product.layers:
            self._solve(layer, found)
        return found

    def gradient(self, evaluation: Evaluation, goal: int) -> Gradient:
        """The gradient of one goal's value."""
        arrivals = np.zeros_like(evaluation.values)
        arrivals[evaluation.product.roots[goal], self.model.initial] = 1
        return self.carried(evaluation, arrivals, np.zeros_like(evaluation.worths))

    def carried(self, evaluation: Evaluation, arrivals: Floats, flows: Floats) -> Gradient:
        """The gradient of the sum of `arrivals` times values and `flows` times worths. It adds to `flows`."""
        incoming = evaluation.matrix.T
        for layer in reversed(evaluation.product.layers):
            visits = (arrivals[layer.stages] + _times(incoming, flows[layer.stages])).ravel()
            if layer.waits is not None:
                visits = evaluation.systems[layer.stages.start].solve(visits, "T")
            np.add.at(flows, (layer.onward, layer.rows), visits[layer.nodes] * layer.shares)
            self._charge(layer, incoming)
        # All successors are worth the same once the goal is decided.
        used = flows.any(axis=1)
        used[: MEETS + 1] = False
        return Gradient(flows[used], evaluation.values[used])

    def _blank(self, product: WholeProduct, matrix: Matrix) -> Evaluation:
        values, worths = (np.zeros((product.stage_count, size)) for size in matrix.shape[::-1])
        values[MEETS] = worths[MEETS] = 1
        return Evaluation(product, matrix, values, worths, {})

    def _charge(self, layer: WholeLayer, matrix: Matrix) -> None:
        self.work += _LAYER_WORK + (layer.stages.stop - layer.stages.start) * len(matrix.data) + 6 * len(layer.rows)

    def _solve(self, layer: WholeLayer, found: Evaluation) -> Floats:
        """Fill in the layer's values and worths, from those of the layers that follow it. Returns the values."""
        worth, size = found.worths[layer.onward, layer.rows] * layer.shares, found.values[layer.stages].size
        if layer.waits is None:
            values = np.bincount(layer.nodes, worth, size)
        else:
            system = found.systems[layer.stages.start] = self._factored(layer, found.matrix, size)
            values = system.solve(np.bincount(layer.nodes, np.where(layer.waits, 0, worth), size)).clip(0, 1)
        found.values[layer.stages] = values.reshape(-1, self.model.state_count)
        found.worths[layer.stages] = _times(found.matrix, found.values[layer.stages])
        self._charge(layer, found.matrix)
        return values

    def _factored(self, layer: WholeLayer, matrix: Matrix, size: int) -> Any:
        """The LU factors of I - P, where P is the chain of the layer's waiting lines."""
        from scipy.sparse.linalg import splu

        lines, diagonal = np.flatnonzero(layer.onward >= layer.stages.start), np.arange(size)
        first, entries = gather(matrix.indptr, layer.rows[lines])
        lines = np.repeat(lines, np.diff(first))
        targets = matrix.indices[entries] + (layer.onward[lines] - layer.stages.start) * self.model.state_count
        chances = np.append(-_DISCOUNT * layer.shares[lines] * matrix.data[entries], np.ones(size))
        places = ints(np.append(layer.nodes[lines], diagonal)), ints(np.append(targets, diagonal))
        factors = splu(csc_array((chances, places), (size, size)))
        self.work += _SYSTEM_WORK + 50 * len(chances) + factors.nnz * (30 + factors.nnz // size // 8)
        return factors

    def _optimize(self, matrix: Matrix, guess: WholeProduct | None) -> Evaluation:
        layers: list[WholeLayer] = []
        found = self._blank(self.full, matrix)
        for number, layer in enumerate(self.full.layers):
            if layer.waits is not None:
                layers.append(self._iterate(layer, found, guess.layers[number].rows if guess else None))
            else:
                layers.append(layer.only(self._greedy(found.worths[layer.onward, layer.rows])))
                self._solve(layers[-1], found)
            self._charge(layer, matrix)
        return Evaluation(WholeProduct(layers, self.full.roots), matrix, found.values, found.worths, found.systems)

    def _iterate(self, layer: WholeLayer, found: Evaluation, guess: Ints | None) -> WholeLayer:
        """Policy iteration. It ends once no value rises, since rounding can make any number of policies seem better."""
        previous = np.zeros(self.model.state_count)
        discounts = np.where(layer.onward == layer.stages.start, _DISCOUNT, 1)

        def improve(rows: Ints, values: Floats) -> Ints:
            nonlocal previous
            has_risen, previous = np.any(values > previous * (1 + 1e-12) + 1e-15 * values.max()), values
            worth = found.worths[layer.onward, layer.rows] * discounts
            best = self._greedy(worth)
            is_better = worth[best] > worth[rows] * (1 + 1e-13) + 1e-300
            return ints(np.where(is_better, best, rows)) if has_risen or not values.any() else rows

        rows, _ = iterate_policies(
            self._greedy(found.worths[layer.onward, layer.rows]) if guess is None else guess,
            lambda rows: self._solve(layer.only(rows), found),
            improve,
            np.ndarray.tobytes,
            _MOST_ROUNDS + self.model.state_count,
        )
        return layer.only(rows)

    def _greedy(self, worth: Floats) -> Ints:
        if self._width is None:
            return best_rows(self.model, worth)
        return ints(self.model.first_row[:-1] + worth.reshape(-1, self._width).argmax(axis=1))

    @functools.cached_property
    def _width(self) -> int | None:
        """The number of rows of a state, if all states have the same."""
        counts = np.diff(self.model.first_row)
        return int(counts[0]) if np.all(counts == counts[0]) else None


def _times(matrix: Matrix, vectors: Floats) -> Floats:
    """The matrix times each line of `vectors`."""
    return matrix @ vectors[0] if len(vectors) == 1 else (matrix @ vectors.T).T
