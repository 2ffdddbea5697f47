"""`ltlcert export`: a goal's product or automaton, for other tools."""

from typing import Any

import click

from ltlcert.base.options import Options
from ltlcert.checks.export import export
from ltlcert.cli.console import say
from ltlcert.cli.goal_options import goal_options
from ltlcert.cli.model_options import dialect_option


@click.command("export", short_help="Export a goal's product or automaton.")
@click.argument("file")
@click.option(
    "--goal",
    required=True,
    metavar="NAME",
    help="A goal or property of the file, a member such as probe(3), or any goal.",
)
@click.option("--output", required=True, metavar="PATH", help=".drn .prism .jani .tra .umb .json .dot, or .hoa")
@click.option("--automaton", is_flag=True, help="Draw the automaton in a .dot file, and not the product.")
@dialect_option
@click.option("--steps", is_flag=True, help="Give the product a reward that counts steps, and ask for that too.")
@click.option("--reward", metavar="NAME", help="Ask for this expected reward too.")
@goal_options
def command(max_states: int, **flags: Any) -> None:
    """Write the product of the model and one goal of FILE, with a property to check on it, or the goal's automaton."""
    done = export(options=Options(max_states=max_states), **flags)
    say(f"wrote {', '.join(map(str, done.files))} ({done.states:,} states)")
    if done.commands:
        say("\n  ".join(["check it with:", *done.commands]))
