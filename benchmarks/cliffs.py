"""Goals whose automata are huge, or look it, and whose products are small. Each must be a job of seconds."""

import itertools
import json
import sys
import tempfile
from pathlib import Path

from benchmarks.measure import Table, ltlcert
from benchmarks.worlds import NativeModel, lake, tangle

SECONDS = 10
ALTERNATING: NativeModel = {"transitions": {"x": {"go": {"y": 1}}, "y": {"go": {"x": 1}}}}


def any_order(places: int) -> str:
    orders = itertools.permutations(f"Eventually [p{place}]" for place in range(places))
    return " | ".join(f"<{', '.join(order)}>" for order in orders)


def main(folder: Path) -> bool:
    deadline = "<repeat 600 ([true] | Next [true]), [goal]>"
    overlapping = "exactly 5 of 10 (<Eventually [p0], Next [true]> else <Eventually [p1], Next [true]>)"
    jobs: list[tuple[str, NativeModel, str, tuple[object, ...]]] = [
        ("2,000 of 4,000, on two states", ALTERNATING, "exactly 2000 of 4000 (Next [S = x] else Next [S = y])", ()),
        ("five places in any order, as 120 sequences, 8×8 lake", lake(8, 1, places=5), any_order(5), ()),
        ("a deadline of 600 optional steps, 8×8 lake", lake(8, 1), deadline, ()),
        ("the same, 25×25 lake", lake(25, 1), deadline, ()),
        ("5 of 10 trials that overlap, 8×8 lake", lake(8, 1, places=2), overlapping, ()),
        (
            "`--engine sound --out`, 10,000 random states",
            tangle(10_000, 1),
            "Eventually [goal]",
            ("--engine", "sound", "--out", folder / "out"),
        ),
    ]
    table = Table("job", "ltlcert")
    for name, model, goal, flags in jobs:
        (folder / "model.json").write_text(json.dumps(model, default=str))
        (folder / "job.goals").write_text(f'model "model.json" check max {goal}')
        run = ltlcert("check", folder / "job.goals", "--json", *flags, limit=60)
        table.row(name, run, met=run.code == 0 and run.seconds <= SECONDS)
    return table.missed


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(Path(scratch)))
