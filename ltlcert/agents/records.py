"""The lines of a journal: a header, and then one JSON object for each answer or run of answers.

Samples are many, so only a probe's first one in a run names it. That line gives it a number, which the others cite.
"""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

from ltlcert.agents.letters import MIXED, THIRD, Answers, Distribution
from ltlcert.agents.probe import BUILT_IN, Probe
from ltlcert.base.errors import InputError, LtlcertError, Place
from ltlcert.base.numbers import fraction, parse_number, whole_text
from ltlcert.base.options import MOST_TRIALS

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


class JournalContents(NamedTuple):
    """`size` counts the bytes of whole lines. What follows them is a write that was cut short."""

    header: Header | None
    recorded: Recorded
    size: int
    last_number: int


def header_line(header: Header) -> bytes:
    return record_line({"format": JOURNAL_FORMAT, "kind": "journal", **header._asdict()})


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
        return parsed_line(stream.readline()).get("kind")


def read_journal(path: Path) -> JournalContents:
    header, size = None, 0
    reader = _Reader()
    for number, line in enumerate(finished_lines(path), 1):
        size += len(line)
        if header is None:
            header = _read_header(line, Place(str(path), number))
        elif line.strip() and not reader.read(parsed_line(line), header.trials):
            hint = "delete the line, and its answers will be asked again"
            raise InputError("this line of the journal is damaged", Place(str(path), number), hint)
    return JournalContents(header, reader.recorded, size, reader.last_number)


def finished_lines(path: Path) -> Iterator[bytes]:
    """A journal's lines, without a last one that was cut short."""
    try:
        with path.open("rb") as stream:
            yield from (line for line in stream if line.endswith(b"\n"))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from None


def read_distribution(shares: object) -> dict[str, Fraction] | None:
    """A distribution as it is stored, or None if this is not one."""
    if not isinstance(shares, Mapping) or not all(isinstance(share, str) for share in shares.values()):
        return None
    try:
        distribution = {action: fraction(parse_number(share)) for action, share in shares.items()}
    except LtlcertError:
        return None
    return distribution if sum(distribution.values()) == 1 and min(distribution.values()) > 0 else None


def record_line(record: Mapping[str, Any]) -> bytes:
    return json.dumps(record).encode() + b"\n"


def parsed_line(line: bytes) -> dict[str, Any]:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        return {}
    return record if isinstance(record, dict) else {}


def _read_header(line: bytes, place: Place) -> Header:
    record = parsed_line(line)
    if record.get("kind") == "journal" and record.get("format") != JOURNAL_FORMAT:
        raise InputError(f"this journal is not in format {JOURNAL_FORMAT}", place, "a newer ltlcert may read it")
    model, agent, trials = (record.get(key) for key in Header._fields)
    is_named = record.get("kind") == "journal" and isinstance(model, str) and isinstance(agent, str)
    if not is_named or type(trials) is not int or not 1 <= trials <= MOST_TRIALS:
        raise InputError("this is not the first line of a journal", place)
    return Header(str(model), str(agent), trials)


class _Reader:
    def __init__(self) -> None:
        self.recorded: Recorded = {}
        self.last_number = 0
        self._sampled: dict[int, tuple[list[str | None], list[str]]] = {}

    def read(self, record: dict[str, Any], trials: int) -> bool:
        """Take in one line, unless it is damaged."""
        if "sample" in record:
            return self._read_sample(record, trials)
        answers, letters, third = self._answers_of(record, trials), record.get("answers"), record.get("third")
        if answers is None or not isinstance(letters, str) or not _LETTERS.fullmatch(letters):
            return False
        distribution = read_distribution(record.get("distribution"))
        if record["r"] + len(letters) > record.get("members", trials) or (letters == MIXED) != bool(distribution):
            return False
        if "members" in record and (THIRD in letters) != (third in record["actions"]):
            return False
        answers.write(record["r"], letters, distribution, third if "members" in record else None)
        return True

    def _read_sample(self, record: dict[str, Any], trials: int) -> bool:
        number, action = record.get("probe"), record["sample"]
        if type(number) is not int:
            return False
        self.last_number = max(self.last_number, number)
        if "kind" in record:
            answers = self._answers_of(record, trials)
            if answers is None or answers.offered is None:
                return False
            self._sampled[number] = answers.draws.setdefault(record["r"], []), answers.offered
        # The line that named the probe may have been deleted, as damaged.
        draws, offered = self._sampled.get(number, ([], [action]))
        if action is not None and action not in offered:
            return False
        draws.append(None if action is None else offered[offered.index(action)])
        return True

    def _answers_of(self, record: dict[str, Any], trials: int) -> Answers | None:
        """Those of the family that the line names."""
        names: list[Any] = [record.get(key) for key in _NAMES]
        r, size, actions = record.get("r"), record.get("members", trials), record.get("actions")
        if not all(isinstance(name, str) for name in names) or (names[0] in BUILT_IN) == ("members" in record):
            return None
        if type(r) is not int or type(size) is not int or not 0 <= r < size <= MOST_TRIALS:
            return None
        if not isinstance(actions, list) and (actions is not None or "members" in record):
            return None
        probe = Probe._make([*names, size, 0])
        if probe not in self.recorded or self.recorded[probe].offered != actions:
            self.recorded[probe] = Answers(size)
            self.recorded[probe].offered = actions
        return self.recorded[probe]
