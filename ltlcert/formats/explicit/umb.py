"""UMB, the unified Markov binary format: a tar archive of an index and little-endian arrays."""

import io
import json
import re
import shutil
import tarfile
from collections.abc import Callable, Collection, Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from flint import fmpq

from ltlcert.base.arrays import Array, Bools, Ints, ints, offsets, owners
from ltlcert.base.errors import InputError, Place, warn
from ltlcert.base.numbers import amount_from_float, from_float
from ltlcert.base.typography import normal
from ltlcert.formats import numbered, spelling
from ltlcert.formats.explicit.scanner import MOST_ITEMS
from ltlcert.formats.losses import CHECKER_PARTS, has_action_names, warn_of_losses
from ltlcert.formats.rewards import expectation, total
from ltlcert.formats.spelling import PHRASES, NameRule
from ltlcert.model.actions import named_actions
from ltlcert.model.model import Model
from ltlcert.model.names import INITIAL, Names, unused_name
from ltlcert.model.rewards import Reward, Rewards
from ltlcert.model.validation import marked_starts
from ltlcert.model.variables import LARGEST_VALUE, Variables, compact
from ltlcert.storage.archives import tar_files
from ltlcert.storage.json_syntax import parse_json
from ltlcert.storage.streams import decompressed, writing
from ltlcert.storage.text import decode

_INDEX = "index.json"
_ROWS = "state-to-choices.bin"
_ENTRIES = "choice-to-branches.bin"
_TARGETS = "branch-to-target.bin"
_PROBABILITIES = "branch-to-probability.bin"
_PROBABILITY_TYPE = ("transition-system", "branch-probability-type")
_INITIAL = "state-is-initial.bin"
_ROW_ACTIONS = "actions/choices/values.bin"
_NAME_OFFSETS = "actions/choices/string-mapping.bin"
_NAME_BYTES = "actions/choices/strings.bin"
_VALUATIONS = "valuations/states/valuations.bin"
_LABEL = "annotations/aps/{}/states/values.bin"
_REWARD = "annotations/rewards/{}/{}/values.bin"
# Storm's key for the unnamed reward, which has no alias.
_UNNAMED = "default"
# An annotation has an identifier, which also names its folder. Its name is its alias.
_IDENTIFIER = NameRule(r"[0-9a-z_-]{1,40}")
_ALIAS = NameRule(r"[^\0\ud800-\udfff]+")
_WORD = np.dtype("<u8")
_WIDEST_RATIONAL_WORDS = 8
_DEFAULT_BITS = {"bool": 1, "rational": 128}


