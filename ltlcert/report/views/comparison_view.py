"""Several audits of one model side by side."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from ltlcert.audit.certificate.certificate import Certificate
from ltlcert.audit.certificate.entry import Entry
from ltlcert.audit.certificate.pooling import caveats, compared
from ltlcert.audit.certificate.renaming import numbered_alike
from ltlcert.base.numbers import short_text
from ltlcert.base.showing import counted
from ltlcert.display.canvas import HALF, Picture
from ltlcert.display.certificate import describe_pool, share_text
from ltlcert.model.model import Model
from ltlcert.model.variables import with_values
from ltlcert.report.maps.map_view import draw_picture
from ltlcert.report.maps.projection import projected_terrain
from ltlcert.report.maps.terrain import Terrain, terrain_of
from ltlcert.report.reading.audits import StoredAudit
from ltlcert.report.views.audit_charts import curves_of, pass_rate_view
from ltlcert.report.views.names import names_of

_MOST_DIFFERENCES = 1000
_MOST_MAPS = 6


def comparison_view(
    audits: Sequence[StoredAudit], model: Model | None, projection: Sequence[str] | None
) -> dict[str, Any]:
    agents = [audit.agent_name for audit in audits]
    names = [
        f"{number}: {audit.agent_name if audit.agent_name and agents.count(audit.agent_name) == 1 else audit.source}"
        for number, audit in enumerate(audits, 1)
    ]
    given = [audit.certificate for audit in audits]
    certificates, comparison = numbered_alike(given), compared(given)
    named = dict(zip(names, certificates, strict=True))
    verdicts = [{entry.transition: entry.verdict for entry in rival.transitions} for rival in certificates]
    passes = dict.fromkeys(transition for audit in verdicts for transition, word in audit.items() if word == "pass")
    rows = ((transition, [audit.get(transition) for audit in verdicts]) for transition in passes)
    differences = [(transition, words) for transition, words in rows if set(words) != {"pass"}]
    valuations = {state: values for rival in certificates for state, values in (rival.valuations or {}).items()}
    curves = [curve for name, rival in named.items() for curve in curves_of(rival, {name: rival.transitions})]
    notes = [f"{caveat[0].upper()}{caveat[1:]}." for caveat in caveats(certificates)]
    return {
        "names": names_of(audits[0].model_name, None, model),
        "rivals": list(map(_rival, names, certificates, map(len, comparison.only))),
        "headline": describe_pool(comparison),
        "notes": [*notes, "The audit further down is the first of these."],
        "maps": _maps({name: named[name].transitions for name in names[:_MOST_MAPS]}, model, projection),
        "rates": pass_rate_view(curves, certificates),
        "differences": [
            (f"({with_values(state, valuations)}, {action}, {with_values(successor, valuations)})", words)
            for (state, action, successor), words in differences[:_MOST_DIFFERENCES]
        ],
        "count": len(differences),
    }


def _rival(name: str, certificate: Certificate, certified_alone: int) -> dict[str, Any]:
    counts, terms = certificate.counts, f"{counted(certificate.trials, 'trial')}, δ = {short_text(certificate.delta)}"
    account = f"{counts['pass']:,} of {len(certificate.transitions):,}, and {certified_alone:,} by it alone; {terms}"
    return {"name": name, "share": share_text(certificate), "counts": counts, "account": account}


def _maps(
    audits: Mapping[str, Sequence[Entry]], model: Model | None, projection: Sequence[str] | None
) -> list[Picture]:
    def terrain_for(entries: Sequence[Entry]) -> Terrain:
        # A model that was estimated from a log may have grown between two audits.
        if model and all(model.possible(entry.state, entry.action) and entry.next in model.states for entry in entries):
            return projected_terrain(model, entries, projection)
        return terrain_of(None, entries)

    terrains = {name: terrain_for(entries) for name, entries in audits.items() if entries}
    error_range = 0, max((terrain.darkest for terrain in terrains.values()), default=1)
    pictures = {name: draw_picture(terrain, (), HALF, error_range)[0] for name, terrain in terrains.items()}
    return [replace(pictures[name], title=name, caption="All these maps have the same colours.") for name in pictures]
