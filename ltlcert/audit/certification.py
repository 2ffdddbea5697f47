"""`certify`: from a user's flags to a certificate."""

import functools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any, Literal, overload

from ltlcert.agents.agent import Agent
from ltlcert.agents.planner.agent import Planner
from ltlcert.agents.probe import BUILT_IN
from ltlcert.agents.recheck import VARYING, RecheckPlan
from ltlcert.audit.anchors.anchor import frequencies, impossible_steps, warn_unless_markov
from ltlcert.audit.anchors.confidence import checked_confidence
from ltlcert.audit.anchors.setting import Setting, read_setting
from ltlcert.audit.asking.inquiry import AuditTerms, takes_unusable
from ltlcert.audit.asking.opening import AgentLike, agent_file, agent_name, open_agent
from ltlcert.audit.asking.session import journal_to_use, open_session
from ltlcert.audit.audit import Audit, doubted
from ltlcert.audit.certificate.about import mark_outdated, write_about
from ltlcert.audit.certificate.certificate import Certificate, Provenance
from ltlcert.audit.certificate.entry import Entry
from ltlcert.audit.certificate.folder import CERTIFICATE_FILE, claim_folder, write_results, write_steps
from ltlcert.audit.judging.accuracy import checked_accuracy, fewest_trials
from ltlcert.audit.judging.ignoring import IGNORING, asked_in, ignores_probes
from ltlcert.audit.judging.judge import checked_terms
from ltlcert.audit.judging.risk import halved
from ltlcert.audit.probes.controls import row_chances
from ltlcert.audit.probes.family import family_name
from ltlcert.audit.probes.scope import Scope
from ltlcert.audit.probes.subject import with_controls
from ltlcert.audit.recovery import Recovery
from ltlcert.audit.values.recovery import ValueRecovery
from ltlcert.base import progress
from ltlcert.base.arguments import checked
from ltlcert.base.errors import InputError, warn
from ltlcert.base.numbers import NumberLike, decimal_text
from ltlcert.base.options import DEFAULT_MAX_STEPS, DEFAULT_TIMEOUT, Reuse, check_count, check_recheck, check_samples
from ltlcert.formats.logs.log import StepLog, log_behind
from ltlcert.formats.models import ReaderOptions, source_name
from ltlcert.gym.labels import LabelsLike
from ltlcert.gym.simulator import EnvironmentLike, KeyLike, Simulator, takes_options
from ltlcert.model.fingerprint import model_digest
from ltlcert.model.model import Model, transition_of
from ltlcert.model.variables import StateLike
from ltlcert.storage.files import PathLike

ModelOrLog = Model | StepLog | PathLike
Audited = AgentLike | Agent | Recovery | ValueRecovery


@dataclass(frozen=True)
class Forecast:
    """What an audit would cost. `queries` is the most that it would ask, given the answers `from_journal`."""

    trials: int
    transitions: int
    probed: int
    queries: int
    from_journal: int

    def to_json(self) -> dict[str, int]:
        return {"format": 1, **vars(self)}


