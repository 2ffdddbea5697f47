"""Journals: files of JSON lines that keep a run's work as it is done, so that a run that is cut short can go on.

    {"format": 1, "kind": "journal of steps", "log": …}    the header, which says what the records belong to
    {"steps": [["0", "1", "0", 7]]}                         a record, whose keys each kind of journal defines
    {"finished": true}                                      the mark of a run that came to its end

Nothing shows whether a black box or a simulator is still what it was, so its journal is used again only with --resume.
Without that, a finished journal is set aside. One that would be dear to lose stops the run: the user must choose.
"""

import collections
import contextlib
import itertools
import json
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

from ltlcert.base.errors import AgentError, InputError, Place, warn
from ltlcert.base.options import Reuse
from ltlcert.storage.damage import Damaged
from ltlcert.storage.files import changing, is_locked_by_another, note_resumable

JournalRecord = dict[str, Any]

_FORMAT = 1
_BATCH_LINES = 200
_OPENING = b'{"format": %d, "kind": "journal' % _FORMAT


class JournalFile:
    """The end of a journal that this run has locked. Each record is flushed as it is added."""

    def __init__(self, path: Path, stream: BinaryIO, header: JournalRecord) -> None:
        """Drop a torn last line. A journal without records is begun anew, with this header."""
        self.path, self._stream = path, stream
        has_records = read_header(path, header["kind"]) is not None
        self._last_line = _last_line(path) if has_records else b""
        with changing(path):
            stream.truncate(sum(map(len, _whole_lines(path))) if has_records else 0)
            if not has_records:
                self.add({"format": _FORMAT} | header)
            elif not self._last_line.endswith(b"\n"):
                stream.write(b"\n")

    def add(self, record: JournalRecord) -> None:
        self.add_lines([json.dumps(record)])

    def add_lines(self, lines: Iterable[str]) -> None:
        """Add records that are JSON already."""
        remaining = iter(lines)
        with changing(self.path):
            while batch := list(itertools.islice(remaining, _BATCH_LINES)):
                self._last_line = batch[-1].encode()
                self._stream.write("\n".join([*batch, ""]).encode())
            self._stream.flush()

    def finish(self, *, is_chat: bool = False) -> None:
        """Mark the run as finished. The mark says if a chat model was asked, since its answers may have cost money."""
        mark = {"finished": True, "chat": True} if is_chat else {"finished": True}
        if _parsed(self._last_line) != mark:
            self.add(mark)


@contextlib.contextmanager
def open_journal(path: Path, header: JournalRecord, reuse: Reuse, *, is_fixed: bool = False) -> Iterator[JournalFile]:
    """Lock the journal for this run. An old one that is not to be used is first given another name.

    Old records stay under their old header, so the caller must check that they are good for this run.
    """
    with contextlib.ExitStack() as stack:
        stream = stack.enter_context(_locked(path))
        if stream.tell() and not reuse.uses_old(is_fixed) and (reuse.fresh or _may_set_aside(path, header["kind"])):
            _set_aside(path)
            stream = stack.enter_context(_locked(path))
        yield JournalFile(path, stream, header)


@contextlib.contextmanager
def advising_resume(folder: Path, reuse: Reuse) -> Iterator[None]:
    """If the block is interrupted, or its agent breaks, tell the user how to go on."""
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


def kind_of(path: Path) -> object:
    """The "kind" in the file's first line, or None if it has none."""
    return (_parsed(next(_whole_lines(path), b"")) or {}).get("kind")


def read_header(path: Path, kind: str) -> JournalRecord | None:
    """The header of a journal of this kind, or None if it has no records yet. Any other file is refused."""
    lines = _whole_lines(path)
    first = next(lines, None)
    if first is None and _OPENING.startswith(path.read_bytes()[: len(_OPENING)]):
        return None
    header, place = _parsed(first or b"") or {}, Place(str(path), 1)
    if header.get("kind") != kind:
        raise InputError(f"this is no {kind}", place, "--fresh sets it aside")
    if header.pop("format", None) != _FORMAT:
        raise InputError(f"this journal is not in format {_FORMAT}", place, "a newer ltlcert may read it")
    return header if any(map(_is_record, lines)) else None


def read_records(path: Path, read: Callable[[JournalRecord], None]) -> None:
    """Pass each record to `read`, which raises `Damaged` at one that is wrong."""
    for number, line in enumerate(_whole_lines(path), 1):
        if number > 1 and _is_record(line):
            try:
                if (record := _parsed(line)) is None:
                    raise Damaged("expected a JSON object")
                read(record)
            except Damaged as damage:
                hint = "delete the line, and what it held will be asked or drawn again"
                message = f"this line of the journal is damaged: {damage}"
                raise InputError(message, Place(str(path), number), hint) from None


def _may_set_aside(path: Path, kind: str) -> bool:
    """Whether the journal has records of a finished run. It raises if the user must decide what becomes of them."""
    if read_header(path, kind) is None:
        return False
    mark = _parsed(_last_line(path)) or {}
    if mark.get("finished") and not mark.get("chat"):
        return True
    run = "a chat model, whose answers may have cost money" if mark.get("chat") else "a run that may not have finished"
    hint = "give --resume to go on from it, if nothing has changed since, or --fresh to set it aside and start anew"
    raise InputError(f"this is the journal of {run}", Place(str(path)), hint)


def _set_aside(path: Path) -> None:
    names = (path.with_suffix(f".old-{number}{path.suffix}") for number in itertools.count(1))
    aside = next(name for name in names if not os.path.lexists(name))
    with changing(aside):
        path.rename(aside)
    warn(f"the old journal is now {aside}")


@contextlib.contextmanager
def _locked(path: Path) -> Iterator[BinaryIO]:
    with changing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        stream = path.open("ab")
    try:
        if is_locked_by_another(stream.fileno()):
            raise InputError("another run is writing this journal", Place(str(path)), "wait for it to end")
        yield stream
    finally:
        # A write that failed has been reported already.
        with contextlib.suppress(OSError), stream:
            os.fsync(stream.fileno())


def _whole_lines(path: Path) -> Iterator[bytes]:
    """The file's lines, without a last one that is torn, because its write was cut short."""
    try:
        with path.open("rb") as stream:
            # An editor may drop the last line's end, or change them all to CR. Neither tears a line.
            yield from (line for line in stream if line.endswith(b"\n") or b"\r" in line or _parsed(line))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from None


def _last_line(path: Path) -> bytes:
    return collections.deque(filter(bytes.strip, _whole_lines(path)), maxlen=1)[0]


def _is_record(line: bytes) -> bool:
    """False for a blank line, and for the mark of a finished run."""
    return bool(line.strip()) and not (b'"finished"' in line and (_parsed(line) or {}).get("finished"))


def _parsed(line: bytes) -> JournalRecord | None:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        return None
    return record if isinstance(record, dict) else None
