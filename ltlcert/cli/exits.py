"""How a run ends when it cannot finish. Left alone, most such ends have the code 1, which says that a check failed."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import click

from ltlcert.base.errors import LtlcertError
from ltlcert.cli.console import BAD_INPUT, INTERNAL_ERROR, INTERRUPTED, complain, lost_output, say


@contextmanager
def with_exit_codes() -> Iterator[None]:
    try:
        yield
        return
    except (click.ClickException, click.exceptions.Exit):
        raise
    except KeyboardInterrupt as interrupt:
        for advice in getattr(interrupt, "__notes__", ()):
            say(advice, err=True)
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
