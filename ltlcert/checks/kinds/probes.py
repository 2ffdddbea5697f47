"""`check probes G for T delta d [width <= x]`"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self

from ltlcert.audit.parametric.families.width import ProbeFamily, ProbeRanges, check_probes
from ltlcert.base.numbers import decimal_text, short_text
from ltlcert.checks.check import Check, Findings, Job, Kept, Terms
from ltlcert.checks.consistency import check_witnesses
from ltlcert.display.phrases import MOST_LISTED, listed
from ltlcert.logic.goals.clauses import Clauses
from ltlcert.logic.goals.tree import Goal
from ltlcert.model.model import Transition
from ltlcert.storage.damage import reading, require, require_set
from ltlcert.storage.decoding import decode
from ltlcert.storage.text import read_json

if TYPE_CHECKING:
    from ltlcert.display.canvas import Picture


@dataclass(frozen=True)
class ProbesCheck(Check[ProbeFamily]):
    family: Mapping[str, Goal]
    transition: Transition
    delta: Fraction
    width: Fraction | None

    result_type = ProbeFamily

    @classmethod
    def read(cls, clauses: Clauses) -> Self:
        family, transition, delta = clauses.goals(), clauses.transition(), clauses.share("delta")
        return cls(family, transition, delta, clauses.share("width") if clauses.has("width") else None)

    def asked_goals(self) -> Iterable[Goal]:
        return self.family.values()

    def run(self, job: Job) -> Findings[ProbeFamily]:
        return Findings([check_probes(job.model, self.family, self.transition, self.delta, self.width, job.options)])

    def terms(self) -> Terms:
        return Terms(self.transition, self.delta)

    @classmethod
    def check_stored(cls, result: ProbeFamily) -> None:
        if result.probes is not None or result.verdict == "pass":
            require_set(result, "probes", "width", "widest")
            require(0 < len(result.probes or ()) == result.members, "expected one for each member", "probes")
        if result.witnesses:
            require_set(result, "member")
        check_witnesses(result.witnesses)

    @classmethod
    def describe(cls, result: ProbeFamily) -> list[str]:
        if result.probes is None or result.widest is None:
            return []
        low, high = map(decimal_text, result.widest)
        lines = [f"{result.members:,} specific members; width {result.width:.6g}, widest from p = {low} to {high}"]
        lines.append(f"redundant: {listed(result.redundant or ()) or 'none'}")
        shown = result.probes[: 3 * MOST_LISTED]
        width = max(len(probe.goal) for probe in shown)
        lines += [f"{probe.goal:<{width}}  {_admissible(probe)}" for probe in shown]
        return lines + [f"and {result.members - len(shown):,} more: see --json"] * (len(shown) < result.members)

    @classmethod
    def pictures(cls, kept: Kept[ProbeFamily]) -> "Iterator[Picture]":
        from ltlcert.display.check_charts import probe_curves_chart, thresholds_chart, witness_chart

        for result, files in zip(kept.results, kept.files, strict=True):
            if result.probes:
                for stored in map(_read_curves, files):
                    yield probe_curves_chart(stored.p, stored.curves, result.probes, kept.p)
                yield thresholds_chart(result, result.probes, kept.p)
            if result.witnesses:
                yield witness_chart(str(result.member), *result.witnesses)


def _admissible(probe: ProbeRanges) -> str:
    def end(value: Fraction) -> str:
        return short_text(value) if value.denominator < 10**6 else f"≈{decimal_text(value)}"

    return "; ".join(
        f"{action} for p in " + " and ".join(f"[{end(low)}, {end(high)}]" for low, high in spans)
        for action, spans in probe.admissible.items()
        if spans
    )


@dataclass(frozen=True)
class _Curves:
    """`curves[member][action]` is the optimum after that first action, at each of `p`."""

    format: Literal[1]
    p: tuple[float, ...]
    curves: Mapping[str, Mapping[str, tuple[float, ...]]]


def _read_curves(path: Path) -> _Curves:
    with reading(path):
        stored = decode(_Curves, read_json(path))
        lengths = {len(values) for member in stored.curves.values() for values in member.values()}
        require(lengths == {len(stored.p)}, "expected one value for each p", "curves")
    return stored
