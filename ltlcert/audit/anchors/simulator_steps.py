"""The steps that an audit draws from a simulator. Its journal of steps has a record for each batch of them."""

import collections
import contextlib
import json
import math
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from ltlcert.audit.anchors.setting import Setting
from ltlcert.audit.certificate.folder import STEPS_JOURNAL_FILE
from ltlcert.base.errors import InputError, warn
from ltlcert.base.numbers import shorten
from ltlcert.base.options import Reuse
from ltlcert.formats.logs.details import END, Details, Record
from ltlcert.formats.logs.log import StepLog, log_of_counts
from ltlcert.formats.logs.log_order import Episodes
from ltlcert.formats.logs.markov import TOGETHER, History, MarkovTest, Step
from ltlcert.model.fingerprint import fingerprint
from ltlcert.model.variables import Valuation
from ltlcert.storage.damage import require
from ltlcert.storage.decoding import decode
from ltlcert.storage.journal import JournalFile, open_journal, read_header, read_records

_KIND = "journal of steps"
# If the log and the simulator are one world, an entry shows this much evidence once in a billion times at most.
_CONCLUSIVE = math.log(1e9)


@dataclass
class _StepsLine:
    """`records` are the steps again, and `labels` those of new states, for a log that has details.

    The order of the steps is lost, so `not_markov` has the rows that it showed to be so.
    """

    steps: tuple[tuple[str, str, str, int], ...]
    records: tuple[tuple[str, str, str, str, str, int], ...] = ()
    labels: Mapping[str, Valuation] = field(default_factory=dict)
    not_markov: tuple[tuple[str, str, str], ...] = ()


class SimulatorSteps:
    """A log that grows by a simulator's steps. `counts` has all the steps, and `drawn` only the simulator's `total`.

    Whoever draws them notes each break in `history`, and if the log has `details`, each state that is met in `label`.
    """

    def __init__(self, log: StepLog, file: JournalFile | None) -> None:
        self.counts = {row: dict(seen) for row, seen in log.counts.items()}
        self.drawn: collections.Counter[Step] = collections.Counter()
        self.total, self._given, self._file = 0, log, file
        self.history, self._failures = History(), dict(log.markov.failures)
        self._records = collections.Counter(log.details.records if log.details else {})
        self._labels = dict(log.details.labels if log.details else {})
        self._new_labels: dict[str, Valuation] = {}
        if file:
            read_records(file.path, lambda record: self._take(decode(_StepsLine, record)))

    @property
    def details(self) -> Details | None:
        return self._given.details and Details(dict(self._records), dict(self._labels))

    def label(self, state: str, labels: Valuation) -> None:
        """Note a state's labels. Those that the log lacks are left out, and a Boolean that is missing is false."""
        if not self._given.details:
            return
        model = next(iter(self._given.details.labels.values()), {})
        now = {
            name: labels.get(name, False) for name, like in model.items() if name in labels or isinstance(like, bool)
        }
        if (known := self._labels.get(state)) is None:
            self._labels[state] = self._new_labels[state] = now
        elif name := next((name for name in known if known[name] != now.get(name)), None):
            hint = "give the --labels and the --key that made the log; if they are, the key must include that label"
            raise InputError(f'in the state "{shorten(state)}", the label "{name}" is not as it was before', hint=hint)

    def add(self, records: Iterable[Record]) -> None:
        """Count the steps and write them to the journal. If the simulator breaks, those before that are kept."""
        batch, steps = collections.Counter[Record](), collections.Counter[Step]()
        try:
            for record in records:
                self.history.add(record[:3])
                batch[record] += 1
        finally:
            for record, count in batch.items():
                steps[record[:3]] += count
            line = _StepsLine(tuple((*step, count) for step, count in steps.items()))
            if self._given.details:
                line.records = tuple((*record, count) for record, count in batch.items())
                line.labels, self._new_labels = self._new_labels, {}
            if batch:
                self._keep(line)

    def test_markov(self, endings: Collection[str]) -> None:
        """Test this run's steps. A row that has once failed stays so: the test holds however often it is made."""
        failures = self.history.test(endings, END, may_be_sorted=False).failures
        known = (*self._failures.values(), *failures.values())
        if together := next((evidence for evidence in known if evidence.startswith(TOGETHER)), None):
            failures = dict.fromkeys(self.counts, together) | dict(failures)
        if news := tuple((*row, evidence) for row, evidence in failures.items() if row not in self._failures):
            self._keep(_StepsLine((), not_markov=news))

    def _keep(self, line: _StepsLine) -> None:
        if self._file:
            self._file.add({key: value for key, value in vars(line).items() if value or key == "steps"})
        self._take(line)

    def _take(self, line: _StepsLine) -> None:
        for state, action, successor, count in line.steps:
            require(count, "a step is counted 0 times", "steps")
            seen = self.counts.setdefault((state, action), {})
            seen[successor] = seen.get(successor, 0) + count
            self.drawn[state, action, successor] += count
            self.total += count
        if self._given.details:
            plain = [(*step[:3], "", "", step[3]) for step in line.steps]
            self._records.update({Record(*listed[:5]): listed[5] for listed in line.records or plain})
            self._labels |= line.labels
        self._failures |= {(state, action): evidence for state, action, evidence in line.not_markov}

    def log(self) -> StepLog:
        steps = {(*row, successor): n for row, seen in self.counts.items() for successor, n in seen.items()}
        if details := self.details:
            # The order in which steps.csv lists them, so that reading it gives this very log.
            place = {step: index for index, step in enumerate(steps)}
            records = sorted(details.records.items(), key=lambda item: place.get(item[0][:3], 0))
            details = Details(dict(records), details.labels)
        episodes = self._given.episodes and Episodes({}, self._given.episodes.starts, {})
        return log_of_counts(
            steps, episodes, details, MarkovTest(dict(self._failures), None, self._given.markov.is_untested)
        )

    def check_same_world(self) -> None:
        """Refuse a simulator whose frequencies contradict the log's. An anchor from both would hold for neither."""
        for row, old in self._given.counts.items():
            visits, all_visits = sum(old.values()), sum(self.counts[row].values())
            for successor, all_hits in (
                self.counts[row].items() if all_visits > visits and row not in self._failures else ()
            ):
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
    # Only a log that is the model gives it labels and rewards.
    log = replace(log, details=None) if setting.regrowth is None else log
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
