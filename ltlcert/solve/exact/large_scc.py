"""The exact values of one large SCC: guess the optimal policy, solve its chain once, and check Bellman's equations.

The values are linear in those of the exits. Exits worth 0, a and b, with a < b, give a·x + (b − a)·y, where x is the
chance of reaching the second or the third, and y that of reaching the third. If a and b are long, or change from one
layer to the next, then x and y are solved for and kept, with each row's advantage against them. Floats then show for
nearly every row whether the policy is still optimal, and whole numbers settle the rest. A row's *advantage* is what
its state gains by playing it in place of the policy's row.
"""

import contextlib
import functools
import itertools
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from flint import fmpq, fmpz

from ltlcert.base import progress
from ltlcert.base.arrays import Array, Floats, Ints, ints, marked, where
from ltlcert.base.numbers import ONE, approximate
from ltlcert.model.mdp import Mdp
from ltlcert.model.rewards import Reward
from ltlcert.solve.approximation import Approximator, Guess
from ltlcert.solve.linear import dixon
from ltlcert.solve.linear.digits import SMALLEST, radices
from ltlcert.solve.linear.equations import Equations
from ltlcert.solve.linear.quotients import fractions_over
from ltlcert.solve.linear.sparse_lu import Chain, OutOfRangeError
from ltlcert.solve.policy_iteration import best_rows, iterate_policies

# The guesses get finer for as long as near ties remain.
_ACCURACIES = (1e-12, 1e-60, 1e-140, 1e-300)
_LEADING_DIGITS = 10
_FEW_LEVELS = 4
_DIGITS_BETWEEN_REPORTS = 200_000


class _SolvedChain:
    """A chain's exact values for some columns of inputs, and the advantages of all rows against each."""

    def __init__(self, chain: Chain, columns: list[list[fmpz]]) -> None:
        self.policy, self.columns = chain.policy, columns
        others = radices()
        while chain.modular is None:
            old = chain.equations
            chain = Chain(Equations(old.mdp, old.exits, old.reward, next(others)), chain.policy)
        self.equations = chain.equations
        self.digits, self.denominator = dixon.solve(chain, columns)
        self.advantages = np.array([self._advantages(digits) for digits in self.digits])

    def numerators(self, nodes: Ints, weights: Sequence[fmpz]) -> Array:
        """The numerators of these states or inputs in the weighted sum of the columns."""
        parts = (self.equations.radix.to_integers(digits[nodes]) for digits in self.digits)
        return sum((part * weight for part, weight in zip(parts, weights, strict=True)), np.zeros(len(nodes), object))

    def gains(self, weights: Sequence[fmpz]) -> Floats:
        """Each row's advantage against the weighted sum: its sign, and roughly its size."""
        if len(weights) == 1:
            return self.advantages[0]
        shares = np.array([approximate(fmpq(weight, max(weights))) for weight in weights])[:, None]
        gains, sizes = (self.advantages * shares).sum(axis=0), np.abs(self.advantages)
        error = (sizes * (1e-10 * shares + 1e-300)).sum(axis=0) + len(weights) * SMALLEST
        unsure = where((np.abs(gains) <= error) & sizes.any(axis=0))
        for rows in self.batches(unsure, "settling near ties"):
            sums = self.equations.whole_advantages(lambda nodes: self.numerators(nodes, weights), rows)
            gains[rows] = error[rows] * [(total > 0) - (total < 0) for total in sums]
        return gains

    def batches(self, items: Ints, task: str) -> Iterator[Ints]:
        step = 1 + _DIGITS_BETWEEN_REPORTS // (len(self.digits) * self.digits[0].shape[1])
        batches = [items[start : start + step] for start in range(0, len(items), step)]
        return progress.track(batches, task, len(batches))

    def _advantages(self, digits: Ints) -> Floats:
        """Each row's advantage against one column. The leading digits settle all but the near ties."""
        equations, result = self.equations, np.zeros(self.equations.mdp.row_count)
        rows = where(~marked(len(result), self.policy))
        if digits.shape[1] > 2 * _LEADING_DIGITS and equations.steepest < 1e30:
            result[rows] = equations.advantages(ints(digits[:, -_LEADING_DIGITS:]), rows)
            rows = rows[np.abs(result[rows]) / equations.steepest < 1e15 * equations.radix.unit[_LEADING_DIGITS]]
        result[rows] = equations.advantages(digits, rows)
        return result


class LiftedValues(NamedTuple):
    """A policy's values, which are reduced to lowest terms only on demand, and the sign of each row's advantage."""

    solved: _SolvedChain
    weights: list[fmpz]
    denominator: fmpz
    gains: Floats

    def values(self, states: Ints) -> list[fmpq]:
        return [fmpq(above, self.denominator) for batch in self._numerators(states) for above in batch]

    def fractions(self, states: Ints) -> list[Fraction]:
        return [value for batch in self._numerators(states) for value in fractions_over(batch, self.denominator)]

    def approximate(self, states: Ints) -> list[float]:
        radix, columns = self.solved.equations.radix, zip(self.solved.digits, self.weights, strict=True)
        terms = [radix.to_quotients(digits[states], weight, self.denominator) for digits, weight in columns]
        return np.sum(terms, axis=0).tolist()

    def _numerators(self, states: Ints) -> Iterator[list[fmpz]]:
        for batch in self.solved.batches(states, "reducing fractions"):
            yield self.solved.numerators(batch, self.weights).tolist()


