"""`ltlcert explore`: a log of random steps in a simulator."""

from typing import Any

import click

from ltlcert.cli.console import say
from ltlcert.cli.flags import (
    SIMULATOR_FLAGS,
    WITH,
    flag,
)
from ltlcert.gym.exploration import explore

_PARAMETERS: list[click.Parameter] = [
    click.Argument(["environment"], metavar="ENV"),
    flag("--steps N", "The rows of the log.", type=int, required=True),
    flag("--output LOG.csv", "Where to write it.", required=True),
    WITH,
    flag("--labels FILE.py:NAME", "Log what this function of (environment, observation, info) says holds."),
    *SIMULATOR_FLAGS,
]


@click.command("explore", short_help="Log random steps in a Gymnasium environment.", params=_PARAMETERS)
def command(environment: str, output: str, **flags: Any) -> None:
    """Take random steps in ENV, which is gym:NAME or python:file.py:name, and log them.

    The log can stand for the model in `check`, `certify` and `recover`. It has each step's reward, and how each
    episode ended.
    """
    log = explore(environment, output=output, **flags)
    counts = [count for seen in log.counts.values() for count in seen.values()]
    say(f"wrote {output} (steps: {sum(counts):,}, states: {len(log.states):,}, transitions: {len(counts):,})")
