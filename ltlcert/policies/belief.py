"""A planner's belief: the model that it plans in, renumbered to match the world in which it acts.

The first states and rows of a belief are the world's, in the world's order and with its labels. States that only the
planner knows follow. _Rows that a log never visited are uniform over all states. To keep them sparse, they lead to one
last state, the hub, which has the only uniform row.

For example, if the world has (hall, room) and the planner's log shows (room, cellar), the belief has (hall, room,
cellar, hub), and every row of hall leads to the hub.
"""

import dataclasses
from collections.abc import Callable, Mapping, Sequence

import numpy as np
from flint import fmpq

from ltlcert.base.arrays import ints, offsets
from ltlcert.base.errors import InputError, warn
from ltlcert.base.numbers import ONE, ZERO
from ltlcert.base.typography import normal
from ltlcert.expressions.printing import valuation_text
from ltlcert.formats.logs.log import StepLog
from ltlcert.formats.losses import are_numbered
from ltlcert.model.mdp import pack_rows
from ltlcert.model.model import Model
from ltlcert.model.names import Names, unused_name
from ltlcert.model.variables import with_values
from ltlcert.policies.fitting import check_places, numbered_as

# The believed distribution of each action of one state, by the normal form of the action's name.
_Rows = Mapping[str, Mapping[str, fmpq]]


def aligned_belief(world: Model, source: Model | StepLog) -> Model:
    return _from_model(world, source) if isinstance(source, Model) else _from_log(world, source)


def _from_model(world: Model, source: Model) -> Model:
    if source.several_starts and source.state_count == world.state_count and are_numbered(world.states):
        # The belief's fingerprint names the planner in a journal, and must not depend on the order of the starts.
        is_comparable = world.variables.keys() == source.variables.keys()
        source = numbered_as(source, world.valuations(world.states)) if is_comparable else source
    source = _renamed_by_values(world, source)
    if _same_rows(world, source):
        shared = dataclasses.replace(source, labels=world.labels, layout=world.layout, variables=world.variables)
        return shared.with_starts(world.starts)
    names = list(source.states)
    if source.choice_counts is not None:
        found = map(source.states.find, world.states)
        counts = ints([0 if state is None else source.choice_counts[state] for state in found])
        check_places(world, ints(range(world.row_count)), counts[world.row_state], "planner's")

    def rows_of(name: str) -> _Rows:
        state = source.states.find(name)
        rows = () if state is None else source.rows(state)
        return {normal(source.action_of(row)): {names[t]: p for t, p in source.entries(row)} for row in rows}

    added = [name for name in names if name not in world.states]
    belief = _aligned(world, added, rows_of, fill_gaps=False)
    if guessed := {tuple(map(normal, source.transition(row, 0)[:2])) for row in source.guessed}:
        named = (tuple(map(normal, world.transition(row, 0)[:2])) for row in range(world.row_count))
        belief = dataclasses.replace(belief, guessed=frozenset(row for row, x in enumerate(named) if x in guessed))
    added_states = ints([source.states.find(name) or 0 for name in added])
    for label, holds in belief.labels.items():
        if label in source.labels:
            holds[world.state_count :] = source.labels[label][added_states]
    if not world.variables.keys() <= source.variables.keys():
        return belief
    variables = {
        name: np.append(
            values, source.variables[name][added_states].astype(np.bool_ if values.dtype == np.bool_ else np.int64)
        )
        for name, values in world.variables.items()
    }
    return dataclasses.replace(belief, variables=variables)


def _renamed_by_values(world: Model, source: Model) -> Model:
    """`source` with its states named as the world's with the same variable values, since numbers need not match."""
    shared = [name for name in world.variables if name in source.variables]
    if not shared or not are_numbered(source.states):
        return source
    if are_numbered(world.states) and all(np.array_equal(world.variables[x], source.variables[x]) for x in shared):
        return source
    in_world, in_source = (
        list(zip(*(model.variables[x].tolist() for x in shared), strict=True)) for model in (world, source)
    )
    name_of = dict(zip(in_world, world.states, strict=True))
    if len(name_of) < len(in_world) or len(set(in_source)) < len(in_source):
        warn("the planner's states are matched by their numbers, though their variables differ from the model's")
        return source
    names = (name_of.get(values) or valuation_text(dict(zip(shared, values, strict=True))) for values in in_source)
    return dataclasses.replace(source, states=Names(names))


