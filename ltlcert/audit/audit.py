"""One audit of some subjects: what is asked, and the entries that result."""

import dataclasses
import functools
from collections.abc import Hashable, Iterator, Sequence
from fractions import Fraction

from ltlcert.agents.agent import Agent
from ltlcert.agents.letters import UNASKED
from ltlcert.agents.recheck import VARYING, RecheckPlan
from ltlcert.audit.anchors.anchor import anchored
from ltlcert.audit.anchors.confidence import confidence_set
from ltlcert.audit.asking.inquiry import AuditTerms
from ltlcert.audit.asking.session import Session
from ltlcert.audit.asking.sweep import ProbeSweep
from ltlcert.audit.certificate.entry import Entry
from ltlcert.audit.judging.finding import FEW_SAMPLES, GUESSED, SHORT_LOG, UNFINISHED, UNUSABLE_ANSWER
from ltlcert.audit.judging.judge import checked_terms, judge
from ltlcert.audit.judging.risk import halved, risk_of_a_count
from ltlcert.audit.probes.controls import OPEN_CONTROL, UNASKED_CONTROL, row_chances, warn_of_uncontrolled
from ltlcert.audit.probes.subject import Subject, select, with_controls
from ltlcert.base import progress
from ltlcert.base.errors import LimitError, warn
from ltlcert.base.numbers import exact, fraction, short_text
from ltlcert.base.options import Options
from ltlcert.base.showing import counted
from ltlcert.formats.logs.log import log_behind
from ltlcert.model.model import Model, Transition

MOST_LETTERS = 1_000_000_000
# Beyond this, a binomial tail at a given p has too many digits.
MOST_TAIL_TRIALS = 10_000

_WANTING_QUERIES = FEW_SAMPLES, OPEN_CONTROL, UNASKED_CONTROL


class Audit(ProbeSweep):
    """A sweep whose answers are judged. `risk` is shared by all samples."""

    def __init__(
        self, subjects: Sequence[Subject], session: Session, terms: AuditTerms, *, controls: bool, risk: Fraction
    ) -> None:
        check_size(len(subjects), terms.trials, has_tails=bool(terms.samples))
        if guessed := session.guessed_rows:
            subjects = [_as_guess(x) if x[:2] in guessed and not x.obstacle else x for x in subjects]
        if terms.samples:
            terms = terms._replace(alpha=risk_of_a_count(risk, subjects, terms.trials, bool(controls)))
            _warn_if_none_can_pass(terms)
        super().__init__(subjects, session.agent, terms, session)

    def entries(self) -> list[Entry]:
        self.ask()
        entries = list(progress.track(self._judge_all(), "judging", len(self.subjects)))
        passed = [entry.controls for entry in entries if entry.controls and entry.verdict == "pass"]
        if uncontrolled := sum(any(control.answer == UNASKED for control in controls) for controls in passed):
            warn_of_uncontrolled(uncontrolled)
        if unanswered := [entry.reason for entry in entries].count(UNASKED_CONTROL):
            warn(
                f"the agent's file has no answer to a control probe, which leaves {counted(unanswered, 'transition')}"
                " unknown; audit the agent itself, whose journal --resume completes, or give --no-controls, under"
                " which a constant answer can pass"
            )
        return entries

    def _judge_all(self) -> Iterator[Entry]:
        """The entry of each subject. Of those that differ only in the states that they name, one is judged."""
        prototypes: dict[Hashable, Entry] = {}
        may_share = not (self.terms.samples or self._is_limited)
        for subject, given in zip(self.subjects, self.all_answers(), strict=True):
            state, action, successor, actions, anchor, obstacle, hits, visits, controls, probes = subject
            # Subjects share their anchors, and an address hashes far faster than a fraction.
            key: Hashable = action, actions, id(anchor), obstacle, hits, visits, probes, given.letters
            is_plain = may_share and not given.distributions and isinstance(probes, str)
            if controls and is_plain:
                controls = self.answered(subject).controls
                key = key, *[(c.against, c.anchor.as_integer_ratio(), c.trials, c.answer) for c in controls]
                is_plain = not any(control.distribution for control in controls)
            if not is_plain:
                yield self.judged(subject)
            elif (prototype := prototypes.get(key)) is None:
                yield prototypes.setdefault(key, self.judged(subject))
            else:
                yield prototype.in_row(state, successor, controls) if controls else prototype.between(state, successor)

    def judged(self, subject: Subject) -> Entry:
        terms, answered, given = self.terms, self.answered(subject), self.entry_answers(subject)
        entry = judge(answered, given, terms.delta, terms.alpha, is_finished=self.is_finished(subject))
        is_open = entry.reason in _WANTING_QUERIES or (terms.samples and entry.reason == SHORT_LOG)
        return entry.undecided(UNFINISHED) if is_open and self.is_cut_short(subject) else entry


