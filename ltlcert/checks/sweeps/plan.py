"""The order of a sweep, which is known before any model is built.

The files come in their order. The combinations that share a model are a batch. In a batch, the first check is run for
all of them, and then the next. With N=1:2 a constant of the model, K=1:2 another, and two checks A and B, the order is

    N=1: A(K=1) A(K=2) B(K=1) B(K=2)        N=2: A(K=1) A(K=2) B(K=1) B(K=2)
"""

from collections.abc import Hashable, Iterator, Sequence
from typing import Any, NamedTuple

from ltlcert.checks.constants import combination_text
from ltlcert.checks.reading import Picked, open_files, refuse_unknown_constants
from ltlcert.checks.sweeps.files import SweptFile, SweptGoals, SweptProperties
from ltlcert.checks.sweeps.ranges import Combination, shown
from ltlcert.checks.work import Request
from ltlcert.logic.goals.statements import Statement


class Batch(NamedTuple):
    """`checks_before` counts the statements of the files before this one."""

    file: SweptFile
    checks_before: int
    combinations: Sequence[Combination]

    @property
    def size(self) -> int:
        return len(self.file.outline) * len(self.combinations)


class Task(NamedTuple):
    """One check for one combination, by its place in the plan. Tasks sort in the order of their results."""

    batch: int
    statement: int
    combination: int

    @property
    def opens_batch(self) -> bool:
        return self.statement == self.combination == 0


class Plan:
    def __init__(self, request: Request) -> None:
        self.request, sweep = request, request.sweep
        self.files = [
            SweptProperties(file, sweep) if isinstance(file, Picked) else SweptGoals(file, sweep, request.agent)
            for file in open_files(request.files, request.model, request.only, request.texts, request.agent)
        ]
        refuse_unknown_constants(sweep.values, [file.settable for file in self.files])
        self.batches: list[Batch] = []
        checks_before = 0
        for file in self.files:
            file.refuse_wrong_types(sweep)
            by_model: dict[Hashable, list[Combination]] = {}
            for combination in sweep.combinations() if file.outline else ():
                by_model.setdefault(file.model_key(combination), []).append(combination)
            self.batches += (Batch(file, checks_before, combinations) for combinations in by_model.values())
            checks_before += len(file.outline)
        self.size = sum(batch.size for batch in self.batches)

    def tasks(self) -> Iterator[Task]:
        return (task for number in range(len(self.batches)) for task in self.tasks_of(number))

    def tasks_of(self, number: int) -> Iterator[Task]:
        batch = self.batches[number]
        return (Task(number, *divmod(place, len(batch.combinations))) for place in range(batch.size))

    def statement(self, task: Task) -> Statement[Any]:
        return self.batches[task.batch].file.outline[task.statement]

    def combination(self, task: Task) -> Combination:
        return self.batches[task.batch].combinations[task.combination]

    def combination_text(self, task: Task) -> str:
        return combination_text(shown(self.combination(task)), self.request.sweep.swept)
