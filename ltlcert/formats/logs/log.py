"""Logs of observed steps: tables with the columns state, action and next."""

import contextlib
import itertools
import os
from collections import Counter
from collections.abc import Collection, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction

from flint import fmpq

from ltlcert.base.arguments import checked
from ltlcert.base.errors import InputError, LtlcertError, Place, warn
from ltlcert.base.numbers import parse_probability, shorten
from ltlcert.formats.logs.details import END, Details, Record, cells, detail_places, headings, read_details
from ltlcert.formats.logs.log_order import EPISODE_COLUMNS, STARTS, EpisodeReader, Episodes
from ltlcert.formats.logs.markov import NO_FAILURES, MarkovTest, Step
from ltlcert.formats.tables.sheet import STEP_COLUMNS, Sheet, spelled
from ltlcert.formats.tables.spreadsheet import EXTENSIONS, open_sheet
from ltlcert.model.model import Model, Starts
from ltlcert.model.sources.table import model_from_table
from ltlcert.storage.csv_writing import write_table
from ltlcert.storage.files import PathLike
from ltlcert.storage.streams import extension

_COUNT_COLUMNS = ("count", "counts", "frequency", "freq", "weight", "visits", "times", "n")
# A log that has lost its order keeps what the order showed: the evidence against each row that is not Markov.
_FAILURES, _FAILURES_COLUMN = "not_markov", "notmarkov"


@dataclass(frozen=True)
class StepLog:
    """`counts[state, action][next]` is how often that step was seen. Everything is in the order first seen."""

    counts: Mapping[tuple[str, str], Mapping[str, int]]
    states: tuple[str, ...]
    actions: tuple[str, ...]
    episodes: Episodes | None = field(default=None, compare=False)
    details: Details | None = field(default=None, compare=False)
    markov: MarkovTest = field(default=NO_FAILURES, compare=False)

    def __repr__(self) -> str:
        steps = sum(sum(seen.values()) for seen in self.counts.values())
        return f"<StepLog: {steps:,} steps, {len(self.states):,} states, {len(self.actions):,} actions>"

    @property
    def endings(self) -> Collection[str]:
        """The states in which an episode has ended. A step from one of them is a reset."""
        return _endings(self.details)

    def starts_after_endings(self) -> Counter[str]:
        starts, endings = Counter[str](), self.endings
        for (state, _), seen in self.counts.items():
            starts.update(seen if state in endings else ())
        return starts

    def to_model(self) -> Model:
        """The model of one episode: the observed frequencies, with the endings absorbing."""
        endings = [state for state in self.states if state in self.endings]
        # A policy may pick an action by its place, so numbered ones come in the order that their simulator has.
        place = {action: int(action) if action.isdecimal() else -1 for action in self.actions}
        rows, actions = sorted(self.counts, key=lambda row: place[row[1]]), tuple(sorted(place, key=place.__getitem__))
        counts = {row: self.counts[row] for row in rows if row[0] not in endings}
        records = self.details.records.items() if self.details else ()
        details = self.details and replace(self.details, records={x: n for x, n in records if x[:2] in counts})
        model = estimate_model(replace(self, counts=counts, actions=actions, details=details), endings)
        return starting_as_counted(
            model, self.starts_after_endings() or (self.episodes.resets if self.episodes else {})
        )


def _endings(details: Details | None) -> Collection[str]:
    return {END, *(details.endings if details else ())}


def starting_as_counted(model: Model, starts: Mapping[str, int]) -> Model:
    counts = {model.states[model.initial]: 1, **starts}
    chances = (fmpq(count, sum(counts.values())) for count in counts.values())
    return model.with_starts(Starts(tuple(model.states.index(state, "state") for state in counts), tuple(chances)))


def is_log(path: PathLike) -> bool:
    """Whether the file is a table with no probabilities. A misspelt heading does not make a model a log."""
    return extension(path) in EXTENSIONS and open_sheet(path).probability_heading is None


def is_explored(path: PathLike) -> bool:
    """Whether the file is a log with the columns of `explore`, which say how episodes end."""
    with contextlib.suppress(LtlcertError):
        return is_log(path) and bool(detail_places(open_sheet(path)))
    return False


@checked
def read_log(path: PathLike) -> StepLog:
    sheet = open_sheet(path)
    header = sheet.place(sheet.header_line)
    if heading := sheet.probability_heading:
        hint = "if each row is one observed step, remove or rename that column"
        raise InputError(f'the column "{heading}" makes this a model, not a log of steps', header, hint)
    reader, places = EpisodeReader(), detail_places(sheet)
    reader.read(sheet, places)
    if not reader.history.steps:
        raise InputError("the log has no steps", header)
    steps = reader.history.counts()
    _check_other_columns(sheet, places, has_repeats=max(steps.values()) > 1)
    details = read_details(sheet, reader.tally) if places else None
    if _FAILURES_COLUMN in sheet.columns:
        marked = sheet.rows(STEP_COLUMNS[:2], [sheet.columns.index(_FAILURES_COLUMN)])
        markov = MarkovTest({(state, action): evidence for _, (state, action, evidence) in marked if evidence})
    elif EPISODE_COLUMNS[0] in sheet.columns:
        markov = reader.history.untested()
    else:
        markov = reader.history.test(_endings(details), END)
    log = log_of_counts(steps, reader.episodes(), details, markov)
    states = dict.fromkeys(log.states)
    pointed = (name for name in states if name.endswith(".0") and name[:-2].isdigit())
    if twin := next((name for name in pointed if name[:-2] in states), None):
        hint = "write whole numbers without a decimal point in every column"
        raise InputError(f'"{twin[:-2]}" and "{twin}" look alike, but would be different states', sheet.place(), hint)
    sheet.warn_of_lookalikes("state", states)
    sheet.warn_of_lookalikes("action", log.actions)
    return log


