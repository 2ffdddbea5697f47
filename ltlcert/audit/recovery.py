"""`recover`: the model that an agent believes, from its answers alone.

Bisection on tail probes gives each candidate successor an interval, which holds in every communicating model in which
the agent's first actions are within delta of the best. A row is coherent if some distribution lies inside its
intervals. It says what the agent believes, and nothing of the world.
"""

import functools
import itertools
import os
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from pathlib import Path
from typing import Any, Literal, overload

from ltlcert.agents.agent import Agent
from ltlcert.agents.letters import AUDITED, MIXED, OTHER, THIRD, UNUSABLE
from ltlcert.agents.planner.agent import Planner
from ltlcert.agents.recheck import NOT_RECHECKED, VARYING, RecheckPlan
from ltlcert.audit.anchors.setting import read_setting
from ltlcert.audit.asking.answers import EntryAnswers
from ltlcert.audit.asking.inquiry import AuditTerms, takes_unusable
from ltlcert.audit.asking.opening import AgentLike, agent_file, agent_name
from ltlcert.audit.asking.session import journal_to_use, open_session
from ltlcert.audit.asking.sweep import ProbeSweep
from ltlcert.audit.audit import check_size
from ltlcert.audit.certificate.about import about_file, mark_outdated, write_about, written_beside
from ltlcert.audit.certificate.certificate import Provenance
from ltlcert.audit.certificate.folder import BELIEF_FILE
from ltlcert.audit.judging.allowed import allowed
from ltlcert.audit.judging.believed_row import distribution_in, nearest_distribution, tightened
from ltlcert.audit.judging.finding import CONTRADICTION, THIRD_ACTION, UNFINISHED, UNUSABLE_ANSWER
from ltlcert.audit.judging.ignoring import IGNORING, Asked, ignores_probes
from ltlcert.audit.judging.judge import checked_terms, mixed_choices, sure_choices
from ltlcert.audit.probes.precondition import NOT_REACHED
from ltlcert.audit.probes.subject import Subject, select
from ltlcert.audit.values.recovery import ValueRecovery, checked_discount, recover_from_values
from ltlcert.audit.values.table import ValuesLike
from ltlcert.base import progress
from ltlcert.base.arguments import checked
from ltlcert.base.collecting import seldom_collecting
from ltlcert.base.errors import InputError, Place, warn
from ltlcert.base.frames import cells_of, frame_of
from ltlcert.base.numbers import Interval, NumberLike, exact, fraction
from ltlcert.base.options import DEFAULT_CONFIDENCE, DEFAULT_TIMEOUT, Reuse, check_count, check_recheck
from ltlcert.base.results import NOT_IN_JSON, ONLY_IF_SET, fields_to_json
from ltlcert.formats.logs.log import StepLog
from ltlcert.formats.models import ReaderOptions, check_output, save_model, source_name
from ltlcert.model.model import Model
from ltlcert.storage.files import PathLike, write_json
from ltlcert.storage.ownership import Written, foreign_file, require_replaceable

RECOVERY_FORMAT = 1
RECOVERY_FILE = "recovery.json"
TOO_MUCH = "the least probabilities that the answers allow sum to over 1"
TOO_LITTLE = "the greatest probabilities that the answers allow sum to less than 1"
MUST_GIVE_DISTRIBUTION = "the agent answered one request in two ways; if it samples, it must return its distribution"

_UNKNOWN = Fraction(0), Fraction(1)
# The rows of a large model mostly get the same few answers.
_MOST_REMEMBERED = 4096


@dataclass(frozen=True)
class Belief:
    """The belief in one successor. The model has `estimate`, which only a coherent row keeps inside the interval."""

    next: str
    interval: Interval
    estimate: Fraction
    answers: str


@dataclass(frozen=True, kw_only=True)
class BelievedRow:
    """The beliefs in one row. `coherent` is None if that is unknown, and `reason` says why it is not True."""

    state: str
    action: str
    coherent: bool | None
    reason: str | None = field(default=None, metadata=ONLY_IF_SET)
    entries: tuple[Belief, ...]


