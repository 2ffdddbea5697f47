"""Make a policy's random choices part of the model, so that what is left of the policy is deterministic.

Say that a policy pushes or waits in the hall, half the time each. If neither the goal nor the memory tells the two
apart, the hall gets one more row, the mean of the two. Otherwise it gets a *draw*: a row that the goal does not see,
which leads to two new states. One of them can only push, and the other only wait.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from flint import fmpq

from ltlcert.base.arrays import Ints, gather, ints, offsets, run_starts, where
from ltlcert.languages.builder.amounts import Amounts
from ltlcert.model.mdp import without_unused
from ltlcert.model.model import Model
from ltlcert.model.names import Names
from ltlcert.model.rewards import Reward
from ltlcert.native.merging import combine, folded, merge_entries
from ltlcert.policies.machine import MealyMachine, Table

# In place of an original row: a draw has none.
DRAW = -1
# In place of an edge of the memory or of the goal's automaton: the state does not change.
STAYS = -1


class _Rows(NamedTuple):
    """Rows in any order of their `owner`. Their chances and what they earn of each reward are ids of `Amounts`."""

    owner: Ints
    lengths: Ints
    target: Ints
    chance: Ints
    original: Ints
    edge: Ints
    earned: Sequence[Ints]


class _Mixer:
    """Works out mean rows and draws. New states are numbered from `state_count` on."""

    def __init__(self, model: Model, letters: Ints) -> None:
        self._model, self._letters, self._amounts = model, letters, Amounts()
        self.state_count = model.state_count
        self._chance = self._ids(model.probabilities)[model.probability_id]
        self._earned = [self._ids(reward.values)[reward.value_id] for reward in model.rewards.values()]

    def unchanged(self) -> _Rows:
        model, rows = self._model, np.arange(self._model.row_count, dtype=np.int32)
        return _Rows(model.row_state, np.diff(model.first_entry), model.target, self._chance, rows, rows, self._earned)

    def played(self, table: Table) -> _Rows:
        """One row for each state of the table, and for each new state."""
        assert table.chances
        model, amounts = self._model, self._amounts
        keys = table.edges, self._letters[table.rows], model.row_state[table.rows]
        order = np.lexsort(keys)
        # A group has the lines of one state that nothing tells apart.
        heads, rows = run_starts(*(key[order] for key in keys)), ints(table.rows[order])
        first, share = np.append(heads, np.int32(len(rows))), self._shares(table.chances)[order]
        total, owner = folded(first, share, amounts.add), model.row_state[rows[heads]]
        combine(share, first, total, 1, lambda pair: amounts.id_of(amounts.values[pair[0]] / amounts.values[pair[1]]))

        first_entry, entries = gather(model.first_entry, rows)
        target, chance = model.target[entries], self._chance[entries]
        combine(chance, first_entry, share, 1, amounts.multiply)
        first_entry = first_entry[first]
        merge_entries(first_entry, target, chance, amounts.add)
        earned, each = [of_rows[rows] for of_rows in self._earned], ints(np.arange(len(rows) + 1))
        for of_lines in earned:
            combine(of_lines, each, share, 1, amounts.multiply)

        drawn = where(total != 1)
        drawing, lengths = np.unique(owner[drawn], return_counts=True)
        owner[drawn] = np.arange(self.state_count, self.state_count + len(drawn))
        self.state_count += len(drawn)
        used, none = slice(first_entry[-1]), np.zeros_like(drawing)
        sums = [folded(first, of_lines, amounts.add) for of_lines in earned]
        edge = ints(table.edges[order[heads]])
        means = _Rows(owner, np.diff(first_entry), target[used], chance[used], rows[heads], edge, sums)
        draws = _Rows(drawing, ints(lengths), owner[drawn], total[drawn], none + DRAW, none + STAYS, [none] * len(sums))
        return _joined([means, draws])

    def model(self, rows: _Rows) -> tuple[Model, Ints]:
        """The model of these rows, and the place among them of each of its own."""
        order, values = ints(np.argsort(rows.owner, kind="stable")), self._amounts.values
        first_entry, entries = gather(offsets(rows.lengths), order)
        earned = (Reward(*without_unused(of_rows[order], values)) for of_rows in rows.earned)
        model = Model(
            offsets(np.bincount(rows.owner)),
            first_entry,
            rows.target[entries],
            *without_unused(rows.chance[entries], values),
            Names(self.state_count),
            Names(1),
            np.zeros_like(order),
            rewards=dict(zip(self._model.rewards, earned, strict=True)),
        )
        return model.with_starts(self._model.starts), order

    def _ids(self, values: Iterable[fmpq]) -> Ints:
        return ints(list(map(self._amounts.id_of, values)))

    def _shares(self, chances: Sequence[fmpq]) -> Ints:
        """A million lines mostly share a few objects, and each of those is looked up once."""
        listed = list(chances)
        addresses = np.fromiter(map(id, listed), np.int64, len(listed))
        _, examples, which = np.unique(addresses, return_index=True, return_inverse=True)
        return self._ids(listed[line] for line in examples.tolist())[which]


def _joined(parts: Sequence[_Rows]) -> _Rows:
    *columns, earned = zip(*parts, strict=True)
    owner, lengths, target, chance, original, edge = (ints(np.concatenate(column)) for column in columns)
    sums = [ints(np.concatenate(of_parts)) for of_parts in zip(*earned, strict=True)]
    return _Rows(owner, lengths, target, chance, original, edge, sums)


def with_draws(machine: MealyMachine, letters: Ints) -> tuple[MealyMachine, Ints]:
    """The deterministic machine on the larger model, and for each of its rows an original one with the same letter.

    The larger model has the mean of each reward, of which a draw earns nothing.
    """
    mixer = _Mixer(machine.model, letters)
    added = [mixer.played(table) if table.chances else None for table in machine.tables]
    rows = _joined([mixer.unchanged(), *filter(None, added)])
    larger, order = mixer.model(rows)
    tables, renumbered, first = [], ints(np.argsort(order)), machine.model.row_count
    for table, new in zip(machine.tables, added, strict=True):
        listed = renumbered[first : (first := first + len(new.owner))] if new else renumbered[table.rows]
        tables.append(Table(np.sort(listed), (new.edge if new else table.edges)[np.argsort(listed)]))
    return MealyMachine(larger, tables, machine.memory, machine.starts), rows.original[order]


def chain_of(model: Model, chances: Sequence[fmpq], letters: Ints) -> tuple[Model, Ints]:
    """As `with_draws`, for the policy that plays each row with its chance. Only one row is left in each state."""
    mixer, every = _Mixer(model, letters), np.arange(model.row_count, dtype=np.int32)
    rows = mixer.played(Table(every, np.zeros(model.row_count, np.int8), chances))
    chain, order = mixer.model(rows)
    return chain, rows.original[order]
