"""Values and their gradients in a dense matrix of floats, with one line for each row of the model. These only guess."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ltlcert.audit.behaviour.rationalized.behaviour import Play, Stage
from ltlcert.base.arrays import Array, Floats, Ints, ints, owners, run_starts
from ltlcert.model.model import Model
from ltlcert.product.backward import Layers, Step, backward
from ltlcert.product.regions import FIRST_LAYER, MEETS, WAITS
from ltlcert.solve.policy_iteration import iterate_policies

# Waiting is discounted by this much, which keeps every chain solvable and makes the best policy move on.
_PATIENCE = 1 - 1e-11
# Besides one round for each state, which a corridor needs.
_MOST_ROUNDS = 100

# The vector of values of each stage.
Values = dict[int, Floats]


def matrix_of(model: Model) -> Floats:
    matrix = np.zeros((model.row_count, model.state_count))
    matrix[owners(model.first_entry), model.target] = model.chances
    return matrix


@dataclass(frozen=True)
class Dense:
    """The domain of one float for each of `size` states.

    `solve` takes a stage and a line of values for each outcome, with zeros for waiting. It returns the stage's values,
    and the stage as it was played.
    """

    size: int
    solve: Callable[[Stage, Floats], tuple[Floats, Stage]]

    def step(self, shape: Stage, forms: Sequence[None]) -> Step[Floats, None, Stage]:
        return lambda following: (None, *self.solve(shape, _by_outcome(self.size, following)))


def at_start(model: Model, play: Play, values: Values) -> Floats:
    return np.array([values[root][model.initial] for root in play.roots])


class Evaluator:
    """`work` counts multiplications, with the overhead of each stage, so that a search can stop reproducibly."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self.work = 0

    def values(self, play: Play, matrix: Floats) -> Values:
        domain = Dense(self._model.state_count, lambda stage, after: (self._solve(matrix, stage, after), stage))
        return backward(play, domain, keep_all=True, task=None).values

    def best_play(self, options: Play, matrix: Floats) -> tuple[Play, Values]:
        """The best policy among the options, which offer every row, and its values."""
        best = backward(options, Dense(self._model.state_count, functools.partial(self._best, matrix)), task=None)
        return Layers(best.policy, options.following, options.roots), best.values

    def gradient(self, play: Play, root: int, matrix: Floats, values: Values) -> Floats:
        """Of the value at the start: how often each row is played, times what each successor is then worth."""
        size, gradient = self._model.state_count, np.zeros_like(matrix)
        arrivals = np.zeros((root + 1, size))
        arrivals[root, self._model.initial] = 1
        for number in range(root, -1, -1):
            stage, following = play.shapes[number], play.following[number]
            if not arrivals[number].any():
                continue
            visits = arrivals[number]
            if WAITS in stage.outcomes:
                visits = np.linalg.solve(self._system(stage, matrix).T, visits)
            flow = visits[self._model.row_state[stage.rows]] * stage.shares
            after = _by_outcome(size, [values[layer] for layer in following])
            after[WAITS] = values[number]
            gradient[stage.rows] += flow[:, None] * after[stage.outcomes]
            onward = stage.outcomes >= FIRST_LAYER
            layers = ints(following)[stage.outcomes[onward] - FIRST_LAYER]
            np.add.at(arrivals, layers, flow[onward, None] * matrix[stage.rows[onward]])
            self.work += 100_000 + 10 * len(flow) * size
        return gradient

    def _best(self, matrix: Floats, options: Stage, after: Floats) -> tuple[Floats, Stage]:
        model, waits = self._model, options.outcomes == WAITS
        every_row, ones = np.arange(model.row_count), np.ones(model.state_count)

        def playing(rows: Ints) -> Stage:
            return Stage(rows, ones, options.outcomes[rows])

        def improve(rows: Ints, values: Floats) -> Ints:
            worth = np.einsum("ij,ij->i", matrix, np.vstack([after[:WAITS], values])[options.outcomes])
            worth *= np.where(waits, _PATIENCE, 1)
            self.work += 3 * matrix.size
            top = np.maximum.reduceat(worth, model.first_row[:-1])
            is_top = worth >= top[model.row_state]
            best = np.minimum.reduceat(np.where(is_top, every_row, model.row_count), model.first_row[:-1])
            return ints(np.where(top > worth[rows] * (1 + 1e-13) + 1e-200, best, rows))

        before = after[WAITS]

        def improve_while_rising(rows: Ints, values: Floats) -> Ints:
            nonlocal before
            has_risen, before = np.any(values > before * (1 + 1e-12) + 1e-15), values
            return improve(rows, values) if has_risen else rows

        rows, values = iterate_policies(
            improve(model.first_row[:-1], before),
            lambda rows: self._solve(matrix, playing(rows), after),
            improve_while_rising,
            np.ndarray.tobytes,
            _MOST_ROUNDS + model.state_count if waits.any() else 1,
        )
        return values, playing(rows)

    def _solve(self, matrix: Floats, stage: Stage, after: Floats) -> Floats:
        count = self._model.state_count
        worth = np.einsum("ij,ij->i", matrix[stage.rows], after[stage.outcomes]) * stage.shares
        gain: Array = np.bincount(self._model.row_state[stage.rows], worth, count)
        self.work += 100_000 + 3 * len(worth) * count
        return np.clip(np.linalg.solve(self._system(stage, matrix), gain), 0, 1) if WAITS in stage.outcomes else gain

    def _system(self, stage: Stage, matrix: Floats) -> Floats:
        waits, system = stage.outcomes == WAITS, np.eye(self._model.state_count)
        rows = stage.rows[waits]
        states, flows = self._model.row_state[rows], (_PATIENCE * stage.shares[waits])[:, None] * matrix[rows]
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
