"""`ltlcert convert`: a model from one format to another."""

import click

from ltlcert.base.options import DEFAULT_MAX_STATES
from ltlcert.cli.console import say
from ltlcert.cli.flags import (
    DIALECT,
    WITH,
    flag,
)
from ltlcert.formats.models import Dialect, ReaderOptions, convert
from ltlcert.report.terminal import describe_size

_PARAMETERS: list[click.Parameter] = [
    click.Argument(["model"]),
    click.Argument(["output"]),
    WITH,
    DIALECT,
    flag("--max-states", "Refuse a larger model.", type=click.IntRange(1), default=DEFAULT_MAX_STATES),
]


@click.command("convert", short_help="Convert a model to another format.", params=_PARAMETERS)
def command(model: str, output: str, options: ReaderOptions, dialect: Dialect, max_states: int) -> None:
    """Read MODEL and write it as OUTPUT. The extensions pick the formats, and .gz or .xz may follow them.

    \b
    Read and written: .json .csv .tsv .drn .tra .umb .npy .npz .prism .nm .pm .jani
    Read only:        .xlsx .maze gym:NAME
    Written only:     .dot
    """
    done = convert(model, output, options, max_states=max_states, dialect=dialect)
    sizes = describe_size(done.state_count, done.row_count, len(done.target))
    say(f"wrote {output} ({sizes})")
