"""One check as the page shows it: a row for each result, and the pictures that suit its kind."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ltlcert.audit import Entry
from ltlcert.base.results import Result, Verdict
from ltlcert.checks.kinds import class_of
from ltlcert.checks.outcome import CheckResult
from ltlcert.display.canvas import Picture
from ltlcert.report.html.entry_data import EntryData
from ltlcert.report.html.map_view import map_view
from ltlcert.report.html.stored import StoredCheck
from ltlcert.report.html.terrain import terrain_of
from ltlcert.report.terminal import describe_check

_MOST_ROWS = 2000


@dataclass(frozen=True)
class Row:
    """`entry` is the index by which the script draws a certified transition, in place of `lines`."""

    verdict: Verdict
    goal: str
    lines: Sequence[str]
    entry: int | None


@dataclass(frozen=True)
class CheckView:
    check: CheckResult
    rows: Sequence[Row]
    pictures: Sequence[Picture]


def check_view(stored: StoredCheck, routes: Mapping[str, Sequence[str]], data: EntryData) -> CheckView:
    check = stored.check
    results = check.results
    if len(results) > _MOST_ROWS:
        results = tuple(sorted(results, key=lambda result: result.verdict == "pass")[:_MOST_ROWS])
    pictures = [picture for picture in class_of(check.kind).pictures(stored.kept) if picture]
    if routes and stored.model:
        pictures.append(map_view(terrain_of(stored.model, ()), routes).picture)
    return CheckView(check, [_row(check, result, data) for result in results], pictures)


def _row(check: CheckResult, result: Result, data: EntryData) -> Row:
    if isinstance(result, Entry):
        return Row(result.verdict, "", (), data.add(result, check.valuations))
    lines = describe_check(dataclasses.replace(check, results=(result,)))
    return Row(result.verdict, class_of(check.kind).label(result), lines, None)
