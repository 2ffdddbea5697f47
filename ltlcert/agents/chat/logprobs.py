"""A distribution over actions, from the log-probabilities of the tokens of a reply that names one.

At the token where the name begins, each likely token counts for the one action whose name it could begin. Where the
reply's own token could begin several, as "go" does "go north" and "go south", its probability is shared out by the
next token. What begins no action is left out, so the result is the model's choice given that it names one.
"""

import math
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ltlcert.base.typography import normal

_MARKUP = " \t\n\"'`*“”"
# The most probability that may lie on tokens which begin several actions, and were not followed further.
_MOST_UNCLEAR = 0.01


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
    shares, unclear, reached, said = dict.fromkeys(actions, 0.0), 0.0, 1.0, ""
    for token in tokens[start:]:
        onward = 0.0
        for text, logprob in token.rivals.items():
            chance, meant = reached * math.exp(min(0, logprob)), _meant(said, text.removeprefix(lead), actions)
            if len(meant) == 1:
                shares[meant[0]] += chance
            elif text == token.text:
                onward = chance
            elif meant:
                unclear += chance
        reached, said, lead = onward, said + token.text.removeprefix(lead), ""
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


def _meant(said: str, text: str, actions: Sequence[str]) -> list[str]:
    """The actions that a reply could name, if it goes on with this token. Markup alone names none yet."""
    before, after = (normal(part).lstrip(_MARKUP).casefold() for part in (said, said + text))
    names = {action: normal(action).casefold() for action in actions}
    if text and after and (begun := [action for action, name in names.items() if name.startswith(after)]):
        return begun
    whole = (action for action, name in names.items() if after.startswith(name) and len(name) >= len(before))
    return sorted((action for action in whole if not after[len(names[action]) :][:1].isalnum()), key=len)[-1:]
