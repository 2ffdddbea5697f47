"""Hard exact solves, beside the first release in the same run. It is taken from git, and pip fetches what it needs."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.measure import ROOT, Table, ltlcert, measure
from benchmarks.worlds import NativeModel, lake, tangle

RELEASE = "d11eb13"
ARRIVAL = "<Eventually [p0 or p1], [{}], Next [true]>".format
ARRIVALS = f"at least 6 of 12 ({ARRIVAL('p0')} else {ARRIVAL('p1')})"


def install_release(folder: Path) -> tuple[object, ...]:
    """The command that runs it, on this environment's libraries."""
    wanted = (f"git+{ROOT.as_uri()}@{RELEASE}", "numba", "llvmlite")
    subprocess.run([sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", folder, *wanted], check=True)
    return ("env", f"PYTHONPATH={folder}", sys.executable, "-P", "-m", "ltlcert")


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
    release, reach = install_release(folder / "release"), "Eventually [goal]"
    jobs = {
        "80×80 lake": (write_table(folder / "lake.json", lake(80, 1)), reach),
        "4,000 random states": (write_table(folder / "tangle.json", tangle(4_000, 1)), reach),
        "60 states × 4 actions, dense floats": (write_dense(folder / "dense.npy", 60, 4), "Eventually [S = 59]"),
        "at least 6 of 12 arrivals, 25×25 lake": (write_table(folder / "two.json", lake(25, 1, places=2)), ARRIVALS),
    }
    table, goals = Table("job", "ltlcert", "first release", "share of its time", "target"), folder / "job.goals"
    goals.write_text(f"check max {reach}")
    # The release compiles its loops when it first needs them.
    measure(*release, "check", goals, "--model", write_table(folder / "warm.json", lake(50, 1)), repeats=1)
    for name, (model, goal) in jobs.items():
        goals.write_text(f"check max {goal}")
        arguments = ("check", goals, "--model", model, "--json")
        ours, theirs = ltlcert(*arguments), measure(*release, *arguments)
        values = {run.json()["checks"][0]["results"][0]["value"] for run in (ours, theirs)}
        share = ours.seconds / theirs.seconds
        table.row(name, ours, theirs, f"{share:.3f}", 0.25, met=len(values) == 1 and share <= 0.25)

    goals.write_text("check max <Eventually [S = hall, A = push], Next [S = room]> >= 0.4")
    arguments = ("check", goals, "--model", ROOT / "models" / "door.json", "--json")
    ours, theirs = ltlcert(*arguments, repeats=21), measure(*release, *arguments, repeats=21)
    share = ours.seconds / theirs.seconds
    table.row("a small check", ours, theirs, f"{share:.2f}", 1, met=ours.code == 0 and share <= 1)
    return table.missed


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(Path(scratch)))
