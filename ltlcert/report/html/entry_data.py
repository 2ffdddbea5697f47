"""Entries in the compact form that the page's script reads. Whatever repeats is stored once and named by its index."""

import math
import re
from collections.abc import Hashable, Mapping
from fractions import Fraction
from typing import Any

from ltlcert.audit import Entry
from ltlcert.audit.controls import ends_of
from ltlcert.base.numbers import Interval, approximate, readable
from ltlcert.model.variables import Valuation, valuation_text
from ltlcert.report.html.terrain import error_of

_RUN = re.compile(r"(.)\1*", re.DOTALL)


class EntryData:
    """An entry is [state, action, next, finding], then the variables of both states if there are any.

    `_finding` gives a finding's columns in their order.
    """

    def __init__(self) -> None:
        self._texts: dict[Hashable, int] = {}
        self._numbers: dict[tuple[int, int], int] = {}
        self._findings: dict[Hashable, int] = {}
        self._entries: list[tuple[int, ...]] = []

    def add(self, entry: Entry, valuations: Mapping[str, Valuation] | None) -> int:
        finding = self._findings.setdefault(self._finding(entry), len(self._findings))
        values = [self.values(state, valuations) for state in (entry.state, entry.next)] if valuations else []
        self._entries.append((*map(self.text, entry.transition), finding, *values))
        return len(self._entries) - 1

    def values(self, state: str, valuations: Mapping[str, Valuation]) -> int:
        return self.text(valuation_text(valuations.get(state, {})))

    def text(self, text: str) -> int:
        return self._texts.setdefault(text, len(self._texts))

    def to_json(self) -> dict[str, Any]:
        numbers = [(_float_of(number), readable(number)) for number in (Fraction(*pair) for pair in self._numbers)]
        return {
            "texts": list(self._texts),
            "numbers": numbers,
            "findings": list(self._findings),
            "entries": self._entries,
        }

    def _finding(self, entry: Entry) -> Hashable:
        anchor = ends_of(entry.anchor)
        error = error_of(entry)
        others = [action for action in entry.actions or () if action != entry.action]
        return (
            entry.verdict,
            self.text(entry.reason or ""),
            self._ends(anchor),
            self._ends(entry.interval) if entry.interval and entry.interval[0] <= entry.interval[1] else None,
            self._number(entry.estimate),
            self._number(entry.bound),
            self._number(entry.delta_star),
            None if error is None else float(f"{error:.6g}"),
            self.text(" ".join(f"{run[1]}{len(run[0])}" for run in _RUN.finditer(entry.answers or ""))),
            # Only the built-in probes list the state's actions.
            self.text(others[0]) if others else None,
            None if entry.visits is None else (entry.hits, entry.visits, entry.visits_needed),
            self._shares(entry),
            entry.queries if entry.samples else None,
        )

    def _shares(self, entry: Entry) -> tuple[tuple[int, float], ...]:
        """For each answer that is a distribution or samples, the share of the audited action."""
        listed: Mapping[int, Mapping[str, Fraction | int]] = entry.distributions or entry.samples or {}
        shares = ((r, Fraction(own.get(entry.action, 0), sum(own.values()))) for r, own in sorted(listed.items()))
        return tuple((r, round(approximate(share), 4)) for r, share in shares)

    def _number(self, number: Fraction | None) -> int | None:
        return None if number is None else self._numbers.setdefault(number.as_integer_ratio(), len(self._numbers))

    def _ends(self, interval: Interval) -> tuple[int | None, ...]:
        return tuple(map(self._number, interval))


def _float_of(number: Fraction) -> float:
    """Never 0 or 1, unless the number is."""
    nearest = approximate(number)
    return math.nextafter(nearest, 0.5) if nearest in (0, 1) and 0 < number < 1 else nearest
