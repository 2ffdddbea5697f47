"""An audit's journal: the answers of earlier runs, and the writing of new ones. `agents/records.py` shows the lines."""

import functools
import itertools
import json
from collections.abc import Iterable, Sequence
from pathlib import Path

from ltlcert.agents.letters import Answers
from ltlcert.agents.probe import BUILT_IN, Probe
from ltlcert.agents.recheck import RecheckTally
from ltlcert.agents.records import AuditHeader, JournalContents, read_journal
from ltlcert.audit.asking.numbering import OTHER_NUMBERS, may_be_renumbered
from ltlcert.base.errors import InputError, Place
from ltlcert.base.numbers import whole_text
from ltlcert.model.model import Model
from ltlcert.storage.journal import JournalFile, JournalRecord
from ltlcert.storage.json_syntax import json_template

_STATE_KEYS = "state", "next"
_quoted = json.encoder.encode_basestring_ascii


class Journal:
    """Without a `file`, nothing is written. `recheck` sums up the rechecks of this run and the earlier ones.

    One that `remembers` keeps new answers in memory too, so that a later sweep of the run does not ask them again.
    """

    remembers = False

    def __init__(self, file: JournalFile | None = None, old: JournalContents | None = None) -> None:
        old = old or JournalContents()
        self.file, self._recorded, self._last_number, self.recheck = file, old.recorded, old.last_number, old.recheck
        self._numbers: dict[tuple[Probe, tuple[str, ...], int], int] = {}
        self._preface: list[JournalRecord] = []
        for answers in self._recorded.values():
            answers.mark_as_old()

    def kept(self, probes: Iterable[Probe]) -> list[Probe]:
        """Those of the families whose answers it has in memory, or would keep there."""
        return list(probes if self.remembers else filter(self._recorded.__contains__, probes) if self._recorded else ())

    def answers(self, probe: Probe, actions: Sequence[str]) -> Answers:
        """The known answers to this family of probes. If a log has grown and offers more actions, none are known."""
        known = self._recorded.get(probe)
        if known is None or known.offered not in (None, list(actions)):
            known = Answers(probe.trials, list(actions) if self.remembers else None)
            if self.remembers:
                self._recorded[probe] = known
        return known

    def record(self, probe: Probe, actions: tuple[str, ...], known: Answers, r: int) -> None:
        """Write the answer that `known` has to probe r."""
        if self.file and (r in known.distributions or r in known.thirds):
            record = _naming(probe, actions, r) | {"answers": known[r]}
            if shares := known.distributions.get(r):
                record["distribution"] = {action: whole_text(share) for action, share in shares.items()}
            self._add([record | {"third": known.thirds[r]} if r in known.thirds else record])
        elif self.file:
            self._add_lines([_line(probe, actions, r, known[r])])

    def record_sample(self, probe: Probe, actions: tuple[str, ...], r: int, action: str | None) -> None:
        if self.file:
            naming = {} if (probe, actions, r) in self._numbers else _naming(probe, actions, r)
            number = self._numbers.setdefault((probe, actions, r), self._last_number + len(self._numbers) + 1)
            self._add([naming | {"probe": number, "sample": action}])

    def record_all(self, families: Iterable[tuple[Probe, tuple[str, ...], str]]) -> None:
        """Write whole families whose answers were known without asking, each given with its actions and letters."""
        self._add_lines(_line(probe, actions, 0, letters) for probe, actions, letters in families)

    def expect_rechecks(self, needed: int, differs: bool) -> None:
        """Say ahead of the run's answers what a pass needs, so that a replay knows it however the run ends."""
        before, tally = self.recheck, RecheckTally(0, differs, needed)
        self.recheck += tally
        if (before.needed or 0, before.differs) != (needed, self.recheck.differs):
            # An empty journal stays empty until there is an answer, so that it does not stop the next run.
            self._preface = [vars(tally)]
            if self._recorded:
                self._add([])

    def record_recheck(self, rechecked: int, differs: bool) -> None:
        tally = RecheckTally(rechecked, differs, self.recheck.needed)
        self.recheck += tally
        self._add([vars(tally)])

    def _add(self, records: Iterable[JournalRecord]) -> None:
        self._add_lines(map(json.dumps, records))

    def _add_lines(self, lines: Iterable[str]) -> None:
        if self.file:
            self.file.add_lines(itertools.chain(map(json.dumps, self._preface), lines))
            self._preface = []


def old_answers(path: Path, header: AuditHeader, model: Model) -> JournalContents:
    """The contents of the journal, which must belong to the same model, agent and number of trials."""
    contents = read_journal(path)
    found = contents.header or header
    hint = "choose another --out folder, or give --fresh to set it aside and ask everything again"
    if found.trials != header.trials:
        difference = f"{found.trials} trials, not {header.trials}"
    elif found.model != header.model:
        difference = "another model"
        if may_be_renumbered(model):
            difference += f", or for other numbers: {OTHER_NUMBERS}"
            hint = f"if the model has not changed, finish the run with the release that began it; or else {hint}"
    elif found.agent != header.agent:
        difference = f"another agent, or another version of it ({found.agent})"
    else:
        return contents
    raise InputError(f"this journal holds answers for {difference}", Place(str(path)), hint)


def _line(probe: Probe, actions: tuple[str, ...], r: int, letters: str) -> str:
    """The record of the letters from r on, as JSON. Very many differ only in their states."""
    kind, state, action, successor, other, trials, _ = probe
    return _template(kind, action, other, trials, actions, r, letters) % (_quoted(state), _quoted(successor))


@functools.lru_cache(maxsize=2**14)
def _template(kind: str, action: str, other: str, trials: int, actions: tuple[str, ...], r: int, letters: str) -> str:
    record = _naming(Probe(kind, "", action, "", other, trials), actions, r) | {"answers": letters}
    return json_template(json.dumps(record | dict.fromkeys(_STATE_KEYS)), _STATE_KEYS)


def _naming(probe: Probe, actions: Sequence[str], r: int) -> JournalRecord:
    record: JournalRecord = dict(zip(Probe._fields[:5], probe, strict=False), actions=actions, r=r)
    return record if probe.kind in BUILT_IN else record | {"members": probe.trials}
