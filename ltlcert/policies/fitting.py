"""Fit a policy to the model on which it is played, which need not be the one that it was made for.

States are matched by name. A builder numbers states as it finds them, so numbered states are matched by the variables
that both models have. A policy made at `slip=0.1` thus plays at `slip=0`, where fewer states can be reached.

Certificates and journals name states by number too, and `states_by_values` matches those in the same way.
"""

import contextlib
import dataclasses
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from ltlcert.base.arrays import Bools, Ints, ints, marked, where
from ltlcert.base.errors import InputError, Place, nearest, warn
from ltlcert.base.showing import counted
from ltlcert.formats.losses import are_numbered
from ltlcert.logic.goals.text import quote
from ltlcert.model.actions import are_named_by_place
from ltlcert.model.model import Model, Starts
from ltlcert.model.variables import Valuation, with_values
from ltlcert.policies.machine import MET_MEMORY, UNKNOWN, MealyMachine, Monitor, Table

_MISSING = -1
# In a printed goal: a name in quotes, or else a test of the state. Only the test is a group.
_QUOTED = r'"(?:\\.|[^"\\])*"'
_STATE_TEST = rf"{_QUOTED}|(\bS (?:!?= \w+|(?:not )?in \{{[\w, ]*\}}))"


def has_same_rows(one: Model, other: Model) -> bool:
    """Whether one is a copy of the other with other probabilities or initial states."""
    return one.states is other.states and one.actions is other.actions and one.row_action is other.row_action


def fitted(machine: MealyMachine, model: Model, place: Place | None) -> MealyMachine:
    """The same policy on the rows of `model`. `place` is that of its file, for the errors."""
    source = machine.model
    state_of = _matched_states(machine, model, place)
    row_of = _matched_rows(source, model, state_of)
    unplayable = machine.listed_rows & (row_of == _MISSING) & (state_of != _MISSING)[source.row_state]
    if unplayable.any() and len(needed := where(unplayable & _matters(machine))):
        action, state = source.action_of(needed[0]), state_of[source.row_state[needed[0]]]
        shown = with_values(model.states[state], model.valuations([model.states[state]]))
        message = f'the policy plays "{action}" in state "{shown}", which has no such action'
        raise InputError(message, place, nearest(action, model.actions_at(state)))
    if source.choice_counts is not None:
        played = where(_matters(machine) & (row_of != _MISSING))
        check_places(model, row_of[played], source.choice_counts[source.row_state[played]], "policy's", place)
    row_of[unplayable] = model.first_row[state_of[source.row_state[unplayable]]]

    is_in_order = bool((np.diff(row_of[machine.listed_rows], prepend=_MISSING) > 0).all())
    tables = [_renumbered(table, row_of, is_in_order) for table in machine.tables]
    monitor = machine.monitor
    if monitor is not None:
        # Where the goal told some of a state's actions apart, nothing is known of a new one.
        is_telling = marked(model.state_count + 1, state_of[source.row_state[monitor.letters != 0]])
        letters = ints(np.where(is_telling[model.row_state], UNKNOWN, 0))
        letters[row_of[row_of != _MISSING]] = monitor.letters[row_of != _MISSING]
        monitor = Monitor(letters, monitor.partitions)
    starts = [start._replace(text=_goal_in(model, start.text, source, state_of)) for start in machine.starts]
    machine = dataclasses.replace(machine, model=model, tables=tables, starts=starts, monitor=monitor)
    if len(machine.memory) == 1:
        _warn_of_gaps(machine, place)
    return machine


def check_places(model: Model, rows: Ints, counts: Ints, owner: str, place: Place | None = None) -> None:
    """`counts` has the number of choices that each row's state offers in the owner's model, or 0 if that is not known.

    Where one command more or less is enabled, choice 1 is another command.
    """
    if model.choice_counts is None:
        return
    here = model.choice_counts[model.row_state[rows]]
    for index in where((counts > 0) & (counts != here) & are_named_by_place(model, rows))[:1]:
        state, action, _ = model.transition(rows[index], 0)
        message = (
            f"state {with_values(state, model.valuations([state]))} has {counted(int(here[index]), 'choice')} here and "
            f'{counts[index]} in the {owner} model, so "{action}" may be another command'
        )
        raise InputError(message, place, "give each command an action of its own")


def _goal_in(model: Model, text: str, source: Model, state_of: Ints) -> str:
    """A goal of the source with the model's numbers. A state that has none gets a name that no model can read."""

    def name(number: re.Match[str]) -> str:
        if (state := source.states.find(number[0])) is not None and state_of[state] != _MISSING:
            return quote(model.states[state_of[state]])
        pairs = zip(source.states, state_of.tolist(), strict=True)
        is_alike = all(state == _MISSING or model.states[state] == name for name, state in pairs)
        return number[0] if is_alike else f'"{number[0]} of another numbering"'

    return re.sub(_STATE_TEST, lambda test: re.sub(r"\b[0-9]+\b", name, test[1]) if test[1] else test[0], text)


def _matters(machine: MealyMachine) -> Bools:
    """The rows that cannot be replaced by another of their state: all but those of a state that decides the goal."""
    if machine.monitor is None:
        return machine.listed_rows
    matters = machine.monitor.letters != 0
    for number, following in {(memory.table, memory.following) for memory in machine.memory}:
        table = machine.tables[number]
        matters[table.rows[ints(following)[table.edges] > MET_MEMORY]] = True
    return matters


