"""The payoff of one policy, and the policy of a planner that is asked for a payoff."""

import dataclasses
from collections.abc import Callable

import numpy as np
from flint import fmpq

from ltlcert.base.arrays import ints, where
from ltlcert.base.errors import LimitError, NoValue
from ltlcert.base.numbers import ZERO
from ltlcert.base.options import Options
from ltlcert.checking.payoffs.optimum import payoff_values
from ltlcert.checking.payoffs.payoff import Payoff, Total
from ltlcert.checking.payoffs.result import Counted, payoff_reward
from ltlcert.model.graph import search
from ltlcert.model.model import Model, Starts
from ltlcert.model.rewards import Reward
from ltlcert.policies.machine import Table
from ltlcert.policies.policy import Policy
from ltlcert.policies.unfolding import seen_at_rest
from ltlcert.policies.values import play_of
from ltlcert.product.objective import Objective
from ltlcert.product.start_values import StartValues

_MOST_UNIFORM_ENTRIES = 2_000_000


def policy_payoff(
    model: Model,
    policy: Policy,
    payoff: Payoff,
    counted: Counted,
    options: Options,
    is_enough: Callable[[StartValues], bool],
) -> StartValues:
    """Raises NoValue if the sum is not well defined."""
    reward, play = payoff_reward(model, payoff, counted), play_of(policy.on(model), policy.start(None, model), options)
    # At rest, a reward of the model stops, but steps go on and a condition may hold.
    goes_on = play.is_resting.any() and not isinstance(counted, str)
    play = play.earning({"": reward}, payoff_reward(seen_at_rest(model), payoff, counted) if goes_on else None)
    if isinstance(payoff, Total) and payoff.discount == 1 and reward.is_negative.any():
        # A coin between earning 1 and losing 1 has the mean 0, but its sum never settles. So it stays a draw.
        play = play.lettered(ints(play.model.rewards[""].is_negative), 2)
    chain = play.chain()
    if isinstance(payoff, Total) and payoff.until is not None:
        target = np.pad(model.label(payoff.until)[play.state], (0, chain.state_count - len(play.state)))
        chain = dataclasses.replace(chain, labels={payoff.until: target})
    objective = Objective(True, chain.rewards[""], is_of_policy=True)
    try:
        return payoff_values(chain, payoff, objective, options, is_enough).values
    except NoValue as error:
        # Its message names a state of the chain.
        start = " from some initial state" * bool(model.several_starts)
        raise NoValue(f"the total reward has no value{start}: {error.message.rpartition(': ')[2]}") from None


def plan_payoff(world: Model, belief: Model, payoff: Payoff, objective: Objective, options: Options) -> Policy:
    """A policy for the world that is optimal in `belief`. The reward is the world's, and other states earn nothing."""
    assert objective.reward
    possible = search.reachable(world, search.all_rows(world), ints(world.initial_states))
    belief = _without_hub(belief).with_starts(Starts(tuple(where(possible).tolist())))
    of_states = objective.reward.of_states and _padded(objective.reward.of_states, belief.state_count)
    reward = dataclasses.replace(_padded(objective.reward, belief.row_count), of_states=of_states)
    exactly = dataclasses.replace(options, engine="exact")
    machine = payoff_values(belief, payoff, Objective(objective.maximize, reward), exactly).policy().machine
    ends = (table.rows.searchsorted(world.row_count) for table in machine.tables)
    tables = [Table(table.rows[:end], table.edges[:end]) for table, end in zip(machine.tables, ends, strict=True)]
    return Policy(dataclasses.replace(machine, model=world, tables=tables, monitor=None))


def _padded(reward: Reward, count: int) -> Reward:
    value_id = np.pad(reward.value_id, (0, count - len(reward.value_id)), constant_values=len(reward.values))
    return Reward(value_id, [*reward.values, ZERO])


def _without_hub(belief: Model) -> Model:
    """The hub takes no time, and a payoff counts every step. So the uniform rows are written out."""
    if belief.hub is None:
        return belief
    rows = where(belief.target[belief.first_entry[:-1]] == belief.hub).tolist()
    if len(rows) * belief.hub > _MOST_UNIFORM_ENTRIES:
        message = f"the planner's log leaves {len(rows):,} rows unvisited, which is too many to plan for a reward"
        raise LimitError(message, hint="give it a longer log, or a model")
    return belief.with_rows(dict.fromkeys(rows, dict.fromkeys(range(belief.hub), fmpq(1, belief.hub))))
