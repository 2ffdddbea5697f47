"""Hard exact solves, beside Storm's exact engine on the same DRN file, and the time of a small check."""

import sys
import tempfile
from fractions import Fraction
from pathlib import Path

import numpy as np

from benchmarks.measure import LTLCERT, ROOT, Table, in_turn, ltlcert, storm
from benchmarks.worlds import NativeModel, drn, lake, tangle

STORMS_LIMIT = 60
ARRIVAL = "<Eventually [p0 or p1], [{}], Next [true]>".format
ARRIVALS = f"at least 6 of 12 ({ARRIVAL('p0')} else {ARRIVAL('p1')})"


def dense(states: int, actions: int) -> NativeModel:
    """Every row is full of random decimals of 16 digits. The last two states absorb."""
    weights = np.random.default_rng(1).dirichlet(np.ones(states), (states, actions))
    weights[-2:] = np.eye(states)[-2:, None]
    units = (weights * 10**16).astype(np.int64)
    units[:-2, :, 0] += 10**16 - units[:-2].sum(axis=2)
    table = {
        f"s{state}": {
            f"a{action}": {f"s{to}": Fraction(unit, 10**16) for to, unit in enumerate(row) if unit}
            for action, row in enumerate(rows)
        }
        for state, rows in enumerate(units.tolist())
    }
    return {"initial": "s0", "labels": {"goal": [f"s{states - 1}"]}, "transitions": table}


def main(folder: Path) -> bool:
    table, model, goals = Table("job", "ltlcert", "peer", "target"), folder / "model.drn", folder / "job.goals"
    goals.write_text('model "model.drn" check max Eventually [goal]')
    worlds = {"80×80 lake": lake(80, 1), "4,000 random states": tangle(4_000, 1), "60 states, dense": dense(60, 4)}
    for name, world in worlds.items():
        model.write_text(drn(world))
        ours, peer = ltlcert("check", goals, "--json"), storm(model, "max", "exact", repeats=1, limit=STORMS_LIMIT)
        agrees = peer.code is None or peer.output.split()[-1:] == [ours.json()["checks"][0]["results"][0]["value"]]
        table.row(name, ours, f"Storm: {peer}", "half of Storm's", met=agrees and ours.seconds <= peer.seconds / 2)

    model.write_text(drn(lake(25, 1, places=2)))
    goals.write_text(f'model "model.drn" check max {ARRIVALS}')
    ours = ltlcert("check", goals)
    table.row("at least 6 of 12 arrivals, 25×25 lake", ours, "", "2 s", met=ours.code == 0 and ours.seconds <= 2)

    goals.write_text("check max <Eventually [S = hall, A = push], Next [S = room]> >= 0.4")
    small = (*LTLCERT, "check", goals, "--model", ROOT / "models" / "door.json")
    ours, peer = in_turn(small, (sys.executable, "-c", "import numpy, flint, lark, click"), repeats=31)
    met = ours.code == 0 and ours.seconds <= 0.15
    table.row("a small check", ours, f"importing its libraries: {peer}", "0.15 s", met=met)
    return table.missed


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(Path(scratch)))
