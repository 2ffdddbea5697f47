"""The exact step of a plan that many layers share, on numerators over one denominator that is never reduced.

The values of `exactly 2 of 20000` have tens of thousands of digits. Adding two such fractions takes a gcd, which costs
a hundred times as much as the rest. So a plan's coefficients are written as whole numbers over a *unit*: 3/10·x + 1/4·y
becomes 6·x + 5·y, and the denominator is multiplied by 20. Each layer then takes time linear in the digits.

A layer in which play must walk is linear too, as long as one policy stays optimal. So a small problem is solved only
when none of the policies so far passes Bellman's equations.
"""

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from flint import fmpq, fmpz

from ltlcert.base.arrays import Array, Ints, objects
from ltlcert.base.numbers import ONE
from ltlcert.product.domain.arithmetic import LinearForms
from ltlcert.product.domain.numerators import Numerators, Outputs, numerators_of
from ltlcert.solve.problem import Problem

# A plan starts in lowest terms, and keeps to them for a few layers, and for as long as its denominators are short.
_LEAST_USES = 4
_SHORT_BITS = 64
# Now and then a layer is reduced, to see whether its denominator is more than so many times as long as it need be.
_FIRST_TRIAL, _MOST_WASTE = 256, 50
_MOST_POLICIES = 32
# So many layers back, two values that are added get their units made equal.
_TRAIL = 3

Sum = Sequence[tuple[Any, int]]
_ZERO, _ONE = fmpz(0), fmpz(1)


class _WholeSums:
    """Sums of coefficients times inputs. `of` gives them times some number that makes the coefficients whole.

    The inputs were multiplied by `before` in the same layer. The layer's `unit` is the product of the two.
    """

    def __init__(self, sums: Sequence[Sum], before: fmpz = _ONE) -> None:
        self._sums, self._before, self.unit = sums, before, _ZERO
        self.rescale(before * functools.reduce(fmpz.lcm, [factor.q for terms in sums for factor, _ in terms], _ONE))

    def rescale(self, unit: fmpz) -> None:
        """Take a multiple of the unit."""
        if unit != self.unit:
            scale = unit // self._before
            whole = ([((factor * scale).p, source) for factor, source in terms or [(ONE, 0)]] for terms in self._sums)
            # Most steps of a trial only pass values on.
            self._whole = [(None if factor == 1 else factor, source, others) for (factor, source), *others in whole]
            self.unit = unit

    def of(self, inputs: list[fmpz]) -> list[fmpz]:
        totals = []
        for factor, source, others in self._whole:
            total = inputs[source] if factor is None else factor * inputs[source]
            for factor, source in others:
                total += factor * inputs[source]
            totals.append(total)
        return totals


class _Unreduced(Numerators):
    """`trail` has the sums of the last few layers that led to these numbers, the latest first."""

    def __init__(self, items: list[fmpz], denominator: fmpz, trail: tuple[_WholeSums, ...]) -> None:
        self.items, self.denominator, self.are_whole, self.trail = items, denominator, True, trail

    @functools.cached_property
    def _given(self) -> Array:  # type: ignore[override]
        return objects(self.items)


