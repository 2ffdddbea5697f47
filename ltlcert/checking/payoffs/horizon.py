"""The optimal reward over k steps, or at step k, by one Bellman step for each. No reward is negative.

After j steps, each state has its optimum with j steps left. For a sum, the values start at 0 and each row adds its
reward. For the reward at one step, they start at the states' rewards and no row adds anything.

The floats round to nearest. All terms are nonnegative, so each step is off by a factor within 1 ± δ. A positive value
is never let fall below a floor, where no product underflows, so a float is 0 just if the value is.

Exact values are whole numbers over one denominator, which each step multiplies by that of the probabilities.
"""

import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np

from ltlcert.base import progress
from ltlcert.base.arrays import Bools, Floats, Ints, ints, marked, objects, where
from ltlcert.base.numbers import ZERO, fraction
from ltlcert.base.options import too_many_states
from ltlcert.checking.payoffs.payoff import Cumulative, Instant
from ltlcert.checking.payoffs.question import Answer, Question
from ltlcert.model.graph import search
from ltlcert.native.sweep import back_up
from ltlcert.product.countdown import Countdown, FloatStep, steps_to
from ltlcert.product.domain.numerators import (
    LARGEST_SUM,
    Numerators,
    Sums,
    best_numerators,
    floats_of,
    numerators_of,
    trimmed,
)
from ltlcert.product.domain.sweep import widening
from ltlcert.product.start_values import StartValues, numbered_by_first_use

_Question = Question[Cumulative | Instant]

# Times any chance that fits floats, this is still far from underflow.
_FLOOR = 1e-200
_TASK = "sweeping the steps of a reward"


def solve_horizon(question: _Question, tolerance: float | None) -> Answer:
    """Exact values, or with any `tolerance` enclosures, which are as narrow as rounding allows."""
    if tolerance is None:
        return Answer(_exact(question), lambda: _policy(question, _exact_choices(question)))
    return Answer(_enclosed(question), lambda: _policy(question, _float_choices(question)))


def _enclosed(question: _Question) -> StartValues:
    mdp, steps = question.mdp, question.payoff.steps
    countdown = Countdown(mdp, _due(question), question.starts)
    line, first_place = numbered_by_first_use(countdown.node[question.starts])
    first, rewards = _float_terms(question)
    of_nodes = np.zeros(countdown.mdp.state_count)
    of_nodes[countdown.node] = first
    chances = floats_of(objects(countdown.mdp.probabilities) * question.payoff.discount)
    rewards = rewards[countdown.origin] if len(rewards) else rewards
    step = FloatStep(chances, rewards, question.maximize, math.inf, _FLOOR, _FLOOR)
    (values,) = countdown.swept(of_nodes, step, [steps], countdown.node[question.starts[first_place]], _TASK)
    # This δ is over three times what a step can be off by. So the bounds also hold for a policy that floats choose.
    slack = (steps + 1) * widening(mdp)
    if slack > 0.5:
        raise OverflowError
    lower = (values * (1 - slack) - 4 * steps * _FLOOR).clip(0)
    upper = np.where(values > 0, values / (1 - slack) + 4 * steps * _FLOOR, 0)
    return StartValues(np.column_stack([lower, upper]), line, first_place)


def _float_terms(question: _Question) -> tuple[Floats, Floats]:
    """Each state's value with no step left, and each row's reward if rows earn."""
    floats = floats_of(objects(question.reward.values))[question.reward.value_id]
    return (
        (floats, np.empty(0)) if isinstance(question.payoff, Instant) else (np.zeros(question.mdp.state_count), floats)
    )


def _due(question: _Question) -> Ints:
    """The first step after which each state's value may be positive, or -1."""
    mdp, earns = question.mdp, question.reward.is_earned
    if isinstance(question.payoff, Instant):
        steps = steps_to(mdp, search.all_rows(mdp), earns, question.maximize)
        return ints(np.where(steps == 0, 1, steps))
    at_once = (np.logical_or if question.maximize else np.logical_and).reduceat(earns, mdp.first_row[:-1])
    steps = steps_to(mdp, ~earns, at_once, question.maximize)
    return steps + (steps >= 0)


