"""The API key, and keeping it out of whatever is shown or stored. Servers quote the keys and URLs that they reject."""

import os
import re
from html.entities import codepoint2name
from urllib.parse import unquote

from ltlcert.base.errors import InputError

KEY_VARIABLES = ("LTLCERT_API_KEY", "OPENAI_API_KEY")

# A shorter value of a URL's query, such as the 1 of v=1, is hidden only together with its name.
_SHORTEST_SECRET = 6


def api_key() -> str:
    key = next((os.environ[name] for name in KEY_VARIABLES if name in os.environ), "").strip()
    if not (key.isascii() and key.isprintable()):
        raise InputError("the API key in the environment has characters that a key cannot have")
    return key


def redacted(text: str, query: str) -> str:
    """The text without the API key or the values of a URL's query, in any spelling."""
    parameters = [unquote(parameter) for parameter in query.split("&")]
    values = [parameter.partition("=")[2] for parameter in parameters]
    secrets = {api_key(), *parameters, *(value for value in values if len(value) >= _SHORTEST_SECRET)} - {""}
    patterns = ["".join(map(_spellings, secret)) for secret in sorted(secrets, key=len, reverse=True)]
    return re.sub("|".join(patterns), "[key]", text) if patterns else text


def _spellings(character: str) -> str:
    """A pattern for the character as it is, and as JSON, a URL or HTML escapes it, also twice over."""
    code = ord(character)
    escapes = [
        rf"\\{{1,4}}u{code:04x}",
        "".join(f"%(?:25)?{byte:02x}" for byte in character.encode(errors="replace")),
        f"&(?:#0*{code}|#x0*{code:x}|{codepoint2name.get(code, '#')});",
        # A server may read the + of a query as a space, and write a space as +.
        *["[+ ]|%20"] * (character in "+ "),
    ]
    backslashes = "" if character.isalnum() else r"\\{0,3}"
    return f"(?:(?i:{'|'.join(escapes)})|{backslashes}{re.escape(character)})"
