"""An agent that repeats the answers in a journal or a certificate."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from ltlcert.agents.agent import Agent, Answer, Key, Request, read_answer
from ltlcert.agents.fingerprint import file_fingerprint
from ltlcert.agents.letters import AUDITED, MIXED, OTHER, THIRD, UNASKED, Answers, Distribution
from ltlcert.agents.probe import Probe, ProbeKind
from ltlcert.agents.records import EXCHANGES_KIND, Recorded, kind_of, read_distribution, read_journal
from ltlcert.base.errors import AgentError, InputError, Place
from ltlcert.formats.text import read_json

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
        self._has_controls: bool | None
        self._recorded, self._has_controls = (
            (read_journal(path).recorded, None) if kind == "journal" else _read_certificate(path)
        )

    def identity(self) -> str:
        return self._identity

    def can_answer(self, probe: Probe) -> bool:
        return self._answers(probe)[probe.r] != UNASKED

    def lacks_controls(self, probes: Iterable[Probe]) -> bool:
        """A certificate says so itself, and keeps only the controls that its passes needed."""
        return super().lacks_controls(probes) if self._has_controls is None else not self._has_controls

    def known_answers(self, probe: Probe) -> str | None:
        match = _ONE_SWITCH.fullmatch(str(self._answers(probe)))
        return match[0] if match else None

    def stream(self, questions: Iterable[tuple[Key, Request]]) -> Iterator[tuple[Key, Answer]]:
        return ((key, self._answer(request)) for key, request in questions)

    def _answers(self, probe: Probe) -> Answers:
        family = probe.at(0)
        return self._recorded.get(family) or self._recorded.get(family._replace(other=_ANY)) or Answers(probe.trials)

    def _answer(self, request: Request) -> Answer:
        probe = request.probe
        if probe is None:
            raise AgentError(f"{self._path} holds answers to the built-in probes only, and this is another goal")
        answers = self._answers(probe)
        letter = answers[probe.r]
        thirds = [action for action in request.actions if action not in (probe.action, probe.other)]
        if letter in (AUDITED, OTHER):
            return probe.action if letter == AUDITED else probe.other
        if letter == MIXED:
            return read_answer(answers.distributions[probe.r], request)
        if letter == THIRD and thirds:
            return thirds[0]
        trials = {recorded.trials for recorded in self._recorded}
        hint = f"its answers are for {min(trials)} trials" if trials and probe.trials not in trials else None
        names = f"({probe.state}, {probe.action}, {probe.next})"
        raise AgentError(f"{self._path} has no answer to the {probe.kind} probe r = {probe.r} on {names}", hint=hint)


def _read_certificate(path: Path) -> tuple[Recorded, bool]:
    """The answers, and whether controls were asked."""
    document = read_json(path)
    entries = document.get("transitions") if isinstance(document, dict) else None
    if not isinstance(entries, list) or document.get("format") != 1:
        raise InputError("this is neither a journal nor a certificate in format 1", Place(str(path)))
    recorded: Recorded = {}
    controls = []
    for number, entry in enumerate(entries, 1):
        try:
            probe, answers = _read_entry(entry)
            recorded[probe] = answers
            controls += [_read_control(probe, control) for control in entry.get("controls", ())]
        except (LookupError, TypeError, ValueError, AttributeError):
            raise InputError(f"entry {number} of this certificate is damaged", Place(str(path))) from None
    for probe, r, letter, distribution in controls:
        if letter != UNASKED:
            recorded.setdefault(probe, Answers(probe.trials)).write(r, letter, distribution)
    return recorded, document.get("controls") is True


def _read_control(probe: Probe, control: Any) -> tuple[Probe, int, str, Distribution | None]:
    letter, distribution = control["answer"], read_distribution(control.get("distribution"))
    is_sound = re.fullmatch("[abx~-]", letter) and (letter == MIXED) == (distribution is not None)
    if not is_sound or not isinstance(control["next"], str) or control["r"] not in (0, probe.trials - 1):
        raise ValueError("not a control")
    return probe._replace(kind=_kind(control), next=control["next"]), int(control["r"]), letter, distribution


def _read_entry(entry: Any) -> tuple[Probe, Answers]:
    letters = entry["answers"]
    other = next((action for action in entry.get("actions", ()) if action != entry["action"]), _ANY)
    names = entry["state"], entry["action"], entry["next"], other
    if not re.fullmatch("[abx~-]+", letters) or not all(isinstance(name, str) for name in names):
        raise ValueError("not letters and names")
    answers = Answers(len(letters))
    answers.write(0, letters)
    for mixed in re.finditer(MIXED, letters):
        distribution = read_distribution(entry["distributions"][str(mixed.start())])
        if distribution is None:
            raise ValueError("not a distribution")
        answers.write(mixed.start(), MIXED, distribution)
    return Probe(_kind(entry), *names, len(letters)), answers


def _kind(record: Any) -> ProbeKind:
    return "tail" if record["anchor"] in ("0", "1") else "exact"
