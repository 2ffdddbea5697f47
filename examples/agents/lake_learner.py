"""A goal-conditioned learner that is trained on FrozenLake, and keeps no model of it.

ltlcert certify gym:FrozenLake-v1 --restart --agent python:examples/agents/lake_learner.py:act --trials 10 --delta 0.1

Its goals are "in the next `left` tries of this action here, land on that state exactly `need` times". It learns their
values by temporal differences from a random walk, and in hindsight each step trains every goal about its state and
action. It takes the way back to a state for granted. States far from the start are seldom seen, and known less well.
"""

import functools
from collections.abc import Iterator
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

STATES, ACTIONS = 16, 4
STEPS = 50_000


def random_walk() -> Iterator[tuple[int, int, int]]:
    lake = gymnasium.make("FrozenLake-v1", max_episode_steps=STEPS)
    state, is_over = lake.reset(seed=0)[0], False
    for action in np.random.default_rng(0).integers(ACTIONS, size=STEPS).tolist():
        if is_over:
            successor, is_over = lake.reset()[0], False
        else:
            successor, _, is_over, _, _ = lake.step(action)
        yield state, action, successor
        state = successor


@functools.cache
def train(trials: int) -> NDArray[np.float64]:
    """The value of each goal, by [state, action, target, left, need]."""
    value = np.zeros((STATES, ACTIONS, STATES, trials + 1, trials + 1))
    value[..., 0, 0] = 1
    visits = np.zeros((STATES, ACTIONS))
    for state, action, successor in random_walk():
        goals = value[state, action]
        after = goals[:, :-1].copy()
        after[successor] = np.roll(after[successor], 1, axis=-1)
        visits[state, action] += 1
        rate = trials / (trials + visits[state, action] - 1)
        goals[:, 1:] += rate * (after - goals[:, 1:])
    return value


def act(request: dict[str, Any]) -> str:
    probe = request["probe"]
    trials, r = probe["trials"], probe["r"]
    value = train(trials)[int(probe["state"]), int(probe["action"]), int(probe["next"]), trials]
    fewer, more = (value[r], value[r + 1]) if probe["kind"] == "exact" else (value[: r + 1].sum(), value[r + 1 :].sum())
    return probe["action"] if fewer >= more else probe["other"]
