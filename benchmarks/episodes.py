"""`check agent` in a simulator, against the bare loop and against exact values: python -m benchmarks.episodes

The bare loop calls the environment, the policy and the labels function. The ratio without the last is given too.
Times are the least CPU times of several. A check's includes reading its file and making its environment.
"""

import functools
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

import ltlcert
from benchmarks.measure import Table

MOST_RATIO = 1.3
CHECKS = 1_000
# For each environment: its labels, a goal that stays open until the episode ends, and the number of episodes.
CASES: dict[str, tuple[Callable[[Any, Any, Any], dict[str, Any]], str, int]] = {
    "FrozenLake-v1": (lambda _, cell, info: {"goal": cell == 15, "row": cell // 4}, "Eventually [goal]", 5_000),
    "Taxi-v4": (lambda _, state, info: {"home": state // 4 % 5 == state % 4}, "Eventually [home]", 200),
    "CartPole-v1": (lambda _, seen, info: {"far": abs(seen[0]) > 2.4}, "Eventually [far]", 3_000),
}


def policy(name: str, kind: str) -> Callable[[Any], Any]:
    """Always action 1, or a network with 64 hidden units."""
    environment: Any = gymnasium.make(name)
    space, rng = environment.observation_space, np.random.default_rng(3)
    inner = rng.normal(size=(space.shape[0] if space.shape else space.n, 64))
    outer = rng.normal(size=(64, environment.action_space.n))
    if kind == "trivial":
        return lambda _: 1
    return lambda seen: int((np.tanh(seen @ inner if space.shape else inner[seen]) @ outer).argmax())


def bare_loop(name: str, act: Callable[[Any], Any], episodes: int, labels: Any) -> int:
    """Returns the number of steps."""
    environment, steps = gymnasium.make(name), 0
    environment.reset(seed=0)
    for _ in range(episodes):
        (observation, info), is_over, is_cut_off = environment.reset(), False, False
        _ = labels and labels(environment, observation, info)
        while not (is_over or is_cut_off):
            observation, _reward, is_over, is_cut_off, info = environment.step(act(observation))
            _ = labels and labels(environment, observation, info)
            steps += 1
    return steps


def result_of(folder: Path, question: str, act: Callable[[Any], Any], **terms: Any) -> Any:
    (folder / "g.goals").write_text(f"check agent {question}")
    agent = ltlcert.Markov(lambda request: act(request["observation"]))
    return ltlcert.check(folder / "g.goals", agent=agent, **terms).checks[0].results[0]


def timed(work: Callable[[], Any], clock: Callable[[], float] = time.process_time) -> tuple[float, Any]:
    started, found = clock(), work()
    return clock() - started, found


def speed(folder: Path, table: Table, name: str, kind: str) -> None:
    (labels, goal, episodes), act = CASES[name], policy(name, kind)
    terms = {"simulator": f"gym:{name}", "labels": labels, "options": ltlcert.Options(runs=episodes)}
    # The two draw other episodes, so their times are compared for each step.
    steps: list[None] = []
    result_of(folder, goal, lambda seen: steps.append(None) or act(seen), **terms)  # type: ignore[func-returns-value]
    bare, unlabelled, checked = list[float](), list[float](), []
    for _ in range(7):
        for times, called in ((bare, labels), (unlabelled, None)):
            seconds, count = timed(functools.partial(bare_loop, name, act, episodes, called))
            times.append(1e6 * seconds / count)
        seconds, found = timed(lambda: result_of(folder, goal, act, **terms))
        checked.append(1e6 * seconds / len(steps))
    ratio = min(checked) / min(bare)
    figure = f"{min(checked):.1f} µs a step, {ratio:.2f} times the bare loop ({min(checked) / min(unlabelled):.2f})"
    table.row(f"{name}, {kind} policy", figure, MOST_RATIO, met=ratio <= MOST_RATIO and found.runs == episodes)


def jobs(folder: Path, table: Table) -> None:
    (labels, goal, _), act = CASES["Taxi-v4"], policy("Taxi-v4", "network")
    terms = {"simulator": "gym:Taxi-v4", "labels": labels}
    (one, alone), (two, shared) = (
        timed(functools.partial(result_of, folder, goal, act, jobs=count, **terms), time.perf_counter)
        for count in (1, 2)
    )
    table.row("Taxi-v4, --jobs 2", f"{two:.1f} s against {one:.1f} s", "less", met=two < one and alone == shared)


def misses(folder: Path, table: Table, question: str, confidence: float) -> None:
    """The threshold is the exact value, so a check stops as soon as its interval misses that."""
    lake = {"desc": "SF HG"}
    exact = ltlcert.evaluate(ltlcert.load_model("gym:FrozenLake-v1", lake), ltlcert.Markov(lambda _: 1), question).value
    terms = {"simulator": gymnasium.make("FrozenLake-v1", desc=["SF", "HG"]), "reward_range": (0, 1)}
    count = 0
    for seed in range(CHECKS):
        options = ltlcert.Options(seed=seed, runs=400, confidence=confidence)
        found = result_of(folder, f"{question} >= {exact}", lambda _: 1, options=options, **terms)
        count += not found.lower <= exact <= found.upper
    allowed = round(CHECKS * (1 - confidence))
    table.row(f"{question}, at {confidence}", f"{count} of {CHECKS:,} intervals miss", allowed, met=count <= allowed)


def main() -> bool:
    table = Table("work", "figure", "target")
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        for name in CASES:
            for kind in ("trivial", "network"):
                speed(folder, table, name, kind)
        jobs(folder, table)
        for question in ("Eventually [S = 3]", 'reward "reward" discounted 0.5', "steps to Eventually [terminal]"):
            for confidence in (0.95, 0.5):
                misses(folder, table, question, confidence)
    return table.missed


if __name__ == "__main__":
    sys.exit(main())
