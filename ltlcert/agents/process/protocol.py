"""The replies of the line protocol: one JSON object a line."""

import json
from typing import Any

from ltlcert.base.errors import AgentError, printable
from ltlcert.base.numbers import shorten

_EXPECTED = 'a reply is one line such as {"id": 7, "action": "push"}; anything else belongs on standard error'


def read_reply(line: bytes) -> tuple[int, object]:
    """The id of a reply, and its action or distribution, which is not yet validated; or why it has neither."""
    try:
        reply = _DECODER.decode(line.decode("utf-8-sig"))
    except (ValueError, RecursionError):
        raise _junk(line, "is not JSON, or repeats a key") from None
    if not isinstance(reply, dict):
        raise _junk(line, "is not a JSON object")
    if isinstance(reply.get("error"), str):
        raise _failure(reply["error"])
    if type(reply.get("id")) is not int:
        raise _junk(line, 'has no whole number as its "id"')
    action, distribution = reply.get("action"), reply.get("distribution")
    if distribution is None and isinstance(action, str | int):
        return reply["id"], action
    if action is None and isinstance(distribution, dict):
        return reply["id"], distribution
    if isinstance(reply.get("unusable"), str):
        return reply["id"], _failure(reply["unusable"])
    return reply["id"], _junk(line, 'must have either an "action" or a "distribution"')


def _failure(cause: str) -> AgentError:
    return AgentError(f"the agent failed: {printable(shorten(cause, 1000))}")


def _junk(line: bytes, fault: str) -> AgentError:
    shown = printable(shorten(line.decode(errors="replace").strip(), 120))
    return AgentError(f"the agent wrote `{shown}`, which {fault}", hint=_EXPECTED)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    document = dict(pairs)
    if len(document) < len(pairs):
        raise ValueError("a key is repeated")
    return document


_DECODER = json.JSONDecoder(object_pairs_hook=_without_repeats)
