"""Putting the probes to an agent: all of them, or those that bisection needs.

Questions go out in rounds that span all the transitions, so that an agent can work on many at once. Which probes an
entry rests on depends on the answers alone, never on their order or on what an earlier run happened to ask.
"""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from typing import Literal

from ltlcert.agents import Agent, Answer, Probe, Request
from ltlcert.agents.letters import AUDITED, MIXED, OTHER, THIRD, UNASKED, Answers, Distribution, letter_of
from ltlcert.agents.recheck import AT_RANDOM, ask_again, preferring, spread_over
from ltlcert.audit.controls import Control, needed
from ltlcert.audit.journal import Journal
from ltlcert.audit.subject import Subject
from ltlcert.base import progress
from ltlcert.base.errors import warn

Search = Literal["full", "bisect"]


class _Inquiry:
    """The probes on one transition, and the answers so far. Without a `search`, only its `controls` are asked."""

    __slots__ = ("actions", "controls", "known", "old", "probe", "search")

    def __init__(self, probe: Probe, actions: tuple[str, ...], search: Search | None, journal: Journal | None) -> None:
        self.probe, self.actions, self.search = probe, actions, search
        self.known = journal.answers(probe, actions) if journal else Answers(probe.trials)
        # The letters that came from the journal, or nothing.
        self.old = str(self.known) if journal and str(self.known).strip(UNASKED) else ""
        self.controls: tuple[int, ...] = ()

    def wanted(self) -> Sequence[int]:
        """The probes that the certificate rests on, as far as the answers tell yet."""
        if self.search == "full":
            return range(self.probe.trials)
        return list(dict.fromkeys([*(self._path() if self.search else ()), *self.controls]))

    def missing(self) -> Sequence[int]:
        """The probes that must be asked next."""
        letters = str(self.known)
        if letters.count(UNASKED) == len(letters):
            return self.wanted()
        return [r for r in self.wanted() if letters[r] == UNASKED] if UNASKED in letters else ()

    def used(self) -> Answers:
        if self.search == "full":
            return self.known
        used = Answers(self.probe.trials)
        for r in self._path():
            used.write(r, self.known[r], self.known.distributions.get(r))
        return used

    def near_switch(self) -> list[int]:
        """The last probe answered with the other action and the first with the audited one, or else any."""
        letters, wanted = str(self.known), self.wanted()
        return [r for r in (letters.rfind(OTHER), letters.find(AUDITED)) if r in wanted] or [wanted[len(wanted) // 2]]

    def is_old(self, r: int) -> bool:
        return bool(self.old) and self.old[r] != UNASKED

    def request(self, r: int) -> Request:
        return Request.of_probe(self.probe.at(r), self.actions)

    def read(self, answer: Answer) -> tuple[str, Distribution | None]:
        return letter_of(answer, self.probe.action, self.probe.other), None if isinstance(answer, str) else answer

    def _path(self) -> list[int]:
        """The probes that bisection visits, up to the first that is unasked or that fails the entry outright."""
        path = []
        low, high = 0, self.probe.trials
        while low < high:
            r = (low + high) // 2
            path.append(r)
            letter = self.known[r]
            if letter in (UNASKED, THIRD):
                break
            if letter == AUDITED or (letter == MIXED and _favours_audited(self.known.distributions[r], self.probe)):
                high = r
            else:
                low = r + 1
        return path


def control_probes(
    subjects: Iterable[Subject], trials: int, delta: Fraction
) -> Iterator[tuple[Probe, tuple[str, ...]]]:
    """The controls that have to be asked, each with its state's actions. A row's may come more than once."""
    for subject in subjects:
        for control in needed(subject.controls, subject.anchor, delta) if subject.controls else ():
            if control.rules_out_constant(delta):
                yield control.probe(subject.probe(trials)).at(control.r), subject.actions


class Sweep:
    """Asks all that the subjects need. What is in the journal is not asked again, and new answers go into it."""

    def __init__(
        self,
        subjects: Sequence[Subject],
        agent: Agent,
        trials: int,
        delta: Fraction,
        search: Search,
        journal: Journal | None = None,
    ) -> None:
        self._agent, self._trials, self._journal = agent, trials, journal
        self._inquiries: dict[Probe, _Inquiry] = {}
        for subject in subjects:
            if not subject.obstacle:
                probe = subject.probe(trials)
                self._inquiries[probe] = _Inquiry(probe, subject.actions, search, journal)
        for probe, actions in control_probes(subjects, trials, delta):
            if not agent.can_answer(probe):
                continue
            family = probe.at(0)
            if family not in self._inquiries:
                self._inquiries[family] = _Inquiry(family, actions, None, journal)
            inquiry = self._inquiries[family]
            inquiry.controls = tuple({*inquiry.controls, probe.r})
        self._ask(search)

    def answers(self, subject: Subject) -> Answers:
        return Answers(self._trials) if subject.obstacle else self._inquiries[subject.probe(self._trials)].used()

    def answered(self, subject: Subject) -> Subject:
        """The subject, with whatever is known of the answers to its controls."""
        if not subject.controls:
            return subject
        return subject._replace(controls=tuple([self._answered(control, subject) for control in subject.controls]))

    @property
    def from_journal(self) -> int:
        """How many of the answers that the certificate rests on were asked by an earlier run."""
        old = (inquiry for inquiry in self._inquiries.values() if inquiry.old)
        return sum(
            len(own.old) - own.old.count(UNASKED) if own.search == "full" else sum(map(own.is_old, own.wanted()))
            for own in old
        )

    def is_repeatable(self, count: int) -> bool:
        """Ask `count` probes again, and warn if an answer differs.

        A change in the agent shows first at a switch point. The journal's answers get at least half of the count.
        """
        if self._agent.is_fixed or not count:
            return True
        near = [(inquiry, r) for inquiry in self._inquiries.values() for r in inquiry.near_switch()]
        old = [(inquiry, r) for inquiry, r in near if inquiry.is_old(r)]
        old = old or [(own, r) for own in self._inquiries.values() if own.old for r in own.wanted() if own.is_old(r)]
        others = self._all_asked() if len(near) < count else []
        chosen = preferring([spread_over(old, (count + 1) // 2), near, others], count)
        again = ask_again(self._agent, [inquiry.request(r) for inquiry, r in chosen])
        differing = [
            inquiry.is_old(r)
            for (inquiry, r), answer in zip(chosen, again, strict=False)
            if inquiry.read(answer) != (inquiry.known[r], inquiry.known.distributions.get(r))
        ]
        if differing:
            changed = "it has changed since the journal was written, or answers at random; --fresh asks everything anew"
            cause = changed if all(differing) else AT_RANDOM
            warn(f"asked {len(again)} probes again, the agent answered {len(differing)} otherwise; {cause}")
        return not differing

    def _all_asked(self) -> list[tuple[_Inquiry, int]]:
        return [(inquiry, r) for inquiry in self._inquiries.values() for r in inquiry.wanted()]

    def _answered(self, control: Control, subject: Subject) -> Control:
        family = control.probe(subject.probe(self._trials))
        if (inquiry := self._inquiries.get(family)) and inquiry.known[control.r] != UNASKED:
            return control.answered(inquiry.known[control.r], inquiry.known.distributions.get(control.r))
        letters = self._agent.known_answers(family)
        return control if letters is None else control.answered(letters[control.r], None)

    def _ask(self, search: Search) -> None:
        listed = progress.track(self._inquiries.values(), "preparing probes", len(self._inquiries))
        deduced = [inquiry for inquiry in listed if self._deduce(inquiry)]
        if self._journal:
            self._journal.record_all((own.probe, own.actions, str(own.known)) for own in deduced)
        unfinished = [inquiry for inquiry in self._inquiries.values() if UNASKED in str(inquiry.known)]
        for number in itertools.count(1):
            round_ = [(inquiry, missing) for inquiry in unfinished if (missing := inquiry.missing())]
            if not round_:
                return
            task = "asking the agent" + f", round {number} of {self._trials.bit_length()}" * (search == "bisect")
            questions = (((inquiry, r), inquiry.request(r)) for inquiry, missing in round_ for r in missing)
            total = sum(len(missing) for _, missing in round_)
            for (inquiry, r), answer in progress.track(self._agent.stream(questions), task, total):
                self._learn(inquiry, r, *inquiry.read(answer))
            unfinished = [inquiry for inquiry, _ in round_]

    def _deduce(self, inquiry: _Inquiry) -> bool:
        """Fill in the missing answers if they follow without asking, as a planner's do, and say whether."""
        if UNASKED not in str(inquiry.known):
            return False
        letters = self._agent.known_answers(inquiry.probe)
        if letters is not None:
            inquiry.known.write(0, letters)
        return letters is not None

    def _learn(self, inquiry: _Inquiry, r: int, letters: str, distribution: Distribution | None) -> None:
        inquiry.known.write(r, letters, distribution)
        if self._journal:
            self._journal.record(inquiry.probe, inquiry.actions, r, letters, distribution)


def _favours_audited(distribution: Distribution, probe: Probe) -> bool:
    return distribution.get(probe.action, 0) >= distribution.get(probe.other, 0)
