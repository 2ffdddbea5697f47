"""A product with its optimal values, and the optimal rows if they were asked for. Results and policies all read it."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import numpy as np

from ltlcert.base.arrays import Array, Ints, ints, objects, where
from ltlcert.base.numbers import fraction
from ltlcert.logic.goals.tree import Goal
from ltlcert.product.backward import Pass, backward
from ltlcert.product.domain.arithmetic import Arithmetic
from ltlcert.product.domain.compiled import compiled_pass
from ltlcert.product.domain.numerators import items_of
from ltlcert.product.domain.scaled import Scaled, ScaledValues
from ltlcert.product.domain.values import LayerPolicy, OptimalValues
from ltlcert.product.domain.walks import Walks
from ltlcert.product.explore import Product
from ltlcert.product.objective import MAXIMUM, Objective
from ltlcert.product.start_values import StartValues, numbered_by_first_use
from ltlcert.product.wiring import FIRST_OUTPUT, View
from ltlcert.solve.reduction import BOTTOM, TOP

# From so many layers on, the sound engine solves them in a compiled loop.
_WORTH_COMPILING = 2_000


class Solved(Protocol):
    """What a policy reads of a solved product."""

    product: Product
    objective: Objective
    goals: Mapping[str, Goal]

    def layer_policies(self) -> Sequence[LayerPolicy]: ...

    def __hash__(self) -> int: ...


class SolvedProduct:
    """A product with the values of its roots, or with `keep_all` of every layer.

    `with_rows` keeps each layer's optimal rows too, and `with_estimates` a float for the value of each of its states.
    `goals` are those of the roots, which only a policy needs. Any `walks` must have the same numbers and objective.
    """

    def __init__(
        self,
        product: Product,
        numbers: Arithmetic,
        objective: Objective = MAXIMUM,
        goals: Mapping[str, Goal] | None = None,
        *,
        keep_all: bool = False,
        with_rows: bool = False,
        with_estimates: bool = False,
        walks: Walks | None = None,
    ) -> None:
        self.product, self.objective, self.goals = product, objective, goals or {}
        self._domain = domain = OptimalValues(
            product,
            numbers,
            objective,
            walks or Walks(numbers, objective),
            with_rows=with_rows,
            with_estimates=with_estimates,
        )
        self._pass: Pass[View, Any, LayerPolicy | None]
        with np.errstate(over="ignore", invalid="ignore"):
            if not (numbers.is_exact or keep_all or with_rows) and len(product.shapes) >= _WORTH_COMPILING:
                self._pass = compiled_pass(domain)
            else:
                domain.check_budget()
                self._pass = self._backward(keep_all=keep_all)

    def _backward(self, *, keep_all: bool) -> Pass[View, Any, LayerPolicy | None]:
        product, domain = self.product, self._domain
        can_scale = domain.numbers.is_exact and not (self.objective.reward or domain.with_estimates)
        if can_scale and all(len(following) <= 1 for following in product.following):
            return backward(product, ScaledValues(domain), keep_all=keep_all)
        return backward(product, domain, keep_all=keep_all)

    def numbers_at(self, layer: int, states: Ints) -> Array:
        """The values of some of a kept layer's wanted states, as rationals or as pairs of floats."""
        view, numbers = self._pass.forms[layer], self._domain.numbers
        position = np.searchsorted(view.states, states)
        source = view.source[position]
        values = numbers.constants[np.minimum(source, TOP)]
        if len(between := where(source > TOP)):
            outputs, items = self._pass.values[layer], source[between] - FIRST_OUTPUT
            values[between] = outputs.at(items) if isinstance(outputs, Scaled) else items_of(outputs, items)
        if view.walked is not None and view.walk is not None and len(scaled := where(view.walk[position] > TOP)):
            chances = view.walked.values(view.walk[position[scaled]])
            values[scaled] = numbers.sums_of_products(chances, values[scaled], ints(range(len(scaled))), 1)
        return values

    def is_positive(self, layer: int, state: int) -> bool:
        """Whether a wanted state's value is above 0. The graph has settled that, so no number is worked out."""
        view = self._pass.forms[layer]
        return bool(view.source[view.states.searchsorted(np.int32(state))] != BOTTOM)

    def at_starts(self, root: int) -> StartValues:
        """A root's value from each initial state. Raises OverflowError if floats cannot bound a finite one."""
        starts, view = ints(self.product.model.initial_states), self._pass.forms[root]
        position, is_exact = np.searchsorted(view.states, starts), self._domain.numbers.is_exact
        key = view.source[position].astype(np.int64) << 32
        line, first_place = numbered_by_first_use(key if view.walk is None else key + view.walk[position])
        position = position[first_place]
        if view.walked is not None and view.walk is not None and not view.size:
            # The way out meets the goal, so these are the walk's own values.
            ends = (view.walked.fractions if is_exact else view.walked.values)(view.walk[position])
        else:
            ends = self.numbers_at(root, starts[first_place])
            ends = objects(map(fraction, ends)) if is_exact else ends
        if not (is_exact or np.isfinite(ends).all()):
            raise OverflowError
        if self.objective.reward is not None:
            ends[view.source[position] == TOP] = math.inf
        values = StartValues(ends.reshape(len(ends), -1), line, first_place)
        return -values if self.objective.is_mirrored else values

    def layer_policies(self) -> Sequence[LayerPolicy]:
        """If the rows were not kept, the pass runs again, on the plans and the solvers that it left."""
        if not self._domain.with_rows:
            self._domain.with_rows = True
            with np.errstate(over="ignore", invalid="ignore"):
                self._pass = self._backward(keep_all=False)
        return [policy for policy in self._pass.choices if policy]
