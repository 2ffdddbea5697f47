"""Published case studies: ltlcert and Storm each start from the unchanged model and property files.

The folder's `index.json` and `large.json` list each study's `family`, `files`, the constants to `set`, its number of
`states`, and its reference `values` by property name: a verdict, a fraction as text, or a float good to about 1e-6.
"""

import argparse
import json
import statistics
import sys
from fractions import Fraction
from pathlib import Path
from typing import Any

from benchmarks.measure import LTLCERT, Run, Table, in_turn

# The most of Storm's time that each engine may take, as a geometric mean.
TARGETS = {"index": {"sound": 1.1, "exact": 0.7}, "large": {"sound": 0.5, "exact": 0.25}}
# For each large study, the most of Storm's memory.
MEMORY = 1.5
Study = dict[str, Any]


def is_right(check: dict[str, Any], reference: bool | str | float, engine: str) -> bool:
    if isinstance(reference, bool):
        return bool(check["verdict"] == ("pass" if reference else "fail"))
    (result,), value = check["results"], Fraction(str(reference))
    slack = value / 10**6 if isinstance(reference, float) else 0
    if result["lower"] is None or not result["lower"] - slack <= value <= result["upper"] + slack:
        return False
    is_narrow: bool = result["upper"] <= result["lower"] / (1 - 1e-6)
    return is_narrow and (engine == "sound" or abs(Fraction(result["value"]) - value) <= slack)


def runs(folder: Path, study: Study, engine: str, limit: float) -> list[Run]:
    files, names = [str(folder / name) for name in study["files"]], list(study["values"])
    settings = [f"{name}={json.dumps(value)}" for name, value in study["set"].items()]
    ours = [*LTLCERT, "check", files[-1], *(["--model", files[0]] if files[1:] else []), "--engine", engine, "--json"]
    ours += [f"--set={setting}" for setting in settings] + [f"--only={name}" for name in names]
    request = {"engine": engine, "constants": ",".join(settings), "names": names, "files": files}
    return in_turn(ours, [sys.executable, Path(__file__).with_name("storm_study.py"), json.dumps(request)], limit=limit)


def has_values(run: Run, values: dict[str, Any], engine: str) -> bool:
    checks = {check["name"]: check for check in run.json()["checks"]} if run.code in (0, 1) else {}
    return all(name in checks and is_right(checks[name], value, engine) for name, value in values.items())


def storms_values(run: Run) -> dict[str, float]:
    """The value of the last property."""
    return {name: float(value) for name, value, *_ in map(str.split, run.output.splitlines()[-1:])}


def compare(folder: Path, studies: list[Study], index: str, engine: str, limit: float) -> bool:
    table, shares = Table("study", "states", engine, "Storm", "share of its time", "of its memory"), []
    for study in sorted(studies, key=lambda study: study["states"]):
        ours, theirs = runs(folder, study, engine, limit)
        met, figures = has_values(ours, study["values"], engine), ["", ""]
        if theirs.code == 0:
            share, memory = ours.seconds / theirs.seconds, ours.megabytes / theirs.megabytes
            met &= index != "large" or (share <= 1 and memory <= MEMORY)
            figures = [f"{share:.2f}", f"{memory:.2f}"]
            shares.append(share)
        shown = theirs if theirs.code in (0, None) else "fails"
        table.row(study["family"], f"{study['states']:,}", ours, shown, *figures, met=met)
    if shares:
        mean, target = statistics.geometric_mean(shares), TARGETS[index][engine]
        table.row(
            f"the {len(shares)} that Storm finishes", "", "", "", f"{mean:.2f}", f"target {target}", met=mean <= target
        )
    print()
    return table.missed


def growth(folder: Path, crowds: Study, limit: float) -> bool:
    """One more run of the protocol makes five times the states. Each may cost a quarter more, for the slower memory."""
    table, costs = Table("crowds", "states", "sound", "Storm", "µs for each state"), []
    larger: Study = crowds | {"set": {"TotalRuns": 6, "CrowdSize": 20}, "states": 10_633_591}
    for study in (crowds, larger):
        ours, theirs = runs(folder, study, "sound", limit)
        costs.append(10**6 * ours.seconds / study["states"])
        met = ours.code == 0 and has_values(ours, storms_values(theirs), "sound") and costs[-1] <= 1.25 * costs[0]
        table.row(study["set"]["TotalRuns"], f"{study['states']:,}", ours, theirs, f"{costs[-1]:.2f}", met=met)
    return table.missed


def main(folder: Path, families: list[str], indices: list[str], engines: list[str], limit: float) -> bool:
    sys.set_int_max_str_digits(0)
    missed = False
    for index in indices:
        listed: list[Study] = json.loads((folder / f"{index}.json").read_text(encoding="utf-8"))
        studies = [study for study in listed if not families or study["family"] in families]
        for engine in engines:
            missed |= compare(folder, studies, index, engine, limit)
        for study in studies if index == "large" and "sound" in engines else ():
            missed |= study["family"] == "crowds" and growth(folder, study, limit)
    return missed


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("families", nargs="*", help="run only these")
    parser.add_argument("--index", choices=list(TARGETS), action="append", help="run only this list")
    parser.add_argument("--engine", choices=["sound", "exact"], action="append", help="run only this engine")
    parser.add_argument("--limit", type=float, default=300, help="seconds after which a run is stopped")
    given = parser.parse_args()
    engines = given.engine or ["sound", "exact"]
    sys.exit(main(given.folder, given.families, given.index or list(TARGETS), engines, given.limit))
