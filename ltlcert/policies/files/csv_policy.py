"""A policy as one table, which people can read and any program can play.

Play starts in the memory of the first row. In each step, the row with that memory and the present state has the
action and the next memory. Several such rows are drawn from, by their `probability`.
"""

import functools
import itertools
import re
from collections.abc import Iterator, Mapping

import numpy as np
from flint import fmpq

from ltlcert.base.arrays import Floats, where
from ltlcert.base.errors import InputError, LtlcertError, Place, warn
from ltlcert.base.numbers import ONE, shorten
from ltlcert.base.typography import normal
from ltlcert.formats.tables.delimited import Delimited
from ltlcert.formats.tables.sheet import PROBABILITY, Heading, column_of, spelled, tidy
from ltlcert.model.validation import normalized
from ltlcert.model.variables import Valuation, value_text
from ltlcert.policies.files.outline import NamedLine, Outline
from ltlcert.policies.files.plain_table import EVERY_GOAL, chance_of
from ltlcert.policies.machine import LOST_MEMORY, MET_MEMORY, MealyMachine, Memory, Start
from ltlcert.product.optimum import MOST_TABLE_LINES
from ltlcert.storage.csv_writing import csv_lines
from ltlcert.storage.files import PathLike
from ltlcert.storage.streams import write_pieces

_WRITTEN = ("memory", "state", "action", "value", "next_memory")
_MEMORY, _NEXT_MEMORY = "memory", column_of("next_memory")
_RESERVED = {*map(column_of, _WRITTEN), PROBABILITY}
_HEADING = Heading(("state", "action"), "the header must name the columns state and action")
_BOOLEANS = {"true": True, "false": False}

# By memory and state: the line of the file, and for each action its next memory and its chance.
_Choices = dict[tuple[str, str], tuple[int, dict[str, tuple[str, fmpq]]]]


def write_csv(machine: MealyMachine, values: Mapping[int, Floats], digits: int, path: PathLike) -> bool:
    """Write a policy that ltlcert made, with the value at each line of each memory state. False if it is too long."""
    if (count := sum([len(machine.tables[memory.table].rows) for memory in machine.memory])) > MOST_TABLE_LINES:
        too_long = f"its {count:,} lines are over the limit of {MOST_TABLE_LINES:,}"
        warn(f"not written, as {too_long}; the JSON file has the policy", Place(str(path)))
        return False
    write_pieces(path, _pieces(machine, values, digits))
    return True


def _pieces(machine: MealyMachine, values: Mapping[int, Floats], digits: int) -> Iterator[str]:
    """Each row of the model is quoted once, and each table becomes a template for the numbers of its lines."""
    model, rows = machine.model, where(machine.listed_rows)
    states, action_names = list(map(model.states.__getitem__, model.row_state[rows].tolist())), list(model.actions)
    valuations, cell = model.valuations(states), functools.cache(spelled)
    variables = list(next(iter(valuations.values()), ()))
    headings = [f"{name}_{i}" if column_of(name) in _RESERVED else name for i, name in enumerate(variables, 4)]
    yield from csv_lines([[*_WRITTEN, *headings]])

    actions = map(action_names.__getitem__, model.row_action[rows].tolist())
    named = csv_lines(zip(map(cell, states), map(cell, actions), strict=True))
    shown = {state: "".join([f",{value_text(value)}" for value in row.values()]) for state, row in valuations.items()}
    template = np.empty(model.row_count, object)
    template[rows] = [
        f"%d,{pair[:-2].replace('%', '%%')},%s,%d{shown.get(state, ',' * len(variables))}\r\n"
        for pair, state in zip(named, states, strict=True)
    ]
    first, shown_value = machine.starts[0].memory, f"%.{digits}g".__mod__
    for number in (first, *(other for other in reversed(range(len(machine.memory))) if other != first)):
        memory = machine.memory[number]
        table = machine.tables[memory.table]
        if len(table.rows):
            order = np.argsort(model.row_state[table.rows] != model.initial, kind="stable") if number == first else ...
            following = map(memory.following.__getitem__, table.edges[order].tolist())
            texts = map(shown_value, values[number][order].tolist()) if number in values else itertools.repeat("")
            numbers = zip(itertools.repeat(number), texts, following)
            yield "".join(template[table.rows[order]].tolist()) % tuple(itertools.chain.from_iterable(numbers))


