"""`ltlcert` itself: the list of commands, `--version`, and the message and exit code of a run that cannot finish.

Left alone, most such runs would end with the code 1, which says that a check failed.
"""

import importlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from ltlcert.base.errors import LtlcertError
from ltlcert.base.recursion import room_to_recurse
from ltlcert.base.version import VERSION
from ltlcert.cli.console import BAD_INPUT, INTERNAL_ERROR, INTERRUPTED, attached, complain, lost_output, remark

COMMANDS = ("check", "certify", "verify", "compare", "recover", "explore", "export", "convert", "report")


@contextmanager
def with_exit_codes() -> Iterator[None]:
    try:
        yield
        return
    except (click.ClickException, click.exceptions.Exit):
        raise
    except KeyboardInterrupt as interrupt:
        remark(getattr(interrupt, "__notes__", []))
        message, code = "interrupted", INTERRUPTED
    except Exception as error:
        message, code = _explained(error)
    complain(message)
    raise click.exceptions.Exit(code)


def _explained(error: Exception) -> tuple[str, int]:
    if isinstance(error, MemoryError) or isinstance(error.__context__, MemoryError):
        return "out of memory; try --engine sound, or a smaller goal or model", BAD_INPUT
    if isinstance(error, LtlcertError):
        return str(error), BAD_INPUT
    if isinstance(error, ImportError):
        return f"cannot load a library: {error.__cause__ or error}", BAD_INPUT
    import traceback

    frames = traceback.extract_tb(error.__traceback__)
    if isinstance(error, OSError):
        # Click prints the help itself.
        is_output = any(frame.name == "echo" for frame in frames)
        return str(lost_output(error) if is_output else error), BAD_INPUT
    where = f"{os.path.basename(frames[-1].filename)}:{frames[-1].lineno}"
    return f"this is a bug in ltlcert: {type(error).__name__} at {where}: {error}", INTERNAL_ERROR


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
