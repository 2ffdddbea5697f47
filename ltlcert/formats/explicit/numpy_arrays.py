"""NumPy's .npy and .npz files with an array P[state, action, next]. Arrays are streamed, and never unpickled."""

import io
import math
import tokenize
import warnings
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
from flint import fmpq
from numpy.lib import format as npy

from ltlcert.base.arrays import Array, Bools, Ints, ints, offsets, owners, where
from ltlcert.base.errors import InputError, LimitError, Place, warn
from ltlcert.base.numbers import amount_from_float, approximate, exact
from ltlcert.base.typography import normal
from ltlcert.formats import numbered
from ltlcert.formats.losses import CHECKER_PARTS, Part, are_numbered, warn_of_losses
from ltlcert.formats.spelling import NameRule, doubles, respelled
from ltlcert.model.model import Model, Starts
from ltlcert.model.names import Names
from ltlcert.model.rewards import Reward
from ltlcert.model.validation import DOUBLE_ROUNDING, normalized, validated
from ltlcert.model.variables import LARGEST_VALUE, compact
from ltlcert.storage.archives import opened_zip
from ltlcert.storage.streams import check_expansion, extension, read_bytes, reading, writing

_MOST_BYTES = 2_000_000_000
_CHUNK_BYTES = 1 << 22
_EXTRAS = (
    *("states", "actions", "offered", "initial", "initial_chances", "label_names", "labels"),
    *("variable_names", "variables", "variable_is_boolean", "reward_names", "rewards"),
)
_STATE_FIRST, _ACTION_FIRST = "state,action,next", "action,state,next"
# NumPy pads its strings with zeros, so a name cannot hold one.
_STRINGS = NameRule(r"[^\0]*")


class _NpyHeader(NamedTuple):
    shape: tuple[int, ...]
    is_fortran: bool
    dtype: np.dtype[Any]


class _Sparse(NamedTuple):
    """The nonzero cells of P in C order, each as its row, `state * actions + action`, and its successor.

    `rounding` is how far from 1 a sound row can sum in the array's type.
    """

    states: int
    actions: int
    row: Array
    target: Array
    value: Array
    rounding: fmpq


def read(path: Path, options: Mapping[str, object], max_states: int) -> Model:
    place = Place(str(path))
    order = _order(options, place)
    if extension(path) == ".npy":
        with reading(path) as stream:
            return _model(_sparse(stream, order, max_states, place), {}, place)
    with _archive(path, place) as archive:
        members = _members(archive)
        if "P" not in members and len(members) != 1:
            raise InputError('the archive must hold one array, or one named "P"', place, f"it has {list(members)[:10]}")
        with archive.open(members.pop("P" if "P" in members else next(iter(members)))) as source:
            # These arrays are ours, and so is the order that goes with them.
            cells = _sparse(source, order or (_STATE_FIRST if "offered" in members else None), max_states, place)
        # Without names, an array of rewards is another tool's, and its axes could mean anything.
        if "reward_names" not in members:
            members.pop("rewards", None)
        extras = {name: _member(archive, members[name], place) for name in set(members).intersection(_EXTRAS)}
    return _model(cells, extras, place)


def read_arrays(path: Path, is_wanted: Callable[[str, int], bool]) -> dict[str, Array | None]:
    """The arrays of a .npz or .npy file. Each is None unless `is_wanted`, given its name and how many there are."""
    place = Place(str(path))
    if extension(path) == ".npy":
        with reading(path) as stream:
            return {path.stem: _whole(stream, place)}
    with _archive(path, place) as archive:
        members = _members(archive)
        return {x: _member(archive, members[x], place) if is_wanted(x, len(members)) else None for x in members}


def _archive(path: Path, place: Place) -> AbstractContextManager[zipfile.ZipFile]:
    return opened_zip(read_bytes(path, _MOST_BYTES, "2 GB for an array"), place, ".npz archive")


def _members(archive: zipfile.ZipFile) -> dict[str, zipfile.ZipInfo]:
    return {member.filename.removesuffix(".npy"): member for member in archive.infolist()}


