"""What a P, R, T or S asks of the model, and its values in any states."""

import dataclasses
from collections.abc import Hashable
from typing import Any, Literal, NamedTuple

import numpy as np
from flint import fmpq

from ltlcert.base.arrays import Array, Floats, Ints, ints
from ltlcert.base.options import Options
from ltlcert.checking.cosafe import until_good_prefix
from ltlcert.checking.formulas.vectors import Exact
from ltlcert.checking.optimum import counted_reward
from ltlcert.checking.payoffs.payoff import Cumulative, Instant, LongRun, Payoff, Total
from ltlcert.logic.goals.text import goal_text
from ltlcert.logic.goals.tree import Goal, Label
from ltlcert.logic.properties.paths import Conditions, Labels, goal_of
from ltlcert.logic.properties.terms import Measure, PayoffTerm, Temporal
from ltlcert.model.model import Model, Starts
from ltlcert.product.objective import Objective
from ltlcert.product.optimum import goal_values, probability_bounds
from ltlcert.product.start_values import StartValues

# Each holds a value for every state, so only the latest few are kept.
_MOST_REMEMBERED = 8

# Exact values, bounds that tell only whether a probability is 0 or 1, or bounds of some relative width.
Accuracy = Literal["exact", "graph"] | float


class Question(NamedTuple):
    """`counted` is the name of a reward, the label of a share, or None for a probability and for steps.

    A goal has a `name`, which is the text of the formula that it stands for.
    """

    subject: Goal | Payoff
    maximize: bool
    is_probability: bool
    counted: str | Label | None
    name: str = ""


def question_of(measure: Measure, reward: str | None, conditions: Conditions) -> Question:
    """`reward` is the name of that of an R. Without a direction, the model has no choices."""
    path, scope, is_probability = measure.path, conditions.scope, measure.letter == "P"
    maximize = measure.direction == "max" if measure.direction else is_probability
    if measure.letter == "S":
        return Question(LongRun(), maximize, False, conditions.label(path))
    if isinstance(path, PayoffTerm) and path.letter == "F" and scope.discount(path) == 1:
        path = Temporal(path.origin, "F", path.operands, None, None)
    if isinstance(path, PayoffTerm):
        return Question(_payoff(path, conditions), maximize, False, reward)
    goal, model = goal_of(path, conditions), conditions.labels.base
    # In a chain, a bound speaks of the value of R=?. A miss makes that inf, and a maximum of negative rewards -inf.
    if measure.is_implied and reward is not None and model.row_count == model.state_count:
        maximize &= min(model.find_reward(reward).values) >= 0
    counted_until = goal if is_probability else until_good_prefix(goal, path.place)
    return Question(counted_until, maximize, is_probability, reward, goal_text(goal))


def _payoff(term: PayoffTerm, conditions: Conditions) -> Payoff:
    steps, discount = conditions.scope.steps(term), conditions.scope.discount(term)
    if term.letter == "S":
        return LongRun()
    if steps is None:
        return Total(discount, conditions.label(term.operands[0]).name if term.operands else None)
    return Cumulative(steps, discount) if term.letter == "C" else Instant(steps)


class _Found(NamedTuple):
    """State s has `ends[line[s]]`, as in `StartValues`. The line is -1 where the state was not asked for."""

    ends: Array
    line: Ints


class Solver:
    """Answers the questions of one file's properties, and remembers the answers.

    Solvers that have labels of their own can have `shared` answers. Only equal work is shared, so that no bound depends
    on what another was asked.
    """

    def __init__(self, labels: Labels, shared: dict[Hashable, StartValues] | None = None) -> None:
        self.labels, self._shared = labels, shared
        self._found: dict[tuple[Question, Accuracy], _Found] = {}

    def starting_in(self, states: Ints) -> Model:
        return self.labels.model().with_starts(Starts(tuple(states.tolist())))

    def exact(self, question: Question, states: Ints, options: Options) -> Exact:
        return _exact(self._at(question, "exact", states, options), states)

    def bounds(self, question: Question, accuracy: Accuracy, states: Ints, options: Options) -> Floats:
        found = self._at(question, accuracy, states, options)
        # The sound engine may have had to turn to rationals.
        return _exact(found, states).bounds() if found.ends.dtype == object else found.ends[found.line[states]]

    def _at(self, question: Question, accuracy: Accuracy, states: Ints, options: Options) -> _Found:
        found = self._found.get(key := (question, accuracy))
        if found is None or found.line[states].min() < 0:
            values = self._solved_once(question, accuracy, states, options)
            found = _Found(values.ends, np.full(self.labels.base.state_count, -1, np.int32))
            found.line[states] = values.line
        _remember(self._found, key, found)
        return found

    def _solved_once(self, question: Question, accuracy: Accuracy, states: Ints, options: Options) -> StartValues:
        if self._shared is None:
            return _solved(self.starting_in(states), question, accuracy, options)
        work = question, accuracy, states.tobytes(), self.labels.added()
        values = self._shared.get(work) or _solved(self.starting_in(states), question, accuracy, options)
        _remember(self._shared, work, values)
        return values


def _remember(latest: dict[Any, Any], key: Hashable, value: object) -> None:
    latest.pop(key, None)
    latest[key] = value
    if len(latest) > _MOST_REMEMBERED:
        del latest[next(iter(latest))]


def _exact(found: _Found, states: Ints) -> Exact:
    used, inverse = np.unique(found.line[states], return_inverse=True)
    # Many lines may have one value, which is then worked with once.
    known: dict[tuple[int, int] | float, int] = {}
    keys = (value if isinstance(value, float) else value.as_integer_ratio() for value in found.ends[used, 0].tolist())
    line = ints([known.setdefault(key, len(known)) for key in keys])[inverse]
    return Exact([key if isinstance(key, float) else fmpq(*key) for key in known], line)


def _solved(model: Model, question: Question, accuracy: Accuracy, options: Options) -> StartValues:
    subject, maximize, is_probability, counted, name = question
    if isinstance(accuracy, float):
        options = dataclasses.replace(options, engine="sound", precision=accuracy)
    else:
        options = dataclasses.replace(options, engine="exact")
    if isinstance(subject, Payoff):
        from ltlcert.checking.payoffs.optimum import payoff_values
        from ltlcert.checking.payoffs.result import payoff_reward

        objective = Objective(maximize, payoff_reward(model, subject, counted))
        return payoff_values(model, subject, objective, options).values
    if accuracy == "graph":
        from ltlcert.checking.formulas.qualitative import zero_or_one

        return zero_or_one(model, subject, maximize, options)
    if is_probability and accuracy != "exact":
        return probability_bounds(model, subject, maximize, options, any_width=False)
    assert not isinstance(counted, Label)
    objective = Objective(maximize, None if is_probability else counted_reward(model, counted))
    return goal_values(model, {name: subject}, objective, options)[name].values
