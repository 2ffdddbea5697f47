"""Models as CSV or TSV: one row for each transition, with its probability."""

import re
from collections.abc import Iterator
from pathlib import Path

from ltlcert.base.errors import InputError, Place
from ltlcert.formats.losses import warn_of_losses
from ltlcert.formats.sheet import PROBABILITY, STEP_COLUMNS, Sheet, spelled
from ltlcert.formats.spelling import exact_text
from ltlcert.formats.table import write_table
from ltlcert.formats.walk import walk
from ltlcert.model.build import Keys, model_from_table
from ltlcert.model.model import Model, Transition

_COLUMNS = (*STEP_COLUMNS, PROBABILITY)
_DATE = re.compile(r"\d+-[^\W\d]{3}\w*|[^\W\d]{3}-\d+|\d+[-/.]\d+[-/.]\d+.*")


def read(path: Path, max_states: int) -> Model:
    sheet = Sheet(path)
    heading = sheet.probability_heading
    if heading is None or PROBABILITY not in sheet.columns:
        hint = f'rename "{heading}"' if heading else "a log of steps is no model, but --anchor and planner: take one"
        raise InputError(f'the header has no column "{PROBABILITY}"', sheet.place(sheet.header_line), hint)
    unit = "%" if "%" in heading else ""
    table: dict[str, dict[str, dict[str, str]]] = {}
    lines: dict[Keys, int] = {}
    for line, (state, action, successor, value) in sheet.rows(_COLUMNS):
        earlier = lines.setdefault((state, action, successor), line)
        if earlier != line:
            message = f"the transition {Transition(state, action, successor)} is repeated"
            raise InputError(message, sheet.place(line), f"it is also on line {earlier}")
        if len(value) < 30 and _DATE.fullmatch(value):
            hint = "a spreadsheet may have made it from a fraction: format the column as text"
            raise InputError(f'the probability "{value}" is a date', sheet.place(line), hint)
        table.setdefault(state, {}).setdefault(action, {})[successor] = value if "%" in value else value + unit

    sheet.warn_of_lookalikes("state", table)
    sheet.warn_of_lookalikes("action", dict.fromkeys(action for _, action, _ in lines))

    def locate(keys: Keys) -> Place:
        return sheet.place(next((line for step, line in lines.items() if step[: len(keys) - 1] == keys[1:]), None))

    return model_from_table(table, locate=locate)


def write(model: Model, path: Path) -> None:
    warn_of_losses(model, path, keeps=("state names", "action names", "initial state"))
    write_table(path, _COLUMNS, _rows(model))


def _rows(model: Model) -> Iterator[tuple[str, str, str, str]]:
    """The initial state's rows come first, because that is how the file marks it."""
    states, actions = list(map(spelled, model.states)), list(map(spelled, model.actions))
    for row in model.rows(model.initial):
        for target, value in model.entries(row):
            yield states[model.initial], actions[model.row_action[row]], states[target], exact_text(value)
    for state, rows in walk(model, list(map(exact_text, model.probabilities))):
        for action, entries in rows if state != model.initial else ():
            for target, text in entries:
                yield states[state], actions[action], states[target], text
