"""The steps of `horizon.py` in floats, with their rounding counted.

All terms are nonnegative, so each step is off by a factor within 1 ± δ, and k of them by a factor from 1 − kδ to
1 / (1 − kδ). A positive value is raised to a floor at which no product underflows. That adds at most the floor in each
step, and a float is then 0 just if the value is.
"""

import math
from collections.abc import Iterator

import numpy as np

from ltlcert.base.arrays import Bools, Floats, Ints, ints, objects
from ltlcert.checking.payoffs.payoff import Instant
from ltlcert.checking.payoffs.question import Horizon
from ltlcert.model.graph import search
from ltlcert.native.sweep import back_up
from ltlcert.product.countdown import Countdown, FloatStep, steps_to
from ltlcert.product.domain.numerators import floats_of
from ltlcert.product.domain.sweep import widening
from ltlcert.product.start_values import StartValues, numbered_by_first_use

# A chance that `fit_floats` allows is above 10⁻¹⁰⁰.
_FLOOR = 1e-200


def enclosed_values(question: Horizon) -> StartValues:
    """The bounds also hold for a policy that plays the `float_choices`."""
    steps, countdown = question.payoff.steps, Countdown(question.mdp, _due(question), question.starts)
    starts, (of_states, rewards) = countdown.node[question.starts], _terms(question)
    line, first_place = numbered_by_first_use(starts)
    first = np.zeros(countdown.mdp.state_count)
    first[countdown.node] = of_states
    chances = floats_of(objects(countdown.mdp.probabilities) * question.payoff.discount)
    rewards = rewards[countdown.origin] if len(rewards) else rewards
    step = FloatStep(chances, rewards, question.maximize, math.inf, _FLOOR, _FLOOR)
    (values,) = countdown.swept(first, step, [steps], starts[first_place], "sweeping the steps of a reward")
    # The policy's floats may be off twice: in choosing its rows, and in what those are worth. This δ is over 3 errors.
    slack = (steps + 1) * widening(question.mdp)
    if slack > 0.5:
        raise OverflowError
    lower = (values * (1 - slack) - 4 * steps * _FLOOR).clip(0)
    upper = np.where(values > 0, values / (1 - slack) + 4 * steps * _FLOOR, 0)
    return StartValues(np.column_stack([lower, upper]), line, first_place)


def float_choices(question: Horizon) -> Iterator[Bools]:
    """The best rows with 1 step left, with 2, and so on."""
    mdp, (values, rewards) = question.mdp, _terms(question)
    chances = floats_of(objects(mdp.probabilities) * question.payoff.discount)[mdp.probability_id]
    rows, states = ints(np.arange(mdp.row_count)), ints(np.arange(mdp.state_count))
    terms = mdp.first_entry, mdp.target, chances, rewards, mdp.first_row, rows, np.zeros_like(rows), 0, states
    scores = np.empty(mdp.row_count)
    while True:
        best = np.full(mdp.state_count, 0.0 if question.maximize else np.inf)
        back_up(*terms, values, question.maximize, best, scores)
        yield scores == best[mdp.row_state]
        values = np.where(best > 0, best.clip(_FLOOR), 0)


def _terms(question: Horizon) -> tuple[Floats, Floats]:
    """Each state's value with no step left, and each row's reward if rows earn."""
    floats = floats_of(objects(question.reward.values))[question.reward.value_id]
    if isinstance(question.payoff, Instant):
        return floats, np.empty(0)
    return np.zeros(question.mdp.state_count), floats


def _due(question: Horizon) -> Ints:
    """The first step that can change each state's value, or -1 if that stays 0."""
    mdp, earns = question.mdp, question.reward.is_earned
    if isinstance(question.payoff, Instant):
        steps = steps_to(mdp, search.all_rows(mdp), earns, question.maximize)
        return ints(np.where(steps == 0, 1, steps))
    at_once = (np.logical_or if question.maximize else np.logical_and).reduceat(earns, mdp.first_row[:-1])
    steps = steps_to(mdp, ~earns, at_once, question.maximize)
    return steps + (steps >= 0)
