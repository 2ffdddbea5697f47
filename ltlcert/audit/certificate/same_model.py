"""Whether certificates are about one model, by their entries and by the digests of their models."""

import collections
import itertools
from collections.abc import Iterator, Sequence
from fractions import Fraction

from ltlcert.audit.anchors.confidence import confidence_set
from ltlcert.audit.certificate.certificate import Certificate
from ltlcert.audit.certificate.entry import Entry
from ltlcert.base.errors import InputError
from ltlcert.base.numbers import Interval, short_text
from ltlcert.formats.logs.episodes import END

NOT_ONE_MODEL = "they are not about one model"

# A log of the same world is taken for another's once in a billion entries at most.
_CHANCE = Fraction(1, 10**9)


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
    # A restart changes a sure row. A log's episodes end in a state that a model may call otherwise.
    is_renewed_alike = (first.restart, first.reset) == (second.restart, second.reset)
    rows: dict[tuple[str, str], dict[str, list[Entry]]] = collections.defaultdict(dict)
    for entry in (*first.transitions, *second.transitions):
        if (is_renewed_alike or entry.anchor not in (0, 1)) and (
            entry.next != END or first.is_logged == second.is_logged
        ):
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
