"""Telling the user what a format cannot hold."""

from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Literal

import numpy as np
from flint import fmpq

from ltlcert.base.arrays import ints, marked
from ltlcert.base.errors import Place, warn
from ltlcert.base.numbers import short_text
from ltlcert.formats.numbered import positions
from ltlcert.model.model import Model
from ltlcert.model.names import Names
from ltlcert.model.rewards import Reward
from ltlcert.storage.streams import extension

Part = Literal[
    "state names",
    "action names",
    "labels",
    "variables",
    "rewards",
    "initial state",
    "other initial states",
    "choice of the first initial state",
    "initial distribution",
    "layout",
    "counts of its log",
]

# What the formats of Storm and PRISM have in common.
CHECKER_PARTS: tuple[Part, ...] = ("labels", "variables", "rewards", "initial state", "other initial states")

_SLOW_STATES = 20_000


def are_numbered(names: Names) -> bool:
    return names.are_numbers or all(name == str(index) for index, name in enumerate(names))


def has_action_names(model: Model) -> bool:
    """Whether the actions say more than each choice's place in its state."""
    places = Names(model.row_count)
    numbers = ints([int(name) if name in places else -1 for name in model.actions])
    return bool((numbers < 0).all()) or not np.array_equal(numbers[model.row_action], positions(model.first_row))


def warn_of_losses(model: Model, path: Path, keeps: Collection[Part]) -> None:
    present: dict[Part, bool] = {
        "state names": not are_numbered(model.states),
        "action names": "action names" not in keeps and has_action_names(model),
        "labels": bool(model.labels),
        "variables": bool(model.variables),
        "rewards": bool(model.rewards),
        "initial state": model.initial != 0,
        "other initial states": bool(model.several_starts),
        "choice of the first initial state": "other initial states" in keeps
        and model.initial > min(model.initial_states),
        "initial distribution": bool(model.several_starts and model.several_starts.chances),
        "layout": bool(model.layout),
        "counts of its log": bool(model.logged_visits),
    }
    lost = [part for part, is_present in present.items() if is_present and part not in keeps]
    if lost:
        listed = " or ".join(filter(None, [", ".join(lost[:-1]), lost[-1]]))
        numbering = "; numbers from 0, in the model's order, replace names" if lost[0].endswith("names") else ""
        warn(f"a {extension(path)} file does not keep the {listed}{numbering}", Place(str(path)))


def warn_if_slow_to_build(model: Model, path: Path) -> None:
    """For formats with a guard for each choice: a checker tries every guard in every state."""
    if model.state_count > _SLOW_STATES:
        warn("checkers take quadratic time to build such a file; they load .drn or .umb quickly", Place(str(path)))


def warn_of_rounding(numbers: Model | Reward, path: Path, read_back: Iterable[fmpq]) -> None:
    """`read_back` is what a reader will make of each of the model's probabilities, or of the reward's values."""
    if isinstance(numbers, Model):
        kind, value_id, values = "probabilities", numbers.probability_id, numbers.probabilities
    else:
        kind, value_id, values = "rewards", numbers.value_id, numbers.values
    for is_used, value, rounded in zip(marked(len(values), value_id), values, read_back, strict=True):
        if is_used and value != rounded:
            message = f"{kind} such as {short_text(value)} are rounded; .drn and .json keep them exact"
            warn(message, Place(str(path)))
            return
