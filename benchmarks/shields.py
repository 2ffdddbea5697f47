"""What it costs to make a shield, and to take a step under one. Times are CPU times."""

import random
import sys
import time
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import gymnasium
import numpy as np

import ltlcert
from benchmarks.measure import Table
from benchmarks.worlds import lake

SAFETY, REACH = "ltl {G !trap}", "Eventually [goal] within {}"
# The side, the seed and the share of traps of a lake, the goal, the risk, and the target in seconds for each engine.
SHIELDS = [
    (100, 1, 0.1, SAFETY, "0.1", 15, 6),
    (100, 2, 0.2, SAFETY, "0.4", 15, 6),
    (30, 1, 0.1, REACH.format(200), "0.1", 5, 3),
    (95, 1, 0.1, REACH.format(300), "0.1", 50, 20),
    (5, 1, 0.2, REACH.format(3000), "0.1", 6, 3),
]
STEPS, REPEATS, MOST_MICROSECONDS = 20_000, 9, 5


def making(table: Table) -> None:
    for side, seed, traps, goal, risk, *targets in SHIELDS:
        world = lake(side, seed, traps)
        model = ltlcert.model_from_table(world["transitions"], labels=world["labels"])
        optimum = ltlcert.maximum(model, goal, options=ltlcert.Options(engine="sound"))
        for options, target in zip((ltlcert.Options(), ltlcert.Options(engine="sound")), targets, strict=True):
            started = time.process_time()
            shield = ltlcert.shield(model, goal, risk=risk, options=options)
            seconds = time.process_time() - started
            is_right = 1 - Fraction(risk) <= shield.guarantee <= optimum.upper
            is_right &= abs(shield.optimum - Fraction(optimum.lower)) < 1e-5
            name = f"`{goal}`, {side}×{side}, {traps:.0%} traps, risk {risk}, {options.engine}"
            figures = f"{seconds:.1f} s", f"guarantee {float(shield.guarantee):.6f}", f"{target} s"
            table.row(name, *figures, met=is_right and seconds <= target)


def microseconds(env: Any, actions: list[Any], before_step: Callable[[], object] | None = None) -> float:
    env.reset(seed=0)
    started = time.process_time()
    for action in actions:
        if before_step:
            before_step()
        _, _, terminated, truncated, _ = env.step(action)
        if terminated or truncated:
            env.reset()
    return (time.process_time() - started) / len(actions) * 1e6


def stepping(table: Table, name: str, goal: str, risk: str) -> None:
    """The bare environment replays the actions that the shield played, so that both take the same steps."""
    shield = ltlcert.shield(ltlcert.load_model(f"gym:{name}"), goal, risk=risk)
    bare, env = gymnasium.make(name), ltlcert.ShieldWrapper(gymnasium.make(name), shield)
    rng, played, failures, episodes = random.Random(0), [], 0, 0
    wishes = [np.int64(rng.randrange(env.action_space.n)) for _ in range(STEPS)]
    env.reset(seed=0)
    for wish in wishes:
        _, _, terminated, truncated, info = env.step(wish)
        played.append(np.int64(info["shield_action"]))
        if terminated or truncated:
            failures, episodes = failures + (env.shield.status == "lost"), episodes + 1
            env.reset()
    rounds = [
        (microseconds(bare, played), microseconds(env, wishes), microseconds(env, wishes, env.action_masks))
        for _ in range(REPEATS)
    ]
    plain, *shielded = np.min(rounds, axis=0)
    # The share of failures may pass the risk by chance, but hardly by four standard deviations.
    is_right = failures <= episodes * float(risk) + 4 * (episodes * float(risk)) ** 0.5
    for what, cost in zip(("a step", "a step and `action_masks()`"), shielded, strict=True):
        figures = f"{cost - plain:.1f} µs more", f"{failures} of {episodes} episodes lost", f"{MOST_MICROSECONDS} µs"
        table.row(f"{what}, {name}, `{goal}`", *figures, met=is_right and cost - plain <= MOST_MICROSECONDS)


def main() -> bool:
    table = Table("work", "measured", "result", "target")
    stepping(table, "FrozenLake-v1", "ltl {G !hole}", "0")
    stepping(table, "FrozenLake8x8-v1", "Eventually [goal] within 200", "0.2")
    taxi = max(name for name in gymnasium.registry if name.startswith("Taxi"))
    stepping(table, taxi, "Eventually [delivered] within 50", "0")
    making(table)
    return table.missed


if __name__ == "__main__":
    sys.exit(main())
