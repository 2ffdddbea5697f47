"""Make a policy's memory part of the model: a state for each pair of memory and state that play can reach.

Say that a policy pushes twice in the hall, and then waits. The hall becomes three states, of which the first two have
only `push`, and the last only `wait`. A pair has several rows only where the policy chooses at random.
"""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from flint import fmpq

from ltlcert.base.arrays import Array, Bools, Ints, gather, ints, marked, objects, owners, run_starts, where
from ltlcert.base.numbers import ONE, ZERO
from ltlcert.base.options import too_many_states
from ltlcert.formats.logs.details import TERMINAL
from ltlcert.model.graph import search
from ltlcert.model.mdp import Mdp
from ltlcert.model.model import Model
from ltlcert.model.names import Names, unused_name
from ltlcert.model.rewards import Reward
from ltlcert.policies.draws import STAYS, chain_of
from ltlcert.policies.machine import MealyMachine, Memory, Start, Table


@dataclass(frozen=True, eq=False)
class Unfolded:
    """State i of `model` is `state[i]` of the policy's own model with `memory[i]`, and its row j is `row[j]` there.

    Without `chances`, each state has one row. In a state that `is_unlisted`, the policy has no line. A row that
    `is_resting` stays where it is, since the episode is over.
    """

    model: Model
    state: Ints
    memory: Ints
    row: Ints
    chances: Sequence[fmpq] | None
    is_unlisted: Bools
    is_resting: Bools

    def earning(self, rewards: Mapping[str, Reward], at_rest: Reward | None = None) -> "Unfolded":
        """With these rewards of the policy's own model. A resting row earns nothing, or else what is `at_rest`."""
        mapped = {name: reward.reordered(self.row, self.state) for name, reward in rewards.items()}
        for name, reward in mapped.items() if self.is_resting.any() else ():
            rest = at_rest.of_rows(self.row) if at_rest else Reward(np.zeros_like(self.row), [ZERO])
            value_id = ints(np.where(self.is_resting, len(reward.values) + rest.value_id, reward.value_id))
            mapped[name] = Reward(value_id, [*reward.values, *rest.values])
        return dataclasses.replace(self, model=dataclasses.replace(self.model, rewards=mapped))

    def lettered(self, letters: Ints, count: int) -> "Unfolded":
        """With these letters as the actions of its rows, for a goal that `on_letters` has restated."""
        model = dataclasses.replace(self.model, actions=Names(count), row_action=letters)
        return dataclasses.replace(self, model=model)

    @property
    def draws_actions(self) -> bool:
        """Whether the rows of some state differ in their action."""
        return bool(self.chances) and len(run_starts(self.model.row_state, self.model.row_action)) > len(self.state)

    def chain(self) -> Model:
        """The induced chain. If it `draws_actions`, such a draw is a step of its own, which leads to new states."""
        model = self.model
        if not self.chances:
            return model
        chain, original = chain_of(model, self.chances, model.row_action)
        rewards = {
            name: dataclasses.replace(mean, of_states=None if self.draws_actions else model.rewards[name].of_states)
            for name, mean in chain.rewards.items()
        }
        return dataclasses.replace(chain, actions=model.actions, row_action=model.row_action[original], rewards=rewards)

    def machine(self) -> MealyMachine:
        """What is left of the policy."""
        table = Table(np.arange(len(self.row), dtype=np.int32), np.zeros(len(self.row), np.int8), self.chances)
        return MealyMachine(self.model, [table], [Memory(0, (0,))], [Start("", "", 0)])


class _Lines(NamedTuple):
    """The lines of several memory states, in the order of their `key`: memory times the model's size, plus state."""

    key: Array
    row: Ints
    following: Array
    chance: Array | None
    is_added: Bools


