"""The steps of `horizon.py` in whole numbers over one denominator, which each step multiplies by that of the chances.

A reward is one more term of its row. It reads a *constant*: an item before the states, whose value never changes.

With j steps left to take, only the states within j steps of a start are still read, so they are sorted by that. Now and
then the numbers are brought to lowest terms, and compared with the last ones. If a step has added the same to every
value, so will all the others, but for the discount.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from flint import fmpq, fmpz

from ltlcert.base import progress
from ltlcert.base.arrays import Array, Bools, ints, objects
from ltlcert.base.errors import LimitError
from ltlcert.base.numbers import ONE, ZERO, fraction
from ltlcert.checking.payoffs.payoff import Cumulative, Instant, weight_of
from ltlcert.checking.payoffs.question import Horizon
from ltlcert.model.quotient import traced_quotient
from ltlcert.product.countdown import distances
from ltlcert.product.domain.numerators import LARGEST_SUM, Numerators, Sums, best_numerators, numerators_of, trimmed
from ltlcert.product.start_values import StartValues, numbered_by_first_use

# A look at the numbers costs as much as several steps. The pause is doubled whenever it finds little to cancel.
_FIRST_PAUSE = 32
# From so many steps on, the length of the numbers tells how long they will be at the end.
_TELLING_STEPS = 200


class _Steps:
    """`values` has the `constants`, and then the states."""

    def __init__(self, question: Horizon) -> None:
        mdp, reward, self._maximize = question.mdp, question.reward, question.maximize
        chances = numerators_of(objects([*(question.payoff.discount * chance for chance in mdp.probabilities), ONE]))
        terms, first = Sums(mdp.first_row, mdp.first_entry, mdp.target, mdp.probability_id), 1 + reward.value_id
        self.constants = count = 0 if isinstance(question.payoff, Instant) else len(reward.values)
        if count:
            each, ends, one = np.arange(count, dtype=np.int32), mdp.first_entry[1:], len(mdp.probabilities)
            terms = Sums(
                np.append(each, count + mdp.first_row),
                np.append(each, count + mdp.first_entry + np.arange(mdp.row_count + 1, dtype=np.int32)),
                np.append(each, np.insert(count + mdp.target, ends, reward.value_id)),
                np.append(np.full(count, one), np.insert(mdp.probability_id, ends, one)),
            )
            first = np.append(1 + each, np.zeros(mdp.state_count, np.int32))
        self.values, self._chances = numerators_of(objects([ZERO, *reward.values])).take(first), chances
        most = 2 * chances.denominator
        self._largest_sum = int(most) if chances.are_whole and most < LARGEST_SUM else None
        coefficients = chances.listed.astype(np.int64) if self._largest_sum else chances.listed
        self._terms = terms._replace(coefficient=coefficients[terms.coefficient])

    def take(self, states: int) -> Bools:
        """One step for so many of the first states. Returns which of their rows are the best."""
        first_exit = self._terms.first_exit[: self.constants + states + 1]
        first_term = self._terms.first_term[: first_exit[-1] + 1]
        terms = Sums(first_exit, first_term, *(part[: first_term[-1]] for part in self._terms[2:]))
        sums, attains = best_numerators(terms, self.values, self._largest_sum, self._maximize)
        denominator = self.values.denominator * self._chances.denominator
        self.values = Numerators(
            np.ascontiguousarray(trimmed(sums)),
            denominator,
            are_whole=self.values.are_whole and self._chances.are_whole,
        )
        return attains[self.constants :]


def exact_values(question: Horizon) -> StartValues:
    total, discount = question.payoff.steps, question.payoff.discount
    question, distance = _by_distance(question)
    steps, rest, pause, look = _Steps(question), ZERO, _FIRST_PAUSE, _FIRST_PAUSE
    for done in progress.track(range(1, total + 1), "sweeping the steps of a reward exactly", total):
        before = steps.values
        steps.take(int(distance.searchsorted(total - done, "right")))
        if done < look or done == total:
            continue
        values = Numerators(steps.values.listed, steps.values.denominator, are_whole=steps.values.are_whole)
        if (added := _common_change(before, values, steps.constants)) is not None:
            rest = added * discount * weight_of(Cumulative(total - done, discount))
            break
        steps.values = _in_lowest_terms(values)
        if 2 * steps.values.denominator.bit_length() > values.denominator.bit_length():
            pause *= 2
        look = done + pause
        _check_length(steps.values, done, question)
    line, first_place = numbered_by_first_use(question.starts)
    ends = np.asarray(steps.values.take(steps.constants + question.starts[first_place])) + rest
    return StartValues(objects(map(fraction, ends))[:, None], line, first_place)


def exact_choices(question: Horizon) -> Iterator[Bools]:
    """The best rows with 1 step left, with 2, and so on."""
    steps = _Steps(question)
    while True:
        yield steps.take(question.mdp.state_count)


def _by_distance(question: Horizon) -> tuple[Horizon, Array]:
    """The question on the states that matter, sorted by the fewest steps from a start, and those numbers of steps."""
    mdp, total = question.mdp, question.payoff.steps
    distance = distances(mdp, question.starts).astype(np.int64)
    order = ints(np.argsort(distance, kind="stable")[: np.count_nonzero(distance <= total)])
    node = np.zeros(mdp.state_count, np.int32)
    node[order] = np.arange(len(order))
    near, origin = traced_quotient(mdp, node, len(order), (distance < total)[mdp.row_state], None)
    reward = question.reward.of_rows(order if isinstance(question.payoff, Instant) else origin)
    return replace(question, mdp=near, starts=node[question.starts], reward=reward), distance[order]


def _common_change(before: Numerators, after: Numerators, constants: int) -> fmpq | None:
    """What a step has added to the value of every state that it took, if that is one number."""
    states = np.arange(constants, len(after), dtype=np.int32)
    changes = after.listed[states] - before.take(states).listed * (after.denominator // before.denominator)
    return changes[0] * ONE / after.denominator if (changes == changes[0]).all() else None


def _in_lowest_terms(values: Numerators) -> Numerators:
    common = values.denominator if values.are_whole else fmpz(1)
    for numerator in values.listed.tolist():
        if common == 1:
            return values
        common = common.gcd(numerator)
    return Numerators(values.listed // common, values.denominator // common)


def _check_length(values: Numerators, done: int, question: Horizon) -> None:
    """Each 32 bits of a numerator count as a state."""
    total = question.payoff.steps
    bits = values.denominator.bit_length() * total // done
    if done >= _TELLING_STEPS and len(values) * (bits // 32) > question.max_states:
        message = f"the exact values over {total:,} steps are over the limit: {len(values):,} of them would each have"
        raise LimitError(f"{message} about {bits * 3 // 10:,} digits", hint="raise --max-states")
