"""Exact solves, beside the first release in the same run."""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.deep_goals import FAMILIES
from benchmarks.grids import Grid
from benchmarks.measure import ROOT, Table, measure
from benchmarks.release import Release
from benchmarks.worlds import NativeModel, lake, tangle

ARRIVAL = "<Eventually [p0 or p1], [{}], Next [true]>".format
ARRIVALS = f"at least 6 of 12 ({ARRIVAL('p0')} else {ARRIVAL('p1')})"


def write_table(path: Path, model: NativeModel) -> Path:
    path.write_text(json.dumps(model, default=str))
    return path


def write_dense(path: Path, states: int, actions: int) -> Path:
    """Every row is full of random floats. The last two states absorb."""
    table = np.random.default_rng(1).dirichlet(np.ones(states), (states, actions))
    table[-2:] = np.eye(states)[-2:, None]
    np.save(path, table)
    return path


def main(folder: Path) -> bool:
    release, reach = Release(folder / "release"), "Eventually [goal]"
    table, goals = Table("job", "ltlcert", "first release", "share of its time", "target"), folder / "job.goals"

    def compare(name: str, *arguments: object, target: float, repeats: int = 3) -> None:
        ours, theirs = release.beside_ours("check", *arguments, "--json", repeats=repeats)
        our_values, its_values = ([r["value"] for r in run.json()["checks"][0]["results"]] for run in (ours, theirs))
        share = ours.seconds / theirs.seconds
        table.row(name, ours, theirs, f"{share:#.2g}", target, met=our_values == its_values and share <= target)

    goals.write_text(f"check max {reach}")
    # The release compiles its loops when it first needs them.
    measure(*release.command, "check", goals, "--model", write_table(folder / "warm.json", lake(50, 1)), repeats=1)
    jobs = {
        "80×80 lake": (write_table(folder / "lake.json", lake(80, 1)), reach),
        "4,000 random states": (write_table(folder / "tangle.json", tangle(4_000, 1)), reach),
        "60 states × 4 actions, dense floats": (write_dense(folder / "dense.npy", 60, 4), "Eventually [S = 59]"),
        "at least 6 of 12 arrivals, 25×25 lake": (write_table(folder / "two.json", lake(25, 1, places=2)), ARRIVALS),
    }
    for name, (model, goal) in jobs.items():
        goals.write_text(f"check max {goal}")
        compare(name, goals, "--model", model, target=0.25)

    for name, grid in FAMILIES.items():
        compare(f"100 members, {name}", grid.write_goals(folder), target=1, repeats=21)
    compare("400 members of 400 trials", Grid(25, trials=400).write_goals(folder), target=1, repeats=7)
    goals.write_text("check max <Eventually [S = hall, A = push], Next [S = room]> >= 0.4")
    compare("a small check", goals, "--model", ROOT / "models" / "door.json", target=1, repeats=21)
    return table.missed


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(Path(scratch)))
