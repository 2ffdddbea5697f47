"""Putting the probes to an agent: all of them, those that bisection needs, or each until its samples decide.

Questions go out in rounds that span all the transitions, so that an agent can work on many at once. Which probes an
entry rests on depends on the answers alone, never on their order or on what an earlier run happened to ask.
"""

import functools
import itertools
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction

from ltlcert.agents.agent import Agent
from ltlcert.agents.letters import UNASKED
from ltlcert.agents.probe import BUILT_IN, Probe
from ltlcert.agents.recheck import NOT_RECHECKED, VARYING, preferring, spread_over
from ltlcert.audit.asking.answers import EntryAnswers
from ltlcert.audit.asking.deducing import deduce
from ltlcert.audit.asking.inquiry import AuditTerms, Inquiry, Search
from ltlcert.audit.asking.sampling import Sampler
from ltlcert.audit.asking.session import Session
from ltlcert.audit.probes.controls import Control
from ltlcert.audit.probes.subject import Subject
from ltlcert.base import progress
from ltlcert.base.errors import AgentError, warn


class ProbeSweep:
    """Asks all that the subjects need. What is in the session's journal is not asked again, and new answers go in."""

    def __init__(
        self, subjects: Sequence[Subject], agent: Agent, terms: AuditTerms, session: Session | None = None
    ) -> None:
        self.subjects, self.terms = subjects, terms
        self._probed = [subject for subject in subjects if not subject.obstacle]
        self._agent, self._session = agent, session or Session(agent)
        self._journal = self._session.journal
        self._unasked = EntryAnswers(UNASKED * terms.trials)
        # Under a limit, every answer counts as a query, so none is deduced.
        self._is_limited = self._session.left is not None
        self._wanting_samples: set[Inquiry] = set()
        # Each family of probes is either deduced or has an inquiry, once the sweep has begun.
        self._deduced: dict[Probe, str] = {}
        self._inquiries: dict[Probe, Inquiry] = {}
        self._probes = [None if subject.obstacle else subject.probe(terms.trials) for subject in subjects]
        self._searched = dict(zip(filter(None, self._probes), self._probed, strict=True))
        # Every family with a subject that it serves. Those that only controls need come last.
        self._families = self._searched.copy()
        self._controls: dict[Probe, tuple[int, ...]] = {}
        for subject in [subject for subject in self._probed if subject.controls]:
            for control, family in subject.control_probes(terms.delta):
                if agent.can_answer(family.at(control.r)):
                    self._families.setdefault(family, subject)
                    self._controls[family] = tuple({*self._controls.get(family, ()), control.r})

    def most_queries(self) -> int:
        self._open(self._families)
        if self.terms.samples and not self._sampler().unfinished():
            return 0
        return sum(inquiry.most_missing() for inquiry in self._inquiries.values())

    def ask(self) -> None:
        if not (self.terms.samples or self._is_limited):
            self._deduce()
        if len(self._deduced) < len(self._families):
            self._open(itertools.filterfalse(self._deduced.__contains__, self._families))
        if self.terms.samples:
            self._wanting_samples = self._sampler().run()
        elif self._is_limited:
            self._ask_whole_entries()
        else:
            self._ask_rounds([inquiry for inquiry in self._inquiries.values() if UNASKED in str(inquiry.known)])

    def entry_answers(self, subject: Subject) -> EntryAnswers:
        return self._answers_to(None if subject.obstacle else subject.probe(self.terms.trials))

    def all_answers(self) -> Iterator[EntryAnswers]:
        """The `entry_answers` of each subject."""
        return map(self._answers_to, self._probes)

    def is_finished(self, subject: Subject) -> bool:
        return not self._is_limited or bool(subject.obstacle) or self._of(subject).is_finished()

    def is_cut_short(self, subject: Subject) -> bool:
        """Whether the limit on queries kept the subject from a control, or from more samples."""
        if not self._is_limited or subject.obstacle:
            return False
        if self.terms.samples:
            return self._of(subject) in self._wanting_samples
        return any(inquiry.known[control.r] == UNASKED for control, inquiry in self._controls_of(subject))

    def answered(self, subject: Subject) -> Subject:
        """The subject, with whatever is known of the answers to its controls."""
        if not subject.controls:
            return subject
        return subject.with_controls(tuple([self._answered(control, subject) for control in subject.controls]))

    @property
    def from_journal(self) -> int:
        """How many of the answers that the certificate rests on were asked by an earlier run."""
        return sum(inquiry.count_old() for inquiry in self._inquiries.values())

    def recheck(self) -> str | None:
        """Ask probes again, and return why single answers cannot be relied on, if so. Earlier runs' rechecks count."""
        if self.terms.samples:
            return None
        session, journal = self._session, self._journal
        chosen = [] if journal.recheck.differs else self._telling_probes(session.rechecks.asked)
        if chosen := chosen[: None if session.left is None else session.left + session.reserved]:
            try:
                journal.record_recheck(len(chosen), self._differs(chosen))
            except AgentError as error:
                if journal.recheck.owed:
                    raise
                warn(f"the agent could not be asked again, so the journal's answers stand unchecked: {error}")
        return VARYING if journal.recheck.differs else NOT_RECHECKED if journal.recheck.owed else None

    def _telling_probes(self, count: int) -> list[tuple[Inquiry, int]]:
        """The probes to ask again: half from the journal, then those next to a switch, where a change shows first."""
        if not count:
            return []
        answered = [inquiry for inquiry in self._inquiries.values() if inquiry.asked()]
        near = [(inquiry, r) for inquiry in answered for r in inquiry.near_switch()]
        old = [(inquiry, r) for inquiry, r in near if inquiry.is_old(r)]
        old = old or [(inquiry, r) for inquiry in answered if inquiry.old for r in inquiry.asked() if inquiry.is_old(r)]
        half, some = (count + 1) // 2, spread_over(answered, count)
        anywhere = [(inquiry, r) for inquiry in some for r in spread_over(inquiry.asked(), count)]
        return preferring([spread_over(old, half), spread_over(near, half), anywhere], count)

    def _differs(self, chosen: Sequence[tuple[Inquiry, int]]) -> bool:
        """Whether the agent now gives another answer to one of these probes."""
        again = self._agent.answers_anew([inquiry.request(r) for inquiry, r in chosen])
        differing = [
            inquiry.is_old(r)
            for (inquiry, r), answer in zip(chosen, again, strict=True)
            if not self._agent.is_same(answer, inquiry.answer(r, answer))
        ]
        self._agent.has_wavered = bool(differing)
        if differing and all(differing):
            warn("the agent no longer gives the journal's answers; if it has changed, --fresh asks everything anew")
        return bool(differing)

    def _sampler(self) -> Sampler:
        cases = ((subject, self._of(subject), self._controls_of(subject)) for subject in self._probed)
        return Sampler(cases, self._agent, self.terms, self._session)

    def _open(self, families: Iterable[Probe]) -> None:
        """Have an inquiry for just these families, in this order."""
        self._inquiries = {probe: self._inquiries.get(probe) or self._new_inquiry(probe) for probe in families}

    def _new_inquiry(self, probe: Probe) -> Inquiry:
        subject, terms = self._families[probe], self.terms
        search, family = (terms.search, subject.family) if probe in self._searched else (None, None)
        inquiry = Inquiry(probe, subject.actions, search, terms, self._journal, family)
        inquiry.controls = self._controls.get(probe, ())
        return inquiry

    def _answers_to(self, probe: Probe | None) -> EntryAnswers:
        if probe is None:
            return self._unasked
        letters = self._deduced.get(probe)
        return self._inquiries[probe].entry_answers() if letters is None else _as_searched(letters, self.terms.search)

    def _of(self, subject: Subject) -> Inquiry:
        return self._inquiries[subject.probe(self.terms.trials)]

    def _controls_of(self, subject: Subject) -> list[tuple[Control, Inquiry]]:
        needed = subject.control_probes(self.terms.delta)
        return [(control, self._inquiries[family]) for control, family in needed if family in self._inquiries]

    def _answered(self, control: Control, subject: Subject) -> Control:
        family = subject.control_probe(control)
        if (inquiry := self._inquiries.get(family)) and (self.terms.samples or inquiry.known[control.r] != UNASKED):
            return control.answered(inquiry.entry_answers([control.r]))
        letters = self._deduced.get(family)
        if letters is None and not (self._is_limited or self.terms.samples):
            letters = self._agent.known_answers(family)
        return control if letters is None else control.answered(EntryAnswers(letters))

    def _ask_whole_entries(self) -> None:
        """Spend the limited queries on as many entries as they are sure to finish, since half of one shows nothing."""
        groups = [[self._of(subject), *(pair[1] for pair in self._controls_of(subject))] for subject in self._probed]
        for turn in itertools.count():
            groups = [group for group in groups if any(inquiry.missing() for inquiry in group)]
            admitted: dict[Inquiry, None] = {}
            room = self._session.left or 0
            for group in groups:
                room -= sum(inquiry.most_missing() for inquiry in {*group} - admitted.keys())
                if room < 0:
                    break
                admitted |= dict.fromkeys(group)
            # A limit below one entry still gets somewhere, run after run.
            if not self._session.left or not groups or (turn and not admitted):
                return
            self._ask_rounds(list(admitted or dict.fromkeys(groups[0])))

    def _ask_rounds(self, unfinished: list[Inquiry]) -> None:
        for number in itertools.count(1):
            round_ = [(inquiry, missing) for inquiry in unfinished if (missing := inquiry.missing())]
            if not (total := self._session.spend(sum(len(missing) for _, missing in round_))):
                return
            task = "asking the agent" + f", round {number}" * (self.terms.search != "full")
            questions = (((inquiry, r), inquiry.request(r)) for inquiry, missing in round_ for r in missing)
            answers = self._agent.stream(itertools.islice(questions, total))
            for (inquiry, r), answer in progress.track(answers, task, total):
                inquiry.learn(r, answer)
            unfinished = [inquiry for inquiry, _ in round_]

    def _deduce(self) -> None:
        """Fill in the missing answers that follow without asking."""
        # Most need no inquiry, which would cost more than their answers.
        self._open(self._families if self._session.rechecks.asked else self._journal.kept(self._families))
        done = {probe for probe, inquiry in self._inquiries.items() if UNASKED not in str(inquiry.known)}
        wanting = [probe for probe in self._families if probe.kind in BUILT_IN and not (done and probe in done)]
        if (found := deduce(self._agent, wanting)) and self._journal.file:
            self._journal.record_all(
                (probe, self._families[probe].actions, letters) for probe, letters in found.items()
            )
        for probe in [probe for probe in self._inquiries if probe in found]:
            self._inquiries[probe].known.write(0, found.pop(probe))
        self._deduced = found


@functools.lru_cache(maxsize=4096)
def _as_searched(letters: str, search: Search) -> EntryAnswers:
    """Of the answers to all of a family's probes, those that the search would ask for."""
    trials = len(letters)
    inquiry = Inquiry(Probe("", "", "", "", "", trials), (), search, AuditTerms(trials, Fraction(0)), None)
    inquiry.known.write(0, letters)
    return inquiry.entry_answers()
