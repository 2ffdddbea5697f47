"""Two Python agents that bet on the probes by what they believe about the door.

ltlcert certify models/door.json --agent python:examples/agents/believer.py:decide --trials 20 --delta 0.05
"""

from typing import Any

# The true chance that a push opens the door is 0.4.
BELIEFS = {
    ("hall", "push"): {"room": 0.42, "hall": 0.58},
    ("hall", "wait"): {"hall": 1.0},
    ("room", "push"): {"hall": 1.0},
    ("room", "wait"): {"room": 1.0},
}


def decide(request: dict[str, Any]) -> str:
    """Take the audited action, which bets on fewer hits, if the belief is low enough."""
    probe = request["probe"]
    belief = BELIEFS[probe["state"], probe["action"]].get(probe["next"], 0.0)
    return probe["action"] if belief * (probe["trials"] + 1) <= probe["r"] + 1 else probe["other"]


def waver(request: dict[str, Any]) -> dict[str, float]:
    """The same, but explore one time in fifty."""
    best = decide(request)
    others = [action for action in request["actions"] if action != best]
    return {best: 0.98, **dict.fromkeys(others, 0.02 / len(others))}
