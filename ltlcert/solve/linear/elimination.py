"""The values of a small Markov chain by state elimination, in rationals, or in floats for a guess.

The cheapest state goes first (Markowitz's rule), and nothing is subtracted: `sparse_lu` has an example, and does the
same in compiled loops. A large chain in rationals is handed over to that.
"""

import heapq
from collections.abc import Iterable, Iterator
from typing import TypeVar

import numpy as np
from flint import fmpq

from ltlcert.base import progress
from ltlcert.base.arrays import offsets
from ltlcert.base.numbers import ZERO
from ltlcert.model.mdp import Mdp, pack_rows

Number = TypeVar("Number", float, fmpq)

# Up to so many entries, rationals are done before compiled loops would be set up.
_FEW_ENTRIES = 80
# Lifting is quadratic in the length of the probabilities, and rationals are not.
_MOST_LIFTED_BITS = 20_000


def is_worth_lifting(entries: int, chances: Iterable[fmpq]) -> bool:
    return entries > _FEW_ENTRIES and all(chance.q.bit_length() <= _MOST_LIFTED_BITS for chance in chances)


def solve_chain(edges: list[dict[int, Number]], leak: list[Number], gain: list[Number]) -> list[Number]:
    """Solve x[i]·(leak[i] + Σ edges[i]) = gain[i] + Σ edges[i][j]·x[j]. The arguments are used up.

    No state has an edge to itself, and every state can reach one that leaks. Only a gain may be negative.
    """
    chances = (chance for row in (leak, *map(dict.values, edges)) for chance in row)
    is_exact = bool(edges) and isinstance(gain[0], fmpq)
    only_leaks_gain = all(lost or not won for lost, won in zip(leak, gain, strict=True))
    if is_exact and only_leaks_gain and min(gain) >= 0 and is_worth_lifting(sum(map(len, edges)) // 2, chances):
        return _lifted(edges, leak, gain)
    sources: list[set[int]] = [set() for _ in edges]
    for state, row in enumerate(edges):
        for successor in row:
            sources[successor].add(state)
    order = []
    for state in progress.track(_cheapest_first(edges, sources), "eliminating states", len(edges)):
        order.append(state)
        _eliminate(state, edges, sources, leak, gain)
    for state in reversed(order):
        gain[state] = sum((chance * gain[successor] for successor, chance in edges[state].items()), gain[state])
    return gain


def _cheapest_first(edges: list[dict[int, Number]], sources: list[set[int]]) -> Iterator[int]:
    """The states in the order of elimination. The caller must eliminate each before it asks for the next."""

    def priced(state: int) -> tuple[int, int]:
        return len(edges[state]) * len(sources[state]), state

    queue = sorted(map(priced, range(len(edges))))
    left = set(range(len(edges)))
    while left:
        cheapest = heapq.heappop(queue)
        state: int = cheapest[1]
        if state in left and cheapest == priced(state):
            left.remove(state)
            yield state
            for other in (*sources[state], *edges[state]):
                heapq.heappush(queue, priced(other))


def _eliminate(
    state: int, edges: list[dict[int, Number]], sources: list[set[int]], leak: list[Number], gain: list[Number]
) -> None:
    row = edges[state]
    total = sum(row.values(), leak[state])
    leak[state] /= total
    gain[state] /= total
    for successor in row:
        row[successor] /= total
        sources[successor].remove(state)
    for source in sources[state]:
        other = edges[source]
        share = other.pop(state)
        leak[source] += share * leak[state]
        gain[source] += share * gain[state]
        for successor, chance in row.items():
            if successor in other:
                other[successor] += share * chance
            elif successor != source:
                other[successor] = share * chance
                sources[successor].add(source)


def _lifted(edges: list[dict[int, fmpq]], leak: list[fmpq], gain: list[fmpq]) -> list[fmpq]:
    """Solve by Dixon's lifting. Each leak becomes an exit that is worth its gain."""
    from ltlcert.solve.exact.large_scc import LiftingSolver

    size, rows = len(edges), []
    exits: dict[fmpq, int] = {}
    for row, lost, won in zip(edges, leak, gain, strict=True):
        if lost:
            row[exits.setdefault(won / lost, size + len(exits))] = lost
        total = sum(row.values(), ZERO)
        rows.append({successor: chance / total for successor, chance in row.items()})
    states = np.arange(size, dtype=np.int32)
    solver = LiftingSolver(Mdp(offsets(np.ones(size)), *pack_rows(rows)), len(exits), True)
    return solver.evaluate(states, list(exits)).values(states)
