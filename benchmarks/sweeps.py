"""A sweep over 20 values of a constant, beside one value, beside Storm, and with --jobs 2. Times are on the clock."""

import math
import sys
import tempfile
from pathlib import Path

from benchmarks.measure import LTLCERT, Run, Table, in_turn

GRID = """mdp
const int N;
module robot
  x : [0..N];
  y : [0..N];
  broken : bool;
  [east] !broken -> 0.8 : (x' = min(x + 1, N)) + 0.2 : (y' = max(y - 1, 0));
  [north] !broken -> 0.8 : (y' = min(y + 1, N)) + 0.2 : (x' = max(x - 1, 0));
  [dash] !broken -> 0.99 : (x' = min(x + 1, N)) & (y' = min(y + 1, N)) + 0.01 : (broken' = true);
  [wait] true -> true;
endmodule
"""
PROPERTY = "Pmax=? [ F<={} x = N & y = N ]"
# Storm builds each model once too, and checks all the properties on it.
STORM = """
import sys, stormpy
path, properties, *sizes = sys.argv[1:]
for size in sizes:
    with open(copy := f"{path}.{size}", "w") as stream:
        stream.write(open(path).read().replace("int N", f"int N = {size}"))
    program = stormpy.parse_prism_program(copy)
    parsed = stormpy.parse_properties(properties.replace("N", size), program)
    model = stormpy.build_model(program, parsed)
    for one in parsed:
        print("value", stormpy.model_checking(model, one).get_value(model.initial_states[0]))
"""
# The values of N and of K.
SWEEPS = {
    "a property's constant": (range(200, 201), range(400, 600, 10)),
    "the model's constant": (range(181, 201), range(500, 501)),
}


def builds(run: Run) -> int:
    return sum(line.startswith("model:") for line in run.errors.splitlines())


def main(folder: Path) -> bool:
    (model := folder / "grid.prism").write_text(GRID)
    table = Table("20 values of", "builds", "one value", "sweep", "Storm", "--jobs 2", "gain")
    ours = (*LTLCERT, "check", model, "--property", f"const int K; {PROPERTY.format('K')}", "--engine=sound", "--json")
    for name, (sizes, bounds) in SWEEPS.items():
        ranges = f"--set=K={bounds[0]}:{bounds.step}:{bounds[-1]},N={sizes[0]}:{sizes[-1]}"
        one, sweep, storm, parallel = in_turn(
            (*ours, f"--set=K={bounds[-1]},N={sizes[-1]}"),
            (*ours, ranges),
            (sys.executable, "-c", STORM, model, "; ".join(map(PROPERTY.format, bounds)), *sizes),
            (*ours, ranges, "--jobs=2"),
        )
        values = [check["results"][0]["upper"] for check in sweep.json()["checks"]]
        theirs = [float(line.split()[1]) for line in storm.output.splitlines() if line.startswith("value")]
        agrees = len(theirs) == 20 and all(math.isclose(*x, rel_tol=1e-5) for x in zip(values, theirs, strict=True))
        met = agrees and builds(sweep) == len(sizes) and parallel.output == sweep.output
        table.row(name, builds(sweep), one, sweep, storm, parallel, f"{sweep.seconds / parallel.seconds:.2f}", met=met)
    return table.missed


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(Path(scratch)))
