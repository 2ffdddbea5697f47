"""`ltlcert explore`: a log of random steps in a simulator."""

from typing import Any

import click

from ltlcert.cli.console import say
from ltlcert.cli.model_options import simulator_options, with_option
from ltlcert.display.certificate import describe_log
from ltlcert.gym.exploration import explore


@click.command("explore", short_help="Log random steps in a Gymnasium environment.")
@click.argument("environment", metavar="ENV")
@click.option("--steps", type=int, required=True, metavar="N", help="The rows of the log.")
@click.option("--output", required=True, metavar="LOG.csv", help="Where to write it.")
@with_option()
@simulator_options()
def command(environment: str, output: str, **flags: Any) -> None:
    """Take random steps in ENV, which is gym:NAME or python:file.py:name, and log them.

    The log can stand for the model in `certify` and `recover`. A terminal step leads to the state `end`, whose actions
    all reset.
    """
    say(f"wrote {output} ({describe_log(explore(environment, output=output, **flags))})")