def _member(archive: zipfile.ZipFile, member: zipfile.ZipInfo, place: Place) -> Array:
    check_expansion(member.file_size, member.compress_size, place)
    with archive.open(member) as source:
        return _whole(source, place)


def _whole(stream: IO[bytes], place: Place) -> Array:
    header = _header(stream, place)
    flat = np.concatenate([np.zeros(0, header.dtype), *_chunks(stream, header, place)])
    return flat.reshape(header.shape, order="F" if header.is_fortran else "C")


def _order(options: Mapping[str, object], place: Place) -> str | None:
    if unknown := [name for name in options if name != "order"]:
        raise InputError(f'unknown option "{unknown[0]}"', place, 'an array takes only "order"')
    order = "".join(str(options["order"]).split()) if options else None
    if order not in (None, _STATE_FIRST, _ACTION_FIRST):
        raise InputError(f'unknown order "{order}"', place, f'expected "{_STATE_FIRST}" or "{_ACTION_FIRST}"')
    return order


def _header(stream: IO[bytes], place: Place) -> _NpyHeader:
    try:
        with warnings.catch_warnings(action="ignore"):
            is_old = npy.read_magic(stream) == (1, 0)
            head = io.BytesIO(stream.read(2 if is_old else 4))
            head = io.BytesIO(head.getvalue() + stream.read(min(int.from_bytes(head.getvalue(), "little"), 1 << 16)))
            header = _NpyHeader(*(npy.read_array_header_1_0 if is_old else npy.read_array_header_2_0)(head))
    except (ValueError, TypeError, SyntaxError, RecursionError, tokenize.TokenError):
        raise InputError("this is not a NumPy array, or its header is damaged", place) from None
    if header.dtype.kind not in "biufSU" or not header.dtype.itemsize or min(header.shape, default=0) < 0:
        hint = "Python objects would have to be unpickled, which can run code" if header.dtype.hasobject else None
        raise InputError(f"cannot use an array of the type {header.dtype} and the shape {header.shape}", place, hint)
    return header


