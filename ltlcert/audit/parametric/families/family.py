"""A family of probes as functions of p: the optimum of each member after each first action.

Say a member bets on one trial, so that `push` is worth 1 - p and `wait` is worth p. At delta 1/5, `push` is admissible
where 1 - p >= 4p/5, which is up to p = 5/9.
"""

import functools
import itertools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from ltlcert.agents.agent import Answer
from ltlcert.audit.parametric.curves.piecewise import (
    Piecewise,
    Span,
    at_least,
    common_spans,
    each_at_least,
    whole_multiple,
)
from ltlcert.audit.parametric.curves.roots import LEFT_END, RIGHT_END
from ltlcert.audit.parametric.specific.decision import UNDECIDED, decide, explain
from ltlcert.audit.parametric.specific.model_class import ModelClass, fixes_p
from ltlcert.audit.parametric.specific.witnesses import Refutation
from ltlcert.base.numbers import Rational, exact
from ltlcert.base.options import Options
from ltlcert.base.results import Verdict
from ltlcert.logic.goals.tree import Goal, starting_with
from ltlcert.model.model import Model, Starts, Transition


@dataclass(frozen=True)
class MemberCurves:
    """One probe of a family. `values` has its optimum after each first action."""

    name: str
    goal: Goal
    values: Mapping[str, Piecewise]

    def admissible(self, answer: Answer, delta: Rational) -> list[Span]:
        """The ranges of p in which the answer is worth at least 1 - `delta` of the best."""
        value, times = self._whole_multiple(answer)
        # Comparing with each bet in turn saves finding where the best one changes.
        share = times * (1 - exact(delta))
        return _common([at_least(value, bet, share) for bet in _distinct(self.values.values()) if bet is not value])

    def admissible_actions(self, delta: Rational) -> dict[str, list[Span]]:
        """As `admissible`, for each first action. Those that are worth the same share their ranges."""
        distinct, share = _distinct(self.values.values()), 1 - exact(delta)
        spans: list[list[list[Span]]] = [[] for _ in distinct]
        for (i, one), (j, other) in itertools.combinations(enumerate(distinct), 2):
            if share == 1:
                here, there = each_at_least(one, other)
            else:
                here, there = at_least(one, other, share), at_least(other, one, share)
            spans[i].append(here)
            spans[j].append(there)
        common = list(map(_common, spans))
        return {action: common[distinct.index(value)] for action, value in self.values.items()}

    def _whole_multiple(self, answer: Answer) -> tuple[Piecewise, int]:
        shares = {answer: 1} if isinstance(answer, str) else answer
        return whole_multiple((exact(share), self.values[action]) for action, share in shares.items())


def _distinct(functions: Iterable[Piecewise]) -> list[Piecewise]:
    listed = list(functions)
    return [function for place, function in enumerate(listed) if function not in listed[:place]]


def _common(sets: list[list[Span]]) -> list[Span]:
    return functools.reduce(common_spans, sets) if sets else [(LEFT_END, RIGHT_END)]


class Flaw(NamedTuple):
    """The reason why some goals are not a family of probes."""

    verdict: Verdict
    reason: str
    member: str | None = None
    witnesses: tuple[Model, Model] | None = None


def read_family(
    model: Model,
    goals: Mapping[str, Goal],
    transition: Transition,
    options: Options,
    *,
    refutes: bool = True,
    everywhere: bool = False,
) -> list[MemberCurves] | Flaw:
    """The members' curves, if every goal is proved specific after every first action, and otherwise why not."""
    if fixes_p(model, transition):
        p = model.probability(*transition)
        return Flaw("fail", f"every model with these possible transitions has p = {p}, so there is nothing to pin down")
    actions = model.actions_at(model.initial)
    keys = [(name, action) for name in goals for action in actions]
    started = [starting_with(action, goals[name]) for name, action in keys]
    models = ModelClass(model.with_starts(Starts((model.initial,))), transition, everywhere, options)
    found = decide(models, started, refutes=refutes, needs_all=False)

    values: dict[str, dict[str, Piecewise]] = {name: {} for name in goals}
    undecided = None
    for (name, action), value in zip(keys, found, strict=True):
        subject = f"{name}, with the first action {action},"
        if isinstance(value, Refutation):
            return Flaw("fail", f"{subject} is not specific. {explain(value, transition)}", name, value.witnesses)
        if value is None:
            undecided = undecided or Flaw("unknown", f"{subject} may not be specific: {UNDECIDED}", name)
        else:
            values[name][action] = value
    return undecided or [MemberCurves(name, goals[name], after) for name, after in values.items()]
