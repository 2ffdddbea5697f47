"""The workers of `--jobs`: processes of this machine.

The library's pools cannot stop a worker in the middle of a task, nor send a task to the one that has its model.
"""

import contextlib
import multiprocessing
import multiprocessing.connection
import os
import signal
import sys
from collections.abc import Iterator
from typing import Any

from ltlcert.base.errors import LtlcertError
from ltlcert.base.orphans import die_with
from ltlcert.checks.sweeps.parallel import Answer
from ltlcert.checks.sweeps.plan import Task
from ltlcert.checks.sweeps.worker import Worker

_POLL_SECONDS = 0.5


class Processes:
    def __init__(self) -> None:
        self.processes: list[Any] = []
        self.pipes: list[Any] = []
        self._busy: set[int] = set()

    def present(self) -> range:
        return range(len(self.processes))

    def send(self, worker: int, task: Task) -> None:
        self._busy.add(worker)
        # That it has died shows when its answer is read.
        with contextlib.suppress(OSError):
            self.pipes[worker].send(task)

    def receive(self) -> list[tuple[int, Answer]]:
        ready = multiprocessing.connection.wait([self.pipes[worker] for worker in self._busy], _POLL_SECONDS)
        workers = sorted(map(self.pipes.index, ready))
        self._busy.difference_update(workers)
        return [(worker, self._answer(worker)) for worker in workers]

    def _answer(self, worker: int) -> Answer:
        try:
            return self.pipes[worker].recv_bytes()
        except (EOFError, OSError):
            self.processes[worker].join(_POLL_SECONDS)
            code = self.processes[worker].exitcode or 0
            how = f"was killed by signal {-code}" if code < 0 else f"ended with the code {code}"
            return LtlcertError(f"a worker {how}", hint="it may have run out of memory, so try fewer --jobs")


@contextlib.contextmanager
def started(worker: Worker, count: int) -> Iterator[Processes]:
    """That many copies of the worker, which are killed when the block ends."""
    # A fork starts at once, and does not run the caller's script again.
    context: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
    workers = Processes()
    try:
        for _ in range(count):
            ours, theirs = context.Pipe()
            workers.pipes.append(ours)
            with theirs:
                process = context.Process(target=_serve, args=(theirs, worker, os.getpid()))
                process.start()
            workers.processes.append(process)
        yield workers
    finally:
        for process in workers.processes:
            process.kill()
        for process in workers.processes:
            process.join()
        for pipe in workers.pipes:
            pipe.close()


def _serve(pipe: Any, worker: Worker, parent: int) -> None:
    # Ctrl-C is for the parent, which then stops its workers.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    die_with(parent)
    with contextlib.suppress(EOFError, OSError, MemoryError):
        while True:
            pipe.send_bytes(worker.answer(pipe.recv()))
