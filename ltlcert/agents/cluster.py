"""An agent whose copies run on the workers of a Dask cluster.

Requests go out in batches, and the answers come back to this process, which keeps the journal. If a worker dies, Dask
gives its batch to another one.
"""

import collections
import itertools
import pickle
import threading
import time
from collections.abc import Iterable, Iterator
from concurrent import futures
from typing import NamedTuple

from ltlcert.agents.agent import Agent, Answer, Key, Request
from ltlcert.agents.letters import Answers
from ltlcert.agents.probe import Probe
from ltlcert.base.cluster import POLL_SECONDS, Cluster
from ltlcert.base.errors import AgentError, InputError, LtlcertError, import_extra
from ltlcert.base.recursion import room_to_recurse

_BATCH_SECONDS = 0.5
_LARGEST_BATCH = 2000


class _BatchResult(NamedTuple):
    """The answers by their place in the batch, what the agent recorded and used, and the error that cut it short."""

    answers: dict[int, Answer]
    records: list[tuple[str, str]]
    usage: collections.Counter[str]
    error: LtlcertError | None
    seconds: float


class _Copies:
    """One copy of the agent for each thread of a worker. They stop when the cluster forgets this object."""

    def __init__(self, pickled: bytes) -> None:
        self._pickled = pickled
        self._agents: dict[int, Agent] = {}

    def __reduce__(self) -> tuple[type["_Copies"], tuple[bytes]]:
        return _Copies, (self._pickled,)

    def __del__(self) -> None:
        for agent in self._agents.values():
            # Not in this thread, which may be the worker's event loop.
            threading.Thread(target=agent.close, daemon=True).start()

    @room_to_recurse
    def answer(self, batch: bytes) -> _BatchResult:
        if threading.get_ident() not in self._agents:
            self._agents[threading.get_ident()] = pickle.loads(self._pickled)
        agent = self._agents[threading.get_ident()]
        answers: dict[int, Answer] = {}
        records: list[tuple[str, str]] = []
        agent.recorder = lambda name, text: records.append((name, text))
        started, failure, used = time.monotonic(), None, agent.usage.copy()
        try:
            answers.update(agent.stream(enumerate(pickle.loads(batch))))
        except LtlcertError as error:
            failure = type(error)(str(error))
        return _BatchResult(answers, records, agent.usage - used, failure, time.monotonic() - started)


class ClusterAgent(Agent):
    """Runs copies of `local`, which must not have been asked yet. Answers known without asking come from `local`."""

    def __init__(self, local: Agent, address: str, timeout: float) -> None:
        import_extra("distributed", "dask", "--scheduler")
        from distributed.protocol.pickle import dumps

        self._local = local
        self.is_fixed, self.is_chat = local.is_fixed, local.is_chat
        self.noise, self.has_wavered = local.noise, local.has_wavered
        self._batch_size = 1
        try:
            pickled = dumps(local)
        except Exception as error:
            raise InputError(f"this agent cannot be sent to a cluster: {error}") from None
        self._cluster = Cluster(address, timeout, AgentError)
        self._copies = self._cluster.resident(_Copies, pickled)

    def identity(self) -> str:
        return self._local.identity()

    def can_answer(self, probe: Probe) -> bool:
        return self._local.can_answer(probe)

    def recorded(self, probe: Probe) -> Answers | None:
        return self._local.recorded(probe)

    def known_answers(self, probe: Probe) -> str | None:
        return self._local.known_answers(probe)

    def stream(self, questions: Iterable[tuple[Key, Request]]) -> Iterator[tuple[Key, Answer]]:
        waiting = iter(questions)
        executor = self._cluster.client.get_executor(pure=False)
        running: dict[futures.Future[_BatchResult], tuple[Key, ...]] = {}
        threads, counted = 0, -POLL_SECONDS
        while True:
            if time.monotonic() > counted + POLL_SECONDS:
                threads, counted = max(1, sum(self._cluster.threads().values())), time.monotonic()
            while len(running) < 2 * threads and (batch := list(itertools.islice(waiting, self._batch_size))):
                keys, requests = zip(*batch, strict=True)
                running[executor.submit(_Copies.answer, self._copies, pickle.dumps(requests))] = keys
            if not running:
                return
            for future in futures.wait(running, POLL_SECONDS, futures.FIRST_COMPLETED).done:
                yield from self._received(future, running.pop(future))

    def close(self) -> None:
        self._cluster.close()

    def _received(self, future: futures.Future[_BatchResult], keys: tuple[Key, ...]) -> Iterator[tuple[Key, Answer]]:
        """The answers of a finished batch. Its time sets the size of the next."""
        result = self._cluster.result(future)
        self.usage.update(result.usage)
        for name, text in result.records:
            if self.recorder:
                self.recorder(name, text)
        yield from ((keys[index], answer) for index, answer in result.answers.items())
        if result.error:
            raise result.error
        fitting = int(len(keys) * _BATCH_SECONDS / max(result.seconds, 1e-3))
        self._batch_size = max(1, min(fitting, 2 * len(keys), _LARGEST_BATCH))
