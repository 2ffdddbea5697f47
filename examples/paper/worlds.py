"""Random worlds, and the logs from which agents learn."""

import collections
import itertools
import random
from fractions import Fraction

from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

import ltlcert

STATES = 20
ACTIONS = 5
SUCCESSORS = (2, 6)
# Weights are rounded to this grid, so that every row is exact.
_GRID = 10**6


def random_world(rng: random.Random) -> ltlcert.Model:
    """A communicating model whose rows have a few successors each, with Dirichlet(1) weights."""
    while True:
        table = {f"s{state}": {f"a{action}": _random_row(rng) for action in range(ACTIONS)} for state in range(STATES)}
        world = ltlcert.model_from_table(table)
        moves = [(world.row_state[row], target) for row in range(world.row_count) for target in world.successors(row)]
        graph = coo_array(([1] * len(moves), tuple(zip(*moves, strict=True))), shape=(STATES, STATES))
        if connected_components(graph, connection="strong")[0] == 1:
            return world


def _random_row(rng: random.Random) -> dict[str, Fraction]:
    successors = rng.sample(range(STATES), rng.randint(*SUCCESSORS))
    # The gaps between uniform cuts are Dirichlet(1).
    cuts = [0, *sorted(rng.sample(range(1, _GRID), len(successors) - 1)), _GRID]
    gaps = zip(successors, itertools.pairwise(cuts), strict=True)
    return {f"s{successor}": Fraction(high - low, _GRID) for successor, (low, high) in gaps}


def random_walk(world: ltlcert.Model, steps: int, rng: random.Random) -> ltlcert.StepLog:
    """What an agent sees when it takes uniformly random actions from the initial state."""
    first_row, first_entry = world.first_row.tolist(), world.first_entry.tolist()
    targets, chances = world.target.tolist(), world.chances.tolist()
    seen: collections.Counter[tuple[int, int]] = collections.Counter()
    state = world.initial
    for _ in range(steps):
        row = rng.randrange(first_row[state], first_row[state + 1])
        entry, rest = first_entry[row], rng.random()
        while (rest := rest - chances[entry]) >= 0 and entry + 1 < first_entry[row + 1]:
            entry += 1
        state = targets[entry]
        seen[row, state] += 1
    counts: dict[tuple[str, str], dict[str, int]] = {}
    for step, count in seen.items():
        source, action, successor = world.transition(*step)
        counts.setdefault((source, action), {})[successor] = count
    states = dict.fromkeys(name for (source, _), successors in counts.items() for name in (source, *successors))
    return ltlcert.StepLog(counts, tuple(states), tuple(dict.fromkeys(action for _, action in counts)))


def nontrivial(world: ltlcert.Model) -> list[ltlcert.Transition]:
    """The transitions that the paper measures: those with a probability strictly between 0.05 and 0.95."""
    return [
        world.transition(row, successor)
        for row in range(world.row_count)
        for successor, p in world.entries(row)
        if 1 < 20 * p < 19
    ]
