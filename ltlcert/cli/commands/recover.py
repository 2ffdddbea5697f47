"""`ltlcert recover`: the model that an agent believes."""

import json
from typing import Any

import click

from ltlcert.audit.recovery import recover
from ltlcert.cli.agent_options import agent_options, audit_options, sweep_options
from ltlcert.cli.console import say
from ltlcert.cli.model_options import with_option
from ltlcert.display.phrases import describe_run_costs
from ltlcert.display.recovery import describe_recovery


@click.command("recover", short_help="Work out the model that an agent believes.")
@click.argument("model")
@with_option()
@agent_options(required=True)
@click.option(
    "--trials", type=int, required=True, metavar="N", help="The trials in a probe; intervals are about 1/N wide."
)
@click.option("--output", required=True, metavar="BELIEF", help="Write the model here, in any format.")
@click.option(
    "--successors",
    type=click.Choice(["given", "all"]),
    default="given",
    show_default=True,
    help="Ask about MODEL's possible successors, or about every state.",
)
@sweep_options()
@audit_options(judges=False)
@click.option("--json", "as_json", is_flag=True, help="Print every row's intervals, and nothing else.")
@click.option("--out", metavar="DIR", help="Keep them here, with a journal for --resume.")
def command(model: str, output: str, as_json: bool, **flags: Any) -> None:
    """Work out from an agent's answers alone what it believes of MODEL's states and actions."""
    recovery = recover(model, output=output, **flags)
    if not as_json:
        say("\n".join([*describe_recovery(recovery), f"wrote {output}"]))
        return
    say(json.dumps(recovery.to_json()))
    for line in describe_run_costs(recovery.from_journal or None, recovery.usage):
        say(line, err=True)
