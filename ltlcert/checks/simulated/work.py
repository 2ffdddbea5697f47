"""The checks of goal files when there is a simulator. `check agent` runs in that, and any other check on the model."""

import contextlib
import dataclasses
import itertools
from collections.abc import Callable, Generator, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from ltlcert.audit.asking.opening import AgentLike
from ltlcert.audit.behaviour.episodes.world import World
from ltlcert.audit.certificate.folder import recorder_in
from ltlcert.base.errors import InputError, Place, warn
from ltlcert.base.options import DEFAULT_TIMEOUT, Reuse
from ltlcert.checks.check import Check, Job
from ltlcert.checks.checker import Checker, Done, ReadFile, blamed_on, validate
from ltlcert.checks.constants import combination_text
from ltlcert.checks.kinds.agent import AgentCheck
from ltlcert.checks.outcome import CheckResult, ModelSize
from ltlcert.checks.reading import open_files, read_check, refuse_unknown_constants
from ltlcert.checks.simulated.evaluation import Evaluator, refuse_other_rewards
from ltlcert.checks.simulated.journal import open_episode_journal
from ltlcert.checks.simulated.sharing import Sharing
from ltlcert.checks.sweeps.ranges import Combination, Sweep, shown
from ltlcert.checks.work import Request, Work
from ltlcert.formats.logs.details import TERMINAL
from ltlcert.formats.models import ReaderOptions
from ltlcert.logic.goals.clauses import Clauses
from ltlcert.logic.goals.goal_file import GoalSource
from ltlcert.logic.goals.statements import Statement
from ltlcert.logic.goals.without_model import NO_MODEL, read_open_goal_file

_KIND = "agent"


class _Task(NamedTuple):
    """A statement for one combination of constants. It has a `file` if it is checked on the model."""

    number: int
    statement: Statement[Check[Any]]
    combination: Combination
    file: ReadFile | None


