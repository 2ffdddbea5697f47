"""Telling the user what a format cannot hold."""

from collections.abc import Collection
from pathlib import Path
from typing import Literal

import numpy as np

from ltlcert.base.arrays import ints
from ltlcert.base.errors import Place, warn
from ltlcert.base.numbers import shorten
from ltlcert.model.actions import positions
from ltlcert.model.model import Model
from ltlcert.model.names import Names
from ltlcert.storage.streams import extension

Part = Literal[
    "state names",
    "action names",
    "labels",
    "variables",
    "rewards",
    "rewards of states",
    "initial state",
    "other initial states",
    "choice of the first initial state",
    "initial distribution",
    "layout",
    "counts of its log",
]

# What the formats of Storm and PRISM have in common.
CHECKER_PARTS: tuple[Part, ...] = ("labels", "variables", "rewards", "initial state", "other initial states")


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
    if model.guessed:
        message = f"a {extension(path)} file does not mark the rows that are guesses, so an audit could certify them"
        warn(f"{message}; .json does", Place(str(path)))
    if "rewards" in keeps and "rewards of states" not in keeps:
        warn_of_moved_rewards([name for name, reward in model.rewards.items() if reward.of_states], path)


def warn_of_moved_rewards(names: Collection[str], path: Path) -> None:
    """The file has these rewards only by row. Every sum stays the same, but not the reward at one step."""
    if names:
        listed = shorten(", ".join(f'"{name}"' for name in names), 80)
        message = f"a {extension(path)} file moves the state rewards of {listed} to the actions, so I=k counts none"
        warn(f"{message}; .drn and .umb keep them", Place(str(path)))