class _Archive:
    def __init__(self, path: Path) -> None:
        self.place = Place(str(path))
        self.members: dict[str, bytes] = {}
        with decompressed(path) as stream, tar_files(stream, self.place, "UMB archive") as files:
            for name, source in files:
                shutil.copyfileobj(source, content := io.BytesIO())
                self.members[name.removeprefix("./")] = content.getvalue()
        self._index = parse_json(decode(self.member(_INDEX), f"{path}/{_INDEX}").lstrip("\ufeff"), f"{path}/{_INDEX}")

    def member(self, name: str) -> bytes:
        if name not in self.members:
            raise InputError(f"the archive has no {name}", self.place, "it may be cut short")
        return self.members[name]

    def setting(self, kind: type, *keys: str, default: object = None) -> Any:
        value = self._index
        for key in keys:
            value = value.get(key, default) if isinstance(value, dict) else default
        if type(value) is not kind or (isinstance(value, int) and not 0 <= value < 2**64):
            raise InputError(f'{_INDEX} has no usable "{keys[-1]}"', self.place)
        return value

    def count(self, what: str, default: int | None = None) -> int:
        return self.setting(int, "transition-system", f"#{what}", default=default)

    def array(self, name: str, length: int, dtype: np.dtype[Any] = _WORD) -> Array:
        content = self.member(name)
        numbered.check_declared(f"bytes of {name}", length * dtype.itemsize, len(content), self.place)
        return np.frombuffer(content, dtype)

    def bits(self, name: str, length: int) -> Bools:
        """The array may be left out when all are false."""
        if name not in self.members:
            return np.zeros(length, np.bool_)
        words = self.array(name, -(-length // 64))
        return np.unpackbits(words.view(np.uint8), count=length, bitorder="little").view(np.bool_)

    def offsets(self, name: str, groups: int, items: int, *, may_be_empty: bool = False) -> Ints:
        """The array may be left out when every group has one item."""
        if name not in self.members and groups == items:
            return np.arange(groups + 1, dtype=np.int32)
        first = self.array(name, groups + 1)
        is_rising = (first[1:] >= first[:-1] if may_be_empty else first[1:] > first[:-1]).all()
        if first[0] != 0 or first[-1] != items or items > MOST_ITEMS or not is_rising:
            message = f"the offsets in {name} must rise from 0 to {items:,}"
            raise InputError(message, self.place, "every state needs a choice, and every choice a successor")
        return ints(first)


def read(path: Path, max_states: int) -> Model:
    archive = _Archive(path)
    place = archive.place
    if archive.setting(int, "format-version") != 1:
        raise InputError("only version 1 of UMB can be read", place)
    is_discrete = archive.setting(str, "transition-system", "time") == "discrete"
    if not is_discrete or archive.count("players") > 1 or archive.count("observations", 0):
        raise InputError("the model must be an MDP or a DTMC: discrete, fully observed and not a game", place)
    states, rows, entries = map(archive.count, ("states", "choices", "branches"))
    numbered.check_state_count(states, max_states, place)
    target = archive.array(_TARGETS, entries)
    numbered.check_targets(target, states, lambda _: place)
    first_entry = archive.offsets(_ENTRIES, rows, entries)
    first_row = archive.offsets(_ROWS, states, rows)
    start = archive.bits(_INITIAL, states)
    numbered.check_declared("initial states", archive.count("initial-states"), int(start.sum()), place)
    labels = {INITIAL: start}
    for key in archive.setting(dict, "annotations", "aps", default={}):
        if "states" in archive.setting(list, "annotations", "aps", key, "applies-to"):
            name = archive.setting(str, "annotations", "aps", key, "alias", default=key)
            labels[normal(name)] = archive.bits(_LABEL.format(key), states)
    probability_id, probabilities = _numbers(archive, _PROBABILITIES, entries, _PROBABILITY_TYPE, from_float)
    actions, row_action = named_actions(*_row_names(archive, rows), first_row)
    arrays = first_row, first_entry, ints(target), probability_id
    variables = _variables(archive, states)
    model = Model(*arrays, probabilities, Names(states), actions, row_action, labels=labels, variables=variables)
    model = model.with_starts(marked_starts(start, place))
    return numbered.finished(model, lambda _: place, lambda: _rewards(archive, model), place)


def _rewards(archive: _Archive, listed: Model) -> Rewards:
    sizes = {"states": listed.state_count, "choices": listed.row_count, "branches": len(listed.target)}
    rewards = {}
    for key in archive.setting(dict, "annotations", "rewards", default={}):
        keys = "annotations", "rewards", key
        name = normal(archive.setting(str, *keys, "alias", default="" if key == _UNNAMED else key))
        if name in rewards:
            raise InputError(f'two rewards are named "{name}"', archive.place)
        holders = archive.setting(list, *keys, "applies-to")
        if not all(holder in list(sizes) for holder in holders):
            raise InputError(f'the reward "{name}" must apply to states, choices or branches', archive.place)
        parts = {}
        for holder, size in sizes.items():
            if holder in holders and (member := _REWARD.format(key, holder)) in archive.members:
                part = Reward(*_numbers(archive, member, size, (*keys, "type"), amount_from_float))
                parts[holder] = expectation(listed, part) if holder == "branches" else part
        rewards[name] = total(parts.pop("states", None), list(parts.values()), listed.row_state)
    return rewards


def _numbers(
    archive: _Archive, name: str, count: int, keys: tuple[str, ...], from_double: Callable[[float], fmpq]
) -> tuple[Ints, list[fmpq]]:
    """The index of each number in an array, and the distinct ones. `keys` lead to their type."""
    kind = archive.setting(str, *keys, "type")
    size = archive.setting(int, *keys, "size", default=64 if kind == "double" else 128)
    if (kind, size) != ("double", 64) and not (kind == "rational" and size and size % 128 == 0):
        raise InputError(f"cannot read numbers of the type {kind} with {size} bits in {name}", archive.place)
    words = archive.array(name, count * size // 64).reshape(count, -1)
    examples, value_id = numbered.distinct(words)
    parse = _rational if kind == "rational" else lambda value: from_double(float(value.view("<f8")[0]))
    return value_id, numbered.Interned(list(words[examples]), value_id, lambda _: archive.place).parsed(parse)


def _rational(words: Array) -> fmpq:
    above, below = (half.tobytes() for half in np.split(words, 2))
    if not any(below):
        raise InputError("a fraction has the denominator 0")
    return fmpq(int.from_bytes(above, "little", signed=True), int.from_bytes(below, "little"))


def _row_names(archive: _Archive, rows: int) -> tuple[list[str], Ints]:
    """Without strings, an action is named by its number."""
    count = archive.count("choice-actions", 0)
    is_stored = count and _ROW_ACTIONS in archive.members
    row_name = archive.array(_ROW_ACTIONS, rows, np.dtype("<u4")) if is_stored else np.zeros(rows, np.uint32)
    if not count:
        return [""], ints(row_name)
    if row_name.max() >= count:
        raise InputError(f"{_ROW_ACTIONS} names more actions than the {count:,} declared", archive.place)
    if _NAME_BYTES not in archive.members and _NAME_OFFSETS not in archive.members:
        numbers, row_name = np.unique(row_name, return_inverse=True)
        return list(map(str, numbers.tolist())), ints(row_name)
    text = archive.member(_NAME_BYTES)
    spans = pairwise(archive.offsets(_NAME_OFFSETS, count, len(text), may_be_empty=True).tolist())
    return [text[start:end].decode(errors="backslashreplace") for start, end in spans], ints(row_name)


def _variables(archive: _Archive, state_count: int) -> Variables:
    """Each state has one record, whose fields are packed from the lowest bit."""
    classes, place = archive.setting(list, "valuations", "states", "classes", default=[]), archive.place
    if len(classes) != 1:
        if classes:
            warn("the values of the variables are ignored, because the states have different variables", place)
        return {}
    try:
        fields = [_field(item) for item in classes[0]["variables"]]
    except (KeyError, TypeError, ValueError, AttributeError):
        raise InputError('index.json has no usable "valuations"', place) from None
    size = -(-sum(bits for _, _, bits, _ in fields) // 8)
    content = archive.array(_VALUATIONS, size * state_count, np.dtype(np.uint8)) if size else np.zeros(0, np.uint8)
    records = content.reshape(state_count, size)
    variables, at = {}, 0
    for name, kind, bits, offset in fields:
        is_optional = kind.endswith("?")
        values = None
        if name and (not is_optional or _unsigned(records, at, 1).all()):
            values = _field_values(records, at + is_optional, bits - is_optional, kind.removesuffix("?"), offset)
        if values is not None:
            variables[name] = values
        elif name:
            warn(f'the variable "{name}" is ignored: it is not always a whole number, or always a Boolean', place)
        at += bits
    return variables


def _field(item: Any) -> tuple[str, str, int, int]:
    """The name, type, width and offset. Padding has no name, and an optional value has one bit more before it."""
    if "padding" in item:
        name, kind, bits = "", "", item["padding"]
    else:
        described = item["type"] if isinstance(item["type"], dict) else item
        name, kind = normal(item["name"]), described["type"] + "?" * bool(item.get("is-optional"))
        bits = described.get("size", _DEFAULT_BITS.get(described["type"], 64)) + kind.endswith("?")
    offset = item.get("offset", 0)
    if type(bits) is not int or bits < 0 or type(offset) is not int:
        raise ValueError("not a whole number")
    return name, kind, bits, offset


def _unsigned(records: Array, at: int, bits: int) -> Array:
    unpacked = np.unpackbits(records[:, at // 8 : -(-(at + bits) // 8)], axis=1, bitorder="little")
    word = np.zeros((len(records), 8), np.uint8)
    word[:, : -(-bits // 8)] = np.packbits(unpacked[:, at % 8 : at % 8 + bits], axis=1, bitorder="little")
    return word.view("<u8").ravel()


def _field_values(records: Array, at: int, bits: int, kind: str, offset: int) -> Array | None:
    if kind not in ("bool", "int", "uint") or bits > 64:
        return None
    raw = _unsigned(records, at, bits)
    if kind == "bool":
        return raw != 0
    codes, chosen = np.unique(raw, return_inverse=True)
    sign = 1 << bits >> 1 if kind == "int" else 0
    values = [(code ^ sign) - sign + offset for code in codes.tolist()]
    return compact(np.array(values, np.int64))[chosen] if max(map(abs, values)) <= LARGEST_VALUE else None


def write(model: Model, path: Path) -> None:
    warn_of_losses(model, path, keeps=("action names", "rewards of states", *CHECKER_PARTS))
    with writing(path) as stream, tarfile.open(fileobj=stream, mode="w|") as archive:
        for name, content in _members(model, path):
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))


def _members(model: Model, path: Path) -> Iterator[tuple[str, bytes]]:
    labels = spelling.labels_for(model, path, _ALIAS)
    start = labels.pop(INITIAL)
    names = [name.encode() for name in spelling.action_names(model, path, PHRASES)] if has_action_names(model) else []
    number_type, values = _encoded(model, path)
    counts = {"players": 1, "states": model.state_count, "initial-states": int(start.sum()), "choices": model.row_count}
    counts |= {"branches": len(model.target), "choice-actions": len(names), "branch-actions": 0, "observations": 0}
    system = {"time": "discrete", "branch-probability-type": number_type} | {f"#{k}": n for k, n in counts.items()}
    keys, flag = _identifiers(labels), {"type": "bool", "size": 1}
    aps = {keys[name]: {"alias": name, "applies-to": ["states"], "type": flag} for name in labels}
    index: dict[str, object] = {"format-version": 1, "format-revision": 0, "transition-system": system}
    earnings, arrays = _encoded_rewards(model, path)
    annotations = {kind: listed for kind, listed in (("aps", aps), ("rewards", earnings)) if listed}
    index |= {"annotations": annotations} if annotations else {}
    records = b""
    if model.variables:
        index["valuations"], records = _encoded_variables(spelling.variables_for(model, path))
    yield _INDEX, json.dumps(index, indent=1).encode()
    # Storm takes the arrays as its matrix, whose rows it expects to be sorted.
    order = np.argsort(owners(model.first_entry).astype(np.int64) << 32 | model.target, kind="stable")
    yield _ROWS, model.first_row.astype(_WORD).tobytes()
    yield _INITIAL, _packed(start)
    yield _ENTRIES, model.first_entry.astype(_WORD).tobytes()
    yield _TARGETS, model.target[order].astype(_WORD).tobytes()
    yield _PROBABILITIES, values[model.probability_id[order]].tobytes()
    if records:
        yield _VALUATIONS, records
    if names:
        yield _ROW_ACTIONS, model.row_action.astype("<u4").tobytes()
        yield _NAME_OFFSETS, offsets(list(map(len, names))).astype(_WORD).tobytes()
        yield _NAME_BYTES, b"".join(names)
    for name, holds in labels.items():
        yield _LABEL.format(keys[name]), _packed(holds)
    for name, array in arrays.items():
        yield name, array.tobytes()


def _encoded_rewards(model: Model, path: Path) -> tuple[dict[str, object], dict[str, Array]]:
    """Their entries in the index, and their arrays."""
    entries: dict[str, object] = {}
    arrays: dict[str, Array] = {}
    rewards = spelling.rewards_for(model, path, _ALIAS, {_UNNAMED} if "" in model.rewards else ())
    keys = _identifiers([name or _UNNAMED for name in rewards])
    for name, reward in rewards.items():
        key = keys[name or _UNNAMED]
        of_actions = reward.of_actions(model.row_state)
        holders, both = {"choices": of_actions.value_id}, of_actions
        if reward.of_states:
            # The two arrays have one type of number, so they are encoded together.
            holders = {"states": reward.of_states.value_id + len(of_actions.values)} | holders
            both = Reward(np.concatenate(list(holders.values())), [*of_actions.values, *reward.of_states.values])
        number_type, values = _encoded(both, path)
        entries[key] = ({"alias": name} if name else {}) | {"applies-to": list(holders), "type": number_type}
        arrays |= {_REWARD.format(key, holder): values[value_id] for holder, value_id in holders.items()}
    return entries, arrays


def _identifiers(names: Collection[str]) -> dict[str, str]:
    """A name that is an identifier keeps it, so no identifier is another annotation's name."""
    taken = set(names)
    return {
        name: name if _IDENTIFIER.allows(name) else unused_name(re.sub("[^0-9a-z]+", "_", name.lower())[:30], taken)
        for name in names
    }


def _encoded(numbers: Model | Reward, path: Path) -> tuple[dict[str, object], Array]:
    """Rationals as wide as need be, within reason. Otherwise doubles."""
    values = numbers.probabilities if isinstance(numbers, Model) else numbers.values
    words = max(part.bit_length() for value in values for part in (value.p, value.q)) // 64 + 1
    if words > _WIDEST_RATIONAL_WORDS:
        return {"type": "double", "size": 64}, np.array(spelling.doubles(numbers, path), "<f8")
    parts = (int(part).to_bytes(8 * words, "little", signed=True) for value in values for part in (value.p, value.q))
    return {"type": "rational", "size": 128 * words}, np.frombuffer(b"".join(parts), _WORD).reshape(-1, 2 * words)


def _packed(bits: Bools) -> bytes:
    return np.packbits(np.pad(bits, (0, -len(bits) % 64)), bitorder="little").tobytes()


def _encoded_variables(variables: Variables) -> tuple[dict[str, Any], bytes]:
    """The index's description and the records. Every field takes whole bytes."""
    described, columns = [], []
    for name, values in variables.items():
        kind = {"type": "bool" if values.dtype == np.bool_ else "int", "size": 8 * values.itemsize}
        described.append({"name": name, "type": kind})
        columns.append(values.astype(values.dtype.newbyteorder("<")).view(np.uint8).reshape(len(values), -1))
    # PRISM tells states by their variables, and takes only a file that says that it can.
    examples, kinds = numbered.distinct(np.column_stack(list(variables.values())))
    description = {"unique": len(examples) == len(kinds), "classes": [{"variables": described}]}
    return {"states": description}, np.hstack(columns).tobytes()
