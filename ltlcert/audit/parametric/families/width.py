"""`check probes`: how finely a family's answers pin p down, and which members it could do without.

Two values of p are *confused* if every member has an action that is admissible at both. The family's width is the
greatest distance between two such values. With thresholds at 1/5, 2/5, 3/5 and 4/5 and delta 0, it is 1/5.
"""

import functools
from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

from flint import fmpq

from ltlcert.audit.parametric.curves.formula import Formula, curves_of, formula_of
from ltlcert.audit.parametric.curves.piecewise import Span
from ltlcert.audit.parametric.families.confusion import Confusion
from ltlcert.audit.parametric.families.family import Flaw, Member, read_family
from ltlcert.audit.parametric.families.scale import Scale, outward
from ltlcert.audit.parametric.specific.decision import witness_files
from ltlcert.base import progress
from ltlcert.base.numbers import Interval, approximate, exact, fraction, short_text
from ltlcert.base.options import Options
from ltlcert.base.results import NOT_IN_JSON, Result, Verdict
from ltlcert.checking.starts import first_start_only
from ltlcert.logic.goals.tree import Goal
from ltlcert.model.model import Model, Transition

_PLOTTED = [fmpq(step, 200) for step in range(201)]


@dataclass(frozen=True)
class Probe:
    """One member. For each first action: the ranges of p in which it is admissible, and the optimum after it."""

    goal: str
    admissible: Mapping[str, tuple[Interval, ...]]
    formulas: Mapping[str, Formula] = field(metadata=NOT_IN_JSON)


@dataclass(frozen=True, kw_only=True)
class ProbeFamily(Result):
    """The result of `check probes`. `widest` is two values of p, `width` apart, that the answers may not tell apart.

    All of `redundant` can be dropped together without widening the family. If a member is not proved specific, there is
    no width, and `member` names it.
    """

    members: int
    width: float | None = None
    widest: Interval | None = None
    redundant: tuple[str, ...] | None = None
    probes: tuple[Probe, ...] | None = None
    member: str | None = None
    witnesses: tuple[Model, Model] | None = None

    def files(self, stem: str) -> Mapping[str, Any]:
        if self.probes is None:
            return witness_files(stem, self.witnesses)
        rows = iter(curves_of([formula for probe in self.probes for formula in probe.formulas.values()], _PLOTTED))
        curves = {probe.goal: {action: next(rows) for action in probe.formulas} for probe in self.probes}
        return {f"{stem}.curves.json": {"format": 1, "p": list(map(approximate, _PLOTTED)), "curves": curves}}


class Resolution:
    """What a family's answers can tell apart, at one delta."""

    def __init__(self, members: list[Member], delta: Fraction) -> None:
        listed = progress.track(members, "isolating thresholds", len(members))
        self.spans = [{action: member.admissible(action, delta) for action in member.values} for member in listed]
        self._scale = scale = Scale(span for member in self.spans for spans in member.values() for span in spans)
        sets = [{scale.cells(spans) for spans in member.values()} for member in self.spans]
        self._confusion = Confusion(scale.size, sets)
        self._ends = [[point.bounds()[0] for point in scale.hull(1 << cell)] for cell in range(scale.size)]

    @functools.cached_property
    def widest(self) -> Span:
        confused = self._confusion.rows()
        cell = max(range(len(confused)), key=lambda cell: self._reach(cell, confused[cell]))
        return self._scale.hull(confused[cell] >> cell << cell)

    @property
    def pins_p_down(self) -> bool:
        return outward(self.widest) != (0, 1)

    def redundant(self) -> list[int]:
        """Members that can be dropped together. Of two that do the same job, the later one goes."""
        low, high = (point.bounds()[0] for point in self.widest)
        # For each cell, the cells too far to its right to be left confused with it.
        too_far, first = [], 0
        for start, _ in self._ends:
            while first < len(self._ends) and self._ends[first][1] - start <= high - low + fmpq(1, 2**60):
                first += 1
            too_far.append(self._scale.everything >> first << first)
        return self._confusion.redundant(too_far)

    def _reach(self, cell: int, confused: int) -> fmpq:
        """The distance from the start of `cell` to the end of the last cell that is confused with it."""
        return self._ends[confused.bit_length() - 1][1] - self._ends[cell][0]


def check_probes(
    model: Model,
    goals: Mapping[str, Goal],
    transition: Transition,
    delta: Fraction,
    most_width: Fraction | None,
    options: Options,
) -> ProbeFamily:
    members = read_family(first_start_only(model, "check probes"), goals, transition, options)
    if isinstance(members, Flaw):
        witnesses = members.refutation.models if members.refutation else None
        return ProbeFamily(
            verdict=members.verdict,
            reason=members.reason,
            members=len(goals),
            member=members.member,
            witnesses=witnesses,
        )
    resolution = Resolution(members, delta)
    (low, _), (_, high) = (point.bounds() for point in resolution.widest)
    verdict, reason = _judge(resolution, most_width)
    probes = tuple(
        Probe(
            member.name,
            {action: tuple(map(interval_of, allowed)) for action, allowed in spans.items()},
            {action: formula_of(value) for action, value in member.values.items()},
        )
        for member, spans in zip(members, resolution.spans, strict=True)
    )
    return ProbeFamily(
        verdict=verdict,
        reason=reason,
        members=len(members),
        width=approximate(high - low),
        widest=interval_of(resolution.widest),
        redundant=tuple(members[index].name for index in resolution.redundant()),
        probes=probes,
    )


def interval_of(span: Span) -> Interval:
    low, high = outward(span)
    return fraction(low), fraction(high)


def _judge(resolution: Resolution, most_width: Fraction | None) -> tuple[Verdict, str | None]:
    if most_width is None:
        if resolution.pins_p_down:
            return "pass", None
        return "fail", "the answers do not pin p down: the same ones are admissible near 0 and near 1"
    left, right = (point.bounds() for point in resolution.widest)
    if right[1] - left[0] <= exact(most_width):
        return "pass", None
    if right[0] - left[1] > exact(most_width):
        return "fail", f"the family is wider than {short_text(most_width)}"
    return "unknown", f"the width has irrational ends, and is within 1e-18 of {short_text(most_width)}"
