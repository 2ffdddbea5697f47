"""Make a policy's random choices part of the model, so that what is left of the policy is deterministic.

Say that a policy pushes or waits in the hall, half the time each. If neither the goal nor the memory tells the two
apart, the hall gets one more row, the mean of the two. Otherwise it gets a *draw*: a row that the goal does not see,
which leads to two new states. One of them can only push, and the other only wait.
"""

import itertools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from flint import fmpq

from ltlcert.base.arrays import Ints, ints, offsets
from ltlcert.base.numbers import ZERO
from ltlcert.model.mdp import picked_rows
from ltlcert.model.model import Model
from ltlcert.model.names import Names
from ltlcert.policies.machine import MealyMachine, Table

# In place of an original row: a draw has none.
DRAW = -1
# In place of an edge of the memory or of the goal's automaton: the state does not change.
STAYS = -1


class _NewRow(NamedTuple):
    state: int
    entries: dict[int, fmpq]
    original: int
    edge: int


def with_draws(machine: MealyMachine, letters: Ints) -> tuple[MealyMachine, Ints]:
    """The deterministic machine on the larger model, and for each of its rows an original one with the same letter."""
    model = machine.model
    new_states = itertools.count(model.state_count)
    added = [list(_new_rows(model, table, letters, new_states)) if table.chances else [] for table in machine.tables]
    new = [row for rows in added for row in rows]
    owner = np.append(model.row_state, ints([row.state for row in new]))
    order = ints(np.argsort(owner, kind="stable"))
    arrays = picked_rows(model, (row.entries for row in new), order)
    larger = Model(offsets(np.bincount(owner)), *arrays, Names(next(new_states)), Names(1), np.zeros_like(order))
    tables, renumbered, numbers = [], ints(np.argsort(order)), itertools.count(model.row_count)
    for table, rows in zip(machine.tables, added, strict=True):
        listed = renumbered[ints([next(numbers) for _ in rows]) if rows else table.rows]
        edges = ints([row.edge for row in rows]) if rows else table.edges
        tables.append(Table(np.sort(listed), edges[np.argsort(listed)]))
    original = np.append(np.arange(model.row_count), [row.original for row in new])
    return MealyMachine(larger.with_starts(model.starts), tables, machine.memory, machine.starts), ints(original[order])


def _new_rows(model: Model, table: Table, letters: Ints, new_states: Iterator[int]) -> Iterator[_NewRow]:
    by_state: dict[int, dict[tuple[int, int], dict[int, fmpq]]] = {}
    columns = (model.row_state[table.rows], table.rows, letters[table.rows], table.edges)
    for state, row, letter, edge, chance in zip(*(c.tolist() for c in columns), table.chances or (), strict=True):
        by_state.setdefault(state, {}).setdefault((letter, edge), {})[row] = chance
    for state, groups in by_state.items():
        draw = {}
        for (_, edge), chances in groups.items():
            player = state if len(groups) == 1 else next(new_states)
            draw[player] = total = sum(chances.values(), ZERO)
            yield _NewRow(player, _mean(model, chances.items(), total), next(iter(chances)), edge)
        if len(groups) > 1:
            yield _NewRow(state, draw, DRAW, STAYS)


def _mean(model: Model, chances: Iterable[tuple[int, fmpq]], total: fmpq) -> dict[int, fmpq]:
    mean: dict[int, fmpq] = {}
    for row, chance in chances:
        for successor, probability in model.entries(row):
            mean[successor] = mean.get(successor, ZERO) + chance / total * probability
    return mean
