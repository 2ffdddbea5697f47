"""`ltlcert certify`: audit an agent."""

import json
import re
from typing import Any

import click

from ltlcert.audit.certificate.certificate import checked_share
from ltlcert.audit.certification import certify
from ltlcert.base.numbers import short_text
from ltlcert.base.options import DEFAULT_MAX_STEPS
from ltlcert.cli.agent_options import agent_options, audit_options, sweep_options
from ltlcert.cli.console import EXIT_CODES, say
from ltlcert.cli.model_options import simulator_options, with_option
from ltlcert.display.certificate import describe_forecast, describe_sweep
from ltlcert.display.phrases import describe_run_costs


@click.command("certify")
@click.argument("model")
@with_option()
@agent_options()
@click.option("--trials", type=int, metavar="N", help="The trials in a probe. More give finer intervals.")
@click.option("--accuracy", metavar="E", help="In place of --trials: the fewest that make every bound at most E.")
@click.option(
    "--transition", "transitions", nargs=3, multiple=True, metavar="S A T", help="Audit only this one. May be repeated."
)
@click.option(
    "--for", "for_goal", metavar="FILE:GOAL", help="Audit only the rows that the goal's optimal policy can use."
)
@click.option("--zeros", is_flag=True, help="Audit the impossible transitions too.")
@click.option(
    "--probes", default="exact", show_default=True, metavar="exact|tail|FILE:FAMILY", help="The probes for 0 < p < 1."
)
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
@click.option(
    "--confidence",
    default="0.95",
    show_default=True,
    metavar="C",
    help="That all of a log's anchors and all samples' verdicts hold.",
)
@click.option(
    "--simulator",
    metavar="ENV",
    help="Draw more steps from gym:NAME or python:file.py:name, where anchors are too wide.",
)
@click.option(
    "--max-steps", type=int, default=DEFAULT_MAX_STEPS, show_default=True, metavar="N", help="The most that it draws."
)
@simulator_options()
@click.option("--require", default="0", metavar="SHARE", help="Exit with 1 if a smaller share is certified.")
@click.option("--dry-run", is_flag=True, help="Ask nothing, and print the trials and the most queries.")
@sweep_options()
@audit_options()
@click.option("--json", "as_json", is_flag=True, help="Print the certificate, and nothing else.")
@click.option("--out", metavar="DIR", help="Keep the certificate here, with a journal for --resume.")
def command(model: str, transitions: tuple[tuple[str, ...], ...], require: str, as_json: bool, **flags: Any) -> None:
    """Audit what an agent knows of each transition of MODEL."""
    required = checked_share(require)
    if flags.pop("dry_run"):
        forecast = certify(model, flags.pop("agent"), transitions=transitions or None, dry_run=True, **flags)
        say(json.dumps(forecast.to_json()) if as_json else "\n".join(describe_forecast(forecast)))
        return
    certificate = certify(model, flags.pop("agent"), transitions=transitions or None, **flags)
    if as_json:
        say(_on_one_line(certificate.json_text))
        for line in describe_run_costs(certificate.from_journal or None, certificate.usage):
            say(line, err=True)
    else:
        say("\n".join(describe_sweep(certificate)))
    if required and not certificate.repeatable:
        say(f"Whether the agent has the required share {require} is unknown, as its answers vary.", err=as_json)
        raise SystemExit(EXIT_CODES["unknown"])
    if certificate.share < required:
        say(f"The certified share, {short_text(certificate.share)}, is below the required {require}.", err=as_json)
        raise SystemExit(EXIT_CODES["fail"])


def _on_one_line(document: str) -> str:
    """In ASCII, as `json.dumps` would give it. That is far cheaper than to build a large certificate's JSON again."""
    line = document.replace(",\n", ", ").replace("\n", "")
    return line if line.isascii() else re.sub(r"[^ -~]+", lambda letters: json.dumps(letters[0])[1:-1], line)
