"""`ltlcert certify`: audit an agent."""

import contextlib
import json
import re
from fractions import Fraction
from typing import Any

import click

from ltlcert.audit.certificate.certificate import Certificate, checked_share
from ltlcert.audit.certification import certify
from ltlcert.base.collecting import seldom_collecting
from ltlcert.base.numbers import short_text
from ltlcert.base.options import DEFAULT_MAX_STEPS
from ltlcert.cli.console import EXIT_CODES, remark, say
from ltlcert.cli.flags import (
    ASKING_FLAGS,
    DELTA_HELP,
    JUDGING_FLAGS,
    SIMULATOR_FLAGS,
    SWEEP_FLAGS,
    WITH,
    agent_flags,
    choice,
    flag,
    switch,
    with_chat,
)
from ltlcert.display.certificate import describe_forecast, describe_sweep
from ltlcert.display.phrases import describe_run_costs

_PARAMETERS: list[click.Parameter] = [
    click.Argument(["model"]),
    WITH,
    *agent_flags(),
    flag("--trials N", "The trials in a probe. More give finer intervals.", type=int),
    flag("--accuracy E", "In place of --trials: the fewest that make every bound at most E."),
    flag(
        "--transition S A T",
        "Audit only this one. A state may be '{x=1, y=2}'. May be repeated.",
        "transitions",
        nargs=3,
        multiple=True,
    ),
    flag("--for FILE:GOAL", "Audit only the rows that the goal's optimal policy can use.", "for_goal"),
    switch("--zeros", "Audit the impossible transitions too."),
    flag("--probes exact|tail|FILE:FAMILY", "The probes for 0 < p < 1.", default="exact"),
    choice("--search", "Ask all N probes on a transition, or about log2(N).", "full", "bisect"),
    flag("--anchor LOG", "Take the probabilities from a CSV or .xlsx of state, action, next steps."),
    flag("--confidence C", "That all of a log's anchors and all samples' verdicts hold.", default="0.95"),
    flag("--simulator ENV", "Draw more steps from gym:NAME or python:file.py:name, where anchors are too wide."),
    flag("--max-steps N", "The most that it draws.", default=DEFAULT_MAX_STEPS),
    flag("--labels FILE.py:NAME", "The function that labelled the log, for the simulator's steps."),
    *SIMULATOR_FLAGS,
    flag("--require SHARE", "Exit with 1 if a smaller share is certified.", default="0", show_default=False),
    switch("--dry-run", "Ask nothing, and print the trials and the most queries."),
    flag("--delta D", DELTA_HELP, required=True),
    *SWEEP_FLAGS,
    *JUDGING_FLAGS,
    *ASKING_FLAGS,
    switch("--json", "Print the certificate, and nothing else.", "as_json"),
    flag("--out DIR", "Keep the certificate here, with a journal for --resume."),
]


@click.command("certify", params=_PARAMETERS)
def command(transitions: tuple[tuple[str, ...], ...], require: str, as_json: bool, **flags: Any) -> None:
    """Audit what an agent knows of each transition of MODEL."""
    flags, required = with_chat(flags) | {"transitions": transitions or None}, checked_share(require)
    if flags.pop("dry_run"):
        forecast = certify(dry_run=True, **flags)
        say(json.dumps(forecast.to_json()) if as_json else "\n".join(describe_forecast(forecast)))
        return
    # Only a simulator runs a user's code in this process.
    with contextlib.nullcontext() if flags["simulator"] else seldom_collecting:
        _show(certify(**flags), require, required, as_json)


def _show(certificate: Certificate, require: str, required: Fraction, as_json: bool) -> None:
    if as_json:
        say("".join(map(_on_one_line, certificate.json_pieces())))
        remark(describe_run_costs(certificate.from_journal or None, certificate.usage))
    else:
        say("\n".join(describe_sweep(certificate)))
    if required and not certificate.repeatable:
        say(f"Whether the agent has the required share {require} is unknown, as its answers vary.", err=as_json)
        raise SystemExit(EXIT_CODES["unknown"])
    if certificate.share < required:
        say(f"The certified share, {short_text(certificate.share)}, is below the required {require}.", err=as_json)
        raise SystemExit(EXIT_CODES["fail"])


def _on_one_line(piece: str) -> str:
    """In ASCII, as `json.dumps` would give it. That is far cheaper than to build a large certificate's JSON again."""
    line = piece.replace(",\n", ", ").replace("\n", "")
    return line if line.isascii() else re.sub(r"[^ -~]+", lambda letters: json.dumps(letters[0])[1:-1], line)
