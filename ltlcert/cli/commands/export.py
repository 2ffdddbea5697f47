"""`ltlcert export`: a goal's product or automaton, for other tools."""

from typing import Any

import click

from ltlcert.base.options import Options
from ltlcert.checks.export import export
from ltlcert.cli.console import say
from ltlcert.cli.flags import (
    DIALECT,
    GOAL_FLAGS,
    flag,
    switch,
)

_PARAMETERS: list[click.Parameter] = [
    click.Argument(["file"]),
    flag("--goal NAME", "A goal or property of the file, a member such as probe(3), or any goal."),
    flag("--output PATH", ".drn .prism .jani .tra .umb .json .dot, or .hoa", required=True),
    flag("--agent SPEC", "Write the chain that this planner:, policy: or markov: agent induces. It needs no --goal."),
    switch("--automaton", "Draw the automaton in a .dot file, and not the product."),
    DIALECT,
    switch("--steps", "Give the product a reward that counts steps, and ask for that too."),
    flag("--reward NAME", "Ask for this expected reward too."),
    *GOAL_FLAGS,
]


@click.command("export", short_help="Export a goal's product or automaton, or an agent's chain.", params=_PARAMETERS)
def command(max_states: int, **flags: Any) -> None:
    """Write the product of the model and one goal of FILE, with a property to check on it, or the goal's automaton."""
    if flags["goal"] is None and flags["agent"] is None:
        raise click.MissingParameter(param=_PARAMETERS[1], ctx=click.get_current_context())
    done = export(options=Options(max_states=max_states), **flags)
    say(f"wrote {', '.join(map(str, done.files))} ({done.states:,} states)")
    if done.commands:
        say("\n  ".join(["check it with:", *done.commands]))
