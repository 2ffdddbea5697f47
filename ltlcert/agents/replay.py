"""An agent that repeats the answers in a journal or a certificate."""

import collections
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path

from ltlcert.agents.agent import Agent, Answer, Key, Request, read_answer, unusable
from ltlcert.agents.letters import (
    AUDITED,
    MIXED,
    OTHER,
    SAMPLED,
    THIRD,
    UNASKED,
    UNUSABLE,
    Answers,
    Distribution,
    Tally,
)
from ltlcert.agents.probe import Probe
from ltlcert.agents.records import EXCHANGES_KIND, Recorded, check_distribution, kind_of, read_journal
from ltlcert.base.errors import AgentError, InputError, Place
from ltlcert.base.numbers import Interval
from ltlcert.base.options import MOST_SAMPLES
from ltlcert.model.fingerprint import file_fingerprint
from ltlcert.storage.damage import reading, require, under
from ltlcert.storage.decoding import decode
from ltlcert.storage.text import read_json

_LETTERS = re.compile("[abx~#?-]+")
_ONE_SWITCH = re.compile(f"{OTHER}*{AUDITED}*")
# Stands for the other action of an entry that does not list its state's actions.
_ANY = ""


class ReplayAgent(Agent):
    is_fixed = True

    def __init__(self, path: Path) -> None:
        self._path = path
        self._identity = f"replay {file_fingerprint(path)}"
        kind = kind_of(path)
        if kind == EXCHANGES_KIND:
            raise InputError("this is a journal of checks, which only the same check --out resumes", Place(str(path)))
        if kind == "journal":
            contents = read_journal(path)
            self._recorded, self.has_wavered = contents.recorded, contents.recheck.differs
        else:
            self._recorded, certificate = _read_certificate(path)
            self.has_wavered = not certificate.repeatable

    def identity(self) -> str:
        return self._identity

    def can_answer(self, probe: Probe) -> bool:
        answers = self._answers(probe)
        return answers[probe.r] != UNASKED or probe.r in answers.draws

    def recorded(self, probe: Probe) -> Answers:
        return self._answers(probe)

    def known_answers(self, probe: Probe) -> str | None:
        match = _ONE_SWITCH.fullmatch(str(self._answers(probe)))
        return match[0] if match else None

    def stream(self, questions: Iterable[tuple[Key, Request]]) -> Iterator[tuple[Key, Answer]]:
        return ((key, self._answer(request)) for key, request in questions)

    def _answers(self, probe: Probe) -> Answers:
        family = probe.at(0)
        return self._recorded.get(family) or self._recorded.get(family._replace(other=_ANY)) or Answers(probe.trials)

    def _answer(self, request: Request) -> Answer:
        probe = request.member.key if request.member else request.probe
        if probe is None or (request.member and probe.at(0) not in self._recorded):
            raise AgentError(
                f"{self._path} holds answers to the probes of its own audit only, and this is another goal"
            )
        answers = self._answers(probe)
        letter = answers[probe.r]
        thirds = [action for action in request.actions if action not in (probe.action, probe.other)]
        if letter in (AUDITED, OTHER):
            return probe.action if letter == AUDITED else probe.other
        if letter == MIXED:
            return read_answer(answers.distributions[probe.r], request)
        if letter == THIRD and thirds:
            return answers.thirds.get(probe.r, thirds[0])
        names = f"({probe.state}, {probe.action}, {probe.next})"
        if letter == UNUSABLE or answers.draws.get(probe.r) == [None]:
            return unusable(request, AgentError(f"{self._path} has an unusable answer on {names}"))
        trials = {recorded.trials for recorded in self._recorded}
        if answers.draws:
            hint = "its answers are samples, so give --samples"
        elif trials and probe.trials not in trials:
            hint = f"its answers are for {min(trials)} trials"
        else:
            hint = "give the flags of its audit and the model.json beside it, or audit the agent itself with --resume"
        raise AgentError(f"{self._path} has no answer to the {probe.kind} probe r = {probe.r} on {names}", hint=hint)


@dataclass(frozen=True)
class _Control:
    next: str
    anchor: Fraction
    r: int
    answer: str
    distribution: Distribution | None = None
    samples: Tally | None = None


@dataclass(frozen=True)
class _Entry:
    """What a replay needs of a certificate's entry."""

    state: str
    action: str
    next: str
    anchor: Fraction | Interval
    answers: str
    actions: tuple[str, ...] = ()
    distributions: Mapping[int, Distribution] = field(default_factory=dict)
    samples: Mapping[int, Tally] = field(default_factory=dict)
    controls: tuple[_Control, ...] = ()


@dataclass(frozen=True)
class _Certificate:
    transitions: tuple[_Entry, ...]
    probes: str = "built-in"
    repeatable: bool = True


def _read_certificate(path: Path) -> tuple[Recorded, _Certificate]:
    document = read_json(path)
    entries = document.get("transitions") if isinstance(document, dict) else None
    if not isinstance(entries, list) or document.get("format") not in (1, 2):
        raise InputError("this is neither a journal nor a certificate in format 1 or 2", Place(str(path)))
    if document.get("family"):
        raise InputError("a certificate lacks the goals of its family", Place(str(path)), "replay its journal")
    recorded: Recorded = {}
    with reading(path):
        certificate = decode(_Certificate, document)
        for index, entry in enumerate(certificate.transitions):
            with under("transitions", index):
                _read_entry(entry, certificate.probes == "tail", recorded)
    return recorded, certificate


def _read_entry(entry: _Entry, is_tail: bool, recorded: Recorded) -> None:
    letters = entry.answers
    require(_LETTERS.fullmatch(letters), "a letter stands for no answer", "answers")
    other = next((action for action in entry.actions if action != entry.action), _ANY)
    probe = Probe("tail" if is_tail else _kind(entry), entry.state, entry.action, entry.next, other, len(letters))
    answers = recorded.setdefault(probe, Answers(len(letters)))
    for run in re.finditer("[abx]+|[~#?]", letters):
        r = run.start()
        check_distribution(run[0], entry.distributions.get(r), "distributions")
        _read_answer(answers, r, run[0], entry.distributions.get(r), entry.samples.get(r))
    for index, control in enumerate(entry.controls):
        with under("controls", index):
            require(len(control.answer) == 1 and _LETTERS.fullmatch(control.answer), "expected one letter", "answer")
            require(control.r in (0, len(letters) - 1), "expected the first probe or the last", "r")
            if control.answer != UNASKED:
                check_distribution(control.answer, control.distribution, "distribution")
                of_control = recorded.setdefault(
                    probe._replace(kind=_kind(control), next=control.next), Answers(len(letters))
                )
                _read_answer(of_control, control.r, control.answer, control.distribution, control.samples)


def _read_answer(answers: Answers, r: int, letters: str, shares: Distribution | None, tally: Tally | None) -> None:
    count = sum((tally or {}).values())
    require(count <= MOST_SAMPLES and (count or letters != SAMPLED), "these counts are impossible", "samples")
    if letters != SAMPLED:
        answers.write(r, letters, shares)
    if letters in (SAMPLED, UNUSABLE):
        answers.draws[r] = list(collections.Counter(tally).elements()) or [None]


def _kind(record: _Entry | _Control) -> str:
    return "tail" if record.anchor in (0, 1) else "exact"