@overload
def certify(model: ModelOrLog, agent: Audited | None, *, dry_run: Literal[True], **flags: Any) -> Forecast: ...
@overload
def certify(model: ModelOrLog, agent: Audited, **flags: Any) -> Certificate: ...
@checked  # type: ignore[misc]
def certify(
    model: ModelOrLog,
    agent: Audited | None,
    *,
    trials: int | None = None,
    accuracy: NumberLike | None = None,
    delta: NumberLike,
    transitions: Iterable[Sequence[StateLike]] | None = None,
    zeros: bool = False,
    for_goal: str | None = None,
    options: ReaderOptions | None = None,
    restart: bool = False,
    reset: bool = False,
    probes: str = "exact",
    controls: bool = True,
    recheck: int | None = None,
    search: Literal["full", "bisect"] = "full",
    samples: int | None = None,
    anchor: StepLog | PathLike | None = None,
    confidence: NumberLike = "0.95",
    simulator: "EnvironmentLike | None" = None,
    key: "KeyLike | None" = None,
    labels: "LabelsLike | None" = None,
    max_steps: int = DEFAULT_MAX_STEPS,
    seed: int = 0,
    max_queries: int | None = None,
    on_invalid: Literal["error", "unknown"] = "error",
    dry_run: bool = False,
    timeout: float = DEFAULT_TIMEOUT,
    briefing: str | None = None,
    jobs: int = 1,
    scheduler: str | None = None,
    out: PathLike | None = None,
    fresh: bool = False,
    resume: bool = False,
    repeatable: bool = False,
) -> Certificate | Forecast:
    """Audit an agent on every possible transition of a model, or on those given as (state, action, next).

    The keywords are the flags of `ltlcert certify`, with `options` for --with and `for_goal` for --for. A log given as
    the model is its own anchor. An `Agent` that is passed in is left open. A recovery stands for its model's planner.
    """
    agent = agent.model if isinstance(agent, Recovery | ValueRecovery) else agent
    tolerance, level = checked_terms(1 if trials is None else trials, delta), checked_confidence(confidence)
    wanted = None if accuracy is None else checked_accuracy(accuracy)
    check_recheck(recheck)
    check_samples(samples, repeatable)
    reuse = Reuse.of(resume, fresh, out)
    check_count("--max-queries", max_queries, 0)
    check_count("--max-steps", max_steps, 0)
    _check_together(trials, wanted, probes, search, samples)
    if agent is None and not dry_run:
        raise InputError("an audit needs an agent", hint="name one with --agent, as in --agent planner:MODEL")
    if key is not None and simulator is None:
        raise InputError("--key names the states of a --simulator, and there is none")
    if labels is not None and simulator is None:
        raise InputError("--labels labels the states of a --simulator, and there is none")

    for_model, for_simulator = takes_options(model, simulator)
    flags: dict[str, Any] = {"restart": restart, "reset": reset, "warns_if_short": simulator is None}
    folder = None if out is None or agent is None else Path(out)
    journal = journal_to_use(agent, folder, reuse)
    setting = read_setting(model, options if for_model else None, anchor, journal=journal, **flags)
    if setting.log is None and (behind := log_behind(setting.given)):
        setting = setting._replace(log=behind, is_estimated=True)
    setting = setting.without_absorbing_loops()
    if setting.log is None and simulator is not None:
        setting = setting._replace(log=StepLog({}, (), ()))
    # The probes' precondition is read from the model alone, so such a step may undo it.
    if setting.log is not None and (step := next(impossible_steps(setting.world, setting.log), None)):
        warn(f"the log has steps that the model rules out, such as ({', '.join(step)})")
    risk = halved(level, setting.log is not None and bool(samples))
    named = None if transitions is None else [transition_of(given, setting.given) for given in transitions]
    scope = Scope(setting, named, zeros, for_goal, probes, tolerance, risk)
    scope.pick()
    if trials is None:
        assert wanted is not None
        trials = fewest_trials(scope.subjects, wanted, tolerance, probes)
    scope.give_probes(trials)
    terms = AuditTerms(trials, tolerance, search, samples, None, takes_unusable(on_invalid))
    setting.advise_renewal([subject.obstacle for subject in scope.subjects])

    inputs = model, anchor, agent_file(agent)
    written = claim_folder(folder, inputs, draws_steps=simulator is not None) if folder and not dry_run else None
    rechecks = RecheckPlan.of(recheck, repeatable, tolerance, level)
    flags = {"max_queries": max_queries, "scheduler": scheduler, "timeout": timeout, "briefing": briefing, "jobs": jobs}
    with open_session(agent or _unasked, setting, terms, rechecks, folder, reuse, is_dry=dry_run, **flags) as session:
        if folder and written:
            mark_outdated(folder / CERTIFICATE_FILE, written)
        session.journal.remembers = simulator is not None

        def next_audit() -> Audit:
            world, log, subjects = scope.setting.world, scope.setting.log, scope.subjects
            if controls:
                chances = functools.partial(row_chances, world) if log is None else frequencies(log, world)
                subjects = with_controls(subjects, chances, world, terms.trials)
            # A planner or a policy is opened anew for a world that has grown.
            if world is not setting.world and session.agent.is_fixed and not isinstance(agent, Agent | None):
                session.agent = open_agent(agent, world, renewal=scope.setting.renewal)
            return Audit(subjects, session, terms, controls=controls, risk=risk)

        if setting.log and (dry_run or simulator is None):
            warn_unless_markov(setting.log)
        if dry_run:
            return _forecast(next_audit(), session.rechecks.asked, max_queries)
        if simulator is not None:
            from ltlcert.audit.anchors.simulator_steps import open_steps
            from ltlcert.audit.anchors.steering import sharpen

            drawing = Simulator(simulator, options if for_simulator else None, key, labels)
            with open_steps(setting, drawing.name, folder, reuse) as drawn:
                sharpen(scope, trials, drawing, drawn, next_audit, max_steps, seed)
        audit, setting, world = next_audit(), scope.setting, scope.setting.world
        family = None if probes in BUILT_IN else family_name(probes)
        entries, doubt = audit.entries(), audit.recheck()
        entries = [doubted(entry, doubt) for entry in entries] if doubt else entries
        is_ignoring = ignores_probes(asked_in(entries), trials, tolerance)
        # A planner reads them, even if it thinks all actions but one fatal. The report must know that too.
        is_excused = is_ignoring and isinstance(session.agent, Planner)
        certificate = Certificate(
            trials=trials,
            delta=tolerance,
            transitions=tuple(entries),
            search=search,
            confidence=level if setting.log is not None or samples else None,
            restart=bool(restart),
            reset=bool(reset),
            controls=bool(controls),
            initial_states=len(world.initial_states),
            repeatable=doubt != VARYING,
            valuations=world.valuations(state for entry in entries for state in entry.named_states()) or None,
            probes="family" if family else "tail" if probes == "tail" else "built-in",
            family=family,
            samples=samples,
            candidates=scope.candidates,
            origin=_origin(setting),
            from_journal=audit.from_journal if folder else None,
            usage=session.usage,
            ignores_probes=is_ignoring and not is_excused,
        )
        # The answers are in the entries now, and writing takes memory of its own.
        scope.subjects = []
        del audit
        _warn_if_coarser(entries, wanted)
        if certificate.ignores_probes:
            warn(IGNORING)
        if folder and written:
            progress.report("writing the certificate")
            if simulator is not None and setting.log:
                write_steps(folder, setting.log, written)
            write_results(folder, certificate, setting.kept_model, written)
            names = (
                source_name(model, options if for_model else None),
                agent_name(agent) or ("planner" if is_excused else None),
            )
            write_about(folder / CERTIFICATE_FILE, *names, written, certificate.origin)
        if not certificate.is_unfinished:
            session.finish()
    return certificate


