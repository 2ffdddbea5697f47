"""`ltlcert report`: stored results as one web page."""

import click

from ltlcert.cli.console import say
from ltlcert.report.writing import write_report


@click.command("report", short_help="Show stored results as one web page.")
@click.argument("folder", metavar="DIR")
@click.argument("others", nargs=-1, metavar="[CERTIFICATE]...")
@click.option("--output", metavar="PAGE.html", help="Where to write the page.  [default: DIR/report.html]")
@click.option("--project", nargs=2, metavar="ACROSS DOWN", help="Draw the maps over these two variables.")
def command(folder: str, others: tuple[str, ...], output: str | None, project: tuple[str, str] | None) -> None:
    """Write one page that works offline, from what `certify`, `recover` or `check` kept with --out DIR.

    Each further CERTIFICATE, or its folder, is compared with the one in DIR.
    """
    say(f"wrote {write_report(folder, output, compared_with=others, projection=project)}")
