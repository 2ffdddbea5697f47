"""Text that looks the same but is stored differently: Unicode forms, and what a word processor puts in."""

import re
import unicodedata

# The pattern of a text in curly quotes, English or German. Its one group is the text.
CURLY_QUOTED = '[“”„]([^“”„"\n]*+)[“”"]'

_ODD_SPACES = "\u00a0\u2007\u2009\u202f"
# These may be meant in a name, but never between the strings of a file.
_OTHER_SPACES = "\x85\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2008\u200a\u2028\u2029\u205f\u3000"
_INVISIBLE = "\u200b\u200e\u200f\u2060\ufeff\x1a"
_PLAIN_PUNCTUATION = {"“": '"', "”": '"', "„": '"', "’": "'", "…": "..."}


def normal(name: str) -> str:
    """The name in Unicode's composed form, so that accents compare equal however they were typed."""
    return name if name.isascii() else unicodedata.normalize("NFC", name)


def with_plain_spaces(text: str) -> str:
    """The text with plain spaces for non-breaking and thin ones, and without invisible marks."""
    return re.sub(f"[{_ODD_SPACES}{_INVISIBLE}]", lambda found: " " if found[0] in _ODD_SPACES else "", text)


def with_plain_typography(text: str) -> str:
    """The text with plain spaces, quotes and dots. It is for formats in which no name can hold the others."""
    return text if text.isascii() else with_plain_spaces(text).translate(str.maketrans(_PLAIN_PUNCTUATION))


def with_plain_typography_around(strings: str, text: str) -> str:
    """The text with plain spaces and quotes. What matches the pattern `strings` stays as it is."""

    def repaired(found: re.Match[str]) -> str:
        return found[1] or (" " if found[2] is None else f'"{found[2]}"')

    odd_spaces = _ODD_SPACES + _OTHER_SPACES + _INVISIBLE
    if not any(odd in text for odd in "“”„" + odd_spaces):
        return text
    return re.sub(f"({strings})|{CURLY_QUOTED}|[{odd_spaces}]", repaired, text)
