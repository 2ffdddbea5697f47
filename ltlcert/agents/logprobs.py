"""A distribution over actions, from the log-probabilities of the tokens of a reply that names one.

At the token where the name begins, each likely token counts for the one action whose name it could begin. Where the
reply's own token could begin several, as "go" does "go north" and "go south", its probability is shared out by the
next token. What begins no action is left out, so the result is the model's choice given that it names one.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ltlcert.model.names import normal

_MARKUP = " \t\n\"'`*“”"
# The most probability that may lie on tokens which begin several actions, and were not followed further.
_MOST_UNCLEAR = 0.01


class Token(NamedTuple):
    """One of a reply, with the log-probability of each likely token in its place."""

    text: str
    rivals: Mapping[str, float]


def weigh(tokens: Sequence[Token], chosen: str, actions: Sequence[str]) -> dict[str, float] | None:
    """The probability of each action, or None if the tokens do not tell. They sum to at most 1."""
    first = _start_of(tokens, chosen)
    if first is None:
        return None
    start, lead = first
    shares, unclear, reached, said = dict.fromkeys(actions, 0.0), 0.0, 1.0, ""
    for token in tokens[start:]:
        onward = 0.0
        for text, logprob in token.rivals.items():
            chance = reached * math.exp(min(0, logprob))
            meant = _meant(said + text if said else text.removeprefix(lead), actions, has_ended=bool(said) and not text)
            if len(meant) == 1:
                shares[meant[0]] += chance
            elif meant and text == token.text:
                onward = chance
            elif meant:
                unclear += chance
        reached, said = onward, said + token.text if said else token.text.removeprefix(lead)
        if not onward:
            break
    # The reply has ended on a name that is the beginning of another.
    shares[chosen] += reached
    return shares if shares[chosen] and unclear <= _MOST_UNCLEAR * sum(shares.values()) else None


def _start_of(tokens: Sequence[Token], chosen: str) -> tuple[int, str] | None:
    """The token in which the last mention of the action begins, and what that token has before it."""
    place = "".join(token.text.lower() for token in tokens).rfind(chosen.lower())
    for index, token in enumerate(tokens if place >= 0 else ()):
        if place < len(token.text):
            return index, token.text[:place]
        place -= len(token.text)
    return None


def _meant(text: str, actions: Sequence[str], *, has_ended: bool) -> list[str]:
    """The actions that a reply which begins so could name."""
    said = normal(text).lstrip(_MARKUP).casefold()
    names = {action: normal(action).casefold() for action in actions}
    if begun := [action for action, name in names.items() if said and name.startswith(said) and not has_ended]:
        return begun
    return [action for action, name in names.items() if name == said.rstrip(_MARKUP + ".}")]
