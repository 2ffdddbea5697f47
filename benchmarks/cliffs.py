"""Deep goals, huge automata with small products, and models that tempt the sound engine into long work.

Each must take seconds. The values of the deep goals are checked against dynamic programs or Storm.
"""

import itertools
import json
import math
import sys
import tempfile
from fractions import Fraction
from pathlib import Path

import numpy as np
from flint import fmpq

from benchmarks.grids import Grid
from benchmarks.measure import LTLCERT, Run, Table, in_turn, ltlcert, measure
from benchmarks.worlds import NativeModel, drn, lake, tangle

SECONDS = 10
ALTERNATING: NativeModel = {"transitions": {"x": {"go": {"y": 1}}, "y": {"go": {"x": 1}}}}
# For each state and action, the chances in thousandths of x and of y. The rest is the chance of the pit.
RISKS = {"x": {"a": (300, 700), "b": (600, 399)}, "y": {"a": (333, 665), "b": (900, 99)}}
RISKY: NativeModel = {
    "transitions": {
        state: {
            a: {"x": Fraction(x, 1000), "y": Fraction(y, 1000), "pit": Fraction(1000 - x - y, 1000)}
            for a, (x, y) in rows.items()
        }
        for state, rows in RISKS.items()
    }
    | {"pit": {"a": {"pit": 1}}}
}
TRIALS = "(Next [S = x] else Next [S = y])"
STORM = (sys.executable, Path(__file__).with_name("storm_peer.py"))


def any_order(places: int) -> str:
    orders = itertools.permutations(f"Eventually [p{place}]" for place in range(places))
    return " | ".join(f"<{', '.join(order)}>" for order in orders)


def by_counting(hits: int, trials: int, *, is_exact: bool) -> Fraction:
    """The maximum of `exactly` so many hits on RISKY in whole numbers, or else that of `at least` so many in floats."""
    # By the hits that are still needed.
    value = {state: np.array([1] + [0] * hits, object if is_exact else float) for state in RISKS}
    for _ in range(trials):
        hit, miss = np.concatenate([value["x"][:1] * (not is_exact), value["x"][:-1]]), value["y"]
        value = {state: np.maximum(*[x * hit + y * miss for x, y in rows.values()]) for state, rows in RISKS.items()}
        value = value if is_exact else {state: line / 1000 for state, line in value.items()}
    return Fraction(value["x"][hits]) / (1000**trials if is_exact else 1)


def encloses(run: Run, value: float, error: float) -> bool:
    """Whether the result is as tight as it should be, and holds a value that is known to that relative error."""
    result = run.json()["checks"][0]["results"][0]
    lower, upper = result["lower"], result["upper"]
    return math.isclose(lower, upper, rel_tol=1e-6) and bool(lower * (1 - error) <= value <= upper * (1 + error))


def deep_goals(folder: Path) -> bool:
    table, goals, sound = (
        Table("job", "ltlcert", "Storm", "target"),
        folder / "job.goals",
        ("--json", "--engine", "sound"),
    )
    (folder / "model.json").write_text(json.dumps(RISKY, default=str))

    goals.write_text(f'model "model.json" check max exactly 2 of 20000 {TRIALS}')
    run, expected = ltlcert("check", goals, "--json"), by_counting(2, 20_000, is_exact=True)
    agrees = fmpq(run.json()["checks"][0]["results"][0]["value"]) == fmpq(*expected.as_integer_ratio())
    table.row("`exactly 2 of 20000`, a risky model, exact", run, "", "3 s", met=agrees and run.seconds <= 3)

    goals.write_text(f'model "model.json" check max at least 610 of 1500 {TRIALS}')
    run = ltlcert("check", goals, *sound)
    agrees = encloses(run, float(by_counting(610, 1500, is_exact=False)), 1e-12)
    table.row("`at least 610 of 1500`, a risky model, sound", run, "", "3 s", met=agrees and run.seconds <= 3)

    grid, subject = (
        Grid(25, is_slippery=True, trials=50),
        "check max ltl { probe(20) & G ([S = x3y3] -> F [S = x20y20]) }",
    )
    run = ltlcert("check", grid.write_goals(folder, subject), *sound)
    counter = grid.write_counter_model(folder, 20, {"a": (3, 3), "b": (20, 20)})
    storm = measure(*STORM, counter, "max", "sound", '(F "goal") & (G (!"a" | (F "b")))', repeats=1, limit=1800)
    agrees = storm.code == 0 and encloses(run, float(storm.output.split()[-1]), 1e-5)
    name = "a probe of 50 trials and `G (a -> F b)`, 625 slippery states, sound"
    table.row(name, run, storm, "4 s", met=agrees and run.seconds <= 4)

    formula, model, properties = '!"trap" U<=100000 "goal"', folder / "lake.drn", folder / "job.props"
    model.write_text(drn(lake(10, 2, back=True)))
    properties.write_text(f"Pmax=? [ {formula} ]")
    run, storm = in_turn(
        (*LTLCERT, "check", properties, "--model", model, *sound), (*STORM, model, "max", "sound", formula)
    )
    agrees = encloses(run, float(storm.output.split()[-1]), 1e-6)
    table.row("`U<=100000`, 10×10 lake, sound", run, storm, "0.5 s", met=agrees and run.seconds <= 0.5)
    return table.missed


def explosions(folder: Path) -> bool:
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


def main(folder: Path) -> bool:
    missed = explosions(folder)
    print()
    return deep_goals(folder) or missed


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(Path(scratch)))
