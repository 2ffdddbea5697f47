"""The one place that decodes text, however an editor or a spreadsheet saved it."""

import os
import re
import unicodedata
from contextlib import suppress
from typing import Any

from ltlcert.base.errors import InputError, Place, warn
from ltlcert.storage.files import PathLike
from ltlcert.storage.json_syntax import parse_json
from ltlcert.storage.streams import read_bytes

_MOST_BYTES = 1_000_000_000
_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be")
_OFFICE_MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"{\\rtf")


def read_text(path: PathLike, *, most_bytes: int | None = None, limit_name: str = "") -> str:
    """The file's text in NFC, with LF line ends and no byte-order mark."""
    if most_bytes is None:
        most_bytes, limit_name = _MOST_BYTES, "1 GB for text"
    file = os.fspath(path)
    text = decode(read_bytes(path, most_bytes, limit_name or f"{most_bytes:,} bytes"), file)
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError("this is not a text file: it holds a zero byte", Place(file, line))
    # Files that were joined end to end have a mark at the start of each part.
    return text if text.isascii() else unicodedata.normalize("NFC", text.lstrip("\ufeff").replace("\n\ufeff", "\n"))


def read_json(path: PathLike) -> Any:
    """The file's JSON document, with decimals as exact fractions."""
    return parse_json(read_text(path), os.fspath(path))


def decode(data: bytes | bytearray, file: str) -> str:
    """The text in the bytes. A code page is only ever a guess, so it gives a warning."""
    if data.startswith(_OFFICE_MAGIC):
        raise InputError("this is a workbook or a document, not text", Place(file), "save it as CSV or plain text")
    # UTF-16 and UTF-32 without a mark can be valid UTF-8 too, but they have zero bytes.
    if b"\0" not in data:
        with suppress(UnicodeDecodeError):
            return data.decode("utf-8-sig")
    import chardet

    # chardet takes a lone accent, as in "Küche", for a Cyrillic letter. Cyrillic ones come in whole words.
    code_pages = ("cp1252", "cp1251") if re.search(rb"[\xc0-\xff]{3}", data) else ("cp1252",)
    found = chardet.detect(data, max_bytes=len(data), include_encodings=_UNICODE + code_pages, no_match_encoding=None)
    encoding = found["encoding"] or "utf-8"
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        place = Place(file, data.count(b"\n", 0, error.start) + 1)
        raise InputError(f"the text is not valid {encoding.upper()} here", place, "save it as UTF-8") from None
    if encoding.startswith("Windows") and not text.isascii():
        # Files that were joined may be partly UTF-8, and one name would then be read as two.
        if not data.decode(errors="ignore").isascii():
            raise InputError("only a part of the text is valid UTF-8", Place(file), "save all of it as UTF-8")
        first = next(re.finditer(r"[^\0-\x7f]", text)).start()
        word = next(word for word in re.findall(r"\w+|\W", text[max(0, first - 20) : first + 20]) if not word.isascii())
        warn(f'read as {encoding}, which gives "{word}"; if that is wrong, save it as UTF-8', Place(file))
    return text