def _as_guess(subject: Subject) -> Subject:
    """A recovered model's guess was made from the true one, so a planner's answers there show nothing."""
    return subject._replace(obstacle=GUESSED, controls=(), probes="exact" if subject.family else subject.probes)


def doubted(entry: Entry, doubt: str | None) -> Entry:
    """The entry, given what the recheck found. If answers vary, a wrong one is no proof of failure either."""
    rests_on_answers = entry.queries and entry.reason not in (UNFINISHED, UNUSABLE_ANSWER)
    if doubt and (entry.verdict == "pass" or (doubt == VARYING and rests_on_answers)):
        return entry.undecided(doubt)
    return entry


def audit_transitions(
    model: Model, agent: Agent, transitions: Sequence[Transition], trials: int, delta: Fraction, options: Options
) -> list[Entry]:
    """One entry for each transition, from the agent's answers to every built-in probe on it."""
    tolerance, subjects = checked_terms(trials, delta), subjects_for_check(model, transitions, options)
    if options.controls:
        subjects = with_controls(subjects, functools.partial(row_chances, model), model, trials)
    return audit_for_check(model, agent, subjects, trials, tolerance, options)


def subjects_for_check(model: Model, transitions: Sequence[Transition], options: Options) -> list[Subject]:
    """The subjects of a check. The model of a log has only frequencies, so its anchors come from its counts."""
    subjects, log = select(model, transitions), log_behind(model)
    return anchored(subjects, log, _risk(model, options) / len(subjects)) if log and subjects else subjects


def _risk(model: Model, options: Options) -> Fraction:
    return halved(fraction(exact(options.confidence)), bool(model.logged_visits and options.samples))


def audit_for_check(
    model: Model, agent: Agent, subjects: Sequence[Subject], trials: int, delta: Fraction, options: Options
) -> list[Entry]:
    session = Session(agent, RecheckPlan.of(options.recheck, options.repeatable, delta, options.confidence))
    terms = AuditTerms(trials, delta, samples=options.samples)
    audit = Audit(subjects, session, terms, controls=options.controls, risk=_risk(model, options))
    entries, doubt = audit.entries(), audit.recheck()
    entries = [doubted(entry, doubt) for entry in entries]
    return [dataclasses.replace(entry, repeatable=False) for entry in entries] if doubt == VARYING else entries


def check_size(transitions: int, trials: int, *, has_tails: bool) -> None:
    if transitions * trials > MOST_LETTERS:
        message = f"{transitions:,} transitions at {trials:,} trials are over the limit of {MOST_LETTERS:,} probes"
        raise LimitError(message, hint="name fewer with --transition")
    if has_tails and trials > MOST_TAIL_TRIALS:
        raise LimitError(f"this is over the limit of {MOST_TAIL_TRIALS:,} trials for tail probes, as for samples")


def _warn_if_none_can_pass(terms: AuditTerms) -> None:
    assert terms.samples and terms.alpha
    if not terms.delta:
        warn("at delta 0 no number of samples gives a pass, so they can only show failures")
    elif confidence_set(terms.samples, terms.samples, terms.alpha)[0] < 1 - terms.delta:
        count = f"{terms.samples:,} samples of a probe are"
        warn(f"at delta {short_text(terms.delta)}, {count} too few for a pass even if all are right")
