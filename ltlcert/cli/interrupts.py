"""Ctrl-C in the process that does the work. `supervisor.py` says why there is another one.

The worker may be killed at any moment after Ctrl-C, so it tells the supervisor beforehand what would be left to do.
Without a supervisor these calls do nothing, and Ctrl-C is Python's KeyboardInterrupt.
"""

import marshal
import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Literal

# "hold" adds to the output that Ctrl-C would print, and replaces its ending. "release" forgets that output.
# "temporary" names a file to remove, and "resumable" says how to go on. "exiting" says that the exit code is ours.
# "salvage" names a draft that is worth keeping, and the file that it replaces.
Message = (
    tuple[Literal["hold", "salvage"], str, str]
    | tuple[Literal["release", "exiting"]]
    | tuple[Literal["temporary", "resumable"], str]
)


class _Worker:
    def __init__(self, supervisor: int, channel: int) -> None:
        self._supervisor = supervisor
        # The supervisor takes the end of the channel for the end of this process, so nothing may close it sooner.
        self.channel = open(channel, "wb", closefd=False)  # noqa: SIM115
        self.is_writing = self.is_interrupted = self.has_stopped = False

    def interrupt(self, *_: object) -> None:
        self.is_interrupted = True
        if self.has_stopped:
            return
        # The signal may have been sent to this process alone.
        with suppress(OSError):
            os.kill(self._supervisor, signal.SIGINT)
        if not self.is_writing:
            self.has_stopped = True
            # The supervisor has the last word. Whatever a library makes of the exception, nothing of it is shown.
            nowhere = os.open(os.devnull, os.O_WRONLY)
            for stream in (1, 2):
                os.dup2(nowhere, stream)
            # Not KeyboardInterrupt, on which `subprocess` waits for a child before it kills it.
            raise SystemExit(128 + signal.SIGINT)


_worker: _Worker | None = None


def report_to(supervisor: int, channel: int) -> None:
    global _worker
    from ltlcert.storage import files

    _worker = _Worker(supervisor, channel)
    if signal.getsignal(signal.SIGINT) is not signal.SIG_IGN:
        signal.signal(signal.SIGINT, _worker.interrupt)
    files.temporary_listeners.append(lambda path: _tell(("temporary", path)))
    files.salvage_listeners.append(lambda draft, final: _tell(("salvage", draft, final)))
    files.resumable_listeners.append(lambda advice: _tell(("resumable", advice)))
    os.register_at_fork(after_in_child=_resign)


def _resign() -> None:
    """A process that the worker forks, as a user's environment may, must not keep the supervisor waiting."""
    global _worker
    if _worker:
        os.close(_worker.channel.fileno())
        if signal.getsignal(signal.SIGINT) is not signal.SIG_IGN:
            signal.signal(signal.SIGINT, signal.SIG_DFL)
    _worker = None


def _tell(message: Message) -> None:
    if _worker:
        _worker.channel.write(marshal.dumps(message))
        _worker.channel.flush()


def confirm_exit_code() -> None:
    _tell(("exiting",))


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Put Ctrl-C off until the block ends, so that a result is written whole. The block has the supervisor's grace."""
    if _worker is None or _worker.is_writing:
        yield
        return
    _worker.is_writing = True
    # A signal would cut a write to a pipe short, and with PYTHONUNBUFFERED the rest is then dropped. The mask alone
    # is not enough, since another thread can take the signal.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, (signal.SIGINT,))
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        _worker.is_writing = False
        if _worker.is_interrupted:
            _worker.interrupt()


def hold_output(text: str, ending: str) -> None:
    """After Ctrl-C, all the texts that were held are printed, and then the latest ending."""
    with uninterrupted():
        _tell(("hold", text, ending))


@contextmanager
def replacing_held_output() -> Iterator[None]:
    """The block prints what was held, so Ctrl-C no longer does."""
    with uninterrupted():
        if _worker and not _worker.has_stopped:
            _tell(("release",))
        yield
