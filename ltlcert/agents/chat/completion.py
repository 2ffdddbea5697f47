"""Reads what a chat server sends back, and turns a reply's log-probabilities into a distribution over actions.

At the token where an action's name begins, each likely token counts for the one action whose name it could begin. Where
the reply's own token could begin several, as "go" does "go north" and "go south", its probability is shared out by the
next token. What begins no action is left out, so the result is the model's choice given that it names one.
"""

import contextlib
import json
import math
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ltlcert.base.typography import normal

_MARKUP = " \t\n\"'`*“”"
# The most probability that may lie on tokens which begin several actions, and were not followed further.
_MOST_UNCLEAR = 0.01
_MALFORMED = (ValueError, LookupError, TypeError, AttributeError, RecursionError, OverflowError)

Messages = list[dict[str, str]]


class Token(NamedTuple):
    """A token of a reply. Its `rivals` are the likely tokens in its place, with their log-probabilities."""

    text: str
    rivals: Mapping[str, float]


def weigh(tokens: Sequence[Token], reply: str, chosen: str, actions: Sequence[str]) -> dict[str, float] | None:
    """The probability of each action, or None if the tokens do not tell. They sum to at most 1."""
    first = _start_of(_without_end_tokens(tokens, reply), chosen)
    if first is None:
        return None
    start, lead = first
    shares, unclear, reached, so_far = dict.fromkeys(actions, 0.0), 0.0, 1.0, ""
    for token in tokens[start:]:
        onward = 0.0
        for text, logprob in token.rivals.items():
            chance, meant = reached * math.exp(min(0, logprob)), _meant(so_far, text.removeprefix(lead), actions)
            if len(meant) == 1:
                shares[meant[0]] += chance
            elif text == token.text:
                onward = chance
            elif meant:
                unclear += chance
        reached, so_far, lead = onward, so_far + token.text.removeprefix(lead), ""
        if not onward:
            break
    # What is still reached has ended on a name that begins another, and the server did not say how nearly it went on.
    is_clear = shares[chosen] and unclear + reached <= _MOST_UNCLEAR * sum(shares.values())
    return shares if is_clear else None


def _without_end_tokens(tokens: Sequence[Token], reply: str) -> Sequence[Token]:
    """The tokens without any last ones that the reply leaves out, such as <end_of_turn>, which may hold a name."""
    count = len(tokens)
    while count and not ((last := tokens[count - 1].text.strip()) and reply.rstrip().endswith(last)):
        count -= 1
    return tokens[:count]


def _start_of(tokens: Sequence[Token], chosen: str) -> tuple[int, str] | None:
    """The index of the token in which the action's last mention or its markup begins, and that token's text before."""
    reply = "".join(token.text for token in tokens)
    mentions = [match.start() for match in re.finditer(re.escape(chosen), reply, re.IGNORECASE)]
    place = len(reply[: mentions[-1]].rstrip(_MARKUP)) if mentions else len(reply)
    for index, token in enumerate(tokens):
        if place < len(token.text):
            return index, token.text[:place]
        place -= len(token.text)
    return None


def _meant(so_far: str, text: str, actions: Sequence[str]) -> list[str]:
    """The actions that a reply could name, if it goes on with this token. Markup alone names none yet."""
    before, after = (normal(part).lstrip(_MARKUP).casefold() for part in (so_far, so_far + text))
    names = {action: normal(action).casefold() for action in actions}
    if text and after and (begun := [action for action, name in names.items() if name.startswith(after)]):
        return begun
    whole = (action for action, name in names.items() if after.startswith(name) and len(name) >= len(before))
    return sorted((action for action in whole if not after[len(names[action]) :][:1].isalnum()), key=len)[-1:]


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
