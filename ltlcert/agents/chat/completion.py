"""What a chat server sends back, in the forms that servers give it."""

import contextlib
import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ltlcert.agents.chat.logprobs import Token

Messages = list[dict[str, str]]

_MALFORMED = (ValueError, LookupError, TypeError, AttributeError, RecursionError, OverflowError)


class Completion(NamedTuple):
    """The reply to `messages`. One that the server has cut off is not whole, and what it holds may be reasoning.

    `left_out` are the keys that the request had to do without, since the server refuses them.
    """

    messages: Messages
    text: str
    is_whole: bool
    is_refusal: bool
    tokens: Sequence[Token]
    usage: Mapping[str, int]
    left_out: Sequence[str] = ()


def read_completion(body: str, messages: Messages) -> Completion | None:
    with contextlib.suppress(*_MALFORMED):
        document = json.loads(body)
        choice = document["choices"][0]
        message, reason = choice["message"], choice.get("finish_reason")
        content = message.get("content") or []
        listed = content if isinstance(content, list) else [content]
        # Other parts, such as reasoning, are no answer.
        parts = [{"type": "text", "text": part} if isinstance(part, str) else part for part in listed]
        text = "".join(part["text"] for part in parts if part.get("type", "text") in ("text", "output_text"))
        refusal = "".join([message.get("refusal") or "", *(part.get("refusal") or "" for part in parts)])
        is_refusal = bool(refusal) or reason == "content_filter"
        return Completion(messages, refusal or text, reason != "length", is_refusal, _tokens(choice), _usage(document))
    return None


def _tokens(choice: Any) -> list[Token]:
    with contextlib.suppress(*_MALFORMED):
        return list(map(_token, choice["logprobs"]["content"]))
    return []


def _token(listed: Any) -> Token:
    """A token with its rivals. Without any, its probability would be scaled up to look like certainty."""
    if not listed["top_logprobs"]:
        raise ValueError("no rivals")
    rivals = [rival for rival in (*listed["top_logprobs"], listed) if rival["logprob"] is not None]
    return Token(str(listed["token"]), {str(rival["token"]): float(rival["logprob"]) for rival in rivals[::-1]})


def _usage(document: Any) -> dict[str, int]:
    usage = document.get("usage")
    keys = ("prompt_tokens", "completion_tokens") if isinstance(usage, dict) else ()
    return {key: usage[key] for key in keys if type(usage.get(key)) is int}
