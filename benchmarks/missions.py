"""Errands in any order, a formula and a deadline on slippery lakes, beside Storm on the same DRN file."""

import math
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from benchmarks.measure import LTLCERT, Run, Table, in_turn, ltlcert
from benchmarks.worlds import NativeModel, drn, lake

STORMS_LIMIT = 60


class Mission(NamedTuple):
    """`share` is the target, as a share of Storm's time."""

    name: str
    world: NativeModel
    goal: str
    formula: str
    share: float | None


def errands(places: int, share: float | None) -> Mission:
    goal = f"all of ({', '.join(f'Eventually [p{place}]' for place in range(places))})"
    formula = " & ".join(f'(F "p{place}")' for place in range(places))
    return Mission(f"{places} places in any order, 20×20", lake(20, 1, 0.15, places=places), goal, formula, share)


def missions() -> list[Mission]:
    formula, deadline = "ltl { F p0 & G (p0 -> F p1) & FG goal }", "Eventually [goal] within 2000"
    for_storm = '(F "p0") & (G (!"p0" | (F "p1"))) & (F G "goal")'
    return [
        errands(8, 0.2),
        Mission(f"`{formula}`, 100×100", lake(100, 1, 0.12, places=2), formula, for_storm, 0.2),
        Mission(f"`{deadline}`, 100×100", lake(100, 1, 0.15), deadline, 'F<=2000 "goal"', 1),
        errands(12, None),
    ]


def bounds(run: Run) -> tuple[float, float]:
    result = run.json()["checks"][0]["results"][0]
    return result["lower"], result["upper"]


def main(folder: Path) -> bool:
    table, model, goals = (
        Table("mission", "sound", "Storm", "share", "target", "exact"),
        folder / "lake.drn",
        folder / "g",
    )
    for name, world, goal, formula, share in missions():
        model.write_text(drn(world))
        goals.write_text(f'model "lake.drn" check max {goal}')
        ours = (*LTLCERT, "check", goals, "--json", "--engine", "sound")
        peer = (sys.executable, Path(__file__).with_name("storm_peer.py"), model, "max", "sound", formula)
        sound, storm = in_turn(ours, peer, repeats=5, limit=STORMS_LIMIT)
        if sound.code is None:
            sound = ltlcert(*ours[len(LTLCERT) :])
        exact, (lower, upper) = ltlcert("check", goals, "--json"), bounds(sound)
        agrees = exact.code is None or (lower <= bounds(exact)[1] and bounds(exact)[0] <= upper)
        agrees &= storm.code != 0 or math.isclose(upper, float(storm.output.split()[-1]), rel_tol=1e-4)
        taken = sound.seconds / min(storm.seconds, STORMS_LIMIT)
        met = agrees and storm.code in (0, None) and (share is None or taken <= share)
        table.row(name, sound, storm, f"{taken:.2f}", share or "", exact, met=met)
    return table.missed


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(Path(scratch)))