class UnreducedStep:
    """Takes the values of the following layers, as `in_lowest_terms` does, to the same outputs.

    Those are the `picked` ones of the `inputs` and the results, which are the best in each run of `forms`. With a
    `problem`, the picked ones are its terminals, and the outputs are its `nodes`.
    """

    def __init__(
        self,
        in_lowest_terms: Callable[[list[Outputs]], Outputs],
        inputs: int,
        forms: tuple[LinearForms, Ints] | None,
        picked: Ints,
        maximize: bool,
        problem: tuple[Problem, Ints] | None,
    ) -> None:
        self._in_lowest_terms, self._problem, self._maximize = in_lowest_terms, problem, maximize
        self._terms = inputs, forms, picked
        self._uses, self._next_trial, self._short_bits, self._reduces = 0, _FIRST_TRIAL, _SHORT_BITS, True
        self._policies: list[tuple[_WholeSums, _WholeSums]] = []

    def __call__(self, following: list[Outputs]) -> Outputs:
        self._uses += 1
        if self._reduces or (outputs := self._unreduced(following)) is None:
            reduced = self._in_lowest_terms(following)
            self._reduces = self._uses < _LEAST_USES or _bits(reduced) <= self._short_bits
            return reduced
        if self._uses >= self._next_trial:
            self._next_trial, bits = 4 * self._uses, _bits(outputs)
            if outputs.denominator.bit_length() > _MOST_WASTE * (bits + _SHORT_BITS):
                self._short_bits, self._reduces = 2 * bits + _SHORT_BITS, True
        return outputs

    @functools.cached_property
    def _options(self) -> tuple[_WholeSums, list[slice] | None]:
        """The sums of all that is picked, and those of each, unless each has one."""
        inputs, forms, picked = self._terms
        options: list[Sequence[Sum]] = [[[(ONE, source)]] for source in range(inputs)]
        if forms:
            sums = [[(factor, source), *others] for factor, source, others in forms[0].listed]
            options += [sums[start:stop] for start, stop in itertools.pairwise([*forms[1].tolist(), len(sums)])]
        chosen = [options[item] for item in picked.tolist()]
        ends = [0, *itertools.accumulate(map(len, chosen))]
        runs = list(itertools.starmap(slice, itertools.pairwise(ends))) if ends[-1] > len(chosen) else None
        return _WholeSums(list(itertools.chain(*chosen))), runs

    def _unreduced(self, following: list[Outputs]) -> _Unreduced | None:
        """None if the inputs have no short denominator in common, or the problem has had too many policies."""
        if len(self._policies) > _MOST_POLICIES or (joined := _joined(following)) is None:
            return None
        (inputs, denominator, trail), (sums, runs) = joined, self._options
        items = sums.of(inputs)
        if runs:
            best = max if self._maximize else min
            items = [best(items[run]) for run in runs]
        if self._problem:
            sums = self._optimal_policy(*self._problem, items)
            items = sums.of(items)
        return _Unreduced(items, denominator if sums.unit == 1 else denominator * sums.unit, (sums, *trail[:_TRAIL]))

    def _optimal_policy(self, problem: Problem, nodes: Ints, terminals: list[fmpz]) -> _WholeSums:
        """The nodes' values under a policy that is optimal for these terminals. The last one is tried first."""
        for index, (gains, values) in enumerate(self._policies):
            if max(gains.of(terminals), default=_ZERO) <= 0:
                self._policies.insert(0, self._policies.pop(index))
                return values
        chances, gains_of_rows = problem.linear_piece(list(map(fmpq, terminals)))
        gains, values = (
            _WholeSums(
                [[(factor, i) for i, factor in enumerate(line) if factor] for line in lines], self._options[0].unit
            )
            for lines in (gains_of_rows, [chances[node] for node in nodes.tolist()])
        )
        self._policies.insert(0, (gains, values))
        return values


def _bits(values: Outputs) -> int:
    """The length of the longest denominator in lowest terms."""
    return max([value.q.bit_length() for value in np.asarray(values).tolist()], default=0)


def _joined(following: list[Outputs]) -> tuple[list[fmpz], fmpz, tuple[_WholeSums, ...]] | None:
    """The numerators of 0, 1 and all the following values, their denominator, and a trail."""
    parts: list[_Unreduced] = []
    for values in following:
        if isinstance(values, _Unreduced):
            parts.append(values)
        elif len(values):
            if not (whole := numerators_of(values)).are_whole:
                return None
            parts.append(_Unreduced(whole.listed.tolist(), whole.denominator, ()))
    if not parts:
        return [_ZERO, _ONE], _ONE, ()
    denominator, trail, items = parts[0].denominator, parts[0].trail, parts[0].items
    for part in parts[1:]:
        if part.denominator == denominator:
            items = items + part.items
            continue
        # With unequal units the denominators would drift apart, and need ever longer factors to be made equal.
        for one, other in zip(trail, part.trail, strict=False):
            if one.unit != other.unit:
                one.rescale(unit := one.unit.lcm(other.unit))
                other.rescale(unit)
        denominator, factor, other_factor = _common_multiple(denominator, part.denominator)
        items, trail = _times(items, factor) + _times(part.items, other_factor), trail or part.trail
    return [_ZERO, denominator, *items], denominator, trail


def _common_multiple(one: fmpz, other: fmpz) -> tuple[fmpz, fmpz, fmpz]:
    """The least one, and what each must be multiplied by. Mostly one divides the other, which is quick to see."""
    if one < other:
        multiple, other_factor, factor = _common_multiple(other, one)
        return multiple, factor, other_factor
    quotient, rest = divmod(one, other)
    if not rest:
        return one, _ONE, quotient
    factor = other // (shared := other.gcd(rest))
    return one * factor, factor, one // shared


def _times(items: list[fmpz], factor: fmpz) -> list[fmpz]:
    return items if factor == 1 else [item * factor for item in items]
