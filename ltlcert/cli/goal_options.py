"""The flags of every command that reads goal files."""

import re

import click

from ltlcert.base.errors import InputError
from ltlcert.base.options import DEFAULT_MAX_STATES
from ltlcert.cli.agent_options import Command, together

# As PRISM and Storm take their constants.
_LIST = re.compile(r"(?:\s*\w+\s*=\s*(?:true|false|[-+0-9./eE]+)\s*(?:,|$)){2,}")


def goal_options(command: Command) -> Command:
    """Add the parameters `model`, `constants` and `max_states`."""
    flags = (
        click.option("--model", metavar="MODEL", help="Use this model instead of the one that the file names."),
        click.option(
            "--set",
            "constants",
            multiple=True,
            metavar="NAME=VALUE",
            callback=lambda _context, _flag, texts: _settings(texts),
            help="Replace a constant, or an option of the model. May be repeated.",
        ),
        click.option(
            "--max-states", type=int, default=DEFAULT_MAX_STATES, show_default=True, help="Refuse a larger product."
        ),
    )
    return together(flags)(command)


def _settings(texts: tuple[str, ...]) -> dict[str, str]:
    settings = {}
    for text in (part for given in texts for part in (given.split(",") if _LIST.fullmatch(given) else [given])):
        name, equals, value = (part.strip() for part in text.partition("="))
        if not (name and equals and value):
            raise InputError(f'--set takes NAME=VALUE, not "{text}"')
        settings[name] = value.strip('"')
    return settings
