"""The optimal mixed strategies of a small zero-sum game, by the simplex method in floats.

In matching pennies, [[1, 0], [0, 1]], each side mixes its two strategies evenly. A search calls this thousands of times
on games of a few strategies, where scipy's `linprog` spends twenty times as long on reading its arguments.
"""

import numpy as np

from ltlcert.base.arrays import Floats

_TOLERANCE = 1e-13
_LEAST_PIVOT = 1e-11


def optimal_mixtures(payoffs: Floats) -> tuple[Floats, Floats]:
    """The weights of the lines, whose player wants a low payoff, and of the columns, whose player wants a high one."""
    lines, columns = payoffs.shape
    # With all payoffs positive, the lines' weights over the game's value have the greatest sum that gives no column
    # more than 1. The columns' weights are the dual solution.
    table = np.zeros((columns + 1, lines + columns + 1))
    table[:-1, :lines] = (1 + (payoffs - payoffs.min()) / (np.ptp(payoffs) or 1)).T
    table[:-1, lines:-1], table[:-1, -1], table[-1, :lines] = np.eye(columns), 1, -1
    basis = np.arange(lines, lines + columns)
    for _ in range(10 * (lines + columns)):
        entering = table[-1, :-1].argmin()
        eligible = np.flatnonzero(table[:-1, entering] > _LEAST_PIVOT)
        if table[-1, entering] > -_TOLERANCE or not len(eligible):
            break
        leaving = eligible[(table[eligible, -1] / table[eligible, entering]).argmin()]
        pivot = table[leaving] / table[leaving, entering]
        table -= table[:, entering, None] * pivot
        table[leaving], basis[leaving] = pivot, entering
    of_lines = np.bincount(basis, table[:-1, -1].clip(0), lines)[:lines]
    of_columns = table[-1, lines:-1].clip(0)
    return of_lines / of_lines.sum(), of_columns / of_columns.sum()
