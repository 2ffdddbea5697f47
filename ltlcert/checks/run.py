"""Run the checks of goal files."""

import collections
import contextlib
import dataclasses
import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ltlcert.base.arguments import checked
from ltlcert.base.errors import InputError, LtlcertError, Place, warn
from ltlcert.base.numbers import NumberLike
from ltlcert.base.options import DEFAULT_TIMEOUT, Options, Reuse
from ltlcert.base.results import Result
from ltlcert.checks.check import Check, Findings, Job
from ltlcert.checks.kinds.optimum import MaxCheck
from ltlcert.checks.outcome import CheckResult, Outcome
from ltlcert.checks.reading import read_goal_files
from ltlcert.logic.goals.conditions import with_rounding
from ltlcert.logic.goals.model_statement import ModelLike
from ltlcert.logic.goals.statements import GoalFile, Statement
from ltlcert.model.model import Model
from ltlcert.storage.files import PathLike

if TYPE_CHECKING:
    from ltlcert.audit.asking.opening import AgentLike
    from ltlcert.audit.certificate.certificate import Certificate
    from ltlcert.checks.certificates import CertificateLike
    from ltlcert.checks.journal import JournaledAgent

_GoalFile = GoalFile[Check[Any]]


@checked
def check(
    *files: PathLike,
    model: ModelLike | None = None,
    properties: str | Sequence[str] = (),
    constants: Mapping[str, NumberLike] | None = None,
    only: str | Sequence[str] = (),
    agent: "AgentLike | None" = None,
    certificates: "CertificateLike | Sequence[CertificateLike]" = (),
    timeout: float = DEFAULT_TIMEOUT,
    briefing: str | None = None,
    jobs: int = 1,
    options: Options | None = None,
    out: PathLike | None = None,
    fresh: bool = False,
    resume: bool = False,
    repeatable: bool = False,
    on_result: Callable[[CheckResult], None] | None = None,
) -> Outcome:
    """Run every check in the goal and property files, as `ltlcert check` does.

    All files are read before any check runs. `on_result` gets each check as it ends, so an error in a later one
    loses nothing.
    """
    options, reuse = (options or Options()).declaring(repeatable), Reuse.of(resume, fresh, out)
    picked = [only] if isinstance(only, str) else list(map(str, only))
    # What is kept must fit the model as everything else loads it.
    texts = [properties] if isinstance(properties, str) else list(properties)
    goal_files = read_goal_files(files, model, constants or {}, options, picked, texts=texts, is_whole=out is not None)
    pool = _pool(certificates, goal_files)
    goal_files = [_validated(_with_default_checks(file), agent is not None, bool(pool)) for file in goal_files]
    statements = [statement for file in goal_files for statement in file.statements]
    if agent is not None and not any(_asks(statement.check, bool(pool)) for statement in statements):
        hint = "`check bounded` judges an agent's whole policy"
        warn(f"no check asks an agent, so the agent was not used, and the results say nothing of it; {hint}")
        agent = None
    usage: collections.Counter[str] = collections.Counter()
    done: list[CheckResult] = []
    with contextlib.ExitStack() as stack:
        folder = journal = None
        if agent is not None:
            from ltlcert.audit.asking.opening import agent_file, agent_name, black_box_kind, open_agent
            from ltlcert.checks.journal import JournaledAgent, open_check_journal
        if out is not None:
            from ltlcert.checks.folder import open_folder

            inputs = [*files, *(file.model_path for file in goal_files), None if agent is None else agent_file(agent)]
            folder = stack.enter_context(open_folder(out, inputs))
            # The journal may stop the run, and the last run's results are then still there.
            if agent is not None and (kind := black_box_kind(agent)):
                journal = stack.enter_context(open_check_journal(folder.path, reuse, is_chat=kind == "chat"))

                @functools.cache
                def identity(world: Model) -> str:
                    with open_agent(
                        agent, world, briefing=briefing if kind == "chat" else None, options=options
                    ) as unasked:
                        return unasked.identity()

                worlds = journal.in_old_numbers([file.model for file in goal_files], identity)
                goal_files = [
                    _read_in(*pair, constants or {}, options) for pair in zip(goal_files, worlds, strict=True)
                ]
            stack.enter_context(folder.running([statement.name or statement.text for statement in statements]))
        for goal_file in goal_files:
            with contextlib.ExitStack() as asking:
                opened = None
                if agent is not None and any(_asks(statement.check, bool(pool)) for statement in goal_file.statements):
                    opened = asking.enter_context(
                        open_agent(
                            agent,
                            goal_file.model,
                            timeout=timeout,
                            briefing=briefing,
                            jobs=jobs,
                            renewal=goal_file.renewal,
                            options=options,
                        )
                    )
                journaled = JournaledAgent(opened, goal_file.model, journal) if journal and opened else None
                job = Job(goal_file.model, options, journaled or opened, folder is not None, pool)
                for statement in goal_file.statements:
                    with _blamed_on(statement.place):
                        result, findings = _run(statement, job, journaled, is_alone=len(goal_file.statements) == 1)
                    done.append(result)
                    # It is kept first, in case it cannot be shown. Writing its policy can fail, and comes last.
                    if folder:
                        asked = agent_name(agent) if _asks(statement.check, bool(pool)) else None
                        folder.keep(result, statement.check.terms(), job.model, goal_file.model_name, asked)
                    if on_result:
                        on_result(result)
                    if folder and findings.policy:
                        with _blamed_on(statement.place):
                            folder.keep_policy(findings.policy(), options)
                usage.update(opened.usage if opened else ())
    return Outcome(tuple(done), dict(usage) or None)


