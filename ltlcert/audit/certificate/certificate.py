"""A certificate: the result of an audit, with an entry for each transition."""

import dataclasses
import functools
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, Literal

from ltlcert.agents.letters import UNASKED, UNUSABLE
from ltlcert.agents.recheck import NOT_RECHECKED
from ltlcert.audit.certificate.entry import Entry, count_alike, map_alike
from ltlcert.audit.judging.finding import UNFINISHED, WITHOUT_CLAIM, is_refusal
from ltlcert.audit.judging.judge import checked_terms, judge
from ltlcert.audit.judging.risk import halved, risk_of_a_count
from ltlcert.audit.probes.controls import Control, probe_kind
from ltlcert.audit.probes.subject import Subject
from ltlcert.base.arguments import checked
from ltlcert.base.errors import InputError
from ltlcert.base.frames import cells_of, columns_of, frame_of
from ltlcert.base.numbers import NumberLike, exact, fraction, short_text, whole_text
from ltlcert.base.results import NOT_IN_JSON, Verdict, tally, to_json
from ltlcert.base.showing import brief, counted, html_table
from ltlcert.formats.logs.markov import is_markov_reason
from ltlcert.model.model import Transition
from ltlcert.model.variables import Valuation
from ltlcert.storage.json_syntax import json_template

CERTIFICATE_FORMAT = 2
# Format 2, with entries that are unknown since the log is not Markov or the belief a guess. Only they need it.
NEWEST_FORMAT = 3

_PLAIN_KEYS = "restart", "reset", "controls", "initial_states", "repeatable", "family", "samples", "candidates"


@dataclass(frozen=True)
class Provenance:
    """What a certificate was made on. `model_digests` are those of the model as given, and with any restarts.

    With anchors from a log, `given_successors` says that a model gave the possible transitions, and `impossible_steps`
    are the log's steps that this model rules out, in audited rows or not.
    """

    model_digests: tuple[str, ...] = ()
    given_successors: bool = False
    impossible_steps: tuple[Transition, ...] = ()


