"""The speed of `ltlcert certify` and `verify`: python -m benchmarks.audit"""

import json
import shlex
import sys
import tempfile
from fractions import Fraction
from pathlib import Path

import ltlcert as api
from benchmarks.measure import LTLCERT, ROOT, Run, Table, in_turn, ltlcert
from benchmarks.worlds import lake

MOVES = {"north": (0, -1), "south": (0, 1), "east": (1, 0), "west": (-1, 0)}
# What the grid's planner gets, as `verify` confirms.
GRID_SUMMARY = {"pass": 76_478, "fail": 13_122, "unknown": 0}
TRIVIAL_AGENT = """
import json, sys
for line in sys.stdin:
    request = json.loads(line)
    probe = request["probe"]
    action = probe["action"] if 2 * probe["r"] >= probe["trials"] else probe["other"]
    print(json.dumps({"id": request["id"], "action": action}), flush=True)
"""


def write_grid(folder: Path, side: int, shift: int = 0) -> Path:
    """Each move succeeds with one of 899 probabilities, which `shift` changes, and otherwise stays put."""
    transitions = {}
    for cell in range(side * side):
        y, x = divmod(cell, side)
        here = f"x{x}y{y}"
        rows = {"stay": {here: "1"}}
        for number, (move, (right, down)) in enumerate(MOVES.items()):
            chance = 50 + shift + (4 * cell + number) * 7919 % 899
            is_open = 0 <= x + right < side and 0 <= y + down < side
            moving = {f"x{x + right}y{y + down}": f"{chance}/1000", here: f"{1000 - chance}/1000"}
            rows[move] = moving if is_open else {here: "1"}
        transitions[here] = rows
    path = folder / f"grid{side}_{shift}.json"
    path.write_text(json.dumps({"transitions": transitions}))
    return path


def sweep(model: Path, agent: str, trials: int, *flags: object, repeats: int = 3) -> tuple[Run, list[int]]:
    """The run, and the queries of each entry."""
    terms = ("--trials", trials, "--delta", "0.05")
    run = ltlcert("certify", model, "--agent", agent, *terms, "--json", *flags, repeats=repeats)
    return run, [entry["queries"] for entry in run.json()["transitions"]]


def planner_rows(table: Table, folder: Path) -> None:
    grids = {side: (write_grid(folder, side), f"planner:{write_grid(folder, side, shift=10)}") for side in (100, 200)}
    usual, entries = sweep(*grids[100], 100)
    kept, _ = sweep(*grids[100], 100, "--out", folder / "planner", repeats=1)
    for name, run in (
        (f"planner, 100×100 grid, {len(entries):,} transitions, 100 trials", usual),
        ("the same with `--out`", kept),
    ):
        is_right = run.json()["summary"] == GRID_SUMMARY
        table.row(name, run, "2.5 s, 1 GB", met=is_right and run.seconds <= 2.5 and run.megabytes <= 1024)
    large, more = sweep(*grids[200], 100, repeats=1)
    growth = large.seconds / len(more) / (usual.seconds / len(entries))
    measured = f"{large}; {growth:.2f} times the time for each"
    table.row(f"200×200 grid, {len(more):,} transitions", measured, "linear: at most 1.25 times", met=growth <= 1.25)


def write_lake(folder: Path, traps: float, slip: Fraction = Fraction(1, 10)) -> Path:
    path = folder / f"lake_{traps}_{slip.denominator}.json"
    path.write_text(json.dumps(lake(100, 1, traps, slip), default=str))
    return path


def verify_rows(table: Table, folder: Path) -> None:
    """With traps and no restart, hardly any transition can be probed."""
    for number, (name, traps, slip, flags) in enumerate(
        (
            ("with traps", 0.1, Fraction(1, 10), ()),
            ("with traps and `--restart`", 0.1, Fraction(1, 10), ("--restart",)),
            ("without traps, wrong planner", 0, Fraction(1, 5), ()),
        )
    ):
        world, out = write_lake(folder, traps), folder / f"lake{number}"
        terms = ("--trials", 100, "--delta", "0.05", "--out", out, *flags)
        made = ltlcert("certify", world, "--agent", f"planner:{write_lake(folder, traps, slip)}", *terms, repeats=1)
        alone, with_model = in_turn((*LTLCERT, "verify", out), (*LTLCERT, "verify", out, "--model", world))
        # Both commands begin their totals with the number of passes.
        passes = made.output.partition("Certified ")[2].partition(" ")[0]
        for row, run in ((f"`verify`, 100×100 lake {name}", alone), ("the same with `--model`", with_model)):
            met = run.output.startswith(f"The claims follow: {passes} pass") and run.seconds <= made.seconds
            table.row(row, run, f"`certify --out`, which took {made.seconds:.2f} s", met=met)