class SimulatedRun(Work):
    """All the files are read at once, for every combination. Call `seat` before it is run."""

    def __init__(self, request: Request, world: World, on_model: Callable[[ModelSize], None]) -> None:
        self._request, self.world, self._on_model = request, world, on_model
        self._tasks: list[_Task] = []
        self.files: list[ReadFile] = []
        settable = []
        sources = open_files(request.files, request.model, request.only, request.texts)
        options = _shared_options(sources, request.sweep, world.given)
        if options:
            self.world = world.with_defaults(options)
            settable.append(frozenset(options))
        for file, source in itertools.zip_longest(request.files, sources):
            if not isinstance(source, GoalSource):
                hint = "write `check agent …` in a goal file"
                raise InputError("properties need a model, and cannot be checked in a simulator", hint=hint)
            try:
                settable.append(self._read(file, source))
            except InputError as error:
                if world.labels is None and error.hint == f'expected "{TERMINAL}"':
                    error.hint = "a simulator's labels come from a function: give --labels file.py:name"
                raise
        refuse_unknown_constants(request.sweep.values, settable)
        self.statements = [task.statement for task in self._tasks]
        self.model_paths = [file.model_path for file in self.files]
        self.asks_on_model = any(task.file and task.statement.check.needs_agent for task in self._tasks)
        if request.model is not None and not self.files:
            warn("the model was not used, since every check runs in the simulator")

    def _read(self, file: Any, source: GoalSource) -> frozenset[str]:
        """Add the file's tasks, and return the names that --set may give."""
        sweep, outline, known = self._request.sweep, source.outline(), self.world.survey.vocabulary
        if not any(statement.kind == _KIND for statement in outline):
            hint = "add a line such as: check agent Eventually [goal] >= 0.5"
            raise InputError("--simulator is for `check agent`, and this file has none", Place(source.path), hint)
        on_model, settable = None, frozenset(source.constants)
        if other := next((statement for statement in outline if statement.kind != _KIND), None):
            if sweep.swept:
                message = f"a sweep in a simulator runs only `check agent`, and this is `check {other.kind}`"
                raise InputError(message, other.place, "put it in a file of its own")
            read = source.read(_unless_agent, sweep.first(), self._request.options.max_states)
            kept = tuple([statement for statement in read.statements if statement.kind != _KIND])
            self.files.append(on_model := dataclasses.replace(read, statements=kept))
            # Its goals may use labels that only the model has.
            known, settable = known._replace(labels=None), read.settable
        readings = [
            (combination, read_open_goal_file(file, _if_agent, constants=combination, known=known).statements)
            for combination in sweep.combinations()
        ]
        others, before = iter(on_model.statements if on_model else ()), self._tasks[-1].number if self._tasks else 0
        for index, written in enumerate(outline):
            if written.kind == _KIND:
                self._tasks += [_Task(before + index + 1, listed[index], given, None) for given, listed in readings]
            else:
                self._tasks.append(_Task(before + index + 1, next(others), sweep.first(), on_model))
        return settable

    def validate(self) -> None:
        for task in self._tasks:
            if task.file:
                validate(task.file, task.statement)
            elif isinstance(task.statement.check, AgentCheck):
                with blamed_on(task.statement.place):
                    refuse_other_rewards(task.statement.check)

    def seat(
        self, agent: AgentLike | None, briefing: str | None, jobs: int, scheduler: str | None, timeout: float
    ) -> None:
        assert agent is not None
        sharing = Sharing(jobs, scheduler, timeout)
        self._evaluator = Evaluator(self.world, agent, self._request.options, sharing, briefing)

    @contextlib.contextmanager
    def journaled(self, folder: Path, reuse: Reuse) -> Iterator[None]:
        agents = self._evaluator.agents
        with open_episode_journal(folder, reuse, is_chat=agents.is_chat) as journal:
            self._evaluator.journal, agents.recorder = journal, recorder_in(folder)
            yield

    def titles(self) -> list[str]:
        swept = self._request.sweep.swept
        return [
            task.statement.text + f" with {combination_text(shown(task.combination), swept)}" * bool(swept)
            for task in self._tasks
        ]

    def run(
        self, checker: Checker, jobs: int = 1, scheduler: str | None = None, timeout: float = DEFAULT_TIMEOUT
    ) -> Generator[Done, None, None]:
        swept = self._request.sweep.swept
        for read in self.files:
            self._on_model(ModelSize.of(read))
        for number, statement, combination, file in self._tasks:
            done = checker.run(file, statement, is_alone=False) if file else self._simulated(statement)
            checker.usage.update(usage := self._evaluator.agents.usage)
            usage.clear()
            place: dict[str, Any] = {"swept": swept, "number": number} if swept else {}
            yield done._replace(result=dataclasses.replace(done.result, constants=shown(combination) or None, **place))

    def _simulated(self, statement: Statement[Any]) -> Done:
        place, check = statement.place, statement.check
        with blamed_on(place):
            results = self._evaluator.run(check)
        check.advise(results, Job(NO_MODEL, self._request.options, self._evaluator.agents.stand_in()), place)
        if statement.is_rounded:
            results = [dataclasses.replace(result, rounded=True) for result in results]
        result = CheckResult(
            file=place.file, line=place.line or 1, kind=_KIND, text=statement.text, results=tuple(results)
        )
        return Done(result, model_name=f"the simulator {self.world.name}", has_asked=True)


def _shared_options(sources: Iterable[object], sweep: Sweep, environment: object) -> ReaderOptions:
    """A file that says `model "gym:Taxi-v4" with is_rainy = true` means the rain in that simulator too."""
    if not isinstance(environment, str):
        return {}
    files = (source for source in sources if isinstance(source, GoalSource))
    first, *others = [file.options_for(environment, given) for file in files for given in sweep.combinations()] or [{}]
    if any(other != first for other in others):
        message = f"one run has one simulator, and the files or the values of --set give {environment} other options"
        raise InputError(message, hint="run them one at a time")
    return first


def _if_agent(clauses: Clauses) -> Any:
    return read_check(clauses) if clauses.rule.kind == _KIND else None


def _unless_agent(clauses: Clauses) -> Any:
    return None if clauses.rule.kind == _KIND else read_check(clauses)
