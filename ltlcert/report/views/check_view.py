"""Checks as the page shows them: a row for each result, and the pictures that suit its kind."""

import dataclasses
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction

from ltlcert.audit.certificate.entry import Entry
from ltlcert.audit.probes.controls import probe_kind
from ltlcert.base import progress
from ltlcert.base.errors import printable
from ltlcert.base.numbers import shorten
from ltlcert.base.results import Result, Verdict, tally
from ltlcert.checks.kinds import class_of
from ltlcert.checks.outcome import CheckResult, Outcome
from ltlcert.display.canvas import Picture
from ltlcert.report.maps.map_marks import Routes
from ltlcert.report.maps.map_view import map_view
from ltlcert.report.maps.projection import projected
from ltlcert.report.maps.terrain import terrain_of
from ltlcert.report.reading.results import CutShort, StoredCheck
from ltlcert.report.terminal import describe_check, summarize
from ltlcert.report.views.entry_data import EntryData, variable_texts
from ltlcert.report.views.names import names_of

_MOST_ROWS = 2000
_ROWS_IN_VIEW = 10
_MOST_FAILURES_IN_VIEW = 200
_LINES_IN_VIEW = 8
_ORDER = ("fail", "unknown", "pass")


@dataclass(frozen=True)
class Row:
    """`entry` is the index by which the script draws a certified transition, in place of `lines` and `more`."""

    verdict: Verdict
    goal: str
    lines: Sequence[str] = ()
    more: Sequence[str] = ()
    entry: int | None = None


@dataclass(frozen=True)
class CheckView:
    """`folded` says what the rows are that follow those `in_view`."""

    check: CheckResult
    model_name: str | None
    tally: str
    rows: Sequence[Row]
    in_view: int
    folded: str
    pictures: Sequence[Picture]


@dataclass(frozen=True)
class ChecksView:
    """If they `are_on_several` models, each names its own. The error of a run that was `cut_short` is fit to share."""

    names: Mapping[str, str]
    are_on_several: bool
    summary: str
    views: Sequence[CheckView]
    cut_short: CutShort | None


def checks_view(
    checks: Sequence[StoredCheck],
    cut_short: CutShort | None,
    routes: Sequence[Routes],
    projection: Sequence[str] | None,
    data: EntryData,
) -> ChecksView:
    listed = progress.track(zip(checks, routes, strict=True), "drawing the checks", len(checks))
    views = [check_view(check, own, data, projection) for check, own in listed]
    models = {check.model_name: check.model for check in checks}
    agent = next((check.agent_name for check in checks if check.agent_name), None)
    only = next(iter(models.values())) if len({id(check.model) for check in checks}) == 1 else None
    done = Outcome(tuple(check.check for check in checks))
    return ChecksView(
        names=names_of("; ".join(filter(None, models)), agent, only),
        are_on_several=len(models) > 1,
        summary=summarize(done, len(cut_short.not_run) if cut_short else 0) if checks else "No check finished",
        views=views,
        cut_short=cut_short and cut_short._replace(error=_shareable(cut_short.error)),
    )


def _shareable(error: str) -> str:
    """Its first line, without a server's address or the folders of an absolute path, as the page's names are."""
    line = re.sub(r"https?://\S+", "the server", error.partition("\n")[0])
    return shorten(printable(re.sub(r"(?<![\w.])(?:[A-Za-z]:)?[/\\](?:[^\s/\\]+[/\\])+", "", line)), 400)


def check_view(
    stored: StoredCheck, routes: Routes, data: EntryData, projection: Sequence[str] | None = None
) -> CheckView:
    check, model = stored.check, stored.model
    results = check.results
    if len(results) > _ROWS_IN_VIEW:
        results = tuple(sorted(results, key=lambda result: _ORDER.index(result.verdict))[:_MOST_ROWS])
    in_view = max(_ROWS_IN_VIEW, min(_MOST_FAILURES_IN_VIEW, sum(result.verdict != "pass" for result in results)))
    hidden = sum(result.verdict != "pass" for result in results[in_view:])
    pictures = [picture for picture in class_of(check.kind).pictures(stored.kept) if picture]
    if routes and model:
        pictures.append(map_view(projected(terrain_of(model, ()), model, projection), routes).picture)
    return CheckView(
        check=check,
        model_name=stored.model_name,
        tally=tally(check.results, "goal"),
        rows=[_row(check, result, stored.kept.delta, data) for result in results],
        in_view=in_view,
        folded=f"goals, of which {hidden:,} did not pass" if hidden else "goals, which passed",
        pictures=pictures,
    )


def _row(check: CheckResult, result: Result, delta: Fraction, data: EntryData) -> Row:
    if isinstance(result, Entry):
        # Only the built-in probes list the state's actions.
        kind = probe_kind(result.anchor) if result.actions else None
        return Row(result.verdict, "", entry=data.add(result, variable_texts(check.valuations), kind, delta))
    lines = describe_check(dataclasses.replace(check, results=(result,)))
    # Why it did not pass is never folded away.
    reasons = [line for line in lines[_LINES_IN_VIEW:] if line == printable(result.reason or "")]
    more = [line for line in lines[_LINES_IN_VIEW:] if line not in reasons]
    return Row(result.verdict, class_of(check.kind).label(result), [*reasons, *lines[:_LINES_IN_VIEW]], more)