def _float_choices(question: _Question) -> Iterator[Bools]:
    """The best rows with 1 step left, with 2, and so on."""
    mdp, (values, rewards) = question.mdp, _float_terms(question)
    chances = floats_of(objects(mdp.probabilities) * question.payoff.discount)[mdp.probability_id]
    each_row, states = ints(np.arange(mdp.row_count)), ints(np.arange(mdp.state_count))
    terms = mdp.first_entry, mdp.target, chances, rewards, mdp.first_row, each_row, np.zeros_like(each_row), 0, states
    scores = np.empty(mdp.row_count)
    while True:
        best = np.full(mdp.state_count, 0.0 if question.maximize else np.inf)
        back_up(*terms, values, question.maximize, best, scores)
        yield scores == best[mdp.row_state]
        values = np.where(best > 0, best.clip(_FLOOR), 0)


def _exact(question: _Question) -> StartValues:
    line, first_place = numbered_by_first_use(question.starts)
    steps = question.payoff.steps
    values, _ = next(itertools.islice(progress.track(_exact_steps(question), _TASK, steps), steps, None))
    ends = objects(map(fraction, np.asarray(values.take(question.starts[first_place]))))
    return StartValues(ends[:, None], line, first_place)


def _exact_choices(question: _Question) -> Iterator[Bools]:
    return (attains[: question.mdp.row_count] for _, attains in itertools.islice(_exact_steps(question), 1, None))


def _exact_steps(question: _Question) -> Iterator[tuple[Numerators, Bools]]:
    """The values with 0 steps left, with 1, and so on, and the rows that attain them."""
    mdp, reward = question.mdp, question.reward
    coefficients = numerators_of(objects([*(question.payoff.discount * p for p in mdp.probabilities), ZERO + 1]))
    unit, one = coefficients.denominator, len(mdp.probabilities)
    rewards = numerators_of(objects(reward.values))
    if isinstance(question.payoff, Instant):
        terms, values = (
            Sums(mdp.first_row, mdp.first_entry, mdp.target, mdp.probability_id),
            rewards.take(reward.value_id),
        )
    else:
        count, ends = len(reward.values), mdp.first_entry[1:]
        more = np.arange(1, count + 1, dtype=np.int32)
        first_term = mdp.first_entry + np.arange(mdp.row_count + 1, dtype=np.int32)
        terms = Sums(
            np.append(mdp.first_row, mdp.row_count + more),
            np.append(first_term, first_term[-1] + more),
            np.append(np.insert(mdp.target, ends, mdp.state_count + reward.value_id), mdp.state_count - 1 + more),
            np.append(np.insert(mdp.probability_id, ends, one), np.full(count, one, np.int32)),
        )
        values = numerators_of(objects([ZERO, *reward.values])).take(
            np.append(np.zeros(mdp.state_count, np.int32), more)
        )
    largest = int(2 * unit) if coefficients.are_whole and 2 * unit < LARGEST_SUM else None
    typed = coefficients.listed.astype(np.int64) if largest else coefficients.listed
    terms, attains = terms._replace(coefficient=typed[terms.coefficient]), search.all_rows(mdp)
    while True:
        yield values, attains
        sums, attains = best_numerators(terms, values, largest, question.maximize)
        are_whole = values.are_whole and coefficients.are_whole
        values = Numerators(np.ascontiguousarray(trimmed(sums)), values.denominator * unit, are_whole=are_whole)


def _policy(question: _Question, choices: Iterator[Bools]) -> Sequence[Ints]:
    """A state keeps the row that it plays a step later while that is among the best, so that few tables differ."""
    mdp, steps = question.mdp, question.payoff.steps
    if steps * mdp.state_count > question.max_states:
        raise too_many_states(f"a policy for {steps:,} steps", question.max_states)
    rows, tables = mdp.first_row[:-1], []
    for is_best in progress.track(itertools.islice(choices, steps), "finding the optimal rows", steps):
        if len(beaten := where(~is_best[rows])):
            rows = rows.copy()
            rows[beaten] = search.first_rows(
                mdp, where(is_best & marked(mdp.state_count, beaten)[mdp.row_state]), beaten
            )
        tables.append(rows)
    return tables[::-1] or [rows]
