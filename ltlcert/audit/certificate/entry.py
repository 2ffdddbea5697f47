"""One entry of a certificate."""

import collections
import functools
import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any, TypeVar

from ltlcert.audit.asking.answers import EntryAnswers
from ltlcert.audit.probes.controls import Control
from ltlcert.audit.probes.family import Family
from ltlcert.base.numbers import Interval, whole_text
from ltlcert.base.results import NOT_IN_JSON, Result, to_json
from ltlcert.model.model import Transition

Value = TypeVar("Value")

_PROTOTYPE = operator.attrgetter("prototype")


@dataclass(frozen=True, kw_only=True)
class Entry(Result):
    """What an agent's answers show about one transition.

    `anchor` is the true probability, or an interval for it from `hits` in `visits`. `interval` holds the probabilities
    that the answers allow; its ends are reversed if they allow none. If the entry passes, `estimate` is within `bound`
    of the true probability. `delta_star` is the smallest delta at which it would pass.

    `controls` are those that a pass rests on, and `row_controls` those that it would at any delta. `repeatable` is
    False, in the result of a check, if the agent was seen to answer a probe in two ways.

    By probe, `samples` counts each action of an agent that answers at random, and `thirds` names the third actions that
    a user's `family` was answered with.
    """

    state: str
    action: str
    next: str
    anchor: Fraction | Interval
    answers: str | None = None
    estimate: Fraction | None = None
    interval: Interval | None = None
    bound: Fraction | None = None
    delta_star: Fraction | None = None
    queries: int = 0
    actions: tuple[str, ...] | None = None
    distributions: Mapping[int, Mapping[str, Fraction]] | None = None
    hits: int | None = None
    visits: int | None = None
    visits_needed: int | None = None
    controls: tuple[Control, ...] | None = None
    row_controls: tuple[Control, ...] = field(default=(), compare=False, repr=False, metadata=NOT_IN_JSON)
    repeatable: bool | None = None
    samples: Mapping[int, Mapping[str, int]] | None = None
    thirds: Mapping[int, str] | None = None
    family: Family | None = field(default=None, compare=False, repr=False, metadata=NOT_IN_JSON)

    @property
    def entry_answers(self) -> EntryAnswers:
        return EntryAnswers(self.answers or "", self.distributions, self.samples, self.thirds)

    @property
    def transition(self) -> Transition:
        return Transition(self.state, self.action, self.next)

    def named_states(self) -> list[str]:
        return [self.state, self.next, *(control.next for control in self.controls or ())]

    @functools.cached_property
    def prototype(self) -> "Entry":
        """The entry that this one was copied from by `between`, or else itself. They differ only in their states."""
        return self

    def between(
        self, state: str, successor: str, controlled: Sequence[str] = (), row_controls: tuple[Control, ...] = ()
    ) -> "Entry":
        """The same claims about other states. `controlled` has the successor of each of the controls."""
        # This is several times faster than `replace`, and a large audit is little else.
        entry = object.__new__(Entry)
        fields = entry.__dict__
        fields.update(self.prototype.__dict__)
        fields["state"], fields["next"], fields["row_controls"] = state, successor, row_controls
        if self.controls:
            fields["controls"] = tuple([control.on(to) for control, to in zip(self.controls, controlled, strict=True)])
        return entry

    def in_row(self, state: str, successor: str, row_controls: tuple[Control, ...]) -> "Entry":
        """As `between`. Each control gets the successor of the row's control against the same constant."""
        successors = {control.against: control.next for control in row_controls}
        return self.between(state, successor, [successors[c.against] for c in self.controls or ()], row_controls)

    def files(self, stem: str) -> Mapping[str, Any]:
        if not self.family:
            return {}
        family = {"actions": list(self.family.actions), "worths": self.family.bets.to_json()}
        return {f"{stem}.worths.json": {"format": 1} | family}

    def withheld(self, reason: str) -> "Entry":
        """The entry as `unknown` for this reason, without the numbers that followed from its answers."""
        return replace(
            self, verdict="unknown", reason=reason, estimate=None, interval=None, bound=None, delta_star=None
        )

    def undecided(self, reason: str) -> "Entry":
        """As `withheld`, and without controls: the audit as a whole supports no verdict."""
        return replace(self.withheld(reason), controls=None, visits_needed=None)

    def to_json(self) -> dict[str, Any]:
        # Written out, because a certificate's keys must not follow a change to this class.
        document: dict[str, Any] = {
            "state": self.state,
            "action": self.action,
            "next": self.next,
            "verdict": self.verdict,
            "reason": self.reason,
            "anchor": _text(self.anchor),
            "answers": self.answers,
            "estimate": _text(self.estimate),
            "interval": _text(self.interval),
            "bound": _text(self.bound),
            "delta_star": _text(self.delta_star),
            "queries": self.queries,
        }
        if self.actions is not None:
            document["actions"] = list(self.actions)
        for key, by_probe in ("distributions", self.distributions), ("samples", self.samples), ("thirds", self.thirds):
            if by_probe:
                document[key] = {str(r): to_json(by_probe[r]) for r in sorted(by_probe)}
        if self.visits is not None:
            document |= {"hits": self.hits, "visits": self.visits, "visits_needed": self.visits_needed}
        if self.controls:
            document["controls"] = list(map(_control_json, self.controls))
        if self.repeatable is False:
            document["repeatable"] = False
        return document


def map_alike(function: Callable[[Entry], Value], entries: Sequence[Entry]) -> list[Value]:
    """The function's value at each entry. It is called only on their prototypes, so it must not look at states."""
    prototypes = list(map(_PROTOTYPE, entries))
    addresses = list(map(id, prototypes))
    values = {address: function(entry) for address, entry in dict(zip(addresses, prototypes, strict=True)).items()}
    return list(map(values.__getitem__, addresses))


def count_alike(entries: Sequence[Entry]) -> list[tuple[Entry, int]]:
    """The prototypes of the entries, each with the number that it stands for."""
    prototypes = list(map(_PROTOTYPE, entries))
    by_address = dict(zip(map(id, prototypes), prototypes, strict=True))
    return [(by_address[address], count) for address, count in collections.Counter(map(id, prototypes)).items()]


def _control_json(control: Control) -> dict[str, Any]:
    document: dict[str, Any] = {
        "against": control.against,
        "next": control.next,
        "anchor": _text(control.anchor),
        "trials": control.trials,
        "r": control.r,
        "answer": control.answer,
    }
    if control.samples:
        document["samples"] = dict(control.samples)
    return document | {"distribution": to_json(control.distribution)} if control.distribution else document


def _text(value: Fraction | Interval | None) -> Any:
    if value is None or isinstance(value, tuple):
        return value and list(map(_text, value))
    # Several times faster for the short fractions that fill a large certificate.
    return str(value) if value.denominator.bit_length() < 1000 else whole_text(value)
