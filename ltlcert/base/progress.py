"""Progress on long work. The library only reports it; the command line decides what to show."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

Listener = Callable[[str, int, int | None], None]
Item = TypeVar("Item")

_INTERVAL = 0.1
_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)
_reader: ContextVar[Callable[[str], None] | None] = ContextVar("reader", default=None)


@contextmanager
def listening(listener: Listener, reader: Callable[[str], None] | None = None) -> Iterator[None]:
    """Send (task, done, total) to `listener` while the block runs, and notes that should stay in view to `reader`."""
    tokens = _listener.set(listener), _reader.set(reader)
    try:
        yield
    finally:
        _listener.reset(tokens[0])
        _reader.reset(tokens[1])


@contextmanager
def noting_if_slow(seconds: float, note: Callable[[], str]) -> Iterator[None]:
    """At the first report after that long, work out a note and show it. With nobody to read it, that costs nothing."""
    listener, reader, due = _listener.get(), _reader.get(), time.monotonic() + seconds
    if listener is None or reader is None:
        yield
        return

    def watch(task: str, done: int, total: int | None) -> None:
        nonlocal due
        if time.monotonic() > due:
            due = float("inf")
            reader(note())
        listener(task, done, total)

    with listening(watch):
        yield


def report(task: str, done: int = 0, total: int | None = None) -> None:
    if listener := _listener.get():
        listener(task, done, total)


def track(items: Iterable[Item], task: str, total: int | None = None) -> Iterator[Item]:
    """Yield `items`, and report a few times a second how many are done."""
    due = time.monotonic() + _INTERVAL
    for done, item in enumerate(items):
        if time.monotonic() > due:
            report(task, done, total)
            due = time.monotonic() + _INTERVAL
        yield item
