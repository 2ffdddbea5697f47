"""Giving the independent checker what it cannot get alone: models in any format, logs, goal files and a live agent."""

import contextlib
import functools
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from ltlcert.agents.agent import Agent
from ltlcert.agents.letters import UNASKED, Tally
from ltlcert.audit.anchors.confidence import confidence_set
from ltlcert.audit.anchors.setting import read_setting
from ltlcert.audit.asking.inquiry import AuditTerms, Inquiry
from ltlcert.audit.asking.opening import AgentLike, open_agent, read_model_or_log, split_spec
from ltlcert.audit.asking.sampling import drawn_from, repeated
from ltlcert.audit.asking.sweep import ProbeSweep
from ltlcert.audit.certificate.certificate import Certificate
from ltlcert.audit.certificate.entry import Entry
from ltlcert.audit.certificate.reader import decode_certificate, find_certificate
from ltlcert.audit.judging.finding import UNUSABLE_ANSWER, WITHOUT_CLAIM, is_refusal
from ltlcert.audit.probes.family import family_name
from ltlcert.audit.probes.precondition import OBSTACLES
from ltlcert.audit.probes.subject import Subject
from ltlcert.base import progress
from ltlcert.base.arguments import checked
from ltlcert.base.collecting import seldom_collecting
from ltlcert.base.errors import InputError, Place
from ltlcert.base.options import DEFAULT_TIMEOUT, Options
from ltlcert.base.results import Result
from ltlcert.formats.logs.log import StepLog, read_log
from ltlcert.formats.models import ReaderOptions
from ltlcert.model.model import Model
from ltlcert.model.sources.table import model_from_table
from ltlcert.model.variables import Valuation
from ltlcert.policies.fitting import numbered_as
from ltlcert.storage.damage import Damaged
from ltlcert.storage.decoding import decode
from ltlcert.storage.files import PathLike

# The chance that an unchanged agent is refused when it is sampled again.
_RETEST_RISK = Fraction(1, 10**6)


@dataclass(frozen=True, kw_only=True)
class Verification(Result):
    """On a pass, `account` says what was checked and what is trusted. On a failure, `reason` names the claim."""

    account: Sequence[str] = ()


@dataclass(frozen=True)
class _Valuations:
    valuations: Mapping[str, Valuation]


@checked
def verify_certificate(
    certificate: Certificate | PathLike,
    *,
    model: Model | StepLog | PathLike | None = None,
    options: ReaderOptions | None = None,
    anchor: StepLog | PathLike | None = None,
    agent: AgentLike | None = None,
    probes: str | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    briefing: str | None = None,
) -> Verification:
    """Check a certificate, its file, or the folder that holds it. The keywords are the flags of `ltlcert verify`."""
    from ltlcert import verify as checker

    if options and model is None:
        raise InputError("--with sets an option of --model, and there is none")
    if probes is not None and model is None:
        raise InputError("--probes proves the family again in a model", hint="give --model")
    path, place = "", None
    if not isinstance(certificate, Certificate):
        path = os.fspath(find_certificate(certificate)[0] if os.path.isdir(certificate) else certificate)

    @functools.cache
    def accepted() -> tuple[Certificate, Model, list[Subject]]:
        """The certificate, once the checker has accepted it, with its world and what is needed to ask it again."""
        stored = certificate if isinstance(certificate, Certificate) else decode_certificate(document, path)
        if probes is not None and stored.family is None:
            raise InputError("this certificate has no family of a user's own, so --probes has nothing to prove", place)
        given = setting.given if setting else _stand_in(agent, stored)
        world = setting.world if setting else given.renewed(given.renewal(**renewal))
        return stored, world, _subjects(stored, world, probes)

    def prove() -> Iterator[object]:
        for subject in accepted()[2]:
            flaw = None if _is_obstacle(subject.obstacle) else subject.obstacle
            yield [family_name(probes or ""), subject.family.bets.to_json()] if subject.family else flaw

    def ask() -> Iterator[bool]:
        assert agent is not None
        stored, world, subjects = accepted()
        starts, sampling = setting.renewal if setting else world.renewal(**renewal), Options(samples=stored.samples)
        terms = AuditTerms(
            stored.trials, stored.delta, stored.search, stored.samples, takes_unusable=stored.has_unusable
        )
        with open_agent(agent, world, timeout=timeout, briefing=briefing, renewal=starts, options=sampling) as opened:
            yield from (_sampled_again if stored.samples else _asked_again)(subjects, stored.transitions, opened, terms)

    try:
        with seldom_collecting if agent is None else contextlib.nullcontext():
            # Asking or proving again decodes the document, which must then be plain JSON.
            read = checker.read_to_verify if agent is None and probes is None else checker.read
            document = certificate.to_json() if isinstance(certificate, Certificate) else read(path)
            place = Place(path) if path else None
            renewal = {rule: isinstance(document, dict) and document.get(rule) is True for rule in ("restart", "reset")}
            renewal["restart"] &= not renewal["reset"]
            source = None if model is None else read_model_or_log(model, options=options)
            if source is None:
                setting, log = None, read_log(anchor) if isinstance(anchor, str | os.PathLike) else anchor
            else:
                setting = read_setting(
                    _as_asked(source, document), None, anchor, **renewal, warns_if_short=False, journal=None
                )
                log = setting.log
            # The checker gets the model with its own numbers, and matches the states itself.
            given = source if isinstance(source, Model) else setting and setting.given
            counts = None if log is None else log.counts if setting else _as_counted(log, document)
            again = None if agent is None else ask, None if probes is None else prove
            account = checker.verify(document, given and given.to_json(), counts, *again)
            # Otherwise the collector would search the whole document as soon as it may.
            document = None
    except checker.Refused as fault:
        return Verification(verdict="fail", reason=str(fault))
    except checker.Uncheckable as fault:
        raise InputError(str(fault), place) from None
    return Verification(verdict="pass", account=account)


