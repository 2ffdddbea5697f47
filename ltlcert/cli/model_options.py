"""The flags for a model's reader and writer, and for a simulator."""

from collections.abc import Callable
from fractions import Fraction

import click

from ltlcert.base.errors import InputError
from ltlcert.base.numbers import fraction, parse_number
from ltlcert.cli.agent_options import Command, together
from ltlcert.formats.models import ReaderOptions

dialect_option = click.option(
    "--dialect", type=click.Choice(["storm", "prism"]), default="storm", show_default=True, help="Whose .tra to write."
)


def with_option() -> Callable[[Command], Command]:
    """Add the parameter `options`."""
    return click.option(
        "--with",
        "options",
        multiple=True,
        metavar="NAME=VALUE",
        callback=lambda _context, _flag, texts: _options(texts),
        help="A constant of a PRISM or JANI model, or an option of an environment or a NumPy model. May be repeated.",
    )


def simulator_options() -> Callable[[Command], Command]:
    """Add the parameters `key` and `seed`."""
    flags = (
        click.option("--key", metavar="FILE.py:NAME", help="A function from (environment, observation) to a state."),
        click.option("--seed", type=int, default=0, show_default=True, help="The seed of the simulator's steps."),
    )
    return together(flags)


def _options(texts: tuple[str, ...]) -> ReaderOptions:
    options = dict(map(_setting, texts))
    if len(options) < len(texts):
        raise InputError("--with sets the same name twice")
    return options


def _setting(text: str) -> tuple[str, str | int | Fraction | bool]:
    name, equals, value = (part.strip() for part in text.partition("="))
    if not name or not equals:
        raise InputError(f'--with takes NAME=VALUE, not "{text}"')
    if value.lower() in ("true", "false"):
        return name, value.lower() == "true"
    try:
        number = fraction(parse_number(value))
    except InputError:
        return name, value.strip('"')
    return name, int(number) if number.denominator == 1 else number
