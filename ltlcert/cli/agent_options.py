"""The flags that name an agent, for every command that takes one."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

from ltlcert.base.options import DEFAULT_TIMEOUT
from ltlcert.formats.text import read_text

Command = TypeVar("Command", bound=Callable[..., Any])


def agent_options(*, required: bool = False) -> Callable[[Command], Command]:
    """Add the parameters `agent`, `timeout` and `briefing` (the file's text), which are `open_agent`'s."""
    flags = (
        click.option(
            "--agent",
            metavar="SPEC",
            required=required,
            help="planner:MODEL, policy:FILE, python:FILE.py:NAME, cmd:PROGRAM ARGS, chat:URL#MODEL or replay:FILE.",
        ),
        click.option(
            "--timeout",
            type=float,
            default=DEFAULT_TIMEOUT,
            show_default=True,
            metavar="SECONDS",
            help="How long the agent may take over a reply.",
        ),
        click.option(
            "--briefing",
            metavar="FILE",
            callback=lambda _context, _flag, path: None if path is None else read_text(path),
            help="A text file that a chat model is told about the world.",
        ),
    )

    def decorate(command: Command) -> Command:
        for flag in reversed(flags):
            command = flag(command)
        return command

    return decorate
