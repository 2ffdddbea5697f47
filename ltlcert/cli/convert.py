"""`ltlcert convert`: a model from one format to another."""

from fractions import Fraction

import click

from ltlcert.base.errors import InputError
from ltlcert.base.numbers import fraction, parse_number
from ltlcert.base.options import DEFAULT_MAX_STATES
from ltlcert.cli.console import say
from ltlcert.formats import Dialect, convert


@click.command("convert", short_help="Convert a model to another format.")
@click.argument("model")
@click.argument("output")
@click.option(
    "--with",
    "settings",
    multiple=True,
    metavar="NAME=VALUE",
    help="A constant of a PRISM or JANI model, or an option of a gym: model. May be repeated.",
)
@click.option(
    "--dialect", type=click.Choice(["storm", "prism"]), default="storm", show_default=True, help="Whose .tra to write."
)
@click.option(
    "--max-states", type=click.IntRange(1), default=DEFAULT_MAX_STATES, show_default=True, help="Refuse a larger model."
)
def command(model: str, output: str, settings: tuple[str, ...], dialect: Dialect, max_states: int) -> None:
    """Read MODEL and write it as OUTPUT. The extensions pick the formats, and .gz or .xz may follow them.

    \b
    Read and written: .json .csv .tsv .drn .tra .umb .npy .npz .prism .nm .pm .jani
    Read only:        .maze gym:NAME
    Written only:     .dot
    """
    options = dict(map(_setting, settings))
    if len(options) < len(settings):
        raise InputError("--with sets the same name twice")
    done = convert(model, output, options, max_states=max_states, dialect=dialect)
    say(
        f"wrote {output} (states: {done.state_count:,}, choices: {done.row_count:,}, transitions: {len(done.target):,})"
    )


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
