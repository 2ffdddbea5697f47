"""What is still to come from a point of a run, whatever the agent does: the model's minimum and maximum from there.

They are the sound engine's enclosures. A sum without a discount may have rewards of both signs. Its gains and its losses
are then bounded apart, which also holds for a policy with unbounded memory.
"""

import dataclasses
import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ltlcert.automata.protocol import Automaton, State, is_decided, is_met
from ltlcert.base.arrays import Floats, ints, marked, where
from ltlcert.base.numbers import ZERO, enclose
from ltlcert.base.options import Options
from ltlcert.checking.payoffs.optimum import payoff_values
from ltlcert.checking.payoffs.payoff import Cumulative, Instant, Payoff, Total
from ltlcert.model.graph import search
from ltlcert.model.model import Model, Starts
from ltlcert.model.rewards import Reward
from ltlcert.product.domain.arithmetic import Enclosures, Rationals
from ltlcert.product.explore import explore
from ltlcert.product.objective import Objective
from ltlcert.product.solved import SolvedProduct
from ltlcert.solve.reduction import TOP
from ltlcert.solve.sound.interval_iteration import fit_floats

Bounds = tuple[float, float]

# Far finer than any simulation.
PRECISION = 1e-6


class ToGo(NamedTuple):
    """The bounds `at` a stage and a state, and bounds that hold at all of those."""

    at: Callable[[Any, int], Bounds]
    anywhere: Bounds


def to_goal(model: Model, automaton: Automaton, reward: Reward | None, options: Options) -> ToGo:
    """The chance of meeting the goal, or else the reward until it is met. A stage is a state of the automaton."""
    product = explore(model, automaton, options.max_states, closed=True)

    def enclosed(reward: Reward | None) -> Floats:
        """A line for each state of each layer."""
        sides = []
        for side, maximize in enumerate((False, True)):
            is_exact = not fit_floats([*model.probabilities, *(reward.values if reward else ())])
            numbers = Rationals() if is_exact else Enclosures(PRECISION, math.inf if reward else 1)
            solved, layers = SolvedProduct(product, numbers, Objective(maximize, reward), keep_all=True), []
            for layer, states in visited:
                ends = solved.numbers_at(layer, states)
                ends = (Enclosures(PRECISION).vector(ends.tolist()) if is_exact else ends)[:, side]
                layers.append(np.where(solved.sources_at(layer, states) == TOP, math.inf, ends) if reward else ends)
            sides.append(np.concatenate(layers))
        return np.stack(sides, axis=1)

    visited = [(product.layer[stage], states) for stage, states in product.visited()]
    first = np.cumsum([0, *(len(states) for _, states in visited)]).tolist()
    places = {stage: (start, states) for (stage, states), start in zip(product.visited(), first, strict=False)}
    table = enclosed(None) if reward is None else _by_sign(reward, enclosed)
    met, lost = ((1.0, 1.0), (0.0, 0.0)) if reward is None else ((0.0, 0.0), (math.inf, math.inf))
    if reward and reward.is_negative.any():
        lost = -math.inf, math.inf

    @functools.cache
    def at(stage: State, state: int) -> Bounds:
        if is_decided(stage):
            return met if is_met(stage) else lost
        start, states = places[stage]
        return tuple(table[start + states.searchsorted(np.int32(state))].tolist())

    return ToGo(at, _hull(table))


def for_ever(model: Model, payoff: Payoff, reward: Reward, options: Options) -> ToGo:
    """The same for a payoff that has no last step. The stage makes no difference."""
    states = where(search.reachable(model, search.all_rows(model), ints(model.initial_states)))
    everywhere = model.with_starts(Starts(tuple(states.tolist())))
    enclosed = functools.partial(from_starts, everywhere, payoff, options=options)
    table = _by_sign(reward, enclosed) if isinstance(payoff, Total) and payoff.discount == 1 else enclosed(reward)
    at = functools.cache(lambda state: tuple(table[states.searchsorted(np.int32(state))].tolist()))
    return ToGo(lambda _, state: at(state), _hull(table))


def to_last_step(model: Model, payoff: Cumulative | Instant, reward: Reward) -> ToGo:
    """A stage is the number of steps taken. Each step that is left gets the least and the greatest reward of all."""
    least, most = reward_bounds(reward)
    earning = marked(model.state_count, model.row_state[reward.is_earned])
    can_earn = search.attractor(model, search.predecessors(model), search.all_rows(model), earning) >= 0
    discount = enclose(payoff.discount)[1]

    def at(stage: Any, state: int) -> Bounds:
        if is_decided(stage) or not can_earn[state]:
            return 0.0, 0.0
        weight = 1 if isinstance(payoff, Instant) else most_weight(payoff.steps - stage, discount)
        return least * weight, most * weight

    weight = 1 if isinstance(payoff, Instant) else most_weight(payoff.steps, discount)
    return ToGo(at, (least * weight, most * weight))


def from_starts(model: Model, payoff: Payoff, reward: Reward, options: Options) -> Floats:
    """A line for each initial state."""
    sound, sides = dataclasses.replace(options, engine="sound", precision=PRECISION), []
    for side, maximize in enumerate((False, True)):
        values = payoff_values(model, payoff, Objective(maximize, reward), sound).values
        ends = values.ends[:, -side]
        if ends.dtype == object:
            ends = np.array([end if isinstance(end, float) else enclose(end)[side] for end in ends.tolist()])
        sides.append(ends[values.line])
    return np.stack(sides, axis=1)


def reward_bounds(reward: Reward) -> Bounds:
    """They enclose 0 too."""
    earned = [ZERO, *(reward.values[index] for index in np.unique(reward.value_id).tolist())]
    return enclose(min(earned))[0], enclose(max(earned))[1]


def most_weight(steps: float, discount: float) -> float:
    """A bound on the sum of so many powers of the discount, with room for rounding."""
    return (min(steps, 1 / (1 - discount)) if discount < 1 else steps) * (1 + 1e-15)


def _by_sign(reward: Reward, enclosed: Callable[[Reward], Floats]) -> Floats:
    if not reward.is_negative.any():
        return enclosed(Reward(reward.value_id, list(map(abs, reward.values))))
    gains, losses = (
        enclosed(Reward(reward.value_id, [max(ZERO, sign * value) for value in reward.values])) for sign in (1, -1)
    )
    with np.errstate(invalid="ignore"):
        net = gains - losses[:, ::-1]
    rounded = np.where(np.isinf(net) | (net == 0), net, np.nextafter(net, (-np.inf, np.inf)))
    return np.where(np.isnan(net), (-np.inf, np.inf), rounded)


def _hull(table: Floats) -> Bounds:
    return min(0.0, float(table[:, 0].min())), max(0.0, float(table[:, 1].max()))
