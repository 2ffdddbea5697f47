"""Models as CSV, TSV or .xlsx: one row for each transition, with its probability and its rewards.

A cell under a reward is what its transition earns, and the model's row earns the mean.
"""

import dataclasses
import functools
import itertools
import re
from collections.abc import Iterator, Mapping
from decimal import Decimal
from pathlib import Path
from typing import Any

from flint import fmpq

from ltlcert.base.arrays import ints, objects, owners
from ltlcert.base.errors import InputError, LtlcertError, Place, warn, warn_ignored
from ltlcert.base.numbers import ZERO, fraction
from ltlcert.base.typography import normal
from ltlcert.formats.losses import warn_of_losses
from ltlcert.formats.rewards import expectation
from ltlcert.formats.spelling import exact_text
from ltlcert.formats.tables.delimited import Delimited
from ltlcert.formats.tables.sheet import PROBABILITY, STEP_COLUMNS, Sheet, spelled, tidy
from ltlcert.formats.walk import row_texts, walk
from ltlcert.model.model import Model, Transition
from ltlcert.model.rewards import Reward, Rewards, reward_of
from ltlcert.model.sources.table import Keys, model_from_table
from ltlcert.storage.csv_writing import write_table
from ltlcert.storage.files import PathLike
from ltlcert.storage.streams import extension

# A transition's line, and its probability followed by its rewards.
_Line = tuple[int, tuple[str, ...]]

EXTENSIONS = (".csv", ".tsv", ".xlsx")

_HEADING = re.compile(r"\W*(reward|cost)s?\s*(?::(.*)|[(\[][^()\[\]]*[)\]]|\W*)", re.IGNORECASE | re.DOTALL)
_GROUPED = re.compile(r"[+−-]?[1-9][0-9]{0,2}\.[0-9]{3}")
_COLUMNS = (*STEP_COLUMNS, PROBABILITY)
_DATE = re.compile(r"\d+-[^\W\d]{3}\w*|[^\W\d]{3}-\d+|\d+[-/.]\d+[-/.]\d+.*")


def _reward_cell(value: fmpq) -> object:
    """A number and not text, so that its minus sign gets no apostrophe."""
    text = exact_text(value)
    return text if value >= 0 else Decimal(text) if "." in text else fraction(value)


def _reward_columns(sheet: Sheet) -> dict[int, str]:
    """The reward in each column that has one: `reward`, `cost (EUR)`, `reward:fuel`."""
    matches = enumerate(_HEADING.fullmatch(tidy(title)) for title in sheet.header)
    return {
        index: normal(match[1].lower() if match[2] is None else tidy(match[2])) for index, match in matches if match
    }


def _read_rewards(
    sheet: Sheet, columns: Mapping[int, str], model: Model, lines: Mapping[tuple[str, str, str], _Line]
) -> Rewards:
    """The transitions are of use without a column that cannot be read, so that is only a warning."""
    if not columns:
        return {}
    if any(normal(name) != name for name in set(itertools.chain.from_iterable(lines))):
        lines = {(normal(state), normal(action), normal(to)): line for (state, action, to), line in lines.items()}
    states, rows = objects(model.states), owners(model.first_entry)
    steps = states[model.row_state[rows]], objects(model.actions)[model.row_action[rows]], states[model.target]
    entries = list(map(lines.__getitem__, zip(*steps, strict=True)))
    has_commas = any("," in text for cells in {cells for _, cells in entries} for text in cells)
    rewards = {}
    for position, (index, name) in enumerate(columns.items(), 1):
        cells = [(line, texts[position]) for line, texts in entries]
        try:
            if list(columns.values()).count(name) > 1:
                raise InputError(f'another column holds the reward "{name}" too', sheet.place(sheet.header_line))
            rewards[name] = _reward(sheet, index, cells, model, has_commas=has_commas)
        except InputError as error:
            warn_ignored(f'the column "{tidy(sheet.header[index])}" is', error)
    # A property that names no reward means the first, and is given a model's only one.
    if len(rewards) == 1 and next(iter(columns.values())) not in rewards:
        warn(f'the reward "{min(rewards)}" is ignored too, since it would pass for the first', sheet.place())
        return {}
    return rewards


