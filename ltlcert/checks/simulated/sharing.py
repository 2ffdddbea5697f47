"""Play the batches of a series here, in the processes of --jobs, or on a cluster. They come back in their order."""

import collections
import contextlib
import functools
import itertools
import pickle
import sys
import threading
from collections.abc import Generator, Iterator, Sequence
from concurrent import futures
from typing import Any, NamedTuple

from ltlcert.audit.behaviour.episodes.episode import Batch
from ltlcert.audit.behaviour.episodes.generators import is_repeated
from ltlcert.audit.behaviour.episodes.series import Play, Series
from ltlcert.base import progress
from ltlcert.base.errors import InputError, LtlcertError, warn
from ltlcert.base.options import DEFAULT_TIMEOUT
from ltlcert.base.recursion import room_to_recurse

# The user's code draws from global generators, so the threads of a cluster's worker take turns.
_ONE_AT_A_TIME = threading.Lock()


class Sharing(NamedTuple):
    jobs: int = 1
    scheduler: str | None = None
    timeout: float = DEFAULT_TIMEOUT


def played(
    series: Series, batches: Sequence[range], sharing: Sharing, kept: Sequence[Batch]
) -> Generator[Batch, None, None]:
    """The first batches may have been `kept` by an earlier run.

    A generator that the seed does not reach would repeat its draws in each process, and in each run. So before either
    is relied on, the first batch is played twice.
    """
    if kept and series.player.has_own_copies:
        # Its answers may cost money.
        yield from kept
        with series.opened() as play:
            yield from map(play, batches[len(kept) :])
        return
    with series.opened() as play:
        first = play(batches[0])
        repeats = functools.cache(lambda: is_repeated(lambda: play(batches[0]).outline(), first.outline()))
        # If neither holds, the draws are new in each run, and the old episodes are as good as any.
        if kept and (first.outline() == kept[0].outline()) != repeats():
            cause = "the agent or the environment has changed" if repeats() else "their draws would come again"
            warn(f"the journal's episodes are played anew, since {cause}")
            kept = ()
        yield from kept or [first]
        if not (rest := batches[len(kept) or 1 :]):
            return
        is_shared = sharing.scheduler is not None or sharing.jobs > 1
        if is_shared and not (repeats() and series.world.copies.are_alike):
            hint = "let the environment draw only from its np_random, and the agent return its distribution"
            warn(f"the seed does not fix the episodes, so they are all played in this process; {hint}")
            is_shared = False
        if not is_shared:
            yield from map(play, rest)
            return
    yield from (_in_processes if sharing.scheduler is None else _on_cluster)(series, rest, sharing)


class _Worker:
    """In a process of its own, it keeps its environments until that is killed."""

    def __init__(self, series: Series) -> None:
        self._series, self._stack = series, contextlib.ExitStack()
        self._play: Play | None = None

    def answer(self, numbers: range) -> bytes:
        """The pickled batch, or the error that cut it short."""
        try:
            with room_to_recurse, progress.listening(lambda *_: None):
                if self._play is None:
                    # Torch's threads do not survive a fork, and it would wait for them.
                    getattr(sys.modules.get("torch"), "set_num_threads", int)(1)
                    self._play = self._stack.enter_context(self._series.opened())
                return pickle.dumps(self._play(numbers))
        except LtlcertError as error:
            return pickle.dumps(error)


def _in_processes(series: Series, batches: Sequence[range], sharing: Sharing) -> Iterator[Batch]:
    from ltlcert.checks.sweeps.processes import started

    worker: Any = _Worker(series)
    waiting: Iterator[Any] = iter(batches)
    with started(worker, min(sharing.jobs, len(batches))) as workers:
        running = dict(zip(workers.present(), waiting, strict=False))
        for number, numbers in running.items():
            workers.send(number, numbers)
        answers: dict[range, bytes | LtlcertError] = {}
        for numbers in batches:
            while numbers not in answers:
                for number, answer in workers.receive():
                    answers[running.pop(number)] = answer
                    if isinstance(answer, bytes) and (following := next(waiting, None)):
                        running[number] = following
                        workers.send(number, following)
            yield _received(answers.pop(numbers))


class _Resident:
    """A series on a worker of a cluster. The user's files are loaded once, and the environments made for each batch."""

    def __init__(self, pickled: bytes) -> None:
        self._pickled = pickled
        self._series: Series | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return _Resident, (self._pickled,)

    def answer(self, start: int, stop: int) -> bytes:
        try:
            with _ONE_AT_A_TIME, room_to_recurse:
                self._series = series = self._series or pickle.loads(self._pickled)
                with series.opened() as play:
                    return pickle.dumps(play(range(start, stop)))
        except LtlcertError as error:
            return pickle.dumps(error)


def _on_cluster(series: Series, batches: Sequence[range], sharing: Sharing) -> Iterator[Batch]:
    from ltlcert.base.cluster import POLL_SECONDS, Cluster

    assert sharing.scheduler is not None
    with contextlib.closing(Cluster(sharing.scheduler, sharing.timeout, LtlcertError)) as cluster:
        from distributed.protocol.pickle import dumps

        try:
            pickled = dumps(series)
        except Exception as error:
            raise InputError(f"this agent or environment cannot be sent to a cluster: {error}") from None
        resident, executor = cluster.resident(_Resident, pickled), cluster.client.get_executor(pure=False)
        sent = (executor.submit(_Resident.answer, resident, numbers.start, numbers.stop) for numbers in batches)
        running: collections.deque[futures.Future[bytes]] = collections.deque()
        while True:
            running.extend(itertools.islice(sent, max(0, 2 * len(cluster.threads()) - len(running))))
            if not running:
                return
            if futures.wait([running[0]], POLL_SECONDS).done:
                yield _received(cluster.result(running.popleft()))


def _received(answer: bytes | LtlcertError) -> Batch:
    found = pickle.loads(answer) if isinstance(answer, bytes) else answer
    if isinstance(found, LtlcertError):
        raise found
    return found
