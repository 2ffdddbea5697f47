"""The lines of a journal: a header, and then one JSON object for each answer or run of answers.

Samples are many, so only a probe's first one in a run names it. That line gives it a number, which the others cite.
A line {"rechecked": …} counts the probes that a run asked again, and {"finished": true} ends a run that was whole.
"""

import contextlib
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any, Literal, NamedTuple

from ltlcert.agents.letters import MIXED, THIRD, Answers, Distribution
from ltlcert.agents.probe import BUILT_IN, Probe
from ltlcert.base.errors import InputError, Place
from ltlcert.base.numbers import whole_text
from ltlcert.base.options import MOST_TRIALS
from ltlcert.storage.damage import Damaged, require
from ltlcert.storage.decoding import decode

JOURNAL_FORMAT = 1
EXCHANGES_KIND = "journal of checks"

_NAMES = ("kind", "state", "action", "next", "other")
_LETTERS = re.compile("[abx]+|[~?]")

# The answers on each transition, under its probe for r = 0.
Recorded = dict[Probe, Answers]


class Header(NamedTuple):
    model: str
    agent: str
    trials: int


@dataclass(frozen=True)
class RecheckTally:
    """How many answered probes were asked again, and whether an answer `differs`."""

    rechecked: int = 0
    differs: bool = False

    def __add__(self, other: "RecheckTally") -> "RecheckTally":
        return RecheckTally(self.rechecked + other.rechecked, self.differs or other.differs)


class JournalContents(NamedTuple):
    """`size` counts the bytes of whole lines. What follows them is a write that was cut short."""

    header: Header | None
    recorded: Recorded
    size: int
    last_number: int
    recheck: RecheckTally


def header_line(header: Header) -> bytes:
    return record_line({"format": JOURNAL_FORMAT, "kind": "journal", **header._asdict()})


def finish_line(is_chat: bool) -> bytes:
    return record_line({"finished": True} | ({"chat": True} if is_chat else {}))


def has_content(line: bytes) -> bool:
    """False for a blank line, and for the one that ends a run."""
    return bool(line.strip()) and not (b'"finished"' in line and (parsed_line(line) or {}).get("finished"))


def answer_line(
    probe: Probe,
    actions: Sequence[str],
    r: int,
    letters: str,
    distribution: Distribution | None = None,
    third: str | None = None,
) -> bytes:
    record = _naming(probe, actions, r)
    record["answers"] = letters
    if distribution:
        record["distribution"] = {action: whole_text(share) for action, share in distribution.items()}
    return record_line(record if third is None else record | {"third": third})


def sample_line(number: int, action: str | None, named: tuple[Probe, Sequence[str], int] | None) -> bytes:
    return record_line((_naming(*named) if named else {}) | {"probe": number, "sample": action})


def _naming(probe: Probe, actions: Sequence[str], r: int) -> dict[str, Any]:
    record: dict[str, Any] = dict(zip(_NAMES, probe, strict=False), actions=actions, r=r)
    return record if probe.kind in BUILT_IN else record | {"members": probe.trials}


def kind_of(path: Path) -> object:
    """What the first line says that the file is."""
    with path.open("rb") as stream:
        return (parsed_line(stream.readline()) or {}).get("kind")


def read_journal(path: Path) -> JournalContents:
    header, size = None, 0
    reader = _Reader()
    for number, line in enumerate(finished_lines(path), 1):
        size += len(line)
        if header is None:
            header = _read_header(line, Place(str(path), number))
        elif has_content(line):
            try:
                reader.read(parsed_line(line), header.trials)
            except Damaged as damage:
                raise damaged_line(damage, path, number, "its answers will be asked again") from None
    return JournalContents(header, reader.recorded, size, reader.last_number, reader.recheck)


def damaged_line(damage: Damaged, path: Path, number: int, then: str) -> InputError:
    message = f"this line of the journal is damaged: {damage}"
    return InputError(message, Place(str(path), number), f"delete the line, and {then}")


def finished_lines(path: Path) -> Iterator[bytes]:
    """A journal's lines, without a last one that was cut short."""
    try:
        with path.open("rb") as stream:
            # An editor may drop the last line's end, or change them all to CR. Neither is a write that was cut short.
            yield from (line for line in stream if line.endswith(b"\n") or b"\r" in line or parsed_line(line))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from None


def read_distribution(shares: object) -> Distribution | None:
    """A distribution as it is stored, or None if this is not one."""
    with contextlib.suppress(Damaged):
        distribution: Distribution = decode(Distribution, shares)
        return distribution if is_distribution(distribution) else None
    return None


