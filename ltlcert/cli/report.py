"""`ltlcert report`: stored results as one web page."""

import click

from ltlcert.cli.console import say
from ltlcert.report.html import write_report


@click.command("report", short_help="Show stored results as one web page.")
@click.argument("folder", metavar="DIR")
@click.option("--output", metavar="PAGE.html", help="Where to write the page.  [default: DIR/report.html]")
def command(folder: str, output: str | None) -> None:
    """Write one page that works offline, from what `certify --out DIR` or `check --out DIR` kept."""
    say(f"wrote {write_report(folder, output)}")
