"""`ltlcert certify`: audit an agent."""

import json
import re
from typing import Any

import click

from ltlcert.audit import certify
from ltlcert.audit.certificate import checked_share
from ltlcert.base.numbers import short_text
from ltlcert.cli.agent_options import agent_options, audit_options
from ltlcert.cli.console import EXIT_CODES, say
from ltlcert.cli.model_options import with_option
from ltlcert.display.certificate import describe_sweep
from ltlcert.display.phrases import describe_journal


@click.command("certify")
@click.argument("model")
@with_option()
@agent_options(required=True)
@click.option(
    "--trials", type=int, required=True, metavar="N", help="The trials in a probe. More give finer intervals."
)
@click.option(
    "--delta", required=True, metavar="D", help="The share of the optimum that an answer may lose; below 1/2."
)
@click.option(
    "--transition", "transitions", nargs=3, multiple=True, metavar="S A T", help="Audit only this one. May be repeated."
)
@click.option("--zeros", is_flag=True, help="Audit the impossible transitions too.")
@click.option("--restart", is_flag=True, help="Send absorbing states back to the start, in a planner's model too.")
@click.option("--reset", is_flag=True, help="Send absorbing states to the initial distribution, likewise.")
@click.option(
    "--search",
    type=click.Choice(["full", "bisect"]),
    default="full",
    show_default=True,
    help="Ask all N probes on a transition, or about log2(N).",
)
@click.option(
    "--anchor", metavar="LOG", help="Take the probabilities from a CSV or .xlsx of state, action, next steps."
)
@click.option("--confidence", default="0.95", show_default=True, metavar="C", help="That all a log's anchors hold.")
@click.option("--require", default="0", metavar="SHARE", help="Exit with 1 if a smaller share is certified.")
@audit_options()
@click.option("--scheduler", metavar="ADDRESS", help="Run the agent on the workers of this Dask scheduler.")
@click.option("--json", "as_json", is_flag=True, help="Print the certificate, and nothing else.")
@click.option("--out", metavar="DIR", help="Keep the certificate here, with a journal from which a rerun resumes.")
def command(model: str, transitions: tuple[tuple[str, ...], ...], require: str, as_json: bool, **flags: Any) -> None:
    """Audit what an agent knows of each transition of MODEL."""
    required = checked_share(require)
    certificate = certify(model, transitions=transitions or None, **flags)
    if as_json:
        say(_on_one_line(certificate.json_text))
        if certificate.from_journal:
            say(describe_journal(certificate.from_journal), err=True)
    else:
        say("\n".join(describe_sweep(certificate)))
    if certificate.share < required:
        say(f"The certified share, {short_text(certificate.share)}, is below the required {require}.", err=as_json)
        raise SystemExit(EXIT_CODES["fail"])
    if required and not certificate.repeatable:
        say(f"Whether the agent has the required share {require} is unknown, as its answers vary.", err=as_json)
        raise SystemExit(EXIT_CODES["unknown"])


def _on_one_line(document: str) -> str:
    """In ASCII, as `json.dumps` would give it. That is far cheaper than to build a large certificate's JSON again."""
    line = document.replace(",\n", ", ").replace("\n", "")
    return line if line.isascii() else re.sub(r"[^ -~]+", lambda letters: json.dumps(letters[0])[1:-1], line)
