"""Small environments in plain Python, and the same as models."""

import random
from fractions import Fraction

import gymnasium

import ltlcert

GOAL, HOLE = 3, 4


class Walk(gymnasium.Env):
    """States 0 to 2 each have two actions. A row lists equally likely successors, and has one reward."""

    observation_space, action_space = gymnasium.spaces.Discrete(5), gymnasium.spaces.Discrete(2)

    def __init__(self, number=0, least=0, starts=(0,)):
        rng, self.starts = random.Random(number), starts
        self.rows = {
            (state, action): ([rng.randrange(5), rng.randrange(3), rng.choice((GOAL, HOLE))], rng.randint(least, 2))
            for state in range(3)
            for action in range(2)
        }

    def reset(self, *, seed=None, options=None):
        if seed is not None:
            self.rng = random.Random(seed)
        self.state = self.rng.choice(self.starts)
        return self.state, {}

    def step(self, action):
        successors, reward = self.rows[self.state, action]
        self.state = self.rng.choice(successors)
        return self.state, reward, self.state >= GOAL, False, {}

    def model(self):
        table = {str(state): {"0": {str(state): 1}, "1": {str(state): 1}} for state in range(5)}
        rewards = {str(state): {} for state in range(3)}
        for (state, action), (successors, reward) in self.rows.items():
            table[str(state)][str(action)] = {str(to): Fraction(successors.count(to), 3) for to in successors}
            rewards[str(state)][str(action)] = reward
        return ltlcert.model_from_table(
            table,
            initial={str(state): Fraction(1, len(self.starts)) for state in self.starts},
            labels={"goal": [str(GOAL)], "hole": [str(HOLE)], "terminal": [str(GOAL), str(HOLE)]},
            variables={"x": {str(state): state for state in range(5)}},
            rewards={"reward": rewards},
        )


class Line(gymnasium.Env):
    """Action 1 moves right and earns 2, and action 0 stays and earns -1. State 3 ends the episode."""

    observation_space, action_space = gymnasium.spaces.Discrete(4), gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.state = 0
        return 0, {}

    def step(self, action):
        self.state += action
        return self.state, 3 * action - 1, self.state == 3, False, {}


def labels(environment, observation, info):
    return {"goal": observation == GOAL, "hole": observation == HOLE, "x": observation}


def wavering(request):
    """The same policy as a `markov:` function and as a black box."""
    state = int(request["history"][-1] if "history" in request else request["state"])
    return {"0": 0.25, "1": 0.75} if state == 0 else state % 2


def simulate(environment, agent, question, *, reward_range=None, labels=labels, key=None, jobs=1, **options):
    terms = {"reward_range": reward_range, "labels": labels, "key": key, "jobs": jobs}
    return ltlcert.evaluate(environment, agent, question, options=ltlcert.Options(**options), **terms)


def ends(result):
    return (result.value, result.value) if result.value is not None else (result.lower, result.upper)