def _from_log(world: Model, log: StepLog) -> Model:
    """The belief in which each visited row has the frequencies that were observed."""
    observed: dict[str, dict[str, Mapping[str, fmpq]]] = {}
    for (state, action), counts in log.counts.items():
        visits = sum(counts.values())
        row = {successor: fmpq(count, visits) for successor, count in counts.items()}
        observed.setdefault(normal(state), {})[normal(action)] = row
    added = [name for name in log.states if name not in world.states]
    if len(added) == len(log.states):
        warn("the planner's log names none of the model's states, so the planner knows nothing about them")
    return _aligned(world, added, lambda name: observed.get(normal(name), {}), fill_gaps=True)


def believed_probability(belief: Model, row: int, successor: int) -> fmpq:
    entries = dict(belief.entries(row))
    if belief.hub is not None and belief.hub in entries:
        return fmpq(1, belief.hub)
    return entries.get(successor, ZERO)


def _same_rows(world: Model, source: Model) -> bool:
    return (
        np.array_equal(world.first_row, source.first_row)
        and np.array_equal(world.row_action, source.row_action)
        and list(world.actions) == list(source.actions)
        and list(world.states) == list(source.states)
    )


def _aligned(world: Model, added: Sequence[str], rows_of: Callable[[str], _Rows], *, fill_gaps: bool) -> Model:
    """The belief on the world's states and `added`. With `fill_gaps` a missing row is uniform, and else an error."""
    names = [*world.states, *added]
    index = {normal(name): state for state, name in enumerate(names)}
    hub = len(names)
    action_names = [normal(action) for action in world.actions]
    world_actions, first_row = world.row_action.tolist(), world.first_row.tolist()
    rows: list[Mapping[int, fmpq]] = []
    row_action: list[int] = []
    row_counts: list[int] = []
    dropped: list[tuple[str, str]] = []
    for state, name in enumerate(names):
        known = dict(rows_of(name))
        if state < world.state_count:
            offered = world_actions[first_row[state] : first_row[state + 1]]
        else:
            offered = [action for action, called in enumerate(action_names) if fill_gaps or called in known]
        for action in offered:
            row = known.pop(action_names[action], None)
            if row is None and not fill_gaps:
                shown = with_values(name, world.valuations([name]))
                message = f'the planner\'s model has no row for state "{shown}" and action "{world.actions[action]}"'
                raise InputError(message, hint="it needs every state and action of the model that is checked")
            rows.append({hub: ONE} if row is None else {index[normal(t)]: p for t, p in row.items()})
        if not offered:
            offered = [0]
            rows.append({state: ONE})
        row_action += offered
        row_counts.append(len(offered))
        dropped += [(name, action) for action in known]
    if dropped:
        more = f", and {len(dropped) - 1:,} more" if len(dropped) > 1 else ""
        state_name, action_name = dropped[0]
        warn(f'the planner ignores actions that the model does not offer: "{action_name}" in "{state_name}"{more}')
    has_hub = any(hub in row for row in rows)
    if has_hub:
        rows.append(dict.fromkeys(range(hub), fmpq(1, hub)))
        row_action.append(0)
        row_counts.append(1)
        names.append(unused_name("anywhere", set(index)))
    return Model(
        offsets(row_counts),
        *pack_rows(rows),
        states=world.states if len(names) == world.state_count else Names(names),
        actions=world.actions,
        row_action=ints(row_action),
        initial=world.initial,
        several_starts=world.several_starts,
        variables=world.variables,
        labels={label: np.pad(holds, (0, len(names) - len(holds))) for label, holds in world.labels.items()},
        hub=hub if has_hub else None,
    )
