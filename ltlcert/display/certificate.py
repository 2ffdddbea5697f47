"""Certificates as text for the terminal."""

import collections
import heapq
import itertools
import re
from collections.abc import Iterable, Sequence
from fractions import Fraction

from ltlcert.agents.letters import UNASKED
from ltlcert.audit.certificate.certificate import Certificate
from ltlcert.audit.certificate.entry import Entry, map_alike
from ltlcert.audit.certificate.pooling import Comparison
from ltlcert.audit.certification import Forecast
from ltlcert.audit.judging.ignoring import EXPLANATION
from ltlcert.audit.probes.controls import Control
from ltlcert.base.errors import printable
from ltlcert.base.numbers import Interval, approximate, decimal_text, readable, short_text, shorten
from ltlcert.base.showing import counted
from ltlcert.display.phrases import describe_run_costs, legend, listed
from ltlcert.formats.logs.markov import ADVICE, NOT_MARKOV, is_markov_reason

_DIGITS = 4
_MOST_IN_FULL = 3
_MOST_IN_TABLE = 20
_WORST = 10


def describe_entry(entry: Entry) -> list[str]:
    """The evidence for an entry, one fact a line. The caller shows the transition, the verdict and the reason."""
    facts = [("true p", _anchor_text(entry))]
    if entry.answers and entry.queries:
        name, text = ("samples", _tallies(entry)) if entry.samples else ("answers", _runs(entry.answers))
        facts.append((name, f"{text}  ({_queries(entry.queries)}; first actions only)"))
    for control in entry.controls or ():
        facts.append(("control", _control_text(control)))
    if entry.interval:
        facts.append(("they allow", _interval_text(entry.interval)))
    if entry.estimate is not None:
        error = "" if entry.bound is None else f", off by at most {readable(entry.bound)}"
        facts.append(("estimate", readable(entry.estimate) + error))
    if entry.delta_star is not None:
        facts.append(("delta_star", readable(entry.delta_star)))
    if entry.visits_needed is not None:
        facts.append(("to decide", f"about {counted(entry.visits_needed, 'more visit')}"))
    return [f"{name:<11}{text}" for name, text in facts]


def describe_sweep(certificate: Certificate) -> list[str]:
    """A few entries in full, a small sweep as a table, or else the worst entries; then the totals."""
    entries = certificate.transitions
    lines: list[str] = []
    shown: Sequence[Entry] = entries
    if len(entries) <= _MOST_IN_FULL:
        for entry in entries:
            lines.append(f"{entry.verdict}  {entry.transition}" + (f": {entry.reason}" if entry.reason else ""))
            lines += [f"  {line}" for line in describe_entry(entry)]
    elif len(entries) <= _MOST_IN_TABLE:
        lines = _table(entries)
    elif shown := _worst(entries):
        lines = ["The worst entries:", *_table(shown)]
    lines += legend(certificate.valuations or {}, [f"{entry.state} {entry.next}" for entry in shown])
    return [*lines, *[""] * bool(lines), *describe_totals(certificate)]


def describe_forecast(forecast: Forecast) -> list[str]:
    transitions = f"{forecast.probed:,} of {counted(forecast.transitions, 'transition')} can be probed"
    lines = [f"trials   {forecast.trials:,}", f"queries  at most {forecast.queries:,}"]
    return [*lines, f"Nothing was asked. {transitions}.", *describe_run_costs(forecast.from_journal or None, None)]


def describe_comparison(comparison: Comparison, names: Sequence[str]) -> list[str]:
    rows: list[Sequence[str]] = [("certificate", "audited", "certified", "by it alone")]
    columns = zip(names, comparison.audited, comparison.certified, map(len, comparison.only), strict=True)
    rows += [(name, *(f"{count:,}" for count in counts)) for name, *counts in columns]
    alone = [f"Only {name}: {listed(only)}" for name, only in zip(names, comparison.only, strict=True) if only]
    return list(map(printable, [*_aligned(rows), "", *alone, describe_pool(comparison)]))


def describe_pool(comparison: Comparison) -> str:
    return f"Pooled, they certify {comparison.pooled:,}; {comparison.shared:,} are certified by all."


def share_text(certificate: Certificate) -> str:
    """The certified share in percent, rounded down so that 100% means all."""
    return f"{int(certificate.share * 1000) / 10:g}%"


