"""Answers kept on disk as they come, so that a run that was cut short asks only what is missing."""

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from ltlcert.agents.letters import UNASKED, Answers, Distribution
from ltlcert.agents.probe import Probe
from ltlcert.agents.records import (
    Header,
    JournalContents,
    RecheckTally,
    answer_line,
    header_line,
    read_journal,
    record_line,
    sample_line,
)
from ltlcert.audit.asking.journal_file import JournalFile, open_journal_file
from ltlcert.base.errors import InputError, Place
from ltlcert.base.options import Reuse


class Journal:
    """Without a `file`, nothing is written. `recheck` sums up those of earlier runs."""

    def __init__(self, file: JournalFile | None = None, old: JournalContents | None = None) -> None:
        self._file = file
        self._recorded = old.recorded if old else {}
        self.recheck = old.recheck if old else RecheckTally()
        self._old = {
            probe: (own, str(own), {r: len(draws) for r, draws in own.draws.items()})
            for probe, own in self._recorded.items()
        }
        self._numbers: dict[tuple[Probe, Sequence[str], int], int] = {}
        self._last_number = old.last_number if old else 0
        self._remembers = False

    def remembering(self) -> "Journal":
        """From now on it carries the answers of one sweep to the next, in the same run."""
        self._remembers = True
        return self

    def answers(self, probe: Probe, actions: Sequence[str]) -> Answers:
        """What is known about this family of probes. A log that has grown may offer more actions."""
        known = self._recorded.get(probe)
        if known is None or known.offered not in (None, list(actions)):
            known = Answers(probe.trials)
            if self._remembers:
                known.offered = list(actions)
                self._recorded[probe] = known
        return known

    def old_letters(self, probe: Probe, known: Answers) -> str:
        """Those that earlier runs were told, or nothing."""
        own, letters, _ = self._old.get(probe, (None, "", None))
        return letters if own is known and letters.strip(UNASKED) else ""

    def old_draws(self, probe: Probe, known: Answers, r: int) -> int:
        return self._old[probe][2].get(r, 0) if probe in self._old and self._old[probe][0] is known else 0

    def record(
        self,
        probe: Probe,
        actions: Sequence[str],
        r: int,
        letter: str,
        shares: Distribution | None = None,
        third: str | None = None,
    ) -> None:
        if self._file:
            self._file.add(answer_line(probe, actions, r, letter, shares, third))

    def record_sample(self, probe: Probe, actions: Sequence[str], r: int, action: str | None) -> None:
        if self._file:
            question = probe, tuple(actions), r
            is_named = question in self._numbers
            number = self._numbers.setdefault(question, self._last_number + len(self._numbers) + 1)
            self._file.add(sample_line(number, action, None if is_named else question))

    def record_all(self, families: Iterable[tuple[Probe, Sequence[str], str]]) -> None:
        """Whole families, each with its actions and letters, that were known without asking."""
        if self._file:
            self._file.add(b"".join(answer_line(probe, actions, 0, letters) for probe, actions, letters in families))

    def record_recheck(self, recheck: RecheckTally) -> None:
        if self._file and recheck.rechecked:
            self._file.add(record_line(vars(recheck)))

    def finish(self, *, is_chat: bool) -> None:
        if self._file:
            self._file.finish(is_chat=is_chat)


@contextlib.contextmanager
def open_journal(path: Path, header: Header, reuse: Reuse, *, is_fixed: bool) -> Iterator[Journal]:
    """Start the journal at `path`, or continue it if it belongs to the same model, agent and number of trials."""
    with open_journal_file(path, reuse, is_fixed=is_fixed) as file:
        old = _read_own(path, header)
        file.keep(old.size if old else 0)
        if not old:
            file.add(header_line(header))
        yield Journal(file, old)


def peek_at_journal(path: Path, header: Header) -> Journal | None:
    """What a run would resume from. Nothing is written."""
    return Journal(None, _read_own(path, header)) if path.is_file() else None


def _read_own(path: Path, header: Header) -> JournalContents | None:
    """None if it has no answers."""
    contents = read_journal(path)
    if not (contents.header and contents.recorded):
        return None
    _check_same_run(contents.header, header, path)
    return contents


def _check_same_run(found: Header, wanted: Header, path: Path) -> None:
    if found.trials != wanted.trials:
        difference = f"{found.trials} trials, not {wanted.trials}"
    elif found.model != wanted.model:
        difference = "another model"
    elif found.agent != wanted.agent:
        difference = f"another agent, or another version of it ({found.agent})"
    else:
        return
    hint = "choose another --out folder, or give --fresh to set it aside and ask everything again"
    raise InputError(f"this journal holds answers for {difference}", Place(str(path)), hint)
