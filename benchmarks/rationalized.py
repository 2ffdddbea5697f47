"""`check rationalized` on lakes, and how often its first row is one that a planner really has wrong."""

import copy
import json
import random
import sys
import tempfile
from collections.abc import Callable
from fractions import Fraction
from pathlib import Path

import ltlcert as api
from benchmarks.measure import Table, ltlcert
from benchmarks.worlds import NativeModel, lake, tangle

REACH, DELTA = "Eventually [goal]", Fraction(1, 100)
WORLDS: list[tuple[Callable[[int], NativeModel], str]] = [
    (lambda seed: lake(6, seed, traps=0.2), REACH),
    (lambda seed: lake(8, seed, traps=0.15), f"{REACH} within 20"),
    (lambda seed: tangle(40, seed), REACH),
    (lambda seed: tangle(60, seed), f"{REACH} within 6"),
]
Rows = dict[tuple[str, str], dict[str, Fraction]]


def model_of(world: NativeModel, rows: Rows) -> api.Model:
    table = copy.deepcopy(world["transitions"])
    for (state, action), row in rows.items():
        table[state][action] = row
    return api.model_from_table(table, initial=world["initial"], labels=world["labels"])


def misled_planner(seed: int) -> tuple[api.Model, api.Model, str, Rows]:
    """A world, a belief, a goal, and one to three rows that the belief has wrong.

    Each is drawn anew over its true successors, and matters: with it alone the planner loses more than delta.
    """
    rng, (make, goal) = random.Random(seed), WORLDS[seed % len(WORLDS)]
    while True:
        world, wrong = make(rng.randrange(10**6)), {}
        table, true = world["transitions"], model_of(world, {})

        def misleads(rows: Rows, world: NativeModel = world, true: api.Model = true) -> bool:
            return api.bounded(true, model_of(world, rows), goal, delta=DELTA).verdict == "fail"

        if not Fraction(1, 20) < (api.maximum(true, goal).value or 0) < 1 - DELTA:
            continue
        random_rows = [(state, action) for state in table for action in table[state] if len(table[state][action]) > 1]
        for state, action in rng.sample(random_rows, min(100, len(random_rows))):
            weights = {successor: rng.randint(1, 20) for successor in table[state][action]}
            row = {successor: Fraction(weight, sum(weights.values())) for successor, weight in weights.items()}
            if misleads({(state, action): row}):
                wrong[state, action] = row
                if len(wrong) > seed % 3 and misleads(wrong):
                    return true, model_of(world, wrong), goal, wrong
                if len(wrong) > seed % 3:
                    break


def time_lakes(table: Table, folder: Path) -> None:
    """The planner believes a lake with other traps. `gap` may be at most, and `bound` must be at least, the figures."""
    jobs = [
        (10, 1, f"{REACH} within 25", 4, 0.0251, 0.0077),
        (10, 2, f"{REACH} within 25", 4, 0.0212, 0.0029),
        (10, 3, f"{REACH} within 25", 4, 0.0308, 0.0077),
        (30, 1, REACH, 30, 0.0063, 0),
        (30, 1, f"{REACH} within 70", 30, 1, 0),
    ]
    for side, seed, goal, seconds, most_gap, least_bound in jobs:
        for name, world in (("true.json", lake(side, seed)), ("believed.json", lake(side, seed + 1))):
            (folder / name).write_text(json.dumps(world, default=str))
        (folder / "job.goals").write_text(f'model "true.json" check rationalized {goal} delta 0.05')
        run = ltlcert("check", folder / "job.goals", "--agent", f"planner:{folder / 'believed.json'}", "--json")
        result = run.json()["checks"][0]["results"][0]
        gap, bound = (float(Fraction(result[key] or 0)) for key in ("gap", "bound"))
        found = f"{run}; gap {gap:.3g}, bound {bound:.3g}, {len(result['fewest_rows'])} rows"
        is_good = result["verdict"] == "pass" and gap <= most_gap and bound >= least_bound
        table.row(f"`{goal}`, {side}×{side} lake {seed}", found, f"{seconds} s", met=is_good and run.seconds <= seconds)


def count_first_rows(table: Table) -> None:
    right = no_more = 0
    for seed in range(50):
        true, belief, goal, wrong = misled_planner(seed)
        rows = api.rationalized(true, belief, goal, delta=DELTA).fewest_rows
        right += (rows[0].state, rows[0].action) in wrong
        no_more += len(rows) <= len(wrong)
    table.row("of 50 misled planners, the first row is one that it has wrong", right, 40, met=right >= 40)
    table.row("no more rows are changed than it has wrong", no_more, 45, met=no_more >= 45)


def main(folder: Path) -> bool:
    table = Table("job", "measured", "target")
    time_lakes(table, folder)
    count_first_rows(table)
    return table.missed


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(Path(scratch)))
