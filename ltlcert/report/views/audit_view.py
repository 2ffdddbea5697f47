"""An audit as the page shows it: first the share and the worst states, and then the map, the charts and the entries."""

import collections
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from ltlcert.audit.certificate.certificate import Certificate
from ltlcert.audit.certificate.entry import Entry
from ltlcert.base.numbers import shorten
from ltlcert.base.results import Verdict
from ltlcert.display.canvas import Picture
from ltlcert.display.certificate import describe_totals, share_text
from ltlcert.model.model import Model
from ltlcert.model.variables import with_values
from ltlcert.report.maps.map_marks import Routes
from ltlcert.report.maps.map_view import MapView, map_view
from ltlcert.report.maps.projection import projected
from ltlcert.report.maps.terrain import Terrain, error_of, terrain_of
from ltlcert.report.reading.audits import StoredAudit
from ltlcert.report.views.audit_charts import Reading, audit_curves, error_chart, rate_reading
from ltlcert.report.views.entry_data import EntryData, variable_texts
from ltlcert.report.views.names import names_of

_MOST_WORST = 8


class WorstState(NamedTuple):
    """`text` is the index by which the script knows it."""

    name: str
    finding: str
    text: int


@dataclass(frozen=True)
class AuditView:
    """`others` speaks of the states that are not among the `worst`. `spots` lets the script find a state on the map."""

    names: Mapping[str, str]
    share: str
    counts: Mapping[Verdict, int]
    headline: str
    notes: Sequence[str]
    worst: Sequence[WorstState]
    others: str
    is_logged: bool
    is_unfinished: bool
    example: str
    map: Picture | None
    spots: Mapping[str, Any] | None
    errors: Picture | None
    rates: Reading | None


def audit_view(stored: StoredAudit, routes: Routes, projection: Sequence[str] | None, data: EntryData) -> AuditView:
    certificate, model = stored.certificate, stored.model
    variables = _variables(certificate, model)
    for entry in certificate.transitions:
        data.add(entry, variables, certificate.kind_of(entry), certificate.delta)
    terrain = projected(terrain_of(model, certificate.transitions), model, projection)
    view = map_view(terrain, routes) if len(terrain.states) else None
    headline, *notes = describe_totals(certificate)
    if certificate.is_logged:
        notes.append("Errors are measured from the frequencies in the log, because the true p is not known.")
    if model is None:
        notes.append("The folder has no copy of the model, so the map has only the audited moves.")
    ranked = worst_states(certificate.transitions)
    shown = list(ranked)[:_MOST_WORST]
    others = f"and {len(ranked) - len(shown):,} more that fall short" if len(shown) < len(ranked) else ""
    if not ranked:
        others = (
            "There are none: every entry that was asked is certified." if certificate.queries else "Nothing was asked."
        )
    valued = next(iter(variables.values()), "").partition(", ")[0]
    return AuditView(
        names=names_of(stored.model_name, stored.agent_name, model),
        share=share_text(certificate),
        counts=certificate.counts,
        headline=headline,
        notes=[note.strip() for note in notes],
        worst=[
            WorstState(shorten(with_values(state, certificate.valuations or {}), 100), ranked[state], data.text(state))
            for state in shown
        ],
        others=others,
        is_logged=certificate.is_logged,
        is_unfinished=certificate.is_unfinished,
        example=f"name, or {valued}" if valued else "exact name",
        map=view.picture if view else None,
        spots=_spots(terrain, view, variables, data) if view else None,
        errors=error_chart(certificate),
        rates=rate_reading("audit", audit_curves(certificate), [certificate]),
    )


def worst_states(entries: Sequence[Entry]) -> dict[str, str]:
    """The states with an entry that was asked and is not certified, each with what was found there.

    Those with failures come first, by their error, in which a failure without an estimate counts as 1. The others
    follow by their number of unknown entries.
    """
    by_state = collections.defaultdict(list)
    for entry in entries:
        by_state[entry.state].append(entry)
    found = []
    for state, own in by_state.items():
        counts = collections.Counter(entry.verdict for entry in own)
        if all(entry.verdict == "pass" or not entry.queries for entry in own):
            continue
        errors = [(error_of(entry), entry) for entry in own]
        error = sum(value or 0 for value, _ in errors)
        missing = [entry.verdict for value, entry in errors if value is None and entry.queries]
        text = " and ".join(f"{counts[word]:,} {word}" for word in ("fail", "unknown") if counts[word])
        text += f" of {len(own):,}" + f", ε = {error:.3g}" * (bool(error) and not missing)
        badness = (True, error + missing.count("fail")) if counts["fail"] else (False, counts["unknown"])
        found.append((badness, state, text))
    return {state: text for _, state, text in sorted(found, key=lambda own: own[0], reverse=True)}


def _variables(certificate: Certificate, model: Model | None) -> dict[str, str]:
    """A certificate has only those of numbered states."""
    if model is None or not model.variables:
        return variable_texts(certificate.valuations)
    rows = zip(*(values.tolist() for values in model.variables.values()), strict=True)
    return variable_texts(
        dict(zip(model.states, (dict(zip(model.variables, row, strict=True)) for row in rows), strict=True))
    )


def _spots(terrain: Terrain, view: MapView, variables: Mapping[str, str], data: EntryData) -> dict[str, Any]:
    return {
        "states": [data.text(name) for name in terrain.states],
        "values": [data.text(variables.get(name, "")) for name in terrain.states] if variables else [],
        "places": view.places.tolist(),
        "errors": [None if math.isnan(error) else float(f"{error:.3g}") for error in terrain.errors],
        "reach": view.reach,
        "byRow": view.is_matrix,
        "frames": view.frames,
    }