def _reward(sheet: Sheet, index: int, cells: list[tuple[int, str]], model: Model, *, has_commas: bool) -> Reward:
    """The reward in one column. `cells` has the line and the text of each of the model's entries."""

    def parse(text: str) -> fmpq:
        if has_commas and _GROUPED.fullmatch(text):
            hint = "write one of those"
            readings = f"{text.replace('.', '')} or {text.replace('.', ',')}0"
            raise InputError(f'"{text}" could be {readings}, since other numbers have commas', hint=hint)
        return sheet.amount(text) if text else ZERO

    values: dict[str, fmpq] = {}
    for line, text in cells:
        try:
            if line in sheet.flaws:
                sheet.check(line, [index])
            if text not in values:
                values[text] = parse(text)
        except LtlcertError as error:
            raise InputError(error.message, sheet.place(line), error.hint) from None
    places = {text: place for place, text in enumerate(values)}
    of_entries = reward_of(values.values()).of_rows(ints([places[text] for _, text in cells]))
    # Beside a reward, a blank could mean either nothing or the same again.
    entry_row = owners(model.first_entry)
    earning = set(entry_row[of_entries.is_earned].tolist())
    for row, (line, text) in zip(entry_row.tolist(), cells, strict=True):
        if not text and row in earning:
            hint = "write 0 if this transition earns nothing, or repeat the action's reward"
            raise InputError("it is blank here, but not on all lines of this state and action", sheet.place(line), hint)
    return expectation(model, of_entries)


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
    reward_names, amounts = _reward_columns(sheet), {}
    is_date = functools.cache(lambda value: len(value) < 30 and _DATE.fullmatch(value))
    for line, cells in sheet.rows(_COLUMNS, list(reward_names)):
        state, action, successor, value = cells[:4]
        step = state, action, successor
        if reward_names:
            amounts[step] = line, cells[3:]
        earlier = lines.setdefault(step, line)
        if earlier != line:
            message = f"the transition {Transition(state, action, successor)} is repeated"
            raise InputError(message, sheet.place(line), f"it is also on line {earlier}")
        if is_date(value):
            hint = "a spreadsheet may have made it from a fraction: format the column as text"
            raise InputError(f'the probability "{value}" is a date', sheet.place(line), hint)
        table.setdefault(state, {}).setdefault(action, {})[successor] = value
    sheet.settle_probabilities([row for offers in table.values() for row in offers.values()])
    sheet.warn_of_lookalikes("state", table)
    sheet.warn_of_lookalikes("action", dict.fromkeys(action for _, action, _ in lines))

    def locate(keys: Keys) -> Place:
        return sheet.place(next((line for step, line in lines.items() if step[: len(keys) - 1] == keys[1:]), None))

    model = model_from_table(table, locate=locate)
    return dataclasses.replace(model, rewards=_read_rewards(sheet, reward_names, model, amounts))


def write(model: Model, path: Path) -> None:
    warn_of_losses(model, path, keeps=("state names", "action names", "initial state", "rewards"))
    headings = (name if name in ("reward", "cost") else f"reward:{name and spelled(name)}" for name in model.rewards)
    write_table(path, [*_COLUMNS, *headings], _rows(model))


def _rows(model: Model) -> Iterator[tuple[object, ...]]:
    """The initial state's rows come first, because that is how the file marks it."""
    states, actions = list(map(spelled, model.states)), list(map(spelled, model.actions))
    choices = row_texts(model, model.rewards, lambda action, earned: (actions[action], [*map(_reward_cell, earned)]))
    first = [(choices[row], [(to, exact_text(p)) for to, p in model.entries(row)]) for row in model.rows(model.initial)]
    listed = ((state, list(rows)) for state, rows in walk(model, list(map(exact_text, model.probabilities)), choices))
    for state, rows in itertools.chain([(model.initial, first)], (pair for pair in listed if pair[0] != model.initial)):
        for (action, earned), entries in rows:
            yield from ((states[state], action, states[target], text, *earned) for target, text in entries)
