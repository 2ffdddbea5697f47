"""Reading the PRISM language and JANI. Storm builds the model in another process, and hands it over as DRN."""

import dataclasses
import importlib.util
import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Collection
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from flint import fmpq

from ltlcert.base import progress
from ltlcert.base.arrays import Bools
from ltlcert.base.errors import InputError, LtlcertError, Place, import_extra, nearest, warn
from ltlcert.base.numbers import exact, shorten, whole_text
from ltlcert.base.options import too_many_states
from ltlcert.formats.explicit import drn
from ltlcert.formats.models import ReaderOptions
from ltlcert.formats.spelling import NUMBERED_CHOICE
from ltlcert.formats.storm.declarations import reward_names, with_rewards, without_comments
from ltlcert.formats.storm.jani_for_storm import jani_for_storm
from ltlcert.formats.storm.prism_for_storm import prism_for_storm
from ltlcert.model.model import Model
from ltlcert.model.names import Names
from ltlcert.model.variables import compact
from ltlcert.storage.files import note_temporary
from ltlcert.storage.streams import extension
from ltlcert.storage.text import read_text

# Storm's words, and what they mean to the author of a model.
_TRANSLATIONS = {
    "power operator must be an integer": "a probability or a constant has a pow whose exponent is not a whole number",
    "bad any_cast": "a probability uses an operator that Storm cannot evaluate in fractions",
    "bad_any_cast": "a probability uses an operator that Storm cannot evaluate in fractions",
    "unknown numerical binary operator": "a constant uses an operator that Storm cannot evaluate in fractions",
}
_NO_START = (
    "Storm finds no initial state: a variable starts outside its range, no state meets the init condition, or that"
    " or a range uses an operator that Storm cannot solve, such as pow"
)
_INEXACT = re.compile(r"\b(?:log|sin|cos)\b")


class Needs(NamedTuple):
    """What some properties need of a model: these rewards, and nothing past the states where `stop` holds."""

    rewards: Collection[str]
    stop: str | None = None


class Built(NamedTuple):
    """The states that are `stopped` have a self-loop in place of their own rows."""

    model: Model
    stopped: Bools


def read(path: Path, options: ReaderOptions, max_states: int) -> Model:
    return build(path, read_text(path), options, max_states).model


def build(path: Path, text: str, options: ReaderOptions, max_states: int, needs: Needs | None = None) -> Built:
    """Without `needs`, the model is whole, and the targets of a JANI model's properties are among its labels."""
    place = Place(str(path))
    if importlib.util.find_spec("stormpy") is None:
        import_extra("stormpy", "storm", f"reading {path}")
    if not text.strip():
        raise InputError("the file is empty", place)
    constants = {name: _constant(name, value, place) for name, value in options.items()}
    with tempfile.TemporaryDirectory(prefix="ltlcert-") as folder:
        note_temporary(folder)
        copy = Path(folder, f"source{extension(path)}")
        is_jani = copy.suffix == ".jani"
        source = jani_for_storm(text) if is_jani else prism_for_storm(text)
        copy.write_text(source if is_jani else with_rewards(source, needs and needs.rewards), encoding="utf-8")
        progress.report(f"building {path.name} with Storm")
        request = {"folder": folder, "file": copy.name, "constants": constants, "max_states": max_states}
        request |= {"is_whole": needs is None, "stop": needs and needs.stop}
        request["with_rewards"] = bool(
            needs.rewards if needs else '"transient"' in text if is_jani else "rewards" in source
        )
        reply = _ask_for_less_if_need_be(request, place, text)
        if "too_large" in reply:
            raise too_many_states(str(path), max_states)
        if "error" in reply:
            raise _explained(reply, str(copy), str(path), text)
        model = drn.read(Path(folder, "model.drn"), max_states, shown_as=place)
        with np.load(Path(folder, "states.npz")) as stored:
            labels = {name: stored[f"label{index}"] for index, name in enumerate(reply["labels"])}
            stopped = stored["stopped"]
            variables = {name: compact(stored[f"variable{index}"]) for index, name in enumerate(reply["variables"])}
    for notice in reply["warnings"]:
        warn(notice, place)
    values = {name: _constant_value(value) for name, value in (constants | reply["constants"]).items()}
    order = sorted(model.rewards) if is_jani else reward_names(without_comments(text))
    rewards = {name: model.rewards[name] for name in order if name in model.rewards}
    model = dataclasses.replace(model, labels=labels, variables=variables, constants=values, rewards=rewards)
    if all(name.startswith(NUMBERED_CHOICE) for name in model.actions):
        model = dataclasses.replace(model, actions=Names(name.removeprefix(NUMBERED_CHOICE) for name in model.actions))
    return Built(model, stopped)


