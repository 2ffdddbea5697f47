"""A recovered model as the page shows it: each row's intervals, and the map of what the agent believes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any

from ltlcert.audit.recovery import Belief, BelievedRow
from ltlcert.base.numbers import approximate, decimal_text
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

    def truth(row: BelievedRow) -> dict[str, Fraction]:
        if world is None:
            return {}
        return {to: world.probability(row.state, row.action, to) for to in world.possible(row.state, row.action)}

    def interest(row: BelievedRow) -> tuple[bool, bool, Fraction, bool]:
        """Rows that are not coherent come first, then those furthest from the truth, then those with some chance."""
        true = truth(row)
        gap = max(abs(entry.estimate - true.get(entry.next, 0)) for entry in row.entries) if world else Fraction(0)
        return row.coherent is False, bool(row.coherent), gap, all(entry.estimate < 1 for entry in row.entries)

    rows = sorted(recovery.rows, key=interest, reverse=True)[:_MOST_ROWS]
    headline, *notes = describe_recovery_totals(recovery)
    picture = None
    if belief:
        terrain = replace(projected_terrain(belief, (), projection), shows_moves=True)
        picture = replace(map_view(terrain, ())[0], title="The moves that the agent believes possible")
    return {
        "names": names_of(stored.model_name, stored.agent_name, belief),
        "headline": headline,
        "notes": notes,
        "has_truth": world is not None,
        "rows": [_row(row, truth(row), valuations) for row in rows],
        "in_view": max(_IN_VIEW, min(5 * _IN_VIEW, sum(row.coherent is False for row in rows))),
        "count": len(recovery.rows),
        "map": picture,
    }


def _row(row: BelievedRow, truth: Mapping[str, Fraction], valuations: Mapping[str, Valuation]) -> dict[str, Any]:
    def weight(entry: Belief) -> Fraction:
        return max(entry.estimate, entry.interval[0], truth.get(entry.next, Fraction(0)))

    ranked = sorted(row.entries, key=weight, reverse=True)
    count = min(_MOST_SUCCESSORS, len(ranked) if len(ranked) <= 4 else sum(weight(entry) > 0 for entry in ranked))
    rest = ""
    if others := ranked[count:]:
        most = outward_decimals((Fraction(0), max(entry.interval[1] for entry in others)))
        rest = f"and {counted(len(others), 'other state')}, each within {most}"
    successors = [_successor(entry, truth, valuations) for entry in ranked[:count]]
    name = f"({with_values(row.state, valuations)}, {row.action})"
    return _STATUS[row.coherent] | {"name": name, "remark": row.reason or "", "successors": successors, "rest": rest}


def _successor(entry: Belief, truth: Mapping[str, Fraction], valuations: Mapping[str, Valuation]) -> dict[str, Any]:
    low, high = map(approximate, entry.interval)
    fits = entry.interval[0] <= entry.interval[1]
    text = f"{decimal_text(entry.estimate, 3)}; allowed {outward_decimals(entry.interval) if fits else 'none'}"
    p = truth.get(entry.next, Fraction(0))
    return {
        "name": with_values(entry.next, valuations),
        "text": f"{text}; audited model {decimal_text(p, 3)}" if truth else text,
        "span": (round(low, 4), round(high - low, 4)) if fits else None,
        "estimate": round(approximate(entry.estimate), 4),
        "truth": round(approximate(p), 4) if truth else None,
    }
