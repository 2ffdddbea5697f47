"""One child process that reads and writes lines, and that never outlives its parent."""

import contextlib
import os
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from io import BufferedReader
from typing import IO, cast

from ltlcert.base.errors import AgentError, printable

LONGEST_LINE = 10_000_000

_CHUNK = 1 << 16
_KEPT_ERRORS = 2000
_MOST_LOGGED = 10_000_000
_GRACE_SECONDS = 2.0
# The guard's input closes when the parent ends in any way, a kill included.
_GUARD = "import os, sys\nsys.stdin.read()\ntry: os.killpg(int(sys.argv[1]), 9)\nexcept OSError: pass"

# What a child wrote: some whole lines, or None once its output has ended.
Output = tuple["Child", list[bytes] | None]


class Child:
    """A running program. Threads serve all three pipes, so that neither side can block the other."""

    def __init__(
        self,
        command: Sequence[str],
        folder: str | None,
        outputs: "queue.SimpleQueue[Output]",
        log: Callable[[str], None],
    ) -> None:
        pipe, nowhere = subprocess.PIPE, subprocess.DEVNULL
        try:
            self._process = subprocess.Popen(
                command, stdin=pipe, stdout=pipe, stderr=pipe, cwd=folder, start_new_session=True
            )
        except (OSError, ValueError) as error:
            raise AgentError(f'cannot start "{command[0]}": {getattr(error, "strerror", error)}') from None
        self._guard = None
        if sys.platform != "win32":
            guard = [sys.executable, "-I", "-S", "-c", _GUARD, str(self._process.pid)]
            self._guard = subprocess.Popen(guard, stdin=pipe, stdout=nowhere, stderr=nowhere, start_new_session=True)
        self._inputs: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._last_errors = b""
        self._is_stopping = False
        self._error_reader = _started(self._read_errors, self._process.stderr, log)
        self._threads = [
            self._error_reader,
            _started(self._read_lines, self._process.stdout, outputs),
            _started(self._write, self._process.stdin),
        ]

    def send(self, data: bytes) -> None:
        self._inputs.put(data)

    def end_input(self) -> None:
        self._is_stopping = True
        self._inputs.put(None)

    def stop(self, *, gently: bool) -> None:
        """End the process and all that it started. `gently` gives it a moment to finish by itself."""
        self.end_input()
        try:
            if gently:
                self._wait()
        finally:
            if self._guard:
                with contextlib.suppress(OSError):
                    os.killpg(self._process.pid, signal.SIGKILL)
                self._guard.kill()
                self._guard.communicate()
            self._process.kill()
            self._process.wait()
        for thread in self._threads:
            thread.join(_GRACE_SECONDS)

    def has_exited(self) -> bool:
        return self._process.poll() is not None

    def fate(self) -> str:
        """Why its output ended, in words that follow "the agent"."""
        code = self._wait()
        if code is None:
            return "closed its output"
        self._error_reader.join(_GRACE_SECONDS / 4)
        return f"exited with code {code}" if code >= 0 else f"was killed by signal {-code}"

    def last_words(self) -> str:
        """The end of its standard error, ready to follow a message."""
        lines = [printable(line).strip()[:200] for line in self._last_errors.decode(errors="replace").splitlines()]
        shown = [line for line in lines if line and not line.startswith("Traceback")][-6:]
        return "\n    ".join(["\n  its standard error ended with:", *shown]) if shown else ""

    def _wait(self) -> int | None:
        try:
            return self._process.wait(_GRACE_SECONDS)
        except subprocess.TimeoutExpired:
            return None

    def _write(self, stream: IO[bytes]) -> None:
        # A child that has gone is reported when its output ends.
        with contextlib.suppress(OSError), stream:
            while (data := self._inputs.get()) is not None:
                stream.write(data)
                stream.flush()

    def _read_lines(self, stream: IO[bytes], outputs: "queue.SimpleQueue[Output]") -> None:
        rest = b""
        with stream:
            while len(rest) <= LONGEST_LINE and (chunk := cast(BufferedReader, stream).read1(_CHUNK)):
                *lines, rest = (rest + chunk).split(b"\n")
                if any(map(bytes.strip, lines)) and not self._is_stopping:
                    outputs.put((self, lines))
        outputs.put((self, [rest]))
        outputs.put((self, None))

    def _read_errors(self, stream: IO[bytes], log: Callable[[str], None]) -> None:
        size = 0
        with stream:
            while chunk := cast(BufferedReader, stream).read1(_CHUNK):
                self._last_errors = (self._last_errors + chunk)[-_KEPT_ERRORS:]
                if size < _MOST_LOGGED:
                    log(chunk.decode(errors="replace"))
                size += len(chunk)


def _started(work: Callable[..., None], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=work, args=arguments, daemon=True)
    thread.start()
    return thread
