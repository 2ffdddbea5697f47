"""Names for the choices of another tool's model, which may have none, or the same one twice in a state."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from ltlcert.base.arrays import Bools, Ints, ints, marked, offsets, where
from ltlcert.base.errors import Place, warn
from ltlcert.base.typography import normal
from ltlcert.model.model import Model
from ltlcert.model.names import Names, unused_name
from ltlcert.model.variables import with_values
from ltlcert.native.rows import occurrences, renumber


def positions(first_row: Ints) -> Ints:
    """Each row's place among the rows of its state."""
    return ints(np.arange(first_row[-1], dtype=np.int32) - np.repeat(first_row[:-1], np.diff(first_row)))


def are_named_by_place(model: Model, rows: Ints) -> Bools:
    """Whether each row's name, such as `1` or `send_2`, depends on which other choices its state offers."""
    split = {name for names in model.split_actions.values() for name in names}
    return np.array([name.isdecimal() or name in split for name in model.actions])[model.row_action[rows]]


def named_actions(names: Sequence[str], row_name: Ints, first_row: Ints) -> tuple[Names, Ints]:
    """The actions, and each row's. A row whose name is empty is named by its place in its state."""
    index: dict[str, int] = {}
    lookup = ints([index.setdefault(normal(name), len(index)) if name else -1 for name in names])
    row_action = row_name if (lookup == np.arange(len(lookup))).all() else lookup[row_name]
    if "" in names and len(unnamed := where(row_action < 0)):
        place = positions(first_row)[unnamed]
        numbered = np.zeros(place.max() + 1, np.int32)
        for number in where(np.bincount(place) > 0).tolist():
            numbered[number] = index.setdefault(str(number), len(index))
        row_action[unnamed] = numbered[place]
    return Names(len(index) if list(index) == list(Names(len(index))) else index), row_action


def with_distinct_actions(model: Model, place: Place | None) -> Model:
    """Where a state offers `send` twice, the choices become `send_1` and `send_2`. Given a `place`, it warns."""
    times = occurrences(model.first_row, model.row_action, len(model.actions))
    rows = where(times > 0)
    if not len(rows):
        return model
    # Each pair of an action and a time is a variant. Those of one action are numbered one after another.
    most = np.zeros(len(model.actions), np.int32)
    np.maximum.at(most, model.row_action[rows], times[rows])
    first_variant = offsets(most)
    variant = first_variant[model.row_action[rows]] + times[rows] - 1
    firsts = rows[renumber(variant, first_variant[-1])[1]].tolist()

    def state_of(row: int) -> int:
        return int(model.first_row.searchsorted(row, "right")) - 1

    def opening(row: int) -> int:
        """The first row of its state that has its action."""
        start = model.first_row[state_of(row)]
        return int(start + (model.row_action[start : row + 1] == model.row_action[row]).argmax())

    names, variant_action = list(model.actions), np.empty(len(firsts), np.int32)
    taken, split = set(names), dict[str, tuple[str, ...]]()
    for index in sorted(range(len(firsts)), key=lambda index: opening(firsts[index])):
        variant_action[index], action = len(names), model.action_of(firsts[index])
        names.append(unused_name(f"{action}_{times[firsts[index]]}", taken))
        split[action] = (*split.get(action, ()), names[-1])
    if place:
        state = model.states[state_of(rows[0])]
        warn_of_split(with_values(state, model.valuations([state])), *next(iter(split.items())), place)
    row_action = model.row_action.copy()
    row_action[rows] = variant_action[variant]
    used = marked(len(names), row_action)
    actions = Names(names[index] for index in where(used))
    return dataclasses.replace(model, actions=actions, row_action=offsets(used)[row_action], split_actions=split)


def warn_of_split(state: str, action: str, names: Sequence[str], place: Place) -> None:
    first, second, *_ = names
    message = f'state {state} offers the action "{action}" more than once'
    warn(f'{message}; wherever that happens, the choices are named like "{first}", "{second}"', place)
