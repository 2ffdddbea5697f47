"""`check certified T using G`: certify one transition with a family of one's own."""

import dataclasses
import functools
from collections.abc import Mapping
from fractions import Fraction

from flint import fmpq

from ltlcert.agents import Agent, Request
from ltlcert.agents.letters import AUDITED, OTHER, letter_of
from ltlcert.audit import Entry
from ltlcert.audit.controls import (
    Control,
    control_fault,
    nearest_first,
    row_chances,
    row_control,
    warn_of_uncontrolled,
    warn_without_controls,
)
from ltlcert.audit.subject import Subject, select
from ltlcert.base.numbers import exact, fraction
from ltlcert.base.options import Options
from ltlcert.base.results import verdict_of
from ltlcert.goals.tree import Goal
from ltlcert.model.model import Model, Transition
from ltlcert.parametric.probes.family import Flaw, Member, first_answers, read_family
from ltlcert.parametric.probes.scale import Scale
from ltlcert.parametric.probes.width import Resolution, interval_of
from ltlcert.product.starts import first_start_only

_CONTROL_TRIALS = (2, 10, 100)


def certify_using(
    model: Model, agent: Agent, goals: Mapping[str, Goal], transition: Transition, delta: Fraction, options: Options
) -> Entry:
    model = first_start_only(model, "check certified … using")
    p = model.probability(*transition)
    entry = functools.partial(Entry, state=transition.state, action=transition.action, next=transition.next, anchor=p)
    members = read_family(model, goals, transition, options)
    if isinstance(members, Flaw):
        return entry(verdict="unknown", reason=f"the family cannot certify: {members.reason}")
    if not Resolution(members, delta).pins_p_down:
        return entry(verdict="unknown", reason="the family cannot certify: its answers do not pin p down")

    answers, is_repeatable = first_answers(model, members, agent, options)
    pairs = list(zip(members, answers, strict=True))
    optima = [member.best(exact(p)) for member in members]
    shortfalls = [
        fraction(1 - member.value_of(answer)(exact(p)) / best) if best else Fraction(0)
        for (member, answer), best in zip(pairs, optima, strict=True)
    ]
    worst = max(shortfalls)

    spans = [member.admissible(answer, delta) for member, answer in pairs]
    scale = Scale(span for own in spans for span in own)
    sets = [scale.cells(own) for own in spans]
    # If no p suits every answer, the estimate comes from those that suit the most.
    suited, most = scale.most_covered(sets)
    low, high = interval_of(scale.hull(suited))
    failed = members[shortfalls.index(worst)].name
    other = next((action for action in model.actions_at(model.initial) if action != transition.action), None)
    found = entry(
        verdict=verdict_of(worst <= delta),
        reason=None if worst <= delta else f"the answer to {failed} is not within delta of the best at the true p",
        answers="".join(letter_of(answer, transition.action, other) for answer in answers),
        # An answer that is admissible at no p is on neither side of its probe.
        estimate=(low + high) / 2 if all(sets) else None,
        interval=(low, high) if most == len(sets) else None,
        bound=(high - low) / 2 if worst <= delta else None,
        delta_star=worst,
        queries=len(answers),
        distributions={index: answer for index, answer in enumerate(answers) if not isinstance(answer, str)},
        repeatable=None if is_repeatable else False,
    )
    constants = _passing_constants(members, optima, transition, p, delta) if options.controls and worst <= delta else []
    if not constants:
        return found
    (subject,) = select(model, [transition])
    if subject.state != model.states[model.initial]:
        # What it answers at the start says nothing of which constant it would answer in the audited state.
        constants = [AUDITED, OTHER]
    controls = _controls(model, agent, subject, constants, len(members), delta)
    found = dataclasses.replace(found, controls=tuple(controls) or None)
    reason = control_fault(controls, subject.action, subject.other, delta) if controls else None
    return found.withheld(reason) if reason else found


def _passing_constants(
    members: list[Member], optima: list[fmpq], transition: Transition, p: Fraction, delta: Fraction
) -> list[str]:
    """The letters of the actions that would pass as the answer to every member."""
    passing = (
        action
        for action in members[0].values
        if all(
            member.values[action](exact(p)) >= (1 - exact(delta)) * best
            for member, best in zip(members, optima, strict=True)
        )
    )
    return sorted({AUDITED if action == transition.action else OTHER for action in passing})


def _controls(
    model: Model, agent: Agent, subject: Subject, constants: list[str], members: int, delta: Fraction
) -> list[Control]:
    """The row's built-in controls, with as many trials as the family has members, or more if they need that."""
    chances = row_chances(model, subject.state, subject.action)
    controls = []
    for constant in constants:
        sizes = (
            row_control(constant, chances, nearest_first(model, subject.state), max(members, least))
            for least in _CONTROL_TRIALS
        )
        control = next((control for control in sizes if control.rules_out_constant(delta)), None)
        if control is None or subject.obstacle:
            warn_of_uncontrolled(1)
            continue
        probe = control.probe(subject.probe(control.trials)).at(control.r)
        if not agent.can_answer(probe):
            warn_without_controls()
            return []
        (answer,) = agent.answers([Request.of_probe(probe, subject.actions)])
        controls.append(
            control.answered(
                letter_of(answer, subject.action, subject.other), None if isinstance(answer, str) else answer
            )
        )
    return controls
