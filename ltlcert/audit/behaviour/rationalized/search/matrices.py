"""Transition matrices in floats: sparse, with a line for each row (state and action) and a column for each state."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from ltlcert.base.arrays import Array, Floats, gather, ints, owners
from ltlcert.model.model import Model

Matrix = Any


def matrix_of(model: Model) -> Matrix:
    shape = (model.row_count, model.state_count)
    return csr_array((model.chances, model.target, model.first_entry), shape).sorted_indices()


def towards(states: list[int], chances: Floats, like: Matrix) -> Matrix:
    """The matrix in which every row leads to these states, which are sorted, with its line of `chances`."""
    rows = len(chances)
    return csr_array((chances.ravel(), np.tile(states, rows), np.arange(rows + 1) * len(states)), like.shape)


def line_of(matrix: Matrix, row: int) -> tuple[Array, Floats]:
    """A row's successors and their chances."""
    entries = slice(matrix.indptr[row], matrix.indptr[row + 1])
    return matrix.indices[entries], matrix.data[entries]


def normalized(matrix: Matrix) -> Matrix:
    """The matrix itself, without what rounding leaves of an entry, and with rows that sum to 1."""
    matrix.data[matrix.data < 1e-14] = 0
    matrix.eliminate_zeros()
    matrix.data /= np.repeat(np.add.reduceat(matrix.data, matrix.indptr[:-1]), np.diff(matrix.indptr))
    return matrix


def mixed(matrix: Matrix, other: Matrix, weight: float) -> Matrix:
    """The matrix that lies `weight` of the way to the other one."""
    return normalized(matrix + weight * (other - matrix))


def row_gaps(matrix: Matrix, other: Matrix) -> Floats:
    """The largest difference of an entry in each row."""
    difference, gaps = matrix - other, np.zeros(matrix.shape[0])
    np.maximum.at(gaps, owners(difference.indptr), np.abs(difference.data))
    return gaps


def changed_rows(matrix: Matrix, true: Matrix) -> list[int]:
    """The rows that differ by more than rounding."""
    return np.flatnonzero(row_gaps(matrix, true) > 1e-12).tolist()


def with_rows_from(matrix: Matrix, rows: Array, other: Matrix) -> Matrix:
    picked = np.arange(matrix.shape[0])
    picked[rows] += matrix.shape[0]
    first, entries = gather(np.append(matrix.indptr[:-1], other.indptr + matrix.nnz), ints(picked))
    chances, targets = np.append(matrix.data, other.data), np.append(matrix.indices, other.indices)
    return csr_array((chances[entries], targets[entries], first), matrix.shape)


def with_line(matrix: Matrix, row: int, successors: Array, chances: Floats) -> Matrix:
    start, stop = matrix.indptr[row : row + 2]
    first = matrix.indptr.copy()
    first[row + 1 :] += len(chances) - (stop - start)
    data = np.concatenate([matrix.data[:start], chances, matrix.data[stop:]])
    indices = np.concatenate([matrix.indices[:start], successors, matrix.indices[stop:]], dtype=matrix.indices.dtype)
    return csr_array((data, indices, first), matrix.shape)
