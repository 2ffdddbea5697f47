"""A file of lines that one run at a time adds to, and that loses nothing when that run is cut short.

Nothing shows whether a black box or a simulator is still what it was, so its journal is used again only with --resume.
Without that, a finished journal is set aside. One that would be dear to lose stops the run: the user must choose.
"""

import collections
import contextlib
import itertools
import os
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from ltlcert.agents.records import JOURNAL_FORMAT, finish_line, finished_lines, parsed_line
from ltlcert.base.errors import AgentError, InputError, Place, warn
from ltlcert.base.options import Reuse
from ltlcert.storage.files import is_locked_by_another, note_resumable, unwritable

_OPENING = b'{"format": %d, "kind": "journal' % JOURNAL_FORMAT


class JournalFile:
    def __init__(self, path: Path, stream: BinaryIO) -> None:
        self._path = path
        self._stream = stream

    def keep(self, size: int) -> None:
        """Drop what follows the first `size` bytes, such as a line that was cut short, and end the last line."""
        try:
            with self._path.open("rb") as kept:
                if not size and not _OPENING.startswith(kept.read(len(_OPENING))) and not _last_lines(self._path):
                    raise _no_journal(self._path)
                kept.seek(max(0, size - 1))
                last = kept.read(min(1, size))
            self._stream.truncate(size)
        except OSError as error:
            raise unwritable(self._path, error) from None
        if last not in (b"", b"\n"):
            self.add(b"\n")

    def add(self, line: bytes) -> None:
        try:
            self._stream.write(line)
            self._stream.flush()
        except OSError as error:
            raise unwritable(self._path, error) from None

    def finish(self, *, is_chat: bool = False) -> None:
        """Mark the run as finished."""
        line = finish_line(is_chat)
        if _last_lines(self._path)[-1:] != [line]:
            self.add(line)


@contextlib.contextmanager
def open_journal_file(path: Path, reuse: Reuse, *, is_fixed: bool = False) -> Iterator[JournalFile]:
    """An old file that is not to be used is first given another name."""
    with contextlib.ExitStack() as stack:
        stream = stack.enter_context(_locked(path))
        if stream.tell() and not reuse.uses_old(is_fixed) and (reuse.fresh or _is_dispensable(path)):
            _set_aside(path)
            stream = stack.enter_context(_locked(path))
        yield JournalFile(path, stream)


@contextlib.contextmanager
def advising(folder: Path, reuse: Reuse) -> Iterator[None]:
    """If the block is interrupted, or its agent breaks, say how to go on."""
    flag = "with --resume" + " in place of --fresh" * reuse.fresh
    advice = f"Any earlier answers are kept in {folder}. To go on from there, run the same command {flag}."
    note_resumable(advice)
    try:
        yield
    except AgentError as error:
        raise AgentError(f"{error}\n{advice}") from error
    except KeyboardInterrupt as interrupt:
        interrupt.add_note(advice)
        raise


def _is_dispensable(path: Path) -> bool:
    """Whether there is a finished journal to set aside. It raises if that is for the user to decide."""
    lines = _last_lines(path)
    if lines and not str((parsed_line(next(finished_lines(path))) or {}).get("kind")).startswith("journal"):
        raise _no_journal(path)
    if len(lines) < 2:
        return False
    last = parsed_line(lines[-1]) or {}
    if last.get("finished") and not last.get("chat"):
        return True
    whose = (
        "a chat model, whose answers may have cost money" if last.get("chat") else "a run that may not have finished"
    )
    hint = "give --resume to go on from it, if nothing has changed since, or --fresh to set it aside and start anew"
    raise InputError(f"this is the journal of {whose}", Place(str(path)), hint)


def _no_journal(path: Path) -> InputError:
    return InputError("this is no journal", Place(str(path)), "--fresh sets it aside")


def _last_lines(path: Path) -> list[bytes]:
    return list(collections.deque(filter(bytes.strip, finished_lines(path)), maxlen=2))


@contextlib.contextmanager
def _locked(path: Path) -> Iterator[BinaryIO]:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        stream = path.open("ab")
    except OSError as error:
        raise unwritable(path, error) from None
    try:
        if is_locked_by_another(stream.fileno()):
            raise InputError("another run is writing this journal", Place(str(path)), "wait for it to end")
        yield stream
    finally:
        # A write that failed has been reported already.
        with contextlib.suppress(OSError), stream:
            os.fsync(stream.fileno())


def _set_aside(path: Path) -> None:
    names = (path.with_suffix(f".old-{number}{path.suffix}") for number in itertools.count(1))
    aside = next(name for name in names if not os.path.lexists(name))
    try:
        path.rename(aside)
    except OSError as error:
        raise unwritable(aside, error) from None
    warn(f"the old journal is now {aside}")
