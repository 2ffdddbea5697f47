"""Limits of the whole process that are raised for as long as a call into the library lasts."""

import contextlib
import sys
import threading
from collections.abc import Callable


class RaisedLimit(contextlib.ContextDecorator):
    """Makes a limit at least `least`. All threads share it, so it is put back when the last of them is done."""

    def __init__(self, read: Callable[[], int], write: Callable[[int], object], least: int) -> None:
        self._read, self._write, self._least = read, write, least
        self._lock = threading.RLock()
        self._calls = self._original = 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._calls:
                self._original = self._read()
                self._write(max(self._original, self._least))
            self._calls += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._calls -= 1
            # A limit that the calling program has set meanwhile stands.
            if not self._calls and self._read() == self._least:
                self._write(self._original)


# A walk over a goal takes a few frames for each level of nesting, which Python's default limit does not allow for.
room_to_recurse = RaisedLimit(sys.getrecursionlimit, sys.setrecursionlimit, 5_000)
