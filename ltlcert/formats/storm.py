"""Reading the PRISM language and JANI. Storm builds the model in another process, and hands it over as DRN."""

import dataclasses
import importlib.util
import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from ltlcert.base import progress
from ltlcert.base.errors import InputError, LtlcertError, Place, import_extra, nearest
from ltlcert.base.numbers import exact, shorten, whole_text
from ltlcert.base.options import too_many_states
from ltlcert.formats import drn
from ltlcert.formats.streams import extension
from ltlcert.formats.text import read_text, with_plain_typography
from ltlcert.model.model import Model


def read(path: Path, options: Mapping[str, str | int | Fraction | bool], max_states: int) -> Model:
    place = Place(str(path))
    text = read_text(path)
    if importlib.util.find_spec("stormpy") is None:
        import_extra("stormpy", "storm", f"reading {path}")
    if not text.strip():
        raise InputError("the file is empty", place)
    constants = {name: _constant(name, value, place) for name, value in options.items()}
    with tempfile.TemporaryDirectory(prefix="ltlcert-") as folder:
        copy = Path(folder, f"source{extension(path)}")
        copy.write_text(_for_storm(text, is_jani=copy.suffix == ".jani"), encoding="utf-8")
        progress.report(f"building {path.name} with Storm")
        request = {"folder": folder, "file": copy.name, "constants": constants, "max_states": max_states}
        reply = _ask(request, place)
        if "too_large" in reply:
            raise too_many_states(str(path), max_states)
        if "error" in reply:
            raise _explained(reply, str(copy), str(path))
        model = drn.read(Path(folder, "model.drn"), max_states, shown_as=place)
    # DRN leaves out the labels that hold nowhere.
    nowhere = np.zeros(model.state_count, np.bool_)
    labels = {name: model.labels.get(stored, nowhere) for name, stored in reply["labels"].items()}
    return dataclasses.replace(model, labels=labels)


def _for_storm(text: str, *, is_jani: bool) -> str:
    """Storm's PRISM parser takes ASCII only, even in comments."""
    return text if is_jani else re.sub(r"//.*", "", with_plain_typography(text)) + "\n"


def _constant(name: str, value: str | int | Fraction | bool, place: Place) -> str | bool:
    if isinstance(value, str | bool) and str(value).lower() in ("true", "false"):
        return str(value).lower() == "true"
    try:
        return whole_text(exact(value))
    except LtlcertError:
        raise InputError(f'the constant "{name}" must be a number, true or false', place) from None


def _ask(request: dict[str, Any], place: Place) -> dict[str, Any]:
    # With -P, the script's neighbours cannot stand in for the modules that Storm imports.
    command = [sys.executable, "-P", str(Path(__file__).with_name("storm_worker.py"))]
    done = subprocess.run(command, input=json.dumps(request).encode(), capture_output=True, check=False)
    reply = Path(request["folder"], "reply.json")
    if not reply.exists():
        last = done.stderr.decode(errors="replace").strip().rpartition("\n")[2] or f"exit code {done.returncode}"
        hint = "look for a division by zero, or a model too large for the memory"
        raise InputError(f"Storm stopped while building the model ({shorten(last, 200)})", place, hint)
    answer = json.loads(reply.read_text(encoding="utf-8"))
    # Some of Storm's exceptions are blank, and only its log has the cause.
    logged = re.search(r"ERROR \(.*?\): (.*)", done.stdout.decode(errors="replace"))
    if logged and "error" in answer:
        answer["error"] = answer["error"].replace("std::exception", logged[1])
    return answer


def _explained(reply: dict[str, Any], copy: str, file: str) -> InputError:
    message = re.sub(r"\w+Exception: ", "", reply["error"].replace(copy, file))
    line = re.search(r"(?:error at|line) (\d+)", message)
    hint = None
    if "missing" in reply:
        hint = f'write model "…" with {reply["missing"]} = VALUE, or give convert --with {reply["missing"]}=VALUE'
    elif "known" in reply:
        hint = nearest(reply["name"], reply["known"])
    return InputError(shorten(message.strip(), 800), Place(file, int(line[1]) if line else None), hint)
