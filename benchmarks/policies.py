"""What it costs to keep a policy, or to ask for every state's value, beside the plain check in the same run."""

import sys
import tempfile
from pathlib import Path

from benchmarks.measure import LTLCERT, Table, in_turn, ltlcert, measure
from benchmarks.worlds import NativeModel, drn, lake

REACH = "Eventually [goal]"
ERRANDS = f"all of ({', '.join(f'Eventually [p{place}]' for place in range(12))})"
# Each prints the seconds of one call, after the model is loaded.
TIMED = "import ltlcert, sys, time; m = ltlcert.load_model(sys.argv[1]); t = time.perf_counter(); {}; " + (
    "print(time.perf_counter() - t)"
)


def main(folder: Path) -> bool:
    table = Table("work", "measured", "plain", "ratio", "target")
    model, goals, out = folder / "lake.drn", folder / "g.goals", folder / "out"

    def prepare(world: NativeModel, goal: str) -> None:
        model.write_text(drn(world))
        goals.write_text(f'model "lake.drn" check max {goal}')

    def with_out(name: str, target: float) -> None:
        kept, plain = in_turn((*LTLCERT, "check", goals, "--out", out), (*LTLCERT, "check", goals), repeats=5)
        ratio = kept.seconds / plain.seconds
        table.row(f"{name}, with `--out`", kept, plain, f"{ratio:.2f}", target, met=kept.code == 0 and ratio <= target)

    for seed, traps in ((1, 0.15), (2, 0.1), (3, 0.05)):
        prepare(lake(100, seed, traps), REACH)
        with_out(f"reach, 100×100, {traps:.0%} traps", 1.5)
        calls = (TIMED.format(f"ltlcert.{call}(m, {REACH!r})") for call in ("values", "maximum"))
        every, one = (float(run.output) for run in in_turn(*((sys.executable, "-c", call, model) for call in calls)))
        table.row("the same, `values`", f"{every:.2f} s", f"{one:.2f} s", f"{every / one:.2f}", 2, met=every <= 2 * one)
    for seed, traps in ((1, 0.15), (2, 0.1)):
        prepare(lake(10, seed, traps, places=12), ERRANDS)
        with_out(f"twelve errands, 10×10, {traps:.0%} traps", 2)

    prepare(lake(100, 1, 0.15), f"{REACH} within 2000")
    kept, policy = ltlcert("check", goals, "--engine", "sound", "--out", out), out / "1-max.policy.json"
    megabytes, play = policy.stat().st_size / 1e6, TIMED.format("ltlcert.load_policy(sys.argv[2]).controller(m).act(0)")
    opening = measure(sys.executable, "-c", play, model, policy)
    table.row("2,000 steps, 100×100, sound, with `--out`", kept, "", "", "", met=kept.code == 0)
    table.row("its policy file", f"{megabytes:.1f} MB", "", "", "25 MB", met=megabytes <= 25)
    table.row(
        "opening that, and playing a step", opening, "", "", "2 s", met=opening.code == 0 and opening.seconds <= 2
    )
    return table.missed


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(Path(scratch)))
