"""The other checks, and export, on the worlds under models/."""

import random
import sys
import tempfile
from pathlib import Path

import ltlcert as api
from benchmarks.measure import ROOT, Table, ltlcert

MAZE, KEYDOOR = ROOT / "models" / "maze.maze", ROOT / "models" / "keydoor.json"
KEY_DOOR = "<Eventually [key], Eventually [door]>"


def write_walk(model: api.Model, steps: int, path: Path) -> Path:
    rng, table = random.Random(0), model.to_json()["transitions"]
    state, lines = model.states[model.initial], ["state,action,next"]
    for _ in range(steps):
        action = rng.choice(list(table[state]))
        successors = list(table[state][action])
        (successor,) = rng.choices(successors, [float(model.probability(state, action, t)) for t in successors])
        lines.append(f"{state},{action},{successor}")
        state = successor
    path.write_text("\n".join(lines))
    return path


def probes(model: api.Model) -> tuple[str, str]:
    """The paper's family on a move of the middle cell, and that transition."""
    state = model.states[model.state_count // 2]
    action, row = next((a, row) for a, row in model.to_json()["transitions"][state].items() if len(row) > 1)
    hit = next(successor for successor in row if successor != state)
    trial = f"<Eventually [S = {state}, A = {action}], Next [S {{}} {hit}]>".format
    count = f"exactly {{}} of n ({trial('=')} else {trial('!=')})".format
    family = f"family probe(r in 0..n-1) = <[A = {action}], {count('r')}> | <[A = stay], {count('r + 1')}>"
    return f"const n = 100 {family}", f"({state}, {action}, {hit})"


def main(folder: Path) -> bool:
    maze, goals = api.load_model(MAZE), folder / "job.goals"
    learner = ("--agent", f"planner:{write_walk(maze, 30_000, folder / 'maze.csv')}")
    novice = ("--agent", f"planner:{write_walk(api.load_model(KEYDOOR), 60, folder / 'keydoor.csv')}")
    family, transition = probes(maze)
    three_steps = "<Eventually [key], Next [not key], Next [key]>"
    jobs = {
        "`probes`, 100 members": (MAZE, f"probes probe for {transition} delta 0.05", (), 5),
        "`probes`, 1,000 members": (MAZE, f"probes probe for {transition} delta 0.05", ("--set", "n=1000"), 30),
        "`bounded`, key and door": (MAZE, f"bounded {KEY_DOOR} delta 0.1", learner, 5),
        "`assured`, key and door": (MAZE, f"assured {KEY_DOOR} trials 100 delta 0.1", learner, 5),
        "`rationalized`, 100 members": (MAZE, f"rationalized probe for {transition} delta 0.01", learner, 5),
        "`rationalized`, three steps": (KEYDOOR, f"rationalized {three_steps} delta 0.01", novice, 10),
    }
    table = Table("check", "model", "ltlcert", "target")
    for name, (model, check, flags, seconds) in jobs.items():
        goals.write_text(f"{family if model == MAZE else ''} check {check}")
        run = ltlcert("check", goals, "--model", model, *flags, "--json")
        result = run.json()["checks"][0]["results"][0]
        is_real_work = result["verdict"] != "unknown" and result.get("gap") != "0"
        table.row(name, model.name, run, f"{seconds} s", met=is_real_work and run.seconds <= seconds)

    goals.write_text(family)
    run = ltlcert(
        "export", goals, "--model", MAZE, "--set", "n=80", "--goal", "probe(40)", "--output", folder / "p.drn"
    )
    states = run.output.partition("(")[2].partition(")")[0]
    met = run.code == 0 and run.seconds <= 15 and run.megabytes <= 1000
    table.row(f"`export` to DRN, {states}", MAZE.name, run, "15 s, 1 GB", met=met)
    return table.missed


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(Path(scratch)))
