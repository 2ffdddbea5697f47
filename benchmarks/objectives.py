"""Rewards that no goal ends, beside Storm: python -m benchmarks.objectives [FOLDER] [--only WORD]

The lake has a reward of 1 to 3 for each action. FOLDER has the case studies, as for `benchmarks.studies`. Both tools
start from the model's file, and Storm is sound. Runs on the lake are short and vary much, so each is made 15 times.
The exact engine has no target, and is stopped at the limit.
"""

import argparse
import itertools
import json
import random
import sys
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import ltlcert
from benchmarks.measure import LTLCERT, Run, Table, in_turn, measure
from benchmarks.worlds import lake

# In a goal file's words, and in Storm's.
PAYOFFS = {"over 2000": "C<=2000", "discounted 0.999": "Cdiscount=0.999", "per step": "LRA"}
# The reward of each study.
STUDIES = {"consensus": "steps", "wlan": "cost"}
HERE = Path(__file__).parent


class Job(NamedTuple):
    """`statement` names the model in a goal file, and `share` is the most of Storm's time that ltlcert may take."""

    name: str
    statement: str
    reward: str
    payoff: str
    storm: Sequence[object]
    share: float


def on_the_lake(folder: Path) -> Iterator[Job]:
    world, rng, path = lake(100, seed=1), random.Random(1), folder / "lake.drn"
    earned = {state: {action: rng.randint(1, 3) for action in rows} for state, rows in world["transitions"].items()}
    model = ltlcert.model_from_table(world["transitions"], initial=world["initial"], rewards={"r": earned})
    with warnings.catch_warnings(action="ignore"):
        ltlcert.save_model(model, path)
    for payoff, formula in PAYOFFS.items():
        storm = [sys.executable, HERE / "storm_peer.py", path, "max", "sound", formula, "R"]
        yield Job("lake", f'model "{path}"', "r", payoff, storm, 1)


def on_the_studies(folder: Path, studies: Path) -> Iterator[Job]:
    for study in json.loads((studies / "large.json").read_text(encoding="utf-8")):
        if reward := STUDIES.get(study["family"]):
            model, properties = (studies / study["files"][0]).resolve(), folder / "study.props"
            settings = ",".join(f"{name}={value}" for name, value in study["set"].items())
            request = {"engine": "sound", "constants": settings, "names": ["x"], "files": [str(model), str(properties)]}
            storm = [sys.executable, HERE / "storm_study.py", json.dumps(request)]
            for payoff, formula in PAYOFFS.items():
                properties.write_text(f'"x": R{{"{reward}"}}max=? [ {formula} ]')
                yield Job(study["family"], f'model "{model}" with {settings}', reward, payoff, storm, 0.5)


def agree(sound: Run, exact: Run, storm: Run) -> bool:
    """The enclosure is narrow, holds the exact value if that was found, and is as near to Storm's as both promise."""
    (found,) = sound.json()["checks"][0]["results"]
    lower, upper = found["lower"], found["upper"]
    if exact.code == 0 and not lower <= Fraction(exact.json()["checks"][0]["results"][0]["value"]) <= upper:
        return False
    theirs = float(storm.output.splitlines()[-1].removeprefix("x ").split()[0]) if storm.code == 0 else upper
    is_near = abs(theirs - upper) <= 3e-6 * upper
    return bool(is_near and upper - lower <= 1e-6 * upper)


def main(studies: Path | None, word: str, limit: float) -> bool:
    sys.set_int_max_str_digits(0)
    table = Table("model", "maximum", "sound", "Storm", "share of its time", "target", "exact")
    with tempfile.TemporaryDirectory() as name:
        folder, goals = Path(name), Path(name, "job.goals")
        for job in itertools.chain(on_the_lake(folder), on_the_studies(folder, studies) if studies else ()):
            if word not in f"{job.name} {job.payoff}":
                continue
            goals.write_text(f'{job.statement}\ncheck max reward "{job.reward}" {job.payoff}\n')
            ours = [*LTLCERT, "check", goals, "--json", "--engine"]
            sound, storm = in_turn([*ours, "sound"], job.storm, repeats=15 if job.name == "lake" else 3, limit=limit)
            exact, share = measure(*ours, "exact", repeats=1, limit=limit), sound.seconds / storm.seconds
            met = sound.code == 0 and storm.code in (0, None) and agree(sound, exact, storm) and share <= job.share
            table.row(job.name, job.payoff, sound, storm, f"{share:.2f}", job.share, exact, met=met)
    return table.missed


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--only", default="", help="run only the rows whose model and payoff have this text")
    parser.add_argument("--limit", type=float, default=120, help="seconds after which a run is stopped")
    given = parser.parse_args()
    sys.exit(main(given.folder, given.only, given.limit))
