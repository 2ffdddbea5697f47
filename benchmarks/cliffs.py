"""Huge automata with small products, and models that tempt the sound engine into long work. Each must take seconds."""

import itertools
import json
import sys
import tempfile
from fractions import Fraction
from pathlib import Path

from benchmarks.measure import Table, ltlcert
from benchmarks.worlds import NativeModel, lake, tangle

SECONDS = 10
ALTERNATING: NativeModel = {"transitions": {"x": {"go": {"y": 1}}, "y": {"go": {"x": 1}}}}


def any_order(places: int) -> str:
    orders = itertools.permutations(f"Eventually [p{place}]" for place in range(places))
    return " | ".join(f"<{', '.join(order)}>" for order in orders)


def main(folder: Path) -> bool:
    deadline = "max <repeat 600 ([true] | Next [true]), [goal]>"
    overlapping = "max exactly 5 of 10 (<Eventually [p0], Next [true]> else <Eventually [p1], Next [true]>)"
    jobs: list[tuple[str, NativeModel, str, tuple[object, ...]]] = [
        ("2,000 of 4,000, on two states", ALTERNATING, "max exactly 2000 of 4000 (Next [S = x] else Next [S = y])", ()),
        ("five places in any order, as 120 sequences, 8×8 lake", lake(8, 1, places=5), f"max {any_order(5)}", ()),
        ("a deadline of 600 optional steps, 8×8 lake", lake(8, 1), deadline, ()),
        ("the same, 25×25 lake", lake(25, 1), deadline, ()),
        ("5 of 10 trials that overlap, 8×8 lake", lake(8, 1, places=2), overlapping, ()),
        (
            "`--engine sound --out`, 10,000 random states",
            tangle(10_000, 1),
            "max Eventually [goal]",
            ("--engine", "sound", "--out", folder / "out"),
        ),
        (
            "`--engine sound`, a minimum on a 70×70 lake that seldom slips",
            lake(70, 1, traps=0.001, slip=Fraction(1, 100), back=True),
            "min Eventually [goal]",
            ("--engine", "sound"),
        ),
    ]
    table = Table("job", "ltlcert")
    for name, model, goal, flags in jobs:
        (folder / "model.json").write_text(json.dumps(model, default=str))
        (folder / "job.goals").write_text(f'model "model.json" check {goal}')
        run = ltlcert("check", folder / "job.goals", "--json", *flags, limit=60)
        table.row(name, run, met=run.code == 0 and run.seconds <= SECONDS)
    return table.missed


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(Path(scratch)))
