"""How the fields of a stored certificate must fit together for it to be shown.

Whether its claims follow is the checker's question, which takes far longer to answer.
"""

import functools
import re
from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from ltlcert.agents.letters import AUDITED, MIXED, OTHER, SAMPLED, THIRD, UNASKED, UNUSABLE
from ltlcert.audit.certificate.certificate import Certificate
from ltlcert.audit.certificate.entry import Entry
from ltlcert.audit.probes.controls import Control, ends_of
from ltlcert.base.options import MOST_SAMPLES, MOST_TRIALS
from ltlcert.storage.damage import Damaged, require, require_set, under
from ltlcert.storage.decoding import decode

_LETTERS = re.compile(f"[{re.escape(AUDITED + OTHER + THIRD + MIXED + SAMPLED + UNUSABLE + UNASKED)}]+")
_NO_PROBABILITY = "expected a probability"
_WRONG_TRIALS = f"expected 1 to {MOST_TRIALS:,}"


@dataclass(frozen=True)
class _Totals:
    summary: Mapping[str, int] | None = None


def decode_certificate(document: Any) -> Certificate:
    """Raises `Damaged`. The entries lack their `family`."""
    certificate = decode(Certificate, document)
    _check_terms(certificate)
    entries = certificate.transitions
    for index, entry in enumerate(entries):
        # `under` would cost as much as the checks.
        try:
            check_entry(entry)
            _check_place(entry, certificate)
        except Damaged as damage:
            raise Damaged(damage.fault, "transitions", index, *damage.keys) from None
    if certificate.samples or certificate.is_logged:
        require(0 < (certificate.confidence or 0) < 1, "expected a number between 0 and 1", "confidence")
    require(decode(_Totals, document).summary in (None, certificate.counts), "the entries give other totals", "summary")
    return certificate


def check_entry(entry: Entry) -> None:
    """Also that of a check, which has no certificate around it."""
    if isinstance(entry.anchor, tuple):
        has_counts = entry.hits is not None and entry.visits is not None and entry.hits <= entry.visits
        require(has_counts, "the anchor lacks the counts of its log")
        require(entry.anchor[0] <= entry.anchor[1], "the ends are reversed", "anchor")
    require(_is_probability(ends_of(entry.anchor)[1]), _NO_PROBABILITY, "anchor")
    require(entry.estimate is None or _is_probability(entry.estimate), _NO_PROBABILITY, "estimate")
    if entry.verdict == "pass":
        require(not (entry.estimate is None or entry.bound is None), "a certified entry lacks its estimate or bound")
        require_set(entry, "answers", "interval")
    else:
        require(entry.reason, "an entry that is not certified needs one", "reason")
    if entry.actions is not None:
        is_offered = entry.action in entry.actions and len(entry.actions) >= (2 if entry.queries else 1)
        require(is_offered, "expected the audited action, and another if it was asked", "actions")
    _check_answers(entry)
    for index, control in enumerate(entry.controls or ()):
        with under("controls", index):
            _check_control(control)


def _check_terms(certificate: Certificate) -> None:
    require(1 <= certificate.trials <= MOST_TRIALS, _WRONG_TRIALS, "trials")
    require(2 * certificate.delta < 1, "expected less than 1/2", "delta")
    require(not (certificate.restart and certificate.reset), '"restart" and "reset" exclude each other')
    require((certificate.probes == "family") == (certificate.family is not None), '"probes" does not fit', "family")
    if certificate.samples is not None:
        require(1 <= certificate.samples <= MOST_SAMPLES, f"expected 1 to {MOST_SAMPLES:,}", "samples")


def _check_place(entry: Entry, certificate: Certificate) -> None:
    is_alike = isinstance(entry.anchor, tuple) == isinstance(certificate.transitions[0].anchor, tuple)
    require(is_alike, "either all anchors come from a log, or none does", "anchor")
    is_whole = entry.answers and (len(entry.answers) == certificate.trials or certificate.family is not None)
    require(is_whole, "expected a letter for each trial", "answers")
    require(certificate.samples or not entry.samples, "the certificate is not one of samples", "samples")


def _check_answers(entry: Entry) -> None:
    mixed, sampled = _places(entry.answers)
    if mixed or entry.distributions:
        require(mixed == set(entry.distributions or ()), f"expected one for each {MIXED}", "distributions")
        for r, shares in (entry.distributions or {}).items():
            require(sum(shares.values()) == 1, "the shares do not add up to 1", "distributions", str(r))
    if sampled or entry.samples:
        require(sampled == set(entry.samples or ()), f"expected some for each {SAMPLED}", "samples")
        for r, tally in (entry.samples or {}).items():
            require(_is_tally(tally), "these counts are impossible", "samples", str(r))


@functools.lru_cache(maxsize=1024)
def _places(letters: str | None) -> list[frozenset[int]]:
    """Those of the distributions, and those of the samples."""
    require(letters is None or _LETTERS.fullmatch(letters), "a letter stands for no answer", "answers")
    return [frozenset(own.start() for own in re.finditer(letter, letters or "")) for letter in (MIXED, SAMPLED)]


def _check_control(control: Control) -> None:
    require(control.against in (AUDITED, OTHER), f'expected "{AUDITED}" or "{OTHER}"', "against")
    require(_is_probability(control.anchor), _NO_PROBABILITY, "anchor")
    require(1 <= control.trials <= MOST_TRIALS, _WRONG_TRIALS, "trials")
    require(control.r < control.trials, "there is no such probe", "r")
    require(len(control.answer) == 1 and _LETTERS.fullmatch(control.answer), "expected one letter", "answer")
    is_mixed, is_sampled = control.answer == MIXED, control.answer == SAMPLED
    require(sum((control.distribution or {}).values()) == int(is_mixed), "it does not fit the answer", "distribution")
    require(_is_tally(control.samples or {}) == is_sampled, "they do not fit the answer", "samples")


def _is_tally(tally: Mapping[str, int]) -> bool:
    return 0 < sum(tally.values()) <= MOST_SAMPLES


def _is_probability(number: Fraction) -> bool:
    # Several times faster than comparing fractions.
    return number.numerator <= number.denominator