def _check_together(
    trials: int | None, accuracy: Fraction | None, probes: str, search: str, samples: int | None
) -> None:
    if (trials is None) == (accuracy is None):
        raise InputError("give either --trials or --accuracy")
    if search not in ("full", "bisect"):
        raise InputError(f'unknown search "{search}"', hint='expected "full" or "bisect"')
    if search == "bisect" and samples:
        raise InputError(
            "--samples cannot go with --search bisect", hint="one wrong turn would hide a probe that fails"
        )
    if probes not in BUILT_IN and ":" in probes:
        if search == "bisect":
            raise InputError("--search bisect needs the built-in probes, whose answers are known to switch once")
        if accuracy:
            raise InputError("--accuracy needs the built-in probes", hint="`check probes` gives a family's width")


def _origin(setting: Setting) -> Provenance:
    digests = tuple(sorted(set(map(model_digest, {setting.given, setting.world}))))
    if setting.log is None or setting.given.logged_visits is not None:
        return Provenance(digests)
    steps = impossible_steps(setting.world, setting.log)
    return Provenance(digests, True, tuple(step for step in steps if setting.world.possible(*step[:2])))


def _forecast(audit: Audit, recheck: int, max_queries: int | None) -> Forecast:
    queries, probed = audit.most_queries(), sum(not subject.obstacle for subject in audit.subjects)
    queries += recheck if queries or audit.from_journal else 0
    most = queries if max_queries is None else min(queries, max_queries)
    return Forecast(audit.terms.trials, len(audit.subjects), probed, most, audit.from_journal)


def _unasked(_: object) -> None:
    """The agent of a dry run that names none."""


def _warn_if_coarser(entries: list[Entry], accuracy: Fraction | None) -> None:
    if accuracy and (over := [entry.bound for entry in entries if entry.bound and entry.bound > accuracy]):
        cause = "since distributions and samples allow more than single answers do"
        warn(f"{len(over):,} of the bounds are over --accuracy, up to {decimal_text(max(over))}, {cause}")
