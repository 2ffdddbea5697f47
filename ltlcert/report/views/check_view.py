"""Checks as the page shows them: a row for each result, and the pictures that suit its kind."""

import dataclasses
import re
from collections.abc import Hashable, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

from ltlcert.audit.certificate.entry import Entry
from ltlcert.audit.probes.controls import probe_kind
from ltlcert.base import progress
from ltlcert.base.errors import printable
from ltlcert.base.numbers import shorten
from ltlcert.base.results import Result, Verdict, tally, worst
from ltlcert.checks.kinds import class_of
from ltlcert.checks.outcome import CheckResult, Outcome
from ltlcert.report.maps.map_marks import Routes
from ltlcert.report.maps.map_view import map_view
from ltlcert.report.maps.projection import projected_terrain
from ltlcert.report.reading.results import CutShort, StoredCheck
from ltlcert.report.terminal import describe_check, summarize
from ltlcert.report.views.entry_data import EntryData, variable_texts
from ltlcert.report.views.names import names_of
from ltlcert.report.views.sweep_view import sweep_picture

_MOST_ROWS = 2000
_ROWS_IN_VIEW = 10
_MOST_FAILURES_IN_VIEW = 200
_LINES_IN_VIEW = 8
_ORDER = ("fail", "unknown", "pass")


class ResultRow(NamedTuple):
    """`lines` are in view and `more` is folded. A certified transition has its `entry`'s index, for the script."""

    verdict: Verdict
    goal: str
    lines: Sequence[str] = ()
    more: Sequence[str] = ()
    entry: int | None = None


def checks_view(
    checks: Sequence[StoredCheck],
    cut_short: CutShort | None,
    routes: Sequence[Routes],
    projection: Sequence[str] | None,
    data: EntryData,
) -> dict[str, Any]:
    # The results of one statement in a sweep share a card.
    cards: dict[Hashable, list[int]] = {}
    for index, stored in enumerate(checks):
        cards.setdefault((stored.check.number, stored.check.swept) if stored.check.swept else index, []).append(index)
    views = [
        _sweep_view([checks[index] for index in listed], data)
        if checks[listed[0]].check.swept
        else _check_view(checks[listed[0]], routes[listed[0]], projection, data)
        for listed in progress.track(cards.values(), "drawing the checks", len(cards))
    ]
    models = dict.fromkeys(view["model_name"] for view in views)
    agent = next((check.agent_name for check in checks if check.agent_name), None)
    only_model = checks[0].model if len({id(check.model) for check in checks}) == 1 else None
    done = Outcome(tuple(check.check for check in checks))
    return {
        "names": names_of("; ".join(filter(None, models)), agent, only_model),
        "are_on_several": len(models) > 1,
        "summary": summarize(done, len(cut_short.not_run) if cut_short else 0) if checks else "No check finished",
        "views": views,
        "cut_short": cut_short and cut_short._replace(error=_shareable(cut_short.error)),
    }


def _shareable(error: str) -> str:
    """The error's first line, without server addresses and the folders of absolute paths, since pages get shared."""
    line = re.sub(r"https?://\S+", "the server", error.partition("\n")[0])
    return shorten(printable(re.sub(r"(?<![\w.])(?:[A-Za-z]:)?[/\\](?:[^\s/\\]+[/\\])+", "", line)), 400)


def _check_view(
    stored: StoredCheck, routes: Routes, projection: Sequence[str] | None, data: EntryData
) -> dict[str, Any]:
    check, results = stored.check, stored.check.results
    if len(results) > _ROWS_IN_VIEW:
        results = tuple(sorted(results, key=lambda result: _ORDER.index(result.verdict))[:_MOST_ROWS])
    in_view = max(_ROWS_IN_VIEW, min(_MOST_FAILURES_IN_VIEW, sum(result.verdict != "pass" for result in results)))
    hidden = sum(result.verdict != "pass" for result in results[in_view:])
    pictures = [picture for picture in class_of(check.kind).pictures(stored.kept) if picture]
    if routes and stored.model:
        pictures.append(map_view(projected_terrain(stored.model, (), projection), routes)[0])
    return {
        "check": check,
        "verdict": check.verdict,
        "count": len(check.results),
        "model_name": stored.model_name,
        "tally": tally(check.results, "goal"),
        "rows": [_row(check, result, stored.kept.delta, data) for result in results],
        "in_view": in_view,
        "folded_are": f"goals, of which {hidden:,} did not pass" if hidden else "goals, which passed",
        "pictures": pictures,
    }


def _sweep_view(listed: Sequence[StoredCheck], data: EntryData) -> dict[str, Any]:
    checks = [stored.check for stored in listed]
    results = [(stored, result) for stored in listed for result in stored.check.results]
    # Those that did not pass are the last to be left out.
    kept = sorted(sorted(range(len(results)), key=lambda index: results[index][1].verdict == "pass")[:_MOST_ROWS])
    rows = []
    for stored, result in map(results.__getitem__, kept):
        row = _row(stored.check, result, stored.kept.delta, data)
        is_family = len(stored.check.results) > 1
        rows.append(row._replace(goal=stored.check.combination + f": {row.goal}" * is_family))
    names = list(dict.fromkeys(stored.model_name for stored in listed if stored.model_name))
    return {
        "check": checks[0],
        "verdict": worst(check.verdict for check in checks),
        "count": len(results),
        "model_name": names[0].partition(" with ")[0] if names[1:] else next(iter(names), None),
        "tally": tally(checks, "combination"),
        "rows": rows,
        "pictures": list(filter(None, [sweep_picture(checks)])),
    }


def _row(check: CheckResult, result: Result, delta: Fraction, data: EntryData) -> ResultRow:
    if isinstance(result, Entry):
        # Only the built-in probes list the state's actions.
        kind = probe_kind(result.anchor) if result.actions else None
        return ResultRow(result.verdict, "", entry=data.add(result, variable_texts(check.valuations), kind, delta))
    lines = describe_check(dataclasses.replace(check, results=(result,)))
    # Why it did not pass is never folded away.
    reasons = [line for line in lines[_LINES_IN_VIEW:] if line == printable(result.reason or "")]
    more = [line for line in lines[_LINES_IN_VIEW:] if line not in reasons]
    return ResultRow(result.verdict, class_of(check.kind).label(result), [*reasons, *lines[:_LINES_IN_VIEW]], more)
