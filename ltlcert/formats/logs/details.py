"""What a log of `explore` has beyond its steps: rewards, the observation in which each episode ended, and labels.

A log has these if it has the columns `reward` and `finished_in`. The label x is under `label:x` for a row's state,
and under `next label:x` for its successor.
"""

import dataclasses
import functools
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from flint import fmpq

from ltlcert.base.errors import InputError, LtlcertError, Place, warn, warn_ignored
from ltlcert.base.numbers import ZERO, parse_number, shorten
from ltlcert.formats.tables.sheet import LABEL_HEADING, Sheet, column_of, spelled, tidy
from ltlcert.model.model import Model
from ltlcert.model.rewards import reward_of
from ltlcert.model.variables import LARGEST_VALUE, Valuation, compact

END = "end"
# The label of the states in which an episode has ended. One in which play can also go on has a twin, as in `7_end`.
TERMINAL, TWIN = "terminal", "_end"
DETAIL_COLUMNS = ("reward", "finished_in")
_COLUMNS = tuple(map(column_of, DETAIL_COLUMNS))

_WHOLE = re.compile(r"([+-]?[0-9]{1,19})(?:\.0)?")


class Record(NamedTuple):
    """A step. `reward` is a number's text, if there was one. `ending` is the observation, if the step is terminal."""

    state: str
    action: str
    next: str
    reward: str = "0"
    ending: str = ""


@dataclass(frozen=True)
class Details:
    """How often each record was seen, and each state's labels."""

    records: Mapping[Record, int]
    labels: Mapping[str, Valuation]

    @functools.cached_property
    def endings(self) -> dict[str, set[str]]:
        """The states in which episodes end, each with the observations that it stands for."""
        found: dict[str, set[str]] = {}
        for record in self.records:
            if record.ending:
                found.setdefault(record.next, set()).add(record.ending)
        return found

    @functools.cached_property
    def names(self) -> list[str]:
        return list(dict.fromkeys(name for labels in self.labels.values() for name in labels))

    def decorated(self, model: Model) -> Model:
        """The log's model with its labels, its variables, and the mean reward of each row."""
        labels = {TERMINAL: np.array([state in self.endings for state in model.states])}
        variables = {}
        for name in self.names:
            values = [self.labels.get(state, {}).get(name) for state in model.states]
            if None in values:
                state = shorten(model.states[values.index(None)])
                warn(f'the model lacks the label "{name}", since the log has no value for it in the state "{state}"')
            elif all(isinstance(value, bool) for value in values):
                labels[name] = np.array(values)
            else:
                variables[name] = compact(np.array(values, np.int64))
        totals: dict[tuple[str, str], fmpq] = {}
        visits, amount = Counter[tuple[str, str]](), functools.cache(parse_number)
        for record, count in self.records.items():
            if not record.reward:
                return dataclasses.replace(model, labels=labels, variables=variables)
            totals[record[:2]] = totals.get(record[:2], ZERO) + count * amount(record.reward)
            visits[record[:2]] += count
        rows = (model.transition(row, 0)[:2] for row in range(model.row_count))
        reward = reward_of(totals.get(row, ZERO) / (visits[row] or 1) for row in rows)
        return dataclasses.replace(model, labels=labels, variables=variables, rewards={"reward": reward})


def settled(sightings: Iterable[tuple[str, Valuation]], place: Place | None = None) -> dict[str, Valuation]:
    """Each state's labels, without those that vary between its visits. A Boolean that is left out is false."""
    listed = list(sightings)
    numbers = {name for _, labels in listed for name, value in labels.items() if not isinstance(value, bool)}
    falses = {name: False for _, labels in listed for name in labels if name not in numbers}
    known: dict[str, Valuation] = {}
    varying: dict[str, str] = {}
    for state, given in listed:
        labels = {**falses, **given}
        if (first := known.setdefault(state, labels)) != labels:
            differing = (name for name in {**first, **labels} if first.get(name) != labels.get(name))
            varying = dict.fromkeys(differing, state) | varying
    for name, state in varying.items():
        warn(
            f'the label "{name}" differs between visits to "{shorten(state)}", which is therefore no state, so the'
            " log's model lacks that label; name the states with a --key that includes it",
            place,
        )
    return {state: {x: value for x, value in labels.items() if x not in varying} for state, labels in known.items()}