@dataclass(frozen=True, kw_only=True, repr=False)
class Recovery:
    """The result of `recover`. `repeatable`, `from_journal`, `usage` and `ignores_probes` are as in a certificate."""

    trials: int
    delta: Fraction
    successors: str
    queries: int
    repeatable: bool | None = field(default=None, metadata=ONLY_IF_SET)
    rows: tuple[BelievedRow, ...]
    model: Model = field(compare=False, metadata=NOT_IN_JSON)
    from_journal: int | None = field(default=None, compare=False, metadata=NOT_IN_JSON)
    usage: Mapping[str, int] | None = field(default=None, compare=False, metadata=NOT_IN_JSON)
    ignores_probes: bool = field(default=False, compare=False, metadata=NOT_IN_JSON)

    def __repr__(self) -> str:
        return f"<Recovery: {sum(bool(row.coherent) for row in self.rows):,} of {len(self.rows):,} rows are coherent>"

    @seldom_collecting
    def to_json(self) -> dict[str, Any]:
        return {"format": RECOVERY_FORMAT} | fields_to_json(self)

    @seldom_collecting
    def to_frame(self) -> Any:
        """A pandas DataFrame with a row for each candidate successor."""
        alike: dict[tuple[int, int], dict[str, Any]] = {}

        def cells(entry: Belief) -> dict[str, Any]:
            # Rows with the same answers share their numbers, whose addresses are far quicker to hash.
            if (key := (id(entry.interval), id(entry.estimate))) not in alike:
                alike[key] = cells_of(entry)
            return alike[key] | {"next": entry.next, "answers": entry.answers}

        heads = zip(map(cells_of, self.rows), self.rows, strict=True)
        return frame_of(head | cells(entry) for head, row in heads for entry in row.entries)