def _as_counted(log: StepLog, document: Any) -> Mapping[tuple[str, str], Mapping[str, int]]:
    """The log's counts, without the resets of which the certificate counts none, as where its model has no resets."""
    from ltlcert.verify import named

    endings, unused = log.endings, set()
    # The checker says what is wrong with a document of another shape.
    with contextlib.suppress(LookupError, TypeError):
        entries = map(named, document["transitions"])
        unused = {names[:2] for names, entry in entries if names[0] in endings and entry["visits"] == 0}
    return {row: seen for row, seen in log.counts.items() if row not in unused}


def _as_asked(source: Model | StepLog, document: object) -> Model | StepLog:
    """The model with the certificate's numbers for its states, which are those that the agent was asked with."""
    if isinstance(source, Model) and isinstance(document, dict):
        with contextlib.suppress(Damaged):
            return numbered_as(source, decode(_Valuations, document).valuations)
    return source


def _subjects(certificate: Certificate, world: Model, probes: str | None) -> list[Subject]:
    """The entries without their answers. A user's family is proved anew, from the file that `probes` names."""

    def subject(entry: Entry) -> Subject:
        actions = entry.actions or world.actions_at(world.states.index(entry.state, "state"))
        obstacle = entry.reason if _is_obstacle(entry.reason) else None
        controls, kind = tuple(control.unasked() for control in entry.controls or ()), certificate.kind_of(entry)
        return Subject(*entry.transition, actions, entry.anchor, obstacle, controls=controls, probes=kind)

    subjects = list(map(subject, certificate.transitions))
    if certificate.family is None:
        return subjects
    if probes is None:
        raise InputError("the agent cannot be asked the family's goals without them", hint="give --probes and --model")
    from ltlcert.audit.probes.goal_files import with_family

    return with_family(subjects, probes, world, certificate.trials, certificate.delta)


def _is_obstacle(reason: str | None) -> bool:
    return reason in OBSTACLES or is_refusal(reason)


def _makes_claim(entry: Entry) -> bool:
    return bool(entry.queries) and entry.reason not in (*WITHOUT_CLAIM, UNUSABLE_ANSWER)


