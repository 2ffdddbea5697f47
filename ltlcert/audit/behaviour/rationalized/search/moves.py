"""The simplest changes of one row, and which of them a gradient favours.

A *move* gives a share of a row's probability to one state. The row (0.8, 0.1, 0.1), moved halfway towards its last
successor, is (0.4, 0.05, 0.55). For a goal of one stage, moves give a row every worth that it can have.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from ltlcert.audit.behaviour.rationalized.search.evaluation import Gradient
from ltlcert.audit.behaviour.rationalized.search.matrices import Matrix, line_of, towards, with_line
from ltlcert.base.arrays import Array, Floats, owners
from ltlcert.model.model import Model


class Move(NamedTuple):
    """`reach` is 0 if the `state` is a true successor of the row, 1 if it is a neighbour, and 2 if it is a target."""

    row: int
    state: int
    reach: int
    percent: float


def moved(true: Matrix, moves: Iterable[Move]) -> Matrix:
    matrix = true
    for move in moves:
        states, chances = line_of(true, move.row)
        if move.reach:
            place = np.searchsorted(states, move.state)
            states, chances = np.insert(states, place, move.state), np.insert(chances, place, 0)
        weight = move.percent / 100
        matrix = with_line(matrix, move.row, states, (1 - weight) * chances + weight * (states == move.state))
    return matrix


def reaches(model: Model, true: Matrix, targets: list[int] | None) -> list[Matrix]:
    """Where each row may lead, as the entries of matrices. The first has its true successors.

    If there are `targets`, the second has its state's neighbours, and the third those targets.
    """
    if targets is None:
        return [true]
    rows = np.arange(model.row_count)
    steps = csr_array((np.ones(len(rows)), rows, model.first_row)) @ true
    return [
        true,
        (steps + steps.T).tocsr()[model.row_state],
        towards(targets, np.ones((len(rows), len(targets))), true),
    ]


def best_states(gradient: Gradient, reach: Matrix) -> Array:
    """For each row, the state within reach that the gradient favours most."""
    rows = owners(reach.indptr)
    return reach.indices[np.lexsort([-_slopes(gradient, rows, reach.indices), rows])[reach.indptr[:-1]]]


def gains(gradient: Gradient, true: Matrix, states: Array) -> Floats:
    """For each row, the gradient's forecast of what it gains by moving wholly to its item of `states`."""
    now = (gradient.flows.T * (true @ gradient.values.T)).sum(axis=1)
    return _slopes(gradient, np.arange(len(states)), states) - now


def _slopes(gradient: Gradient, rows: Array, states: Array) -> Floats:
    slopes = np.zeros(len(rows))
    for flows, values in zip(gradient.flows, gradient.values, strict=True):
        slopes += flows[rows] * values[states]
    return slopes
