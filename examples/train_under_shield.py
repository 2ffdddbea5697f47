"""Train a Q-learner on an LTL task under a shield, check its policy exactly, and certify its values.

    python examples/train_under_shield.py

On a slippery lake, the learner must fetch a key and then reach the goal. The shield keeps it out of the holes.
"""

from typing import Any

import gymnasium
import numpy as np

import ltlcert

MAP = ["SFFFF", "FFFFF", "FHHFF", "FFFFF", "HFFFG"]
LAKE: dict[str, Any] = {"desc": MAP, "success_rate": 0.8}
KEY, GOAL, STATES, ACTIONS = 4, 24, 25, 4
TASK = f"ltl {{F ([S = {KEY}] & F goal)}}"
STEPS, DISCOUNT, EXPLORATION = 30_000, 0.9, 0.8


def labels(env: Any, state: int, info: Any) -> dict[str, bool]:
    return {"goal": state == GOAL}


model = ltlcert.load_model("gym:FrozenLake-v1", LAKE)
shield = ltlcert.shield(model, "ltl {G !hole}", risk=0.01)
env = ltlcert.GoalWrapper(ltlcert.ShieldWrapper(gymnasium.make("FrozenLake-v1", **LAKE), shield), TASK, labels)
print(f"Under the shield, every policy avoids the holes with a chance of at least {shield.guarantee}.")

# 1. Train. The task's values depend on the state and on the monitor, which knows whether the key has been fetched.
# Each step also teaches, in hindsight, the values of 25 other goals: to enter the state 0, the state 1, and so on.
q = np.ones((STATES, env.observation_space["monitor"].n, ACTIONS))  # Optimism makes the learner explore.
visits = np.zeros_like(q)
hindsight, hindsight_visits = np.zeros((STATES, STATES, ACTIONS)), np.zeros((STATES, ACTIONS))
rng = np.random.default_rng(0)
seen, _ = env.reset(seed=0)
for _step in range(STEPS):
    state, stage, mask = seen["observation"], seen["monitor"], env.action_masks()
    scores = rng.random(ACTIONS) if rng.random() < EXPLORATION else q[state, stage]
    action = np.where(mask, scores, -1).argmax()
    seen, reward, terminated, truncated, _ = env.step(action)

    visits[state, stage, action] += 1
    target = reward if terminated else DISCOUNT * q[seen["observation"], seen["monitor"], env.action_masks()].max()
    q[state, stage, action] += (target - q[state, stage, action]) / visits[state, stage, action] ** 0.6

    hindsight_visits[state, action] += 1
    targets = DISCOUNT * hindsight[:, seen["observation"]].max(axis=1)
    targets[seen["observation"]] = 1
    hindsight[:, state, action] += (targets - hindsight[:, state, action]) / hindsight_visits[state, action] ** 0.8
    if terminated or truncated:
        seen, _ = env.reset()


# 2. Check the greedy policy, as it was trained: it sees the monitor, and picks among the actions that are allowed.
def greedy(seen: dict[str, int], mask: Any) -> Any:
    return np.where(mask, q[seen["observation"], seen["monitor"]], -1).argmax()


agent = ltlcert.Markov(**env.as_markov(model, greedy))
for question in (f"{TASK} >= 0.8", "ltl {G !hole} >= 0.99", "steps to Eventually [goal] <= 20"):
    result = ltlcert.evaluate(model, agent, question)
    print(f"{result.verdict}  {question}: {result.lower:.4g}")

# 3. Recover the model that the hindsight values imply, and certify a planner that believes it.
# The rows that the shield never allowed were never learned, and stay unknown.
recovery = ltlcert.recover(model, values=hindsight, discount=DISCOUNT)
certificate = ltlcert.certify(model, recovery, trials=20, delta=0.2, restart=True)
print(recovery, certificate, sep="\n")
