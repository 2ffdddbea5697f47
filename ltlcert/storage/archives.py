"""Tar archives, read so that one that is cut short between two files is noticed, and zip archives."""

import io
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any, Self

from ltlcert.base.errors import InputError, Place
from ltlcert.base.numbers import shorten

_BUFFER_BYTES = 1 << 16


class _StrictTarInfo(tarfile.TarInfo):
    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> Self:
        """Left to itself, tarfile takes any header that it cannot read for the end of the archive."""
        try:
            return super().fromtarfile(archive)
        except tarfile.EOFHeaderError:  # type: ignore[attr-defined]
            raise
        except (tarfile.HeaderError, ValueError, OverflowError, RecursionError) as error:
            raise tarfile.ReadError(str(error)) from None


@contextmanager
def tar_files(stream: IO[bytes], place: Place, kind: str) -> Iterator[Iterator[tuple[str, Any]]]:
    """The name and the stream of each plain file in turn. Errors call the archive a `kind`."""
    try:
        with tarfile.open(fileobj=stream, mode="r|", bufsize=_BUFFER_BYTES, tarinfo=_StrictTarInfo) as archive:
            yield ((item.name, archive.extractfile(item)) for item in archive if item.isreg() and not item.issparse())
    except tarfile.TarError as error:
        raise InputError(f"this is not a whole {kind} ({error})", place, "it is damaged or cut short") from None
    # A compressed file's checksum is verified at its very end.
    while stream.read(_BUFFER_BYTES):
        pass


@contextmanager
def opened_zip(content: bytes | bytearray, place: Place, kind: str) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            yield archive
    except (zipfile.BadZipFile, zlib.error, OSError, EOFError, RuntimeError, ValueError, OverflowError) as error:
        raise InputError(f"this is not a whole {kind} ({shorten(str(error), 120)})", place) from None
