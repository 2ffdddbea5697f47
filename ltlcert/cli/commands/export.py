"""`ltlcert export`: a goal's product or automaton, for other tools."""

import click

from ltlcert.base.options import Options
from ltlcert.checks.export import export
from ltlcert.cli.console import say
from ltlcert.cli.goal_options import goal_options
from ltlcert.formats.models import Dialect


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
@click.option(
    "--dialect", type=click.Choice(["storm", "prism"]), default="storm", show_default=True, help="Whose .tra to write."
)
@click.option("--steps", is_flag=True, help="Give the product a reward that counts steps, and ask for that too.")
@click.option("--reward", metavar="NAME", help="Ask for this expected reward too.")
@goal_options
def command(
    file: str,
    goal: str,
    output: str,
    automaton: bool,
    dialect: Dialect,
    steps: bool,
    reward: str | None,
    model: str | None,
    constants: dict[str, str],
    max_states: int,
) -> None:
    """Write the product of the model and one goal of FILE, with a property to check on it, or the goal's automaton."""
    options = Options(max_states=max_states)
    done = export(
        file,
        goal,
        output,
        automaton=automaton,
        dialect=dialect,
        steps=steps,
        reward=reward,
        model=model,
        constants=constants,
        options=options,
    )
    say(f"wrote {', '.join(map(str, done.files))} ({done.states:,} states)")
    if done.commands:
        say("\n  ".join(["check it with:", *done.commands]))
