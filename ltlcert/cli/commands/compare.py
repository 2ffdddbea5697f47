"""`ltlcert compare`: what each of several certificates certifies."""

import json

import click

from ltlcert.checks.certificates import compare
from ltlcert.cli.console import say
from ltlcert.cli.flags import (
    switch,
)
from ltlcert.display.certificate import describe_comparison

_PARAMETERS: list[click.Parameter] = [
    click.Argument(["certificates"], nargs=-1, required=True, metavar="CERTIFICATE CERTIFICATE..."),
    switch("--json", "Print one JSON object, with every transition.", "as_json"),
]


@click.command("compare", short_help="Compare the certificates of several agents or checkpoints.", params=_PARAMETERS)
def command(certificates: tuple[str, ...], as_json: bool) -> None:
    """Show what each CERTIFICATE of one model certifies, what only it does, and what they do together."""
    comparison = compare(*certificates)
    say(json.dumps(comparison.to_json()) if as_json else "\n".join(describe_comparison(comparison, certificates)))
