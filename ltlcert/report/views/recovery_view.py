"""A recovered model as the page shows it: each row's intervals, and the map of what the agent believes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any

from ltlcert.audit.recovery import Belief, BelievedRow, Recovery
from ltlcert.audit.values.recovery import Estimate, FittedRow
from ltlcert.base.numbers import Interval, approximate, decimal_text
from ltlcert.base.showing import counted
from ltlcert.display.certificate import outward_decimals
from ltlcert.display.recovery import describe_recovery_totals
from ltlcert.model.model import Model
from ltlcert.model.variables import Valuation, with_values
from ltlcert.policies.fitting import numbered_as
from ltlcert.report.maps.map_view import map_view
from ltlcert.report.maps.projection import projected_terrain
from ltlcert.report.reading.audits import StoredRecovery
from ltlcert.report.views.names import names_of

_Row = BelievedRow | FittedRow

_NOT_DETERMINED = {"verdict": "unknown", "status": "not determined"}
_IN_VIEW = 10
_MOST_ROWS = 500
_MOST_SUCCESSORS = 12
_STATUS: Mapping[bool | None, dict[str, Any]] = {
    False: {"verdict": "fail", "status": "not coherent"},
    None: {"verdict": "unknown", "status": "unknown"},
    True: {"verdict": "pass", "status": "coherent"},
}


def recovery_view(stored: StoredRecovery, world: Model | None, projection: Sequence[str] | None) -> dict[str, Any]:
    """`world` is the model of an audit in the same folder, if there is one. It gives the true probabilities."""
    recovery, belief = stored.recovery, stored.belief
    valuations = belief.valuations(belief.states) if belief else {}
    world = world and numbered_as(world, valuations)
    if world and not all(world.possible(row.state, row.action) for row in recovery.rows):
        world = None

    def truth(row: _Row) -> dict[str, Fraction]:
        if world is None:
            return {}
        return {to: world.probability(row.state, row.action, to) for to in world.possible(row.state, row.action)}

    def interest(row: _Row) -> tuple[bool, bool, Fraction, float]:
        """Rows that are at fault come first, then those furthest from the truth, then by residual or chance."""
        true = truth(row)
        gap = max(abs(entry.estimate - true.get(entry.next, 0)) for entry in row.entries) if world else Fraction(0)
        if isinstance(row, FittedRow):
            return not row.determined, True, gap, round(row.residual or 0, 12)
        return row.coherent is False, bool(row.coherent), gap, all(entry.estimate < 1 for entry in row.entries)

    listed: Sequence[_Row] = recovery.rows
    rows = sorted(listed, key=interest, reverse=True)[:_MOST_ROWS]
    headline, *notes = describe_recovery_totals(recovery)
    picture = None
    if belief:
        terrain = replace(projected_terrain(belief, (), projection), shows_moves=True)
        picture = replace(map_view(terrain, ())[0], title="The moves that the agent believes possible")
    return {
        "names": names_of(stored.model_name, stored.agent_name, belief),
        "headline": headline,
        "notes": notes,
        "has_intervals": isinstance(recovery, Recovery),
        "has_truth": world is not None,
        "rows": [_row(row, truth(row), valuations) for row in rows],
        "in_view": max(_IN_VIEW, min(5 * _IN_VIEW, sum(interest(row)[0] for row in rows))),
        "count": len(recovery.rows),
        "map": picture,
    }


def _row(row: _Row, truth: Mapping[str, Fraction], valuations: Mapping[str, Valuation]) -> dict[str, Any]:
    if isinstance(row, FittedRow):
        status = {"verdict": "pass", "status": "determined"} if row.determined else _NOT_DETERMINED
        remarks = [row.reason, row.residual is not None and f"residual {row.residual:.2g}"]
        entries: Sequence[Belief | Estimate] = row.entries
    else:
        status, remarks, entries = _STATUS[row.coherent], [row.reason], row.entries

    def weight(entry: Belief | Estimate) -> Fraction:
        return max(entry.estimate, _interval(entry)[0], truth.get(entry.next, Fraction(0)))

    ranked = sorted(entries, key=weight, reverse=True)
    count = min(_MOST_SUCCESSORS, len(ranked) if len(ranked) <= 4 else sum(weight(entry) > 0 for entry in ranked))
    rest = ""
    if others := ranked[count:]:
        most = outward_decimals((Fraction(0), max(_interval(entry)[1] for entry in others)))
        rest = f"and {counted(len(others), 'other state')}, each within {most}"
    successors = [_successor(entry, truth, valuations) for entry in ranked[:count]]
    name = f"({with_values(row.state, valuations)}, {row.action})"
    remark = "; ".join(text for text in remarks if text)
    return status | {"name": name, "remark": remark, "successors": successors, "rest": rest}


def _interval(entry: Belief | Estimate) -> Interval:
    return entry.interval if isinstance(entry, Belief) else (entry.estimate, entry.estimate)


def _successor(
    entry: Belief | Estimate, truth: Mapping[str, Fraction], valuations: Mapping[str, Valuation]
) -> dict[str, Any]:
    low, high = map(approximate, _interval(entry))
    text, fits = decimal_text(entry.estimate, 3), False
    if isinstance(entry, Belief):
        fits = entry.interval[0] <= entry.interval[1]
        text += f"; allowed {outward_decimals(entry.interval) if fits else 'none'}"
    p = truth.get(entry.next, Fraction(0))
    return {
        "name": with_values(entry.next, valuations),
        "text": f"{text}; audited model {decimal_text(p, 3)}" if truth else text,
        "span": (round(low, 4), round(high - low, 4)) if fits else None,
        "estimate": round(approximate(entry.estimate), 4),
        "truth": round(approximate(p), 4) if truth else None,
    }
