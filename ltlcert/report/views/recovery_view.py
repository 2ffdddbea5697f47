"""A recovered model as the page shows it: each row's intervals, and the map of what the agent believes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import NamedTuple

from ltlcert.audit.recovery import Belief, BelievedRow
from ltlcert.base.numbers import approximate, decimal_text
from ltlcert.base.results import Verdict
from ltlcert.base.showing import counted
from ltlcert.display.canvas import Picture
from ltlcert.display.certificate import outward_decimals
from ltlcert.display.recovery import describe_recovery_totals
from ltlcert.model.model import Model
from ltlcert.model.variables import Valuation, with_values
from ltlcert.report.maps.map_view import map_view
from ltlcert.report.maps.projection import projected
from ltlcert.report.maps.terrain import terrain_of
from ltlcert.report.reading.audits import StoredRecovery
from ltlcert.report.views.names import names_of

_IN_VIEW = 10
_MOST_ROWS = 500
_MOST_SUCCESSORS = 12
_STATUS: Mapping[bool | None, tuple[Verdict, str]] = {
    False: ("fail", "not coherent"),
    None: ("unknown", "unknown"),
    True: ("pass", "coherent"),
}


class Successor(NamedTuple):
    """`span` is where its interval begins, and its width."""

    name: str
    text: str
    span: tuple[float, float] | None
    estimate: float
    truth: float | None


class Row(NamedTuple):
    verdict: Verdict
    status: str
    name: str
    remark: str
    successors: Sequence[Successor]
    rest: str


@dataclass(frozen=True)
class RecoveryView:
    """`rows` are the first of `count`. It `has_truth` if the folder has the model of an audit too."""

    names: Mapping[str, str]
    headline: str
    notes: Sequence[str]
    has_truth: bool
    rows: Sequence[Row]
    in_view: int
    count: int
    map: Picture | None


def recovery_view(stored: StoredRecovery, world: Model | None, projection: Sequence[str] | None) -> RecoveryView:
    """Rows that are not coherent come first, then those furthest from `world`, and then those with most to say."""
    recovery, belief = stored.recovery, stored.belief
    valuations = belief.valuations(belief.states) if belief else {}
    if world and not all(world.possible(row.state, row.action) for row in recovery.rows):
        world = None

    def truth(row: BelievedRow) -> dict[str, Fraction]:
        if world is None:
            return {}
        return {own: world.probability(row.state, row.action, own) for own in world.possible(row.state, row.action)}

    def interest(row: BelievedRow) -> tuple[bool, bool, Fraction, bool]:
        gap = max(
            (abs(own.estimate - truth(row).get(own.next, 0)) for own in row.entries if world), default=Fraction(0)
        )
        return row.coherent is False, bool(row.coherent), gap, all(own.estimate < 1 for own in row.entries)

    rows = sorted(recovery.rows, key=interest, reverse=True)[:_MOST_ROWS]
    headline, *notes = describe_recovery_totals(recovery)
    picture = None
    if belief:
        terrain = replace(projected(terrain_of(belief, ()), belief, projection), shows_moves=True)
        picture = replace(map_view(terrain, ()).picture, title="The moves that the agent believes possible")
    return RecoveryView(
        names=names_of(stored.model_name, stored.agent_name, belief),
        headline=headline,
        notes=[note.strip() for note in notes],
        has_truth=world is not None,
        rows=[_row(row, truth(row) if world else None, valuations) for row in rows],
        in_view=max(_IN_VIEW, min(5 * _IN_VIEW, sum(row.coherent is False for row in rows))),
        count=len(recovery.rows),
        map=picture,
    )


def _row(row: BelievedRow, truth: Mapping[str, Fraction] | None, valuations: Mapping[str, Valuation]) -> Row:
    def weight(own: Belief) -> Fraction:
        return max(own.estimate, own.interval[0], (truth or {}).get(own.next, Fraction(0)))

    ranked = sorted(row.entries, key=weight, reverse=True)
    count = min(_MOST_SUCCESSORS, len(ranked) if len(ranked) <= 4 else sum(weight(own) > 0 for own in ranked))
    rest = ""
    if others := ranked[count:]:
        most = outward_decimals((Fraction(0), max(own.interval[1] for own in others)))
        rest = f"and {counted(len(others), 'other state')}, each within {most}"
    successors = [_successor(own, truth, valuations) for own in ranked[:count]]
    name = f"({with_values(row.state, valuations)}, {row.action})"
    return Row(*_STATUS[row.coherent], name, row.reason or "", successors, rest)


def _successor(own: Belief, truth: Mapping[str, Fraction] | None, valuations: Mapping[str, Valuation]) -> Successor:
    low, high = map(approximate, own.interval)
    fits = own.interval[0] <= own.interval[1]
    text = f"{decimal_text(own.estimate, 3)}; allowed {outward_decimals(own.interval) if fits else 'none'}"
    p = None if truth is None else truth.get(own.next, Fraction(0))
    return Successor(
        with_values(own.next, valuations),
        text if p is None else f"{text}; audited model {decimal_text(p, 3)}",
        (round(low, 4), round(high - low, 4)) if fits else None,
        round(approximate(own.estimate), 4),
        None if p is None else round(approximate(p), 4),
    )