@overload
def recover(model: Model | StepLog | PathLike, agent: AgentLike | Agent, **flags: Any) -> Recovery: ...
@overload
def recover(model: Model | StepLog | PathLike, *, values: ValuesLike, **flags: Any) -> ValueRecovery: ...
@checked  # type: ignore[misc]
def recover(
    model: Model | StepLog | PathLike,
    agent: AgentLike | Agent | None = None,
    *,
    trials: int | None = None,
    delta: NumberLike | None = None,
    values: "ValuesLike | None" = None,
    discount: NumberLike | None = None,
    output: PathLike | None = None,
    successors: Literal["given", "all"] = "given",
    options: ReaderOptions | None = None,
    restart: bool = False,
    reset: bool = False,
    recheck: int | None = None,
    max_queries: int | None = None,
    on_invalid: Literal["error", "unknown"] = "error",
    timeout: float = DEFAULT_TIMEOUT,
    briefing: str | None = None,
    jobs: int = 1,
    scheduler: str | None = None,
    out: PathLike | None = None,
    fresh: bool = False,
    resume: bool = False,
    repeatable: bool = False,
) -> Recovery | ValueRecovery:
    """The keywords are the flags of `ltlcert recover`. The model gives names and possible transitions, and no more.

    It takes either an agent with `trials` and `delta`, or `values` with their `discount`.
    """
    if successors not in ("given", "all"):
        raise InputError(f'--successors takes "given" or "all", not "{successors}"')
    folder, source = None if out is None else Path(out), agent_file(agent) if values is None else values
    if output is not None:
        check_output(output, model, source)
    if values is not None:
        asking = {"agent": agent, "trials": trials, "delta": delta, "recheck": recheck, "max-queries": max_queries}
        asking |= {"briefing": briefing, "scheduler": scheduler, "resume": resume or None}
        if flag := next((name for name, given in asking.items() if given is not None), None):
            raise InputError(f"--{flag} cannot go with --values, since no agent is asked")
        gamma, written = checked_discount(discount), folder and _claim_folder(folder, (model, source), output)
        setting = read_setting(model, options, None, restart=restart, reset=reset, warns_if_short=False)
        fitted = recover_from_values(setting, values, gamma, successors)
        if folder and written:
            _keep(folder, fitted, source_name(model, options), source_name(values), written)
        if output is not None:
            save_model(fitted.model, output)
        return fitted
    if discount is not None:
        raise InputError("--discount is that of --values, and there are none")
    if agent is None or trials is None or delta is None:
        missing = "--agent" if agent is None else "--trials" if trials is None else "--delta"
        raise InputError(f"{missing} is missing", hint="give --agent, --trials and --delta, or --values and --discount")
    terms = AuditTerms(trials, checked_terms(trials, delta), "zero first", takes_unusable=takes_unusable(on_invalid))
    check_recheck(recheck)
    check_count("--max-queries", max_queries, 0)
    reuse, rechecks = Reuse.of(resume, fresh, out), RecheckPlan.of(recheck, repeatable, terms.delta, DEFAULT_CONFIDENCE)
    written = folder and _claim_folder(folder, (model, source), output)
    journal = journal_to_use(agent, folder, reuse)
    setting = read_setting(model, options, None, restart=restart, reset=reset, warns_if_short=False, journal=journal)
    world = setting.world
    # An agent has beliefs about a state whether or not play gets there.
    listed = select(world, None, zeros=successors == "all")
    listed = [subject._replace(obstacle=None) if subject.obstacle == NOT_REACHED else subject for subject in listed]
    subjects = [subject._replace(anchor=_UNKNOWN, probes="tail") for subject in listed]
    check_size(len(subjects), trials, has_tails=True)
    setting.advise_renewal([subject.obstacle for subject in subjects])
    opening: dict[str, Any] = {"scheduler": scheduler, "timeout": timeout, "briefing": briefing, "jobs": jobs}
    with open_session(agent, setting, terms, rechecks, folder, reuse, max_queries=max_queries, **opening) as session:
        if folder and written:
            mark_outdated(folder / RECOVERY_FILE, written)
        sweep = ProbeSweep(subjects, session.agent, terms, session)
        sweep.ask()
        doubt = sweep.recheck()
        groups = itertools.groupby(progress.track(subjects, "fitting rows", len(subjects)), lambda subject: subject[:2])
        rows = tuple(_row(list(group), sweep, world, doubt) for _, group in groups)
        asked = (Asked(*subject[:4], sweep.entry_answers(subject)) for subject in subjects)
        is_ignoring = ignores_probes(asked, trials, terms.delta, world.state_count)
        is_excused = is_ignoring and isinstance(session.agent, Planner)
        believed = world.with_rows({index: _distribution(row, world) for index, row in enumerate(rows)})
        guessed = range(len(rows)) if is_ignoring and not is_excused else _guessed(rows, session.guessed_rows)
        recovery = Recovery(
            trials=trials,
            delta=terms.delta,
            successors=successors,
            queries=sum(EntryAnswers(entry.answers).queries for row in rows for entry in row.entries),
            repeatable=False if doubt == VARYING else None,
            rows=rows,
            model=replace(believed, guessed=frozenset(guessed)),
            from_journal=sweep.from_journal if folder else None,
            usage=session.usage,
            ignores_probes=is_ignoring and not is_excused,
        )
        if recovery.ignores_probes:
            warn(IGNORING)
        if folder and written:
            _keep(
                folder,
                recovery,
                source_name(model, options),
                agent_name(agent) or ("planner" if is_excused else None),
                written,
            )
        if not any(row.reason in (UNFINISHED, NOT_RECHECKED) for row in rows):
            session.finish()
    if output is not None:
        save_model(recovery.model, output)
    return recovery


def _keep(
    folder: Path, recovery: Recovery | ValueRecovery, model: str | None, agent: str | None, written: Written
) -> None:
    write_json(folder / RECOVERY_FILE, recovery.to_json())
    write_json(folder / BELIEF_FILE, recovery.model.to_json())
    written.note(BELIEF_FILE)
    write_about(folder / RECOVERY_FILE, model, agent, written, Provenance())


def _claim_folder(folder: Path, inputs: Sequence[object], output: PathLike | None) -> Written:
    """Before anything is asked: refuse a folder in which the results would replace a file of the user's."""
    results = folder / RECOVERY_FILE, folder / BELIEF_FILE, about_file(folder / RECOVERY_FILE)
    if output is not None and os.path.realpath(output) in map(os.path.realpath, results):
        raise InputError("--out writes a file of this name itself", Place(os.fspath(output)), "choose another name")
    require_replaceable(folder / RECOVERY_FILE, b'{"format": ., "(trials|discount)": ', inputs)
    written = written_beside(folder / RECOVERY_FILE, BELIEF_FILE, inputs)
    if not written.is_replaceable(BELIEF_FILE):
        raise foreign_file(folder / BELIEF_FILE)
    return written


