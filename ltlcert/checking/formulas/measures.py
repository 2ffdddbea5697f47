"""What a P, R, T or S asks of the model, and its values in any states."""

import dataclasses
from collections.abc import Callable, Hashable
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
_ROUGH = 0.5

# Exact values, bounds that tell only whether a probability is 0 or 1, or bounds of some relative width.
Accuracy = Literal["exact", "graph"] | float


class Quantity(NamedTuple):
    """The optimum that an operator stands for.

    `counted` is the name of a reward, the label of a share, or None for a probability and for steps.
    A goal has a `name`, which is the text of the formula that it stands for. A quantity that `is_agents` is no
    optimum, but what an agent achieves.
    """

    subject: Goal | Payoff
    maximize: bool
    is_probability: bool
    counted: str | Label | None
    name: str = ""
    is_agents: bool = False


# An agent's values from the initial states of a model, as the options ask for them.
AgentValues = Callable[[Model, Quantity, Options], StartValues]


def quantity_of(measure: Measure, reward: str | None, conditions: Conditions) -> Quantity:
    """`reward` names the reward that an R adds up. A measure without a direction is an agent's, or on a chain."""
    path, scope, is_probability = measure.path, conditions.scope, measure.letter == "P"
    maximize = measure.direction == "max" if measure.direction else is_probability
    if measure.letter == "S":
        return Quantity(LongRun(), maximize, False, conditions.label(path), is_agents=measure.is_agents)
    if isinstance(path, PayoffTerm) and path.letter == "F" and scope.discount(path) == 1:
        path = Temporal(path.origin, "F", path.operands, None, None)
    if isinstance(path, PayoffTerm):
        return Quantity(_payoff(path, conditions), maximize, False, reward, is_agents=measure.is_agents)
    goal, model = goal_of(path, conditions), conditions.labels.base
    # In a chain, a bound speaks of the value of R=?. A miss makes that inf, and a maximum of negative rewards -inf.
    if measure.is_implied and reward is not None and model.row_count == model.state_count:
        maximize &= not model.find_reward(reward).is_negative.any()
    counted_until = goal if is_probability else until_good_prefix(goal, path.place)
    return Quantity(counted_until, maximize, is_probability, reward, goal_text(goal), measure.is_agents)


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
    """Solves the quantities of one file's properties, and remembers their values.

    In a sweep each combination has a solver, and all use one `shared` table. It is keyed by the states and the labels
    too, so that a bound never depends on which combinations ran before.
    """

    def __init__(
        self, labels: Labels, shared: dict[Hashable, StartValues] | None = None, agent: AgentValues | None = None
    ) -> None:
        self.labels, self._shared, self._agent = labels, shared, agent
        self._found: dict[tuple[Quantity, Accuracy], _Found] = {}

    def starting_in(self, states: Ints) -> Model:
        return self.labels.model().with_starts(Starts(tuple(states.tolist())))

    def exact(self, quantity: Quantity, states: Ints, options: Options) -> Exact:
        return _exact(self._at(quantity, "exact", states, options), states)

    def bounds(self, quantity: Quantity, accuracy: Accuracy, states: Ints, options: Options) -> Floats:
        found = self._at(quantity, accuracy, states, options)
        # The sound engine may have had to turn to rationals.
        return _exact(found, states).bounds() if found.ends.dtype == object else found.ends[found.line[states]]

    def _at(self, quantity: Quantity, accuracy: Accuracy, states: Ints, options: Options) -> _Found:
        found = self._found.get(key := (quantity, accuracy))
        if found is None or found.line[states].min() < 0:
            values = self._solved_once(quantity, accuracy, states, options)
            found = _Found(values.ends, np.full(self.labels.base.state_count, -1, np.int32))
            found.line[states] = values.line
        _remember(self._found, key, found)
        return found

    def _solved_once(self, quantity: Quantity, accuracy: Accuracy, states: Ints, options: Options) -> StartValues:
        if self._agent and quantity.is_agents:
            # Bounds of any precision tell 0 and 1 from other probabilities.
            needed = _ROUGH if accuracy == "graph" else accuracy
            return self._agent(self.starting_in(states), quantity, _with_accuracy(options, needed))
        if self._shared is None:
            return _solved(self.starting_in(states), quantity, accuracy, options)
        work = quantity, accuracy, states.tobytes(), self.labels.added()
        values = self._shared.get(work) or _solved(self.starting_in(states), quantity, accuracy, options)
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


def _with_accuracy(options: Options, accuracy: Accuracy) -> Options:
    if isinstance(accuracy, float):
        return dataclasses.replace(options, engine="sound", precision=accuracy)
    return dataclasses.replace(options, engine="exact")


def _solved(model: Model, quantity: Quantity, accuracy: Accuracy, options: Options) -> StartValues:
    subject, maximize, is_probability, counted, name, _ = quantity
    options = _with_accuracy(options, accuracy)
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
