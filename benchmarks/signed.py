"""Negative rewards on a 100×100 lake, beside positive ones: python -m benchmarks.signed

Each return is minus a cost, plus a prize on arriving and the rise of a potential. Every run that counts ends once, so
the greatest return follows from the least cost, and should take about as long to find.
"""

import random
import sys
import tempfile
from collections.abc import Callable, Mapping
from fractions import Fraction
from pathlib import Path

import ltlcert
from benchmarks.measure import LTLCERT, Run, Table, in_turn
from benchmarks.worlds import lake

MOST_RATIO = 1.5
# Each case has a prize for the goal, a penalty for a trap, and the greatest potential.
CASES = {"costs": (0, 0, 0), "a prize": (1000, 0, 0), "a prize and penalties": (1000, 1000, 0), "shaped": (1000, 0, 20)}


def write_model(path: Path, prize: int, penalty: int, height: int) -> int:
    """Write the lake with the rewards `cost` and `return`. The greatest return is this number less the least cost."""
    world, rng = lake(100, seed=7), random.Random(1)
    table, labels = world["transitions"], world["labels"]
    ends = dict.fromkeys(labels["goal"], prize) | dict.fromkeys(labels["trap"], -penalty)
    potential = {state: rng.randint(0, height) for state in table} | dict.fromkeys(ends, 0)

    def mean(row: Mapping[str, Fraction], of: Callable[[str], int]) -> Fraction:
        return Fraction(sum(chance * of(successor) for successor, chance in row.items()))

    costs: dict[str, dict[str, Fraction]] = {}
    returns: dict[str, dict[str, Fraction]] = {}
    for state in (state for state in table if state not in ends):
        costs[state], returns[state] = {}, {}
        for action, row in table[state].items():
            step = rng.randint(1, 3)
            costs[state][action] = step + mean(row, lambda to: prize - ends.get(to, prize))
            returns[state][action] = mean(row, lambda to: ends.get(to, 0) + potential[to]) - potential[state] - step
    ltlcert.save_model(ltlcert.model_from_table(**world, rewards={"cost": costs, "return": returns}), path)
    return prize - potential[world["initial"]]


def bounds(run: Run) -> tuple[float, float]:
    (found,) = run.json()["checks"][0]["results"]
    return found["lower"], found["upper"]


def main() -> bool:
    sys.set_int_max_str_digits(0)
    table = Table("return", "engine", "greatest return", "least cost", "ratio", "target")
    with tempfile.TemporaryDirectory() as name:
        model, files = Path(name, "lake.json"), [Path(name, "return.goals"), Path(name, "cost.goals")]
        for file, direction in zip(files, ("max", "min"), strict=True):
            file.write_text(f'model "lake.json" check {direction} reward "{file.stem}" to Eventually [goal or trap]')
        for case, terms in CASES.items():
            offset = write_model(model, *terms)
            for engine in ("sound", "exact"):
                signed, plain = in_turn(*([*LTLCERT, "check", file, "--json", "--engine", engine] for file in files))
                (lower, upper), (least, most), ratio = bounds(signed), bounds(plain), signed.seconds / plain.seconds
                agree = lower - 1e-9 <= offset - least and offset - most <= upper + 1e-9
                table.row(case, engine, signed, plain, f"{ratio:.2f}", MOST_RATIO, met=agree and ratio <= MOST_RATIO)
    return table.missed


if __name__ == "__main__":
    sys.exit(main())
