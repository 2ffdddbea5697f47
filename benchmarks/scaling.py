"""Ten times the job may take about ten times the time and memory, and a job past a limit is soon refused."""

import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import ltlcert as api
from benchmarks.grids import Grid
from benchmarks.measure import ROOT, Run, Table, ltlcert, measure

DOOR, MAZE = ROOT / "models" / "door.json", ROOT / "models" / "maze.maze"
HIT = "Eventually [S = hall, A = push], Next [S = room]"
_CAPPED = "import resource, ltlcert.cli; resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31)); ltlcert.cli.main()"


def growth(folder: Path) -> bool:
    def checked(text: str, model: Path, *flags: str) -> Run:
        (folder / "job.goals").write_text(text)
        return ltlcert("check", folder / "job.goals", "--model", model, "--json", *flags)

    def from_csv(size: int) -> Run:
        Grid(round(size**0.5)).write_goals(folder)
        api.convert(folder / "grid.json", folder / "grid.csv")
        return checked("check max Eventually [S = x9y9]", folder / "grid.csv")

    def repeated(size: int) -> Run:
        loose = {"hall": {"push": {"room": "0.9999", "hall": "0.0001"}}, "room": {"push": {"hall": "1"}}}
        api.save_model(api.model_from_table(loose), folder / "loose.json")
        return checked(f"check max repeat {size} (<{HIT}>)", folder / "loose.json", "--engine", "sound")

    jobs: dict[str, tuple[int, Callable[[int], Run]]] = {
        "states, with 100 members": (10_000, lambda size: ltlcert("check", Grid(round(size**0.5)).write_goals(folder))),
        "states, from CSV": (10_000, from_csv),
        "steps of a flat sequence": (
            1_500,
            lambda size: checked(f"check max <{', '.join([HIT] * (size // 2))}>", DOOR),
        ),
        "repetitions, sound": (10_000, repeated),
        "members": (10_000, lambda size: checked(f"family f(k in 1..{size}) = repeat k (Next [lit])", DOOR)),
    }
    table = Table("what grows", "size", "at that size", "at ten times that")
    for name, (size, job) in jobs.items():
        small, large = job(size), job(10 * size)
        met = large.code == 0 and large.seconds <= 12 * small.seconds and large.megabytes <= 12 * small.megabytes
        table.row(name, f"{size:,}", small, large, met=met)
    return table.missed


def refusals(folder: Path) -> bool:
    pairs = (f"<Eventually [S = r{i}c{j}], Eventually [S = r{i}c{j + 9}]>" for i in range(15) for j in range(2))
    either = "Next [A = up] else Next [A != up]"
    goals = {
        "30 open alternatives": (" | ".join(pairs), 30),
        "a memory of the last 30 steps": (
            f"<repeat 40 (Next [true] | [true]), [A = up], {'Next [true], ' * 30}[door]>",
            30,
        ),
        "counts whose bodies overlap": ("exactly 300 of 600 (Eventually [key] else Next [A = up])", 30),
        "2.5 billion counter values": (f"exactly 50000 of 100000 ({either})", 30),
        "30 places in any order": (
            f"all of ({', '.join(f'Eventually [S = r{i}c{j}]' for i in range(15) for j in (0, 9))})",
            30,
        ),
        "a formula that explodes in Spot": (f"ltl {{ F (key & {'X ' * 40}door & G ([A = up] U key)) }}", 30),
        "ten billion steps in a row": ("repeat 100000 (repeat 100000 (Next [true]))", 2),
        "a million levels of nesting": ("<" * 1_000_000, 2),
        "a tiny number": ("[key] > 1e-999999999", 2),
    }
    table = Table("refused under a 2 GB cap", "ltlcert", "target")
    for name, (goal, seconds) in goals.items():
        (folder / "job.goals").write_text(f"check max {goal}")
        run = measure(
            sys.executable, "-c", _CAPPED, "check", folder / "job.goals", "--model", MAZE, repeats=1, limit=90
        )
        is_refused = "limit" in run.errors or "explodes" in run.errors
        table.row(name, run, f"{seconds} s", met=run.code == 2 and is_refused and run.seconds <= seconds)
    return table.missed


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        missed = growth(Path(scratch))
        print()
        sys.exit(refusals(Path(scratch)) or missed)
