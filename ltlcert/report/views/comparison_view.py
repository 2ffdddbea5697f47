"""Several audits of one model side by side."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ltlcert.audit.certificate.pooling import caveats, compared
from ltlcert.base.numbers import short_text
from ltlcert.base.results import Verdict
from ltlcert.base.showing import counted
from ltlcert.display.canvas import Picture
from ltlcert.display.certificate import describe_pool, share_text
from ltlcert.model.model import Model
from ltlcert.model.variables import with_values
from ltlcert.report.maps.map_view import small_map
from ltlcert.report.maps.projection import projected
from ltlcert.report.maps.terrain import Terrain, terrain_of
from ltlcert.report.reading.audits import StoredAudit
from ltlcert.report.views.audit_charts import Reading, curves_of, rate_reading
from ltlcert.report.views.names import names_of

_MOST_DIFFERENCES = 1000
_MOST_MAPS = 6


class Rival(NamedTuple):
    name: str
    share: str
    counts: Mapping[Verdict, int]
    account: str


@dataclass(frozen=True)
class ComparisonView:
    """`differences` are the first of `count` transitions, each with its verdict in every audit that has it."""

    names: Mapping[str, str]
    rivals: Sequence[Rival]
    headline: str
    notes: Sequence[str]
    maps: Sequence[Picture]
    rates: Reading | None
    differences: Sequence[tuple[str, Sequence[Verdict | None]]]
    count: int


def comparison_view(
    audits: Sequence[StoredAudit], model: Model | None, projection: Sequence[str] | None
) -> ComparisonView:
    certificates = [audit.certificate for audit in audits]
    comparison = compared(certificates)
    agents = [audit.agent_name for audit in audits]
    names = [
        f"{number}: {audit.agent_name if audit.agent_name and agents.count(audit.agent_name) == 1 else audit.source}"
        for number, audit in enumerate(audits, 1)
    ]
    rivals = [
        Rival(
            name,
            share_text(own),
            own.counts,
            f"{own.counts['pass']:,} of {len(own.transitions):,}, and {len(alone):,} by it alone; "
            f"{counted(own.trials, 'trial')}, δ = {short_text(own.delta)}",
        )
        for name, own, alone in zip(names, certificates, comparison.only, strict=True)
    ]
    verdicts = [{entry.transition: entry.verdict for entry in own.transitions} for own in certificates]
    passes = dict.fromkeys(transition for own in verdicts for transition, word in own.items() if word == "pass")
    rows = ((transition, [own.get(transition) for own in verdicts]) for transition in passes)
    differences = [(transition, words) for transition, words in rows if set(words) != {"pass"}]
    valuations = {state: values for own in certificates for state, values in (own.valuations or {}).items()}
    curves = (curves_of(own, {name: own.transitions}) for name, own in zip(names, certificates, strict=True))
    return ComparisonView(
        names=names_of(audits[0].model_name, None, model),
        rivals=rivals,
        headline=describe_pool(comparison),
        notes=[f"{caveat[0].upper()}{caveat[1:]}." for caveat in caveats(certificates)]
        + ["The audit further down is the first of these."],
        maps=_maps(dict(zip(names[:_MOST_MAPS], audits, strict=False)), model, projection),
        rates=rate_reading("comparison", [curve for own in curves for curve in own], certificates),
        differences=[
            (f"({with_values(state, valuations)}, {action}, {with_values(successor, valuations)})", words)
            for (state, action, successor), words in differences[:_MOST_DIFFERENCES]
        ],
        count=len(differences),
    )


def _maps(audits: Mapping[str, StoredAudit], model: Model | None, projection: Sequence[str] | None) -> list[Picture]:
    def terrain(audit: StoredAudit) -> Terrain:
        entries = audit.certificate.transitions
        # A model that was estimated from a log may have grown between two audits.
        if model and all(model.possible(*own.transition[:2]) and own.next in model.states for own in entries):
            return projected(terrain_of(model, entries), model, projection)
        return terrain_of(None, entries)

    terrains = {name: terrain(audit) for name, audit in audits.items() if audit.certificate.transitions}
    shared = 0, max((own.darkest for own in terrains.values()), default=1)
    return [small_map(own, shared, name, "All these maps have the same colours.") for name, own in terrains.items()]
