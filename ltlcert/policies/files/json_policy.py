"""A policy's JSON file, which `docs/checks.md` describes.

Format 2 adds two things to format 1: tables that choose at random, and packed tables for a large policy. A policy
that needs neither is written as format 1, so that any release can play it.
"""

import base64
import functools
import itertools
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, Literal

import numpy as np

from ltlcert.base.arrays import Ints, ints, marked, offsets, where
from ltlcert.base.errors import InputError, Place
from ltlcert.base.numbers import ONE, exact, whole_text
from ltlcert.base.typography import normal
from ltlcert.model.actions import are_named_by_place
from ltlcert.model.model import Model
from ltlcert.model.variables import Valuation
from ltlcert.policies.files.outline import NamedLine, Outline
from ltlcert.policies.machine import UNKNOWN, MealyMachine, Memory, Monitor, Start, Table, narrow
from ltlcert.storage.damage import Damaged, require, under
from ltlcert.storage.decoding import decode

FORMAT = 2
# A listed line takes about 25 bytes, and a packed one less than 1.
_MOST_LISTED_LINES = 100_000


def to_json(machine: MealyMachine) -> dict[str, Any]:
    model, monitor = machine.model, machine.monitor
    if sum([len(table.rows) for table in machine.tables]) <= _MOST_LISTED_LINES or machine.is_random:
        document = bare_json(machine)
    else:
        numbers = offsets(machine.listed_rows)
        tables = [_packed(numbers.take(table.rows), table) for table in machine.tables]
        rows = {state: list(actions) for state, actions in _by_state(model, where(machine.listed_rows)).items()}
        document = _head(machine, FORMAT) | {"tables": tables, "rows": rows}
    is_listed = marked(model.state_count, model.row_state[machine.listed_rows])
    if valuations := model.valuations(map(model.states.__getitem__, where(is_listed).tolist())):
        document["valuations"] = valuations
    if model.choice_counts is not None:
        played = where(machine.listed_rows)
        states = np.unique(model.row_state[played[are_named_by_place(model, played)]]).tolist()
        if states:
            document["choices"] = {model.states[state]: int(model.choice_counts[state]) for state in states}
    if monitor is not None:
        telling = where((monitor.letters > 0) & is_listed[model.row_state])
        document["monitor"] = {
            "letters": _by_state(model, telling, monitor.letters),
            "partitions": [[None if edge == UNKNOWN else edge for edge in row.tolist()] for row in monitor.partitions],
            "of_memory": [memory.partition for memory in machine.memory] if len(monitor.partitions) > 1 else [],
        }
    return document


def bare_json(machine: MealyMachine) -> dict[str, Any]:
    """What the policy plays, with every table listed, and without the valuations and the monitor."""
    model = machine.model
    name_of = functools.cache(lambda state: normal(model.states[state]))
    line_of = functools.cache(lambda action, edge: [model.actions[action], edge])

    def listed(table: Table) -> dict[str, Any]:
        states = list(map(name_of, model.row_state[table.rows].tolist()))
        lines = list(map(line_of, model.row_action[table.rows].tolist(), table.edges.tolist()))
        written: dict[str, Any] = {} if table.chances else dict(zip(states, lines, strict=True))
        for state, (action, edge), chance in zip(states, lines, table.chances or (), strict=False):
            drawn = written.get(state, {}) | {action: [edge, whole_text(chance)]}
            written[state] = [action, edge] if chance == 1 else drawn
        return written

    return _head(machine, FORMAT if machine.is_random else 1) | {"tables": list(map(listed, machine.tables))}


def _head(machine: MealyMachine, version: int) -> dict[str, Any]:
    return {
        "format": version,
        "kind": "policy",
        "goals": [{"name": start.name, "goal": start.text, "memory": start.memory} for start in machine.starts],
        "memory": [{"table": memory.table, "next": list(memory.following)} for memory in machine.memory],
    }


