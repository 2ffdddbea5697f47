"""The probes on one transition, and the answers so far."""

import collections
import dataclasses
from collections.abc import Sequence
from fractions import Fraction
from typing import Literal, NamedTuple

from ltlcert.agents.agent import Answer, Request
from ltlcert.agents.letters import AUDITED, MIXED, OTHER, SAMPLED, THIRD, UNASKED, UNUSABLE, Answers, letter_of
from ltlcert.agents.probe import Probe
from ltlcert.audit.asking.answers import EntryAnswers
from ltlcert.audit.asking.journal import Journal
from ltlcert.audit.probes.family import Family
from ltlcert.base.errors import InputError

# "zero first" is bisection after r = 0, which disposes of most candidates for a successor in one query.
Search = Literal["full", "bisect", "zero first"]


class AuditTerms(NamedTuple):
    """How probes are asked and judged. With `samples`, `alpha` is the risk of each confidence set on them."""

    trials: int
    delta: Fraction
    search: Search = "full"
    samples: int | None = None
    alpha: Fraction | None = None
    takes_unusable: bool = False


def takes_unusable(on_invalid: str) -> bool:
    if on_invalid not in ("error", "unknown"):
        raise InputError(f'--on-invalid takes "error" or "unknown", not "{on_invalid}"')
    return on_invalid == "unknown"


