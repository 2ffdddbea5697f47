"""A recovered model as text for the terminal."""

import collections
import itertools
import statistics

from ltlcert.audit.judging.ignoring import EXPLANATION
from ltlcert.audit.recovery import BelievedRow, Recovery
from ltlcert.audit.values.recovery import FittedRow, ValueRecovery
from ltlcert.base.errors import printable
from ltlcert.base.numbers import decimal_text, short_text
from ltlcert.base.showing import counted
from ltlcert.display.certificate import outward_decimals
from ltlcert.display.phrases import describe_run_costs, listed

_MOST_ROWS = 10


def describe_recovery(recovery: Recovery | ValueRecovery) -> list[str]:
    """A few rows in full, or else the first that are not coherent or not determined; then the totals."""
    is_short = len(recovery.rows) <= _MOST_ROWS
    if isinstance(recovery, ValueRecovery):
        texts = (_fitted_text(row) for row in recovery.rows if is_short or not row.determined)
    else:
        texts = (_row_text(row) for row in recovery.rows if is_short or row.coherent is False)
    lines = list(itertools.islice(texts, _MOST_ROWS))
    return [*map(printable, lines), *[""] * bool(lines), *describe_recovery_totals(recovery)]


def describe_recovery_totals(recovery: Recovery | ValueRecovery) -> list[str]:
    if isinstance(recovery, ValueRecovery):
        return _fitted_totals(recovery)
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
        lines.append("In the other rows the model is only a guess, which no audit of its planner certifies.")
    lines += EXPLANATION if recovery.ignores_probes else ()
    if recovery.repeatable is False and coherent:
        lines.append("Asked again, the agent answered otherwise, so this may not be its belief.")
    lines += describe_run_costs(recovery.from_journal, recovery.usage)
    return [*map(printable, lines), "This is what the agent believes, and says nothing of the world."]


def _fitted_totals(recovery: ValueRecovery) -> list[str]:
    rows, terms = recovery.rows, f"{counted(recovery.goals, 'goal')} at discount {decimal_text(recovery.discount)}"
    lines = [f"{sum(row.determined for row in rows):,} of {counted(len(rows), 'row')} are determined by {terms}."]
    reasons = collections.Counter(row.reason for row in rows if not row.determined)
    lines += [f"  {count:,} not determined: {reason}" for reason, count in reasons.most_common()]
    if reasons:
        lines.append("In those rows the model is only a guess, which no audit of its planner certifies.")
    if fitted := [row for row in rows if row.residual is not None]:
        worst = max(fitted, key=lambda row: row.residual or 0)
        median = statistics.median(row.residual or 0 for row in fitted)
        where = f"{recovery.residual:.2g}, in ({worst.state}, {worst.action}), and the median is {median:.2g}"
        lines.append(
            "No residual is above 1e-12." if recovery.residual <= 1e-12 else f"The largest residual is {where}."
        )
    if recovery.better_discount is not None:
        lines.append(f"The values fit the discount {recovery.better_discount:g} far better.")
    caveat = "A certificate of a planner with this model speaks of the agent's values, not of its play."
    return [*map(printable, lines), caveat]


def _fitted_text(row: FittedRow) -> str:
    text = listed([f"{entry.next} {decimal_text(entry.estimate)}" for entry in row.entries if entry.estimate])
    return f"({row.state}, {row.action})  {'' if row.determined else 'not determined: '}{text}"


def _row_text(row: BelievedRow) -> str:
    shown = [entry for entry in row.entries if entry.estimate]
    if row.coherent:
        text = listed([f"{entry.next} {decimal_text(entry.estimate)}" for entry in shown])
    elif row.coherent is None:
        text = "unknown"
    else:
        text = "not coherent: " + listed([f"{entry.next} in {outward_decimals(entry.interval)}" for entry in shown])
    return f"({row.state}, {row.action})  {text}"