def log_of(steps: Iterable[Step], truncated: Container[int] = (), details: Details | None = None) -> StepLog:
    """The log of steps that are in the order played. A time limit came after those at the `truncated` places."""
    reader = EpisodeReader()
    reader.watch(steps, truncated)
    return log_of_counts(
        reader.history.counts(), reader.episodes(), details, reader.history.test(_endings(details), END)
    )


def log_of_counts(
    steps: Mapping[Step, int],
    episodes: Episodes | None = None,
    details: Details | None = None,
    markov: MarkovTest = NO_FAILURES,
) -> StepLog:
    counts: dict[tuple[str, str], dict[str, int]] = {}
    for (state, action, successor), count in steps.items():
        counts.setdefault((state, action), {})[successor] = count
    states = dict.fromkeys(name for state, _, successor in steps for name in (state, successor))
    return StepLog(
        counts, tuple(states), tuple(dict.fromkeys(action for _, action in counts)), episodes, details, markov
    )


def check_writable(path: PathLike) -> None:
    if extension(path) not in (".csv", ".tsv"):
        raise InputError("a log is written as .csv or .tsv, which .gz or .xz may follow", Place(os.fspath(path)))


def write_log(path: PathLike, log: StepLog) -> None:
    """Write the steps in no order. Further columns keep how many episodes began in each state, and `markov`."""
    starts, failures, details = (
        dict(log.episodes.starts if log.episodes else {}),
        dict(log.markov.failures),
        log.details,
    )
    names, labels = (details.names, details.labels) if details else ([], {})
    header = [*STEP_COLUMNS, *(headings(names) if details else ())]
    counts = ((Record(*row, successor), n) for row, seen in log.counts.items() for successor, n in seen.items())
    is_tested = bool(failures) or not log.markov.is_untested

    def rows() -> Iterator[Sequence[object]]:
        for record, count in details.records.items() if details else counts:
            row = cells(record, names, labels.get(record.state, {}), labels.get(record.next, {}))[: len(header)]
            evidence = failures.pop(record[:2], None)
            yield [*row, starts.pop(record.state, None), *[evidence and spelled(evidence)] * is_tested]
            yield from itertools.repeat([*row, None, *[None] * is_tested], count - 1)

    write_table(path, [*header, STARTS, *[_FAILURES] * is_tested], rows())


def _check_other_columns(sheet: Sheet, read: Sequence[int], *, has_repeats: bool) -> None:
    """A table that lists each transition once, with a number, is probably a model or a tally, and no log."""
    header, known = sheet.place(sheet.header_line), (*STEP_COLUMNS, *EPISODE_COLUMNS, *(sheet.columns[x] for x in read))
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


def estimate_model(log: StepLog, endings: Collection[str] = ()) -> Model:
    """The observed frequencies. In a state that the log never leaves, as is expected of `endings`, actions stay put."""
    table: dict[str, dict[str, dict[str, Fraction]]] = {state: {} for state in log.states}
    for (state, action), seen in log.counts.items():
        visits = sum(seen.values())
        table[state][action] = {successor: Fraction(count, visits) for successor, count in seen.items()}
    unexplored = [state for state, offers in table.items() if not offers]
    for state in unexplored:
        table[state] = {action: {state: Fraction(1)} for action in log.actions}
    if unexplored := [state for state in unexplored if state not in endings]:
        others = f" or from {len(unexplored) - 1:,} more" if len(unexplored) > 1 else ""
        first = shorten(unexplored[0])
        warn(f'the log has no step from the state "{first}"{others}; such a state is taken to be absorbing')
    model = model_from_table(table)
    rows, failures = [model.transition(row, 0)[:2] for row in range(model.row_count)], log.markov.failures
    return replace(
        log.details.decorated(model) if log.details else model,
        logged_visits=tuple(sum(log.counts.get(row, {}).values()) for row in rows),
        not_markov={index: failures[row] for index, row in enumerate(rows) if row in failures},
    )


def log_behind(model: Model) -> StepLog | None:
    """The counts of which the model has the frequencies, if it is a log's."""
    if (visits := model.logged_visits) is None:
        return None
    entries = ((row, successor, p) for row in range(model.row_count) for successor, p in model.entries(row))
    steps: dict[Step, int] = {model.transition(row, to): int(p * visits[row]) for row, to, p in entries if visits[row]}
    failures = {model.transition(row, 0)[:2]: evidence for row, evidence in model.not_markov.items()}
    return log_of_counts(steps, markov=MarkovTest(failures))
