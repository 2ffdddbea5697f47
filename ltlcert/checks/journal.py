"""The records of the journal of `check --out`, which keeps every answer of a black box.

    {"of": …, "request": …, "before": 0, "answer": "push"}      an answer
    {"of": …, "episode": …, "before": 0, "answers": ["push"]}   a whole episode of an agent that may remember
    {"of": …, "wavered": true}                                  a recheck found that the agent's answers vary
    {"of": …, "void": true}                                     the agent has changed, so its earlier lines are void

"of" is a digest of the agent and the model. Requests and episodes are digests too, since a history can be long.
"before" counts how often the run had asked the same already, because a simulation needs a new answer each time.
"""

import collections
import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ltlcert.agents.agent import Answer
from ltlcert.agents.letters import MIXED
from ltlcert.agents.records import EXCHANGES_KIND, check_distribution
from ltlcert.base.options import Reuse
from ltlcert.storage.decoding import decode
from ltlcert.storage.journal import JournalFile, JournalRecord, advising_resume, open_journal, read_records

JOURNAL_FILE = "journal.checks.jsonl"

# The digest of a request or an episode, and how often it was asked before.
Occurrence = tuple[str, int]


@dataclass
class AgentRecords:
    """What earlier runs recorded of one agent in one model, and how often this run has `asked` each digest."""

    answers: dict[Occurrence, Answer] = field(default_factory=dict)
    episodes: dict[Occurrence, Sequence[Answer]] = field(default_factory=dict)
    has_wavered: bool = False
    asked: collections.Counter[str] = field(default_factory=collections.Counter)


@dataclass
class _AgentLine:
    of: str


@dataclass
class _RequestLine(_AgentLine):
    request: str
    before: int
    answer: Answer


@dataclass
class _EpisodeLine(_AgentLine):
    episode: str
    before: int
    answers: tuple[Answer, ...]


class CheckJournal:
    def __init__(self, file: JournalFile) -> None:
        self.file = file
        self.agents: dict[str, AgentRecords] = collections.defaultdict(AgentRecords)
        read_records(file.path, self._read)

    def _read(self, record: JournalRecord) -> None:
        if record.get("void") is True:
            self.agents.pop(decode(_AgentLine, record).of, None)
        elif record.get("wavered") is True:
            self.agents[decode(_AgentLine, record).of].has_wavered = True
        elif "episode" in record:
            played = decode(_EpisodeLine, record)
            answers = [_checked(answer, "answers") for answer in played.answers]
            self.agents[played.of].episodes[played.episode, played.before] = answers
        else:
            line = decode(_RequestLine, record)
            self.agents[line.of].answers[line.request, line.before] = _checked(line.answer, "answer")


@contextlib.contextmanager
def open_check_journal(folder: Path, reuse: Reuse, *, is_chat: bool) -> Iterator[CheckJournal]:
    """The folder's journal of checks. It is marked as finished if the block ends without an error."""
    with open_journal(folder / JOURNAL_FILE, {"kind": EXCHANGES_KIND}, reuse) as file, advising_resume(folder, reuse):
        yield CheckJournal(file)
        file.finish(is_chat=is_chat)


def _checked(answer: Answer, key: str) -> Answer:
    if answer and not isinstance(answer, str):
        check_distribution(MIXED, answer, key)
    return answer
