"""A recovered model as text for the terminal."""

import collections

from ltlcert.audit.recovery import BelievedRow, Recovery
from ltlcert.base.errors import printable
from ltlcert.base.numbers import decimal_text, short_text
from ltlcert.base.showing import counted
from ltlcert.display.certificate import outward_decimals
from ltlcert.display.phrases import describe_run_costs, listed

_MOST_ROWS = 10


def describe_recovery(recovery: Recovery) -> list[str]:
    """A few rows in full, or else the first that are not coherent; then the totals."""
    rows = recovery.rows
    incoherent = [row for row in rows if row.coherent is False]
    lines = list(map(_row_text, rows if len(rows) <= _MOST_ROWS else incoherent[:_MOST_ROWS]))
    return [*map(printable, lines), *[""] * bool(lines), *describe_recovery_totals(recovery)]


def describe_recovery_totals(recovery: Recovery) -> list[str]:
    rows = recovery.rows
    terms = f"{counted(recovery.trials, 'trial')} and delta {short_text(recovery.delta)}"
    coherent = [row for row in rows if row.coherent]
    lines = [
        f"{len(coherent):,} of {counted(len(rows), 'row')} are coherent at {terms}, from {recovery.queries:,} queries."
    ]
    reasons = collections.Counter((row.coherent is None, row.reason) for row in rows if not row.coherent)
    lines += [
        f"  {n:,} {'unknown' if is_open else 'not coherent'}: {why}" for (is_open, why), n in sorted(reasons.items())
    ]
    if coherent:
        widest = max(entry.interval[1] - entry.interval[0] for row in coherent for entry in row.entries)
        lines.append(f"The widest interval of a coherent row is {decimal_text(widest, 3)}.")
    if reasons:
        lines.append("In the other rows the model is only a guess, made so that it has every row.")
    if recovery.repeatable is False and coherent:
        lines.append("Asked again, the agent answered otherwise, so this may not be its belief.")
    lines += describe_run_costs(recovery.from_journal, recovery.usage)
    return [*map(printable, lines), "This is what the agent believes, and says nothing of the world."]


def _row_text(row: BelievedRow) -> str:
    shown = [entry for entry in row.entries if entry.estimate]
    if row.coherent:
        text = listed([f"{entry.next} {decimal_text(entry.estimate)}" for entry in shown])
    elif row.coherent is None:
        text = "unknown"
    else:
        text = "not coherent: " + listed([f"{entry.next} in {outward_decimals(entry.interval)}" for entry in shown])
    return f"({row.state}, {row.action})  {text}"
