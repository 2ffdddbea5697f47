"""How often the searches end in `unknown`, on random cases whose every answer the tests' oracle confirms."""

import collections
import sys
import warnings
from collections.abc import Callable

import ltlcert
from benchmarks.measure import Table
from tests import trials


def main() -> bool:
    table = Table("check", "cases", "pass", "fail", "unknown", "target")

    def count(name: str, trial: Callable[[int], str], cases: int, most_unknown: float | None) -> None:
        seen = collections.Counter(map(trial, range(cases)))
        share = seen["unknown"] / cases
        target = "" if most_unknown is None else f"{most_unknown:.0%} unknown"
        unknown = f"{seen['unknown']} ({share:.1%})"
        table.row(
            name, f"{cases:,}", f"{seen['pass']:,}", seen["fail"], unknown, target, met=share <= (most_unknown or 1)
        )

    count("`specific`", lambda seed: trials.specificity(seed, False), 2_000, 0.02)
    count("`specific … everywhere`", lambda seed: trials.specificity(seed, True), 2_000, 0.02)
    count("`rationalized`, `Now` and `Next`", lambda seed: trials.rationalization(seed, True), 300, 0.05)
    count("`rationalized`, any goal", lambda seed: trials.rationalization(seed, False), 150, None)
    worst = max(trials.against_grid(seed, 100) for seed in range(60))
    table.row(
        "`rationalized`, two parameters",
        60,
        60,
        0,
        0,
        f"gap within 10% of a grid's: at worst {float(worst) - 1:+.1%}",
        met=worst <= 1.1,
    )
    return table.missed


if __name__ == "__main__":
    warnings.simplefilter("ignore", ltlcert.LtlcertWarning)
    sys.exit(main())
