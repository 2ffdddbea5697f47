"""The workers of `--scheduler`: those of a Dask cluster, which need not see this machine's files.

Each gets a copy of the inputs. It reads them under their old names, so that its messages are those of a serial run.
"""

import contextlib
import os
import pickle
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent import futures
from pathlib import Path
from typing import Any

from ltlcert.base.cluster import POLL_SECONDS, Cluster
from ltlcert.base.errors import InputError, LtlcertError, Place
from ltlcert.checks.sweeps.parallel import Answer
from ltlcert.checks.sweeps.plan import Plan, Task
from ltlcert.checks.sweeps.worker import Worker
from ltlcert.formats.explicit.companions import files_of
from ltlcert.storage.files import standing_in


class _RemoteWorker(Worker):
    """Its folder is removed when the cluster forgets it."""

    def __init__(self, request: bytes, contents: Mapping[str, bytes]) -> None:
        super().__init__(*pickle.loads(request))
        self._sent_as = request, contents
        self._folder = tempfile.TemporaryDirectory(prefix="ltlcert-")
        self._copies = {name: Path(self._folder.name, str(number)) for number, name in enumerate(contents)}
        for name, content in contents.items():
            self._copies[name].write_bytes(content)

    def __reduce__(self) -> tuple[Any, ...]:
        return _RemoteWorker, self._sent_as

    def surroundings(self) -> contextlib.AbstractContextManager[object]:
        return standing_in(self._copies, Path(self._folder.name, "missing"))


class ClusterWorkers:
    """A process of the cluster is one worker, however many threads it has. Those that join later are used too."""

    def __init__(self, cluster: Cluster, request: bytes, contents: Mapping[str, bytes]) -> None:
        self._cluster, self._counted = cluster, -POLL_SECONDS
        self._addresses: list[str] = []
        self._present: list[int] = []
        self._running: dict[futures.Future[bytes], int] = {}
        self._remote = cluster.resident(_RemoteWorker, request, contents)

    def present(self) -> list[int]:
        if time.monotonic() > self._counted + POLL_SECONDS:
            alive = self._cluster.threads().keys()
            self._addresses += sorted(alive - set(self._addresses))
            self._present = [worker for worker, address in enumerate(self._addresses) if address in alive]
            self._counted = time.monotonic()
        return self._present

    def send(self, worker: int, task: Task) -> None:
        # If the worker dies, Dask gives its task to another.
        wish = {"workers": [self._addresses[worker]], "allow_other_workers": True}
        executor = self._cluster.client.get_executor(pure=False, **wish)
        self._running[executor.submit(_answer, self._remote, list(task))] = worker

    def receive(self) -> list[tuple[int, Answer]]:
        done = futures.wait(self._running, POLL_SECONDS, futures.FIRST_COMPLETED).done
        return [(self._running.pop(future), self._answer(future)) for future in done]

    def _answer(self, future: futures.Future[bytes]) -> Answer:
        try:
            return self._cluster.result(future)
        except LtlcertError as error:
            return error


def _answer(worker: Worker, task: list[int]) -> bytes:
    return worker.answer(Task(*task))


@contextlib.contextmanager
def connected(plan: Plan, pool: Sequence[Any], address: str, timeout: float) -> Iterator[ClusterWorkers]:
    contents = {}
    for path in files_of([*plan.request.files, *(file.model_path for file in plan.files)]):
        try:
            # What is missing here is missing there, and the worker says so.
            if os.path.lexists(path):
                contents[os.fspath(path)] = path.read_bytes()
        except OSError as error:
            raise InputError(f"cannot read the file: {error.strerror or error}", Place(os.fspath(path))) from None
    with contextlib.closing(Cluster(address, timeout, LtlcertError)) as cluster:
        yield ClusterWorkers(cluster, pickle.dumps((plan.request, pool)), contents)
