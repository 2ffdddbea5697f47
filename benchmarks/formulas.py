"""A formula nested three deep, beside its parts and beside Storm: python -m benchmarks.formulas [FOLDER]

FOLDER has the case studies, as for `benchmarks.studies`. The formula and its parts are timed in Python on the loaded
model, where each part has the result of the one inside it as a label. Beside Storm, both start from the file.
"""

import argparse
import dataclasses
import json
import sys
import tempfile
import timeit
import warnings
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import ltlcert
from benchmarks.measure import LTLCERT, Table, in_turn
from benchmarks.worlds import lake

SOUND = ltlcert.Options(engine="sound")
HERE = Path(__file__).parent
# The parts from the inside out. Each stands for the # of the next.
LAKE = ('Pmax>=0.7 [ !"trap" U<=60 "goal" ]', 'Pmax>0.83 [ !"trap" U # ]', 'Pmax=? [ # U<=400 "goal" ]')
STUDIES = {
    "consensus": (
        'P>0.3 [ F "finished" & "all_coins_equal_1" ]',
        'R{"steps"}max<=555 [ F "finished" | # ]',
        'Pmin=? [ F # & !"agree" ]',
    ),
    "wlan": ("P>=1 [ F s1=12 ]", 'R{"time"}min<=777 [ F s2=12 & # ]', "Pmax=? [ F # & s1<5 ]"),
}
# Two timings of the same work can differ by this factor.
NOISE = 1.15


class Job(NamedTuple):
    name: str
    path: Path
    constants: Mapping[str, Any]
    parts: Sequence[str]


def jobs(folder: Path, studies: Path | None) -> Iterator[Job]:
    world = lake(100, seed=1)
    model = ltlcert.model_from_table(world["transitions"], initial=world["initial"], labels=world["labels"])
    with warnings.catch_warnings(action="ignore"):
        ltlcert.save_model(model, folder / "lake.drn")
    yield Job("lake", folder / "lake.drn", {}, LAKE)
    for study in json.loads((studies / "large.json").read_text(encoding="utf-8")) if studies else ():
        if studies and study["family"] in STUDIES:
            yield Job(study["family"], studies / study["files"][0], study["set"], STUDIES[study["family"]])


def seconds(model: ltlcert.Model, text: str) -> float:
    return min(timeit.repeat(lambda: ltlcert.query(model, text, options=SOUND), number=1, repeat=3))


def parts_alone(model: ltlcert.Model, parts: Sequence[str]) -> tuple[float, Any]:
    """Their time, and the result of the outermost."""
    *inner, outermost = (part.replace("#", '"inner"') for part in parts)
    total = 0.0
    for part in inner:
        total += seconds(model, f"filter(count, {part})")
        found: Any = ltlcert.query(model, f"filter(print, {part})")
        holds = np.zeros(model.state_count, np.bool_)
        holds[[model.state_index(printed.state) for printed in found.printed[0].states]] = True
        model = dataclasses.replace(model, labels={**model.labels, "inner": holds})
    return total + seconds(model, outermost), ltlcert.query(model, outermost, options=SOUND)


def main(studies: Path | None) -> bool:
    sys.set_int_max_str_digits(0)
    table = Table("model", "nested", "its parts alone", "the command, sound", "Storm", "exact")
    with tempfile.TemporaryDirectory() as name:
        for job in jobs(Path(name), studies):
            nested = job.parts[2].replace("#", job.parts[1].replace("#", job.parts[0]))
            (properties := Path(name, "nested.props")).write_text(f'"x": {nested}')
            model = ltlcert.load_model(job.path, job.constants)
            (alone, expected), together = parts_alone(model, job.parts), seconds(model, nested)
            settings = ",".join(f"{key}={value}" for key, value in job.constants.items())
            ours = [*LTLCERT, "check", properties, "--model", job.path, "--json", *["--set", settings] * bool(settings)]
            request = {"engine": "sound", "constants": settings, "names": ["x"], "files": [job.path, properties]}
            peer = [HERE / "storm_study.py", json.dumps(request, default=str)]
            if job.name == "lake":
                peer = [HERE / "storm_peer.py", job.path, "max", "sound", nested.removeprefix("Pmax=? [")[:-1]]
            sound, storm, exact = in_turn([*ours, "--engine", "sound"], [sys.executable, *peer], ours, limit=120)
            value = Fraction(exact.json()["checks"][0]["results"][0]["value"])
            storms = float(storm.output.splitlines()[-1].removeprefix("x").split()[0])
            agree = expected.lower <= value <= expected.upper and abs(storms - value) <= 3e-6
            cells = f"{together:.2f} s", f"{alone:.2f} s", sound, storm, exact
            table.row(job.name, *cells, met=agree and value > 0 and together <= NOISE * alone)
    return table.missed


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?")
    sys.exit(main(parser.parse_args().folder))
