"""Giving the independent checker what it cannot get alone: models in any format, logs, goal files and a live agent."""

import dataclasses
import functools
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

from ltlcert.agents.agent import Agent
from ltlcert.agents.opening import AgentLike, open_agent, read_model_or_log, split_spec
from ltlcert.agents.records import read_distribution
from ltlcert.audit.anchors.setting import Setting, read_setting
from ltlcert.audit.asking.inquiry import Inquiry, Terms
from ltlcert.audit.asking.sampling import drawn_from, repeated
from ltlcert.audit.asking.sweep import Sweep
from ltlcert.audit.certificate.about import read_about, unfinished_audit
from ltlcert.audit.certificate.certificate import Certificate
from ltlcert.audit.certificate.entry import answers_json, control_json
from ltlcert.audit.certificate.folder import CERTIFICATE_FILE
from ltlcert.audit.judging.finding import UNUSABLE_ANSWER, WITHOUT_CLAIM
from ltlcert.audit.probes.controls import Control
from ltlcert.audit.probes.family import family_name
from ltlcert.audit.probes.precondition import OBSTACLES
from ltlcert.audit.probes.subject import Subject
from ltlcert.base import progress
from ltlcert.base.arguments import checked
from ltlcert.base.errors import InputError, Place
from ltlcert.base.numbers import fraction, parse_number
from ltlcert.base.options import DEFAULT_TIMEOUT, Options
from ltlcert.base.results import Result
from ltlcert.formats.logs.log import StepLog, read_log
from ltlcert.formats.models import ReaderOptions
from ltlcert.model.model import Model
from ltlcert.model.sources.table import model_from_table
from ltlcert.storage.files import PathLike

Document = dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class Verification(Result):
    """On a pass, `account` says what was checked and what is trusted. On a failure, `reason` names the claim."""

    account: Sequence[str] = ()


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

    place = None
    try:
        if isinstance(certificate, Certificate):
            document = certificate.to_json()
        else:
            path = certificate_path(certificate)
            document, place = checker.read(path), Place(path)
        rules = {rule: isinstance(document, dict) and rule in document for rule in ("restart", "reset")}
        rules["restart"] &= not rules["reset"]
        setting: Setting | None = None
        if model is None:
            log = read_log(anchor) if isinstance(anchor, str | os.PathLike) else anchor
        else:
            setting = read_setting(model, options, anchor, **rules, warns_if_short=False)
            log = setting.log
        if probes is not None and isinstance(document, dict) and "family" not in document:
            raise InputError("this certificate has no family of a user's own, so --probes has nothing to prove", place)
        evidence = setting and setting.given.to_json(), log.counts if log else None
        again = _Repetition(document, setting, rules, agent, probes, timeout, briefing)
        ask, prove = None if agent is None else again.ask, again.prove if probes else None
        account = checker.verify(document, *evidence, ask, prove)
    except checker.Refused as fault:
        return Verification(verdict="fail", reason=str(fault))
    except checker.Uncheckable as fault:
        raise InputError(str(fault), place) from None
    return Verification(verdict="pass", account=account)


def certificate_path(source: PathLike) -> str:
    """A folder stands for its last audit."""
    if not os.path.isdir(source):
        return os.fspath(source)
    path = os.path.join(source, CERTIFICATE_FILE)
    if os.path.isfile(path) and read_about(Path(path)).outdated:
        raise unfinished_audit(source, path)
    return path


@dataclass(frozen=True)
class _Repetition:
    """An audit's questions and proofs, made again. Nothing is read of the `document` until the checker accepts it."""

    document: Document
    setting: Setting | None
    rules: Mapping[str, bool]
    agent: AgentLike | None
    probes: str | None
    timeout: float
    briefing: str | None

    def prove(self, _: list[Document]) -> Iterator[object]:
        assert self.probes
        for subject in self._subjects:
            flaw = None if subject.obstacle in OBSTACLES else subject.obstacle
            yield [family_name(self.probes), subject.family.bets.to_json()] if subject.family else flaw

    def ask(self, entries: list[Document]) -> Iterator[Document]:
        assert self.agent is not None
        document = self.document
        terms = Terms(document["trials"], _number(document["delta"]), document.get("search", "full"))
        terms = terms._replace(samples=document.get("samples"), takes_unusable="unusable" in document)
        renewal = self.setting.renewal if self.setting else self._world.renewal(**self.rules)
        # No claim rests on the answers of these.
        listed = [
            own._replace(obstacle=entry["reason"]) if entry.get("reason") in (*WITHOUT_CLAIM, UNUSABLE_ANSWER) else own
            for own, entry in zip(self._subjects, entries, strict=True)
        ]
        with open_agent(
            self.agent,
            self._world,
            timeout=self.timeout,
            briefing=self.briefing,
            renewal=renewal,
            options=Options(samples=terms.samples),
        ) as opened:
            yield from (_sampled_again if terms.samples else _asked_again)(listed, entries, opened, terms)

    @functools.cached_property
    def _world(self) -> Model:
        if self.setting:
            return self.setting.world
        assert self.agent is not None
        given = _stand_in(self.agent, self.document["transitions"])
        return given.renewed(given.renewal(**self.rules))

    @functools.cached_property
    def _subjects(self) -> list[Subject]:
        document = self.document
        listed = [_subject(entry, "tail" in document, self._world) for entry in document["transitions"]]
        if "family" not in document:
            return listed
        if self.probes is None:
            raise InputError(
                "the agent cannot be asked the family's goals without them", hint="give --probes and --model"
            )
        from ltlcert.audit.probes.goal_files import with_family

        return with_family(listed, self.probes, self._world, document["trials"], _number(document["delta"]))