def is_distribution(shares: Distribution) -> bool:
    return sum(shares.values()) == 1 and all(shares.values())


def check_distribution(letters: str, shares: Distribution | None, *keys: str) -> None:
    if letters == MIXED:
        require(shares and is_distribution(shares), "expected positive shares that add up to 1", *keys)
    else:
        require(not shares, f"only the answer {MIXED} has one", *keys)


def record_line(record: Mapping[str, Any]) -> bytes:
    return json.dumps(record).encode() + b"\n"


def parsed_line(line: bytes) -> dict[str, Any] | None:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        return None
    return record if isinstance(record, dict) else None


@dataclass(frozen=True)
class _HeaderLine:
    kind: Literal["journal"]
    model: str
    agent: str
    trials: int


@dataclass(kw_only=True)
class _Naming:
    """Probe `r` of a family. One of a user's own has `members`."""

    kind: str
    state: str
    action: str
    next: str
    other: str
    r: int
    actions: tuple[str, ...] | None = None
    members: int | None = None


@dataclass(kw_only=True)
class _AnswerLine(_Naming):
    answers: str
    distribution: Mapping[str, Fraction] | None = None
    third: str | None = None


@dataclass
class _SampleLine:
    probe: int
    sample: str | None


def _read_header(line: bytes, place: Place) -> Header:
    record = parsed_line(line)
    if record and record.get("kind") == "journal" and record.get("format") != JOURNAL_FORMAT:
        raise InputError(f"this journal is not in format {JOURNAL_FORMAT}", place, "a newer ltlcert may read it")
    try:
        header = decode(_HeaderLine, record)
        require(1 <= header.trials <= MOST_TRIALS, f"expected 1 to {MOST_TRIALS:,}", "trials")
    except Damaged as damage:
        raise InputError(f"this is not the first line of a journal: {damage}", place) from None
    return Header(header.model, header.agent, header.trials)


class _Reader:
    def __init__(self) -> None:
        self.recorded: Recorded = {}
        self.last_number = 0
        self.recheck = RecheckTally()
        self._sampled: dict[int, tuple[list[str | None], list[str]]] = {}

    def read(self, record: dict[str, Any] | None, trials: int) -> None:
        """Take in one line, or raise `Damaged`."""
        if record and "rechecked" in record:
            self.recheck += decode(RecheckTally, record)
        elif record and "sample" in record:
            self._read_sample(
                decode(_SampleLine, record), decode(_Naming, record) if "kind" in record else None, trials
            )
        else:
            self._read_answers(decode(_AnswerLine, record), trials)

    def _read_answers(self, line: _AnswerLine, trials: int) -> None:
        answers, letters = self._answers_of(line, trials), line.answers
        require(_LETTERS.fullmatch(letters), "a letter stands for no answer", "answers")
        require(line.r + len(letters) <= (line.members or trials), "there are more than probes", "answers")
        check_distribution(letters, line.distribution, "distribution")
        if line.members:
            is_named = line.third in (line.actions or ())
            require((THIRD in letters) == is_named, f"expected the action that {THIRD} stands for", "third")
        answers.write(line.r, letters, line.distribution, line.third if line.members else None)

    def _read_sample(self, line: _SampleLine, naming: _Naming | None, trials: int) -> None:
        number, action = line.probe, line.sample
        self.last_number = max(self.last_number, number)
        if naming:
            answers = self._answers_of(naming, trials)
            if answers.offered is None:
                raise Damaged('the key "actions" is missing')
            self._sampled[number] = answers.draws.setdefault(naming.r, []), answers.offered
        # The line that named the probe may have been deleted, as damaged.
        if number in self._sampled:
            draws, offered = self._sampled[number]
            require(action is None or action in offered, "this action was not on offer", "sample")
            draws.append(None if action is None else offered[offered.index(action)])

    def _answers_of(self, line: _Naming, trials: int) -> Answers:
        """Those of the family that the line names."""
        is_own = line.members is not None
        require((line.kind in BUILT_IN) != is_own, 'it does not fit "members"', "kind")
        require(line.actions is not None or not is_own, 'the key "actions" is missing')
        size = trials if line.members is None else line.members
        require(line.r < size <= MOST_TRIALS, "there is no such probe", "r")
        probe = Probe(line.kind, line.state, line.action, line.next, line.other, size, 0)
        actions = None if line.actions is None else list(line.actions)
        if probe not in self.recorded or self.recorded[probe].offered != actions:
            self.recorded[probe] = Answers(size)
            self.recorded[probe].offered = actions
        return self.recorded[probe]