def _ask_for_less_if_need_be(request: dict[str, Any], place: Place, text: str) -> dict[str, Any]:
    """The rest is of use even if Storm cannot work out where to stop, or a reward."""
    copy = Path(request["folder"], request["file"])
    reply = _ask(request)
    if request["stop"] and "error" in reply:
        reply = _ask(request := request | {"stop": None})
    if not (request["with_rewards"] and reply.get("was_building")):
        return reply
    if "warnings" not in (again := _ask(request | {"with_rewards": False})):
        return again
    source, lost = copy.read_text(encoding="utf-8"), "the rewards are"

    def ask_for(rewards: list[str]) -> dict[str, Any]:
        copy.write_text(with_rewards(source, rewards), encoding="utf-8")
        return _ask(request)

    if copy.suffix != ".jani" and len(names := reward_names(source)) > 1:
        faulty = [name for name in names if "error" in ask_for([name])]
        again = ask_for([name for name in names if name not in faulty])
        lost = f"the rewards {', '.join(map(json.dumps, faulty))} are"
    error = _explained(reply, str(copy), place.file, text)
    cause = "; ".join(filter(None, [error.message.replace("a probability", "a reward"), error.hint]))
    return again | {"warnings": [*again.get("warnings", ()), f"{lost} ignored: {cause}"]}


def _constant_value(value: bool | str) -> bool | fmpq:
    return value if isinstance(value, bool) else exact(value)


def _constant(name: str, value: str | int | Fraction | bool, place: Place) -> str | bool:
    if isinstance(value, str | bool) and str(value).lower() in ("true", "false"):
        return str(value).lower() == "true"
    try:
        return whole_text(exact(value))
    except LtlcertError:
        raise InputError(f'the constant "{name}" must be a number, true or false', place) from None


def _ask(request: dict[str, Any]) -> dict[str, Any]:
    # With -P, the script's neighbours cannot stand in for the modules that Storm imports.
    command = [sys.executable, "-P", str(Path(__file__).with_name("worker.py"))]
    (reply := Path(request["folder"], "reply.json")).unlink(missing_ok=True)
    done = subprocess.run(command, input=json.dumps(request).encode(), capture_output=True, check=False)
    if b"bad_alloc" in done.stderr or b"MemoryError" in done.stderr:
        raise MemoryError
    if not reply.exists():
        last = done.stderr.decode(errors="replace").strip().rpartition("\n")[2] or f"exit code {done.returncode}"
        error = f"Storm stopped while building the model ({shorten(last, 200)})"
        hint = "look for a division by zero, or a model too large for the memory"
        return {"error": error, "hint": hint, "was_building": True}
    answer = json.loads(reply.read_text(encoding="utf-8"))
    # Some of Storm's exceptions are blank, and only its log has the cause.
    logged = re.search(r"ERROR \(.*?\): (.*)", done.stdout.decode(errors="replace"))
    if logged and "error" in answer:
        answer["error"] = answer["error"].replace("std::exception", logged[1])
    return answer


def _explained(reply: dict[str, Any], copy: str, file: str, text: str) -> InputError:
    if meaning := next((meaning for words, meaning in _TRANSLATIONS.items() if words in reply["error"]), None):
        suspects = sorted(set(_INEXACT.findall(re.sub(r"//.*", "", text)))) if "operator" in meaning else []
        cure = "models are built in exact fractions, so write the value out as a decimal"
        return InputError(meaning + (f": {' or '.join(suspects)}" if suspects else ""), Place(file), cure)
    if "does not have a single initial state" in reply["error"]:
        return InputError(_NO_START, Place(file))
    message = re.sub(r"\w+Exception: ", "", reply["error"].replace(copy, file))
    line = re.search(r"(?:error at|line) (\d+)", message)
    hint = reply.get("hint")
    if "missing" in reply:
        hint = f'write model "…" with {reply["missing"]} = VALUE, or give --with {reply["missing"]}=VALUE'
    elif "known" in reply:
        hint = nearest(reply["name"], reply["known"])
    return InputError(shorten(message.strip(), 800), Place(file, int(line[1]) if line else None), hint)