def _asked_again(subjects: list[Subject], entries: Sequence[Entry], agent: Agent, terms: AuditTerms) -> Iterator[bool]:
    """For each entry, whether the agent gives the same answers. Distributions may differ by the agent's noise."""
    pairs = list(zip(subjects, entries, strict=True))
    sweep = ProbeSweep([subject for subject, entry in pairs if _makes_claim(entry)], agent, terms)
    sweep.ask()

    def is_repeated(subject: Subject, entry: Entry) -> bool:
        now = sweep.entry_answers(subject)
        same = [now.letters == entry.answers, (now.thirds or None) == entry.thirds]
        for r, shares in (entry.distributions or {}).items():
            same.append(agent.is_same(shares, (now.distributions or {}).get(r, {})))
        for old, new in zip(entry.controls or (), sweep.answered(subject).controls, strict=True):
            if old.answer != UNASKED:
                same += [old.answer == new.answer, agent.is_same(old.distribution or {}, new.distribution or {})]
        return all(same)

    return (not _makes_claim(entry) or is_repeated(subject, entry) for subject, entry in pairs)


def _sampled_again(
    subjects: list[Subject], entries: Sequence[Entry], agent: Agent, terms: AuditTerms
) -> Iterator[bool]:
    """For each entry, whether as many new samples differ from its own by no more than chance could make them."""
    inquiry_of = functools.cache(lambda probe, actions, family: Inquiry(probe, actions, "full", terms, None, family))
    risk = _RETEST_RISK / (2 * sum(len(entry.actions or "a") * (len(entry.answers or "") + 2) for entry in entries))

    def tallies(subject: Subject, entry: Entry) -> Iterator[tuple[tuple[Inquiry, int], Tally]]:
        for r, tally in (entry.samples or {}).items():
            yield (inquiry_of(subject.probe(terms.trials), subject.actions, subject.family), r), tally
        for control in entry.controls or ():
            if control.samples:
                yield (inquiry_of(subject.control_probe(control), subject.actions, None), control.r), control.samples

    def fits(inquiry: Inquiry, r: int, old: Tally) -> bool:
        new, total = inquiry.draws(r), sum(old.values())
        before = [confidence_set(old.get(action, 0), total, risk) for action in inquiry.actions]
        now = [confidence_set(new.count(action), len(new), risk) for action in inquiry.actions]
        return bool(new) and all(x[0] <= y[1] and y[0] <= x[1] for x, y in zip(before, now, strict=True))

    stored = [list(tallies(*pair)) if _makes_claim(pair[1]) else [] for pair in zip(subjects, entries, strict=True)]
    wanted = {question: sum(tally.values()) for listed in stored for question, tally in listed}
    answers = agent.stream(repeated(wanted))
    for (inquiry, r), answer in progress.track(answers, "sampling the agent", sum(wanted.values())):
        # An unusable sample is left out.
        if (action := drawn_from(answer, inquiry, r)) is not None:
            inquiry.learn_sample(r, action)
    return (all(fits(*question, tally) for question, tally in listed) for listed in stored)


def _stand_in(agent: AgentLike | None, certificate: Certificate) -> Model:
    """A model with the right names, for when the true one is not given. No agent reads its probabilities."""
    kind, target = split_spec(agent) if isinstance(agent, str) else ("", "")
    belief = read_model_or_log(target) if kind == "planner" else agent
    belief = numbered_as(belief, certificate.valuations or {}) if isinstance(belief, Model) else belief
    entries = certificate.transitions
    # A planner's model will do only if it offers what the world did.
    if isinstance(belief, Model) and all(_offers_alike(belief, entry) for entry in entries):
        return belief
    if isinstance(belief, Model | StepLog) or kind == "policy" or not all(entry.actions for entry in entries):
        raise InputError("this agent cannot be asked again without the model", hint="give --model")
    offers = {state: entry.actions for entry in entries for state in entry.named_states()}
    offers |= {entry.state: entry.actions for entry in entries}
    return model_from_table({state: {x: {state: 1} for x in actions or ()} for state, actions in offers.items()})


def _offers_alike(model: Model, entry: Entry) -> bool:
    state = model.states.find(entry.state)
    return state is not None and (not entry.actions or set(model.actions_at(state)) == set(entry.actions))
