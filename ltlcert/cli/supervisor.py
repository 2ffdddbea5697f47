"""Ctrl-C ends a run at once, whatever it is doing.

One call into FLINT, Spot or LAPACK can take minutes. It holds the GIL and looks at no signal, so no handler or thread
of that process can act. Hence the process forks before it loads anything: the child is the worker, and runs the
command; the parent is the supervisor, and sleeps. On Ctrl-C:

1. The worker falls silent and unwinds, if it can: it stops its agents and removes its temporary files.
2. If it has not ended within the grace, the supervisor kills it. Files are replaced atomically, results and journals
   are flushed as they come, and an agent's guard ends the agent, so nothing that was finished is lost.
3. The supervisor puts a table that was growing in its place, removes the other temporary files, prints the output that
   the worker held back, and exits.

For example, `check --json` holds back `{"format": 1, "checks": [A` and the ending `], "error": …}` once check A is
done. If Ctrl-C comes during check B, the two together are the document.

A library may also end the worker behind Python's back: OpenBLAS calls exit(1) when it gets no memory. That code would
say that a check failed, so the supervisor passes on only an exit code that the worker has confirmed, or a signal.

The worker never outlives the supervisor. A profiler that attaches from outside must follow subprocesses.
"""

import marshal
import os
import select
import signal
import sys
from contextlib import suppress

from ltlcert.base.orphans import die_with
from ltlcert.cli import interrupts

_GRACE_SECONDS = 0.3
# A reader that takes nothing for this long, such as a pager, is not waited for.
_PATIENCE_SECONDS = 0.2
# As `console.BAD_INPUT`, for whose import there may be no memory.
_BROKEN = 2


def supervise() -> None:
    """Fork, unless another program has called `main`. Only the worker returns."""
    if not _is_main_program():
        return
    supervisor = os.getpid()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    # A signal waits until each process has its handlers.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, (signal.SIGINT, signal.SIGTERM, signal.SIGHUP))
    try:
        reader, writer = os.pipe()
        worker = os.fork()
    except OSError:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        return
    if worker:
        os.close(writer)
        watch = _Watch(worker)
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        os._exit(watch.until_the_end(reader))
    os.close(reader)
    die_with(supervisor)
    interrupts.report_to(supervisor, writer)
    signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _is_main_program() -> bool:
    threading = sys.modules.get("threading")
    return (
        hasattr(os, "fork")
        and signal.getsignal(signal.SIGINT) in (signal.default_int_handler, signal.SIG_IGN)
        and sys.stdout is sys.__stdout__ is not None
        and sys.stderr is sys.__stderr__ is not None
        and (threading is None or threading.active_count() == 1)
    )


class _Watch:
    def __init__(self, worker: int) -> None:
        self._worker: int | None = worker
        self._is_interrupted = self._is_code_confirmed = False
        self._held: list[str] = []
        self._ending = self._advice = ""
        self._temporary: list[str] = []
        self._salvaged: list[tuple[str, str]] = []
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            # A shell's background job ignores Ctrl-C, and must go on doing so.
            if signal.getsignal(number) is not signal.SIG_IGN:
                signal.signal(number, self._interrupt if number == signal.SIGINT else self._send)

    def until_the_end(self, channel: int) -> int:
        """The exit code, once the worker has ended and all is tidy."""
        with open(channel, "rb") as messages, suppress(EOFError):
            while True:
                self._note(marshal.load(messages))
        # Once it has been waited for, its number may go to another process.
        worker, self._worker = self._worker, None
        assert worker
        code = os.waitstatus_to_exitcode(os.waitpid(worker, 0)[1])
        for draft, final in self._salvaged:
            with suppress(OSError):
                os.replace(draft, final)
        for path in filter(os.path.lexists, self._temporary):
            import shutil

            with suppress(OSError):
                (shutil.rmtree if os.path.isdir(path) else os.unlink)(path)
        if self._is_interrupted:
            return self._say_last_words()
        if code < 0:
            _die_of(-code)
            return 128 - code
        if self._is_code_confirmed:
            return code
        _write(2, f"error: the run was ended from within, with the code {code}; it may have run out of memory\n")
        return _BROKEN

    def _note(self, message: interrupts.Message) -> None:
        match message:
            case "hold", text, ending:
                self._held.append(text)
                self._ending = ending
            case ("release",):
                self._held, self._ending = [], ""
            case ("exiting",):
                self._is_code_confirmed = True
            case "temporary", path:
                self._temporary.append(path)
            case "salvage", draft, final:
                self._salvaged.append((draft, final))
            case "resumable", advice:
                self._advice = f"{advice}\n"

    def _send(self, number: int, *_: object) -> None:
        if self._worker:
            os.kill(self._worker, number)

    def _interrupt(self, *_: object) -> None:
        if not self._is_interrupted:
            self._is_interrupted = True
            self._send(signal.SIGINT)
            signal.signal(signal.SIGALRM, lambda *_: self._send(signal.SIGKILL))
            signal.setitimer(signal.ITIMER_REAL, _GRACE_SECONDS)

    def _say_last_words(self) -> int:
        from ltlcert.cli.console import INTERRUPTED, complain

        if os.isatty(2):
            # The worker may have left a line of progress.
            _write(2, "\r\x1b[K")
        _write(1, "".join([*self._held, self._ending]))
        _write(2, self._advice)
        if _is_ready(2):
            complain("interrupted")
        return INTERRUPTED


def _write(stream: int, text: str) -> None:
    rest = memoryview(text.encode(errors="backslashreplace"))
    with suppress(OSError):
        while rest and _is_ready(stream):
            rest = rest[os.write(stream, rest[: select.PIPE_BUF]) :]


def _is_ready(stream: int) -> bool:
    return bool(select.select([], [stream], [], _PATIENCE_SECONDS)[1])


def _die_of(number: int) -> None:
    import resource

    # A core file, if there is one, should be the worker's.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if number != signal.SIGKILL:
        signal.signal(number, signal.SIG_DFL)
    os.kill(os.getpid(), number)
