"""Published case studies: ltlcert and Storm each start from the unchanged model and property files.

The folder's `index.json` lists each study's `family`, `files`, the constants to `set`, its number of `states`, and its
reference `values` by property name: a verdict, a fraction as text, or a float good to about 1e-6.
"""

import argparse
import json
import statistics
import sys
from fractions import Fraction
from pathlib import Path
from typing import Any

from benchmarks.measure import LTLCERT, Run, Table, in_turn

LARGE = 50_000
# The most of Storm's time that the exact engine may take on the large studies, as a geometric mean.
TARGET = 1.2


def is_right(check: dict[str, Any], reference: bool | str | float, engine: str) -> bool:
    if isinstance(reference, bool):
        return bool(check["verdict"] == ("pass" if reference else "fail"))
    (result,), value = check["results"], Fraction(str(reference))
    slack = value / 10**6 if isinstance(reference, float) else 0
    if result["lower"] is None or not result["lower"] - slack <= value <= result["upper"] + slack:
        return False
    is_narrow: bool = result["upper"] <= result["lower"] / (1 - 1e-6)
    return is_narrow and (engine == "sound" or abs(Fraction(result["value"]) - value) <= slack)


def runs(folder: Path, study: dict[str, Any], engine: str, limit: float) -> list[Run]:
    files, names = [str(folder / name) for name in study["files"]], list(study["values"])
    settings = [f"{name}={json.dumps(value)}" for name, value in study["set"].items()]
    ours = [*LTLCERT, "check", files[-1], *(["--model", files[0]] if files[1:] else []), "--engine", engine, "--json"]
    ours += [f"--set={setting}" for setting in settings] + [f"--only={name}" for name in names]
    request = {"engine": engine, "constants": ",".join(settings), "names": names, "files": files}
    return in_turn(ours, [sys.executable, Path(__file__).with_name("storm_study.py"), json.dumps(request)], limit=limit)


def main(folder: Path, families: list[str], limit: float) -> bool:
    sys.set_int_max_str_digits(0)
    index: list[dict[str, Any]] = json.loads((folder / "index.json").read_text(encoding="utf-8"))
    table = Table("study", "states", "engine", "ltlcert", "Storm")
    ratios: dict[str, list[tuple[int, float]]] = {"exact": [], "sound": []}
    for study in sorted(index, key=lambda study: study["states"]):
        for engine, seen in ratios.items() if not families or study["family"] in families else ():
            ours, theirs = runs(folder, study, engine, limit)
            checks = {check["name"]: check for check in ours.json()["checks"]} if ours.code in (0, 1) else {}
            met = all(
                name in checks and is_right(checks[name], value, engine) for name, value in study["values"].items()
            )
            shown = theirs if theirs.code in (0, None) else "fails"
            table.row(study["family"], f"{study['states']:,}", engine, ours, shown, met=met)
            if theirs.code == 0:
                seen.append((study["states"], ours.seconds / theirs.seconds))
    for engine, seen in ratios.items():
        for least in (0, LARGE):
            if finished := [ratio for states, ratio in seen if states > least]:
                mean, has_target = statistics.geometric_mean(finished), engine == "exact" and least == LARGE
                title, sizes = f"the {len(finished)} that Storm finishes", f"over {least:,}" if least else "any"
                figures = f"{mean:.2f} of Storm's time", f"target {TARGET}" if has_target else ""
                table.row(title, sizes, engine, *figures, met=not has_target or mean <= TARGET)
    return table.missed


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("families", nargs="*", help="run only these")
    parser.add_argument("--limit", type=float, default=60, help="seconds after which a run is stopped")
    arguments = parser.parse_args()
    sys.exit(main(arguments.folder, arguments.families, arguments.limit))
