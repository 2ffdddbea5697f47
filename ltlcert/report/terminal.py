"""The results of checks as text. Each result is a headline, and perhaps some lines of evidence."""

import collections

from ltlcert.base.errors import printable
from ltlcert.checks.kinds import class_of
from ltlcert.checks.outcome import CheckResult, Outcome
from ltlcert.display.phrases import describe_journal, legend

_MOST_EXPLAINED = 3
_ROUNDED = "this holds with irrational numbers, such as pow(2, 0.5), rounded to doubles"


def describe_check(check: CheckResult) -> list[str]:
    """The lines that follow a check's heading."""
    lines = _results(check) + [_ROUNDED] * any(result.rounded for result in check.results)
    kept = [] if check.from_journal is None else [describe_journal(check.from_journal)]
    return list(map(printable, [*lines, *legend(check.valuations or {}, [check.text, *lines]), *kept]))


def _results(check: CheckResult) -> list[str]:
    kind, results = class_of(check.kind), check.results
    if len(results) == 1:
        return [*kind.describe(results[0]), *filter(None, [results[0].reason])]
    lines, explained = [], 0
    width = min(40, max(len(kind.label(result)) for result in results))
    is_mixed = check.verdict != "pass"
    for result in results:
        headline, *evidence = kind.describe(result)
        lines.append(f"{f'{result.verdict:<8}' * is_mixed}{kind.label(result):<{width}}  {headline}")
        if result.verdict != "pass" and kind.has_telling_reason(result) and explained < _MOST_EXPLAINED:
            evidence.append(result.reason or "")
            explained += 1
        lines += [f"    {line}" for line in evidence if line]
    return lines


def describe_size(states: int, choices: int, transitions: int) -> str:
    return f"states: {states:,}, choices: {choices:,}, transitions: {transitions:,}"


def summarize(outcome: Outcome, not_finished: int = 0) -> str:
    counts = collections.Counter[str](check.verdict for check in outcome.checks)
    parts = (("pass", "passed"), ("fail", "failed"), ("unknown", "unknown"))
    listed = ", ".join(f"{counts[verdict]} {word}" for verdict, word in parts if counts[verdict])
    listed += f", {not_finished:,} not finished" if not_finished else ""
    total = len(outcome.checks) + not_finished
    return f"{total} check{'s' * (total != 1)}: {listed}"
