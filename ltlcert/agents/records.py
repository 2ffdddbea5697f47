"""Reading the records of an audit's journal, which `audit/asking/journal.py` writes. There are three sorts:

{"kind": "exact", "state": …, "r": 2, "answers": "ba"}         the letters of the answers to probe r and the next
{"kind": "exact", "state": …, "r": 2, "probe": 7, "sample": …}  a sample; later ones give only the probe's number, 7
{"rechecked": 8, "differs": false, "needed": 29}               the tally of a recheck, and what a pass needs in all
"""

import re
from dataclasses import dataclass
from pathlib import Path

from ltlcert.agents.letters import MIXED, THIRD, Answers, Distribution
from ltlcert.agents.probe import BUILT_IN, Probe
from ltlcert.agents.recheck import RecheckTally
from ltlcert.base.options import MOST_TRIALS
from ltlcert.storage.damage import Damaged, reading, require
from ltlcert.storage.decoding import decode
from ltlcert.storage.journal import JournalRecord, read_header, read_records

AUDIT_KIND = "journal"
EXCHANGES_KIND = "journal of checks"
# What a journal calls any model that was estimated from a log.
LOG_NAME = "a log"

_LETTERS = re.compile("[abx]+|[~?]")

# The answers to each family of probes, under its probe for r = 0.
Recorded = dict[Probe, Answers]


@dataclass(frozen=True)
class AuditHeader:
    """What the answers belong to: the model's fingerprint, the agent's identity and the number of trials."""

    model: str
    agent: str
    trials: int

    def to_json(self) -> JournalRecord:
        return {"kind": AUDIT_KIND} | vars(self)


@dataclass(kw_only=True)
class _ProbeLine:
    """The keys that name a probe. Only a user's family has `members`, which is its size."""

    kind: str
    state: str
    action: str
    next: str
    other: str
    r: int
    actions: tuple[str, ...] | None = None
    members: int | None = None


@dataclass(kw_only=True)
class _AnswerLine(_ProbeLine):
    answers: str
    distribution: Distribution | None = None
    third: str | None = None


@dataclass
class _SampleLine:
    probe: int
    sample: str | None


class JournalContents:
    """The answers in an audit's journal. `last_number` is the highest number that it has given to a sampled probe."""

    def __init__(self, header: AuditHeader | None = None) -> None:
        self.header, self.recheck, self.last_number = header, RecheckTally(), 0
        self.recorded: Recorded = {}
        # By a probe's number: its samples, and the actions on offer.
        self._sampled: dict[int, tuple[list[str | None], list[str]]] = {}

    def read(self, record: JournalRecord) -> None:
        if "rechecked" in record:
            self.recheck += decode(RecheckTally, record)
        elif "sample" in record:
            self._read_sample(decode(_SampleLine, record), decode(_ProbeLine, record) if "kind" in record else None)
        else:
            self._read_answers(decode(_AnswerLine, record))

    def _read_answers(self, line: _AnswerLine) -> None:
        answers, letters = self._answers_of(line), line.answers
        require(_LETTERS.fullmatch(letters), "a letter stands for no answer", "answers")
        require(line.r + len(letters) <= answers.size, "there are more than probes", "answers")
        check_distribution(letters, line.distribution, "distribution")
        if line.members:
            is_named = line.third in (line.actions or ())
            require((THIRD in letters) == is_named, f"expected the action that {THIRD} stands for", "third")
        answers.write(line.r, letters, line.distribution, line.third if line.members else None)

    def _read_sample(self, line: _SampleLine, named: _ProbeLine | None) -> None:
        self.last_number = max(self.last_number, line.probe)
        if named:
            answers = self._answers_of(named)
            if answers.offered is None:
                raise Damaged('the key "actions" is missing')
            self._sampled[line.probe] = answers.draws.setdefault(named.r, []), answers.offered
        # The line that named the probe may have been deleted, as damaged.
        if line.probe in self._sampled:
            draws, offered = self._sampled[line.probe]
            require(line.sample is None or line.sample in offered, "this action was not on offer", "sample")
            draws.append(None if line.sample is None else offered[offered.index(line.sample)])

    def _answers_of(self, line: _ProbeLine) -> Answers:
        """The answers so far to the family that the line names. Those given to other actions are dropped."""
        assert self.header
        require((line.kind in BUILT_IN) == (line.members is None), 'it does not fit "members"', "kind")
        require(line.actions is not None or line.members is None, 'the key "actions" is missing')
        size = self.header.trials if line.members is None else line.members
        require(line.r < size <= MOST_TRIALS, "there is no such probe", "r")
        probe = Probe(line.kind, line.state, line.action, line.next, line.other, size)
        actions = None if line.actions is None else list(line.actions)
        if probe not in self.recorded or self.recorded[probe].offered != actions:
            self.recorded[probe] = Answers(size, actions)
        return self.recorded[probe]


def read_journal(path: Path) -> JournalContents:
    """The contents of an audit's journal. They have no header if there are no records."""
    if (header := read_header(path, AUDIT_KIND)) is None:
        return JournalContents()
    with reading(path):
        contents = JournalContents(decode(AuditHeader, header))
    read_records(path, contents.read)
    return contents


def check_distribution(letters: str, shares: Distribution | None, *keys: str) -> None:
    """Raise `Damaged` unless the letter ~ has a distribution, and any other letters have none."""
    if letters == MIXED:
        is_valid = shares and sum(shares.values()) == 1 and all(shares.values())
        require(is_valid, "expected positive shares that add up to 1", *keys)
    else:
        require(not shares, f"only the answer {MIXED} has one", *keys)
