"""Errors and warnings, in the user's words."""

import importlib
import itertools
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from types import ModuleType

_CONTEXT = 60
_MOST_CANDIDATES = 20_000
_diverted: ContextVar[Callable[[str], None] | None] = ContextVar("diverted", default=None)


@dataclass(frozen=True)
class Place:
    """A place in a file. Lines and columns count from 1; `text` is the whole line, for the caret."""

    file: str
    line: int | None = None
    column: int | None = None
    width: int = 1
    text: str | None = None

    def __str__(self) -> str:
        return ":".join(str(part) for part in (self.file, self.line, self.column) if part is not None)

    @property
    def place(self) -> "Place":
        """So that a place can stand wherever something that has one is expected."""
        return self

    def excerpt(self) -> str | None:
        if self.text is None or self.column is None:
            return None
        first = max(0, self.column - 1 - _CONTEXT)
        width = max(1, min(self.width, _CONTEXT, len(self.text) - self.column + 1))
        shown = self.text[first : self.column - 1 + width + _CONTEXT]
        return f"{printable(shown)}\n{' ' * (self.column - 1 - first)}{'^' * width}"


class LtlcertError(Exception):
    """The root of every error that ltlcert raises on purpose."""

    def __init__(self, message: str, place: Place | None = None, hint: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.place = place
        self.hint = hint

    def at(self, place: Place | None, subject: str | None = None) -> "LtlcertError":
        """The same error with a place, and with what it is about before its message."""
        return type(self)(f"{subject}: {self.message}" if subject else self.message, place, self.hint)

    @property
    def with_hint(self) -> str:
        """The message and its hint, without the place."""
        return "; ".join(filter(None, [self.message, self.hint]))

    def __str__(self) -> str:
        head = f"{self.place}: {self.message}" if self.place else self.message
        excerpt = self.place.excerpt() if self.place else None
        if excerpt:
            return f"{head}\n{excerpt} {self.hint or ''}".rstrip()
        return f"{head}; {self.hint}" if self.hint else head


class InputError(LtlcertError):
    """A file, name or option that cannot be used."""


class LimitError(LtlcertError):
    """A job past one of the limits."""


class NoValue(LtlcertError):
    """A quantity that is not well defined, such as a sum that oscillates for ever. Its check is `unknown`."""


class AgentError(LtlcertError):
    """An agent that died, hung or broke the protocol."""


class LtlcertWarning(UserWarning):
    """Input that was accepted, but may not mean what its author thinks."""


def printable(text: str) -> str:
    """Someone else's text, without the control characters that a terminal would obey."""
    return text if text.isprintable() else "".join(letter if letter.isprintable() else " " for letter in text)


def warn_ignored(what: str, error: LtlcertError) -> None:
    """Warn that a part of the input is left out for this error. `what` has its verb, as in "the rewards are"."""
    warn(f"{what} ignored: {error.with_hint}", error.place)


def warn(message: str, place: Place | None = None) -> None:
    text = f"{place}: {message}" if place else message
    if receiver := _diverted.get():
        receiver(text)
    else:
        warnings.warn(text, LtlcertWarning, stacklevel=2)


@contextmanager
def diverting_warnings(receiver: Callable[[str], None]) -> Iterator[None]:
    """The block's warnings go to `receiver`. Unlike `warnings.catch_warnings`, this leaves other threads alone."""
    token = _diverted.set(receiver)
    try:
        yield
    finally:
        _diverted.reset(token)


def nearest(name: str, known: Iterable[str]) -> str | None:
    """A hint that offers the known name closest to `name`, or lists the names if they are few."""
    import difflib

    candidates = list(itertools.islice(known, _MOST_CANDIDATES))
    folded = {candidate.casefold(): candidate for candidate in reversed(candidates)}
    close = difflib.get_close_matches(name[:100].casefold(), folded, n=1, cutoff=0.5)
    if close:
        return f'did you mean "{folded[close[0]]}"?'
    if 0 < len(candidates) <= 8:
        return "expected " + " or ".join(f'"{candidate}"' for candidate in candidates)
    return None


def import_extra(module: str, extra: str, purpose: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        hint = f'in a clone of ltlcert, run: pip install ".[{extra}]"'
        raise InputError(f"{purpose} needs the {extra} extra ({error})", hint=hint) from None
