"""Exact probabilities along a chain of layers, as short numbers times a product of powers that is left unevaluated.

Where nothing is worth 1, doubling a layer's inputs doubles its outputs, and keeps its optimal rows. So a layer with one
input is solved once, for the input 1/2, and the true input becomes a factor. In `repeat 400 (…)` each copy adds the
same factor c, and c^400 is worked out once, when it is read, in place of 400 products of ever longer fractions.
"""

import functools
import itertools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from flint import fmpq, fmpz

from ltlcert.base.arrays import Array, Ints, objects
from ltlcert.base.numbers import ONE
from ltlcert.product.backward import Step
from ltlcert.product.domain.numerators import Outputs, items_of
from ltlcert.product.domain.values import LayerPolicy, OptimalValues
from ltlcert.product.regions import MEETS, Visit
from ltlcert.product.wiring import View
from ltlcert.solve.reduction import TOP

_HALF = objects([fmpq(1, 2)])
# Each layer has a copy of the powers, so more factors than this are multiplied out.
_MOST_FACTORS = 64

_Powers = Mapping[tuple[fmpz, fmpz], int]


class Scaled:
    """The `short` values times some `powers`, which have an exponent for each numerator and denominator."""

    def __init__(self, short: Outputs, powers: _Powers) -> None:
        self.short, self.powers = short, powers

    def at(self, items: Ints) -> Array:
        return items_of(self.short, items) * self.scale

    def powers_with(self, factor: fmpq) -> _Powers:
        powers = self.powers if len(self.powers) < _MOST_FACTORS else {(self.scale.p, self.scale.q): 1}
        return {**powers, (key := (factor.p, factor.q)): powers.get(key, 0) + 1}

    @functools.cached_property
    def scale(self) -> fmpq:
        """a^5·b^4 is taken as a·(ab)^4, since a power needs no gcd, and a product of two long fractions does."""
        scale, base, falling = ONE, ONE, sorted(self.powers.items(), key=lambda power: -power[1])
        for (factor, exponent), (_, lower) in itertools.pairwise([*falling, ((), 0)]):
            base *= fmpq(*factor)
            scale *= base ** (exponent - lower)
        return scale


class ScaledValues(NamedTuple):
    """The `plain` domain, for a product in which at most one layer follows each."""

    plain: OptimalValues

    def step(self, shape: Visit, forms: Sequence[View]) -> Step[Outputs | Scaled, View, LayerPolicy | None]:
        step, region = self.plain.step(shape, forms), shape.region
        if not forms:
            return lambda _: step([])
        can_meet = MEETS in region.exit_outcomes or (region.waiting is not None and region.waiting.can_meet.any())
        is_homogeneous = not can_meet and TOP not in forms[0].source
        at_half = functools.cache(lambda: step([_HALF]))

        def scaled_step(inputs: list[Outputs | Scaled]) -> tuple[View, Outputs | Scaled, LayerPolicy | None]:
            (values,) = inputs
            if is_homogeneous and isinstance(values, np.ndarray) and len(values) == 1:
                values = Scaled(values, {})
            if not isinstance(values, Scaled):
                return step([values])
            if not is_homogeneous:
                return step([np.asarray(values.short) * values.scale])
            if len(values.short) != 1:
                view, outputs, choice = step([values.short])
                return view, Scaled(outputs, values.powers), choice
            view, outputs, choice = at_half()
            return view, Scaled(outputs, values.powers_with(2 * np.asarray(values.short)[0])), choice

        return scaled_step
