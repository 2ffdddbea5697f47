"""Pack certificate entries for the page's script. Whatever repeats is stored once in a table, and named by its index.

A large audit has very many entries but few distinct findings. So an entry is a short list of indices, such as [3, 1, 4,
0, 0, 0] for the texts 3, 1 and 4 as its state, action and successor, with finding 0 and no variables.
"""

import collections
import itertools
import math
import re
from collections.abc import Hashable, Mapping
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from ltlcert.agents.letters import AUDITED, OTHER, UNASKED, UNUSABLE
from ltlcert.audit.certificate.entry import Entry
from ltlcert.audit.judging.judge_family import suited
from ltlcert.audit.probes.controls import Control, ends_of
from ltlcert.base.numbers import Interval, approximate, readable
from ltlcert.expressions.printing import valuation_text
from ltlcert.model.variables import Valuation
from ltlcert.report.maps.terrain import error_of

_MOST_KNOTS = 200
_RUN = re.compile(r"(.)\1*", re.DOTALL)

_Shares = tuple[float, float, int | None]


class _Claims(NamedTuple):
    """The indices that all entries with one prototype share. They are filed by its address, so it must stay alive."""

    prototype: Entry
    finding: int
    controls: list[int]


def thresholds(kind: str, trials: int) -> list[tuple[int, float]]:
    """Pairs (r, p), where p is the probability at which the best answer to built-in probe r changes.

    There are enough of them to interpolate between, and the ends stand at r = -1 and r = `trials`. The two bets of a
    tail probe are worth the same at the median of a beta distribution.
    """
    r = np.unique(np.linspace(0, trials - 1, min(trials, _MOST_KNOTS)).round().astype(int))
    p = (r + 1) / (trials + 1)
    if kind != "exact":
        from scipy.special import betaincinv

        p = betaincinv(r + 1, trials - r, 0.5)
    return [(-1, 0), *zip(r.tolist(), p.round(6).tolist(), strict=True), (trials, 1)]