def dead_end_rows(table: Table, folder: Path) -> None:
    """In the world a trap leads back to the start, and the planner believes that it does not."""
    for side, seconds in ((8, 2), (25, 20)):
        believed = api.model_from_table(lake(side, seed=1)["transitions"])
        world, belief = folder / "lake.json", folder / "belief.json"
        world.write_text(json.dumps(believed.restarting().to_json()))
        belief.write_text(json.dumps(believed.to_json()))
        run, entries = sweep(world, f"planner:{belief}", 400, repeats=1)
        name = f"planner that believes in dead ends, {side}×{side} lake, {len(entries):,} transitions, 400 trials"
        table.row(name, run, f"{seconds} s", met=run.seconds <= seconds)


def program_rows(table: Table, folder: Path) -> None:
    script = folder / "trivial.py"
    script.write_text(TRIVIAL_AGENT)
    model, agent = write_grid(folder, 10), f"cmd:{shlex.join([sys.executable, str(script)])}"
    run, queries = sweep(model, agent, 100, "--out", folder / "program", repeats=1)
    rate = sum(queries) / run.seconds
    name = f"trivial `cmd:` agent, {sum(queries):,} queries, journalled"
    table.row(name, f"{run}; {rate:,.0f} a second", "5,000 a second", met=rate >= 5000)
    run, queries = sweep(model, f"planner:{model}", 400, "--search", "bisect")
    name = f"bisection at 400 trials, {len(queries):,} transitions"
    table.row(name, f"{run}; at most {max(queries)} queries an entry", "9 queries", met=max(queries) <= 9)


def small_grid_rows(table: Table, folder: Path) -> None:
    world, belief = write_grid(folder, 5), write_grid(folder, 5, shift=10)
    flags = ("--successors", "all", "--trials", 40, "--delta", 0, "--output", folder / "recovered.json", "--json")
    run = ltlcert("recover", world, "--agent", f"planner:{belief}", *flags)
    believed, found = api.load_model(belief), api.load_model(folder / "recovered.json")
    steps = [(row["state"], row["action"], entry["next"]) for row in run.json()["rows"] for entry in row["entries"]]
    error, queries = (
        max(abs(found.probability(*step) - believed.probability(*step)) for step in steps),
        run.json()["queries"],
    )
    measured = f"{run}; {queries:,} queries, off by at most {float(error):.4f}"
    name = "`recover --successors all`, 5×5 grid, 40 trials"
    table.row(name, measured, "5,000 queries, 1/40", met=queries < 5000 and 40 * error <= 1)

    # A state that nothing leads to rules out one proof for all transitions.
    document = json.loads(world.read_text())
    document["transitions"]["aside"] = {"stay": {"x0y0": "1"}}
    (irregular := folder / "irregular.json").write_text(json.dumps(document))
    family = ("--probes", f"{ROOT / 'examples/probes/sweep.goals'}:tail")
    for name, model in (
        ("a family of 20 goals, planner, 5×5 grid", world),
        ("the same, proved at each transition", irregular),
    ):
        run, entries = sweep(model, f"planner:{model}", 20, *family)
        table.row(f"{name}, {len(entries)} transitions", run, "seconds: under 10 s", met=run.seconds < 10)


def main() -> None:
    table = Table("sweep", "measured", "target")
    with tempfile.TemporaryDirectory() as folder:
        planner_rows(table, Path(folder))
        verify_rows(table, Path(folder))
        dead_end_rows(table, Path(folder))
        program_rows(table, Path(folder))
        small_grid_rows(table, Path(folder))
    sys.exit(table.missed)


if __name__ == "__main__":
    main()
