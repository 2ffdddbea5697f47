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
from ltlcert.base.numbers import ONE, ZERO
from ltlcert.product.domain.arithmetic import LinearForms
from ltlcert.product.domain.numerators import Numerators, Outputs, numerators_of
from ltlcert.product.wiring import FIRST_OUTPUT
from ltlcert.solve.problem import Problem
from ltlcert.solve.reduction import BOTTOM

# A plan starts in lowest terms, and keeps to them for a few layers, and for as long as its denominators are short.
_LEAST_USES = 4
_SHORT_BITS = 64
# Now and then a layer is reduced, to see whether its denominator is more than so many times as long as it need be.
_FIRST_TRIAL, _MOST_WASTE = 256, 50
_MOST_POLICIES = 32
# Long numbers are compared by their leading bits first.
_LEADING_BITS, _LONG_BITS = 200, 50_000
# So many layers back, two values that are added get their units made equal. Walks count apart from other layers,
# since a walk's unit has factors that a single step does not need.
_TRAIL = 3

Sum = Sequence[tuple[Any, int]]
_ZERO, _ONE = fmpz(0), fmpz(1)


class _BestSums:
    """For each item, the best of its `options`, which are sums of coefficients times inputs.

    `of` gives them times some number that makes the coefficients whole. The inputs were multiplied by `before` in the
    same layer, and the layer's `unit` is the product of the two.
    """

    def __init__(self, options: Sequence[Sequence[Sum]], maximize: bool, before: fmpz = _ONE) -> None:
        self.options, self._best, self._before, self.unit = options, max if maximize else min, before, _ZERO
        self._sums = [terms or [(ONE, BOTTOM)] for sums in options for terms in sums]
        self._runs = list(itertools.starmap(slice, itertools.pairwise([0, *itertools.accumulate(map(len, options))])))
        self.has_choice = len(self._sums) > len(options)
        self.rescale(
            before * functools.reduce(fmpz.lcm, [factor.q for terms in self._sums for factor, _ in terms], _ONE)
        )

    def rescale(self, unit: fmpz) -> None:
        """Take a multiple of the unit."""
        if unit != self.unit:
            self.unit, self.is_scaled, scale = unit, unit != 1, unit // self._before
            whole = [[((factor * scale).p, source) for factor, source in terms] for terms in self._sums]
            self._whole = [(None if factor == 1 else factor, source, others) for (factor, source), *others in whole]
            self._doubt = 2 * max([sum([abs(factor) for factor, _ in terms]) for terms in whole], default=0)

    def of(self, inputs: list[fmpz]) -> list[fmpz]:
        if not self.has_choice:
            return _totals(self._whole, inputs)
        best, length = self._best, max(inputs[FIRST_OUTPUT:], default=_ZERO).bit_length()
        if length < _LONG_BITS:
            totals = _totals(self._whole, inputs)
            return [best(totals[run]) for run in self._runs]
        # Cutting the inputs off moves a sum by less than its coefficients add up to, so most options are ruled out.
        rough, items = _totals(self._whole, [item >> length - _LEADING_BITS for item in inputs]), []
        for run in self._runs:
            top = best(totals := rough[run])
            contenders = [
                terms for terms, total in zip(self._whole[run], totals, strict=True) if abs(total - top) <= self._doubt
            ]
            items.append(best(_totals(contenders, inputs)))
        return items


def _totals(sums: Sequence[tuple[fmpz | None, int, Sum]], inputs: list[fmpz]) -> list[fmpz]:
    """Each sum is its first coefficient, or None for 1, that term's input, and its other terms."""
    totals = []
    for factor, source, others in sums:
        total = inputs[source] if factor is None else factor * inputs[source]
        for factor, source in others:
            total += factor * inputs[source]
        totals.append(total)
    return totals


_Trail = tuple[_BestSums | None, ...]
_NO_TRAIL: _Trail = (None,) * (2 * _TRAIL)


