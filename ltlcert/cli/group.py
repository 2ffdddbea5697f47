"""`ltlcert` itself: the list of commands, and `--version`."""

import importlib
from typing import Any

import click

from ltlcert.base.recursion import room_to_recurse
from ltlcert.base.version import VERSION
from ltlcert.cli.console import attached
from ltlcert.cli.exits import with_exit_codes

COMMANDS = ("check", "certify", "verify", "compare", "recover", "explore", "export", "convert", "report")


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return importlib.import_module(f"ltlcert.cli.commands.{cmd_name}").command if cmd_name in COMMANDS else None

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        with with_exit_codes():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with with_exit_codes(), attached(), room_to_recurse:
            return super().invoke(ctx)


def _show_version(context: click.Context, _: click.Parameter, wanted: bool) -> None:
    if wanted:
        from ltlcert.automata.counting.spot import spot_version
        from ltlcert.native import WHY_INTERPRETED

        click.echo(f"ltlcert {VERSION} (Spot {spot_version() or 'is not installed'})")
        if WHY_INTERPRETED:
            click.echo(f"The loops are interpreted, and slow: {WHY_INTERPRETED}.", err=True)
        context.exit()


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.option(
    "--version", is_flag=True, is_eager=True, expose_value=False, callback=_show_version, help="Show the version."
)
def ltlcert() -> None:
    """Exact answers to temporal goals on Markov decision processes, and certificates of what an agent knows."""
