"""One child process that reads and writes lines, and that never outlives its parent."""

import contextlib
import os
import queue
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from typing import IO, Any

from ltlcert.agents.agent import Request
from ltlcert.base.errors import AgentError, printable

POLL_SECONDS = 0.25

_LONGEST_LINE = 10_000_000
_CHUNK = 1 << 16
_KEPT_ERRORS = 2000
_MOST_LOGGED = 10_000_000
_GRACE_SECONDS = 2.0
# The guard's input closes when the parent ends in any way, a kill included.
_GUARD = "import os, sys\nsys.stdin.read()\ntry: os.killpg(int(sys.argv[1]), 9)\nexcept OSError: pass"

# What children wrote: some whole lines, or None once a child's output has ended.
Outputs = queue.SimpleQueue[tuple["Child", list[bytes] | None]]


class Child:
    """A running program. Threads serve all three pipes, so that neither side can block the other.

    `pending` has the requests that it has yet to answer, by their ids, each with the key of its question.
    """

    def __init__(
        self, command: Sequence[str], folder: str | None, outputs: Outputs, log: Callable[[str], None]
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
        self._is_stopping = self._was_seen_dead = False
        self.pending: dict[int, tuple[Any, Request]] = {}
        self.silent_since = 0.0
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

    def check_silence(self, timeout: float) -> None:
        """Raise AgentError if it owes a reply, and has died or has been silent for too long."""
        silence = time.monotonic() - self.silent_since if self.pending else 0
        # A process that it started may hold its output open after it has died.
        if silence > POLL_SECONDS and self._process.poll() is not None:
            if self._was_seen_dead:
                raise self.death()
            self._was_seen_dead = True
        elif silence > timeout:
            advice = "raise --timeout if it is slow, and make sure that it flushes each line"
            raise AgentError(f"the agent timed out: no reply in {timeout:g} s; {advice}{self._last_words()}")

    def death(self) -> AgentError:
        """The error that says why its output ended."""
        fate = "closed its output"
        if (code := self._wait()) is not None:
            self._error_reader.join(_GRACE_SECONDS / 4)
            fate = f"exited with code {code}" if code >= 0 else f"was killed by signal {-code}"
        return AgentError(f"the agent {fate} before it had answered everything{self._last_words()}")

    def _last_words(self) -> str:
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

    def _read_lines(self, stream: IO[bytes], outputs: Outputs) -> None:
        rest = b""
        with stream:
            while len(rest) <= _LONGEST_LINE and (chunk := os.read(stream.fileno(), _CHUNK)):
                *lines, rest = (rest + chunk).split(b"\n")
                if any(map(bytes.strip, lines)) and not self._is_stopping:
                    outputs.put((self, lines))
        outputs.put((self, [rest]))
        outputs.put((self, None))

    def _read_errors(self, stream: IO[bytes], log: Callable[[str], None]) -> None:
        size = 0
        with stream:
            while chunk := os.read(stream.fileno(), _CHUNK):
                self._last_errors = (self._last_errors + chunk)[-_KEPT_ERRORS:]
                if size < _MOST_LOGGED:
                    log(chunk.decode(errors="replace"))
                size += len(chunk)


def _started(work: Callable[..., None], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=work, args=arguments, daemon=True)
    thread.start()
    return thread