class _Unreduced(Numerators):
    """`trail` has the sums of the last few walks that led here, the latest first, and then those of other layers."""

    def __init__(self, items: list[fmpz], denominator: fmpz, trail: _Trail) -> None:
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
        self._policies: list[tuple[_BestSums, _BestSums]] = []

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
    def _picked(self) -> _BestSums:
        inputs, forms, picked = self._terms
        options: list[Sequence[Sum]] = [[[(ONE, source)]] for source in range(inputs)]
        if forms:
            sums = [[(factor, source), *others] for factor, source, others in forms[0].listed]
            options += [sums[start:stop] for start, stop in itertools.pairwise([*forms[1].tolist(), len(sums)])]
        return _BestSums([options[item] for item in picked.tolist()], self._maximize)

    def _unreduced(self, following: list[Outputs]) -> _Unreduced | None:
        """None if the inputs have no short denominator in common, or the problem has had too many policies."""
        if len(self._policies) > _MOST_POLICIES or (joined := _joined(following)) is None:
            return None
        (inputs, denominator, trail), sums = joined, self._picked
        if self._problem:
            inputs = sums.of(inputs) if sums.has_choice else inputs
            sums = self._optimal_policy(*self._problem, inputs)
        denominator = denominator * sums.unit if sums.is_scaled else denominator
        start = 0 if self._problem else _TRAIL
        trail = (*trail[:start], sums, *trail[start : start + _TRAIL - 1], *trail[start + _TRAIL :])
        return _Unreduced(sums.of(inputs), denominator, trail)

    def _optimal_policy(self, problem: Problem, nodes: Ints, inputs: list[fmpz]) -> _BestSums:
        """The nodes' values under a policy that is optimal for these inputs. The last one is tried first.

        The inputs are the terminals if those have a choice. If not, the terminals' sums are put into the policy's.
        """
        for index, (gain, values) in enumerate(self._policies):
            if not gain.of(inputs)[0]:
                self._policies.insert(0, self._policies.pop(index))
                return values
        picked = self._picked
        chances, gains = problem.linear_piece(list(map(fmpq, inputs if picked.has_choice else picked.of(inputs))))
        terminals = [[(ONE, i)] if picked.has_choice else sums[0] for i, sums in enumerate(picked.options)]
        gain = _BestSums([[[], *[_combined(line, terminals) for line in gains]]], maximize=True)
        options = [[_combined(chances[node], terminals)] for node in nodes.tolist()]
        self._policies.insert(0, (gain, _BestSums(options, self._maximize, picked.unit if picked.has_choice else _ONE)))
        return self._policies[0][1]


def _combined(weights: Sequence[fmpq], sums: Sequence[Sum]) -> Sum:
    factors: dict[int, fmpq] = {}
    for weight, terms in zip(weights, sums, strict=True):
        for factor, source in terms:
            factors[source] = factors.get(source, ZERO) + weight * factor
    return [(factor, source) for source, factor in factors.items() if factor]


def _bits(values: Outputs) -> int:
    """The length of the longest denominator in lowest terms."""
    return max([value.q.bit_length() for value in np.asarray(values).tolist()], default=0)


def _joined(following: list[Outputs]) -> tuple[list[fmpz], fmpz, _Trail] | None:
    """The numerators of 0, 1 and all the following values, their denominator, and a trail."""
    parts: list[_Unreduced] = []
    for values in following:
        if isinstance(values, _Unreduced):
            parts.append(values)
        elif len(values):
            if not (whole := numerators_of(values)).are_whole:
                return None
            parts.append(_Unreduced(whole.listed.tolist(), whole.denominator, _NO_TRAIL))
    if not parts:
        return [_ZERO, _ONE], _ONE, _NO_TRAIL
    denominator, trail, items = parts[0].denominator, parts[0].trail, parts[0].items
    for part in parts[1:]:
        if part.denominator == denominator:
            items = items + part.items
            continue
        # With unequal units the denominators would drift apart, and need ever longer factors to be made equal.
        for one, other in zip(trail, part.trail, strict=True):
            if one and other and one.unit != other.unit:
                one.rescale(unit := one.unit.lcm(other.unit))
                other.rescale(unit)
        denominator, factor, other_factor = _common_multiple(denominator, part.denominator)
        items, trail = (
            _times(items, factor) + _times(part.items, other_factor),
            part.trail if trail is _NO_TRAIL else trail,
        )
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
