"""Answers kept on disk as they come, so that a run that was cut short asks only what is missing."""

import contextlib
import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

from ltlcert.agents.letters import Answers, Distribution
from ltlcert.agents.probe import Probe
from ltlcert.agents.records import Header, Recorded, answer_line, header_line, read_journal
from ltlcert.base.errors import AgentError, InputError, Place


class Journal:
    def __init__(self, path: Path, stream: BinaryIO, recorded: Recorded) -> None:
        self._path = path
        self._stream = stream
        self._recorded = recorded

    def answers(self, probe: Probe, actions: Sequence[str]) -> Answers:
        """What earlier runs were told about this family of probes. A log that has grown may offer more actions."""
        known = self._recorded.get(probe)
        return known if known and known.offered in (None, list(actions)) else Answers(probe.trials)

    def record(
        self, probe: Probe, actions: Sequence[str], r: int, letters: str, distribution: Distribution | None = None
    ) -> None:
        try:
            self._stream.write(answer_line(probe, actions, r, letters, distribution))
            self._stream.flush()
        except OSError as error:
            raise _unwritable(self._path, error) from None


@contextlib.contextmanager
def open_journal(path: Path, header: Header) -> Iterator[Journal]:
    """Start the journal at `path`, or continue it if it belongs to the same model, agent and number of trials."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        stream = path.open("ab")
    except OSError as error:
        raise _unwritable(path, error) from None
    try:
        _lock(stream, path)
        found, recorded, size = read_journal(path)
        if found and recorded:
            _check_same_run(found, header, path)
        try:
            stream.truncate(size if recorded else 0)
            if not recorded:
                stream.write(header_line(header))
                stream.flush()
        except OSError as error:
            raise _unwritable(path, error) from None
        yield Journal(path, stream, recorded)
    except AgentError as error:
        note = f"Any earlier answers are kept in {path}, and the same command goes on from there."
        raise AgentError(f"{error}\n{note}") from error
    finally:
        # A write that failed has been reported already.
        with contextlib.suppress(OSError), stream:
            os.fsync(stream.fileno())


def _lock(stream: BinaryIO, path: Path) -> None:
    if sys.platform != "win32":
        import fcntl

        try:
            fcntl.flock(stream, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError("another run is writing this journal", Place(str(path)), "wait for it to end") from None
        except OSError:
            pass  # Some network file systems have no locks.


def _check_same_run(found: Header, wanted: Header, path: Path) -> None:
    if found.trials != wanted.trials:
        difference = f"{found.trials} trials, not {wanted.trials}"
    elif found.model != wanted.model:
        difference = "another model"
    elif found.agent != wanted.agent:
        difference = f"another agent, or another version of it ({found.agent})"
    else:
        return
    hint = "choose another --out folder, or delete the journal to ask everything again"
    raise InputError(f"this journal holds answers for {difference}", Place(str(path)), hint)


def _unwritable(path: Path, error: OSError) -> InputError:
    return InputError(f"cannot write {path}: {error.strerror or error}")