def _asked_again(subjects: list[Subject], entries: list[Document], agent: Agent, terms: Terms) -> Iterator[Document]:
    def settled(now: Any, stored: object) -> Any:
        """The stored distribution, if the new one differs from it by noise alone."""
        old = read_distribution(stored)
        return old if now and old and agent.is_same(now, old) else now

    sweep = Sweep(subjects, agent, terms)
    sweep.ask()
    for subject, entry in zip(subjects, entries, strict=True):
        said, stored = sweep.said(subject), entry.get("distributions", {})
        mixed = {r: settled(now, stored.get(str(r))) for r, now in (said.distributions or {}).items()}
        controls = [
            control_json(dataclasses.replace(now, distribution=settled(now.distribution, old.get("distribution"))))
            for now, old in zip(sweep.answered(subject).controls, entry.get("controls", ()), strict=True)
        ]
        yield answers_json(said._replace(distributions=mixed)) | {"answers": said.letters, "controls": controls}


def _sampled_again(subjects: list[Subject], entries: list[Document], agent: Agent, terms: Terms) -> Iterator[Document]:
    """Each probe as often as it was. An unusable sample is left out."""
    wanted: dict[tuple[Inquiry, int], int] = {}
    inquiry_of = functools.cache(lambda probe, actions, family: Inquiry(probe, actions, "full", terms, None, family))

    def inquiries(subject: Subject) -> list[Inquiry]:
        controls = [inquiry_of(subject.control_probe(own), subject.actions, None) for own in subject.controls]
        return [inquiry_of(subject.probe(terms.trials), subject.actions, subject.family), *controls]

    for subject, entry in zip(subjects, entries, strict=True):
        if not subject.obstacle:
            own, *controls = inquiries(subject)
            wanted |= {(own, int(r)): sum(tally.values()) for r, tally in entry.get("samples", {}).items()}
            pairs = zip(controls, entry.get("controls", ()), strict=True)
            wanted |= {(own, old["r"]): sum(old["samples"].values()) for own, old in pairs if "samples" in old}
    answers = agent.stream(repeated(wanted))
    for (inquiry, r), answer in progress.track(answers, "sampling the agent", sum(wanted.values())):
        if (action := drawn_from(answer, inquiry, r)) is not None:
            inquiry.learn_sample(r, action)
    for subject in subjects:
        if subject.obstacle:
            yield {}
            continue
        own, *controls = inquiries(subject)
        now = [
            control_json(old.answered(its.said([old.r]))) for old, its in zip(subject.controls, controls, strict=True)
        ]
        said = own.said()
        yield answers_json(said) | {"answers": said.letters, "controls": now}


def _subject(entry: Document, is_tail: bool, world: Model) -> Subject:
    """Enough of an entry, which the checker has accepted, to ask its probes again."""
    anchor = entry["anchor"]
    return Subject(
        entry["state"],
        entry["action"],
        entry["next"],
        tuple(entry.get("actions") or world.actions_at(world.states.index(entry["state"], "state"))),
        _number(anchor) if isinstance(anchor, str) else (_number(anchor[0]), _number(anchor[1])),
        entry["reason"] if entry.get("reason") in OBSTACLES else None,
        probes="tail" if is_tail else "exact",
        controls=tuple(
            Control(own["against"], own["next"], _number(own["anchor"]), own["trials"], own["r"])
            for own in entry.get("controls", ())
        ),
    )


def _number(text: str) -> Fraction:
    return fraction(parse_number(text))


def _offers_alike(model: Model, entry: dict[str, Any]) -> bool:
    state = model.states.find(entry["state"])
    return state is not None and set(model.actions_at(state)) == set(entry.get("actions") or model.actions_at(state))


def _stand_in(agent: AgentLike, entries: list[dict[str, Any]]) -> Model:
    """A model with the right names, for when the true one is not given. No agent reads its probabilities."""
    kind, target = split_spec(agent) if isinstance(agent, str) else ("", "")
    own = read_model_or_log(target) if kind == "planner" else agent
    # A planner's model will do only if it offers what the world did.
    if isinstance(own, Model) and all(_offers_alike(own, entry) for entry in entries):
        return own
    if isinstance(own, Model | StepLog) or kind == "policy" or not all("actions" in entry for entry in entries):
        raise InputError("this agent cannot be asked again without the model", hint="give --model")
    offers = {own["next"]: entry["actions"] for entry in entries for own in (entry, *entry.get("controls", ()))}
    offers |= {entry["state"]: entry["actions"] for entry in entries}
    return model_from_table({state: {action: {state: 1} for action in actions} for state, actions in offers.items()})
