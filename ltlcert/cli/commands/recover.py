"""`ltlcert recover`: the model that an agent believes."""

import json
from typing import Any

import click

from ltlcert.audit.recovery import Recovery, recover
from ltlcert.cli.console import remark, say
from ltlcert.cli.flags import (
    ASKING_FLAGS,
    DELTA_HELP,
    SWEEP_FLAGS,
    WITH,
    agent_flags,
    choice,
    flag,
    switch,
    with_chat,
)
from ltlcert.display.phrases import describe_run_costs
from ltlcert.display.recovery import describe_recovery

_PARAMETERS: list[click.Parameter] = [
    click.Argument(["model"]),
    WITH,
    *agent_flags(),
    flag("--trials N", "The trials in a probe; intervals are about 1/N wide.", type=int),
    flag("--values Q.npz", "In place of an agent: its goal-conditioned values, q[goal, state, action]."),
    flag("--discount G", "The discount that the values were learned with."),
    flag("--output BELIEF", "Write the model here, in any format.", required=True),
    choice("--successors", "The candidates: MODEL's possible successors, or every state.", "given", "all"),
    flag("--delta D", DELTA_HELP),
    *SWEEP_FLAGS,
    *ASKING_FLAGS,
    switch("--json", "Print every row, and nothing else.", "as_json"),
    flag("--out DIR", "Keep them here, with a journal for --resume."),
]


@click.command("recover", short_help="Work out the model that an agent believes.", params=_PARAMETERS)
def command(model: str, output: str, as_json: bool, **flags: Any) -> None:
    """Work out from an agent's answers, or from its Q-values, what it believes of MODEL's states and actions."""
    recovery = recover(model, output=output, **with_chat(flags))
    if as_json:
        say(json.dumps(recovery.to_json()))
        if isinstance(recovery, Recovery):
            remark(describe_run_costs(recovery.from_journal or None, recovery.usage))
    else:
        say("\n".join([*describe_recovery(recovery), f"wrote {output}"]))
