"""The steps that an audit draws from a simulator. Its journal of steps has a record for each batch of them."""

import collections
import contextlib
import json
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from ltlcert.audit.anchors.setting import Setting
from ltlcert.audit.certificate.folder import STEPS_JOURNAL_FILE
from ltlcert.base.errors import InputError, warn
from ltlcert.base.options import Reuse
from ltlcert.formats.logs.log import StepLog, log_of_counts
from ltlcert.formats.logs.log_order import Episodes, Step
from ltlcert.model.fingerprint import fingerprint
from ltlcert.storage.damage import require
from ltlcert.storage.decoding import decode
from ltlcert.storage.journal import JournalFile, JournalRecord, open_journal, read_header, read_records

_KIND = "journal of steps"
# If the log and the simulator are one world, an entry shows this much evidence once in a billion times at most.
_CONCLUSIVE = math.log(1e9)


@dataclass
class _StepsLine:
    steps: tuple[tuple[str, str, str, int], ...]


class SimulatorSteps:
    """A log that grows by a simulator's steps. `counts` has all the steps, and `drawn` only the simulator's `total`."""

    def __init__(self, log: StepLog, file: JournalFile | None) -> None:
        self.counts = {row: dict(seen) for row, seen in log.counts.items()}
        self.drawn: collections.Counter[Step] = collections.Counter()
        self.total, self._given, self._file = 0, log, file
        if file:
            read_records(file.path, self._read)

    def add(self, steps: Iterable[Step]) -> None:
        """Count the steps and write them to the journal. If the simulator breaks, those before that are kept."""
        batch: collections.Counter[Step] = collections.Counter()
        try:
            batch.update(steps)
        finally:
            if self._file and batch:
                self._file.add({"steps": [[*step, count] for step, count in batch.items()]})
        for step, count in batch.items():
            self._count(step, count)

    def _read(self, record: JournalRecord) -> None:
        for state, action, successor, count in decode(_StepsLine, record).steps:
            require(count, "a step is counted 0 times", "steps")
            self._count((state, action, successor), count)

    def _count(self, step: Step, count: int) -> None:
        seen = self.counts.setdefault(step[:2], {})
        seen[step[2]] = seen.get(step[2], 0) + count
        self.drawn[step] += count
        self.total += count

    def log(self) -> StepLog:
        steps = {(*row, successor): n for row, seen in self.counts.items() for successor, n in seen.items()}
        return log_of_counts(steps, self._given.episodes and Episodes({}, self._given.episodes.starts, {}))

    def check_same_world(self) -> None:
        """Refuse a simulator whose frequencies contradict the log's. An anchor from both would hold for neither."""
        for row, old in self._given.counts.items():
            visits, all_visits = sum(old.values()), sum(self.counts[row].values())
            for successor, all_hits in self.counts[row].items() if all_visits > visits else ():
                hits = old.get(successor, 0)
                if _evidence_of_difference((hits, visits), (all_hits - hits, all_visits - visits)) > _CONCLUSIVE:
                    counts = f"{hits:,} of {visits:,} visits in the log, and {all_hits - hits:,} of "
                    counts += f"{all_visits - visits:,} in the simulator"
                    hint = "they are not the same world, or its states are not Markov; check --with and --key"
                    raise InputError(f"({', '.join(row)}, {successor}) has {counts}", hint=hint)


def _evidence_of_difference(*parts: tuple[int, int]) -> float:
    """The log of the likelihood ratio of a uniformly drawn p for each part against the best single one."""
    hits, visits = map(sum, zip(*parts, strict=True))
    apart = sum(math.lgamma(k + 1) + math.lgamma(n - k + 1) - math.lgamma(n + 2) for k, n in parts)
    return apart - sum(count * math.log(count / visits) for count in (hits, visits - hits) if count)


@contextlib.contextmanager
def open_steps(setting: Setting, simulator: str, folder: Path | None, reuse: Reuse) -> Iterator[SimulatorSteps]:
    """The setting's log, ready to grow. With a folder, its steps are journalled, and --resume adds the old ones."""
    log = setting.log
    assert log is not None
    if folder is None:
        yield SimulatorSteps(log, None)
        return
    path = folder / STEPS_JOURNAL_FILE
    counted = sorted([*row, *pair] for row, seen in log.counts.items() for pair in seen.items())
    header = {"kind": _KIND, "simulator": simulator, "log": fingerprint(json.dumps(counted).encode())}
    # Another log may hold these very steps, and none may count twice.
    if reuse.resume and path.exists() and read_header(path, _KIND) not in (None, header):
        warn("the steps that were drawn before belong to another log or simulator, and are not used")
        reuse = Reuse(resume=False, fresh=True)
    with open_journal(path, header, reuse) as file:
        yield SimulatorSteps(log, file)
        file.finish()