def describe_totals(certificate: Certificate) -> list[str]:
    entries = certificate.transitions
    queries = _queries(certificate.queries)
    lines = [
        f"Certified {certificate.counts['pass']:,} of {counted(len(entries), 'transition')} "
        f"({share_text(certificate)}) at {counted(certificate.trials, 'trial')} "
        f"and delta {short_text(certificate.delta)}, from {queries}."
    ]
    reasons = collections.Counter[tuple[str, str | None]]()
    for entry, count in certificate.prototypes:
        if entry.verdict != "pass":
            reasons[entry.verdict, f"{NOT_MARKOV}; {ADVICE}" if is_markov_reason(entry.reason) else entry.reason] += (
                count
            )
    lines += [f"  {count:,} {verdict}: {reason}" for (verdict, reason), count in sorted(reasons.items())]
    if needs := sorted(entry.visits_needed for entry in entries if entry.visits_needed is not None):
        lines.append(f"  The median undecided entry needs about {needs[len(needs) // 2]:,} more visits.")
    lines += EXPLANATION if certificate.ignores_probes else ()
    if certificate.not_markov and certificate.counts["unknown"] < len(entries):
        lines.append("The states are not Markov, so the other rows' anchors are in doubt too.")
    if certificate.is_unfinished:
        lines.append("The audit is unfinished: --max-queries cut it short. With --out, --resume goes on from there.")
    if certificate.probes != "built-in":
        which = f"the family {certificate.family}" if certificate.family else "tail probes"
        lines.append(printable(f"Where 0 < p < 1, the agent was asked {which}."))
    if certificate.confidence is not None:
        sure = f"hold together with confidence {decimal_text(certificate.confidence)}"
        if certificate.samples:
            logged = ", and the anchors come from a log" * certificate.is_logged
            lines.append(f"A probe was sampled up to {certificate.samples:,} times{logged}. The verdicts {sure}.")
        else:
            lines.append(f"The anchors come from a log, and {sure}.")
    if certificate.restart:
        lines.append("Absorbing states were sent back to the start.")
    if certificate.reset:
        lines.append("Absorbing states were sent to the initial distribution.")
    lines += describe_run_costs(certificate.from_journal, certificate.usage)
    if not certificate.controls:
        lines.append("No control probes were asked, so an agent that always gives one answer can pass.")
    if certificate.search == "bisect":
        lines.append("Bisection: a failure is final, but a pass covers only the probes that were asked.")
    return [*lines, "Only first actions were checked. `check bounded` judges a whole policy."]


def _worst(entries: Sequence[Entry]) -> list[Entry]:
    ranks = map_alike(_badness, entries)
    places = heapq.nlargest(_WORST, itertools.compress(range(len(entries)), ranks), key=ranks.__getitem__)
    return [entries[place] for place in places]


def _badness(entry: Entry) -> tuple[()] | tuple[bool, float]:
    """How far the entry falls short, or nothing if it does not."""
    if entry.verdict != "fail" and (entry.samples or not entry.delta_star):
        return ()
    return entry.verdict == "fail", 1.0 if entry.delta_star is None else approximate(entry.delta_star)


def _table(entries: Iterable[Entry]) -> list[str]:
    rows = [["verdict", "transition", "true p", "answers allow", "estimate", "bound", "delta_star"]]
    for entry in entries:
        cells = (entry.anchor, entry.interval, entry.estimate, entry.bound, entry.delta_star)
        rows.append([entry.verdict, shorten(str(entry.transition), 60), *map(_cell, cells)])
    return _aligned(rows)


def _aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def _cell(value: Fraction | Interval | None) -> str:
    if isinstance(value, tuple):
        return "none" if value[0] > value[1] else outward_decimals(value)
    return "-" if value is None else decimal_text(value, _DIGITS)


def outward_decimals(interval: Interval) -> str:
    """Decimals that still enclose the interval."""
    low, high = interval
    scale = 10**_DIGITS
    return f"[{low * scale // 1 / scale:g}, {-(-high * scale // 1) / scale:g}]"


def _interval_text(interval: Interval) -> str:
    low, high = interval
    if low > high:
        return f"no p: it would be at least {decimal_text(low)} and at most {decimal_text(high)}"
    exact = f"[{short_text(low)}, {short_text(high)}]"
    return (f"{exact}, " if len(exact) <= 30 else "") + f"within {outward_decimals(interval)}"


def _control_text(control: Control) -> str:
    if control.answer == UNASKED:
        return f"none was asked against always {control.against}"
    probe = f"probe {control.r} of {control.trials} on the successor {control.next}"
    given = ", ".join(f"{count:,} × {action}" for action, count in (control.samples or {}).items()) or control.answer
    return f"{given} to {probe} (against always {control.against})"


def _tallies(entry: Entry) -> str:
    """For each probe, how many of its samples were the audited action."""
    tallies = [(entry.samples or {}).get(r, {}) for r in range(len(entry.answers or ""))]
    counts = " ".join(f"{tally.get(entry.action, 0)}/{sum(tally.values())}" for tally in tallies)
    return shorten(f'"{entry.action}" came in {counts}', 160)


def _anchor_text(entry: Entry) -> str:
    if isinstance(entry.anchor, tuple):
        return f"within {outward_decimals(entry.anchor)}, from {entry.hits:,} of {entry.visits:,} logged visits"
    return readable(entry.anchor)


def _runs(letters: str) -> str:
    """The letters, with long runs counted: b×40 a×60."""
    runs = (run[0] if len(run[0]) == 1 else f"{run[1]}×{len(run[0])}" for run in re.finditer(r"(.)\1*", letters))
    return letters if len(letters) <= 30 else shorten(" ".join(runs), 80)


def _queries(count: int) -> str:
    return "1 query" if count == 1 else f"{count:,} queries"
