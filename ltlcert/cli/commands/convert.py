"""`ltlcert convert`: a model from one format to another."""

import click

from ltlcert.base.options import DEFAULT_MAX_STATES
from ltlcert.cli.console import say
from ltlcert.cli.model_options import dialect_option, with_option
from ltlcert.formats.models import Dialect, ReaderOptions, convert


@click.command("convert", short_help="Convert a model to another format.")
@click.argument("model")
@click.argument("output")
@with_option()
@dialect_option
@click.option(
    "--max-states", type=click.IntRange(1), default=DEFAULT_MAX_STATES, show_default=True, help="Refuse a larger model."
)
def command(model: str, output: str, options: ReaderOptions, dialect: Dialect, max_states: int) -> None:
    """Read MODEL and write it as OUTPUT. The extensions pick the formats, and .gz or .xz may follow them.

    \b
    Read and written: .json .csv .tsv .drn .tra .umb .npy .npz .prism .nm .pm .jani
    Read only:        .xlsx .maze gym:NAME
    Written only:     .dot
    """
    done = convert(model, output, options, max_states=max_states, dialect=dialect)
    say(
        f"wrote {output} (states: {done.state_count:,}, choices: {done.row_count:,}, transitions: {len(done.target):,})"
    )