def headings(names: Sequence[str]) -> list[str]:
    return [*DETAIL_COLUMNS, *(f"{side}label:{spelled(name)}" for side in ("", "next ") for name in names)]


class _Number(NamedTuple):
    """A cell that is no text, so that its minus sign gets no apostrophe."""

    text: str

    def __str__(self) -> str:
        return self.text


def cells(record: Record, names: Sequence[str], *labels: Valuation) -> list[object]:
    """The cells under a step's columns and the `headings`, given the labels of its state and its successor."""
    values = [str(x).lower() if isinstance(x, bool) else x for side in labels for x in map(side.get, names)]
    return [*map(spelled, record[:3]), _Number(record.reward), record.ending and spelled(record.ending), *values]


def detail_places(sheet: Sheet) -> list[int]:
    """The places of the `headings`, or none if the log has no details."""
    if not set(_COLUMNS) <= set(sheet.columns):
        return []
    return [*map(sheet.columns.index, _COLUMNS), *(place for place, _, _ in _label_columns(sheet))]


def _label_columns(sheet: Sheet) -> list[tuple[int, bool, str]]:
    """The place of each, whether it is about the successor, and the label's name."""
    matches = enumerate(LABEL_HEADING.fullmatch(title.strip()) for title in sheet.header)
    return [(place, bool(match[1]), tidy(match[2])) for place, match in matches if match]


def read_details(sheet: Sheet, tally: Mapping[tuple[str, ...], int]) -> Details | None:
    """From the count of each distinct row: its step, and its cells at the `detail_places`.

    The steps are of use without a column that cannot be read, so that is only a warning.
    """
    columns, records, ignored = _label_columns(sheet), Counter[Record](), dict[str, LtlcertError]()

    def reader(what: str, parse: Callable[[str], object]) -> Callable[[str], object]:
        @functools.cache
        def read(cell: str) -> object:
            try:
                return parse(cell) if cell else None
            except LtlcertError as error:
                ignored.setdefault(what, InputError(error.message, sheet.place(), error.hint))
                return None

        return read

    reward = reader("the rewards are", lambda cell: _plain(cell, sheet))
    values = [reader(f'the label "{name}" is', _label_value) for _, _, name in columns]
    sightings: dict[tuple[str, bool, tuple[str, ...]], Valuation] = {}
    sides = [[index for index, column in enumerate(columns) if column[1] == is_next] for is_next in (False, True)]
    for row, count in tally.items():
        records[Record(row[0], row[1], row[2], str(reward(row[3]) or ""), row[4])] += count
        for state, side in zip((row[0], row[2]), sides, strict=True):
            if side and (key := (state, side is sides[1], tuple([row[5 + index] for index in side]))) not in sightings:
                found = ((columns[index][2], values[index](row[5 + index])) for index in side)
                sightings[key] = {name: value for name, value in found if isinstance(value, int)}
    for what, fault in ignored.items():
        warn_ignored(what, fault)
    unread = {name for _, _, name in columns if f'the label "{name}" is' in ignored}
    readable = ((key[0], {x: y for x, y in labels.items() if x not in unread}) for key, labels in sightings.items())
    details = Details(records, settled(readable, sheet.place()))
    if mixed := next((step.next for step in records if not step.ending and step.next in details.endings), None):
        why = f'only some steps to "{shorten(mixed)}" have an ending'
        warn(f"the endings, rewards and labels are ignored, since {why}", sheet.place())
        return None
    return details


def _plain(cell: str, sheet: Sheet) -> str:
    """The cell's number, as `parse_number` reads it."""
    number = sheet.amount(cell)
    if abs(number) > 10**308:
        raise InputError(f'"{shorten(cell)}" is too large')
    return cell if re.fullmatch(r"[-+.e0-9]+", cell) else str(number)


def _label_value(cell: str) -> bool | int:
    if cell.lower() in ("true", "false"):
        return cell.lower() == "true"
    if not (match := _WHOLE.fullmatch(cell)) or abs(int(match[1])) > LARGEST_VALUE:
        raise InputError(f'"{shorten(cell)}" is not true, false or a whole number of 64 bits')
    return int(match[1])
