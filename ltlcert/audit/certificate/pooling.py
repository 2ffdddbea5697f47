"""Several certificates together, once their entries and their models' digests show that they are about one model.

They pool by union, and an entry that several certify gets the intersection of their intervals.
"""

import collections
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from operator import attrgetter
from typing import Any

from ltlcert.agents.recheck import VARYING
from ltlcert.audit.anchors.confidence import confidence_set
from ltlcert.audit.audit import doubted
from ltlcert.audit.certificate.certificate import Certificate
from ltlcert.audit.certificate.entry import Entry
from ltlcert.audit.certificate.renaming import numbered_alike
from ltlcert.base.errors import InputError, warn
from ltlcert.base.numbers import Interval, short_text
from ltlcert.base.results import NOT_IN_JSON, fields_to_json
from ltlcert.formats.logs.details import END
from ltlcert.formats.logs.markov import is_markov_reason
from ltlcert.model.model import Model, Transition

NOT_ONE_MODEL = "they are not about one model"
RENUMBERED = (
    "the certificates number the states differently, so these are matched by their variables and named as in the first;"
    " only the entries show whether the models are the same"
)

# A log of the same world is taken for another's once in a billion entries at most.
_CHANCE = Fraction(1, 10**9)


@dataclass(frozen=True, kw_only=True, repr=False)
class Comparison:
    """For each certificate: how many transitions it has `audited` and `certified`, and those that `only` it certifies.

    `pooled` counts those that any certifies, `shared` those that all do, and `intervals` has the pooled intervals.
    """

    certified: tuple[int, ...]
    pooled: int
    only: tuple[tuple[Transition, ...], ...]
    audited: tuple[int, ...]
    shared: int
    intervals: Mapping[Transition, Interval] = field(metadata=NOT_IN_JSON)

    def __repr__(self) -> str:
        counts = " and ".join(f"{count:,}" for count in self.certified)
        return f"<Comparison: {counts} certified, {self.pooled:,} pooled>"

    def to_json(self) -> dict[str, Any]:
        return {"format": 1} | fields_to_json(self)


def check_one_model(certificates: Sequence[Certificate]) -> None:
    for first, second in itertools.combinations(certificates, 2):
        are_exact = not (first.is_logged or second.is_logged)
        shares_model = set(first.origin.model_digests) & set(second.origin.model_digests)
        if shares_model and are_exact:
            continue
        check_no_conflict(first, second)
        # Two logs of one world give different models.
        if are_exact and first.origin.model_digests and second.origin.model_digests:
            raise InputError("the certificates were made on different models", hint=NOT_ONE_MODEL)
        if not shares_model and not _states(first) & _states(second):
            hint = f"as far as they show, {NOT_ONE_MODEL}; if they are, give the folders that certify --out wrote"
            raise InputError("the certificates have no state in common", hint=hint)


def check_no_conflict(first: Certificate, second: Certificate) -> None:
    for difference in itertools.chain(_in_rows(first, second), _in_states(first, second)):
        raise InputError(f"the certificates {difference}", hint=NOT_ONE_MODEL)


def _states(certificate: Certificate) -> set[str]:
    return {state for entry in certificate.transitions for state in (entry.state, entry.next)}


def _in_rows(first: Certificate, second: Certificate) -> Iterator[str]:
    # A restart changes a sure row. A log's episodes end in a state that a model, or another log, may call otherwise.
    is_renewed_alike = (first.restart, first.reset) == (second.restart, second.reset)
    rows: dict[tuple[str, str], dict[str, list[Entry]]] = collections.defaultdict(dict)
    end_alike = first.is_logged == second.is_logged and all(END in _states(given) for given in (first, second))
    for entry in (*first.transitions, *second.transitions):
        is_comparable = (end_alike or entry.next.partition("(")[0] != END) and not is_markov_reason(entry.reason)
        if is_comparable and (is_renewed_alike or entry.anchor not in (0, 1)):
            rows[entry.state, entry.action].setdefault(entry.next, []).append(entry)
    for (state, action), row in rows.items():
        if all(len(pair) == 2 and pair[0].anchor == pair[1].anchor for pair in row.values()):
            continue
        least = Fraction(0)
        for entries in row.values():
            lows, highs = zip(*map(_surely_within, entries), strict=True)
            if max(lows) > min(highs):
                yield f"give {entries[0].transition} the probabilities {' and '.join(map(_figure, entries))}"
            least += max(lows)
        if least > 1:
            yield f"give ({state}, {action}) different successors"


def _in_states(first: Certificate, second: Certificate) -> Iterator[str]:
    # A log may not have shown all the actions of a state.
    if not (first.is_logged or second.is_logged):
        offers = {(entry.state, frozenset(entry.actions)) for entry in first.transitions if entry.actions}
        audited = {state for state, _ in offers}
        for entry in second.transitions:
            if entry.actions and entry.state in audited and (entry.state, frozenset(entry.actions)) not in offers:
                yield f'give the state "{entry.state}" different actions'
    for state, values in (first.valuations or {}).items():
        if any(values.get(name, value) != value for name, value in (second.valuations or {}).get(state, {}).items()):
            yield f'give the state "{state}" different variables'


