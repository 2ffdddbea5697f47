"""The values of a Markov chain by state elimination, in rationals or in balls of any precision.

The cheapest state goes first (Markowitz's rule). Nothing is subtracted: the chance of leaving a state is summed
from its other edges, as in the Grassmann-Taksar-Heyman method, so slow chains lose no accuracy. In rationals, what
is left once elimination would fill the matrix goes to FLINT's dense solver.
"""

import heapq
from typing import Any

from flint import fmpq, fmpq_mat

from ltlcert.base import progress

# fmpq or arb.
Number = Any

_DENSE_SIZES = range(30, 1500)
_CHEAP = 20


def solve_chain(edges: list[dict[int, Number]], leak: list[Number], gain: list[Number]) -> list[Number]:
    """Solve x[i]·(leak[i] + Σ edges[i]) = gain[i] + Σ edges[i][j]·x[j]. The arguments are used up.

    No state has an edge to itself, and every state can reach one that leaks.
    """
    sources: list[set[int]] = [set() for _ in edges]
    for state, row in enumerate(edges):
        for successor in row:
            sources[successor].add(state)
    queue = [(len(row) * len(sources[state]), state) for state, row in enumerate(edges)]
    heapq.heapify(queue)
    left = set(range(len(edges)))
    order: list[int] = []
    while queue:
        cost, state = heapq.heappop(queue)
        if state not in left or cost != len(edges[state]) * len(sources[state]):
            continue
        if cost > _CHEAP and len(left) in _DENSE_SIZES and isinstance(gain[state], fmpq):
            _solve_densely(sorted(left), edges, leak, gain)
            break
        left.remove(state)
        order.append(state)
        _eliminate(state, edges, sources, leak, gain)
        for other in (*sources[state], *edges[state]):
            heapq.heappush(queue, (len(edges[other]) * len(sources[other]), other))
        if len(order) % 500 == 0:
            progress.report("eliminating states", len(order), len(edges))
    for state in reversed(order):
        gain[state] = sum((chance * gain[successor] for successor, chance in edges[state].items()), gain[state])
    return gain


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


def _solve_densely(states: list[int], edges: list[dict[int, fmpq]], leak: list[fmpq], gain: list[fmpq]) -> None:
    progress.report(f"solving {len(states):,} equations exactly")
    position = {state: index for index, state in enumerate(states)}
    matrix = fmpq_mat(len(states), len(states))
    for index, state in enumerate(states):
        matrix[index, index] = sum(edges[state].values(), leak[state])
        for successor, chance in edges[state].items():
            matrix[index, position[successor]] = -chance
    solution = matrix.solve(fmpq_mat(len(states), 1, [gain[state] for state in states]))
    for index, state in enumerate(states):
        gain[state] = solution[index, 0]
