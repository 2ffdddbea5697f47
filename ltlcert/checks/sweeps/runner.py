"""Run the tasks of a sweep, with the model of one batch in memory."""

import dataclasses
import functools
import gc
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from ltlcert.base import progress
from ltlcert.base.errors import InputError, LtlcertError, warn
from ltlcert.base.recursion import room_to_recurse
from ltlcert.base.results import Result
from ltlcert.checks.check import Check
from ltlcert.checks.checker import Checker, Done, ReadFile, failed, validate
from ltlcert.checks.outcome import ModelSize
from ltlcert.checks.sweeps.files import FAILURES, Read
from ltlcert.checks.sweeps.plan import Plan, Task
from ltlcert.checks.sweeps.ranges import shown
from ltlcert.logic.goals.statements import Statement
from ltlcert.model.model import Model

# The checks of these kinds are plain data, so equal ones have equal results.
_REPEATABLE = ("max", "min", "steps", "reward", "share")
_FINDER = "find_policy"
_MOST_UNCOLLECTED_TRANSITIONS = 200_000


class Runner:
    def __init__(self, plan: Plan, checker: Checker) -> None:
        self._plan, self._checker, self._batch = plan, checker, -1
        self._files: Read = []
        self._uncollected = 0
        self._model_keys: dict[Model, int] = {}
        self._last: tuple[Model, Statement[Check[Any]], Done] | None = None

    def prepare(self, batch: int, on_model: Callable[[ModelSize], None]) -> None:
        """Build the batch's model, unless it is there.

        It is read for all its combinations, whichever of them are run here, so that every process has the same model.
        """
        if batch == self._batch:
            return
        self._free()
        (file, _, combinations), request = self._plan.batches[batch], self._plan.request
        self._files = file.read(
            combinations, request.options.max_states, request.is_whole, lambda read: on_model(ModelSize.of(read))
        )
        for number, read in enumerate(self._files):
            if not isinstance(read, LtlcertError):
                self._model_keys.setdefault(read.model, number)
        self._batch = batch

    def _free(self) -> None:
        """Cycles of references keep models alive, and the collector counts objects, whatever their size."""
        self._uncollected += sum(len(model.target) for model in self._model_keys)
        self._batch, self._files, self._model_keys, self._last = -1, [], {}, None
        if self._uncollected > _MOST_UNCOLLECTED_TRANSITIONS:
            gc.collect()
            self._uncollected = 0

    def run(self, task: Task) -> Done:
        """Run a task of the batch that is prepared."""
        file, plan = self._files[task.combination], self._plan
        if isinstance(file, LtlcertError):
            done = failed(plan.statement(task), file)
        else:
            try:
                done = self._run(file, file.statements[task.statement])
                key = task.batch, self._model_keys[file.model]
                # A failure on a guided model may have been checked again on the whole one.
                done = done._replace(model_key=key if done.model is file.model else (*key, "whole"))
            except FAILURES as error:
                done = failed(plan.statement(task), error)
        result = dataclasses.replace(
            done.result,
            constants=shown(plan.combination(task)),
            swept=plan.request.sweep.swept,
            number=plan.batches[task.batch].checks_before + task.statement + 1,
        )
        return done._replace(result=result)

    def _run(self, file: ReadFile, statement: Statement[Check[Any]]) -> Done:
        """A check that no swept constant changes is solved once."""
        if self._last and statement.kind in _REPEATABLE and self._last[:2] == (file.model, statement):
            return self._last[2]
        self._last = None
        validate(file, statement)
        self._last = file.model, statement, self._checker.run(file, statement, is_alone=True)
        return self._last[2]


def in_turn(plan: Plan, checker: Checker, on_model: Callable[[ModelSize], None]) -> Iterator[Done]:
    """Run the whole plan in this process."""
    runner = Runner(plan, checker)
    for task in progress.track(plan.tasks(), "sweeping", plan.size):
        runner.prepare(task.batch, on_model)
        # No name holds on to the result's model while the next one is built.
        yield runner.run(task) if len(plan.batches) == 1 else with_late_policies(runner.run(task), plan, task)


def with_late_policies(done: Done, plan: Plan, task: Task) -> Done:
    """A result keeps its model alive for the sake of its `policy`. These build it again, if that is asked for."""
    return with_finders(done, lambda index: functools.partial(_found_again, plan, task, index))


def with_finders(done: Done, finder: Callable[[int], object]) -> Done:
    """Each result that has a way to find its policy gets the one that `finder` gives for its index."""

    def changed(index: int, result: Result) -> Result:
        changes: dict[str, Any] = {_FINDER: finder(index)}
        return dataclasses.replace(result, **changes) if getattr(result, _FINDER, None) else result

    results = tuple([changed(*numbered) for numbered in enumerate(done.result.results)])
    return done._replace(result=dataclasses.replace(done.result, results=results))


@room_to_recurse
def _found_again(plan: Plan, task: Task, index: int) -> Any:
    runner = Runner(plan, Checker(plan.request.options))
    runner.prepare(task.batch, lambda _: None)
    if (done := runner.run(task)).failure:
        raise done.failure
    return getattr(done.result.results[index], _FINDER)()


def telling_failures(checks: Iterable[Done]) -> Iterator[Done]:
    """Warn of each combination that fails. One error that all of them have is no combination's, and is raised."""
    held: list[Done] | None = []
    told: set[str] = set()

    def tell(done: Done) -> None:
        """An error's excerpt is shown once."""
        lines = {f"with {done.result.combination}: {done.result.results[0].reason}", str(done.failure)}
        if done.failure and not lines <= told:
            cause = done.result.results[0].reason if str(done.failure) in told else done.failure
            warn(f"with {done.result.combination}: {cause}")
            told.update(lines)

    for done in checks:
        if held is not None and isinstance(done.failure, InputError) and (not held or str(done.failure) in told):
            # The first is told at once, since the others may take long.
            if not held:
                tell(done)
            held.append(done)
            continue
        waiting, held = [*(held or ()), done][::-1], None
        # Nothing here may keep a model alive while the next is built.
        del done
        while waiting:
            tell(waiting[-1])
            yield waiting.pop()
    if held and held[0].failure:
        raise held[0].failure