@checked
def query(
    model: ModelLike, text: str, *, constants: Mapping[str, NumberLike] | None = None, options: Options | None = None
) -> Any:
    """The result of one of PRISM's properties. Several give an `Outcome`, as `check` does."""
    options = options or Options()
    (file,) = read_goal_files((), model, constants or {}, options, texts=[text])
    done = [_run(statement, Job(file.model, options), None)[0] for statement in file.statements]
    return done[0].results[0] if len(done) == 1 else Outcome(tuple(done))


def _read_in(file: _GoalFile, model: Model, constants: Mapping[str, NumberLike], options: Options) -> _GoalFile:
    """The file, read again if `model` is its model with other numbers. A property asks no agent, and needs none."""
    if model is file.model or not any(statement.check.needs_agent for statement in file.statements):
        return file
    settings = {name: value for name, value in constants.items() if name in file.settable}
    (again,) = read_goal_files((file.path,), model, settings, options)
    return dataclasses.replace(again, model_path=file.model_path, model_name=file.model_name)


def _pool(certificates: Any, goal_files: Sequence[_GoalFile]) -> "Sequence[Certificate]":
    if certificates is None or (isinstance(certificates, list | tuple) and not certificates):
        return ()
    if not any(statement.check.takes_certificates for file in goal_files for statement in file.statements):
        raise InputError("--certificate is for `check assured`, and there is none")
    from ltlcert.checks.certificates import certificates_in

    return certificates_in(certificates)


def _asks(question: Check[Any], has_certificates: bool) -> bool:
    return question.needs_agent and not (has_certificates and question.takes_certificates)


def _with_default_checks(goal_file: _GoalFile) -> _GoalFile:
    """A file without checks asks for the maximum of each goal that it defines."""
    if goal_file.statements:
        return goal_file
    maxima: list[Statement[Check[Any]]] = [
        Statement("max", place, f"max {name}", MaxCheck(goals)) for name, place, goals in goal_file.definitions
    ]
    return dataclasses.replace(goal_file, statements=tuple(maxima))


def _validated(goal_file: _GoalFile, has_agent: bool, has_certificates: bool) -> _GoalFile:
    if not goal_file.statements:
        hint = "add a line such as: check max Eventually [S = room]"
        raise InputError(f"{goal_file.path} has no check, and no goal without parameters", hint=hint)
    for statement in goal_file.statements:
        if _asks(statement.check, has_certificates) and not has_agent:
            hint = "name one with --agent, as in --agent planner:MODEL"
            hint += ", or give --certificate" * statement.check.takes_certificates
            raise InputError(f"check {statement.kind} needs an agent", statement.place, hint)
        if goal_file.model.logged_visits and not statement.check.allows_for_log:
            warn(
                "this model has the frequencies of a log, and the check is of those, not of the world", statement.place
            )
        with _blamed_on(statement.place):
            statement.check.validate(statement.place)
    return goal_file


def _run(
    statement: Statement[Check[Any]], job: Job, journaled: "JournaledAgent | None", *, is_alone: bool
) -> tuple[CheckResult, Findings[Result]]:
    question, goals, from_journal, kind = statement.check, statement.check.asked_goals(), None, statement.kind
    if journaled and _asks(question, bool(job.certificates)):
        findings = journaled.run(lambda: question.run(job), job.options)
        question.advise(findings.results, job, statement.place)
        from_journal = journaled.from_journal
    elif statement.is_property:
        from ltlcert.checks.kinds.uncovered import answer

        kind, findings = answer(statement, job, is_alone=is_alone)
    else:
        findings = question.run(job)
        question.advise(findings.results, job, statement.place)
    named = [*(question.terms().transition or ())[::2]]
    named += (state for result in findings.results for state in result.named_states())
    result = CheckResult(
        file=statement.place.file,
        line=statement.place.line or 1,
        kind=kind,
        text=statement.text,
        results=tuple(with_rounding(findings.results, job.model, goals, is_known=statement.is_rounded)),
        valuations=job.model.valuations(named) or None,
        name=statement.name,
        is_property=statement.is_property,
        from_journal=from_journal,
    )
    return result, findings


@contextlib.contextmanager
def _blamed_on(place: Place) -> Iterator[None]:
    try:
        yield
    except LtlcertError as error:
        error.place = error.place or place
        raise
