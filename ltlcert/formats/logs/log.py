"""Logs of observed steps: tables with the columns state, action and next."""

import functools
import os
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction

from flint import fmpq

from ltlcert.base.arguments import checked
from ltlcert.base.errors import InputError, LtlcertError, Place, warn
from ltlcert.base.numbers import parse_probability
from ltlcert.formats.logs.log_order import EPISODE_COLUMNS, STARTS, EpisodeReader, Episodes, Step
from ltlcert.formats.tables.sheet import STEP_COLUMNS, Sheet, spelled
from ltlcert.formats.tables.spreadsheet import EXTENSIONS, open_sheet
from ltlcert.model.model import Model
from ltlcert.model.sources.table import model_from_table
from ltlcert.storage.csv_writing import write_table
from ltlcert.storage.files import PathLike
from ltlcert.storage.streams import extension

_COUNT_COLUMNS = ("count", "counts", "frequency", "freq", "weight", "visits", "times", "n")


@dataclass(frozen=True)
class StepLog:
    """`counts[state, action][next]` is how often that step was seen. Everything is in the order first seen."""

    counts: Mapping[tuple[str, str], Mapping[str, int]]
    states: tuple[str, ...]
    actions: tuple[str, ...]
    episodes: Episodes | None = field(default=None, compare=False)

    def __repr__(self) -> str:
        steps = sum(sum(seen.values()) for seen in self.counts.values())
        return f"<StepLog: {steps:,} steps, {len(self.states):,} states, {len(self.actions):,} actions>"


def is_log(path: PathLike) -> bool:
    """Whether the file is a table with no probabilities. A misspelt heading does not make a model a log."""
    return extension(path) in EXTENSIONS and open_sheet(path).probability_heading is None


@checked
def read_log(path: PathLike) -> StepLog:
    sheet = open_sheet(path)
    header = sheet.place(sheet.header_line)
    if heading := sheet.probability_heading:
        hint = "if each row is one observed step, remove or rename that column"
        raise InputError(f'the column "{heading}" makes this a model, not a log of steps', header, hint)
    reader = EpisodeReader()
    steps = Counter(reader.read(sheet))
    if not steps:
        raise InputError("the log has no steps", header)
    _check_other_columns(sheet, has_repeats=max(steps.values()) > 1)
    log = log_of_counts(steps, reader.episodes())
    states = dict.fromkeys(log.states)
    pointed = (name for name in states if name.endswith(".0") and name[:-2].isdigit())
    if twin := next((name for name in pointed if name[:-2] in states), None):
        hint = "write whole numbers without a decimal point in every column"
        raise InputError(f'"{twin[:-2]}" and "{twin}" look alike, but would be different states', sheet.place(), hint)
    sheet.warn_of_lookalikes("state", states)
    sheet.warn_of_lookalikes("action", log.actions)
    return log


def log_of(steps: Iterable[Step]) -> StepLog:
    """The log of steps that are in the order played."""
    reader = EpisodeReader()
    return log_of_counts(Counter(reader.watch(steps)), reader.episodes())


def log_of_counts(steps: Mapping[Step, int], episodes: Episodes | None = None) -> StepLog:
    counts: dict[tuple[str, str], dict[str, int]] = {}
    for (state, action, successor), count in steps.items():
        counts.setdefault((state, action), {})[successor] = count
    states = dict.fromkeys(name for state, _, successor in steps for name in (state, successor))
    return StepLog(counts, tuple(states), tuple(dict.fromkeys(action for _, action in counts)), episodes)


def check_writable(path: PathLike) -> None:
    if extension(path) not in (".csv", ".tsv"):
        raise InputError("a log is written as .csv or .tsv, which .gz or .xz may follow", Place(os.fspath(path)))


def write_log(path: PathLike, steps: Iterable[Step], starts: Mapping[str, int] | None = None) -> None:
    """Steps that are not in the order played need `starts`: how many episodes began in each state."""
    spelling = functools.cache(lambda step: list(map(spelled, step)))
    if starts is None:
        write_table(path, STEP_COLUMNS, map(spelling, steps))
    else:
        left = dict(starts)
        write_table(path, (*STEP_COLUMNS, STARTS), ([*spelling(step), left.pop(step[0], None)] for step in steps))


def _check_other_columns(sheet: Sheet, *, has_repeats: bool) -> None:
    """A table that lists each transition once, with a number, is probably a model or a tally, and no log."""
    header, known = sheet.place(sheet.header_line), (*STEP_COLUMNS, *EPISODE_COLUMNS)
    for column, cell in zip(sheet.columns, sheet.header, strict=True):
        subject = f'the column "{cell.strip()}"'
        if has_repeats and column in _COUNT_COLUMNS:
            warn(f"{subject} is ignored: each row of a log counts as one step", header)
        elif not has_repeats and column not in known and (rows := _numbers_by_row(sheet, column)):
            is_whole = all(min(abs(sum(row) - 1), abs(sum(row) / 100 - 1)) * 50 < 1 for row in rows)
            if is_whole and any(0 < number < sum(row) for row in rows for number in row):
                hint = 'for a model, call it "probability"; for a log of steps, remove it'
                raise InputError(f"{subject} looks like probabilities", header, hint)
            if column in _COUNT_COLUMNS:
                hint = "a log has one row for each step; if this one does, remove the column"
                raise InputError(f"{subject} looks like counts", header, hint)
            if any(len(row) > 1 for row in rows):
                warn(f"no step is repeated, and {subject} is ignored: each row of a log counts as one step", header)


def _numbers_by_row(sheet: Sheet, column: str) -> list[list[fmpq]]:
    """The column's numbers for each state and action, or nothing if it holds anything else."""
    rows: dict[tuple[str, ...], list[fmpq]] = {}
    try:
        for _, (*row, cell) in sheet.rows(("state", "action", column)):
            rows.setdefault(tuple(row), []).append(parse_probability(cell))
    except LtlcertError:
        return []
    return list(rows.values())


def estimate_model(log: StepLog) -> Model:
    """The observed frequencies. In a state that the log never leaves, every action stays put."""
    table: dict[str, dict[str, dict[str, Fraction]]] = {state: {} for state in log.states}
    for (state, action), seen in log.counts.items():
        visits = sum(seen.values())
        table[state][action] = {successor: Fraction(count, visits) for successor, count in seen.items()}
    unexplored = [state for state, offers in table.items() if not offers]
    for state in unexplored:
        table[state] = {action: {state: Fraction(1)} for action in log.actions}
    if unexplored:
        others = f" or from {len(unexplored) - 1:,} more" if len(unexplored) > 1 else ""
        warn(f'the log has no step from the state "{unexplored[0]}"{others}; such a state is taken to be absorbing')
    model = model_from_table(table)
    rows = (model.transition(row, 0)[:2] for row in range(model.row_count))
    return replace(model, logged_visits=tuple(sum(log.counts.get(row, {}).values()) for row in rows))


def log_behind(model: Model) -> StepLog | None:
    """The counts of which the model has the frequencies, if it is a log's."""
    if (visits := model.logged_visits) is None:
        return None
    entries = ((row, successor, p) for row in range(model.row_count) for successor, p in model.entries(row))
    return log_of_counts({model.transition(row, to): int(p * visits[row]) for row, to, p in entries if visits[row]})
