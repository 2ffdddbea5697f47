"""Deep goals: whole families in ltlcert, against one member in Storm from a hand-written counter model."""

import math
import sys
import tempfile
from pathlib import Path

from benchmarks.grids import Grid
from benchmarks.measure import ROOT, Run, Table, ltlcert, storm

FAMILIES = {
    "a trial of one step": Grid(25),
    "a trial of several steps": Grid(25, trial="several steps"),
    "a trial that is a disjunction": Grid(25, trial="a disjunction"),
    "`at most`": Grid(25, counts=("at most", "at most")),
    "`at least`": Grid(25, counts=("at least", "at least")),
}


def agrees(ours: Run, member: int, theirs: Run) -> bool:
    result = ours.json()["checks"][0]["results"][member]
    return math.isclose(result["upper"], float(theirs.output.split()[-1]), rel_tol=1e-5)


def main(folder: Path) -> bool:
    table = Table("job", "ltlcert", "Storm, one member", "target")
    for name, grid in FAMILIES.items():
        ours = ltlcert("check", grid.write_goals(folder), "--json")
        theirs = storm(grid.write_counter_model(folder, 50), "max", "sound", repeats=1)
        met = agrees(ours, 50, theirs) and ours.seconds <= theirs.seconds / 5
        table.row(f"100 members, 625 states, {name}", ours, theirs, "a fifth of Storm's time", met=met)

    grid = Grid(25, is_slippery=True)
    ours = ltlcert("check", grid.write_goals(folder, "check max probe(50)"), "--json", "--engine", "sound")
    theirs = storm(grid.write_counter_model(folder, 50), "max", "sound", repeats=1)
    met = agrees(ours, 0, theirs) and ours.seconds <= theirs.seconds
    table.row("one member, 625 slippery states with traps, sound", ours, theirs, "Storm's time", met=met)

    ours = ltlcert("check", Grid(25, trials=400).write_goals(folder), "--json")
    met = ours.code == 0 and ours.seconds <= 20 and ours.megabytes <= 1000
    table.row("400 members of 400 trials, 625 states", ours, "", "20 s, 1 GB", met=met)
    ours = ltlcert("check", Grid(100).write_goals(folder), "--json")
    table.row("100 members, 10,000 states", ours, "", "5 s", met=ours.code == 0 and ours.seconds <= 5)
    small = folder / "small.goals"
    small.write_text("check max <Eventually [S = hall, A = push], Next [S = room]> >= 0.4")
    ours = ltlcert("check", small, "--model", ROOT / "models" / "door.json")
    table.row("a small check", ours, "", "0.5 s", met=ours.code == 0 and ours.seconds <= 0.5)
    return table.missed


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(Path(scratch)))
