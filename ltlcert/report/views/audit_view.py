"""An audit as the page shows it: first the share and the worst states, and then the map, the charts and the entries."""

import collections
import math
from collections.abc import Mapping, Sequence
from typing import Any

from ltlcert.audit.certificate.certificate import Certificate
from ltlcert.audit.certificate.entry import Entry, map_alike
from ltlcert.base.numbers import shorten
from ltlcert.display.certificate import describe_totals, share_text
from ltlcert.model.model import Model
from ltlcert.model.variables import with_values
from ltlcert.report.maps.map_marks import Routes
from ltlcert.report.maps.map_view import map_view
from ltlcert.report.maps.projection import projected_terrain
from ltlcert.report.maps.terrain import Terrain, error_of
from ltlcert.report.reading.audits import StoredAudit
from ltlcert.report.views.audit_charts import audit_curves, error_chart, pass_rate_view
from ltlcert.report.views.entry_data import EntryData, variable_texts
from ltlcert.report.views.names import names_of

_MOST_WORST = 8


def audit_view(
    stored: StoredAudit, routes: Routes, projection: Sequence[str] | None, data: EntryData
) -> dict[str, Any]:
    certificate, model = stored.certificate, stored.model
    variables = _variables(certificate, model)
    entries = certificate.transitions
    for entry, kind in zip(entries, map_alike(certificate.kind_of, entries), strict=True):
        data.add(entry, variables, kind, certificate.delta)
    terrain = projected_terrain(model, entries, projection)
    picture, hit_map = map_view(terrain, routes) if len(terrain.states) else (None, None)
    headline, *notes = describe_totals(certificate)
    if certificate.is_logged:
        notes.append("Errors are measured from the frequencies in the log, because the true p is not known.")
    if model is None:
        notes.append("The folder has no copy of the model, so the map has only the audited moves.")
    findings, valuations = _worst_states(entries), certificate.valuations or {}
    worst = list(findings)[:_MOST_WORST]
    first_variable = next(iter(variables.values()), "").partition(", ")[0]
    return {
        "names": names_of(stored.model_name, stored.agent_name, model),
        "certificate": certificate,
        "share": share_text(certificate),
        "counts": certificate.counts,
        "headline": headline,
        "notes": notes,
        "worst": [(shorten(with_values(state, valuations), 100), findings[state], data.text(state)) for state in worst],
        "more_worst": len(findings) - len(worst),
        "placeholder": f"name, or {first_variable}" if first_variable else "exact name",
        "map": picture,
        "hit_map": hit_map and _tooltips(terrain, variables, data) | hit_map,
        "errors": error_chart(certificate),
        "rates": pass_rate_view(audit_curves(certificate), [certificate]),
    }


def _worst_states(entries: Sequence[Entry]) -> dict[str, str]:
    """The states with an entry that was asked and is not certified, each with what was found there.

    Those with failures come first, by their error, in which a failure without an estimate counts as 1. The others
    follow by their number of unknown entries.
    """
    short = {entry.state for entry in entries if entry.queries and entry.verdict != "pass"}
    entries = [entry for entry in entries if entry.state in short]
    by_state = collections.defaultdict(list)
    for entry, value in zip(entries, map_alike(error_of, entries), strict=True):
        by_state[entry.state].append((value, entry))
    found = []
    for state, errors in by_state.items():
        counts = collections.Counter([entry.verdict for _, entry in errors])
        error = sum(value or 0 for value, _ in errors)
        missing = [entry.verdict for value, entry in errors if value is None and entry.queries]
        text = " and ".join(f"{counts[word]:,} {word}" for word in ("fail", "unknown") if counts[word])
        text += f" of {len(errors):,}" + f", ε = {error:.3g}" * (bool(error) and not missing)
        badness = (True, error + missing.count("fail")) if counts["fail"] else (False, counts["unknown"])
        found.append((badness, state, text))
    return {state: text for _, state, text in sorted(found, key=lambda item: item[0], reverse=True)}


def _variables(certificate: Certificate, model: Model | None) -> dict[str, str]:
    """The text of each state's variables. The model is asked first, since a certificate has only numbered states'."""
    if model is None or not model.variables:
        return variable_texts(certificate.valuations)
    rows = zip(*(values.tolist() for values in model.variables.values()), strict=True)
    valuations = (dict(zip(model.variables, row, strict=True)) for row in rows)
    return variable_texts(dict(zip(model.states, valuations, strict=True)))


def _tooltips(terrain: Terrain, variables: Mapping[str, str], data: EntryData) -> dict[str, Any]:
    return {
        "states": [data.text(name) for name in terrain.states],
        "values": [data.text(variables.get(name, "")) for name in terrain.states] if variables else [],
        "errors": [None if math.isnan(error) else float(f"{error:.3g}") for error in terrain.errors],
    }
