"""The journal of a simulator's checks, which keeps what each batch of episodes came to.

    {"of": …, "start": 25, "samples": [["1", "1", "1", false, 19], …], "failures": […], "truncated": 0, …}

"of" is a digest of the simulator, the agent and the question. Each sample is followed by how often it occurred.
A first batch makes the earlier lines of its digest void.
"""

import collections
import contextlib
import itertools
from collections.abc import Iterable, Iterator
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
    checksum: int = 0


class EpisodeJournal:
    def __init__(self, file: JournalFile) -> None:
        self._file = file
        self._batches: dict[str, dict[range, Batch]] = collections.defaultdict(dict)
        read_records(file.path, self._read)

    def first_batches(self, digest: str, wanted: Iterable[range]) -> list[Batch]:
        kept = self._batches[digest]
        return [kept[numbers] for numbers in itertools.takewhile(kept.__contains__, wanted)]

    def add(self, digest: str, numbers: range, batch: Batch) -> None:
        """A batch that came from the journal is not written again."""
        if self._batches[digest].get(numbers) is batch:
            return
        counted = collections.Counter(batch.samples).items()
        samples = tuple([(repr(x.low), repr(x.high), repr(x.seen), x.is_cut_off, count) for x, count in counted])
        line = _Line(
            digest, numbers.start, samples, tuple(batch.failures), batch.truncated, batch.terminated, batch.checksum
        )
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
        batch = Batch(samples, list(line.failures), line.truncated, line.terminated, line.checksum)
        if not line.start:
            self._batches[line.of].clear()
        self._batches[line.of][range(line.start, line.start + len(samples))] = batch


@contextlib.contextmanager
def open_episode_journal(folder: Path, reuse: Reuse, *, is_chat: bool) -> Iterator[EpisodeJournal]:
    """It is marked as finished if the block ends without an error."""
    header = {"kind": "journal of episodes"}
    with open_journal(folder / JOURNAL_FILE, header, reuse) as file, advising_resume(folder, reuse):
        yield EpisodeJournal(file)
        file.finish(is_chat=is_chat)
