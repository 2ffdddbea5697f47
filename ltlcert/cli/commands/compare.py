"""`ltlcert compare`: what each of several certificates certifies."""

import json

import click

from ltlcert.checks.certificates import compare
from ltlcert.cli.console import say
from ltlcert.display.certificate import describe_comparison


@click.command("compare", short_help="Compare the certificates of several agents or checkpoints.")
@click.argument("certificates", nargs=-1, required=True, metavar="CERTIFICATE CERTIFICATE...")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object, with every transition.")
def command(certificates: tuple[str, ...], as_json: bool) -> None:
    """Show what each CERTIFICATE of one model certifies, what only it does, and what they do together."""
    comparison = compare(*certificates)
    say(json.dumps(comparison.to_json()) if as_json else "\n".join(describe_comparison(comparison, certificates)))
