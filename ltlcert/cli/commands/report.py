"""`ltlcert report`: stored results as one web page."""

import click

from ltlcert.cli.console import say
from ltlcert.cli.flags import (
    flag,
)
from ltlcert.report.writing import write_report

_PARAMETERS: list[click.Parameter] = [
    click.Argument(["folder"], metavar="DIR"),
    click.Argument(["others"], nargs=-1, metavar="[CERTIFICATE]..."),
    flag("--output PAGE.html", "Where to write the page.  [default: DIR/report.html]"),
    flag("--project ACROSS DOWN", "Draw the maps over these two variables.", nargs=2),
]


@click.command("report", short_help="Show stored results as one web page.", params=_PARAMETERS)
def command(folder: str, others: tuple[str, ...], output: str | None, project: tuple[str, str] | None) -> None:
    """Write one page that works offline, from what `certify`, `recover` or `check` kept with --out DIR.

    Each further CERTIFICATE, or its folder, is compared with the one in DIR.
    """
    say(f"wrote {write_report(folder, output, compared_with=others, projection=project)}")
