"""One step of a search: the change of a matrix that most raises the least of some linear forecasts.

Each row must keep its sum, and each entry stay within its limits. For one forecast that is easy: in each row, move
probability from the worst successors to the best. For several, the best step is a mixture of such greedy steps
(Dantzig and Wolfe, 1960). A matrix game between the forecasts and the steps so far gives the weights of the forecasts,
the greedy step for those weights joins the game, and so on until it is no better than the mixture.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from ltlcert.audit.behaviour.rationalized.search.evaluation import Forecast, Gradient
from ltlcert.audit.behaviour.rationalized.search.matrices import Matrix, normalized
from ltlcert.base.arrays import Array, Bools, Floats, Ints, gather, ints, owners, run_starts, where
from ltlcert.solve.matrix_game import optimal_mixtures

# Moving has a slight cost, so that entries that do not matter stay where they are.
_COST = 1e-6
_MOST_ROUNDS = 40
# A step may fall short of the best one by this share of its gain.
_ACCURACY = 0.02
# Slopes are worked out for this many rows at a time, at the successors that one of them has or may get.
_BLOCK = 256
_SAMPLED_ROWS = 24
# In a model of so few states, every row may get any successor at any step.
_FEW_STATES = 12


@dataclass(frozen=True, eq=False)
class Limits:
    """Entries stay within `radius` of the `true` ones, and do not fall below the share `floor` of those.

    Rows get more successors only if they `may_gain`. With `is_free`, only the rows that it marks move.
    """

    true: Matrix
    radius: float
    floor: float = 0
    may_gain: bool = True
    is_free: Bools | None = None


class Step(NamedTuple):
    """The new `matrix`, its least forecast share, and the work that it took to find."""

    matrix: Matrix
    share: float
    work: int


class _Entries(NamedTuple):
    """The entries that may move, sorted by row: their chances now and in truth, and their slope in each forecast."""

    rows: Array
    states: Array
    now: Floats
    true: Floats
    slopes: Floats


def best_step(
    matrix: Matrix, forecasts: Sequence[Forecast], limits: Limits, length: float, needs: float
) -> Step | None:
    """The best step in which no entry moves by more than `length`. None if nothing can move.

    A forecast is left out if nothing can change it, and it has the share that the agent `needs`.
    """
    entries, work = _movable(matrix, [forecast.gradient for forecast in forecasts], limits)
    if entries is None:
        return None
    shares, first = np.array([forecast.share for forecast in forecasts]), run_starts(entries.rows)
    spreads = np.maximum.reduceat(entries.slopes, first, axis=1) - np.minimum.reduceat(entries.slopes, first, axis=1)
    matters = (shares < needs) | (spreads.max(axis=1) > 1e-9)
    if not matters.any():
        return None
    down = (entries.now - np.maximum(entries.true - limits.radius, limits.floor * entries.true)).clip(0, length)
    up = ((entries.true + limits.radius).clip(max=1) - entries.now).clip(0, length)
    shares, slopes = shares[matters], entries.slopes[matters]
    # Of two successors that are as good, a true one is better.
    biased = slopes - 3 * _COST * (entries.true == 0)
    move, rounds = _best_mixture(shares, biased, _Greedy(entries.rows, down, up))
    moved = matrix + csr_array((move, (ints(entries.rows), ints(entries.states))), matrix.shape)
    work += 400_000 + rounds * (150_000 + (60 + len(slopes)) * len(move))
    return Step(normalized(moved), float((shares + slopes @ move).min()), work)


def _movable(matrix: Matrix, gradients: Sequence[Gradient], limits: Limits) -> tuple[_Entries | None, int]:
    """The entries of rows that matter: those that they have now or in truth, and those that are best to add."""
    strength = np.max([gradient.strengths() for gradient in gradients], axis=0)
    strength *= True if limits.is_free is None else limits.is_free
    active, size = where(strength > 1e-6 * strength.max()), matrix.shape[1]
    if not len(active):
        return None, 0
    # Each entry can give a new one no more than the radius, so a row has use for about as many as it has.
    added = 0 if not limits.may_gain else size if size <= _FEW_STATES else min(size, 3 + _longest(limits.true))
    sampled = active[np.unique(np.linspace(0, len(active) - 1, _SAMPLED_ROWS).astype(int))]
    by_strength = np.argsort(strength[active])
    sampled = np.append(sampled, active[by_strength[-_SAMPLED_ROWS:]])
    promising = _highest(np.sum([gradient.at(sampled) for gradient in gradients], axis=0), added).ravel()
    parts, work = [], 0
    for rows in np.array_split(active, 1 + len(active) // _BLOCK):
        present = [gather(source.indptr, rows) for source in (matrix, limits.true)]
        states = np.unique(
            np.concatenate([promising, matrix.indices[present[0][1]], limits.true.indices[present[1][1]]])
        )
        now, true = (_dense(source, *at, states) for source, at in zip((matrix, limits.true), present, strict=True))
        slopes = np.array([gradient.at(rows, states) for gradient in gradients])
        is_used = (now > 0) | (true > 0)
        np.put_along_axis(is_used, _highest(slopes.sum(axis=0), added), True, axis=1)
        lines, columns = np.nonzero(is_used)
        parts.append((rows[lines], states[columns], now[is_used], true[is_used], slopes[:, is_used]))
        work += 200_000 + now.size * (15 + sum(2 + len(gradient.flows) // 12 for gradient in gradients))
    return _Entries(*(np.concatenate(part, axis=-1) for part in zip(*parts, strict=True))), work


def _longest(matrix: Matrix) -> int:
    return int(np.diff(matrix.indptr).max())


def _highest(table: Floats, count: int) -> Array:
    """The columns of the `count` highest items of each line."""
    count = min(count, table.shape[1])
    return np.argpartition(-table, count - 1, axis=1)[:, :count]


def _dense(matrix: Matrix, first: Ints, entries: Ints, states: Array) -> Floats:
    block = np.zeros((len(first) - 1, len(states)))
    block[owners(first), np.searchsorted(states, matrix.indices[entries])] = matrix.data[entries]
    return block


class _Greedy:
    """Finds the best step for one slope. Each entry first falls as far as it may, and the best ones get that back.

    An entry is two *pieces*: undoing its fall, which saves the cost of moving, and rising, which pays it.
    """

    def __init__(self, rows: Array, down: Floats, up: Floats) -> None:
        room = np.column_stack([down, up]).ravel()
        pieces = np.flatnonzero(room)
        self._down, self._room, self._entry = down, room[pieces], pieces // 2
        self._bonus = np.where(pieces % 2, -_COST, _COST)
        self._first = run_starts(rows[self._entry])
        self._row = owners(ints([*self._first.tolist(), len(pieces)]))
        spare = np.bincount(self._row, np.where(pieces % 2, 0, self._room))
        # In the order of the rows, the room of all pieces is filled up to here.
        self._filled = (spare + (np.cumsum(self._room) - self._room)[self._first])[self._row]

    def step(self, slope: Floats) -> Floats:
        if not len(self._room):
            return np.zeros_like(slope)
        profit = slope[self._entry] + self._bonus
        behind = np.maximum.reduceat(profit, self._first)[self._row] - profit
        order = np.argsort(self._row + behind / (2 * np.maximum.reduceat(behind, self._first) + 1e-300)[self._row])
        room = self._room[order]
        taken = np.minimum((self._filled - np.cumsum(room) + room).clip(0), room)
        return np.bincount(self._entry[order], taken, len(slope)) - self._down


def _best_mixture(shares: Floats, slopes: Floats, greedy: _Greedy) -> tuple[Floats, int]:
    """The step, and the number of rounds that it took."""
    steps, payoffs = [np.zeros(slopes.shape[1])], [shares]
    weights, mixture = np.full(len(shares), 1 / len(shares)), np.ones(1)
    reached, ceiling = shares.min(), np.inf
    for _ in range(_MOST_ROUNDS):
        step = greedy.step(weights @ slopes)
        payoff = shares + slopes @ step - _COST * np.abs(step).sum()
        ceiling = min(ceiling, weights @ payoff)
        if ceiling - reached <= _ACCURACY * (ceiling - shares.min()) + 1e-13:
            break
        steps.append(step)
        payoffs.append(payoff)
        weights, mixture = optimal_mixtures(np.transpose(payoffs))
        reached = (mixture @ payoffs).min()
    return mixture @ steps, len(steps)
