"""What a step of a wrapper costs beyond the bare environment, in processor time. The labels function is included."""

import random
import sys
import time
from collections.abc import Callable, Sequence
from statistics import median
from typing import Any

import gymnasium

import ltlcert
from benchmarks.measure import Table

STEPS, ROUNDS, TARGET = 20_000, 7, 5.0
HOLES = frozenset({19, 29, 35, 41, 42, 46, 49, 52, 54, 59})


def lake() -> Any:
    return gymnasium.make("FrozenLake-v1", map_name="8x8")


def lake_labels(env: Any, observation: int, info: Any) -> dict[str, Any]:
    return {"hole": observation in HOLES, "goal": observation == 63, "row": observation // 8}


def cart_labels(env: Any, observation: Any, info: Any) -> dict[str, Any]:
    place, _, angle, _ = observation.tolist()
    return {"x": int(1000 * place), "angle": int(1000 * angle)}


def timed(env: Any, actions: Sequence[int], seed: int) -> tuple[float, float]:
    """The microseconds of one step with its share of the resets, and the reward of all of them."""
    env.reset(seed=seed)
    total, started = 0.0, time.process_time()
    for action in actions:
        _, reward, terminated, truncated, _ = env.step(action)
        total += reward
        if terminated or truncated:
            env.reset()
    return (time.process_time() - started) / len(actions) * 1e6, total


def compare(table: Table, name: str, bare: Any, wrapped: Any, is_right: Callable[[float, float], bool]) -> None:
    """`is_right` judges the total rewards of the bare and of the wrapped environment."""
    rounds = []
    for seed in range(ROUNDS):
        actions = random.Random(seed).choices(range(bare.action_space.n), k=STEPS)
        rounds.append((*timed(bare, actions, seed), *timed(wrapped, actions, seed)))
    bare_times, own_rewards, times, rewards = zip(*rounds, strict=True)
    alone, together, own_reward, reward = median(bare_times), median(times), sum(own_rewards), sum(rewards)
    figures = (f"{figure:.1f} µs" for figure in (alone, together - alone, TARGET))
    table.row(name, *figures, met=together - alone <= TARGET and is_right(own_reward, reward))


def goal_rows(table: Table) -> None:
    # Each of these ends just when the lake does, and pays as the lake does.
    for goal in ("Eventually [goal] avoiding [hole]", "ltl { G !hole }", "Eventually [S = 63, A = 1]"):
        wrapped = ltlcert.GoalWrapper(lake(), goal, lake_labels)
        compare(table, f"GoalWrapper, `{goal}`", lake(), wrapped, lambda own, paid: paid == own > 0)
    goal = "ltl { GF [row = 0] & GF [row = 1] & G !hole }"
    compare(table, f"GoalWrapper, `{goal}`", lake(), ltlcert.GoalWrapper(lake(), goal, lake_labels), lambda _, x: x > 0)
    goal = "Eventually [x > 2400, angle > 500]"
    wrapped = ltlcert.GoalWrapper(gymnasium.make("CartPole-v1"), goal, cart_labels)
    compare(table, f"GoalWrapper, `{goal}` on CartPole", gymnasium.make("CartPole-v1"), wrapped, lambda _, x: x == 0)


def main() -> bool:
    table = Table("a step of", "bare", "more", "target")
    goal_rows(table)
    return table.missed


if __name__ == "__main__":
    sys.exit(main())
