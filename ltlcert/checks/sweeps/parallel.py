"""Share the tasks of a sweep among workers, and give their results in the order of a serial run.

A worker stays with its batch, whose model it has. Then it takes a batch that nobody has begun, and if there is none,
it helps with the earliest that is unfinished.
"""

import collections
import pickle
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Protocol

from ltlcert.base import progress
from ltlcert.base.errors import LtlcertError, warn
from ltlcert.checks.checker import Done
from ltlcert.checks.outcome import ModelSize
from ltlcert.checks.sweeps.plan import Plan, Task
from ltlcert.checks.sweeps.runner import with_late_policies

# A worker's pickled reply, or why it will never give one.
Answer = bytes | LtlcertError


class Workers(Protocol):
    """They are numbered from 0, and each has one task at a time."""

    def present(self) -> Sequence[int]: ...

    def send(self, worker: int, task: Task) -> None: ...

    def receive(self) -> list[tuple[int, Answer]]:
        """The answers that have come. It waits for one, but not for long."""


class _Queues:
    """The tasks that no worker has been given."""

    def __init__(self, plan: Plan) -> None:
        self._plan, self._unbegun = plan, iter(range(len(plan.batches)))
        self._begun: dict[int, collections.deque[Task]] = {}

    def take(self, batch: int | None, held: Collection[int | None]) -> Task | None:
        """The next task for a worker that has the model of this batch. `held` are the batches of all the workers."""
        if batch not in self._begun and (batch := next(self._unbegun, None)) is not None:
            self._begun[batch] = collections.deque(self._plan.tasks_of(batch))
        if batch is None:
            # The checks of a lone combination share what they have solved, so they stay with one worker.
            shared = (x for x in self._begun if x not in held or len(self._plan.batches[x].combinations) > 1)
            if (batch := next(shared, None)) is None:
                return None
        task = self._begun[batch].popleft()
        if not self._begun[batch]:
            del self._begun[batch]
        return task


def in_parallel(plan: Plan, workers: Workers, on_model: Callable[[ModelSize], None]) -> Iterator[Done]:
    queues = _Queues(plan)
    running: dict[int, Task] = {}
    batches: dict[int, int] = {}
    answers: dict[Task, Answer] = {}
    # The run ends at the first task that is lost, so only those before it are still worth running.
    lost: dict[int, Task] = {}

    def hand_out() -> None:
        for worker in (present := workers.present()):
            if worker in running or worker in lost:
                continue
            task = queues.take(batches.get(worker), set(map(batches.get, present)))
            if task and all(task < other for other in lost.values()):
                running[worker], batches[worker] = task, task.batch
                workers.send(worker, task)

    hand_out()
    for count, task in enumerate(plan.tasks()):
        while task not in answers:
            for worker, answer in workers.receive():
                if isinstance(answer, LtlcertError):
                    lost[worker] = running[worker]
                answers[running.pop(worker)] = answer
            hand_out()
            progress.report("sweeping", count + len(answers), plan.size)
        yield _received(answers.pop(task), plan, task, on_model)


def _received(answer: Answer, plan: Plan, task: Task, on_model: Callable[[ModelSize], None]) -> Done:
    if isinstance(answer, LtlcertError):
        raise answer.at(plan.statement(task).place, f"with {plan.combination_text(task)}")
    notes, outcome = pickle.loads(answer)
    for note in notes:
        if isinstance(note, str):
            warn(note)
        else:
            on_model(note)
    if isinstance(outcome, Exception):
        raise outcome
    return with_late_policies(outcome, plan, task)