def read_csv(path: PathLike) -> MealyMachine:
    """Without the columns of the memory, it is a plain table."""
    sheet = Delimited(path, _HEADING)
    if (_MEMORY in sheet.columns) != (_NEXT_MEMORY in sheet.columns):
        message = 'a table with memory needs both the columns "memory" and "next_memory"'
        raise InputError(message, sheet.place(sheet.header_line), "if a .policy.json file lies beside it, play that")
    choices, valuations = _read_rows(sheet)
    if not choices:
        raise InputError("the policy has no rows", sheet.place())

    # The numbers 0 and 1 keep their meaning, where they have no rows.
    with_rows = dict.fromkeys(memory for memory, _ in choices)
    ends = [str(LOST_MEMORY), str(MET_MEMORY)] if _MEMORY in sheet.columns else []
    names = dict.fromkeys([*([] if with_rows.keys() & ends else ends), *with_rows])
    numbers = {name: number for number, name in enumerate(names)}
    lines: list[list[NamedLine]] = [[] for _ in names]
    edges: list[dict[int, int]] = [{} for _ in names]
    for (memory, state), (line, actions) in choices.items():
        try:
            shares = normalized({action: chance for action, (_, chance) in actions.items()}, "the probabilities")
            for action, chance in shares.items():
                if (following := numbers.get(actions[action][0])) is None:
                    raise InputError(f'the next memory "{shorten(actions[action][0])}" has no rows')
                known = edges[numbers[memory]]
                lines[numbers[memory]].append((state, action, known.setdefault(following, len(known)), chance))
        except InputError as error:
            raise error.at(sheet.place(line), f'in state "{state}"') from None
    outline = Outline((line[:2] for table in lines for line in table), valuations)
    if valuations and not outline.model.valuations(outline.model.states).keys() <= valuations.keys():
        raise InputError("some numbered states have variables, and others have none", sheet.place())
    memories = [Memory(number, tuple(following)) for number, following in enumerate(edges)]
    start = Start(EVERY_GOAL, "", numbers[next(iter(with_rows))])
    return MealyMachine(outline.model, list(map(outline.table, lines)), memories, [start])


def _read_rows(sheet: Delimited) -> tuple[_Choices, dict[str, Valuation]]:
    wanted = [column for column in ("state", "action", _MEMORY, _NEXT_MEMORY, PROBABILITY) if column in sheet.columns]
    others = [place for place, column in enumerate(sheet.columns[: sheet.width]) if column not in _RESERVED]
    choices: _Choices = {}
    further: dict[str, tuple[str, ...]] = {}
    chance = functools.cache(chance_of)
    for line, cells in sheet.rows(wanted, others):
        row = dict(zip(wanted, cells, strict=False))
        state, action = normal(row["state"]), normal(row["action"])
        actions = choices.setdefault((row.get(_MEMORY, ""), state), (line, {}))[1]
        try:
            if action in actions or (actions and PROBABILITY not in row):
                hint = 'to choose at random, add a column "probability"' if action not in actions else None
                raise InputError("it is listed twice", hint=hint)
            actions[action] = row.get(_NEXT_MEMORY, ""), chance(row[PROBABILITY]) if PROBABILITY in row else ONE
        except LtlcertError as error:
            raise error.at(sheet.place(line), f'in state "{state}"') from None
        further.setdefault(state, cells[len(wanted) :])

    # A further column is a variable if all its cells are values. Any other is a note.
    numbered = {state: cells for state, cells in further.items() if any(cells)}
    columns = {
        _variable_name(sheet.header[place]): [_value(cells[i]) for cells in numbered.values()]
        for i, place in enumerate(others)
    }
    columns = {name: values for name, values in columns.items() if None not in values}
    rows = zip(numbered, zip(*columns.values(), strict=True), strict=False)
    return choices, {state: dict(zip(columns, values, strict=True)) for state, values in rows}


def _variable_name(heading: str) -> str:
    """The inverse of the number that a variable gets if it is called like one of the other columns."""
    bare = re.sub(r"_\d+$", "", name := tidy(heading))
    return bare if column_of(bare) in _RESERVED else name


def _value(cell: str) -> int | bool | None:
    return int(cell) if re.fullmatch(r"-?[0-9]{1,19}", cell) else _BOOLEANS.get(cell.lower())
