"""`check certified T using G`: certify one transition with a family of one's own."""

import dataclasses
from collections.abc import Mapping
from fractions import Fraction
from typing import Any

from ltlcert.agents.agent import Agent
from ltlcert.audit.audit import audit_for_check, subjects_for_check
from ltlcert.audit.certificate.entry import Entry
from ltlcert.audit.judging.judge_family import choices_in, likeliest
from ltlcert.audit.judging.loss import loss_of
from ltlcert.audit.parametric.families.family import Flaw
from ltlcert.audit.probes.controls import (
    UNASKED_CONTROL,
    Control,
    nearest_first,
    row_chances,
    row_control,
    warn_of_uncontrolled,
)
from ltlcert.audit.probes.family import NO_FAMILY, Family
from ltlcert.audit.probes.prover import Prover
from ltlcert.audit.probes.subject import Subject
from ltlcert.base.numbers import exact
from ltlcert.base.options import Options
from ltlcert.checking.starts import first_start_only
from ltlcert.formats.logs.markov import markov_reason
from ltlcert.logic.goals.statements import FamilyOrigin
from ltlcert.logic.goals.tree import Goal
from ltlcert.model.model import Model, Transition

_CONTROL_TRIALS = (2, 10, 100)


def certify_using(
    model: Model,
    agent: Agent,
    goals: Mapping[str, Goal],
    origin: FamilyOrigin | None,
    transition: Transition,
    delta: Fraction,
    options: Options,
) -> Entry:
    """The entry for a family asked at the start. Its proof replaces the precondition, which only controls need."""
    model = first_start_only(model, "check certified … using")
    (subject,) = subjects_for_check(model, [transition], options)
    evidence = model.not_markov.get(model.locate(transition)[0])
    family = evidence or Prover(model, delta, options).family(model, goals, transition, origin)
    if isinstance(family, Flaw | str):
        reason = markov_reason(family) if isinstance(family, str) else f"{NO_FAMILY}: {family.reason}"
        state, action, successor = transition
        anchor: dict[str, Any] = {"anchor": subject.anchor, "hits": subject.hits, "visits": subject.visits}
        return Entry(verdict="unknown", reason=reason, state=state, action=action, next=successor, **anchor)

    subject = subject._replace(probes=family)
    constants = subject.passing_constants(len(goals), delta) if options.controls else []
    found = [None if subject.obstacle else _control(model, subject, x, len(goals), delta) for x in constants]
    obstacle = subject.obstacle
    subject = subject._replace(obstacle=None, controls=tuple(filter(None, found)))
    (entry,) = audit_for_check(model, agent, [subject], len(goals), delta, options)
    if entry.verdict == "pass" and constants and obstacle:
        entry = entry.withheld(f"{UNASKED_CONTROL}, since {obstacle}")
    elif entry.verdict == "pass" and None in found:
        warn_of_uncontrolled(1)
    entry = dataclasses.replace(entry, actions=None)
    is_exact = not options.samples and isinstance(entry.anchor, Fraction)
    return _explained(entry, family, delta) if entry.verdict == "fail" and is_exact else entry


def _explained(entry: Entry, family: Family, delta: Fraction) -> Entry:
    """A failure, with its worst answer. If no p suits every answer, the estimate is from those that suit most."""
    assert isinstance(entry.anchor, Fraction)
    answers, p = [choice.sure for choice in choices_in(family, entry.entry_answers, None)], exact(entry.anchor)
    losses = [loss_of(weights, family.bets.worths(r, p)) for r, weights in enumerate(answers)]
    worst = family.bets.names[losses.index(max(losses))]
    reason = f"the answer to {worst} is not within delta of the best at the true p"
    return dataclasses.replace(entry, reason=reason, estimate=likeliest(family.bets, answers, delta))


def _control(model: Model, subject: Subject, constant: str, members: int, delta: Fraction) -> Control | None:
    """The row's built-in control, with as many trials as the family has members, or more if it needs that."""
    chances = row_chances(model, subject.state, subject.action)
    sizes = (
        row_control(constant, chances, nearest_first(model, subject.state), max(members, least))
        for least in _CONTROL_TRIALS
    )
    return next((control for control in sizes if control.rules_out_constant(delta)), None)
