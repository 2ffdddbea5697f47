"""The one place that decodes text, however an editor or a spreadsheet saved it."""

import codecs
import contextlib
import math
import os
import re
import unicodedata
from collections.abc import Mapping
from typing import Any

from ltlcert.base.errors import InputError, Place, warn
from ltlcert.base.numbers import shorten
from ltlcert.base.typography import with_plain_typography as with_plain_typography
from ltlcert.storage.files import PathLike
from ltlcert.storage.json_syntax import parse_json
from ltlcert.storage.streams import read_bytes

_MOST_BYTES = 1_000_000_000
# Text in these has zero bytes or a byte-order mark, and text in the others has neither.
_WIDE = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32"]
# Windows-1251 is there only to be told from Windows-1252. Words such as "ação" look a little tidier in it too.
_NARROW, _CLEARLY_TIDIER = ["cp1252", "cp1251"], 3
_ONLY_ACCENTS = re.compile(r"\b[À-ÖØ-öø-ÿ]{2,}\b")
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
    if data.startswith(_OFFICE_MAGIC):
        raise InputError("this is a workbook or a document, not text", Place(file), "save it as CSV or plain text")
    is_wide = b"\0" in data or data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    # Valid UTF-8 needs no guess, and the library's guess would garble "€5".
    if not is_wide:
        with contextlib.suppress(UnicodeDecodeError):
            return data.decode()
    from charset_normalizer import from_bytes

    # Formulas and tables look like noise to the library, so no threshold may rule a reading out.
    matches = from_bytes(
        data, threshold=math.inf, cp_isolation=_WIDE if is_wide else _NARROW, preemptive_behaviour=False
    )
    if not is_wide:
        return _as_western({name: match for match in matches for name in match.could_be_from_charset}, data, file)
    if not matches:
        raise InputError("this is not UTF-8 text, and not valid UTF-16 either", Place(file), "save it as UTF-8")
    return str(matches.best())


def _as_western(readings: Mapping[str, Any], data: bytes | bytearray, file: str) -> str:
    """Almost any bytes are valid Windows-1252, so what seems to be something else is refused, or warned of."""
    western, cyrillic = map(readings.get, _NARROW)
    marred = data.decode(errors="replace")
    place = Place(file, marred.count("\n", 0, marred.find("\ufffd")) + 1)
    if cyrillic and western and _CLEARLY_TIDIER * cyrillic.chaos < western.chaos:
        raise InputError("the text is not UTF-8, and does not look like Windows-1252", place, "save it as UTF-8")
    # Files that were joined may be partly UTF-8, and one name would then be read as two.
    if not western or not marred.replace("\ufffd", "").isascii():
        raise InputError("the text is not valid UTF-8 here", place, "save it as UTF-8")
    if word := _ONLY_ACCENTS.search(str(western)):
        warn(f'read as Windows-1252, which gives "{shorten(word[0])}"; if that is wrong, save it as UTF-8', Place(file))
    return str(western)
