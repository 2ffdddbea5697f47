"""Where the episodes of a log end and begin, from its further columns and the order of its rows."""

import functools
import unicodedata
from collections import Counter
from collections.abc import Container, Iterable, Mapping, Sequence
from typing import NamedTuple

from ltlcert.base.errors import InputError
from ltlcert.base.numbers import shorten
from ltlcert.formats.logs.markov import History, Step
from ltlcert.formats.tables.sheet import STEP_COLUMNS, Sheet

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
    """Notes a log's steps in `history`, and where its episodes end and begin."""

    def __init__(self) -> None:
        self.history = History()
        self.tally: Counter[tuple[str, ...]] = Counter()
        self._endings: Counter[Step] = Counter()
        self._resets: Counter[str] = Counter()
        self._jumps: Counter[str] = Counter()
        self._followed = 0
        self._sheet: Sheet | None = None
        self._column: str | None = None
        self._fault: InputError | None = None

    def read(self, sheet: Sheet, tallied: Sequence[int]) -> None:
        """If some places are `tallied`, `tally` counts the distinct steps with their cells there."""
        if EPISODE_COLUMNS[0] in sheet.columns:
            self._read_counted(sheet, tallied)
        else:
            self._read_in_order(sheet, tallied)

    def _read_counted(self, sheet: Sheet, tallied: Sequence[int]) -> None:
        for line, cells in sheet.rows(STEP_COLUMNS, [*tallied, sheet.columns.index(EPISODE_COLUMNS[0])]):
            state, begun = cells[0], cells[-1]
            count = begun.removesuffix(".0") or "0"
            if not (count.isdecimal() and len(count) < 20):
                self._fault = self._fault or InputError(
                    f'"{shorten(begun)}" is no number of episodes', sheet.place(line)
                )
            elif int(count):
                self._resets[state] += int(count)
            self.history.add((state, cells[1], cells[2]))
            if tallied:
                self.tally[cells[:-1]] += 1

    def _read_in_order(self, sheet: Sheet, tallied: Sequence[int]) -> None:
        places = [next((sheet.columns.index(x) for x in names if x in sheet.columns), None) for names in _ROLES]
        self._sheet, self._column = sheet, None if places[0] is None else sheet.header[places[0]].strip()
        # `done` is also set by a time limit.
        ends_at_limit = places[0] is not None and sheet.columns[places[0]].startswith("done")
        listed = [place for place in places if place is not None]
        width, history, numbers = 3 + len(tallied), self.history, dict[str, int]()
        roles = [None if place is None else width + listed.index(place) for place in places]
        last: dict[str, str | None] = {}
        for line, cells in sheet.rows(STEP_COLUMNS, [*tallied, *listed]):
            step = cells[0], cells[1], cells[2]
            episode = "" if roles[2] is None else _episode(cells[roles[2]])
            is_cut_off = roles[1] is not None and self._truth(cells[roles[1]], line)
            is_terminal = roles[0] is not None and self._truth(cells[roles[0]], line)
            self._note(step, last.get(episode))
            if is_terminal and not (is_cut_off and ends_at_limit):
                self._endings[step] += 1
                history.ends.append(len(history.steps) - 1)
            last[episode] = step[2]
            if is_terminal or is_cut_off:
                last[episode] = None
                history.cut()
            if roles[2] is not None:
                history.episodes.append(numbers.setdefault(episode, len(numbers)))
            if tallied:
                self.tally[cells[:width]] += 1

    def watch(self, steps: Iterable[Step], truncated: Container[int]) -> None:
        """Note steps that are in the order played. A time limit came after those at the `truncated` places."""
        last: str | None = None
        for place, step in enumerate(steps):
            self._note(step, last)
            last = step[2]
            if place in truncated:
                last = None
                self.history.cut()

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
        self.history.add(step)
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
