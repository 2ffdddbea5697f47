"""What is still to come from a point of a run, whatever the agent does: the model's minimum and maximum from there.

They are the sound engine's enclosures. A sum without a discount may have rewards of both signs. Its gains and its
losses are then bounded apart, which also holds for a policy with unbounded memory.
"""

import contextlib
import dataclasses
import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ltlcert.audit.behaviour.evaluation.sampled import sum_bounds
from ltlcert.automata.protocol import Automaton, State, is_decided, is_met
from ltlcert.base.arrays import Array, Floats, ints, marked, offsets, where
from ltlcert.base.numbers import ZERO, enclose
from ltlcert.base.options import Options
from ltlcert.checking.payoffs.optimum import payoff_values
from ltlcert.checking.payoffs.payoff import Cumulative, Instant, Payoff, Total
from ltlcert.model.graph import search
from ltlcert.model.model import Model, Starts
from ltlcert.model.rewards import Reward
from ltlcert.product.domain.arithmetic import Arithmetic, Enclosures, Rationals
from ltlcert.product.explore import explore
from ltlcert.product.objective import Objective
from ltlcert.product.optimum import ANY_WIDTH
from ltlcert.product.solved import SolvedProduct
from ltlcert.solve.sound.interval_iteration import fit_floats

Bounds = tuple[float, float]

# Far finer than any simulation.
PRECISION = 1e-6


class ToGo(NamedTuple):
    """The bounds `at` a stage and a state, and bounds that hold at all of those."""

    at: Callable[[Any, int], Bounds]
    anywhere: Bounds


def to_goal(model: Model, automaton: Automaton, reward: Reward | None, missed: float, options: Options) -> ToGo:
    """The chance of meeting the goal, or else the reward until it is met. A stage is a state of the automaton.

    `missed` is the reward of a run that misses the goal.
    """
    product = explore(model, automaton, options.max_states, closed=True)
    visited = dict(product.visited())
    first = dict(zip(visited, offsets([len(states) for states in visited.values()]).tolist(), strict=False))

    def optimum(objective: Objective, tolerance: float = PRECISION) -> Floats:
        """An enclosure for each state of each layer."""

        def solved_in(numbers: Arithmetic) -> Array:
            solved = SolvedProduct(product, numbers, objective, keep_all=True)
            return np.concatenate([solved.numbers_at(product.layer[x], states) for x, states in visited.items()])

        numbers = Enclosures(tolerance, math.inf if objective.reward else 1)
        if fit_floats([*model.probabilities, *(objective.reward.values if objective.reward else ())]):
            with contextlib.suppress(OverflowError):
                if np.isfinite(ends := solved_in(numbers)).all():
                    return ends
        return numbers.vector(solved_in(Rationals()).tolist())

    def enclosed(reward: Reward | None) -> Floats:
        return np.stack([optimum(Objective(bool(side), reward))[:, side] for side in (0, 1)], axis=1)

    def cost(reward: Reward) -> Floats:
        return np.where(np.stack([must_miss, may_miss], axis=1), math.inf, enclosed(reward))

    if reward is None:
        table, met, lost = enclosed(None), (1.0, 1.0), (0.0, 0.0)
    else:
        # Whether some policy may miss the goal, and whether every one may. The graph alone shows that.
        may_miss, must_miss = (optimum(Objective(maximize), ANY_WIDTH)[:, 0] < 1 for maximize in (False, True))
        table, met, lost = _by_sign(reward, cost), (0.0, 0.0), (missed, missed)
        table[may_miss, int(missed > 0)] = table[must_miss] = missed

    @functools.cache
    def at(stage: State, state: int) -> Bounds:
        if is_decided(stage):
            return met if is_met(stage) else lost
        return tuple(table[first[stage] + visited[stage].searchsorted(np.int32(state))].tolist())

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
    step, is_instant = reward_bounds(reward), isinstance(payoff, Instant)
    earning = marked(model.state_count, model.row_state[reward.is_earned])
    can_earn = search.attractor(model, search.predecessors(model), search.all_rows(model), earning) >= 0

    def at(stage: Any, state: int) -> Bounds:
        if is_decided(stage) or not can_earn[state]:
            return 0.0, 0.0
        return step if is_instant else sum_bounds(step, payoff.steps - stage, payoff.discount)

    return ToGo(at, step if is_instant else sum_bounds(step, payoff.steps, payoff.discount))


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


def _by_sign(reward: Reward, enclosed: Callable[[Reward], Floats]) -> Floats:
    if not reward.is_negative.any():
        return enclosed(Reward(reward.value_id, list(map(abs, reward.values))))
    if not reward.is_positive.any():
        return 0 - enclosed(Reward(reward.value_id, list(map(abs, reward.values))))[:, ::-1]
    gains, losses = (
        enclosed(Reward(reward.value_id, [max(ZERO, sign * value) for value in reward.values])) for sign in (1, -1)
    )
    with np.errstate(invalid="ignore"):
        net = gains - losses[:, ::-1]
    rounded = np.where(np.isinf(net) | (net == 0), net, np.nextafter(net, (-np.inf, np.inf)))
    return np.where(np.isnan(net), (-np.inf, np.inf), rounded)


def _hull(table: Floats) -> Bounds:
    return min(0.0, float(table[:, 0].min())), max(0.0, float(table[:, 1].max()))
