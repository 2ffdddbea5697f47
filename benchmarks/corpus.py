"""Published models: ltlcert and Storm each read the same DRN file and solve it.

The folder holds `NAME.drn.xz` files with the label "goal", and an `index.json` that lists each one's `file`,
`states`, `direction` and exact `value`.
"""

import argparse
import json
import lzma
import shutil
import statistics
import sys
import tempfile
from fractions import Fraction
from pathlib import Path
from typing import Any

from benchmarks.measure import Run, Table, ltlcert, storm

# For the models of more than so many states: the most of Storm's time that we may take, as a geometric mean.
TARGETS = {0: 0.8, 100_000: 0.4}


def is_right(ours: Run, engine: str, value: Fraction) -> bool:
    if ours.code != 0:
        return False
    result = ours.json()["checks"][0]["results"][0]
    is_enclosed = result["lower"] <= value <= result["upper"] <= result["lower"] / (1 - 1e-6)
    return is_enclosed and (engine == "sound" or Fraction(result["value"]) == value)


def main(corpus: Path, folder: Path, limit: float) -> bool:
    index: list[dict[str, Any]] = json.loads((corpus / "index.json").read_text(encoding="utf-8"))
    table = Table("model", "states", "engine", "ltlcert", "Storm")
    ratios: dict[str, list[tuple[int, float]]] = {"sound": [], "exact": []}
    for entry in sorted(index, key=lambda entry: entry["states"]):
        model, goals = folder / "model.drn", folder / "model.goals"
        with lzma.open(corpus / entry["file"]) as packed, model.open("wb") as plain:
            shutil.copyfileobj(packed, plain)
        goals.write_text(f'model "model.drn" check {entry["direction"]} Eventually [goal]')
        for engine, seen in ratios.items():
            ours = ltlcert("check", goals, "--engine", engine, "--json", limit=limit)
            theirs = storm(model, entry["direction"], engine, limit=limit)
            is_close = ours.seconds <= 2 * theirs.seconds + 1 and ours.megabytes <= 2 * theirs.megabytes + 200
            met = is_right(ours, engine, Fraction(entry["value"])) and (theirs.code is None or is_close)
            table.row(entry["file"].removesuffix(".drn.xz"), f"{entry['states']:,}", engine, ours, theirs, met=met)
            if theirs.code == 0:
                seen.append((entry["states"], ours.seconds / theirs.seconds))
    for engine, seen in ratios.items():
        for least, target in TARGETS.items():
            if finished := [ratio for states, ratio in seen if states > least]:
                mean, sizes = statistics.geometric_mean(finished), f"over {least:,}" if least else "any"
                title = f"the {len(finished)} that Storm finishes"
                table.row(title, sizes, engine, f"{mean:.2f} of Storm's time", f"target {target}", met=mean <= target)
    return table.missed


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--limit", type=float, default=60, help="seconds after which a run is stopped")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(arguments.corpus, Path(scratch), arguments.limit))
