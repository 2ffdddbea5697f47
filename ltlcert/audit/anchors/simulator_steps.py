"""The steps that an audit has drawn from a simulator, kept as they come, and the log that they make longer."""

import collections
import contextlib
import json
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from ltlcert.agents.records import JOURNAL_FORMAT, damaged_line, finished_lines, has_content, parsed_line, record_line
from ltlcert.audit.anchors.setting import Setting
from ltlcert.audit.asking.journal_file import JournalFile, open_journal_file
from ltlcert.audit.certificate.folder import STEPS_JOURNAL_FILE
from ltlcert.base.errors import InputError, warn
from ltlcert.base.options import Reuse
from ltlcert.formats.logs.log import StepLog, log_of_counts
from ltlcert.formats.logs.log_order import Episodes, Step
from ltlcert.model.fingerprint import fingerprint
from ltlcert.storage.damage import Damaged, require
from ltlcert.storage.decoding import decode

# In one world, an entry gets this far by chance once in a billion times at most.
_CONCLUSIVE = math.log(1e9)


class Drawn:
    """`counts` has the log's steps too, and `steps` only those that were drawn."""

    def __init__(self, log: StepLog, file: JournalFile | None) -> None:
        self.counts = {row: dict(seen) for row, seen in log.counts.items()}
        self.steps: collections.Counter[Step] = collections.Counter()
        self.count = 0
        self._given, self._file = log, file
        self._unkept: collections.Counter[Step] = collections.Counter()

    def add(self, state: str, action: str, successor: str) -> None:
        self._unkept[state, action, successor] += 1

    def keep(self) -> None:
        if self._file and self._unkept:
            self._file.add(record_line({"steps": [[*step, count] for step, count in self._unkept.items()]}))
        self.take_in(self._unkept.items())
        self._unkept.clear()

    def take_in(self, steps: Iterable[tuple[Step, int]]) -> None:
        for step, count in steps:
            seen = self.counts.setdefault(step[:2], {})
            seen[step[2]] = seen.get(step[2], 0) + count
            self.steps[step] += count
            self.count += count

    def log(self) -> StepLog:
        steps = {(*row, successor): n for row, seen in self.counts.items() for successor, n in seen.items()}
        return log_of_counts(steps, self._given.episodes and Episodes({}, self._given.episodes.starts, {}))

    def check_same_world(self) -> None:
        """Pooled with the steps of another world, an anchor would hold for neither."""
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
def open_drawn(setting: Setting, simulator: str, folder: Path | None, reuse: Reuse) -> Iterator[Drawn]:
    """With a folder, it can resume from the steps of earlier runs."""
    log = setting.log
    assert log is not None
    if folder is None:
        yield Drawn(log, None)
        return
    path = folder / STEPS_JOURNAL_FILE
    counted = sorted([*row, *pair] for row, seen in log.counts.items() for pair in seen.items())
    header = {"format": JOURNAL_FORMAT, "kind": "journal of steps", "simulator": simulator}
    header["log"] = fingerprint(json.dumps(counted).encode())
    first = next(finished_lines(path), None) if path.exists() else None
    # Another log may hold these very steps, and none may count twice.
    if reuse.resume and first is not None and parsed_line(first) != header:
        warn("the steps that were drawn before belong to another log or simulator, and are not used")
        reuse = Reuse(resume=False, fresh=True)
    with open_journal_file(path, reuse) as file:
        drawn, size = Drawn(log, file), 0
        for number, line in enumerate(finished_lines(path), 1):
            size += len(line)
            drawn.take_in(_steps_in(line, path, number) if number > 1 and has_content(line) else ())
        file.keep(size if drawn.count else 0)
        if not drawn.count:
            file.add(record_line(header))
        try:
            yield drawn
        finally:
            drawn.keep()
        file.finish()


@dataclass
class _StepsLine:
    steps: tuple[tuple[str, str, str, int], ...]


def _steps_in(line: bytes, path: Path, number: int) -> list[tuple[Step, int]]:
    try:
        steps = decode(_StepsLine, parsed_line(line)).steps
        require(all(count for *_, count in steps), "a step is counted 0 times", "steps")
    except Damaged as damage:
        raise damaged_line(damage, path, number, "more steps will be drawn") from None
    return [((state, action, successor), count) for state, action, successor, count in steps]
