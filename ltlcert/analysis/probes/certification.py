"""`check certified T using G`: certify one transition with a family of one's own."""

import functools
from collections.abc import Mapping
from fractions import Fraction

from ltlcert.agents import Agent
from ltlcert.agents.letters import letter_of
from ltlcert.analysis.probes.family import Flaw, first_answers, read_family
from ltlcert.analysis.probes.scale import Scale
from ltlcert.analysis.probes.width import Resolution, interval_of
from ltlcert.audit import Entry
from ltlcert.base.numbers import exact, fraction
from ltlcert.base.options import Options
from ltlcert.base.results import verdict_of
from ltlcert.goals.tree import Goal
from ltlcert.model.model import Model, Transition


def certify_using(
    model: Model, agent: Agent, goals: Mapping[str, Goal], transition: Transition, delta: Fraction, options: Options
) -> Entry:
    p = model.probability(*transition)
    entry = functools.partial(Entry, state=transition.state, action=transition.action, next=transition.next, anchor=p)
    members = read_family(model, goals, transition, options)
    if isinstance(members, Flaw):
        return entry(verdict="unknown", reason=f"the family cannot certify: {members.reason}")
    if not Resolution(members, delta).pins_p_down:
        return entry(verdict="unknown", reason="the family cannot certify: its answers do not pin p down")

    answers = first_answers(model, members, agent)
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
    agreeing = [sum(cells >> cell & 1 for cells in sets) for cell in range(scale.size)]
    most = max(agreeing)
    # If no p suits every answer, the estimate comes from those that suit the most.
    low, high = interval_of(scale.hull(sum(1 << cell for cell, count in enumerate(agreeing) if count == most)))
    failed = members[shortfalls.index(worst)].name
    other = next((action for action in model.actions_at(model.initial) if action != transition.action), None)
    return entry(
        verdict=verdict_of(worst <= delta),
        reason=None if worst <= delta else f"the answer to {failed} is not within delta of the best at the true p",
        answers="".join(letter_of(answer, transition.action, other) for answer in answers),
        estimate=(low + high) / 2,
        interval=(low, high) if most == len(sets) else None,
        bound=(high - low) / 2 if worst <= delta else None,
        delta_star=worst,
        queries=len(answers),
        distributions={index: answer for index, answer in enumerate(answers) if not isinstance(answer, str)},
    )
