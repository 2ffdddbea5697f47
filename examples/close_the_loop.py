"""Train a learner, audit it, train where a goal's bottlenecks are, and compare that with as many steps at random.

    python examples/close_the_loop.py [--seeds 10] [--out DIR]

The learner counts what follows each of its steps in FrozenLake, and bets on those frequencies. It is never put into a
state: it walks to a bottleneck by its own plan, and each step on the way counts.
"""

import argparse
import collections
import copy
import random
import statistics
from pathlib import Path
from typing import Any

import gymnasium

import ltlcert

GOAL = "<Eventually [goal or hole], [goal]>"
TRIALS, DELTA = 20, "0.1"
FIRST_STEPS, ROUNDS, STEPS_A_ROUND = 4_000, 8, 1_000

LAKE = ltlcert.load_model("gym:FrozenLake-v1")
ENDLESS_LAKE = LAKE.restarting()


class Learner:
    def __init__(self, seed: int) -> None:
        self.seen: dict[tuple[str, str], collections.Counter[str]] = collections.defaultdict(collections.Counter)
        self.random = random.Random(seed)
        self.lake = gymnasium.make("FrozenLake-v1", max_episode_steps=-1)
        self.state, self.is_over = str(self.lake.reset(seed=seed)[0]), False

    def __call__(self, request: dict[str, Any]) -> str:
        """Bet on fewer hits if the frequency is low enough."""
        probe = request["probe"]
        seen = self.seen.get((probe["state"], probe["action"]), collections.Counter())
        is_low = seen[probe["next"]] * (probe["trials"] + 1) <= (probe["r"] + 1) * seen.total()
        return probe["action"] if is_low else probe["other"]

    def step(self, action: str) -> None:
        if self.is_over:
            successor, self.is_over = self.lake.reset()[0], False
        else:
            successor, _, self.is_over, _, _ = self.lake.step(int(action))
        self.seen[self.state, action][str(successor)] += 1
        self.state = str(successor)

    def wander(self, steps: int) -> None:
        for _ in range(steps):
            self.step(self.random.choice(list(LAKE.actions)))

    def practise(self, rows: set[tuple[str, str]], steps: int) -> None:
        """Go for these states and actions, again and again."""
        target = " or ".join(f"(S = {state} and A = {action})" for state, action in sorted(rows))
        belief = ltlcert.StepLog(self.seen, tuple(LAKE.states), tuple(LAKE.actions))
        plan = {}
        for state in LAKE.states:
            there, goal = ENDLESS_LAKE.starting_at(state), f"Eventually [{target}]"
            plan[state] = ltlcert.optimal_policy(there, goal, belief=belief).controller(there).act(state)
        for _ in range(steps):
            wanted = [action for state, action in sorted(rows) if state == self.state]
            self.step(self.random.choice(wanted) if wanted else plan[self.state])


def audit(learner: Learner, out: Path | None = None) -> tuple[ltlcert.Certificate, ltlcert.Assurance]:
    certificate = ltlcert.certify(LAKE, learner, trials=TRIALS, delta=DELTA, restart=True, out=out, fresh=True)
    return certificate, ltlcert.assured(LAKE, certificate, GOAL, trials=TRIALS, delta=DELTA)


def experiment(seed: int, out: Path | None) -> dict[str, tuple[ltlcert.Certificate, ltlcert.Assurance]]:
    focused = Learner(seed)
    focused.wander(FIRST_STEPS)
    before, aimless = copy.deepcopy(focused), copy.deepcopy(focused)
    for _ in range(ROUNDS):
        aimless.wander(STEPS_A_ROUND)
        if rows := {(entry.state, entry.action) for entry in audit(focused)[1].bottlenecks}:
            focused.practise(rows, STEPS_A_ROUND)
        else:
            focused.wander(STEPS_A_ROUND)
    learners = {"before": before, "random": aimless, "bottlenecks": focused}
    return {name: audit(learner, out and out / name) for name, learner in learners.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--out", type=Path, help="keep the first seed's certificates here, for `ltlcert compare`")
    flags = parser.parse_args()
    runs = []
    print(f"Guarantees after {FIRST_STEPS:,} steps, and after {ROUNDS * STEPS_A_ROUND:,} more of each kind:")
    print("seed  before  random  bottlenecks  certified (random, bottlenecks)  by that one alone")
    for seed in range(flags.seeds):
        found = experiment(seed, None if seed else flags.out)
        runs.append([float(assurance.value) for _, assurance in found.values()])
        comparison = ltlcert.compare(found["random"][0], found["bottlenecks"][0])
        counts = f"{comparison.certified!s:<31}  {tuple(map(len, comparison.only))}"
        print(f"{seed:<4}  {runs[-1][0]:<6.3f}  {runs[-1][1]:<6.3f}  {runs[-1][2]:<11.3f}  {counts}", flush=True)
    before, aimless, focused = map(statistics.mean, zip(*runs, strict=True))
    print(f"mean  {before:<6.3f}  {aimless:<6.3f}  {focused:.3f}")
    print(f"The optimum is {ltlcert.maximum(LAKE, GOAL).upper:.3f}.")


if __name__ == "__main__":
    main()