def _guessed(rows: Sequence[BelievedRow], known_guesses: Container[tuple[str, str]]) -> Iterator[int]:
    """The rows that are not coherent, and those of a state in which the agent always played the first action.

    That is the answer b in all the other rows, which would pass for knowing every sure one.
    """
    for _, group in itertools.groupby(enumerate(rows), lambda item: item[1].state):
        first, *others = listed = list(group)
        is_constant = not any(OTHER in entry.answers or MIXED in entry.answers for entry in first[1].entries)
        is_constant &= not any(AUDITED in entry.answers for _, row in others for entry in row.entries)
        yield from (
            i for i, row in listed if is_constant or not row.coherent or (row.state, row.action) in known_guesses
        )


def _row(subjects: Sequence[Subject], sweep: ProbeSweep, world: Model, doubt: str | None) -> BelievedRow:
    (state, action), obstacle = subjects[0][:2], subjects[0].obstacle
    answers = list(map(sweep.entry_answers, subjects))
    letters = "".join(given.letters for given in answers)
    found = tuple([_interval(subject, given, sweep.terms) for subject, given in zip(subjects, answers, strict=True)])
    fault, intervals, estimates = _fitted(found, has_third_action=THIRD in letters)
    gap = obstacle or (UNUSABLE_ANSWER if UNUSABLE in letters else None)
    gap = gap or (None if all(map(sweep.is_finished, subjects)) else UNFINISHED)
    if estimates is None:
        possible = set(world.possible(state, action))
        estimates = [Fraction(subject.next in possible, len(possible)) for subject in subjects]
    successors = (subject.next for subject in subjects)
    entries = map(Belief, successors, intervals, estimates, (given.letters for given in answers))
    if doubt == VARYING and (fault or not gap):
        # Answers that vary show no fault either.
        fault, gap = None, MUST_GIVE_DISTRIBUTION
    reason = fault or gap or doubt
    coherent = False if fault else None if reason else True
    return BelievedRow(state=state, action=action, coherent=coherent, reason=reason, entries=tuple(entries))


@functools.lru_cache(_MOST_REMEMBERED)
def _fitted(
    intervals: tuple[Interval, ...], *, has_third_action: bool
) -> tuple[str | None, Sequence[Interval], Sequence[Fraction] | None]:
    """Why a row is not coherent, its tightened intervals, and its distribution, unless nothing is known of it."""
    faults = (
        (has_third_action, THIRD_ACTION),
        (any(low > high for low, high in intervals), CONTRADICTION),
        (sum(low for low, _ in intervals) > 1, TOO_MUCH),
        (sum(high for _, high in intervals) < 1, TOO_LITTLE),
    )
    fault = next((reason for is_found, reason in faults if is_found), None)
    narrowed = intervals if fault else tightened(intervals)
    if all(interval == _UNKNOWN for interval in narrowed):
        return fault, narrowed, None
    return fault, narrowed, nearest_distribution(narrowed) if fault else distribution_in(narrowed)


def _interval(subject: Subject, given: EntryAnswers, terms: AuditTerms) -> Interval:
    letters, trials = given.letters, terms.trials
    choices = sure_choices(trials, (letters + AUDITED).index(AUDITED), letters.rfind(OTHER))
    choices += mixed_choices(given, subject.action, subject.other) if given.distributions else ()
    return _allowed(trials, terms.delta, tuple(choices))


@functools.lru_cache(_MOST_REMEMBERED)
def _allowed(trials: int, delta: Fraction, choices: tuple[Any, ...]) -> Interval:
    low, high = allowed("tail", trials, exact(delta), choices)
    return fraction(low), fraction(high)


def _distribution(row: BelievedRow, world: Model) -> dict[int, Any]:
    return {world.states.index(entry.next, "state"): exact(entry.estimate) for entry in row.entries if entry.estimate}
