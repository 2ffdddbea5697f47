"""What a worker does with a task, in a process of this machine or on a cluster."""

import contextlib
import contextvars
import functools
import pickle
import threading
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

from ltlcert.base.errors import LtlcertError, diverting_warnings, warn
from ltlcert.base.recursion import room_to_recurse
from ltlcert.checks.checker import Checker, Done
from ltlcert.checks.folder import is_kept
from ltlcert.checks.outcome import ModelSize
from ltlcert.checks.sweeps.plan import Plan, Task
from ltlcert.checks.sweeps.runner import Runner, with_finders
from ltlcert.checks.work import Request


class Reply(NamedTuple):
    """The `notes` are the warnings and the models built before the task ended, in their order."""

    notes: list[str | ModelSize]
    outcome: Done | Exception


class Worker:
    """It makes the plan anew from the request, unless a fork has brought that along. `pool` has the certificates."""

    def __init__(self, request: Request, pool: Sequence[Any], plan: Plan | None = None) -> None:
        self._request, self._pool, self._plan, self._lock = request, pool, plan, threading.Lock()
        self._runner: Runner | None = None
        self._batch = -1
        self._build_notes: list[str | ModelSize] = []
        # The earliest task with whose reply each model went.
        self._sent: dict[Hashable, Task] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Worker, (self._request, self._pool)

    def answer(self, task: Task) -> bytes:
        """The pickled `Reply`. The new context has nobody who listens to progress."""
        with self._lock, room_to_recurse:
            return pickle.dumps(contextvars.Context().run(self._reply, task))

    def surroundings(self) -> contextlib.AbstractContextManager[object]:
        return contextlib.nullcontext()

    def _reply(self, task: Task) -> Reply:
        notes: list[str | ModelSize] = []
        try:
            with self.surroundings(), diverting_warnings(notes.append):
                if self._runner is None:
                    checker = Checker(self._request.options, self._request.with_policy, self._pool)
                    self._runner = Runner(self._plan or Plan(self._request), checker)
                    notes.clear()
                if task.batch != self._batch:
                    self._runner.prepare(task.batch, notes.append)
                    self._batch, self._build_notes = task.batch, notes.copy()
                # Several workers may build one model, and the one with the first task speaks for all.
                notes[:] = self._build_notes if task.opens_batch else []
                return Reply(notes, self._portable(self._runner.run(task), task))
        except (LtlcertError, MemoryError, ImportError, OSError) as error:
            return Reply(notes, error)
        except Exception as error:
            import traceback

            where = traceback.extract_tb(error.__traceback__)[-1]
            return Reply(notes, RuntimeError(f"{type(error).__name__} at {where.filename}:{where.lineno}: {error}"))

    def _portable(self, done: Done, task: Task) -> Done:
        """Without closures, and with the model only if the folder lacks it."""
        model, key = done.model, done.model_key
        self._sent[key] = min(task, self._sent.get(key, task))
        is_wanted = self._request.with_policy and model and is_kept(model) and self._sent[key] == task
        policy = done.policy and _worked_out(done.policy)
        return with_finders(done, lambda _: True)._replace(model=model if is_wanted else None, policy=policy)


def _worked_out(find: Callable[[], Any]) -> Callable[[], Any]:
    """A call that can be pickled, and that warns, fails and returns as `find` does."""
    warnings: list[str] = []
    with diverting_warnings(warnings.append):
        try:
            found = find()
        except LtlcertError as error:
            found = error
    return functools.partial(_replayed, warnings, found)


def _replayed(warnings: list[str], found: Any) -> Any:
    for message in warnings:
        warn(message)
    if isinstance(found, LtlcertError):
        raise found
    return found
