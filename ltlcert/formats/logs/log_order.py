"""Where the episodes of a log end and begin, from its further columns and the order of its rows."""

import functools
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from ltlcert.base.errors import InputError
from ltlcert.base.numbers import shorten
from ltlcert.formats.tables.sheet import STEP_COLUMNS, Sheet

Step = tuple[str, str, str]

_ROLES = (("terminated", "terminal", "done", "terminals", "dones"), ("truncated",), ("episode", "episodeid"))
STARTS = "episodes_begun"
EPISODE_COLUMNS = ("episodesbegun", *(name for names in _ROLES for name in names))
_TRUTHS = dict.fromkeys(("true", "1", "1.0", "1,0", "yes", "t"), True)
_TRUTHS |= dict.fromkeys(("false", "0", "0.0", "0,0", "no", "f", ""), False)


class Episodes(NamedTuple):
    """`column` is the heading that marks the `endings`. A `fault` matters only if the episodes are used.

    `starts` are all that show. One that shows only as a jump is missed when it is where the last episode stopped, so
    `resets` has just those that are marked, which are a fair sample.
    """

    endings: Mapping[Step, int]
    starts: Mapping[str, int]
    resets: Mapping[str, int]
    column: str | None = None
    fault: InputError | None = None


@functools.lru_cache(maxsize=1024)
def _episode(cell: str) -> str:
    return unicodedata.normalize("NFKC", cell).removesuffix(".0")


class EpisodeReader:
    def __init__(self) -> None:
        self._endings: Counter[Step] = Counter()
        self._resets: Counter[str] = Counter()
        self._jumps: Counter[str] = Counter()
        self._followed = 0
        self._sheet: Sheet | None = None
        self._column: str | None = None
        self._fault: InputError | None = None

    def read(self, sheet: Sheet) -> Iterator[Step]:
        """Yield the sheet's steps, and note where episodes end and begin."""
        if EPISODE_COLUMNS[0] in sheet.columns:
            return self._read_counted(sheet, sheet.columns.index(EPISODE_COLUMNS[0]))
        return self._read_in_order(sheet)

    def _read_counted(self, sheet: Sheet, place: int) -> Iterator[Step]:
        for line, (state, action, successor, begun) in sheet.rows(STEP_COLUMNS, [place]):
            count = begun.removesuffix(".0") or "0"
            if not (count.isdecimal() and len(count) < 20):
                self._fault = self._fault or InputError(
                    f'"{shorten(begun)}" is no number of episodes', sheet.place(line)
                )
            elif int(count):
                self._resets[state] += int(count)
            yield state, action, successor

    def _read_in_order(self, sheet: Sheet) -> Iterator[Step]:
        places = [next((sheet.columns.index(x) for x in names if x in sheet.columns), None) for names in _ROLES]
        self._sheet, self._column = sheet, None if places[0] is None else sheet.header[places[0]].strip()
        # `done` is also set by a time limit.
        ends_at_limit = places[0] is not None and sheet.columns[places[0]].startswith("done")
        listed = [place for place in places if place is not None]
        roles = [None if place is None else 3 + listed.index(place) for place in places]
        last: dict[str, str | None] = {}
        for line, cells in sheet.rows(STEP_COLUMNS, listed):
            step = cells[0], cells[1], cells[2]
            episode = "" if roles[2] is None else _episode(cells[roles[2]])
            is_cut_off = roles[1] is not None and self._truth(cells[roles[1]], line)
            is_terminal = roles[0] is not None and self._truth(cells[roles[0]], line)
            self._note(step, last.get(episode))
            if is_terminal and not (is_cut_off and ends_at_limit):
                self._endings[step] += 1
            last[episode] = None if is_terminal or is_cut_off else step[2]
            yield step

    def watch(self, steps: Iterable[Step]) -> Iterator[Step]:
        """Yield steps that have no columns for episodes, and note where they jump."""
        last = None
        for step in steps:
            self._note(step, last)
            last = step[2]
            yield step

    def episodes(self) -> Episodes | None:
        """None if the rows are in no order, and nothing says that they hold episodes."""
        # A time limit that no column marks is a jump too, but a rare one.
        is_ordered = self._jumps.total() <= max(self._followed, self._resets.total() // 20)
        if not is_ordered and not self._endings and not self._fault:
            return None
        fault = self._fault
        if not is_ordered and self._sheet:
            message = "the rows are not in the order played, so it is not known where episodes begin"
            fault = fault or InputError(message, self._sheet.place(), "sort them by episode and time")
        return Episodes(self._endings, self._resets + self._jumps, self._resets, self._column, fault)

    def _note(self, step: Step, last: str | None) -> None:
        if last == step[0]:
            self._followed += 1
        else:
            (self._resets if last is None else self._jumps)[step[0]] += 1

    def _truth(self, cell: str, line: int) -> bool:
        truth = _TRUTHS.get(cell.lower())
        if truth is None and self._sheet and not self._fault:
            message = f'"{shorten(cell)}" does not say whether the episode has ended'
            self._fault = InputError(message, self._sheet.place(line), "write true or false, or 1 or 0")
        return bool(truth)
