"""Putting the probes to an agent: all of them, or those that bisection needs.

Questions go out in rounds that span all the transitions, so that an agent can work on many at once. Which probes an
entry rests on depends on the answers alone, never on their order or on what an earlier run happened to ask.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

from ltlcert.agents import Agent, Probe, Request
from ltlcert.agents.letters import AUDITED, MIXED, OTHER, THIRD, UNASKED, Answers, Distribution, letter_of
from ltlcert.audit.journal import Journal
from ltlcert.audit.subject import Subject
from ltlcert.base import progress

Search = Literal["full", "bisect"]


class _Inquiry:
    """The probes on one transition, and the answers so far."""

    __slots__ = ("actions", "known", "probe")

    def __init__(self, subject: Subject, trials: int, journal: Journal | None) -> None:
        self.probe = subject.probe(trials)
        self.actions = subject.actions
        self.known = journal.answers(self.probe, self.actions) if journal else Answers(trials)

    def missing(self, search: Search) -> Sequence[int]:
        """The probes that must be asked next."""
        if search == "bisect":
            return [r for r in self._path()[-1:] if self.known[r] == UNASKED]
        letters = str(self.known)
        if letters.count(UNASKED) == len(letters):
            return range(len(letters))
        return [r for r, letter in enumerate(letters) if letter == UNASKED] if UNASKED in letters else ()

    def used(self, search: Search) -> Answers:
        if search == "full":
            return self.known
        used = Answers(self.probe.trials)
        for r in self._path():
            used.write(r, self.known[r], self.known.distributions.get(r))
        return used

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


def sweep(
    subjects: Sequence[Subject], agent: Agent, trials: int, search: Search, journal: Journal | None = None
) -> Iterator[Answers]:
    """The answers for each subject. Those that are in the journal are not asked again, and new ones go into it."""
    inquiries = [None if subject.obstacle else _Inquiry(subject, trials, journal) for subject in subjects]
    unfinished = [
        inquiry
        for inquiry in progress.track(inquiries, "preparing probes", len(inquiries))
        if inquiry and not _deduce(inquiry, agent, journal)
    ]
    asked = 0
    while round_ := [(inquiry, missing) for inquiry in unfinished if (missing := inquiry.missing(search))]:
        total = sum(len(missing) for _, missing in round_)
        asked += 1
        task = "asking the agent" if search == "full" else f"asking the agent, round {asked} of {trials.bit_length()}"
        for (inquiry, r), answer in progress.track(agent.stream(_questions(round_)), task, total):
            letter = letter_of(answer, inquiry.probe.action, inquiry.probe.other)
            distribution = None if isinstance(answer, str) else answer
            inquiry.known.write(r, letter, distribution)
            if journal:
                journal.record(inquiry.probe, inquiry.actions, r, letter, distribution)
        unfinished = [inquiry for inquiry, _ in round_]
    return (inquiry.used(search) if inquiry else Answers(trials) for inquiry in inquiries)


def _deduce(inquiry: _Inquiry, agent: Agent, journal: Journal | None) -> bool:
    """Whether all the answers are known without asking, as a planner's usually are."""
    if UNASKED not in str(inquiry.known):
        return True
    switch = agent.switch_point(inquiry.probe)
    if switch is None:
        return False
    letters = OTHER * switch + AUDITED * (inquiry.probe.trials - switch)
    inquiry.known.write(0, letters)
    if journal:
        journal.record(inquiry.probe, inquiry.actions, 0, letters)
    return True


def _questions(round_: Iterable[tuple[_Inquiry, Sequence[int]]]) -> Iterator[tuple[tuple[_Inquiry, int], Request]]:
    for inquiry, missing in round_:
        for r in missing:
            yield (inquiry, r), Request.of_probe(inquiry.probe.at(r), inquiry.actions)


def _favours_audited(distribution: Distribution, probe: Probe) -> bool:
    return distribution.get(probe.action, 0) >= distribution.get(probe.other, 0)
