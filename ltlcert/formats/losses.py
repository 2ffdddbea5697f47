"""Telling the user what a format cannot hold."""

from collections.abc import Collection
from pathlib import Path
from typing import Literal

from ltlcert.base.errors import Place, warn
from ltlcert.formats.streams import extension
from ltlcert.model.model import Model
from ltlcert.model.names import Names

Part = Literal["state names", "action names", "labels", "initial state", "layout"]


def are_numbered(names: Names) -> bool:
    return names.are_numbers or all(name == str(index) for index, name in enumerate(names))


def warn_of_losses(model: Model, path: Path, keeps: Collection[Part]) -> None:
    present: dict[Part, bool] = {
        "state names": not are_numbered(model.states),
        "action names": not are_numbered(model.actions),
        "labels": bool(model.labels),
        "initial state": model.initial != 0,
        "layout": bool(model.layout),
    }
    lost = [part for part, is_present in present.items() if is_present and part not in keeps]
    if lost:
        listed = " or ".join(filter(None, [", ".join(lost[:-1]), lost[-1]]))
        numbering = "; states are numbered from 0 in the model's order" if "state names" in lost else ""
        warn(f"a {extension(path)} file does not keep the {listed}{numbering}", Place(str(path)))
