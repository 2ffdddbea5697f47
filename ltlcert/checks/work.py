"""The checks of one call of `check`: what is known of them beforehand, and their results in order."""

import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from ltlcert.base.errors import InputError
from ltlcert.base.options import DEFAULT_TIMEOUT, Options
from ltlcert.checks.checker import Checker, Done, validate, with_default_checks
from ltlcert.checks.outcome import ModelSize
from ltlcert.checks.reading import read_goal_files
from ltlcert.checks.sweeps.ranges import Sweep, shown
from ltlcert.logic.goals.model_statement import ModelLike
from ltlcert.logic.goals.statements import Statement
from ltlcert.model.model import Model
from ltlcert.storage.files import PathLike

if TYPE_CHECKING:
    from ltlcert.audit.asking.opening import AgentLike


class Request(NamedTuple):
    """All that a process needs to read the checks, and to run any of them."""

    files: Sequence[PathLike]
    model: ModelLike | None
    only: Sequence[str]
    texts: Sequence[str]
    sweep: Sweep
    options: Options
    is_whole: bool
    with_policy: bool
    agent: "AgentLike | None" = None

    def __reduce__(self) -> tuple[type["Request"], tuple[Any, ...]]:
        # No other process asks the agent, and its function may not survive pickling.
        return Request, self[:-1]


class Work(ABC):
    """The `check` of each of the `statements` is a `Check`, or the class of one."""

    statements: Sequence[Statement[Any]]
    model_paths: Sequence[PathLike | None]

    @abstractmethod
    def validate(self) -> None:
        """Refuse what can be refused before any check runs."""

    @abstractmethod
    def titles(self) -> list[str]:
        """A title for each result that `run` will give."""

    @abstractmethod
    def run(
        self, checker: Checker, jobs: int = 1, scheduler: str | None = None, timeout: float = DEFAULT_TIMEOUT
    ) -> Generator[Done, None, None]: ...


def no_checks(path: str) -> InputError:
    hint = "add a line such as: check max Eventually [S = room]"
    return InputError(f"{path} has no check, and no goal without parameters", hint=hint)


class SingleRun(Work):
    """With one value for each constant. All the files are read at once."""

    def __init__(self, request: Request, on_model: Callable[[ModelSize], None]) -> None:
        self._request, self._on_model = request, on_model
        files, model, only, texts, sweep, options, is_whole, _, agent = request
        read = read_goal_files(files, model, sweep.given, options, only, texts=texts, is_whole=is_whole, agent=agent)
        self.files = list(map(with_default_checks, read))
        self.statements = [statement for file in self.files for statement in file.statements]
        self.model_paths = [file.model_path for file in self.files]
        if empty := next((file for file in self.files if not file.statements), None):
            raise no_checks(empty.path)

    def validate(self) -> None:
        for file in self.files:
            for statement in file.statements:
                validate(file, statement)

    def titles(self) -> list[str]:
        return [statement.name or statement.text for statement in self.statements]

    def renumber(self, models: Iterable[Model]) -> None:
        """Read each file again whose model has other numbers here. A property asks no agent, and needs none."""
        for index, (file, model) in enumerate(zip(self.files, models, strict=True)):
            if model is not file.model and any(statement.check.needs_agent for statement in file.statements):
                settings = {name: value for name, value in self._request.sweep.given.items() if name in file.settable}
                (again,) = read_goal_files((file.path,), model, settings, self._request.options)
                self.files[index] = dataclasses.replace(again, model_path=file.model_path, model_name=file.model_name)

    def run(
        self, checker: Checker, jobs: int = 1, scheduler: str | None = None, timeout: float = DEFAULT_TIMEOUT
    ) -> Generator[Done, None, None]:
        constants = shown(self._request.sweep.first()) or None
        for file in self.files:
            self._on_model(ModelSize.of(file))
            for statement in file.statements:
                done = checker.run(file, statement, is_alone=len(file.statements) == 1)
                yield done._replace(result=dataclasses.replace(done.result, constants=constants)) if constants else done
