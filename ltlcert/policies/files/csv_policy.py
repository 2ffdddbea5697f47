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
from ltlcert.model.variables import Valuation, is_numbered, value_text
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
# It stands before the name of a variable that is called like one of the other columns.
_VARIABLE = "variable "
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
    clashes = (column_of(name) in _RESERVED or name.startswith(_VARIABLE) for name in variables)
    headings = [spelled(_VARIABLE * clash + name) for clash, name in zip(clashes, variables, strict=True)]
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
    memories = [Memory(number, tuple(following)) for number, following in enumerate(edges)]
    start = Start(EVERY_GOAL, "", numbers[next(iter(with_rows))])
    if entering := _unreached_predecessors(memories, start.memory):
        first, other = (shorten(list(names)[number]) for number in (start.memory, entering[0]))
        message = f'play starts in the first row, with the memory "{first}", which follows the memory "{other}"'
        warn(f"{message}; if the table was sorted, put the row of its start first again", sheet.place())
    return MealyMachine(outline.model, list(map(outline.table, lines)), memories, [start])


def _unreached_predecessors(memories: list[Memory], start: int) -> list[int]:
    """The memory states that lead to the start, and that play cannot come to from there."""
    reached, pending = {start}, [start]
    while pending:
        pending += (fresh := set(memories[pending.pop()].following) - reached)
        reached |= fresh
    return [number for number, memory in enumerate(memories) if start in memory.following and number not in reached]


def _read_rows(sheet: Delimited) -> tuple[_Choices, Mapping[str, Valuation]]:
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

    # A further column is a variable if any of its cells is a value, and otherwise a note.
    numbered = {state: cells for state, cells in further.items() if is_numbered(state)}
    valuations: dict[str, dict[str, int | bool]] = {}
    for index, place in enumerate(others):
        name = tidy(sheet.header[place]).removeprefix(_VARIABLE)
        if any(_value(cells[index]) is not None for cells in numbered.values()):
            for state, cells in numbered.items():
                if (value := _value(cells[index])) is None:
                    message = f'in state "{state}", the variable "{name}" is "{shorten(cells[index])}"'
                    raise InputError(message, sheet.place(), "expected a whole number, true or false")
                valuations.setdefault(state, {})[name] = value
    return choices, valuations


def _value(cell: str) -> int | bool | None:
    return int(cell) if re.fullmatch(r"-?[0-9]{1,19}", cell) else _BOOLEANS.get(cell.lower())
