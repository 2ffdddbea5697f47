"""Evidence from all rows together that a log is not Markov, for logs in which each row has too few visits to show it.

A *forecast* names a step's successor from what came before, such as "turning back restores the last view". We bet that
the forecasts of one sort come true with one chance in all rows, drawn from Jeffreys' prior. In a Markov world each
comes true with its transition's probability. The ratio of the two likelihoods is a martingale, and it is at least the
ratio against the probabilities that fit best.

For example, if a row is forecast to lead to x twice and to y twice, and always does, no Markov world gives that a
chance over 1/16. A row that always has the same forecast is no evidence, however often that comes true.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ltlcert.base.arrays import Array, Floats

# Later ones would cost time and add little.
_MOST_FORECASTS = 200_000


class Likelihoods:
    """Logarithms of the likelihood of one sequence with k hits in n visits, for n up to `most`."""

    def __init__(self, most: int) -> None:
        counts = np.arange(most + 1.0)
        self._halves, self._wholes = (np.append(0, np.log(counts[:-1] + shift).cumsum()) for shift in (0.5, 1))
        self.powers = counts * np.log(np.maximum(counts, 1))

    def mixed(self, k: Array, n: Array) -> Floats:
        """Its mean under Jeffreys' prior."""
        return self._halves[k] + self._halves[n - k] - self._wholes[n]

    def best(self, k: Array, n: Array) -> Floats:
        """Its maximum."""
        return self.powers[k] + self.powers[n - k] - self.powers[n]


class Forecasts(NamedTuple):
    """For each step, the `state` that was forecast or else -1, and the forecast's `sort`. `words` describe a step's."""

    state: Array
    sort: Array
    words: Callable[[int], str]


def pooled_evidence(forecasts: Forecasts, row: Array, successor: Array, risk: float) -> str | None:
    """What no Markov world explains, if anything. Steps with the row -1 are left out.

    The j-th sort to occur has 1/(j(j+1)) of the risk.
    """
    places = np.flatnonzero((forecasts.state >= 0) & (row >= 0))[:_MOST_FORECASTS]
    if not len(places):
        return None
    named, row = forecasts.state[places], row[places]
    _, first, sort = np.unique(forecasts.sort[places], return_index=True, return_inverse=True)
    # A group is a sort and a row, and a cell is a group and the state that was forecast.
    rows, states = row.max() + 1, named.max() + 1
    groups, group = np.unique(sort * rows + row, return_inverse=True)
    cells, cell = np.unique(group * states + named, return_inverse=True)
    sort_of, group_of = groups // rows, cells // states
    n, k = np.bincount(cell), np.bincount(cell[named == successor[places]], minlength=len(cells))
    group_hits = np.bincount(group_of, k).astype(np.int64)
    hits, visits = np.bincount(sort_of, group_hits).astype(np.int64), np.bincount(sort)
    likelihoods = Likelihoods(int(visits.max()))
    # Two bounds on the best fit: one lets a row's chances sum to over 1, and the other forgives the misses.
    apart = np.bincount(group_of, likelihoods.best(k, n))
    shared = np.bincount(group_of, likelihoods.powers[k]) - likelihoods.powers[group_hits]
    evidence = likelihoods.mixed(hits, visits) - np.bincount(sort_of, np.minimum(apart, shared))
    rank = first.argsort().argsort() + 1.0
    margin = evidence - np.log(rank * (rank + 1) / risk)
    if margin[best := int(margin.argmax())] <= 0:
        return None
    return f"{hits[best]:,} of {visits[best]:,} {forecasts.words(int(places[first[best]]))}"