def _surely_within(entry: Entry) -> Interval:
    if isinstance(entry.anchor, tuple):
        return confidence_set(entry.hits or 0, entry.visits or 0, _CHANCE)
    return entry.anchor, entry.anchor


def _figure(entry: Entry) -> str:
    return f"{entry.hits:,} in {entry.visits:,}" if isinstance(entry.anchor, tuple) else short_text(entry.anchor)


def compared(given: Sequence[Certificate]) -> Comparison:
    certificates = numbered_alike(given)
    check_one_model(certificates)
    if any(renamed is not certificate for renamed, certificate in zip(certificates, given, strict=True)):
        warn(RENUMBERED)
    certificates = list(map(doubted_if_varying, certificates))
    for caveat in caveats(certificates):
        warn(caveat)
    audits = [certificate.transitions for certificate in certificates]
    passes = [[entry.transition for entry in entries if entry.verdict == "pass"] for entries in audits]
    votes = collections.Counter(itertools.chain(*passes))
    best = pooled(itertools.chain(*audits)).items()
    return Comparison(
        certified=tuple(map(len, passes)),
        pooled=len(votes),
        only=tuple(tuple(transition for transition in passed if votes[transition] == 1) for passed in passes),
        audited=tuple(map(len, audits)),
        shared=sum(count == len(certificates) for count in votes.values()),
        intervals={names: entry.interval for names, entry in best if entry.verdict == "pass" and entry.interval},
    )


def doubted_if_varying(certificate: Certificate) -> Certificate:
    """The certificate, with no verdict that rests on an agent whose answers were seen to vary."""
    if certificate.repeatable:
        return certificate
    return replace(certificate, transitions=tuple(doubted(entry, VARYING) for entry in certificate.transitions))


def caveats(certificates: Sequence[Certificate]) -> Iterator[str]:
    """What a reader of their comparison must know."""
    yield from _weaknesses(certificates)
    if len({(each.trials, each.delta, each.probes, each.family) for each in certificates}) > 1:
        yield "the certificates differ in their trials, delta or probes, so a pass does not mean the same in each"
    if len({frozenset(map(attrgetter(*Transition._fields), each.transitions)) for each in certificates}) > 1:
        yield "the certificates do not cover the same transitions, so what only one certifies may be unasked in another"


def pooled(entries: Iterable[Entry]) -> dict[Transition, Entry]:
    """For each transition its first pass, with the intersection of all its passes' intervals, or else an entry."""
    found: dict[Transition, Entry] = {}
    for entry in entries:
        known = found.setdefault(transition := entry.transition, entry)
        if entry is not known and entry.verdict == "pass" and entry.interval:
            if known.verdict == "pass" and known.interval:
                if known.interval == entry.interval:
                    continue
                low, high = max(known.interval[0], entry.interval[0]), min(known.interval[1], entry.interval[1])
                if low > high:
                    message = f"the certificates give {transition} intervals that do not meet"
                    raise InputError(message, hint=NOT_ONE_MODEL)
                entry = replace(known, interval=(low, high))
            found[transition] = entry
    return found


def entries_in(model: Model, certificates: Sequence[Certificate]) -> dict[tuple[int, int], Entry]:
    """The pooled entries by row and successor, once the certificates are known to be about this model."""
    listed, absorbing, clashes = [], model.absorbing(), 0
    for certificate in map(doubted_if_varying, certificates):
        for entry in certificate.transitions:
            try:
                row, successor = model.locate(entry.transition)
            except InputError as error:
                raise InputError(f"a certificate is about another model: {error.message}") from None
            # The certificate and the model need not agree on whether absorbing states restart.
            is_restarted = absorbing[model.row_state[row]] and (certificate.restart or certificate.reset)
            if is_restarted or (entry.verdict != "pass" and entry.anchor == 1 and entry.state == entry.next):
                continue
            p = model.probability(*entry.transition)
            if not isinstance(entry.anchor, tuple) and entry.anchor != p:
                figures = f"{short_text(entry.anchor)} there, and {short_text(p)} here"
                raise InputError(f"a certificate is about another model: {entry.transition} has {figures}")
            if entry.verdict == "pass" and entry.interval and not entry.interval[0] <= p <= entry.interval[1]:
                clashes += 1
                entry = entry.withheld("the model's probability lies outside the certified interval")
            names = model.transition(row, successor)._asdict()
            listed.append(replace(entry, **names, repeatable=None if certificate.repeatable else False))
    # Exact anchors agree with the model, and so with each other.
    for first, second in itertools.combinations(certificates, 2):
        if first.is_logged or second.is_logged:
            check_no_conflict(first, second)
    if clashes:
        warn(f"{clashes:,} certified intervals from a log exclude this model's probability, and are left out")
    for weakness in _weaknesses(certificates):
        warn(weakness)
    return {model.locate(transition): entry for transition, entry in pooled(listed).items()}


def _weaknesses(certificates: Sequence[Certificate]) -> Iterator[str]:
    if not all(certificate.repeatable for certificate in certificates):
        yield "a certificate's agent did not repeat its answers, so it certifies nothing"
    if not all(certificate.controls for certificate in certificates):
        yield "a certificate has no control probes, so an agent that always gives one answer may have passed"