def _matched_states(machine: MealyMachine, model: Model, place: Place | None) -> Ints:
    """The model's state for each of the policy's. A policy that ltlcert made may have states that the model lacks."""
    source = machine.model
    by_values = states_by_values(source.valuations(source.states), model, "policy", place)
    found = (by_values[name] if name in by_values else model.states.find(name) for name in source.states)
    state_of = ints([_MISSING if state is None else state for state in found])
    is_listed = marked(source.state_count, source.row_state[machine.listed_rows])
    if missing := [source.states[state] for state in where(is_listed & (state_of == _MISSING)).tolist()]:
        by_name = [name for name in missing if name not in by_values]
        # A table's name may be misspelt, and a bare number says nothing of which state it is.
        if not machine.tracks_goal or model.initial not in state_of or any(name.isdecimal() for name in by_name):
            if by_name:
                model.states.index(by_name[0], "state", place)
            message = f"the model has no state like the policy's {with_values(missing[0], source.valuations(missing))}"
            raise InputError(message, place, "the policy was made for another model")
        if by_name:
            warn(f'the model lacks {counted(len(by_name), "state")} of the policy, such as "{by_name[0]}"', place)
    return state_of


def states_by_values(
    valuations: Mapping[str, Valuation], model: Model, owner: str, place: Place | None = None
) -> dict[str, int | None]:
    """The model's state for each stored one, or None if it has none like it. `owner` is what stored them.

    The result is empty if the variables do not single the states out, and do not contradict their numbers either.
    """
    shared = [name for name in model.variables if valuations and all(name in row for row in valuations.values())]
    if valuations and not shared:
        warn(f"the model has none of the {owner}'s variables, so their states are matched by number", place)
    if not (valuations and shared):
        return {}
    keys = {state: tuple([values[name] for name in shared]) for state, values in valuations.items()}
    listed = list(zip(*(model.variables[name].tolist() for name in shared), strict=True))
    state_of = {key: state for state, key in enumerate(listed)}
    if len(state_of) == len(listed) and len(set(keys.values())) == len(keys):
        return {name: state_of.get(key) for name, key in keys.items()}
    for name, key in keys.items():
        if (state := model.states.find(name)) is not None and listed[state] != key:
            here = with_values(name, model.valuations([name]))
            message = f"the {owner}'s state {with_values(name, valuations)} is {here} here"
            raise InputError(message, place, "the variables that both models have do not tell the states apart")
    return {}


def numbered_as(model: Model, valuations: Mapping[str, Valuation]) -> Model:
    """The model with the stored states at their stored numbers, and the others at the numbers that are left.

    It is the model itself if the numbers are so already, or cannot be made so. A builder gives the first initial state
    the number 0, so that state comes first if it is initial.
    """
    numbers: list[Any] = [model.states.find(name) for name in valuations]
    found: dict[str, Any] = {}
    is_shared = any(name in model.variables for name in next(iter(valuations.values()), ()))
    if is_shared and None not in numbers and are_numbered(model.states):
        with contextlib.suppress(InputError):
            found = states_by_values(valuations, model, "file")
    if not found or None in found.values() or list(found.values()) == numbers:
        return model
    order, stored = np.empty(model.state_count, np.int32), ints(list(found.values()))
    order[ints(numbers)] = stored
    order[~marked(model.state_count, ints(numbers))] = where(~marked(model.state_count, stored))
    model = model.renumbered(order)
    states, chances = model.starts
    first = 0 if "0" in valuations and 0 in states else model.initial
    places = sorted(range(len(states)), key=lambda place: (states[place] != first, states[place]))
    return model.with_starts(Starts(tuple(states[n] for n in places), chances and tuple(chances[n] for n in places)))


def _matched_rows(source: Model, model: Model, state_of: Ints) -> Ints:
    """The model's row for each of the source's."""
    action_of = ints([_MISSING if (found := model.actions.find(name)) is None else found for name in source.actions])
    states, actions, width = state_of[source.row_state], action_of[source.row_action], np.int64(len(model.actions))
    keys, wanted = model.row_state * width + model.row_action, states * width + actions
    order = np.argsort(keys)
    rows = order[np.searchsorted(keys, wanted, sorter=order).clip(max=len(keys) - 1)]
    return ints(np.where((keys[rows] == wanted) & (states != _MISSING) & (actions != _MISSING), rows, _MISSING))


def _renumbered(table: Table, row_of: Ints, is_in_order: bool) -> Table:
    rows = row_of.take(table.rows)
    if is_in_order:
        return Table(rows, table.edges, table.chances)
    order = np.argsort(rows)[np.count_nonzero(rows == _MISSING) :]
    return Table(rows[order], table.edges[order], table.chances and [table.chances[line] for line in order.tolist()])


def _warn_of_gaps(machine: MealyMachine, place: Place | None) -> None:
    """A policy takes the first action in a state that it does not list, so a forgotten state would go unnoticed."""
    model = machine.model
    is_listed = marked(model.state_count, model.row_state[machine.listed_rows])
    if len(gaps := where(~is_listed & (np.diff(model.first_row) > 1))):
        more = f" and {len(gaps) - 1:,} more" if len(gaps) > 1 else ""
        warn(
            f'the policy leaves out the state "{model.states[gaps[0]]}"{more}, and takes the first action there', place
        )
