"""Atomic writing: a reader sees the old file or the new one, never a part."""

import io
import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import BinaryIO

from ltlcert.base.errors import InputError

PathLike = str | os.PathLike[str]

# Each is told of every temporary file and folder, so that it can remove those of a run that is killed.
temporary_listeners: list[Callable[[str], None]] = []
# Each is told how to go on with this run, should it be interrupted.
resumable_listeners: list[Callable[[str], None]] = []
# Each is told of a draft that should take its file's place even if the run is killed.
salvage_listeners: list[Callable[[str, str], None]] = []

_stand_ins: ContextVar[tuple[Mapping[str, Path], Path] | None] = ContextVar("stand_ins", default=None)


def note_resumable(advice: str) -> None:
    for listener in resumable_listeners:
        listener(advice)


def note_temporary(path: PathLike) -> None:
    for listener in temporary_listeners:
        listener(os.path.abspath(path))


def draft_beside(path: Path) -> Path:
    """An unused name for a temporary file or folder, which is removed if the run is killed."""
    draft = path.parent / f".{path.name[:100]}.{os.urandom(4).hex()}.part"
    note_temporary(draft)
    return draft


@contextmanager
def replacing(path: PathLike) -> Iterator[BinaryIO]:
    """A stream that becomes `path` when the block ends without an error. Missing folders are made."""
    final = Path(path)
    draft = draft_beside(final)
    try:
        final.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("xb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(final)
    except OSError as error:
        raise unwritable(final, error) from None
    finally:
        with suppress(OSError):
            draft.unlink()


class GrowingFile:
    """A draft that is whole after each `add`."""

    def __init__(self, path: Path, draft: Path, stream: BinaryIO) -> None:
        self.path, self._draft, self._stream, self.size = path, draft, stream, 0

    def add(self, text: str) -> None:
        data, is_first = text.encode("utf-8", "backslashreplace"), not self.size
        with changing(self.path):
            self._stream.write(data)
            self._stream.flush()
        self.size += len(data)
        for listener in salvage_listeners if is_first else ():
            listener(os.path.abspath(self._draft), os.path.abspath(self.path))


@contextmanager
def growing(path: PathLike) -> Iterator[GrowingFile]:
    """What has been added becomes `path` when the block ends, even by an error. If that is nothing, `path` stays."""
    final = Path(path)
    draft = draft_beside(final)
    with changing(final):
        final.parent.mkdir(parents=True, exist_ok=True)
        stream = draft.open("xb")
    file = GrowingFile(final, draft, stream)
    try:
        yield file
    finally:
        with suppress(OSError), stream:
            os.fsync(stream.fileno())
        with changing(final):
            # A full disk may have taken a part of the last piece.
            os.truncate(draft, file.size)
            if file.size:
                draft.replace(final)
            draft.unlink(missing_ok=True)


@contextmanager
def standing_in(copies: Mapping[str, Path], missing: Path) -> Iterator[None]:
    """In the block, inputs are read from these copies of another machine's files. Any other name leads to `missing`."""
    token = _stand_ins.set((copies, missing))
    try:
        yield
    finally:
        _stand_ins.reset(token)


def located(path: PathLike) -> Path:
    """Where the input of this name is read from."""
    stand_ins = _stand_ins.get()
    return Path(path) if stand_ins is None else stand_ins[0].get(os.fspath(Path(path)), stand_ins[1])


def is_one_of(path: PathLike, sources: Iterable[object]) -> bool:
    """Whether the file exists, and is the same as one of the sources that are paths."""
    paths = (source for source in sources if isinstance(source, str | os.PathLike) and os.path.exists(source))
    return os.path.exists(path) and any(os.path.samefile(path, other) for other in paths)


def digest(*parts: bytes | Path) -> str:
    """A short SHA-256 of these bytes and files, end to end. Users' folders store it, so it must never change."""
    import hashlib

    hashed = hashlib.sha256()
    for part in parts:
        try:
            with part.open("rb") if isinstance(part, Path) else io.BytesIO(part) as stream:
                while chunk := stream.read(1 << 20):
                    hashed.update(chunk)
        except OSError as error:
            raise InputError(f"cannot read {part!s}: {error.strerror or error}") from None
    return hashed.hexdigest()[:32]


def unwritable(path: Path, error: OSError) -> InputError:
    return InputError(f"cannot write {path}: {error.strerror or error}")


@contextmanager
def changing(path: Path) -> Iterator[None]:
    """A failure of the system in the block is reported as one to write this file."""
    try:
        yield
    except OSError as error:
        raise unwritable(path, error) from None


def write_text(path: PathLike, text: str) -> None:
    with replacing(path) as stream:
        stream.write(text.encode("utf-8", "backslashreplace"))


def write_json(path: PathLike, document: object) -> None:
    write_text(path, json.dumps(document, ensure_ascii=False) + "\n")


def cache_file(name: str) -> Path | None:
    """A file in the user's own cache folder, or None if there can be none."""
    try:
        folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "ltlcert"
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except (OSError, RuntimeError):
        return None
    return folder / name if os.access(folder, os.W_OK) else None


def is_locked_by_another(descriptor: int) -> bool:
    """Take the lock on an open file or folder, if it is free. It lasts until that is closed, or the process ends."""
    if sys.platform != "win32":
        import fcntl

        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        except OSError:
            pass  # Some network file systems have no locks.
    return False
