"""Run the checks of goal files and property files."""

import contextlib
import functools
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ltlcert.base.arguments import check_argument, checked, takes_guided
from ltlcert.base.errors import InputError, LimitError, warn
from ltlcert.base.options import DEFAULT_TIMEOUT, MOST_JOBS, Options, Reuse, check_count
from ltlcert.checks.checker import Checker, Done, ReadFile, asks
from ltlcert.checks.constants import setting_of
from ltlcert.checks.outcome import CheckResult, ModelSize, Outcome
from ltlcert.checks.sweeps.ranges import Sweep, Values
from ltlcert.checks.work import Request, SingleRun, Work
from ltlcert.formats.explicit.companions import files_of
from ltlcert.formats.models import ReaderOptions
from ltlcert.logic.goals.model_statement import ModelLike
from ltlcert.model.model import Model
from ltlcert.storage.files import PathLike

if TYPE_CHECKING:
    from ltlcert.agents.agent import Agent
    from ltlcert.audit.asking.opening import AgentLike
    from ltlcert.audit.certificate.certificate import Certificate
    from ltlcert.checks.certificates import CertificateLike
    from ltlcert.checks.folder import Folder
    from ltlcert.checks.simulated.work import SimulatedRun
    from ltlcert.gym.labels import LabelsLike
    from ltlcert.gym.simulator import EnvironmentLike, KeyLike


@checked
@takes_guided
def check(
    *files: PathLike,
    model: ModelLike | None = None,
    properties: str | Sequence[str] = (),
    constants: Mapping[str, Values] | None = None,
    only: str | Sequence[str] = (),
    agent: "AgentLike | None" = None,
    simulator: "EnvironmentLike | None" = None,
    labels: "LabelsLike | None" = None,
    key: "KeyLike | None" = None,
    simulator_options: ReaderOptions | None = None,
    reward_range: "Sequence[float] | None" = None,
    certificates: "CertificateLike | Sequence[CertificateLike]" = (),
    timeout: float = DEFAULT_TIMEOUT,
    briefing: str | None = None,
    jobs: int = 1,
    scheduler: str | None = None,
    options: Options | None = None,
    out: PathLike | None = None,
    csv: PathLike | None = None,
    fresh: bool = False,
    resume: bool = False,
    repeatable: bool = False,
    on_result: Callable[[CheckResult], None] | None = None,
    on_model: Callable[[ModelSize], None] | None = None,
) -> Outcome:
    """Run every check in the goal and property files, and the `properties`, as `ltlcert check` does.

    With a range or a list among the `constants`, each check is run for each combination. Otherwise all files are read
    before any check runs. `on_result` gets each check as it ends, so an error in a later one loses nothing, and
    `on_model` the size of each model that is built. With a `simulator`, `check agent` is run in that.
    """
    options, reuse = (options or Options()).declaring(repeatable), Reuse.of(resume, fresh, out)
    check_count("--jobs", jobs, 1, MOST_JOBS)
    picked = [only] if isinstance(only, str) else list(map(str, only))
    texts = [properties] if isinstance(properties, str) else list(properties)
    for text in texts:
        check_argument("properties", text, str)
    sweep, is_kept = Sweep(constants or {}), out is not None
    if agent is not None:
        from ltlcert.agents.markov.function import markov_of

        # Its file is run once, for the build and for all the checks.
        agent = markov_of(agent) or agent
    # What is kept must fit the model as everything else loads it.
    request = Request(files, model, picked, texts, sweep, options, is_whole=is_kept, with_policy=is_kept, agent=agent)
    done: list[CheckResult] = []
    with contextlib.ExitStack() as stack:
        table = folder = journal = None
        if csv is not None:
            from ltlcert.checks.table import open_table

            table = stack.enter_context(
                open_table(csv, {x: list(map(setting_of, sweep.values[x])) for x in sweep.values})
            )
        simulated = _simulated(request, on_model or _ignore, simulator, labels, key, simulator_options, reward_range)
        work = simulated or work_of(request, on_model or _ignore)
        pool = _pool(certificates, work)
        inputs: list[object] = [*files, *work.model_paths]
        if agent is not None:
            from ltlcert.audit.asking.opening import agent_file, agent_name, black_box_kind, open_agent

            inputs.append(agent_file(agent))
        agent = _wanted_agent(agent, work, bool(pool))
        work.validate()
        if simulated:
            simulated.seat(agent, briefing, jobs, scheduler, timeout)
        elif scheduler is not None and (agent is not None or not sweep.swept):
            cause = "checks that ask an agent are run here" if sweep.swept else "--set has no range"
            warn(f"the scheduler was not used: it runs the combinations of a sweep, and {cause}")

        def opened(file: ReadFile) -> "Agent":
            assert agent is not None
            terms: dict[str, Any] = {"timeout": timeout, "briefing": briefing, "jobs": jobs, "options": options}
            return open_agent(agent, file.model, renewal=file.renewal, **terms)

        if table:
            table.refuse_to_replace(files_of(inputs))
        if out is not None:
            from ltlcert.checks.folder import open_folder

            folder = stack.enter_context(open_folder(out, inputs))
            # The journal may stop the run, and the last run's results are then still there.
            if simulated:
                stack.enter_context(simulated.journaled(folder.path, reuse))
            if agent is not None and (not simulated or simulated.asks_on_model) and (kind := black_box_kind(agent)):
                from ltlcert.checks.journal import open_check_journal

                journal = stack.enter_context(open_check_journal(folder.path, reuse, is_chat=kind == "chat"))

                @functools.cache
                def identity(world: Model) -> str:
                    with open_agent(
                        agent, world, briefing=briefing if kind == "chat" else None, options=options
                    ) as unasked:
                        return unasked.identity()

                if isinstance(work, SingleRun):
                    work.renumber(journal.in_old_numbers([file.model for file in work.files], identity))
            stack.enter_context(folder.running(work.titles()))
        checker = stack.enter_context(Checker(options, is_kept, pool, None if agent is None else opened, journal))
        # With an agent, the jobs are its copies.
        sharing = (jobs, scheduler) if agent is None else (1, None)
        for ended in stack.enter_context(contextlib.closing(work.run(checker, *sharing, timeout))):
            done.append(ended.result)
            # It is kept first, in case it cannot be shown. Writing its policy can fail, and comes last.
            if folder:
                folder.keep(ended, agent_name(agent) if ended.has_asked else None)
            if table:
                table.add(ended.result)
            if on_result:
                on_result(ended.result)
            if folder:
                _keep_policy(folder, ended, options)
            # Its model is freed before the next is built.
            del ended
    return Outcome(tuple(done), dict(checker.usage) or None)


