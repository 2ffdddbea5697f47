"""How many entries the same answers would certify at each delta.

An entry passes from its `delta_star` on, unless a constant answer would pass too and the row's control does not settle
that. Say "always b" passes from 0.3 on, and the control got a distribution that loses 0.4. An entry with a `delta_star`
of 0.1 then passes from 0.1 up to 0.3, and again from 0.4 on. A certificate keeps only the controls that its own delta
needed, so elsewhere there are two counts: the entries that surely pass, and those that may.
"""

import collections
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

from flint import fmpq

from ltlcert.agents.letters import UNASKED
from ltlcert.audit.certificate.certificate import Certificate
from ltlcert.audit.certificate.entry import Entry, map_alike
from ltlcert.audit.probes.controls import Control, constant_losses, settling_delta
from ltlcert.base.numbers import ZERO, exact, fraction

_HALF = fmpq(1, 2)

# An entry. For each constant that would pass it: the delta from which it does, and the row's control against it.
_Case = tuple[Entry, list[tuple[fmpq, Control | None]]]


class Rate(NamedTuple):
    """From `delta` up to the next rate's, between `sure` and `possible` entries are certified."""

    delta: Fraction
    sure: int
    possible: int


def has_pass_rates(certificate: Certificate) -> bool:
    """False if there are no entries, or if they are a family's with anchors from a log, which have no delta_star."""
    return bool(certificate.transitions) and not (certificate.family and certificate.is_logged)


def pass_rates(certificate: Certificate, entries: Sequence[Entry]) -> list[Rate]:
    """The rates among these entries of the certificate, from delta 0 up to 1/2."""
    controlled = (entry for entry in certificate.transitions if entry.controls)
    known = {(e.state, e.action, each.against): each for e in controlled for each in e.prototype.controls or ()}

    def constants_of(entry: Entry) -> dict[str, fmpq]:
        """The constants that would pass below 1/2, each with the delta from which it does."""
        losses = constant_losses(entry.family or certificate.kind_of(entry), entry.anchor, certificate.trials)
        return {letter: start for letter, start in losses.items() if certificate.controls and start < _HALF}

    # Entries count alike if they have one prototype, and so do the entries that hold their rows' controls.
    cases: dict[tuple[int, ...], _Case] = {}
    counts = collections.Counter[tuple[int, ...]]()
    rated = [entry for entry in entries if entry.delta_star is not None or entry.controls]
    for entry, constants in zip(rated, map_alike(constants_of, rated), strict=True):
        controls = [known.get((entry.state, entry.action, letter)) for letter in constants]
        counts[key := (id(entry.prototype), *map(id, controls))] += 1
        if key not in cases:
            cases[key] = entry, list(zip(constants.values(), controls, strict=True))
    changes: dict[fmpq, list[int]] = collections.defaultdict(lambda: [0, 0], {ZERO: [0, 0]})
    for key, (entry, controlling) in cases.items():
        least = certificate.without_controls(entry).delta_star if entry.controls else entry.delta_star
        if least is None or 2 * least >= 1:
            continue
        needs = [(start, _settling(control, entry, certificate.alpha)) for start, control in controlling]
        for column in (0, 1):
            for delta, change in _steps(exact(least), [(start, ends[column]) for start, ends in needs]):
                changes[delta][column] += change * counts[key]
    rates, sure, possible = [], 0, 0
    for delta, (more_sure, more_possible) in sorted(changes.items()):
        sure, possible = sure + more_sure, possible + more_possible
        if delta < _HALF and (more_sure or more_possible or not delta):
            rates.append(Rate(fraction(delta), sure, possible))
    return rates


def _settling(control: Control | None, entry: Entry, alpha: Fraction | None) -> tuple[fmpq, fmpq]:
    """The delta from which the row's control surely lets the entry pass, and that from which it may."""
    if control is None:
        return _HALF, ZERO
    other = next((action for action in entry.actions or () if action != entry.action), "")
    settled = settling_delta(control, entry.action, other, alpha)
    return settled, ZERO if control.answer == UNASKED else settled


def _steps(start: fmpq, gaps: list[tuple[fmpq, fmpq]]) -> Iterator[tuple[fmpq, int]]:
    """Where an entry begins to pass and ceases to, if it does so from `start` on, outside the half-open gaps."""
    for first, last in sorted(gaps):
        if first < last:
            if start < first:
                yield from ((start, 1), (first, -1))
            start = max(start, last)
    yield start, 1
