"""The journal of a simulator's checks, which keeps what each batch of episodes came to.

    {"of": …, "start": 25, "samples": [["1", "1", "1", false, 19], …], "failures": […], "truncated": 0, "terminated": 0}

"of" is a digest of the simulator, the agent and the question. Each sample is followed by how often it occurred.
"""

import collections
import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ltlcert.audit.behaviour.episodes.episode import Batch
from ltlcert.audit.behaviour.tally import LARGEST_BATCH, Sample
from ltlcert.base.options import Reuse
from ltlcert.checks.consistency import check_history
from ltlcert.storage.damage import Damaged, require
from ltlcert.storage.decoding import decode
from ltlcert.storage.journal import JournalFile, JournalRecord, advising_resume, open_journal, read_records

JOURNAL_FILE = "journal.episodes.jsonl"


@dataclass
class _Line:
    of: str
    start: int
    samples: tuple[tuple[str, str, str, bool, int], ...]
    failures: tuple[tuple[tuple[str, ...], int], ...]
    truncated: int
    terminated: int


class EpisodeJournal:
    def __init__(self, file: JournalFile) -> None:
        self._file = file
        self._batches: dict[tuple[str, range], Batch] = {}
        read_records(file.path, self._read)

    def find(self, digest: str, numbers: range) -> Batch | None:
        return self._batches.get((digest, numbers))

    def add(self, digest: str, numbers: range, batch: Batch) -> None:
        counted = collections.Counter(batch.samples).items()
        samples = tuple([(repr(x.low), repr(x.high), repr(x.seen), x.is_cut_off, count) for x, count in counted])
        line = _Line(digest, numbers.start, samples, tuple(batch.failures), batch.truncated, batch.terminated)
        self._file.add(vars(line))

    def _read(self, record: JournalRecord) -> None:
        line, samples = decode(_Line, record), list[Sample]()
        for low, high, seen, is_cut_off, count in line.samples:
            try:
                sample = Sample(float(low), float(high), float(seen), is_cut_off)
            except ValueError:
                raise Damaged("expected numbers", "samples") from None
            require(sample.low <= sample.high and count <= LARGEST_BATCH, "no batch has these", "samples")
            samples += [sample] * count
        for trace, _ in line.failures:
            check_history(trace, "failures")
        batch = Batch(samples, list(line.failures), line.truncated, line.terminated)
        self._batches[line.of, range(line.start, line.start + len(samples))] = batch


@contextlib.contextmanager
def open_episode_journal(folder: Path, reuse: Reuse, *, is_chat: bool) -> Iterator[EpisodeJournal]:
    """It is marked as finished if the block ends without an error."""
    header = {"kind": "journal of episodes"}
    with open_journal(folder / JOURNAL_FILE, header, reuse) as file, advising_resume(folder, reuse):
        yield EpisodeJournal(file)
        file.finish(is_chat=is_chat)
