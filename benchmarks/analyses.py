"""The other checks, and export, on the worlds under models/ and on a lake."""

import json
import random
import sys
import tempfile
from fractions import Fraction
from pathlib import Path

import ltlcert as api
from benchmarks.measure import ROOT, Table, ltlcert
from benchmarks.worlds import lake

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


def probes(model: api.Model, kinds: tuple[str, str] = ("exactly", "exactly")) -> tuple[str, str]:
    """The paper's family, or one with other `kinds` of count, on a move of the middle cell, and that transition."""
    state = model.states[model.state_count // 2]
    action, row = next((a, row) for a, row in model.to_json()["transitions"][state].items() if len(row) > 1)
    hit = next(successor for successor in row if successor != state)
    trial = f"<Eventually [S = {state}, A = {action}], Next [S {{}} {hit}]>".format
    count = f"{{}} {{}} of n ({trial('=')} else {trial('!=')})".format
    first, second = count(kinds[0], "r"), count(kinds[1], "r + 1")
    family = f"family probe(r in 0..n-1) = <[A = {action}], {first}> | <[A = stay], {second}>"
    return f"const n = 100 {family}", f"({state}, {action}, {hit})"


def paper_width(n: int, delta: Fraction) -> float:
    """Bets on r and r + 1 hits are both admissible while their ratio, (n - r)·p/((r + 1)·q), is within 1 - delta."""

    def threshold(r: int, ratio: Fraction) -> Fraction:
        return ratio * (r + 1) / (n - r + ratio * (r + 1))

    return float(max(threshold(k, 1 / (1 - delta)) - threshold(k - 1, 1 - delta) for k in range(n + 1)))


def time_probes(table: Table, goals: Path, maze: api.Model) -> None:
    for members, kinds, seconds in (
        (100, ("exactly", "exactly"), 1),
        (1_000, ("exactly", "exactly"), 2),
        (10_000, ("exactly", "exactly"), 20),
        (1_000, ("at most", "at least"), 5),
    ):
        family, transition = probes(maze, kinds)
        goals.write_text(f"{family} check probes probe for {transition} delta 0.05")
        run = ltlcert("check", goals, "--model", MAZE, "--set", f"n={members}", "--json")
        result, is_tail = run.json()["checks"][0]["results"][0], kinds[0] != "exactly"
        # Medians of neighbouring tails are about 1/n apart, and delta widens that by less than 1/√n.
        least = 1 / (members + 1) if is_tail else paper_width(members, Fraction(1, 20)) - 1e-9
        is_right = result["verdict"] == "pass" and 0 <= result["width"] - least <= (members**-0.5 if is_tail else 2e-9)
        name = f"`probes`, {members:,} {'tail ' * is_tail}members"
        table.row(name, MAZE.name, run, f"{seconds} s", met=is_right and run.seconds <= seconds)


def time_specific(table: Table, goals: Path) -> None:
    world = goals.with_name("lake.json")
    world.write_text(json.dumps(lake(100, 1), default=str))
    transition = "(c1_1, right, c2_1)"
    for name, check in {
        "`specific`, refuted": f"Eventually [goal] to {transition}",
        "`specific`, refuted, a deadline": f"Eventually [goal] within 250 to {transition}",
        "`specific … everywhere`, refuted": f"Eventually [goal] avoiding [trap] to {transition} everywhere",
    }.items():
        goals.write_text(f"check specific {check}")
        run = ltlcert("check", goals, "--model", world, "--json")
        result = run.json()["checks"][0]["results"][0]
        is_refuted = result["verdict"] == "fail" and result["optima"][0] != result["optima"][1]
        table.row(name, "100 × 100 lake", run, "4 s", met=is_refuted and run.seconds <= 4)


def main(folder: Path) -> bool:
    maze, goals = api.load_model(MAZE), folder / "job.goals"
    learner = ("--agent", f"planner:{write_walk(maze, 30_000, folder / 'maze.csv')}")
    novice = ("--agent", f"planner:{write_walk(api.load_model(KEYDOOR), 60, folder / 'keydoor.csv')}")
    family, transition = probes(maze)
    three_steps = "<Eventually [key], Next [not key], Next [key]>"
    jobs = {
        "`bounded`, key and door": (MAZE, f"bounded {KEY_DOOR} delta 0.1", learner, 5),
        "`assured`, key and door": (MAZE, f"assured {KEY_DOOR} trials 100 delta 0.1", learner, 5),
        "`rationalized`, 100 members": (MAZE, f"rationalized probe for {transition} delta 0.01", learner, 5),
        "`rationalized`, three steps": (KEYDOOR, f"rationalized {three_steps} delta 0.01", novice, 10),
    }
    table = Table("check", "model", "ltlcert", "target")
    time_specific(table, goals)
    time_probes(table, goals, maze)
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
