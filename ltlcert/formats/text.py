"""The one place that decodes text, however an editor or a spreadsheet saved it."""

import codecs
import os
import unicodedata
from typing import Any

from ltlcert.base.errors import InputError, Place
from ltlcert.base.files import PathLike
from ltlcert.formats.json_syntax import parse_json
from ltlcert.formats.streams import read_bytes

_MOST_BYTES = 1_000_000_000
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}
_TYPOGRAPHY = str.maketrans({"\u00a0": " ", "\u202f": " ", "\u200b": None, "“": '"', "”": '"', "’": "'", "…": "..."})
_OFFICE_MAGIC = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"{\\rtf")


def read_text(path: PathLike, *, most_bytes: int | None = None, limit_name: str = "") -> str:
    """The file's text in NFC, with LF line ends and no byte-order mark."""
    if most_bytes is None:
        most_bytes, limit_name = _MOST_BYTES, "1 GB for text"
    file = os.fspath(path)
    text = _decode(read_bytes(path, most_bytes, limit_name or f"{most_bytes:,} bytes"), file)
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


def with_plain_typography(text: str) -> str:
    """Undo a word processor's quotes and spaces, for formats in which no name can hold them."""
    return text if text.isascii() else text.translate(_TYPOGRAPHY)


def declared_encoding(head: bytes | bytearray) -> str | None:
    """The encoding that a byte-order mark names, or that the zero bytes of UTF-16 give away."""
    for mark, encoding in _MARKS.items():
        if head.startswith(mark):
            return encoding
    even, odd = head[0:4096:2].count(0), head[1:4096:2].count(0)
    if max(even, odd) > min(len(head), 4096) // 8 + 2 * min(even, odd):
        return "utf-16-le" if odd > even else "utf-16-be"
    return None


def _decode(data: bytearray, file: str) -> str:
    if data.startswith(_OFFICE_MAGIC):
        raise InputError("this is a workbook or a document, not text", Place(file), "save it as CSV or plain text")
    declared = declared_encoding(data)
    encoding = declared or "utf-8"
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        bad = error.start
    # Sound UTF-8 beside the bad byte means damage or a mix of encodings, which Windows-1252 would garble.
    if not declared and data.decode("utf-8", "ignore").isascii():
        try:
            return data.decode("cp1252")
        except UnicodeDecodeError as error:
            bad = error.start
    line = data[:bad].decode(encoding, "replace").count("\n") + 1
    raise InputError(f"the text is not valid {encoding.upper()} here", Place(file, line), "save it as UTF-8")