class EntryData:
    """An entry is [state, action, next, finding, the variables of both states, then each control and its successor]."""

    def __init__(self) -> None:
        self._texts = collections.defaultdict[str, int](itertools.count(1).__next__, {"": 0})
        self._alike: dict[int, _Claims] = {}
        self._numbers: dict[tuple[int, int], int] = {}
        self._findings: dict[Hashable, int] = {}
        self._columns: tuple[str, ...] = ()
        self._controls: dict[Hashable, int] = {}
        self._axes: dict[tuple[str, int], int] = {}
        self._members: dict[Hashable, int] = {}
        self._entries: list[tuple[int, ...]] = []

    def add(self, entry: Entry, variables: Mapping[str, str], kind: str | None, delta: Fraction) -> int:
        """Add an entry and return its index. `kind` is the kind of its probes, if they are built in."""
        if (known := self._alike.get(id(entry.prototype))) is None:
            known = self._alike[id(entry.prototype)] = self._claims(entry.prototype, kind, delta)
        texts, state, successor = self._texts, entry.state, entry.next
        packed: tuple[int, ...] = texts[state], texts[entry.action], texts[successor], known.finding
        packed += texts[variables.get(state, "")], texts[variables.get(successor, "")]
        for index, control in zip(known.controls, entry.controls, strict=True) if entry.controls else ():
            packed += index, texts[control.next]
        self._entries.append(packed)
        return len(self._entries) - 1

    def text(self, text: str) -> int:
        return self._texts[text]

    def to_json(self) -> dict[str, Any]:
        numbers = [(float_of(number), readable(number)) for number in (Fraction(*pair) for pair in self._numbers)]
        return {
            "texts": list(self._texts),
            "numbers": numbers,
            "columns": self._columns,
            "findings": list(self._findings),
            "controls": list(self._controls),
            "axes": [thresholds(*axis) for axis in self._axes],
            "members": list(self._members),
            "entries": self._entries,
        }

    def _claims(self, entry: Entry, kind: str | None, delta: Fraction) -> _Claims:
        other = next((action for action in entry.actions or () if action != entry.action), None)
        fields = self._finding(entry, other, kind, delta)
        self._columns, finding = self._columns or tuple(fields), _index(self._findings, tuple(fields.values()))
        return _Claims(entry, finding, [self._control(each, entry.action, other) for each in entry.controls or ()])

    def _finding(self, entry: Entry, other: str | None, kind: str | None, delta: Fraction) -> dict[str, Hashable]:
        """What an entry says, apart from its transition. Texts and numbers are indices.

        "axis" indexes the thresholds of the built-in probes. A user's family has "members" in its place.
        """
        error, letters = error_of(entry), entry.answers or ""
        if entry.family:
            other, kind = entry.family.key.other, None
        listed: Mapping[int, Mapping[str, Fraction | int]] = entry.distributions or entry.samples or {}
        interval = entry.interval if entry.interval and entry.interval[0] <= entry.interval[1] else None
        return {
            "verdict": entry.verdict,
            "reason": self.text(entry.reason or ""),
            "anchor": self._ends(ends_of(entry.anchor)),
            "interval": interval and self._ends(interval),
            "estimate": self._number(entry.estimate),
            "bound": self._number(entry.bound),
            "deltaStar": self._number(entry.delta_star),
            "error": None if error is None else float(f"{error:.6g}"),
            "runs": self.text(" ".join(f"{run[1]}{len(run[0])}" for run in _RUN.finditer(letters))),
            "other": None if other is None else self.text(other),
            "log": None if entry.visits is None else (entry.hits, entry.visits, entry.visits_needed),
            "shares": tuple((r, _shares(amounts, entry.action, other)) for r, amounts in sorted(listed.items())),
            "thirds": tuple(sorted((entry.thirds or {}).items())),
            "axis": _index(self._axes, (kind, len(letters))) if kind and letters else None,
            "members": self._member_ranges(entry, delta),
        }

    def _member_ranges(self, entry: Entry, delta: Fraction) -> int | None:
        """The index of a family's members, each with the ranges of p that its answer suits, if all have an answer."""
        if not entry.family or not entry.answers or {UNASKED, UNUSABLE} & set(entry.answers):
            return None
        ranges = suited(entry.family, entry.entry_answers, delta)
        rounded = (tuple(tuple(float(f"{approximate(end):.6g}") for end in span) for span in spans) for spans in ranges)
        return _index(self._members, tuple(zip(entry.family.bets.names, rounded, strict=True)))

    def _control(self, control: Control, audited: str, other: str | None) -> int:
        amounts: Mapping[str, Fraction | int] | None = control.samples or control.distribution
        right = OTHER if control.against == AUDITED else AUDITED
        terms = control.against, right, control.trials, control.r, self._number(control.anchor)
        shares = _shares(amounts, audited, other) if amounts and control.answer != UNASKED else None
        return _index(self._controls, (*terms, control.answer, shares))

    def _number(self, number: Fraction | None) -> int | None:
        return None if number is None else _index(self._numbers, number.as_integer_ratio())

    def _ends(self, interval: Interval) -> tuple[int | None, ...]:
        return tuple(map(self._number, interval))


def variable_texts(valuations: Mapping[str, Valuation] | None) -> dict[str, str]:
    return {state: valuation_text(valuation) for state, valuation in (valuations or {}).items()}


def float_of(number: Fraction) -> float:
    """The nearest float, except that a number strictly between 0 and 1 stays so."""
    nearest = approximate(number)
    return math.nextafter(nearest, 0.5) if nearest in (0, 1) and 0 < number < 1 else nearest


def _index(known: dict[Any, int], item: Hashable) -> int:
    return known.setdefault(item, len(known))


def _shares(amounts: Mapping[str, Fraction | int], audited: str, other: str | None) -> _Shares:
    """How much the audited action got and how much the other one: probabilities, or counts with their total."""
    total = sum(amounts.values())
    first, second = amounts.get(audited, 0), total - amounts.get(audited, 0) if other is None else amounts.get(other, 0)
    if isinstance(total, int):
        return int(first), int(second), total
    return float(f"{float(first):.4g}"), float(f"{float(second):.4g}"), None
