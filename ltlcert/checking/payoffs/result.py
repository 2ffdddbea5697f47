"""The result of a payoff, as a check or a Python call gives it."""

import functools
from dataclasses import replace
from typing import Literal

import numpy as np

from ltlcert.base.arrays import ints
from ltlcert.base.errors import NoValue, warn
from ltlcert.base.numbers import ONE, ZERO
from ltlcert.base.options import Options
from ltlcert.checking.optimum import Expectation, counted_reward, is_decided, judge_starts
from ltlcert.checking.payoffs.optimum import payoff_values
from ltlcert.checking.payoffs.payoff import Cumulative, Instant, LongRun, Payoff, Total, payoff_text
from ltlcert.checking.starts import Extreme
from ltlcert.logic.goals.conditions import rows_where
from ltlcert.logic.goals.statements import Threshold
from ltlcert.logic.goals.text import condition_text
from ltlcert.logic.goals.tree import Condition
from ltlcert.model.model import Model
from ltlcert.model.rewards import Reward
from ltlcert.product.objective import Objective

# The name of a reward, None for steps, or a condition for the share of the steps at which it holds.
Counted = str | Condition | None
PayoffKind = Literal["total", "cumulative", "instant", "average", "share"]

_KINDS: dict[type, PayoffKind] = {
    Total: "total",
    Cumulative: "cumulative",
    Instant: "instant",
    LongRun: "average",
}


def check_payoff(
    model: Model,
    payoff: Payoff,
    maximize: bool,
    counted: Counted,
    options: Options,
    comparison: Threshold | None = None,
    extreme: Extreme | None = None,
) -> Expectation:
    objective = Objective(maximize, payoff_reward(model, payoff, counted))
    kind = payoff_kind(payoff, counted)
    solve = functools.partial(
        payoff_values, model, payoff, objective, options, functools.partial(is_decided, comparison, objective)
    )
    expectation = functools.partial(
        Expectation,
        goal=payoff_name(payoff, counted),
        direction="max" if maximize else "min",
        reward=counted if isinstance(counted, str) else None,
        payoff=kind,
    )
    try:
        values, policy = solve()
    except NoValue as error:
        # Asking for the policy raises the same error again.
        return expectation(
            verdict="unknown", reason=error.message, value=None, lower=None, upper=None, find_policy=solve
        )
    if kind == "share" and values.ends.dtype != object:
        values = replace(values, ends=values.ends.clip(0, 1))
    return expectation(**judge_starts(model, values, objective, comparison, extreme)[1], find_policy=policy)


def payoff_kind(payoff: Payoff, counted: Counted) -> PayoffKind:
    return "share" if isinstance(counted, Condition) and isinstance(payoff, LongRun) else _KINDS[type(payoff)]


def payoff_name(payoff: Payoff, counted: Counted) -> str:
    """What a result has in the place of a goal."""
    if isinstance(counted, Condition) and isinstance(payoff, LongRun):
        return f"[{condition_text(counted)}]"
    return payoff_text(payoff)


def payoff_reward(model: Model, payoff: Payoff, counted: Counted) -> Reward:
    if counted is None:
        return replace(counted_reward(model, None), of_states=Reward(np.zeros(model.state_count, np.int32), [ONE]))
    if not isinstance(counted, str):
        return Reward(ints(rows_where(counted, model)), [ZERO, ONE])
    reward = model.find_reward(counted)
    if isinstance(payoff, Instant) and reward.of_states is None and reward.is_earned.any():
        warn(f'only the rewards of states count at one step, and "{counted}" gives them none, so the value is 0')
    return reward
