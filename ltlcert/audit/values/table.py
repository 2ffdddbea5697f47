"""Goal-conditioned Q-values as a user gives them, checked and put in the order of a model's states and rows."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from ltlcert.base.arrays import Array, Bools, Floats, Ints, ints
from ltlcert.base.errors import InputError, Place, nearest, warn
from ltlcert.base.numbers import shorten
from ltlcert.formats.explicit.numpy_arrays import read_arrays
from ltlcert.formats.logs.details import END, TWIN
from ltlcert.model.model import Model
from ltlcert.model.names import Names

# A path, an array q[goal, state, action], or a mapping with the keys of a .npz file.
ValuesLike: TypeAlias = object

_KEYS = ("q", "states", "actions", "reward", "done")
_OTHER_SPELLINGS = {"state": "states", "action": "actions", "rewards": "reward", "dones": "done", "terminated": "done"}
_AXES = "the axes are q[goal, state, action], and the arrays `states` and `actions` may name what lies along them"
# So that no square of a value overflows.
_LARGEST = 1e100


class QTable(NamedTuple):
    """`q[row, goal]` is NaN where the table has no value. `best`, `reward` and `done` are by state and goal.

    `best` is the most of a state's rows. `rounding` is the relative precision of the values as they were stored.
    """

    q: Floats
    best: Floats
    reward: Floats
    done: Bools
    rounding: float


def read_values(values: ValuesLike, model: Model, terminal: Bools) -> QTable:
    """An episode may end in the `terminal` states, so they need no values."""
    place = Place(os.fspath(values)) if isinstance(values, str | os.PathLike) else None
    arrays = _arrays(values, place)
    q = arrays["q"]
    if q.ndim != 3 or not q.size or q.dtype.kind not in "iuf":
        hint = "the values of one goal are q[None], and need `reward` and `done`" if q.ndim == 2 else None
        raise InputError(f"expected numbers q[goal, state, action], not {q.dtype} in the shape {q.shape}", place, hint)
    goals, states, actions = q.shape
    state_names = _names(arrays, "states", states, model.states, place)
    action_names = _names(arrays, "actions", actions, model.actions, place)
    own, column = _state_columns(state_names, model, terminal, place)
    found = _indices(action_names, model.actions)
    if (found < 0).any():
        raise InputError(f'the values lack the action "{model.actions[int(found.argmin())]}"', place, _AXES)
    if "reward" in arrays and (column < 0).any():
        raise InputError(f'"reward" lacks the state "{model.states[int(column.argmin())]}"', place)
    reward, done = (_of_goals(arrays, key, goals, states, place)[column] for key in ("reward", "done"))
    if not np.isin(done, (0, 1)).all():
        raise InputError('"done" must hold true and false, or 1 and 0', place)
    reward[column < 0], done[own < 0] = 0, 1
    by_goal_last: Array = np.moveaxis(q, 0, 2)
    by_row = by_goal_last[own[model.row_state], found[model.row_action]].astype(np.float64, copy=False)
    is_missing = ~(np.abs(by_row) < _LARGEST) | (own < 0)[model.row_state, None]
    is_needed = ((done == 0) & ~terminal[:, None])[model.row_state]
    if len(faults := np.argwhere(is_missing & is_needed)):
        row, goal = faults[0].tolist()
        state, action, _ = model.transition(row, 0)
        hint = "only an action that a state does not offer, or a state that ends the episode, may go without a value"
        raise InputError(f"the value of ({state}, {action}) for goal {goal} is {by_row[row, goal]:g}", place, hint)
    by_row[is_missing] = np.nan
    rounding = max(float(np.finfo(kind).eps) for kind in (q.dtype, np.dtype(float)) if kind.kind == "f")
    return QTable(by_row, np.maximum.reduceat(by_row, model.first_row[:-1]), reward, done != 0, rounding)


def _arrays(values: Any, place: Place | None) -> dict[str, Array]:
    given: Mapping[Any, Any]
    if place:
        given = read_arrays(Path(values), lambda name, count: count == 1 or name.lower() in _KEYS)
    else:
        given = values if isinstance(values, Mapping) else {"q": values}
    keys = {"q" if len(given) == 1 else str(name).lower(): name for name in given}
    if "q" not in keys:
        raise InputError('the values need an array named "q"', place, f"they have {list(given)[:10]}")
    for key in sorted(keys.keys() - _KEYS):
        if key in _OTHER_SPELLINGS and _OTHER_SPELLINGS[key] not in keys:
            raise InputError(f'unknown array "{keys[key]}"', place, f'did you mean "{_OTHER_SPELLINGS[key]}"?')
        warn(f'the array "{shorten(str(keys[key]))}" is ignored; those that are read are {", ".join(_KEYS)}', place)
    try:
        return {key: np.asarray(given[name]) for key, name in keys.items() if key in _KEYS}
    except (ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"the values are no arrays of numbers ({shorten(str(error), 120)})", place) from None


def _names(arrays: Mapping[str, Array], key: str, count: int, of_model: Names, place: Place | None) -> Names:
    """What lies along an axis. Unless it is named, a model's numbers are taken as indices, and other names in order."""
    if key not in arrays:
        if all(name.removesuffix(TWIN).isdecimal() for name in of_model if not name.startswith(END)):
            return Names(count)
        if count != len(of_model):
            raise InputError(f"the values have {count:,} {key}, and the model has {len(of_model):,}", place, _AXES)
        return of_model
    listed = arrays[key].tolist()
    if not isinstance(listed, list) or len(listed) != count:
        raise InputError(f'"{key}" must name the {count:,} {key} of q, but has the shape {arrays[key].shape}', place)
    names = Names(map(_name, listed))
    if repeated := [name for index, name in enumerate(names) if names.find(name) != index]:
        raise InputError(f'"{key}" has "{repeated[0]}" twice', place)
    return names


