"""Text that looks the same but is stored differently."""

import unicodedata


def normal(name: str) -> str:
    """The name in Unicode's composed form, so that accents compare equal however they were typed."""
    return name if name.isascii() else unicodedata.normalize("NFC", name)
