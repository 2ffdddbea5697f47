"""The one reader of stored certificates, for `load_certificate`, `verify`, replays and the report.

It makes sure that the fields fit together, so that nothing that uses them can break. Whether the claims follow from the
answers is the question of the checker, `verify.py`, which takes far longer to answer.
"""

import contextlib
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import Any

from ltlcert.agents.letters import AUDITED, MIXED, OTHER, SAMPLED, THIRD, UNASKED, UNUSABLE
from ltlcert.agents.probe import Probe
from ltlcert.audit.certificate.about import About, read_about
from ltlcert.audit.certificate.certificate import NEWEST_FORMAT, Certificate
from ltlcert.audit.certificate.condensing import Condensed
from ltlcert.audit.certificate.entry import Entry
from ltlcert.audit.certificate.folder import CERTIFICATE_FILE
from ltlcert.audit.judging.finding import CONTRADICTION, RULED_OUT, THIRD_ACTION
from ltlcert.audit.probes.bets import Bets
from ltlcert.audit.probes.controls import Control, ends_of
from ltlcert.audit.probes.family import Family
from ltlcert.base.errors import InputError, LtlcertError, Place
from ltlcert.base.options import MOST_SAMPLES, MOST_TRIALS
from ltlcert.storage.damage import Damaged, reading, require, require_set, under
from ltlcert.storage.decoding import decode
from ltlcert.storage.files import PathLike
from ltlcert.storage.json_syntax import parse_json
from ltlcert.storage.text import read_text

_LETTERS = re.compile(f"[{re.escape(AUDITED + OTHER + THIRD + MIXED + SAMPLED + UNUSABLE + UNASKED)}]+")
_NO_PROBABILITY = "expected a probability"
_MISFIT = "this does not fit the answer"
_WRONG_TRIALS = f"expected 1 to {MOST_TRIALS:,}"


def find_certificate(source: PathLike) -> tuple[Path, About]:
    """The certificate's file, and what is stored beside it. A folder stands for its last audit, if that finished."""
    is_folder = os.path.isdir(source)
    path = Path(source, CERTIFICATE_FILE) if is_folder else Path(source)
    about = read_about(path)
    if is_folder and about.outdated:
        hint = f"finish it with --resume, or name {path} for the audit before it"
        raise InputError("the last audit in this folder did not finish", Place(os.fspath(source)), hint)
    return path, about


def read_certificate(path: Path) -> Certificate:
    return parse_certificate(read_text(path), path)


def parse_certificate(text: str, path: PathLike) -> Certificate:
    """As `decode_certificate`, from the file's text. That is far quicker where many entries are alike."""
    # Only the whole text gives the right place of a fault.
    with contextlib.suppress(LtlcertError):
        if certificate := _parse_condensed(Condensed(text), path):
            return certificate
    return decode_certificate(parse_json(text, os.fspath(path)), path)


def _parse_condensed(condensed: Condensed, path: PathLike) -> Certificate | None:
    document = parse_json(condensed.text, os.fspath(path)) if condensed.has_repeats else None
    if not isinstance(document, dict) or document.get("family"):
        return None
    certificate = decode_certificate(document | {"summary": None}, path)
    if not (entries := condensed.expanded(certificate.transitions)):
        return None
    certificate = replace(certificate, transitions=entries)
    return certificate if document.get("summary") in (None, certificate.counts) else None


def decode_certificate(document: Any, path: PathLike) -> Certificate:
    """The certificate in the JSON of this file, in any format that ltlcert has written. It lacks its `origin`."""
    version = document.get("format") if isinstance(document, dict) else None
    if type(version) is int and version > NEWEST_FORMAT:
        message = f"this ltlcert reads certificates only up to format {NEWEST_FORMAT}"
        raise InputError(message, Place(str(path)), "the file may need a newer one")
    if version not in range(1, NEWEST_FORMAT + 1) or not isinstance(document.get("transitions"), list):
        raise InputError("this is no certificate", Place(str(path)), "`ltlcert certify --out` writes one")
    with reading(path):
        certificate = decode(Certificate, document)
        _check_head(certificate)
        entries = _checked_entries(certificate, document)
        require(document.get("summary") in (None, certificate.counts), "the entries give other totals", "summary")
        require(version != NEWEST_FORMAT or certificate.needs_newest_format, "no entry needs this format", "format")
    certificate = replace(certificate, transitions=entries, valuations=certificate.valuations or None)
    if version == 1:
        return replace(certificate, transitions=tuple(_from_format_1(entry, certificate) for entry in entries))
    return certificate


def _from_format_1(entry: Entry, certificate: Certificate) -> Entry:
    """The entry with today's estimate, since some failures have another in format 1. Nothing else changes.

    A key that format 1 leaves out means the default of its field in `Certificate`, so decoding needs no help.
    """
    if entry.reason == THIRD_ACTION or (entry.distributions and entry.reason == CONTRADICTION):
        return replace(entry, estimate=None)
    if entry.distributions and entry.reason == RULED_OUT and entry.anchor in (0, 1):
        return replace(entry, estimate=certificate.without_controls(entry).estimate)
    return entry


def _check_head(certificate: Certificate) -> None:
    require(1 <= certificate.trials <= MOST_TRIALS, _WRONG_TRIALS, "trials")
    require(2 * certificate.delta < 1, "expected less than 1/2", "delta")
    require(not (certificate.restart and certificate.reset), '"restart" and "reset" exclude each other')
    require((certificate.probes == "family") == (certificate.family is not None), '"probes" does not fit', "family")
    if certificate.samples is not None:
        require(1 <= certificate.samples <= MOST_SAMPLES, f"expected 1 to {MOST_SAMPLES:,}", "samples")


