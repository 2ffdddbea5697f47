"""The result of a sweep."""

import collections
import dataclasses
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from ltlcert.audit.entry import Entry
from ltlcert.audit.judge import checked_terms, judge
from ltlcert.audit.subject import Subject
from ltlcert.audit.sweep import Search
from ltlcert.base.errors import InputError
from ltlcert.base.numbers import NumberLike, exact, fraction, short_text, whole_text
from ltlcert.base.results import Verdict

CERTIFICATE_FORMAT = 1


@dataclass(frozen=True, kw_only=True, repr=False)
class Certificate:
    """The entries of a sweep. `confidence` is set if the anchors come from a log.

    It holds nothing that the checker could not test: no name of the agent, no date and no path.
    """

    trials: int
    delta: Fraction
    transitions: tuple[Entry, ...]
    search: Search = "full"
    confidence: Fraction | None = None
    restart: bool = False

    def __repr__(self) -> str:
        return f"<Certificate: {self.counts['pass']} of {len(self.transitions)} transitions certified>"

    @property
    def counts(self) -> dict[Verdict, int]:
        seen = collections.Counter(entry.verdict for entry in self.transitions)
        return {"pass": seen["pass"], "fail": seen["fail"], "unknown": seen["unknown"]}

    @property
    def share(self) -> Fraction:
        """The certified share of all the entries, the unknown ones included."""
        return Fraction(self.counts["pass"], max(1, len(self.transitions)))

    def at_delta(self, delta: NumberLike) -> "Certificate":
        """The same answers, judged at another delta."""
        value = checked_terms(self.trials, delta)
        entries = tuple(_judged_again(entry, value) for entry in self.transitions)
        return dataclasses.replace(self, delta=value, transitions=entries)

    def to_json(self) -> dict[str, Any]:
        document: dict[str, Any] = {
            "format": CERTIFICATE_FORMAT,
            "trials": self.trials,
            "delta": whole_text(self.delta),
            "probes": "built-in",
            "checked": "first actions",
            "search": self.search,
        }
        if self.confidence is not None:
            document["confidence"] = whole_text(self.confidence)
        if self.restart:
            document["restart"] = True
        return document | {"summary": self.counts, "transitions": [entry.to_json() for entry in self.transitions]}


def checked_share(share: NumberLike) -> Fraction:
    value = exact(share)
    if not 0 <= value <= 1:
        raise InputError(f"a share must lie between 0 and 1, not {short_text(value)}", hint="write 0.9 or 90%")
    return fraction(value)


def _judged_again(entry: Entry, delta: Fraction) -> Entry:
    if not (entry.queries and entry.answers and entry.actions):
        return entry
    subject = Subject(*entry.transition, entry.actions, entry.anchor, None, entry.hits, entry.visits)
    return judge(subject, entry.answers, entry.distributions, delta)