def _by_state(model: Model, rows: Ints, numbers: Ints | None = None) -> dict[str, dict[str, int]]:
    """The actions of these rows by their state, each with its item of `numbers`."""
    grouped: dict[str, dict[str, int]] = {}
    columns = model.row_state[rows], model.row_action[rows], rows if numbers is None else numbers[rows]
    for state, action, number in zip(*(column.tolist() for column in columns), strict=True):
        grouped.setdefault(model.states[state], {})[model.actions[action]] = number
    return grouped


def _packed(rows: Ints, table: Table) -> list[int | str]:
    """The first row, the bytes in a number, and the compressed steps from row to row, followed by the edges."""
    numbers = narrow(np.concatenate([np.diff(rows), table.edges]))
    data = zlib.compress(numbers.astype(numbers.dtype.newbyteorder("<")).tobytes(), 1)
    return [int(rows[0]) if len(rows) else 0, numbers.itemsize, base64.b64encode(data).decode()]


@dataclass(frozen=True)
class _StoredStart:
    name: str
    goal: str
    memory: int


@dataclass(frozen=True)
class _StoredMemory:
    table: int
    next: tuple[int, ...]


@dataclass(frozen=True)
class _StoredMonitor:
    letters: Mapping[str, Mapping[str, int]]
    partitions: tuple[tuple[int | None, ...], ...]
    of_memory: tuple[int, ...]


_ListedTable = Mapping[str, tuple[str, int] | Mapping[str, tuple[int, Fraction]]]


@dataclass(frozen=True)
class _StoredPolicy:
    format: Literal[1, 2]
    goals: tuple[_StoredStart, ...]
    memory: tuple[_StoredMemory, ...]
    tables: tuple[_ListedTable | tuple[int, int, str], ...]
    rows: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    valuations: Mapping[str, Valuation] = field(default_factory=dict)
    choices: Mapping[str, int] = field(default_factory=dict)
    monitor: _StoredMonitor | None = None


def from_json(document: Mapping[str, Any], place: Place | None) -> MealyMachine:
    if type(version := document.get("format")) is int and version > FORMAT:
        raise InputError(f"the policy has format {version}, and this ltlcert reads up to {FORMAT}", place)
    try:
        return _machine(decode(_StoredPolicy, document))
    except Damaged as damage:
        raise InputError(f"the policy is damaged: {damage}", place) from None


def _machine(stored: _StoredPolicy) -> MealyMachine:
    packed = [(state, action) for state, actions in stored.rows.items() for action in actions]
    letters = stored.monitor.letters if stored.monitor else {}
    telling = [(state, action) for state, actions in letters.items() for action in actions]
    listed = (line[:2] for table in stored.tables if not isinstance(table, tuple) for line in _lines(table))
    valuations = {normal(state): values for state, values in stored.valuations.items()}
    require(all(0 < count < 2**31 for count in stored.choices.values()), "a count is out of range", "choices")
    outline = Outline(itertools.chain(packed, listed, telling), valuations, stored.choices)
    if valuations:
        names = {tuple(values) for values in valuations.values()}
        numbered = outline.model.valuations(outline.model.states).keys()
        require(len(names) == 1 and numbered <= valuations.keys(), "some state's variables are missing", "valuations")

    tables, packed_rows = [], outline.rows(packed)
    for index, item in enumerate(stored.tables):
        with under("tables", index):
            table = _unpacked(*item, packed_rows) if isinstance(item, tuple) else outline.table(list(_lines(item)))
            states = outline.model.row_state.take(table.rows)
            count = len(states) if isinstance(item, tuple) else len(item)
            require(np.count_nonzero(np.diff(states, prepend=-1) > 0) == count, "a state is listed twice")
            require(not table.chances or np.diff(table.rows).all(), "an action is listed twice")
            tables.append(table)

    monitor, of_memory = None, stored.monitor.of_memory if stored.monitor else ()
    require(len(of_memory) in (0, len(stored.memory)), "expected one for each memory state", "monitor", "of_memory")
    if stored.monitor:
        numbers = [number for actions in letters.values() for number in actions.values()]
        monitor = _monitor(stored.monitor, outline.rows(telling), numbers, outline.model)
    memory = [Memory(item.table, item.next, of_memory[i] if of_memory else 0) for i, item in enumerate(stored.memory)]
    starts = [Start(start.name, start.goal, start.memory) for start in stored.goals]
    return _checked(MealyMachine(outline.model, tables, memory, starts, monitor))


