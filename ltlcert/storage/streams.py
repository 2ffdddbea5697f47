"""Files as bytes, compressed or not. Reading bounds the expansion, and writing is atomic."""

import io
import itertools
import os
import shutil
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import IO, Any

from ltlcert.base.errors import InputError, LimitError, Place, nearest
from ltlcert.storage.files import PathLike, draft_beside, located, replacing, unwritable

_COMPRESSED = (".gz", ".xz")
_GZIP_MAGIC = b"\x1f\x8b"
_XZ_MAGIC = b"\xfd7zXZ\x00"
_TAR_MAGIC_END = 262
_FREE_BYTES = 50_000_000
_MOST_RATIO = 200
_CHUNK = 1 << 20
_BATCH_PIECES = 16


def plain_path(path: PathLike) -> Path:
    """The path without its .gz or .xz."""
    whole = Path(path)
    return whole.with_suffix("") if whole.suffix.lower() in _COMPRESSED else whole


def extension(path: PathLike) -> str:
    return plain_path(path).suffix.lower()


def check_expansion(unpacked: int, packed: int, place: Place) -> None:
    if unpacked > max(_FREE_BYTES, _MOST_RATIO * packed):
        message = f"the file unpacks to over the limit of 50 MB and {_MOST_RATIO} times its own size"
        raise LimitError(message, place, "if it is sound, unpack it first")


class _Unpacked(io.RawIOBase):
    """The content of a compressed file, with our own errors."""

    def __init__(self, packed: io.BufferedReader, place: Place) -> None:
        import gzip
        import lzma

        self._stream = (gzip.open if packed.peek(2).startswith(_GZIP_MAGIC) else lzma.open)(packed)
        self._errors = (OSError, EOFError, MemoryError, zlib.error, lzma.LZMAError)
        self._packed, self._place, self._count = packed, place, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            count = self._stream.readinto(memoryview(buffer)[:_CHUNK])
        except self._errors as error:
            raise InputError(f"the compressed file is damaged or cut short ({error})", self._place) from None
        self._count += count
        check_expansion(self._count, self._packed.tell(), self._place)
        return count


@contextmanager
def reading(path: PathLike) -> Iterator[io.BufferedReader]:
    """The file's bytes, or those of the one file that it is a tar archive of, as Storm's .drn.gz and .drn.xz are."""
    with decompressed(path) as stream:
        if not stream.peek(_TAR_MAGIC_END)[:_TAR_MAGIC_END].endswith(b"\0ustar"):
            yield stream
            return
        from ltlcert.storage.archives import tar_files

        with tar_files(stream, place := Place(os.fspath(path)), "tar archive") as listed:
            # macOS adds a hidden file of attributes beside each real one.
            files = (content for name, content in listed if not Path(name).name.startswith("._"))
            if (first := next(files, None)) is None:
                raise InputError("the tar archive holds no plain file", place)
            yield first
            if next(files, None):
                raise InputError("the tar archive holds more than one file", place, "unpack it first")


@contextmanager
def decompressed(path: PathLike) -> Iterator[io.BufferedReader]:
    """The file's bytes. Compression is told from the content, so a wrong extension does no harm."""
    place = Place(os.fspath(path))
    try:
        with _opened(Path(path), place) as stream:
            if stream.peek(len(_XZ_MAGIC)).startswith((_GZIP_MAGIC, _XZ_MAGIC)):
                # A trial of the first part refuses a file that expands without end before any parser has started.
                trial = _Unpacked(stream, place)
                while stream.tell() <= 2 * _FREE_BYTES // _MOST_RATIO and trial.read(_CHUNK):
                    pass
                stream.seek(0)
                yield io.BufferedReader(_Unpacked(stream, place))
            else:
                yield stream
    except OSError as error:
        raise InputError(f"cannot read the file: {error.strerror or error}", place) from None


def _opened(path: Path, place: Place) -> io.BufferedReader:
    try:
        return located(path).open("rb")
    except FileNotFoundError:
        neighbours: list[str] = []
        with suppress(OSError):
            neighbours = sorted(os.listdir(path.parent))
        hint = nearest(path.name, neighbours) or ""
        raise InputError("no such file", place, hint if hint.startswith("did you") else None) from None
    except ValueError:
        raise InputError(f"{place.file!a} is not a possible file name") from None


def read_bytes(path: PathLike, most_bytes: int, limit_name: str) -> bytearray:
    data = bytearray()
    with reading(path) as stream:
        is_too_long = os.path.getsize(located(path)) > most_bytes
        while not is_too_long and (chunk := stream.read(_CHUNK)):
            data += chunk
            is_too_long = len(data) > most_bytes
    if is_too_long:
        raise LimitError(f"the file is over the limit of {limit_name}", Place(os.fspath(path)))
    return data


@contextmanager
def writing(path: PathLike) -> Iterator[IO[bytes]]:
    """An atomic stream, compressed as the extension says. The same content gives the same bytes."""
    suffix = Path(path).suffix.lower()
    with replacing(path) as stream:
        packed: Any = nullcontext(stream)
        if suffix == ".gz":
            import gzip

            packed = gzip.GzipFile("", "wb", 4, stream, mtime=0)
        elif suffix == ".xz":
            import lzma

            packed = lzma.LZMAFile(stream, "wb", preset=1)  # noqa: SIM115
        with packed as target:
            yield target


def write_pieces(path: PathLike, pieces: Iterable[str]) -> None:
    remaining = iter(pieces)
    with writing(path) as stream:
        while batch := list(itertools.islice(remaining, _BATCH_PIECES)):
            stream.write("".join(batch).encode("utf-8", "backslashreplace"))


def write_together(
    path: Path, pieces: Iterable[str], companions: Mapping[Path, Iterable[str]], removed: Iterable[Path]
) -> None:
    """Write a file and its companions in the same folder, in place of an older one and those `removed`.

    Nothing changes until all are whole. Then `path` goes first and comes last, so it is never read with a mixture.
    """
    drafts = draft_beside(path)
    files = {**companions, path: pieces}
    try:
        drafts.mkdir(parents=True)
        for final, content in files.items():
            write_pieces(drafts / final.name, content)
        for older in (path, *removed):
            older.unlink(missing_ok=True)
        for final in files:
            (drafts / final.name).replace(final)
    except OSError as error:
        raise unwritable(path, error) from None
    finally:
        shutil.rmtree(drafts, ignore_errors=True)
