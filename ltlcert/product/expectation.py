"""The least and the greatest expected reward until a goal is met, and a policy that achieves it."""

import contextlib
import functools
import math
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from flint import fmpq

from ltlcert.base.arrays import Floats, ints
from ltlcert.base.options import Options
from ltlcert.logic.goals.tree import Goal
from ltlcert.model.model import Model
from ltlcert.model.rewards import Reward
from ltlcert.product.arithmetic import Arithmetic, Number, Rationals
from ltlcert.product.earnings import EarnedValues, Earnings
from ltlcert.product.explore import Product
from ltlcert.product.optimum import SHOWN_PRECISION, Value, enclosures_for, product_of

if TYPE_CHECKING:
    from ltlcert.policies.policy import Policy

# The sound engine's count of rounding errors needs probabilities and rewards that floats hold with room to spare.
_LARGEST = fmpq(10**100)


class Expectations(NamedTuple):
    """For each goal, its value from each initial state, where None is infinite. `policy` is as for `Optima`."""

    values: dict[str, list[Value | None]]
    policy: "Callable[[], Policy] | None"


def expectations(
    model: Model,
    reward: Reward,
    goals: Mapping[str, Goal],
    maximize: bool,
    options: Options,
    *,
    is_enough: Callable[[Value], bool] = lambda _: True,
    with_policy: bool = False,
) -> Expectations:
    """The sound engine turns to rationals if an enclosure is too wide, or is not enough for the caller."""
    explored = product_of(model, goals, options, with_policy)
    product, starts = explored(closed=False), ints(model.initial_states)
    suits_floats = all(not n or 1 / _LARGEST < n < _LARGEST for n in (*model.probabilities, *reward.values))

    def solved(
        numbers: Arithmetic[Number], read: Callable[[Any], Value]
    ) -> tuple[list[list[Value | None]], EarnedValues]:
        earnings = Earnings(product, reward, numbers, maximize, with_policy)
        solution = earnings.solve()
        at_starts = (earnings.at(solution, root, starts) for root in product.roots)
        return [[None if value is None else read(value) for value in own] for own in at_starts], solution

    found = None
    if options.engine == "sound" and suits_floats:
        with contextlib.suppress(OverflowError):
            found = solved(enclosures_for(product, options.precision, math.inf), Value.between)
    if not found or not all(v.is_within(options.precision) and is_enough(v) for own in found[0] for v in own if v):
        found = solved(Rationals(), Value.exactly)
    values, solution = found

    def policy() -> "Policy":
        from ltlcert.policies.memory import policy_of

        shown = functools.partial(_every_value, explored, reward, maximize) if suits_floats else None
        return policy_of(model, product, solution.policy, goals, values=shown)

    return Expectations(dict(zip(goals, values, strict=True)), policy if with_policy else None)


def _every_value(explored: Callable[..., Product], reward: Reward, maximize: bool) -> list[Floats] | None:
    product = explored(closed=True)
    earnings = Earnings(product, reward, enclosures_for(product, SHOWN_PRECISION, math.inf), maximize, False)
    try:
        solution = earnings.solve(keep_all=True)
    except OverflowError:
        return None
    return [
        np.append((0, np.inf), solution.values[layer].mean(axis=1))[view.source]
        for layer, view in enumerate(solution.forms)
    ]