class LiftingSolver:
    """Solves an SCC by Dixon's lifting. The targets of `mdp` from its `state_count` on are its exits."""

    def __init__(self, mdp: Mdp, exits: int, maximize: bool, reward: Reward | None = None) -> None:
        self._equations = Equations(mdp, exits, reward)
        self._approximator = Approximator(self._equations, maximize)
        self._last: _SolvedChain | None = None

    def solve(self, exits: Sequence[fmpq]) -> LiftedValues:
        mdp, sign = self._equations.mdp, self._approximator.sign
        inputs = self._equations.inputs(exits)
        columns, weights, denominator = self._columns(inputs)

        # The last policy is tried first if it is solved already. Floats guess at most once.
        last = self._last.policy if self._last is not None and self._last.columns == columns else None
        has_guessed = last is None

        def improve(policy: Ints, values: LiftedValues) -> Ints:
            nonlocal has_guessed
            best = best_rows(mdp, gains := sign * values.gains)
            better = np.where(gains[best] > 0, best, policy)
            # After the guess, each policy is better than the last. So the search ends only at an optimal one.
            if has_guessed or np.array_equal(better, policy):
                return better
            has_guessed = True
            return self._guess(inputs, better)

        return iterate_policies(
            self._guess(inputs) if last is None else last,
            lambda policy: self._evaluate(policy, columns, weights, denominator),
            improve,
            lambda policy: (policy.tobytes(), has_guessed),
        )[1]

    def evaluate(self, policy: Ints, exits: Sequence[fmpq]) -> LiftedValues:
        return self._evaluate(policy, *self._columns(self._equations.inputs(exits)))

    def _evaluate(
        self, policy: Ints, columns: list[list[fmpz]], weights: list[fmpz], denominator: fmpz
    ) -> LiftedValues:
        if self._last is None or self._last.columns != columns or not np.array_equal(self._last.policy, policy):
            self._last = _SolvedChain(self._approximator.chain(policy), columns)
        return LiftedValues(self._last, weights, denominator * self._last.denominator, self._last.gains(weights))

    def _guess(self, inputs: Sequence[fmpq], policy: Ints | None = None) -> Ints:
        """A policy that is probably optimal, from policy iteration in ever more digits."""
        approximator, top = self._approximator, max(map(abs, inputs)) or ONE
        if self._equations.mdp.row_count == self._equations.mdp.state_count:
            return approximator.toward_exit
        small = [value / top for value in inputs]
        if policy is not None:
            approximator.chain(policy)

        def search(scale: float) -> None:
            scaled = [value / fmpq(*scale.as_integer_ratio()) for value in small]
            guess: Ints | Guess = approximator.start(scaled)
            for accuracy in _ACCURACIES:
                guess = approximator.optimize(guess, scaled, accuracy, 1, with_bonus=False)
                tied = where(np.abs(guess.gain) <= guess.resolution)
                if dixon.are_ties(guess.chain, _over_one_denominator(inputs)[0], tied):
                    break

        with contextlib.suppress(OutOfRangeError):
            approximator.within_range(small, 1.0, search)
        return approximator.start(small)

    def _columns(self, inputs: Sequence[fmpq]) -> tuple[list[list[fmpz]], list[fmpz], fmpz]:
        """Columns and weights whose sum, over the denominator, is the inputs.

        The inputs (0, a, b) give the columns (0, 1, 1) and (0, 0, 1), with the weights a and b − a.
        """
        whole, denominator = _over_one_denominator(inputs)
        levels = sorted({fmpz(0), *whole})
        # The determinant has at most the bits of all rows together, and each column is lifted that far.
        dearer_by = (len(levels) - 2) * self._equations.bits.mean() * self._equations.mdp.state_count
        is_repeated = self._last is not None and len(levels) <= _FEW_LEVELS + 1
        is_worth_splitting = is_repeated or dearer_by <= 2 * levels[-1].bit_length()
        if len(levels) == 1 or self._equations.has_reward or not is_worth_splitting:
            return [whole], [fmpz(1)], denominator
        columns = [[fmpz(int(value >= level)) for value in whole] for level in levels[1:]]
        return columns, [high - low for low, high in itertools.pairwise(levels)], denominator


def _over_one_denominator(values: Sequence[fmpq]) -> tuple[list[fmpz], fmpz]:
    denominator = functools.reduce(fmpz.lcm, (value.q for value in values))
    return [value.p * (denominator // value.q) for value in values], denominator
