"""The sound engine's probability of a goal with a deadline on the whole of it, by one sweep for each step.

In layers, `Eventually [goal] within 1000` has a region and a plan for each step. Here the clock is left out of the
product: that of `Eventually [goal]` is built once, and after j Bellman steps on it each state has the chance of meeting
the goal with its next j rows. So the memory is that of two vectors. The negation, such as `G<=1000 safe`, differs only
in what meeting and running out of time are worth.

The sweeps round to nearest. All terms are nonnegative, so each sweep is off by a factor within 1 ± δ, and k of them by
a factor from 1 − kδ to 1 / (1 − kδ). As elsewhere, the values 0 and 1 are decided on the graph.
"""

import contextlib
import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ltlcert.automata.omega.ltl import split_formula
from ltlcert.base.arrays import Floats, Ints, ints, objects
from ltlcert.base.errors import LimitError
from ltlcert.logic.goals.tree import Goal, Within
from ltlcert.model.graph import search
from ltlcert.model.model import Model, Starts
from ltlcert.native.iteration import TINY
from ltlcert.product.countdown import ARRIVED, NEVER, Countdown, FloatStep, steps_to
from ltlcert.product.domain.numerators import floats_of
from ltlcert.product.domain.sweep import widening
from ltlcert.product.explicit import ExplicitProduct
from ltlcert.product.start_values import StartValues, numbered_by_first_use

# Under a shorter deadline, play from a few states may reach so little of the product that its layers are quicker.
_LEAST_STEPS = 50
# The whole automaton of the body is built, and that of a deep one may be far larger than what the model reaches.
_DEEPEST = 500


class _Deadline(NamedTuple):
    """The `body` must be met by one of so many `rows`, or if the goal `is_negated`, by none."""

    body: Goal
    is_negated: bool
    rows: int


def deadline_of(goal: Goal, *, is_short_too: bool = False) -> _Deadline | None:
    """None unless the goal is a long deadline, or the negation of one."""
    formula, parts = split_formula(goal, lambda condition: condition)
    if not (formula.is_atom and isinstance(part := parts[formula.mark], Within)):
        return None
    is_long = (is_short_too or part.steps >= _LEAST_STEPS) and part.body.depth <= min(part.steps, _DEEPEST)
    return _Deadline(part.body, formula.kind == "Fin", part.steps + 1) if is_long and part.body.waits else None


def enclose_deadlines(
    model: Model, goals: Mapping[str, Goal], maximize: bool, max_states: int
) -> dict[str, StartValues]:
    """The values of those goals that are a long deadline or its negation. Deadlines on one body share their sweeps."""
    alike: dict[tuple[Goal, bool], dict[str, int]] = {}
    starts_everywhere = 2 * len(model.initial_states) > model.state_count
    for name, goal in goals.items():
        if model.hub is None and (deadline := deadline_of(goal, is_short_too=starts_everywhere)):
            alike.setdefault((deadline.body, deadline.is_negated), {})[name] = deadline.rows
    found: dict[str, StartValues] = {}
    for (body, is_negated), sweeps in alike.items():
        # The deadline may rule out a part of the body's product that is over the limit.
        with contextlib.suppress(LimitError):
            race = _Race(_product(model, body, max_states), maximize != is_negated)
            # The bounds are no tighter than those of layers, so that a policy can be proved to reach them.
            values = race.enclosed(sorted({*sweeps.values()}), is_negated, widening(model))
            found |= {name: values[count] for name, count in sweeps.items()}
    return found


def _product(model: Model, body: Goal, max_states: int) -> Model:
    product = ExplicitProduct(model, body, max_states, {}, counts_steps=True).model()
    # If the body is decided from the outset, one state stands for all the initial ones.
    return product if product.state_count > 1 else product.with_starts(Starts((0,) * len(model.initial_states)))


class _Race:
    """A product whose states are sorted by the fewest steps in which its body can be met, whether play `wants` that."""

    def __init__(self, product: Model, wants: bool) -> None:
        self._wants, starts = wants, ints(product.initial_states)
        due = steps_to(product, search.all_rows(product), product.labels["goal"], wants)
        self._countdown = Countdown(product, due, starts)
        self._starts = self._countdown.node[starts]

    def enclosed(self, counts: list[int], is_negated: bool, rounding: float) -> dict[int, StartValues]:
        """The values after each of these rising numbers of sweeps. `rounding` is δ."""
        line, first_place = numbered_by_first_use(self._starts)
        starts, chances = self._starts[first_place], floats_of(objects(self._countdown.mdp.probabilities))
        ends = []
        for count, value in zip(counts, self._swept(counts, starts, chances, is_negated), strict=True):
            slack = count * rounding
            factors = (1 - slack, 1 / (1 - slack)) if slack < 1 else (0, math.inf)
            ends.append(((value[:, None] + (-2 * count * TINY, 2 * count * TINY)) * factors).clip(0, 1))
        # With all chances 1, a state keeps the value 1 just if the body may be missed.
        may_be_sure = any((bounds[:, int(not is_negated)] == (not is_negated)).any() for bounds in ends)
        missed = self._swept(counts, starts, np.ones_like(chances), True) if may_be_sure else None
        for index, (count, bounds) in enumerate(zip(counts, ends, strict=True)):
            if missed:
                bounds[missed[index] == 0] = not is_negated
            bounds[(starts == NEVER) | (self._countdown.due[starts] > count)] = is_negated
        return {count: StartValues(bounds, line, first_place) for count, bounds in zip(counts, ends, strict=True)}

    def _swept(self, counts: list[int], starts: Ints, chances: Floats, is_negated: bool) -> list[Floats]:
        """For each of the counts, the floats of these states."""
        first = np.full(self._countdown.mdp.state_count, float(is_negated))
        first[ARRIVED] = not is_negated
        step = FloatStep(chances, np.empty(0), self._wants != is_negated, ceiling=1, tiny=TINY, least=0)
        return self._countdown.swept(first, step, counts, starts, "sweeping the steps of a deadline")
