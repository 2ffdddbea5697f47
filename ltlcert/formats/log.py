"""Logs of observed steps: CSV or TSV with the columns state, action and next."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction

from ltlcert.base.errors import InputError, warn
from ltlcert.base.files import PathLike
from ltlcert.formats.sheet import STEP_COLUMNS, Sheet
from ltlcert.formats.streams import extension
from ltlcert.model.build import model_from_table
from ltlcert.model.model import Model

_COUNT_COLUMNS = ("count", "counts", "frequency", "freq", "weight", "visits", "times")


@dataclass(frozen=True)
class StepLog:
    """`counts[state, action][next]` is how often that step was seen. Everything is in the order first seen."""

    counts: Mapping[tuple[str, str], Mapping[str, int]]
    states: tuple[str, ...]
    actions: tuple[str, ...]


def is_log(path: PathLike) -> bool:
    """Whether the file is a table with no probabilities. A misspelt heading does not make a model a log."""
    return extension(path) in (".csv", ".tsv") and Sheet(path).probability_heading is None


def read_log(path: PathLike) -> StepLog:
    sheet = Sheet(path)
    header = sheet.place(sheet.header_line)
    if heading := sheet.probability_heading:
        hint = "if each row is one observed step, remove or rename that column"
        raise InputError(f'the column "{heading}" makes this a model, not a log of steps', header, hint)
    for column in sheet.columns:
        if column in _COUNT_COLUMNS:
            warn(f'the column "{column}" is ignored: each row of a log counts as one step', header)
    steps = Counter(step for _, step in sheet.rows(STEP_COLUMNS))
    if not steps:
        raise InputError("the log has no steps", header)
    counts: dict[tuple[str, str], dict[str, int]] = {}
    for (state, action, successor), count in steps.items():
        counts.setdefault((state, action), {})[successor] = count
    states = dict.fromkeys(name for state, _, successor in steps for name in (state, successor))
    actions = dict.fromkeys(action for _, action in counts)
    sheet.warn_of_lookalikes("state", states)
    sheet.warn_of_lookalikes("action", actions)
    return StepLog(counts, tuple(states), tuple(actions))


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
    return model_from_table(table)
