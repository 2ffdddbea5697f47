"""Standard output for results; standard error for errors, warnings and progress."""

import os
import sys
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

import click

from ltlcert.base import progress
from ltlcert.base.errors import LtlcertError, LtlcertWarning, printable
from ltlcert.cli.interrupts import uninterrupted

if TYPE_CHECKING:
    from ltlcert.cli.bar import Bar

EXIT_CODES = {"pass": 0, "fail": 1, "unknown": 3}
BAD_INPUT = 2
INTERNAL_ERROR = 70
INTERRUPTED = 130

_QUIET_SECONDS = 1.5
_LOG_SECONDS = 10.0


def lost_output(error: OSError, *, err: bool = False) -> LtlcertError:
    # As it ends, Python would try to write the same text again.
    with suppress(OSError, ValueError), open(os.devnull, "w") as nowhere:
        os.dup2(nowhere.fileno(), (sys.stderr if err else sys.stdout).fileno())
    return LtlcertError(f"cannot write to standard output: {error.strerror or error}")


class _ProgressLine:
    """One line that is redrawn on a terminal, and repeated now and then in a log."""

    def __init__(self) -> None:
        self.due = time.monotonic() + _QUIET_SECONDS
        self._bar: Bar | None = None

    def __call__(self, task: str, done: int, total: int | None) -> None:
        if time.monotonic() < self.due:
            return
        task, count = printable(task), f": {done:,} of {total:,}" if total else f": {done:,}" if done else ""
        is_drawn = _is_watched() and os.environ.get("TERM") not in ("dumb", "unknown")
        with _writing():
            if is_drawn:
                from ltlcert.cli.bar import Bar

                self._bar = self._bar or Bar()
                self._bar.show(task, count, done, total)
            else:
                click.echo(f"{task}{count}", err=True)
        self.due = time.monotonic() + (0.1 if is_drawn else _LOG_SECONDS)

    def clear(self) -> None:
        bar, self._bar = self._bar, None
        if bar:
            with _writing():
                bar.erase()


def _is_watched() -> bool:
    return sys.stderr is not None and sys.stderr.isatty()


@contextmanager
def _writing(*, err: bool = True) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        failure = lost_output(error, err=err)
        if not err:
            raise failure from None


_line = _ProgressLine()


def say(text: str, *, err: bool = False) -> None:
    """A message that cannot be shown is dropped. A result that cannot be shown is an error."""
    _line.clear()
    with uninterrupted(), _writing(err=err):
        click.echo(text, err=err)


def remark(lines: list[str]) -> None:
    """Show lines on standard error, where standard output holds nothing but JSON."""
    for line in lines:
        say(line, err=True)


def complain(message: str) -> None:
    say(f"{click.style('error:', fg='red', bold=True)} {message}", err=True)


@contextmanager
def attached() -> Iterator[None]:
    """Show the library's warnings, each once, and its progress."""
    seen: set[str] = set()

    def show_warning(message: Warning | str, category: type[Warning], *_: object, **__: object) -> None:
        if issubclass(category, LtlcertWarning) and str(message) not in seen:
            seen.add(str(message))
            say(f"{click.style('warning:', fg='yellow', bold=True)} {message}", err=True)

    def show_note(note: str) -> None:
        say(f"{click.style('so far:', bold=True)} {note}", err=True)

    with warnings.catch_warnings(), progress.listening(_line, show_note if _is_watched() else None):
        warnings.simplefilter("always", LtlcertWarning)
        warnings.showwarning = show_warning
        try:
            yield
        finally:
            _line.clear()
