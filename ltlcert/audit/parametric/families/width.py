"""`check probes`: how finely a family's answers pin p down, and which members it could do without.

Two values of p are *confused* if every member has an action that is admissible at both. The family's width is the
greatest distance between two such values. With thresholds at 1/5, 2/5, 3/5 and 4/5 and delta 0, it is 1/5.
"""

import functools
import itertools
import operator
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

from flint import fmpq

from ltlcert.audit.parametric.curves.bernstein import runs
from ltlcert.audit.parametric.curves.formula import Formula, curves_of, formula_of
from ltlcert.audit.parametric.curves.piecewise import Span
from ltlcert.audit.parametric.families.family import Flaw, MemberCurves, read_family
from ltlcert.audit.parametric.families.scale import Scale, interval_of, outward
from ltlcert.audit.parametric.specific.decision import witness_files
from ltlcert.base import progress
from ltlcert.base.numbers import Interval, approximate, exact, short_text
from ltlcert.base.options import Options
from ltlcert.base.results import NOT_IN_JSON, Result, Verdict
from ltlcert.checking.starts import first_start_only
from ltlcert.logic.goals.tree import Goal
from ltlcert.model.model import Model, Transition

_PLOTTED = [fmpq(step, 200) for step in range(201)]


class Confusion:
    """Which of `size` cells a family confuses. Each of `members` has the cells in which each action is admissible.

    A member confuses two cells if one of its actions is admissible in both, and the family does if every member does.
    So a cell's row, the set of cells that are confused with it, is an intersection with one term for each member. If
    one action is admissible in cells 0 to 4 and another in 3 to 7, then cells 0 to 2 get the term {0 … 4}, cells 3
    and 4 get everything, and cells 5 to 7 get {3 … 7}.

    A segment tree, in which node i has the children 2i and 2i + 1, stores a term at the O(log n) nodes that make up
    its run of cells. A cell's row is the intersection along its path from the root.
    """

    def __init__(self, size: int, members: Sequence[set[int]]) -> None:
        self._size, self._leaves = size, 1 << (size - 1).bit_length()
        self._everything = (1 << size) - 1
        self._terms = [list(self._terms_of(sets)) for sets in members]
        # For each node, the intersection of its terms before any member, and after each one that has a term there.
        self._prefixes = [[self._everything] for _ in range(2 * self._leaves)]
        for node, cells in itertools.chain.from_iterable(self._terms):
            self._prefixes[node].append(_intersection(self._prefixes[node][-1], cells))

    def rows(self) -> list[int]:
        """For each cell, the set of cells that the whole family confuses with it."""
        rows = [prefixes[-1] for prefixes in self._prefixes]
        for node in range(2, len(rows)):
            rows[node] = _intersection(rows[node], rows[node // 2])
        return rows[self._leaves : self._leaves + self._size]

    def redundant(self, too_far: Sequence[int]) -> list[int]:
        """The members that can be dropped together, found greedily from the last.

        A member is dropped unless some cell would then be confused with one in `too_far[cell]`. The whole family must
        confuse no such pair, and each cell's `too_far` must include that of the next cell.
        """
        before = [prefixes.copy() for prefixes in self._prefixes]
        kept_after = [self._everything] * len(before)

        def confuses(node: int, cells: int) -> bool:
            """Whether a cell below the node is confused with one of `cells` that is too far from it."""
            first = (node << (self._leaves.bit_length() - node.bit_length())) - self._leaves
            cells &= too_far[first] & before[node][-1] & kept_after[node]
            return bool(cells) and (node >= self._leaves or confuses(2 * node, cells) or confuses(2 * node + 1, cells))

        def is_needed(node: int, term: int) -> bool:
            """Whether dropping this term confuses a pair too far apart. Only pairs that it separates can change."""
            cells, above = self._everything ^ term, node
            while cells and (above := above // 2):
                cells &= before[above][-1] & kept_after[above]
            return confuses(node, cells)

        dropped = []
        for index, terms in reversed(list(enumerate(self._terms))):
            for node, _ in terms:
                before[node].pop()
            if any(itertools.starmap(is_needed, terms)):
                for node, cells in terms:
                    kept_after[node] = _intersection(kept_after[node], cells)
            else:
                dropped.append(index)
        return dropped[::-1]

    def _terms_of(self, sets: set[int]) -> Iterator[tuple[int, int]]:
        """A member's terms, each with the node that stores it. A term that excludes no cell is left out."""
        ends = {0, self._size}.union(*(run for cells in sets for run in runs(cells)))
        for start, stop in itertools.pairwise(sorted(ends)):
            term = functools.reduce(operator.or_, (cells for cells in sets if cells >> start & 1), 0)
            left, right = start + self._leaves, stop + self._leaves
            while left < right and term != self._everything:
                if left % 2:
                    yield left, term
                if right % 2:
                    yield right - 1, term
                left, right = (left + 1) // 2, right // 2


def _intersection(one: int, other: int) -> int:
    """It is mostly one of the two sets, whose memory it then shares."""
    both = one & other
    return one if both == one else other if both == other else both


@dataclass(frozen=True)
class ProbeRanges:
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
    probes: tuple[ProbeRanges, ...] | None = None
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

    def __init__(self, members: list[MemberCurves], delta: Fraction) -> None:
        listed = progress.track(members, "isolating thresholds", len(members))
        self.spans = [member.admissible_actions(delta) for member in listed]
        self._scale = scale = Scale(span for member in self.spans for spans in member.values() for span in spans)
        sets = [{scale.cells(spans) for spans in member.values()} for member in self.spans]
        self._confusion = Confusion(scale.size, sets)
        self._ends = [[point.bounds()[0] for point in scale.hull(1 << cell)] for cell in range(scale.size)]

    @functools.cached_property
    def widest(self) -> Span:
        confused = self._confusion.rows()
        # The distance from the start of each cell to the end of the last one that is confused with it.
        reach = [self._ends[row.bit_length() - 1][1] - self._ends[cell][0] for cell, row in enumerate(confused)]
        cell = reach.index(max(reach))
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
        return ProbeFamily(members=len(goals), **members._asdict())
    resolution = Resolution(members, delta)
    (low, _), (_, high) = (point.bounds() for point in resolution.widest)
    verdict, reason = _judge(resolution, most_width)
    probes = tuple(
        ProbeRanges(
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
