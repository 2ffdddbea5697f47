"""The calls that audit an agent."""

import contextlib
from collections.abc import Iterable, Sequence
from fractions import Fraction
from pathlib import Path

from ltlcert.agents import Agent, AgentLike, open_agent
from ltlcert.agents.fingerprint import model_fingerprint
from ltlcert.agents.opening import read_model_or_log, split_spec
from ltlcert.agents.records import Header
from ltlcert.audit.anchor import anchored, checked_confidence, warn_if_short, warn_of_impossible_steps
from ltlcert.audit.certificate import Certificate
from ltlcert.audit.entry import Entry
from ltlcert.audit.folder import JOURNAL_FILE, recorder_in, write_results
from ltlcert.audit.journal import Journal, open_journal
from ltlcert.audit.judge import checked_terms, judge
from ltlcert.audit.subject import Subject, select
from ltlcert.audit.sweep import Search, sweep
from ltlcert.base import progress
from ltlcert.base.errors import InputError, LimitError
from ltlcert.base.files import PathLike
from ltlcert.base.numbers import NumberLike
from ltlcert.base.options import DEFAULT_TIMEOUT
from ltlcert.formats.log import StepLog, estimate_model, read_log
from ltlcert.model.model import Model, Transition

MOST_LETTERS = 1_000_000_000


def audit_transitions(
    model: Model, agent: Agent, transitions: Sequence[Transition], trials: int, delta: Fraction
) -> list[Entry]:
    """One entry for each transition, from the agent's answers to every built-in probe on it."""
    return _entries(select(model, transitions), agent, trials, checked_terms(trials, delta), "full")


def certify(
    model: Model | StepLog | PathLike,
    agent: AgentLike | Agent,
    *,
    trials: int,
    delta: NumberLike,
    transitions: Iterable[Sequence[str]] | None = None,
    zeros: bool = False,
    restart: bool = False,
    search: Search = "full",
    anchor: StepLog | PathLike | None = None,
    confidence: NumberLike = "0.95",
    timeout: float = DEFAULT_TIMEOUT,
    briefing: str | None = None,
    jobs: int = 1,
    scheduler: str | None = None,
    out: PathLike | None = None,
) -> Certificate:
    """Audit an agent on every possible transition of a model, or on those given as (state, action, next).

    The keywords are the flags of `ltlcert certify`. A log given as the model is its own anchor. An `Agent` that is
    passed in is left open.
    """
    tolerance = checked_terms(trials, delta)
    level = checked_confidence(confidence)
    if search not in ("full", "bisect"):
        raise InputError(f'unknown search "{search}"', hint='expected "full" or "bisect"')
    source = read_model_or_log(model)
    log = anchor if anchor is None or isinstance(anchor, StepLog) else read_log(anchor)
    if isinstance(source, StepLog):
        world, log = estimate_model(source), log or source
        warn_if_short(source)
    else:
        world = source
    world = world.restarting() if restart else world
    named = None if transitions is None else [Transition(*map(str, transition)) for transition in transitions]
    subjects = list({subject[:3]: subject for subject in select(world, named, zeros=zeros)}.values())
    if log is not None:
        warn_of_impossible_steps(world, log)
        subjects = anchored(subjects, log, level)

    folder = None if out is None else Path(out)
    inputs = model, split_spec(agent)[1] if isinstance(agent, str) else None
    with contextlib.ExitStack() as stack:
        if not isinstance(agent, Agent):
            agent = open_agent(agent, world, timeout=timeout, briefing=briefing, jobs=jobs, restart=restart)
            stack.enter_context(agent)
        if scheduler is not None:
            from ltlcert.agents.cluster import ClusterAgent

            agent = stack.enter_context(ClusterAgent(agent, scheduler, timeout))
        journal = None
        if folder:
            # A log may grow between two runs, and the answers stay good.
            name = "a log" if isinstance(source, StepLog) else model_fingerprint(world)
            journal = stack.enter_context(open_journal(folder / JOURNAL_FILE, Header(name, agent.identity(), trials)))
            agent.recorder = recorder_in(folder)
        entries = _entries(subjects, agent, trials, tolerance, search, journal)
    certificate = Certificate(
        trials=trials,
        delta=tolerance,
        transitions=tuple(entries),
        search=search,
        confidence=None if log is None else level,
        restart=restart,
    )
    if folder:
        progress.report("writing the certificate")
        write_results(folder, certificate, world, inputs)
    return certificate


def _entries(
    subjects: Sequence[Subject],
    agent: Agent,
    trials: int,
    delta: Fraction,
    search: Search,
    journal: Journal | None = None,
) -> list[Entry]:
    if len(subjects) * trials > MOST_LETTERS:
        message = f"{len(subjects):,} transitions at {trials:,} trials are over the limit of {MOST_LETTERS:,} probes"
        raise LimitError(message, hint="name fewer with --transition")
    answered = zip(subjects, sweep(subjects, agent, trials, search, journal), strict=True)
    return [
        judge(subject, str(answers), answers.distributions, delta)
        for subject, answers in progress.track(answered, "judging", len(subjects))
    ]
