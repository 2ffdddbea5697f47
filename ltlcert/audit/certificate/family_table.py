"""A user's family, from the table of worths that a certificate or a check keeps."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any

from ltlcert.agents.letters import AUDITED, OTHER, THIRD
from ltlcert.agents.probe import Probe
from ltlcert.audit.certificate.entry import Entry
from ltlcert.audit.probes.bets import Bets
from ltlcert.audit.probes.family import Family
from ltlcert.storage.damage import Damaged, require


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
    thirds = {r for r, letter in enumerate(letters) if letter == THIRD}
    require(thirds == set(entry.thirds or ()), f"expected one for each {THIRD}", "thirds")
    chosen = {action for letter, action in ((AUDITED, entry.action), (OTHER, other)) if letter in letters}
    chosen.update((entry.thirds or {}).values(), *(entry.distributions or {}).values(), *(entry.samples or {}).values())
    require(actions and chosen <= set(family.places), "an answer is not among them", "actions")
    return replace(entry, family=family)