def unfolded(machine: MealyMachine, start: int, max_states: int) -> Unfolded:
    """The play that begins with the memory `start`. All its actions have one name, and it has no labels or rewards."""
    model, size = machine.model, machine.model.state_count
    if model.is_guided and len(machine.memory) == 1:
        return _as_it_is(model, machine.tables[0])
    memories, completed = _memories_after(machine, start), set[int]()
    wanted = np.int64(start) * size + ints(model.initial_states)
    while True:
        lines = _lines(machine, memories, completed, max_states)
        heads = run_starts(lines.key)
        is_resting, pairs = lines.following == machine.stopped, lines.key[heads]
        first_entry, entries = gather(model.first_entry, lines.row)
        line = owners(first_entry)
        # All the entries of a resting line lead back to its own pair.
        keys = np.where(is_resting[line], lines.key[line], lines.following[line] * size + model.target[entries])
        keys = np.append(keys, wanted)
        # A pair without a line is looked up as one more state, which has no rows.
        found = ints(pairs.searchsorted(keys))
        is_missing = np.append(pairs, -1)[found] != keys
        found[is_missing] = len(pairs)
        first_row, (target, starts) = np.append(heads, ints([len(lines.row)] * 2)), np.split(found, [len(entries)])
        whole = Mdp(first_row, first_entry, target, model.probability_id[entries], model.probabilities)
        is_reached = search.reachable(whole, search.all_rows(whole), starts)
        if not is_reached[-1]:
            break
        is_missing[: len(entries)] &= is_reached[whole.row_state][line]
        completed.update(np.unique(keys[is_missing] // size).tolist())

    kept, number = where(is_reached), ints(np.cumsum(is_reached) - 1)
    first_row, rows = gather(whole.first_row, kept)
    first_entry, entries = gather(first_entry, rows)
    arrays = first_row, first_entry, number[target[entries]], whole.probability_id[entries], model.probabilities
    reached = Model(*arrays, Names(len(kept)), Names(1), np.zeros_like(rows))
    if len(resting := where(is_resting[rows])):
        reached = reached.with_rows({row: {reached.row_state.item(row): ONE} for row in resting.tolist()})
    memory, state = np.divmod(pairs[kept], size)
    return Unfolded(
        reached.with_starts(model.starts._replace(states=tuple(number[starts].tolist()))),
        ints(state),
        ints(memory),
        lines.row[rows],
        lines.chance[rows].tolist() if lines.chance is not None and len(rows) > len(kept) else None,
        lines.is_added[heads[kept]],
        is_resting[rows],
    )


def _as_it_is(model: Model, table: Table) -> Unfolded:
    """The model has just what the table reaches and plays."""
    states = np.arange(model.state_count, dtype=np.int32)
    arrays = model.first_row, model.first_entry, model.target, model.probability_id, model.probabilities
    bare = Model(*arrays, Names(len(states)), Names(1), np.zeros_like(table.rows)).with_starts(model.starts)
    return Unfolded(
        bare,
        states,
        np.zeros_like(states),
        table.rows,
        table.chances,
        np.zeros(len(states), np.bool_),
        np.zeros(model.row_count, np.bool_),
    )


def seen_at_rest(model: Model) -> Model:
    """The model as a run at rest sees it: every state is terminal, and no test of the action holds."""
    actions = Names([*model.actions, unused_name("rest", set(model.actions))])
    labels = {**model.labels, TERMINAL: np.ones(model.state_count, np.bool_)}
    row_action = np.full_like(model.row_action, len(model.actions))
    return dataclasses.replace(model, actions=actions, row_action=row_action, labels=labels)


def completed_table(model: Model, table: Table) -> Table:
    """The table with a line added for the first row of each state that has none. Its edge is STAYS."""
    first_rows = model.first_row[where(~marked(model.state_count, model.row_state[table.rows]))]
    rows = np.append(table.rows, first_rows)
    order = np.argsort(rows, kind="stable")
    chances = table.chances and [*table.chances, *[ONE] * len(first_rows)]
    edges = np.append(table.edges, np.full(len(first_rows), STAYS))
    return Table(rows[order], edges[order], chances and [chances[line] for line in order.tolist()])


def _memories_after(machine: MealyMachine, start: int) -> list[int]:
    found, pending = {start}, [start]
    while pending:
        fresh = set(machine.memory[pending.pop()].following) - found
        found |= fresh
        pending += fresh
    return sorted(found)


def _lines(machine: MealyMachine, memories: Sequence[int], completed: set[int], max_states: int) -> _Lines:
    model, listed = machine.model, [machine.tables[machine.memory[number].table] for number in memories]
    if sum(len(table.rows) for table in listed) + len(completed) * model.state_count > max_states + model.row_count:
        raise too_many_states("the policy's chain", max_states)
    tables = [completed_table(model, t) if m in completed else t for m, t in zip(memories, listed, strict=True)]
    row = ints(np.concatenate([table.rows for table in tables]))
    key = np.repeat(np.array(memories, np.int64), [len(table.rows) for table in tables]) * model.state_count
    following = [
        np.array([*machine.memory[number].following, number], np.int64)[table.edges]
        for number, table in zip(memories, tables, strict=True)
    ]
    chance = None
    if any(table.chances for table in tables):
        chance = np.concatenate([objects(table.chances or [ONE] * len(table.rows)) for table in tables])
    is_added = np.concatenate([table.edges == STAYS for table in tables])
    return _Lines(key + model.row_state[row], row, np.concatenate(following), chance, is_added)
