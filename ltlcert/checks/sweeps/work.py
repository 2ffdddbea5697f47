"""A whole sweep, in this process or in others."""

import contextlib
from collections.abc import Callable, Generator

from ltlcert.base.options import DEFAULT_TIMEOUT
from ltlcert.checks.checker import Checker, Done
from ltlcert.checks.outcome import ModelSize
from ltlcert.checks.sweeps.plan import Plan
from ltlcert.checks.sweeps.runner import in_turn, telling_failures
from ltlcert.checks.work import Request, Work


class SweepRun(Work):
    def __init__(self, request: Request, on_model: Callable[[ModelSize], None]) -> None:
        self._plan, self._on_model = Plan(request), on_model
        self.statements = [statement for file in self._plan.files for statement in file.outline]
        self.model_paths = [file.model_path for file in self._plan.files]

    def validate(self) -> None:
        """The plan has refused all that it can without a model."""

    def titles(self) -> list[str]:
        plan = self._plan
        statements = ((plan.statement(task), task) for task in plan.tasks())
        return [f"{x.name or x.text} with {plan.combination_text(task)}" for x, task in statements]

    def run(
        self, checker: Checker, jobs: int = 1, scheduler: str | None = None, timeout: float = DEFAULT_TIMEOUT
    ) -> Generator[Done, None, None]:
        plan, jobs = self._plan, min(jobs, self._plan.size)
        if scheduler is None and jobs <= 1:
            yield from telling_failures(in_turn(plan, checker, self._on_model))
            return
        from ltlcert.checks.sweeps.parallel import Workers, in_parallel
        from ltlcert.checks.sweeps.worker import Worker

        opening: contextlib.AbstractContextManager[Workers]
        if scheduler is None:
            from ltlcert.checks.sweeps.processes import started

            opening = started(Worker(plan.request, checker.pool, plan), jobs)
        else:
            from ltlcert.checks.sweeps.cluster import connected

            opening = connected(plan, checker.pool, scheduler, timeout)
        with opening as workers:
            yield from telling_failures(in_parallel(plan, workers, self._on_model))