def _name(item: object) -> str:
    if isinstance(item, bytes):
        return item.decode(errors="replace")
    if isinstance(item, float) and item.is_integer():
        return str(int(item))
    return str(tuple(item) if isinstance(item, list) else item)


def _indices(names: Names, wanted: Iterable[str]) -> Ints:
    return ints([-1 if (index := names.find(name)) is None else index for name in wanted])


def _state_columns(names: Names, model: Model, terminal: Bools, place: Place | None) -> tuple[Ints, Ints]:
    """Each state's index in the values, or -1; and the index of what it earns, which for `7_end` may be that of 7."""
    own = _indices(names, model.states)
    column = np.where(own < 0, _indices(names, (name.removesuffix(TWIN) for name in model.states)), own)
    lacking = (name for name, index, ends in zip(model.states, own, terminal, strict=True) if index < 0 and not ends)
    if (state := next(lacking, None)) is not None:
        raise InputError(f'the values lack the state "{state}"', place, _AXES)
    # A log need not have come to every state.
    if model.logged_visits is None and (extra := sorted(set(range(len(names))) - set(column.tolist()))):
        if names.are_numbers and len(names) == model.state_count:
            return (ints(range(len(names))),) * 2
        hint = _AXES if names.are_numbers else nearest(names[extra[0]], model.states)
        raise InputError(f'the values have a state "{names[extra[0]]}", which the model lacks', place, hint)
    return own, column


def _of_goals(arrays: Mapping[str, Array], key: str, goals: int, states: int, place: Place | None) -> Floats:
    """`reward` or `done`, by successor and goal."""
    if key not in arrays:
        if goals != states:
            hint = "unless goal i is to enter state i, give reward[goal, next] and done[goal, next]"
            raise InputError(
                f'q[goal, state, action] has {goals:,} goals and {states:,} states, and no "{key}"', place, hint
            )
        return np.eye(states)
    array = arrays[key]
    if array.shape != (goals, states) or array.dtype.kind not in "biuf":
        found = f"{array.dtype} in the shape {array.shape}"
        raise InputError(f"expected numbers {key}[goal, next] in the shape {goals, states}, not {found}", place)
    if not (np.abs(numbers := array.T.astype(np.float64)) < _LARGEST).all():
        raise InputError(f'"{key}" must hold finite numbers', place)
    return numbers
