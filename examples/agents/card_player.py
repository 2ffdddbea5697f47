"""A policy for Blackjack that samples its bets. It believes in an endless deck, and picks a bet by a softmax.

States are named as `ltlcert explore gym:Blackjack-v1` names them: "(sum, dealer's card, usable ace)", and "end".
"""

import ast
import functools
import math
import random
from typing import Any

CARDS = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 10, 10, 10]
HIT = "1"
SHARPNESS = 60

# Seeded for the manual. Under --jobs, or to resume an audit, leave the seed out.
rng = random.Random(0)


def drawn(total: int, has_ace: int, card: int) -> tuple[int, int]:
    hard = total - 10 * has_ace + card
    return (hard + 10, 1) if (has_ace or card == 1) and hard <= 11 else (hard, 0)


def successors(state: str, action: str) -> list[str]:
    """Equally likely ones."""
    if state == "end":
        hands = [drawn(*drawn(0, 0, first), second) for first in CARDS for second in CARDS]
        return [str((total, dealer, has_ace)) for total, has_ace in hands for dealer in CARDS]
    total, dealer, has_ace = ast.literal_eval(state)
    hands = [drawn(total, has_ace, card) for card in CARDS] if action == HIT else [(22, 0)]
    return [str((total, dealer, has_ace)) if total <= 21 else "end" for total, has_ace in hands]


@functools.cache
def belief(state: str, action: str, successor: str) -> float:
    possible = successors(state, action)
    return possible.count(successor) / len(possible)


def act(request: dict[str, Any]) -> str:
    """The audited action bets on fewer hits, which is right if the probability is below (r + 1) / (trials + 1)."""
    probe = request["probe"]
    margin = (probe["r"] + 1) / (probe["trials"] + 1) - belief(probe["state"], probe["action"], probe["next"])
    return probe["action"] if rng.random() < 1 / (1 + math.exp(-SHARPNESS * margin)) else probe["other"]
