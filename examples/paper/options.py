"""The command-line options that the experiments share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

COUNT = click.IntRange(min=1)

seed = click.option("--seed", default=0, show_default=True, help="Seeds the worlds, the walks and the samples.")
out = click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    default="out/paper",
    show_default=True,
    help="The folder for the results.",
)
worlds = click.option("--worlds", type=COUNT, default=40, show_default=True, help="The number of random worlds.")
agents = click.option("--agents", type=COUNT, default=10, show_default=True, help="The number of agents in a world.")
jobs = click.option("--jobs", type=COUNT, help="The number of processes.  [default: one for each core]")


def size(default: int) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    return click.option("--size", type=click.IntRange(3), default=default, show_default=True, help="The maze's side.")