def _chunks(stream: IO[bytes], header: _NpyHeader, place: Place) -> Iterator[Array]:
    size = header.dtype.itemsize
    total, step = math.prod(header.shape) * size, max(1, _CHUNK_BYTES // size) * size
    _check_size(total, place)
    for start in range(0, total, step):
        data = stream.read(min(step, total - start))
        if len(data) < min(step, total - start):
            numbered.check_declared("bytes of data", total, start + len(data), place)
        yield np.frombuffer(data, header.dtype)
    if stream.read(1):
        raise InputError("the file goes on after its array", place)


def _check_size(size: int, place: Place) -> None:
    if size > _MOST_BYTES:
        raise LimitError("the array is over the limit of 2 GB", place, "a sparse format such as .drn has no such limit")


def _sparse(stream: IO[bytes], order: str | None, max_states: int, place: Place) -> _Sparse:
    header = _header(stream, place)
    stored = (header.shape[0], 1, header.shape[1]) if len(header.shape) == 2 else header.shape
    is_swapped = order == _ACTION_FIRST and len(header.shape) == 3
    shape = (stored[1], stored[0], stored[2]) if is_swapped else stored
    other_order = f'for P[action, state, next], as in pymdptoolbox, give the model the option order = "{_ACTION_FIRST}"'
    if len(shape) != 3 or shape[0] != shape[2] or not shape[1] or header.dtype.kind in "SU":
        wanted = f"P[{(order or _STATE_FIRST).replace(',', ', ')}]"
        message = f"expected numbers {wanted}, but found {header.dtype} in the shape {header.shape}"
        is_other = len(header.shape) == 3 and shape[1] == shape[2]
        raise InputError(message, place, f"{other_order}, or save P.transpose(1, 0, 2)" if is_other else None)
    if order is None and shape[0] == shape[1] > 1:
        message = f'the array is a cube, and is read as P[state, action, next], which order = "{_STATE_FIRST}" confirms'
        warn(f"{message}; {other_order}", place)
    numbered.check_state_count(shape[0], max_states, place)
    cells, values, start = [], [], 0
    for chunk in _chunks(stream, header, place):
        found = np.flatnonzero(chunk)
        cells.append(found + start)
        values.append(chunk[found].astype(np.float64))
        start += len(chunk)
    cell, value = np.concatenate(cells), np.concatenate(values)
    if header.is_fortran or is_swapped:
        first, second, last = np.unravel_index(cell, stored, order="F" if header.is_fortran else "C")
        cell = np.ravel_multi_index((second, first, last) if is_swapped else (first, second, last), shape)
        rising = np.argsort(cell)
        cell, value = cell[rising], value[rising]
    rounding = max(DOUBLE_ROUNDING, exact(8 * float(np.finfo(header.dtype).eps)) if header.dtype.kind == "f" else 0)
    return _Sparse(shape[0], shape[1], cell // shape[0], cell % shape[0], value, rounding)


def _model(cells: _Sparse, extras: dict[str, Array], place: Place) -> Model:
    def extra(name: str, kinds: str, *shape: int) -> Array | None:
        array = extras.get(name)
        if array is not None and (array.shape != shape or array.dtype.kind not in kinds):
            wanted = {"b": "booleans", "iu": "integers", "Uiu": "names", "iuf": "numbers"}[kinds]
            raise InputError(f'the array "{name}" must hold {wanted} in the shape {shape}', place)
        return array

    def names(name: str, count: int) -> Names:
        array = extra(name, "Uiu", count)
        listed = [] if array is None else [normal(str(item)) for item in array.tolist()]
        if len(set(listed)) < len(listed):
            raise InputError(f'the array "{name}" repeats a name', place)
        return Names(listed or count)

    def named(listing: str, name: str, kinds: str, *shape: int) -> dict[str, Array]:
        """The items of the array `name`, each under its name in the array `listing`."""
        count = len(np.atleast_1d(extras.get(listing, ())))
        array = extra(name, kinds, count, *shape)
        return {} if array is None else dict(zip(names(listing, count), array.copy(), strict=True))

    if cells.states * cells.actions > len(cells.row) + 10_000_000 and "offered" not in extras:
        raise InputError("most rows of the array sum to 0, not 1", place)
    offered = extra("offered", "b", cells.states, cells.actions)
    offered = np.ones((cells.states, cells.actions), np.bool_) if offered is None else offered
    lengths = np.bincount(cells.row, minlength=offered.size)
    if lengths[~offered.ravel()].any() or not offered.any(axis=1).all():
        raise InputError('"offered" must mark an action in every state, and every row that is not zero', place)
    columns = named("variable_names", "variables", "iu", cells.states)
    if any(values.max() > LARGEST_VALUE for values in columns.values()):
        raise InputError('the array "variables" must hold whole numbers of 64 bits with a sign', place)
    is_boolean = named("variable_names", "variable_is_boolean", "b")
    labels = named("label_names", "labels", "b", cells.states)
    rewards = named("reward_names", "rewards", "iuf", cells.states, cells.actions)
    model = Model(
        offsets(offered.sum(axis=1)),
        offsets(lengths[offered.ravel()]),
        ints(cells.target),
        *_numbers(cells.value, exact, place),
        states=names("states", cells.states),
        actions=names("actions", cells.actions),
        row_action=ints(np.nonzero(offered)[1]),
        labels=labels,
        variables={name: values != 0 if is_boolean.get(name) else compact(values) for name, values in columns.items()},
        rewards={name: Reward(*_numbers(table[offered], amount_from_float, place)) for name, table in rewards.items()},
    )
    return validated(model.with_starts(_starts(extras, cells.states, place)), lambda _: place, cells.rounding)


def _numbers(array: Array, from_float: Callable[[float], fmpq], place: Place) -> tuple[Ints, list[fmpq]]:
    """The index of each number in the array, and the distinct ones."""
    values, value_id = np.unique(array, return_inverse=True)
    numbers = numbered.Interned(values.tolist(), ints(value_id), lambda _: place)
    return numbers.value_id, numbers.parsed(from_float if array.dtype.kind == "f" else exact)


def _starts(extras: Mapping[str, Array], state_count: int, place: Place) -> Starts:
    initial = np.atleast_1d(extras.get("initial", 0))
    is_usable = initial.dtype.kind in "iu" and initial.ndim == 1 and len(set(initial.tolist())) == len(initial) > 0
    if not is_usable or initial.min() < 0 or initial.max() >= state_count:
        raise InputError(f'"initial" must be a state from 0 to {state_count - 1}, or a list of distinct ones', place)
    chances = extras.get("initial_chances")
    if chances is None:
        return Starts(tuple(initial.tolist()))
    if chances.shape != initial.shape or chances.dtype.kind != "f" or not ((chances > 0) & (chances < np.inf)).all():
        raise InputError('"initial_chances" must have a positive chance for each of "initial", and sum to 1', place)
    given = dict(zip(initial.tolist(), map(exact, chances.tolist()), strict=True))
    return Starts(tuple(given), tuple(normalized(given, 'the numbers in "initial_chances"', place).values()))


def write(model: Model, path: Path) -> None:
    place = Place(str(path))
    _check_size(8 * model.state_count**2 * len(model.actions), place)
    values = np.array(doubles(model, path))
    offered = np.zeros((model.state_count, len(model.actions)), np.bool_)
    offered[model.row_state, model.row_action] = True
    if extension(path) == ".npy":
        keeps: list[Part] = ["action names"] if are_numbered(model.actions) else []
        warn_of_losses(model, path, keeps)
        if not offered.all():
            message = "where a state lacks an action, the array repeats the state's first one; .npz keeps such gaps"
            warn(message, place)
        with writing(path) as stream:
            _write_array(stream, model, values, ~offered)
        return
    starts: tuple[Part, ...] = ("choice of the first initial state", "initial distribution")
    warn_of_losses(model, path, keeps=("state names", "action names", *starts, *CHECKER_PARTS))
    extras = {
        "states": np.array(respelled(model.states, "state", _STRINGS, path), np.str_),
        "actions": np.array(respelled(model.actions, "action", _STRINGS, path), np.str_),
        "offered": offered,
        "initial": np.array(model.initial_states if model.several_starts else model.initial),
        "label_names": np.array(respelled(model.labels, "label", _STRINGS, path), np.str_),
        "labels": np.array(list(model.labels.values()), np.bool_).reshape(-1, model.state_count),
    }
    if model.several_starts and model.several_starts.chances:
        extras["initial_chances"] = np.array(list(map(approximate, model.several_starts.chances)))
    if model.variables:
        extras["variable_names"] = np.array(respelled(model.variables, "variable", _STRINGS, path), np.str_)
        extras["variables"] = np.array(list(model.variables.values()), np.int64)
        extras["variable_is_boolean"] = np.array([column.dtype == bool for column in model.variables.values()])
    if model.rewards:
        extras["reward_names"] = np.array(respelled(model.rewards, "reward", _STRINGS, path), np.str_)
        extras["rewards"] = np.zeros((len(model.rewards), *offered.shape))
        for earned, reward in zip(extras["rewards"], model.rewards.values(), strict=True):
            earned[model.row_state, model.row_action] = np.array(doubles(reward, path))[reward.value_id]
    # The archive is small once compressed, and making it in memory lets it be wrapped in .gz or .xz.
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        with archive.open("P.npy", "w", force_zip64=True) as member:
            _write_array(member, model, values, np.zeros_like(offered))
        for name, array in extras.items():
            with archive.open(f"{name}.npy", "w") as member:
                np.save(member, array, allow_pickle=False)
    with writing(path) as stream:
        stream.write(content.getvalue())


def _write_array(stream: IO[bytes], model: Model, values: Array, filled: Bools) -> None:
    """Write P one state at a time. The rows that `filled` marks repeat their state's first row."""
    shape = (model.state_count, len(model.actions), model.state_count)
    npy.write_array_header_1_0(stream, {"descr": "<f8", "fortran_order": False, "shape": shape})
    entry_action = model.row_action[owners(model.first_entry)]
    for state in range(model.state_count):
        first, last = model.first_row[state : state + 2]
        span = slice(model.first_entry[first], model.first_entry[last])
        matrix = np.zeros(shape[1:], "<f8")
        matrix[entry_action[span], model.target[span]] = values[model.probability_id[span]]
        matrix[where(filled[state])] = matrix[model.row_action[first]]
        stream.write(matrix.tobytes())
