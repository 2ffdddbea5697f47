"""Models as CSV, TSV or .xlsx: one row for each transition, with its probability."""

import dataclasses
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ltlcert.base.errors import InputError, Place
from ltlcert.formats.losses import warn_of_losses
from ltlcert.formats.spelling import exact_text
from ltlcert.formats.tables import reward_columns
from ltlcert.formats.tables.delimited import Delimited
from ltlcert.formats.tables.sheet import PROBABILITY, STEP_COLUMNS, Sheet, spelled
from ltlcert.formats.walk import row_texts, walk
from ltlcert.model.model import Model, Transition
from ltlcert.model.sources.table import Keys, model_from_table
from ltlcert.storage.csv_writing import write_table
from ltlcert.storage.files import PathLike
from ltlcert.storage.streams import extension

EXTENSIONS = (".csv", ".tsv", ".xlsx")

_COLUMNS = (*STEP_COLUMNS, PROBABILITY)
_DATE = re.compile(r"\d+-[^\W\d]{3}\w*|[^\W\d]{3}-\d+|\d+[-/.]\d+[-/.]\d+.*")


def open_sheet(path: PathLike) -> Sheet:
    if extension(path) != ".xlsx":
        return Delimited(path)
    from ltlcert.formats.tables.workbook import Worksheet

    return Worksheet(path)


def read(path: Path, max_states: int) -> Model:
    sheet = open_sheet(path)
    heading = sheet.probability_heading
    if heading is None or PROBABILITY not in sheet.columns:
        hint = f'rename "{heading}"' if heading else "a log of steps is no model, but --anchor and planner: take one"
        raise InputError(f'the header has no column "{PROBABILITY}"', sheet.place(sheet.header_line), hint)
    table: dict[str, dict[str, dict[str, Any]]] = {}
    lines: dict[Keys, int] = {}
    reward_names, amounts = reward_columns.names(sheet), {}
    for line, cells in sheet.rows(_COLUMNS, list(reward_names)):
        state, action, successor, value = cells[:4]
        if reward_names:
            amounts[state, action, successor] = line, cells[3:]
        earlier = lines.setdefault((state, action, successor), line)
        if earlier != line:
            message = f"the transition {Transition(state, action, successor)} is repeated"
            raise InputError(message, sheet.place(line), f"it is also on line {earlier}")
        if len(value) < 30 and _DATE.fullmatch(value):
            hint = "a spreadsheet may have made it from a fraction: format the column as text"
            raise InputError(f'the probability "{value}" is a date', sheet.place(line), hint)
        table.setdefault(state, {}).setdefault(action, {})[successor] = value
    sheet.settle_probabilities([row for offers in table.values() for row in offers.values()])
    sheet.warn_of_lookalikes("state", table)
    sheet.warn_of_lookalikes("action", dict.fromkeys(action for _, action, _ in lines))

    def locate(keys: Keys) -> Place:
        return sheet.place(next((line for step, line in lines.items() if step[: len(keys) - 1] == keys[1:]), None))

    model = model_from_table(table, locate=locate)
    return dataclasses.replace(model, rewards=reward_columns.read(sheet, reward_names, model, amounts))


def write(model: Model, path: Path) -> None:
    warn_of_losses(model, path, keeps=("state names", "action names", "initial state", "rewards"))
    write_table(path, [*_COLUMNS, *map(reward_columns.heading, model.rewards)], _rows(model))


def _rows(model: Model) -> Iterator[tuple[object, ...]]:
    """The initial state's rows come first, because that is how the file marks it."""
    states, actions = list(map(spelled, model.states)), list(map(spelled, model.actions))
    earned = row_texts(model, model.rewards, lambda _, amounts: tuple(map(reward_columns.cell, amounts)))
    for row in model.rows(model.initial):
        for target, value in model.entries(row):
            yield states[model.initial], actions[model.row_action[row]], states[target], exact_text(value), *earned[row]
    for state, rows in walk(model, list(map(exact_text, model.probabilities))):
        for row, (action, entries) in enumerate(rows if state != model.initial else (), model.first_row[state]):
            for target, text in entries:
                yield states[state], actions[action], states[target], text, *earned[row]
