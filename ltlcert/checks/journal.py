"""The journal of `check --out`: every answer of an agent that may cost money, kept as it comes.

An answer is filed under the agent and the model, the request, and how often that request has been asked in the run,
because a simulation needs a new answer each time. A request is stored as a digest, since its history can be long.

An agent that may remember cannot take up an episode halfway, so its episodes are filed whole, each as it ends.
"""

import collections
import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ltlcert.agents.agent import Answer
from ltlcert.agents.letters import Distribution
from ltlcert.agents.records import (
    EXCHANGES_KIND,
    JOURNAL_FORMAT,
    damaged_line,
    finished_lines,
    has_content,
    is_distribution,
    parsed_line,
    record_line,
)
from ltlcert.audit.asking.journal_file import JournalFile, advising, open_journal_file
from ltlcert.base.errors import InputError, Place
from ltlcert.base.options import Reuse
from ltlcert.storage.damage import Damaged, require
from ltlcert.storage.decoding import decode

JOURNAL_FILE = "journal.checks.jsonl"

_HEADER = {"format": JOURNAL_FORMAT, "kind": EXCHANGES_KIND}
_NO_DISTRIBUTION = "expected positive shares that add up to 1"

# The digest of a request or an episode, and how often it was asked before.
Asking = tuple[str, int]


@dataclass
class _Exchange:
    """An empty distribution is an unusable answer."""

    of: str
    request: str
    before: int
    answer: str | Distribution


@dataclass
class _Played:
    """The answers of a whole episode."""

    of: str
    episode: str
    before: int
    answers: tuple[str | Distribution, ...]


@dataclass
class _Remark:
    """With the key "void", the agent's earlier answers are outdated. With "wavered", a recheck found it to vary."""

    of: str


class CheckJournal:
    def __init__(self, path: Path, file: JournalFile) -> None:
        self._file, self.folder = file, path.parent
        self.answers: dict[str, dict[Asking, Answer]] = collections.defaultdict(dict)
        self.episodes: dict[str, dict[Asking, Sequence[Answer]]] = collections.defaultdict(dict)
        self.wavered: set[str] = set()
        self.asked: dict[str, collections.Counter[str]] = collections.defaultdict(collections.Counter)
        size = 0
        for number, line in enumerate(finished_lines(path), 1):
            size += len(line)
            if number == 1 and parsed_line(line) != _HEADER:
                hint = "--fresh sets it aside"
                raise InputError("this is no journal of checks in format 1", Place(str(path), 1), hint)
            if number > 1 and has_content(line):
                try:
                    self._read(parsed_line(line))
                except Damaged as damage:
                    raise damaged_line(damage, path, number, "its answer will be asked again") from None
        file.keep(size)
        if not size:
            file.add(record_line(_HEADER))

    def _read(self, record: dict[str, Any] | None) -> None:
        if record and record.get("void") is True:
            self.forget(decode(_Remark, record).of)
        elif record and record.get("wavered") is True:
            self.wavered.add(decode(_Remark, record).of)
        elif record and "episode" in record:
            played = decode(_Played, record)
            require(all(map(_is_answer, played.answers)), _NO_DISTRIBUTION, "answers")
            self.episodes[played.of][played.episode, played.before] = played.answers
        else:
            line = decode(_Exchange, record)
            require(_is_answer(line.answer), _NO_DISTRIBUTION, "answer")
            self.answers[line.of][line.request, line.before] = line.answer

    def add(self, owner: str, **keys: object) -> None:
        self._file.add(record_line({"of": owner, **keys}))

    def forget(self, owner: str) -> None:
        self.answers[owner].clear()
        self.episodes[owner].clear()
        self.wavered.discard(owner)


@contextlib.contextmanager
def open_check_journal(folder: Path, reuse: Reuse, *, is_chat: bool) -> Iterator[CheckJournal]:
    """It is marked as finished if the block ends without an error."""
    with open_journal_file(folder / JOURNAL_FILE, reuse) as file, advising(folder, reuse):
        yield CheckJournal(folder / JOURNAL_FILE, file)
        file.finish(is_chat=is_chat)


def _is_answer(answer: Answer) -> bool:
    return isinstance(answer, str) or not answer or is_distribution(answer)