class Inquiry:
    """One family of probes, with the answers `known` so far. Without a `search`, only its `controls` are asked."""

    __slots__ = ("actions", "controls", "family", "journal", "known", "old", "probe", "search", "terms")

    def __init__(
        self,
        probe: Probe,
        actions: tuple[str, ...],
        search: Search | None,
        terms: AuditTerms,
        journal: Journal | None,
        family: Family | None = None,
    ) -> None:
        self.probe, self.search, self.terms, self.journal, self.family = probe, search, terms, journal, family
        self.actions = family.actions if family else actions
        self.known = journal.answers(probe, self.actions) if journal else Answers(probe.trials)
        # The letters that came from an earlier run, or nothing.
        self.old = self.known.old_letters
        if UNUSABLE in self.old and not terms.takes_unusable:
            self.old = self.old.replace(UNUSABLE, UNASKED)
            self.known.write(0, str(self.known).replace(UNUSABLE, UNASKED))
        self.controls: tuple[int, ...] = ()

    def wanted(self) -> Sequence[int]:
        """The probes that the certificate rests on, as far as the answers tell yet."""
        if self.search == "full":
            return range(self.probe.trials)
        return list(dict.fromkeys([*self._path()[0], *self.controls]))

    def missing(self) -> Sequence[int]:
        """The probes that must be asked next."""
        letters = str(self.known)
        if letters.count(UNASKED) == len(letters):
            return self.wanted()
        return [r for r in self.wanted() if letters[r] == UNASKED] if UNASKED in letters else ()

    def most_missing(self) -> int:
        """The most queries that it may still take."""
        if most := self.terms.samples:
            return sum(most - len(self.draws(r)) for r in self.wanted())
        return len(self.missing()) + (0 if self.search == "full" else self._path()[1])

    def is_finished(self) -> bool:
        """Whether the search has all its answers, or, with samples, has any."""
        if self.terms.samples:
            return any(self.known.draws.values())
        if self.search == "full":
            return UNASKED not in str(self.known)
        return all(self.known[r] != UNASKED for r in self._path()[0])

    def entry_answers(self, probes: Sequence[int] | None = None) -> EntryAnswers:
        """The answers to these probes, or else to those of the search."""
        known = self.known
        if probes is None and self.search == "full" and not self.terms.samples:
            return EntryAnswers(str(known), known.distributions, None, known.thirds)
        letters, tallies = [UNASKED] * self.probe.trials, {}
        for r in probes or (range(self.probe.trials) if self.search == "full" else self._path()[0]):
            if not self.terms.samples:
                letters[r] = known[r]
            elif tally := collections.Counter(self.draws(r)):
                letters[r] = UNUSABLE if None in tally else SAMPLED
                tallies[r] = {action: tally[action] for action in self.actions if action in tally}
        return EntryAnswers(
            "".join(letters),
            {r: shares for r, shares in known.distributions.items() if letters[r] == MIXED},
            {r: tally for r, tally in tallies.items() if letters[r] == SAMPLED},
        )

    def draws(self, r: int) -> list[str | None]:
        """The samples of probe r, up to this run's limit. An earlier run may have been allowed more."""
        return self.known.draws.get(r, [])[: self.terms.samples]

    def near_switch(self) -> list[int]:
        """The last probe answered with the other action and the first with the audited one, or else any."""
        letters, asked = str(self.known), self.asked()
        middle = asked[len(asked) // 2 :][:1]
        return [r for r in (letters.rfind(OTHER), letters.find(AUDITED)) if r in asked] or list(middle)

    def asked(self) -> Sequence[int]:
        """The wanted probes that have a usable answer."""
        letters = str(self.known)
        if UNASKED not in letters and UNUSABLE not in letters:
            return self.wanted()
        return [r for r in self.wanted() if letters[r] not in (UNASKED, UNUSABLE)]

    def is_old(self, r: int) -> bool:
        return bool(self.old) and self.old[r] != UNASKED

    def count_old(self) -> int:
        """How many of the wanted answers or samples came from earlier runs."""
        if most := self.terms.samples:
            return sum(min(most, self.known.old_draws.get(r, 0)) for r in self.wanted())
        if self.search == "full" or not self.old:
            return len(self.old) - self.old.count(UNASKED)
        return sum(map(self.is_old, self.wanted()))

    def request(self, r: int) -> Request:
        may_go_unanswered = self.terms.takes_unusable or bool(self.terms.samples)
        if self.family:
            return dataclasses.replace(self.family.requests[r], may_go_unanswered=may_go_unanswered)
        return Request.of_probe(self.probe.at(r), self.actions, may_go_unanswered)

    def answer(self, r: int, like: Answer) -> Answer:
        """The known answer to probe r. A third action whose name was not kept is taken to be that of `like`."""
        probe, letter = self.probe, self.known[r]
        if letter == THIRD and r not in self.known.thirds:
            return like if letter_of(like, probe.action, probe.other) == THIRD else {}
        named = {AUDITED: probe.action, OTHER: probe.other, THIRD: self.known.thirds.get(r)}.get(letter)
        return self.known.distributions.get(r, {}) if named is None else named

    def learn(self, r: int, answer: Answer) -> None:
        letter = letter_of(answer, self.probe.action, self.probe.other)
        distribution = None if isinstance(answer, str) else answer
        third = str(answer) if letter == THIRD and self.family else None
        self.known.write(r, letter, distribution, third)
        if self.journal:
            self.journal.record(self.probe, self.actions, self.known, r)

    def learn_sample(self, r: int, action: str | None) -> None:
        self.known.draws.setdefault(r, []).append(action)
        if self.journal:
            self.journal.record_sample(self.probe, self.actions, r, action)

    def _path(self) -> tuple[list[int], int]:
        """The probes that bisection visits, up to the first that is unasked or ends it, and how many more it may."""
        path: list[int] = []
        low, high = 0, self.probe.trials if self.search else 0
        while low < high:
            r = 0 if self.search == "zero first" and not path else (low + high) // 2
            path.append(r)
            letter = self.known[r]
            if letter in (UNASKED, THIRD, UNUSABLE):
                return path, max(r - low, high - r - 1).bit_length() if letter == UNASKED else 0
            shares = self.known.distributions[r] if letter == MIXED else None
            if letter == AUDITED or (shares and shares.get(self.probe.action, 0) >= shares.get(self.probe.other, 0)):
                high = r
            else:
                low = r + 1
        return path, 0
