"""An agent that repeats the answers in a journal or a certificate."""

import collections
import dataclasses
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from ltlcert.agents.agent import Agent, Answer, Key, Request, read_answer, unusable
from ltlcert.agents.letters import AUDITED, MIXED, OTHER, SAMPLED, THIRD, UNASKED, UNUSABLE, Answers, Tally
from ltlcert.agents.probe import Probe
from ltlcert.agents.recheck import NOT_RECHECKED
from ltlcert.agents.records import EXCHANGES_KIND, LOG_NAME, JournalContents, Recorded, read_journal
from ltlcert.audit.asking.numbering import OTHER_NUMBERS, copies_beside, may_be_renumbered
from ltlcert.audit.certificate.certificate import Certificate
from ltlcert.audit.certificate.reader import read_certificate
from ltlcert.audit.certificate.renaming import in_model, new_names
from ltlcert.audit.probes.controls import probe_kind
from ltlcert.base.arrays import ints
from ltlcert.base.errors import AgentError, InputError, Place, warn
from ltlcert.model.fingerprint import file_fingerprint, model_fingerprint
from ltlcert.model.model import Model
from ltlcert.storage.journal import kind_of

_ASKED = re.compile(f"[{AUDITED}{OTHER}{THIRD}{MIXED}]+|[{SAMPLED}{UNUSABLE}]")
_ONE_SWITCH = re.compile(f"{OTHER}*{AUDITED}*")
# Stands for the other action of an entry that does not list its state's actions.
_ANY = ""


class ReplayAgent(Agent):
    """It cannot be asked again, so it takes over its record's rechecks. With `owed_rechecks`, nothing passes."""

    is_fixed = True

    def __init__(self, path: Path, world: Model) -> None:
        self._path = path
        self._identity = f"replay {file_fingerprint(path)}"
        kind = kind_of(path)
        if kind == EXCHANGES_KIND:
            raise InputError("this is a journal of checks, which only the same check --out resumes", Place(str(path)))
        if kind == "journal":
            contents = read_journal(path)
            self._recorded, self.has_wavered = _in_world(path, contents, world), contents.recheck.differs
            self.owed_rechecks = _owed_in_journal(path, contents)
        else:
            certificate = read_certificate(path)
            if certificate.family is not None:
                raise InputError("a certificate lacks the goals of its family", Place(str(path)), "replay its journal")
            self._recorded, self.has_wavered = _answers_in(in_model(certificate, world)), not certificate.repeatable
            self.owed_rechecks = int(_lacks_rechecks(certificate))
        if self.owed_rechecks and not self.has_wavered:
            advice = "audit the agent itself, with the old --out folder and --resume"
            warn(f"{path} does not show that its audit finished asking again, so no entry passes; {advice}")

    def identity(self) -> str:
        return self._identity

    def can_answer(self, probe: Probe) -> bool:
        answers = self.recorded(probe)
        return answers[probe.r] != UNASKED or probe.r in answers.draws

    def recorded(self, probe: Probe) -> Answers:
        family = probe.at(0)
        return self._recorded.get(family) or self._recorded.get(family._replace(other=_ANY)) or Answers(probe.trials)

    def known_answers(self, probe: Probe) -> str | None:
        match = _ONE_SWITCH.fullmatch(str(self.recorded(probe)))
        return match[0] if match else None

    def stream(self, questions: Iterable[tuple[Key, Request]]) -> Iterator[tuple[Key, Answer]]:
        return ((key, self._answer(request)) for key, request in questions)

    def _answer(self, request: Request) -> Answer:
        probe = request.member.key if request.member else request.probe
        if probe is None or (request.member and probe.at(0) not in self._recorded):
            raise AgentError(
                f"{self._path} holds answers to the probes of its own audit only, and this is another goal"
            )
        answers = self.recorded(probe)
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


def _in_world(path: Path, contents: JournalContents, world: Model) -> Recorded:
    """The journal's answers under the world's numbers. Only the files beside it have the variables of its states."""
    model = contents.header and contents.header.model
    if not world.variables or model in (None, LOG_NAME, model_fingerprint(world)):
        return contents.recorded
    for copy in copies_beside(path):
        # A model's file does not keep the order of its actions, which the fingerprint depends on.
        if all(action in world.actions for action in copy.actions):
            places = ints([world.actions.index(action) for action in copy.actions])
            copy = dataclasses.replace(copy, actions=world.actions, row_action=places[copy.row_action])
        if model_fingerprint(copy) == model:
            names = new_names(copy.valuations(copy.states), world, "journal")
            return {
                probe._replace(state=names.get(probe.state, probe.state), next=names.get(probe.next, probe.next)): given
                for probe, given in contents.recorded.items()
            }
    if not may_be_renumbered(world):
        return contents.recorded
    message = f"this journal holds answers for another model, or for other numbers: {OTHER_NUMBERS}"
    raise InputError(message, Place(str(path)), "replay its certificate, or put the audit's model.json beside it")


def _owed_in_journal(path: Path, contents: JournalContents) -> int:
    """How many rechecks the journal's last run lacked. If it does not say, only a finished run surely had enough."""
    recheck = contents.recheck
    if recheck.needed is not None or path.read_bytes().rstrip().rpartition(b"\n")[2].startswith(b'{"finished": true'):
        return recheck.owed
    if not recheck.rechecked and any(str(answers).strip(UNASKED) for answers in contents.recorded.values()):
        advice = "only the certificate beside it can say whether they varied"
        warn(f"{path} has no rechecks, so its answers are taken to be repeatable; {advice}")
    return min(1, recheck.rechecked)


def _lacks_rechecks(certificate: Certificate) -> bool:
    """Whether an entry says so, or the audit was cut short with no pass to show that the rechecks were done."""
    is_cut_short = certificate.is_unfinished and not (certificate.counts["pass"] or certificate.samples)
    return is_cut_short or any(entry.reason == NOT_RECHECKED for entry in certificate.transitions)


def _answers_in(certificate: Certificate) -> Recorded:
    """The answers to the entries and to their controls, filed as a journal files them."""
    trials = certificate.trials
    recorded: Recorded = collections.defaultdict(lambda: Answers(trials))
    for entry in certificate.transitions:
        other = next((action for action in entry.actions or () if action != entry.action), _ANY)
        probe = Probe(certificate.kind_of(entry), entry.state, entry.action, entry.next, other, trials)
        answers = recorded[probe]
        answers.distributions.update(entry.distributions or {})
        for run in _ASKED.finditer(entry.answers or ""):
            _file(answers, run.start(), run[0], (entry.samples or {}).get(run.start()))
        for control in entry.controls or ():
            if control.answer != UNASKED:
                answers = recorded[probe._replace(kind=probe_kind(control.anchor), next=control.next)]
                answers.distributions.update({control.r: control.distribution} if control.distribution else {})
                _file(answers, control.r, control.answer, control.samples)
    return dict(recorded)


def _file(answers: Answers, r: int, letters: str, tally: Tally | None) -> None:
    """Note the letters from r on. An unusable answer may have been a single one or a sample, so it is filed as both."""
    if letters != SAMPLED:
        answers.write(r, letters)
    if letters in (SAMPLED, UNUSABLE):
        answers.draws[r] = list(collections.Counter(tally).elements()) or [None]