def _checked_entries(certificate: Certificate, document: Any) -> tuple[Entry, ...]:
    """The entries, each with the family whose table of worths it cites."""
    tables, entries, is_logged = [], [], certificate.is_logged
    require(isinstance(document.get("worths", []), list), "expected a list", "worths")
    for index, table in enumerate(document.get("worths", [])):
        with under("worths", index):
            tables.append(decode_bets(table))
    for index, (entry, listed) in enumerate(zip(certificate.transitions, document["transitions"], strict=True)):
        with under("transitions", index):
            check_entry(entry)
            require(isinstance(entry.anchor, tuple) == is_logged, "either all come from a log, or none does", "anchor")
            require(certificate.samples or not entry.samples, "the certificate is not one of samples", "samples")
            for control in entry.controls or ():
                require(control.trials == certificate.trials, "expected the certificate's trials", "controls")
            if (cited := listed.get("worths")) is None:
                require(len(entry.answers or "") == certificate.trials, "expected a letter for each trial", "answers")
            else:
                require(type(cited) is int and 0 <= cited < len(tables), "there is no such table", "worths")
                entry = with_family(entry, tables[cited], entry.actions or ())
        entries.append(entry)
    if certificate.samples or is_logged:
        require(0 < (certificate.confidence or 0) < 1, "expected a number between 0 and 1", "confidence")
    return tuple(entries)


def decode_bets(table: Any) -> Bets:
    """The bets in a stored table, or else `Damaged`. The checker knows what a table must be like."""
    from ltlcert import verify as checker

    try:
        checker.read_table(table, Fraction(0))
    except (checker.Refused, checker.Uncheckable) as fault:
        raise Damaged(str(fault)) from None
    return Bets.from_json(table)


def with_family(entry: Entry, bets: Bets, actions: Sequence[str]) -> Entry:
    """The entry with its `family`, or else `Damaged`. `actions` are those of the state in which it was asked."""
    other = next((action for action in actions if action != entry.action), entry.action)
    family = Family(bets, Probe("member", *entry.transition, other, len(bets.names)), tuple(actions))
    letters = entry.answers or ""
    require(len(letters) == len(bets.names), "expected a letter for each member", "answers")
    require(_probes_with(THIRD, letters) == set(entry.thirds or ()), f"expected one for each {THIRD}", "thirds")
    chosen = {action for letter, action in ((AUDITED, entry.action), (OTHER, other)) if letter in letters}
    chosen.update((entry.thirds or {}).values(), *(entry.distributions or {}).values(), *(entry.samples or {}).values())
    require(actions and chosen <= set(family.places), "an answer is not among them", "actions")
    return replace(entry, family=family)


def check_entry(entry: Entry) -> None:
    """Raise `Damaged` unless the fields fit together. The result of a `check certified` is an entry too."""
    if isinstance(entry.anchor, tuple):
        has_counts = entry.hits is not None and entry.visits is not None and entry.hits <= entry.visits
        require(has_counts, "the anchor lacks the counts of its log")
        require(entry.anchor[0] <= entry.anchor[1], "the ends are reversed", "anchor")
    require(ends_of(entry.anchor)[1] <= 1, _NO_PROBABILITY, "anchor")
    require(entry.estimate is None or entry.estimate <= 1, _NO_PROBABILITY, "estimate")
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


def _check_answers(entry: Entry) -> None:
    letters, distributions, samples = entry.answers or "", entry.distributions or {}, entry.samples or {}
    require(entry.answers is None or _LETTERS.fullmatch(letters), "a letter stands for no answer", "answers")
    require(_probes_with(MIXED, letters) == set(distributions), f"expected one for each {MIXED}", "distributions")
    for r, shares in distributions.items():
        require(_is_distribution(shares), "expected positive shares that add up to 1", "distributions", str(r))
    require(_probes_with(SAMPLED, letters) == set(samples), f"expected some for each {SAMPLED}", "samples")
    for r, tally in samples.items():
        require(_is_tally(tally), "these counts are impossible", "samples", str(r))


def _probes_with(letter: str, letters: str) -> set[int]:
    return {r for r, given in enumerate(letters) if given == letter} if letter in letters else set()


def _check_control(control: Control) -> None:
    require(control.against in (AUDITED, OTHER), f'expected "{AUDITED}" or "{OTHER}"', "against")
    require(control.anchor <= 1, _NO_PROBABILITY, "anchor")
    require(1 <= control.trials <= MOST_TRIALS, _WRONG_TRIALS, "trials")
    require(control.r in (0, control.trials - 1), "expected the first probe or the last", "r")
    require(len(control.answer) == 1 and _LETTERS.fullmatch(control.answer), "expected one letter", "answer")
    shares, tally = control.distribution or {}, control.samples or {}
    require(_is_distribution(shares) if control.answer == MIXED else not shares, _MISFIT, "distribution")
    require(_is_tally(tally) if control.answer == SAMPLED else not tally, _MISFIT, "samples")


def _is_distribution(shares: Mapping[str, Fraction]) -> bool:
    return sum(shares.values()) == 1 and all(shares.values())


def _is_tally(tally: Mapping[str, int]) -> bool:
    return 0 < sum(tally.values()) <= MOST_SAMPLES
