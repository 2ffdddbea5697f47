"""A user's family, from the table of worths that a certificate or a check keeps."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

from ltlcert.agents.letters import AUDITED, OTHER, THIRD
from ltlcert.agents.probe import Probe
from ltlcert.audit.certificate.certificate import Certificate
from ltlcert.audit.certificate.entry import Entry
from ltlcert.audit.probes.bets import Bets
from ltlcert.audit.probes.family import Family
from ltlcert.storage.damage import Damaged, require, under
from ltlcert.storage.decoding import decode


@dataclass(frozen=True)
class _Piece:
    trials: int
    hits: tuple[tuple[int, int, Fraction], ...]


@dataclass(frozen=True)
class _Bet:
    on: tuple[int, ...]
    worth: tuple[_Piece, ...]


@dataclass(frozen=True)
class _Member:
    member: str
    bets: tuple[_Bet, ...]


@dataclass(frozen=True)
class _Tables:
    worths: tuple[Any, ...] = ()


@dataclass(frozen=True)
class _Citation:
    worths: int | None = None


def decode_bets(table: Any) -> Bets:
    """Raises `Damaged`. The checker knows what a table must be like."""
    from ltlcert import verify as checker

    decode(tuple[_Member, ...], table)
    try:
        checker.Family(table, Fraction(0))
    except (checker.Refused, checker.Uncheckable) as fault:
        raise Damaged(str(fault)) from None
    return Bets.from_json(table)


def with_families(certificate: Certificate, document: Any) -> Certificate:
    """The certificate that was decoded from `document`, with the `family` of each entry that has one."""
    if not certificate.family:
        return certificate
    tables, entries = [], []
    for index, table in enumerate(decode(_Tables, document).worths):
        with under("worths", index):
            tables.append(decode_bets(table))
    for index, (entry, listed) in enumerate(zip(certificate.transitions, document["transitions"], strict=True)):
        with under("transitions", index):
            cited = decode(_Citation, listed).worths
            require(cited is None or cited < len(tables), "there is no such table", "worths")
            entries.append(entry if cited is None else with_family(entry, tables[cited], entry.actions or ()))
    return replace(certificate, transitions=tuple(entries))


def with_family(entry: Entry, bets: Bets, actions: Sequence[str]) -> Entry:
    """`actions` are those of the state in which it was asked."""
    other = next((action for action in actions if action != entry.action), entry.action)
    family = Family(bets, Probe("member", *entry.transition, other, len(bets.names)), tuple(actions))
    letters = entry.answers or ""
    require(len(letters) == len(bets.names), "expected a letter for each member", "answers")
    thirds = {r for r, letter in enumerate(letters) if letter == THIRD}
    require(thirds == set(entry.thirds or ()), f"expected one for each {THIRD}", "thirds")
    said = {action for letter, action in ((AUDITED, entry.action), (OTHER, other)) if letter in letters}
    said |= {*(entry.thirds or {}).values()}
    said |= {
        action for own in (entry.distributions, entry.samples) for shares in (own or {}).values() for action in shares
    }
    require(actions and said <= set(family.places), "an answer is not among them", "actions")
    return replace(entry, family=family)