def _lines(table: _ListedTable) -> Iterator[NamedLine]:
    for state, line in table.items():
        if isinstance(line, tuple):
            require(line[1] < 2**31, "there is no such edge", "tables")
            yield state, *line, ONE
        else:
            require(sum(chance for _, chance in line.values()) == 1, f'the chances in "{state}" do not sum to 1')
            require(all(edge < 2**31 for edge, _ in line.values()), "there is no such edge", "tables")
            yield from ((state, action, edge, exact(chance)) for action, (edge, chance) in line.items() if chance)


def _unpacked(first: int, width: int, text: str, rows: Ints) -> Table:
    """`rows` are those that the file lists for its packed tables."""
    fault = "this packed table cannot be read"
    require(width in (1, 2, 4), fault)
    try:
        stream = zlib.decompressobj()
        data = stream.decompress(base64.b64decode(text, validate=True), 2 * width * len(rows) + 1)
        numbers = np.frombuffer(data, f"<i{width}")
    except (ValueError, zlib.error):
        raise Damaged(fault) from None
    if stream.eof and not len(numbers):
        return Table(ints([]), ints([]))
    require(stream.eof and len(numbers) % 2 and numbers.min() >= 0 and first < len(rows), fault)
    steps, edges = np.split(numbers, [len(numbers) // 2])
    places = np.cumsum(np.concatenate([[first], steps], dtype=np.int64))
    require(places[-1] < len(rows), fault)
    return Table(rows.take(places), edges.copy())


def _monitor(stored: _StoredMonitor, rows: Ints, numbers: list[int], model: Model) -> Monitor:
    count = min(map(len, stored.partitions), default=0)
    require(max(numbers, default=0) < count, "some partition lacks a letter", "monitor")
    require(max(stored.of_memory, default=0) < len(stored.partitions), "there is no such partition", "monitor")
    require(
        all((edge or 0) < 2**31 for edges in stored.partitions for edge in edges), "there is no such edge", "monitor"
    )
    letters = ints(np.where(marked(model.state_count, model.row_state[rows])[model.row_state], UNKNOWN, 0))
    letters[rows] = numbers
    return Monitor(letters, [ints([UNKNOWN if edge is None else edge for edge in row]) for row in stored.partitions])


def _checked(machine: MealyMachine) -> MealyMachine:
    """The machine, if all its numbers refer to things that it has."""
    require(machine.starts, "it lists no goal")
    count, unknown = len(machine.memory), "there is no such memory state"
    for index, start in enumerate(machine.starts):
        require(start.memory < count, unknown, "goals", index, "memory")
    of_tables = [int(table.edges.max(initial=UNKNOWN)) for table in machine.tables]
    of_partitions = [int(edges.max()) for edges in machine.monitor.partitions] if machine.monitor else [UNKNOWN]
    for index, item in enumerate(machine.memory):
        require(item.table < len(of_tables), "there is no such table", "memory", index, "table")
        require(all(to < count for to in item.following), unknown, "memory", index, "next")
        last_edge = of_tables[item.table]
        last_edge = last_edge if last_edge == UNKNOWN else max(last_edge, of_partitions[item.partition])
        require(last_edge < len(item.following), "it lacks an edge that its table takes", "memory", index)
    return machine
