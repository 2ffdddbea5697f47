"""Policies that are functions: python -m benchmarks.markov

Each of the first policies reaches a million states of a PRISM model that has 10¹² or more. The walks end at one of two
walls that lie alike, so their value is 1/2. Then a function is timed against its table, on a 100×100 lake.
"""

import json
import sys
import tempfile
import time
from collections.abc import Callable
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

import ltlcert
from benchmarks.measure import LTLCERT, Table, in_turn, measure
from benchmarks.worlds import lake

MOST_SECONDS, MOST_RATIO = 5, 2
WALL, DEPTH = 1000, 1_000_000
Requests = list[dict[str, Any]]


def grid(flags: int = 0) -> str:
    """Each of the `flags` is one more variable, which a step to the side changes."""
    declared = "".join(f"f{i} : [0..9] init 0; " for i in range(flags))
    moved = "".join(f" & (f{i}'=mod(x + {i}, 10))" for i in range(flags))
    right, up = f"(x'=x+1){moved}", "(y'=y+1)"
    return f"""mdp module grid x : [0..1000000]; y : [0..1000000]; {declared}
        [fair] max(x, y) < 1000000 -> 0.5 : {right} + 0.5 : {up};
        [right] max(x, y) < 1000000 -> 0.9 : {right} + 0.1 : {up};
        [up] max(x, y) < 1000000 -> 0.1 : {right} + 0.9 : {up};
        [stay] true -> true; endmodule label "goal" = x = {WALL};"""


COUNTER = """mdp module counter x : [0..1000000000000]; won : bool;
    [step] x < 1000000000000 -> (x'=x+1);
    [toss] x < 1000000000000 -> 0.5 : (won'=true) & (x'=x+1) + 0.5 : (x'=x+1);
    [stay] true -> true; endmodule label "goal" = won;"""


def at_wall(requests: Requests) -> list[bool]:
    return [max(request["variables"]["x"], request["variables"]["y"]) == WALL for request in requests]


def walking(requests: Requests) -> Any:
    return np.where(at_wall(requests), "stay", "fair")


def drawing(requests: Requests) -> Any:
    return np.float32([[0.2, 0.4, 0.4, 0], [0, 0, 0, 1]])[np.array(at_wall(requests), int)]


def remembering(requests: Requests, steps: list[int]) -> Any:
    return walking(requests), [(step + 1) % 5 for step in steps]


def counting(requests: Requests) -> Any:
    return ["step" if (x := r["variables"]["x"]) < DEPTH else "toss" if x == DEPTH else "stay" for r in requests]


# Each case has a model, a function and its initial memory.
CASES: dict[str, tuple[str, Callable[..., Any], int | None]] = {
    "a wide grid": (grid(), walking, None),
    "a deep counter": (COUNTER, counting, None),
    "a random policy": (grid(), drawing, None),
    "a policy with memory": (grid(), remembering, 0),
    "22 variables": (grid(20), walking, None),
}


def run_case(case: str, goals: str, engine: Any) -> None:
    """Print the bounds, the states, and the time that the policy itself took."""
    (_, function, memory), own, sizes = CASES[case], [0.0], list[Any]()

    def timed(*arguments: Any) -> Any:
        started = time.perf_counter()
        answers = function(*arguments)
        own[0] += time.perf_counter() - started
        return answers

    agent, options = ltlcert.Markov(timed, batch=True, memory=memory), ltlcert.Options(engine=engine)
    (found,) = ltlcert.check(goals, agent=agent, options=options, on_model=sizes.append).checks[0].results
    print(json.dumps([found.to_json()["lower"], found.to_json()["upper"], sizes[0].states, own[0]]))


def guided(folder: Path) -> bool:
    table = Table("policy", "engine", "states", "check", "the policy's own", "beyond that", "target")
    goals = folder / "guided.goals"
    goals.write_text('model "m.prism" check agent Eventually [goal]')
    for case, (source, _, _) in CASES.items():
        (folder / "m.prism").write_text(source)
        # The exact values inside a grid have thousands of digits.
        engine = "exact" if source is COUNTER else "sound"
        run = measure(sys.executable, "-m", "benchmarks.markov", case, goals, engine)
        lower, upper, states, own = run.json()
        is_right = lower <= 0.5 <= upper < lower + 1e-5 and states >= 1_000_000
        cells = f"{states:,}", run, f"{own:.2f} s", f"{run.seconds - own:.2f} s", f"{MOST_SECONDS} s"
        table.row(case, engine, *cells, met=is_right and run.seconds - own <= MOST_SECONDS)
    return not table.missed


def against_table(folder: Path) -> bool:
    table = Table("where", "engine", "function", "table", "ratio", "target")
    model = ltlcert.model_from_table(**lake(100, seed=7, traps=0.01))
    cells = {state: tuple(map(int, state[1:].split("_"))) for state in model.states}
    plan = {state: "right" if x < y else "down" for state, (x, y) in cells.items()}
    ltlcert.save_model(model, folder / "lake.json")
    (folder / "plan.json").write_text(json.dumps(plan))
    (folder / "plan.py").write_text(f"PLAN = {plan}\n\ndef act(request):\n    return PLAN[request['state']]\n")
    (goals := folder / "lake.goals").write_text('model "lake.json" check agent Eventually [goal]')
    specs = f"markov:{folder / 'plan.py'}:act", f"policy:{folder / 'plan.json'}"
    agents = ltlcert.Markov(lambda request: plan[request["state"]]), ltlcert.load_policy(plan)

    def in_python(agent: Any, engine: Any) -> tuple[float, Fraction | float | None]:
        started = time.perf_counter()
        found = ltlcert.evaluate(model, agent, "Eventually [goal]", options=ltlcert.Options(engine=engine))
        return time.perf_counter() - started, found.lower

    for engine in ("sound", "exact"):
        runs = in_turn(*([*LTLCERT, "check", goals, "--json", "--engine", engine, "--agent", spec] for spec in specs))
        timings = {
            "command": [(run.seconds, run.json()["checks"][0]["results"][0]["lower"]) for run in runs],
            "Python": [min(in_python(agent, engine) for _ in range(3)) for agent in agents],
        }
        for where, ((function, value), (listed, expected)) in timings.items():
            is_met = value == expected and 0 < value < 1 and function <= MOST_RATIO * listed
            times = f"{function:.3f} s", f"{listed:.3f} s", f"{function / listed:.2f}"
            table.row(where, engine, *times, MOST_RATIO, met=is_met)
    return not table.missed


def main() -> bool:
    with tempfile.TemporaryDirectory() as name:
        is_met = guided(Path(name))
        print()
        return against_table(Path(name)) and is_met


if __name__ == "__main__":
    if sys.argv[1:]:
        run_case(*sys.argv[1:])
    else:
        sys.exit(not main())
