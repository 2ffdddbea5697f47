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


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Send (task, done, total) to `listener` while the block runs."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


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
