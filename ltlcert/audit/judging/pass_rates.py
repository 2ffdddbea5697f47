"""How many entries the same answers would certify at each delta.

An entry passes from its `delta_star` on, unless a constant answer would pass too and the row's control does not settle
that. Say "always b" passes from 0.3 on, and the control got a distribution that loses 0.4. An entry with a `delta_star`
of 0.1 then passes from 0.1 up to 0.3, and again from 0.4 on. A certificate keeps only the controls that its own delta
needed, so elsewhere there are two counts: the entries that surely pass, and those that may.
"""

import collections
import functools
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

from flint import fmpq

from ltlcert.agents.letters import AUDITED, OTHER, UNASKED
from ltlcert.audit.certificate.certificate import Certificate
from ltlcert.audit.certificate.entry import Entry
from ltlcert.audit.probes.controls import Control, constant_loss, ends_of, settling_delta
from ltlcert.base.numbers import ONE, ZERO, exact, fraction

_HALF = fmpq(1, 2)


class Rate(NamedTuple):
    """From `delta` up to the next rate's, between `sure` and `possible` entries are certified."""

    delta: Fraction
    sure: int
    possible: int


def has_pass_rates(certificate: Certificate) -> bool:
    """A family's entries from a log have no delta_star."""
    return bool(certificate.transitions) and not (certificate.family and certificate.is_logged)


def pass_rates(certificate: Certificate, entries: Sequence[Entry]) -> list[Rate]:
    """Those of some of its entries, from delta 0 up to 1/2."""
    known = {(own.state, own.action, x.against): x for own in certificate.transitions for x in own.controls or ()}
    settling = functools.partial(_settling, certificate, known)
    changes: dict[fmpq, list[int]] = collections.defaultdict(lambda: [0, 0], {ZERO: [0, 0]})
    for entry in entries:
        least = certificate.without_controls(entry).delta_star if entry.controls else entry.delta_star
        if least is None or 2 * least >= 1:
            continue
        needs = [(start, settling(entry, letter)) for letter, start in _constants(certificate, entry) if start < _HALF]
        for column in (0, 1):
            for delta, change in _steps(exact(least), [(start, ends[column]) for start, ends in needs]):
                changes[delta][column] += change
    rates, sure, possible = [], 0, 0
    for delta, (more_sure, more_possible) in sorted(changes.items()):
        sure, possible = sure + more_sure, possible + more_possible
        if delta < _HALF and (more_sure or more_possible or not delta):
            rates.append(Rate(fraction(delta), sure, possible))
    return rates


def _constants(certificate: Certificate, entry: Entry) -> Iterator[tuple[str, fmpq]]:
    """Each constant answer, with the delta from which it would pass."""
    if not certificate.controls:
        return
    if entry.family:
        ends, count = list(map(exact, ends_of(entry.anchor))), max(entry.family.places.values()) + 1
        own, *others = entry.family.bets.constant_losses(ends, count)
        yield from ((AUDITED, own), (OTHER, min(others, default=ONE)))
    else:
        for letter in (AUDITED, OTHER):
            yield letter, constant_loss(certificate.kind_of(entry), letter, entry.anchor, certificate.trials)


def _settling(
    certificate: Certificate, known: Mapping[tuple[str, str, str], Control], entry: Entry, letter: str
) -> tuple[fmpq, fmpq]:
    """The delta from which the row's control surely lets the entry pass, and that from which it may."""
    control = known.get((entry.state, entry.action, letter))
    if control is None:
        return _HALF, ZERO
    other = next((action for action in entry.actions or () if action != entry.action), "")
    settled = settling_delta(control, entry.action, other, certificate.alpha)
    return settled, ZERO if control.answer == UNASKED else settled


def _steps(start: fmpq, gaps: list[tuple[fmpq, fmpq]]) -> Iterator[tuple[fmpq, int]]:
    """Where an entry begins to pass and ceases to, if it does so from `start` on, outside the half-open gaps."""
    for first, last in sorted(gaps):
        if first < last:
            if start < first:
                yield from ((start, 1), (first, -1))
            start = max(start, last)
    yield start, 1