@dataclass(frozen=True, kw_only=True, repr=False)
class Certificate:
    """The entries of a sweep. `confidence` is set if the anchors come from a log, or the answers are `samples`.

    `controls` says whether control probes were asked, and `initial_states` from how many the states had to be reached.
    `repeatable` is False if the agent was seen to answer a probe in two ways. `from_journal` counts the answers that an
    earlier run had kept, and is not stored. Nor is `usage`, which is what a chat model used in this run, nor
    `ignores_probes`, which says that the agent was seen to answer them all alike.

    `family` names a user's family of probes. `candidates` is from how many entries a log's counts picked these.

    It holds no name of the agent, no date and no path. No checker could test its `origin` either, so that is stored
    beside it.
    """

    trials: int
    delta: Fraction
    transitions: tuple[Entry, ...]
    search: Literal["full", "bisect"] = "full"
    confidence: Fraction | None = None
    restart: bool = False
    reset: bool = False
    controls: bool = False
    initial_states: int = 1
    repeatable: bool = True
    valuations: Mapping[str, Valuation] | None = None
    from_journal: int | None = field(default=None, compare=False, metadata=NOT_IN_JSON)
    probes: Literal["built-in", "tail", "family"] = "built-in"
    family: str | None = None
    samples: int | None = None
    candidates: int | None = None
    origin: Provenance = field(default=Provenance(), compare=False, metadata=NOT_IN_JSON)
    usage: Mapping[str, int] | None = field(default=None, compare=False, metadata=NOT_IN_JSON)
    ignores_probes: bool = field(default=False, compare=False, metadata=NOT_IN_JSON)

    def __repr__(self) -> str:
        return f"<Certificate: {self.counts['pass']} of {len(self.transitions)} transitions certified>"

    def _repr_html_(self) -> str:
        """The entries that failed come first, and then those that are unknown."""
        entries = sorted(self.transitions, key=lambda entry: (entry.verdict == "pass", entry.verdict))
        header = ("verdict", "transition", "anchor", "estimate", "bound", "reason")
        values = ([getattr(entry, name) for name in header] for entry in entries)
        rows = (["" if value is None else brief(value) for value in row] for row in values)
        terms = f"{counted(self.trials, 'trial')}, delta {short_text(self.delta)}"
        title = f"Certificate at {terms}: {tally(entries, 'transition')}"
        return html_table(title, rows, header=header, count=len(entries))

    def to_frame(self) -> Any:
        """A pandas DataFrame with a row for each entry."""
        rows = zip(self.transitions, map_alike(cells_of, self.transitions), strict=True)
        return frame_of((cells | {"state": e.state, "next": e.next} for e, cells in rows), columns_of(Entry))

    @functools.cached_property
    def prototypes(self) -> list[tuple[Entry, int]]:
        """The entries up to the states that they name, each with the number that it stands for."""
        return count_alike(self.transitions)

    @property
    def counts(self) -> dict[Verdict, int]:
        counts: dict[Verdict, int] = {"pass": 0, "fail": 0, "unknown": 0}
        for entry, count in self.prototypes:
            counts[entry.verdict] += count
        return counts

    @property
    def is_logged(self) -> bool:
        return any(isinstance(entry.anchor, tuple) for entry in self.transitions[:1])

    @property
    def is_unfinished(self) -> bool:
        """Whether the limit on queries has left an entry unknown."""
        return any(entry.reason in (UNFINISHED, NOT_RECHECKED) for entry, _ in self.prototypes)

    @property
    def not_markov(self) -> int:
        """How many entries are unknown because the log is not Markov."""
        return sum(count for entry, count in self.prototypes if is_markov_reason(entry.reason))

    @property
    def needs_newest_format(self) -> bool:
        return any(is_refusal(entry.reason) for entry, _ in self.prototypes)

    @property
    def has_unusable(self) -> bool:
        """Whether some answer was neither an action nor a distribution."""
        controls = (control.answer for entry, _ in self.prototypes for control in entry.controls or ())
        return UNUSABLE in controls or any(UNUSABLE in (entry.answers or "") for entry, _ in self.prototypes)

    @property
    def share(self) -> Fraction:
        """The certified share of all the entries, the unknown ones included."""
        return Fraction(self.counts["pass"], max(1, len(self.transitions)))

    @property
    def queries(self) -> int:
        """The answers that the entries rest on. A control counts once, and not at all if it is part of an entry."""
        controls = {
            (entry.state, entry.action, control.next, probe_kind(control.anchor), control.r): control.queries
            for entry in self.transitions
            for control in entry.controls or ()
            if control.answer != UNASKED
        }
        named = {key[:3] for key in controls}
        for entry in [e for e in self.transitions if (e.state, e.action, e.next) in named] if named else ():
            for r in (0, self.trials - 1):
                if entry.answers and not entry.family and entry.answers[r : r + 1] != UNASKED:
                    controls.pop((*entry.transition, self.kind_of(entry), r), None)
        return sum(controls.values()) + sum(entry.queries * count for entry, count in self.prototypes)

    @checked
    def at_delta(self, delta: NumberLike) -> "Certificate":
        """The same answers, judged at another delta. An entry that then lacks a control is unknown."""
        value = checked_terms(self.trials, delta)
        judged = map_alike(lambda entry: self._judged_again(entry, value), self.transitions)
        pairs = zip(self.transitions, judged, strict=True)
        entries = tuple(new.in_row(old.state, old.next, old.row_controls or old.controls or ()) for old, new in pairs)
        return dataclasses.replace(self, delta=value, transitions=entries)

    @functools.cached_property
    def alpha(self) -> Fraction | None:
        """The risk that each count of samples gets."""
        if not (self.samples and self.confidence):
            return None
        return risk_of_a_count(halved(self.confidence, self.is_logged), self.transitions, self.trials, self.controls)

    def kind_of(self, entry: Entry) -> str:
        """The kind of built-in probes that the entry was asked."""
        return probe_kind(entry.anchor, "tail" if self.probes == "tail" else "exact")

    def without_controls(self, entry: Entry) -> Entry:
        """The entry as it would be judged if it needed no control."""
        subject = None if entry.verdict == "pass" else self._subject(entry, ())
        return judge(subject, entry.entry_answers, self.delta, self.alpha) if subject else entry

    def _subject(self, entry: Entry, controls: tuple[Control, ...]) -> Subject | None:
        if not (entry.queries and entry.answers and entry.actions) or entry.reason in WITHOUT_CLAIM:
            return None
        probes = entry.family or self.kind_of(entry)
        return Subject(*entry.transition, entry.actions, entry.anchor, None, entry.hits, entry.visits, controls, probes)

    def _judged_again(self, entry: Entry, delta: Fraction) -> Entry:
        controls = entry.row_controls or entry.controls or ()
        if (subject := self._subject(entry, controls)) is None:
            return entry
        judged = judge(subject, entry.entry_answers, delta, self.alpha)
        needed = subject.passing_constants(self.trials, delta) if self.controls and judged.verdict == "pass" else []
        if set(needed) - {control.against for control in controls}:
            message = f"at this delta {entry.transition} needs a control, which a stored certificate does not keep"
            raise InputError(message, hint="run certify with the new --delta, the same --out folder and --resume")
        return judged

    def to_json(self) -> dict[str, Any]:
        return self._json_head() | {"transitions": list(map(self._entry_json, self.transitions))}

    @functools.cached_property
    def json_text(self) -> str:
        """One entry a line, so that two certificates can be compared with diff."""
        return "".join(self.json_pieces())

    def json_pieces(self) -> Iterator[str]:
        """`json_text`, an entry at a time."""
        encode = json.JSONEncoder(ensure_ascii=False, check_circular=False).encode

        def template(entry: Entry) -> str:
            document = self._entry_json(entry)
            for part in document, *document.get("controls", ()):
                part["next"] = None
            return "%s" + json_template(encode(document | {"state": None}), ("state", "next"))

        yield encode(self._json_head()).removesuffix("}") + ', "transitions": [\n'
        quoted, comma = functools.cache(encode), ""
        for entry, line in zip(self.transitions, map_alike(template, self.transitions), strict=True):
            if entry.controls:
                yield line % (comma, *map(quoted, entry.named_states()))
            else:
                yield line % (comma, quoted(entry.state), quoted(entry.next))
            comma = ",\n"
        yield "\n]}\n"

    @functools.cached_property
    def _tables(self) -> dict[str, int]:
        """The number of each table of worths, by its text."""
        texts = (entry.family.bets.text for entry in self.transitions if entry.family) if self.family else ()
        return {text: number for number, text in enumerate(dict.fromkeys(texts))}

    def _entry_json(self, entry: Entry) -> dict[str, Any]:
        cited = {"worths": self._tables[entry.family.bets.text]} if self.family and entry.family else None
        return entry.to_json() | cited if cited else entry.to_json()

    def _json_head(self) -> dict[str, Any]:
        return {
            "format": NEWEST_FORMAT if self.needs_newest_format else CERTIFICATE_FORMAT,
            "trials": self.trials,
            "delta": whole_text(self.delta),
            "probes": self.probes,
            "checked": "first actions",
            "search": self.search,
            "confidence": to_json(self.confidence),
            **{key: getattr(self, key) for key in _PLAIN_KEYS},
            "unfinished": self.is_unfinished,
            "unusable": self.has_unusable,
            "summary": self.counts,
            "valuations": dict(self.valuations or {}),
            "worths": list(map(json.loads, self._tables)),
        }


def checked_share(share: NumberLike) -> Fraction:
    value = exact(share)
    if not 0 <= value <= 1:
        raise InputError(f"a share must lie between 0 and 1, not {short_text(value)}", hint="write 0.9 or 90%")
    return fraction(value)
