"""`explore`: a log of random steps in a simulator."""

import functools
import itertools
import os
import random
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from ltlcert.base import progress
from ltlcert.base.arguments import checked
from ltlcert.base.errors import InputError, warn
from ltlcert.base.options import check_count
from ltlcert.formats.logs.details import END, Details, Record, cells, headings, settled
from ltlcert.formats.logs.log import StepLog, check_writable, log_of
from ltlcert.formats.logs.markov import warn_of_failures
from ltlcert.formats.models import ReaderOptions
from ltlcert.formats.tables.sheet import STEP_COLUMNS
from ltlcert.gym.endings import Ending, LabelItems, ending_name, keep_their_names, named_by_labels
from ltlcert.gym.labels import LabelsLike
from ltlcert.gym.simulator import EnvironmentLike, KeyLike, Simulator
from ltlcert.storage.csv_writing import csv_lines, delimiter_of
from ltlcert.storage.files import PathLike
from ltlcert.storage.streams import write_pieces

_MOST_STEPS = 100_000_000

_Event = Literal["", "ends", "truncated", "resets"]


class _Seen(NamedTuple):
    """A step as it was observed, with the labels before and after. The endings get their names once all are known."""

    state: str
    action: str
    next: str
    reward: str
    event: _Event
    labels: LabelItems
    next_labels: LabelItems


@checked
def explore(
    environment: "EnvironmentLike",
    steps: int,
    output: PathLike | None = None,
    *,
    key: "KeyLike | None" = None,
    labels: "LabelsLike | None" = None,
    options: ReaderOptions | None = None,
    seed: int = 0,
) -> StepLog:
    """Take that many steps at random. If the environment fails, those that were taken are still written."""
    check_count("--steps", steps, 1, _MOST_STEPS)
    check_count("--seed", seed, 0)
    if output is not None:
        check_writable(output)
    simulator, has_table = Simulator(environment, options, key, labels), False
    numbers: dict[_Seen, int] = {}
    taken = array("i")
    try:
        with simulator.running(int(seed)):
            has_table = simulator.has_table
            for seen in progress.track(itertools.islice(_walk(simulator, int(seed)), steps), "exploring", steps):
                taken.append(numbers.setdefault(seen, len(numbers)))
    finally:
        rows, order = _named(list(numbers), taken, simulator.actions, has_table=has_table)
        if output is not None and taken:
            path = output if len(taken) == steps else _free_name(Path(output))
            _write(path, rows, order)
            if len(taken) < steps:
                warn(f"{path} has the {len(taken):,} steps that were taken")
    log = _log(rows, order)
    if not all(record.reward for record, _ in rows):
        warn("not every reward is a finite number, so the log's model has none")
    warn_of_failures(log.markov.failures, "No audit will certify {}")
    return log


def _free_name(path: Path) -> Path:
    """The path, or another beside it if it is taken, since a log that was cut short must replace no other."""
    others = (path.with_name(f"partial-{number}.{path.name}") for number in itertools.count(1))
    return next(name for name in itertools.chain([path], others) if not os.path.lexists(name))


def _walk(simulator: Simulator, seed: int) -> Iterator[_Seen]:
    """Random steps. A terminal one is followed by a reset, which is a step too. After a time limit it is none."""
    # Seeded with text, so that an environment that seeds Python's generator does not draw the same numbers.
    choose = random.Random(f"actions {seed}").choice
    state, labels = simulator.reset(), tuple(simulator.labels.items())
    while True:
        action = choose(simulator.actions)
        successor, is_terminal, is_cut_off = simulator.step(action)
        if state == END or (successor == END and not is_terminal):
            raise _taken(END)
        after = tuple(simulator.labels.items())
        event: _Event = "ends" if is_terminal else "truncated" if is_cut_off else ""
        yield _Seen(state, action, successor, simulator.reward, event, labels, after)
        state, labels = successor, after
        if event:
            state, labels = simulator.reset(), tuple(simulator.labels.items())
        if is_terminal:
            yield _Seen(successor, "", state, "0", "resets", after, labels)


def _taken(name: str) -> InputError:
    return InputError(f'the state "{name}" stands for the end of an episode', hint="give a --key that avoids it")


def _named(
    listed: Sequence[_Seen], taken: Iterable[int], actions: Sequence[str], *, has_table: bool
) -> tuple[list[tuple[Record, _Seen]], list[int]]:
    """The log's distinct rows, and the index of each step among them. An ending resets under each action in turn."""
    live = {seen.state for seen in listed if seen.event != "resets"}
    live |= {seen.next for seen in listed if seen.event != "ends"}
    endings = {Ending(seen.next, seen.next_labels, seen.reward) for seen in listed if seen.event == "ends"}
    keeps_name = keep_their_names(endings, live)
    sorts = Counter(observed for observed, _ in {(x.observed, named_by_labels(dict(x.labels))) for x in endings})

    @functools.cache
    def name(observed: str, labels: LabelItems) -> str:
        how = {"is_live": observed in live, "keeps_name": keeps_name, "has_table": has_table}
        # An observation that ends episodes under different labels does not say which ending it is.
        found = ending_name(observed if sorts[observed] == 1 else END, dict(labels), **how)
        if found in live and found != END:
            raise _taken(found)
        return found

    rows: list[tuple[Record, _Seen]] = []
    first = []
    for seen in listed:
        first.append(len(rows))
        if seen.event == "resets":
            rows += [(Record(name(seen.state, seen.labels), action, seen.next), seen) for action in actions]
        elif seen.event == "ends":
            rows.append((Record(*seen[:2], name(seen.next, seen.next_labels), seen.reward, seen.next), seen))
        else:
            rows.append((Record(*seen[:4]), seen))
    turns = defaultdict[str, Iterator[int]](lambda: itertools.cycle(range(len(actions))))
    turn_of = [turns[rows[x][0].state] if rows[x][1].event == "resets" else itertools.repeat(0) for x in first]
    return rows, [first[index] + next(turn_of[index]) for index in taken]


def _write(path: PathLike, rows: Sequence[tuple[Record, _Seen]], order: Sequence[int]) -> None:
    names = list(dict.fromkeys(name for _, seen in rows for name, _ in (*seen.labels, *seen.next_labels)))
    listed = (
        [*cells(record, names, dict(seen.labels), dict(seen.next_labels)), int(seen.event == "truncated")]
        for record, seen in rows
    )
    header, *lines = csv_lines([[*STEP_COLUMNS, *headings(names), "truncated"], *listed], delimiter_of(path))
    write_pieces(path, itertools.chain([header], map(lines.__getitem__, order)))


def _log(rows: Sequence[tuple[Record, _Seen]], order: Sequence[int]) -> StepLog:
    records, sightings = Counter[Record](), dict[tuple[str, LabelItems], None]()
    for index, count in Counter(order).items():
        record, seen = rows[index]
        records[record] += count
        sightings |= {(record.state, seen.labels): None, (record.next, seen.next_labels): None}
    details = Details(records, settled((state, dict(labels)) for state, labels in sightings))
    steps, is_truncated = [record[:3] for record, _ in rows], [seen.event == "truncated" for _, seen in rows]
    truncated = {place for place, index in enumerate(order) if is_truncated[index]}
    return log_of(map(steps.__getitem__, order), truncated, details)
