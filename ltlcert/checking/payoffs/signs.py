"""Rewards of any sign, for a sum whose steps have a finite total weight W. The solvers take none that is negative.

If no reward is positive, the maximum is minus the minimum of their negatives. Otherwise a constant c is added to each
reward, which adds cW to the value of every policy. Taking cW off again cancels digits, so an enclosure may need a
finer tolerance. A value near 0 needs more: it is then enclosed from the optima of the gains and of the losses alone.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from flint import fmpq

from ltlcert.base.arrays import Floats
from ltlcert.base.numbers import ZERO, enclose, fraction
from ltlcert.checking.payoffs.horizon import solve_horizon
from ltlcert.checking.payoffs.payoff import Total, weight_of
from ltlcert.checking.payoffs.question import Answer, Question
from ltlcert.checking.payoffs.total import solve_total
from ltlcert.model.rewards import Reward
from ltlcert.product.start_values import StartValues, numbered_by_first_use
from ltlcert.solve.sound.interval_iteration import fit_floats

_FINEST_TOLERANCE = 1e-13


def exact_answer(question: Question[Any]) -> Answer:
    return _of_any_sign(question, None)


def enclosures(question: Question[Any], precision: float) -> Iterator[Answer]:
    """Ever dearer attempts, until the caller has one that is narrow enough. Raises OverflowError if floats fail."""
    rewards = question.reward.values
    is_mixed = min(rewards) < 0 < max(rewards)
    # A tenth of the precision is left for rounding, and with both signs most of it for what cancels.
    tolerance = max(_FINEST_TOLERANCE, precision / 1000) if is_mixed else 0.9 * precision
    yield (found := _of_any_sign(question, tolerance))
    if not is_mixed:
        return
    parts = None
    if not _least_size(found.values):
        parts = _by_parts(question, 0.1 * precision)
        yield (found := _narrowed(found, parts, question))
    if isinstance(question.payoff, Total):
        shift = enclose(-min(rewards) * weight_of(question.payoff))[1]
        finer = max(_FINEST_TOLERANCE, precision * _least_size(found.values) / (2 * shift))
        if finer < tolerance:
            found = _of_any_sign(question, finer)
            yield found if parts is None else _narrowed(found, parts, question)
    if parts is None:
        yield _narrowed(found, _by_parts(question, 0.1 * precision), question)


def _least_size(values: StartValues) -> float:
    """How near to 0 a value may be, among those that are not known exactly."""
    lower, upper = values.ends[values.ends[:, 0] != values.ends[:, 1]].T
    return float(np.maximum(lower, -upper).clip(0).min(initial=np.inf))


def _of_any_sign(question: Question[Any], tolerance: float | None) -> Answer:
    least, most = min(question.reward.values), max(question.reward.values)
    if least >= 0:
        return _solved(question, tolerance)
    if most <= 0:
        values, rows = _solved(_changed(question, lambda reward: -reward, not question.maximize), tolerance)
        return Answer(-values, rows)
    values, rows = _solved(_changed(question, lambda reward: reward - least, question.maximize), tolerance)
    shift = least * weight_of(question.payoff)
    ends = values.ends + fraction(shift) if tolerance is None else _outward(values.ends + enclose(shift))
    return Answer(replace(values, ends=ends), rows)


def _solved(question: Question[Any], tolerance: float | None) -> Answer:
    discount = question.payoff.discount
    chances = [discount * chance for chance in question.mdp.probabilities]
    if tolerance is not None and not fit_floats([*chances, 1 - discount, *question.reward.values]):
        raise OverflowError
    with np.errstate(over="ignore", invalid="ignore"):
        return (solve_total if isinstance(question.payoff, Total) else solve_horizon)(question, tolerance)


def _changed(question: Question[Any], change: Callable[[fmpq], fmpq], maximize: bool) -> Question[Any]:
    reward = Reward(question.reward.value_id, list(map(change, question.reward.values)))
    return replace(question, reward=reward, maximize=maximize)


def _by_parts(question: Question[Any], tolerance: float) -> Floats:
    """Bounds for each start, which are narrow where the gains or the losses are far the smaller, and exact for 0.

    Say that we maximize. No policy has more than the most gains less the least losses. The policy with the most gains
    has at most the most losses, and that with the least losses has no negative gains.
    """
    sign = 1 if question.maximize else -1

    def optimum(side: int, maximize: bool) -> Floats:
        found = _solved(_changed(question, lambda reward: max(side * reward, ZERO), maximize), tolerance).values
        return found.ends[found.line]

    gains, least_losses, most_losses = optimum(sign, True), optimum(-sign, False), optimum(-sign, True)
    lower = np.maximum(gains[:, 0] - most_losses[:, 1], 0 - least_losses[:, 1])
    bounds = _outward(np.column_stack([lower, gains[:, 1] - least_losses[:, 0]]))
    return bounds if question.maximize else 0 - bounds[:, ::-1]


def _narrowed(found: Answer, bounds: Floats, question: Question[Any]) -> Answer:
    """The policy that was found may not reach the new bounds, so an optimal one takes its place."""
    ends = found.values.ends[found.values.line]
    ends = np.column_stack([np.maximum(ends[:, 0], bounds[:, 0]), np.minimum(ends[:, 1], bounds[:, 1])])
    # As one complex number, a pair of bounds can be sorted.
    line, first_place = numbered_by_first_use(ends.view(np.complex128)[:, 0])
    return Answer(StartValues(ends[first_place], line, first_place), lambda: exact_answer(question).rows())


def _outward(sums: Floats) -> Floats:
    """Bounds from sums of two floats, which were rounded to nearest. Such a sum is 0 only if it is exact."""
    return np.where(sums == 0, 0.0, np.nextafter(sums, (-np.inf, np.inf)))