def work_of(request: Request, on_model: Callable[[ModelSize], None]) -> Work:
    if not request.sweep.swept:
        return SingleRun(request, on_model)
    from ltlcert.checks.sweeps.work import SweepRun

    return SweepRun(request, on_model)


def _simulated(
    request: Request, on_model: Callable[[ModelSize], None], simulator: "EnvironmentLike | None", *terms: Any
) -> "SimulatedRun | None":
    """The `terms` are those of a `World`."""
    if simulator is None:
        for flag, given in zip(("--labels", "--key", "--with", "--reward-range"), terms, strict=True):
            if given is not None and not (isinstance(given, dict) and not given):
                hint = "a model's options go in its `model` line, or after --set" if flag == "--with" else None
                raise InputError(f"{flag} is for a --simulator, and there is none", hint=hint)
        return None
    from ltlcert.audit.behaviour.episodes.world import World
    from ltlcert.checks.simulated.work import SimulatedRun

    return SimulatedRun(request, World(simulator, *terms), on_model)


def _ignore(_: ModelSize) -> None:
    pass


def _pool(certificates: Any, work: Work) -> "Sequence[Certificate]":
    if certificates is None or (isinstance(certificates, list | tuple) and not certificates):
        return ()
    if not any(statement.check.takes_certificates for statement in work.statements):
        raise InputError("--certificate is for `check assured`, and there is none")
    from ltlcert.checks.certificates import certificates_in

    return certificates_in(certificates)


def _wanted_agent(agent: "AgentLike | None", work: Work, has_certificates: bool) -> "AgentLike | None":
    """The agent, if any check asks it."""
    asking = next((statement for statement in work.statements if asks(statement.check, has_certificates)), None)
    if asking and agent is None:
        example = "markov:file.py:name" if asking.kind == "agent" else "planner:MODEL"
        hint = f"name one with --agent, as in --agent {example}"
        hint += ", or give --certificate" * asking.check.takes_certificates
        raise InputError(f"check {asking.kind} needs an agent", asking.place, hint)
    if agent is not None and not asking:
        hint = "`check agent` says what an agent achieves, and so does P=? without min or max"
        warn(f"no check asks an agent, so the agent was not used, and the results say nothing of it; {hint}")
    return agent if asking else None


def _keep_policy(folder: "Folder", ended: Done, options: Options) -> None:
    try:
        if ended.policy:
            folder.keep_policy(ended.policy(), options)
    except LimitError as error:
        if not ended.result.swept:
            raise
        warn(f"with {ended.result.combination}: no policy is kept: {error}")
