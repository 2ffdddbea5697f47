"""The result of a sweep."""

import collections
import dataclasses
import functools
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

from ltlcert.agents.letters import UNASKED
from ltlcert.audit.controls import probe_kind
from ltlcert.audit.entry import Entry
from ltlcert.audit.judge import THIRD_ACTION, checked_terms, judge
from ltlcert.audit.subject import Subject
from ltlcert.audit.sweep import Search
from ltlcert.base.arguments import checked
from ltlcert.base.errors import InputError
from ltlcert.base.frames import cells_of, columns_of, frame_of
from ltlcert.base.numbers import NumberLike, exact, fraction, short_text, whole_text
from ltlcert.base.results import NOT_IN_JSON, Verdict, tally
from ltlcert.base.showing import brief, counted, html_table
from ltlcert.model.variables import Valuation

CERTIFICATE_FORMAT = 1


@dataclass(frozen=True, kw_only=True, repr=False)
class Certificate:
    """The entries of a sweep. `confidence` is set if the anchors come from a log.

    `controls` says whether control probes were asked, and `initial_states` from how many the states had to be reached.
    `repeatable` is False if the agent was seen to answer a probe in two ways. `from_journal` counts the answers that an
    earlier run had kept, and is not stored.

    It holds no name of the agent, no date and no path.
    """

    trials: int
    delta: Fraction
    transitions: tuple[Entry, ...]
    search: Search = "full"
    confidence: Fraction | None = None
    restart: bool = False
    reset: bool = False
    controls: bool = False
    initial_states: int = 1
    repeatable: bool = True
    valuations: Mapping[str, Valuation] | None = None
    from_journal: int | None = field(default=None, compare=False, metadata=NOT_IN_JSON)

    def __repr__(self) -> str:
        return f"<Certificate: {self.counts['pass']} of {len(self.transitions)} transitions certified>"

    def _repr_html_(self) -> str:
        """The entries that failed come first, and then those that are unknown."""
        entries = sorted(self.transitions, key=lambda entry: (entry.verdict == "pass", entry.verdict))
        header = ("verdict", "transition", "anchor", "estimate", "bound", "reason")
        values = ([getattr(entry, name) for name in header] for entry in entries)
        rows = (["" if value is None else brief(value) for value in own] for own in values)
        terms = f"{counted(self.trials, 'trial')}, delta {short_text(self.delta)}"
        title = f"Certificate at {terms}: {tally(entries, 'transition')}"
        return html_table(title, rows, header=header, count=len(entries))

    def to_frame(self) -> Any:
        """A pandas DataFrame with a row for each entry."""
        return frame_of(map(cells_of, self.transitions), columns_of(Entry))

    @property
    def counts(self) -> dict[Verdict, int]:
        seen = collections.Counter(entry.verdict for entry in self.transitions)
        return {"pass": seen["pass"], "fail": seen["fail"], "unknown": seen["unknown"]}

    @property
    def share(self) -> Fraction:
        """The certified share of all the entries, the unknown ones included."""
        return Fraction(self.counts["pass"], max(1, len(self.transitions)))

    @property
    def queries(self) -> int:
        """The answers that the entries rest on. A control counts once, and not at all if it is part of an entry."""
        controls = {
            (entry.state, entry.action, control.next, probe_kind(control.anchor), control.r)
            for entry in self.transitions
            for control in entry.controls or ()
            if control.answer != UNASKED
        }
        for entry in self.transitions if controls else ():
            asked = (r for r in (0, self.trials - 1) if entry.answers and entry.answers[r : r + 1] != UNASKED)
            controls.difference_update((*entry.transition, probe_kind(entry.anchor), r) for r in asked)
        return len(controls) + sum(entry.queries for entry in self.transitions)

    @checked
    def at_delta(self, delta: NumberLike) -> "Certificate":
        """The same answers, judged at another delta. An entry that then lacks a control is unknown."""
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
        document |= {rule: True for rule in ("restart", "reset", "controls") if getattr(self, rule)}
        if self.initial_states > 1:
            document["initial_states"] = self.initial_states
        if any(entry.reason == THIRD_ACTION and entry.estimate is None for entry in self.transitions):
            document["third_action"] = "no estimate"
        if not self.repeatable:
            document["repeatable"] = False
        if self.valuations:
            document["valuations"] = dict(self.valuations)
        return document | {"summary": self.counts, "transitions": [entry.to_json() for entry in self.transitions]}

    @functools.cached_property
    def json_text(self) -> str:
        """One entry a line, so that two certificates can be compared with diff."""
        document = self.to_json()
        entries = document.pop("transitions")
        encode = json.JSONEncoder(ensure_ascii=False, check_circular=False).encode
        head, lines = encode(document).removesuffix("}"), ",\n".join(map(encode, entries))
        return f'{head}, "transitions": [\n{lines}\n]}}\n'


def checked_share(share: NumberLike) -> Fraction:
    value = exact(share)
    if not 0 <= value <= 1:
        raise InputError(f"a share must lie between 0 and 1, not {short_text(value)}", hint="write 0.9 or 90%")
    return fraction(value)


def _judged_again(entry: Entry, delta: Fraction) -> Entry:
    if not (entry.queries and entry.answers and entry.actions):
        return entry
    subject = Subject(
        *entry.transition, entry.actions, entry.anchor, None, entry.hits, entry.visits, entry.row_controls
    )
    return judge(subject, entry.answers, entry.distributions, delta)
