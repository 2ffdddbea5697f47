"""`check agent` for a policy that is known: the values of the chain that it induces."""

import dataclasses
import functools
import math
from collections.abc import Callable, Mapping

import numpy as np

from ltlcert.agents.agent import Agent
from ltlcert.agents.planner.agent import Planner
from ltlcert.audit.behaviour.evaluation.question import Cost, Question, Return, Success
from ltlcert.audit.behaviour.evaluation.result import Evaluation, about
from ltlcert.base.options import Options
from ltlcert.checking.optimum import counted_reward, is_decided, is_too_high, judge_starts
from ltlcert.checking.payoffs.of_policy import plan_payoff, policy_payoff
from ltlcert.checking.payoffs.result import payoff_reward
from ltlcert.checking.starts import Extreme
from ltlcert.logic.goals.statements import Threshold
from ltlcert.model.model import Model
from ltlcert.policies.machine import MealyMachine
from ltlcert.policies.policy import Policy
from ltlcert.policies.unfolding import unfolded
from ltlcert.policies.values import policy_values
from ltlcert.product.objective import Objective
from ltlcert.product.start_values import StartValues

_MOST_EXPLAINED = 3

# The questions of one check are all of one type, and share their reward.
Questions = Mapping[str, Question]


def policy_of(
    model: Model, agent: Agent, questions: Questions, maximize: bool, options: Options, *, everywhere: bool = False
) -> Policy | None:
    """The agent's policy, or None for a black box. A planner plans for the goals, or else to `maximize` the payoff."""
    goals = {name: asked.goal for name, asked in questions.items() if not isinstance(asked, Return)}
    if not isinstance(agent, Planner):
        return agent.policy(goals, options, everywhere=everywhere)
    planner, first = agent.for_world(model), next(iter(questions.values()))
    if isinstance(first, Return):
        objective = dataclasses.replace(objective_of(model, first), maximize=maximize)
        return plan_payoff(model, planner.belief, first.payoff, objective, options)
    return planner.policy(goals, options)


def objective_of(model: Model, question: Question) -> Objective:
    if isinstance(question, Success):
        return Objective(True, is_of_policy=True)
    if isinstance(question, Cost):
        # A minimum is inf wherever the goal may be missed, whatever the signs of the reward.
        return Objective(False, counted_reward(model, question.reward), is_of_policy=True)
    return Objective(True, payoff_reward(model, question.payoff, question.counted), is_of_policy=True)


def values_of(
    model: Model,
    policy: Policy,
    questions: Questions,
    objective: Objective,
    options: Options,
    is_enough: Callable[[StartValues], bool] = lambda _: True,
) -> dict[str, StartValues]:
    """The policy's value on each question, from each initial state."""
    name, first = next(iter(questions.items()))
    if not isinstance(first, Return):
        goals = {name: asked.goal for name, asked in questions.items() if not isinstance(asked, Return)}
        return policy_values(model, policy, goals, objective, options, is_enough)
    values = policy_payoff(model, policy, first.payoff, first.counted, options, is_enough)
    if about(name, first)["measure"] == "share" and values.ends.dtype != object:
        values = dataclasses.replace(values, ends=values.ends.clip(0, 1))
    return {name: values}


def evaluate_policy(
    model: Model,
    policy: Policy,
    questions: Questions,
    comparison: Threshold | None,
    options: Options,
    extreme: Extreme | None = None,
    *,
    is_property: bool = False,
) -> list[Evaluation]:
    """Raises NoValue if a sum is not well defined."""
    objective = objective_of(model, next(iter(questions.values())))
    found = values_of(
        model, policy, questions, objective, options, functools.partial(is_decided, comparison, objective)
    )
    wants_more = comparison is not None and comparison.relation in (">", ">=") and not is_property
    results, failures = [], 0
    for name, values in found.items():
        asked = questions[name]
        memory = policy.start(None if isinstance(asked, Return) else asked.goal, model)
        if isinstance(asked, Cost) and wants_more and objective.is_signed and (values.ends == math.inf).any():
            values = _missing_loses_all(values) if _can_lose(policy.on(model), memory, objective, options) else values
        index, fields = judge_starts(model, values, objective, comparison, extreme)
        if comparison and fields["verdict"] == "fail" and (failures := failures + 1) <= _MOST_EXPLAINED:
            from ltlcert.audit.behaviour.evaluation.shortfall import Failure, explain

            start, value = model.initial_states[index], values[index]
            failure = Failure.of(asked, start, value, is_too_high=is_too_high(comparison, objective, value))
            fields |= explain(model, policy.on(model), memory, failure, options)._asdict()
        results.append(Evaluation(method="chain", **fields, **about(name, asked)))
    return results


def _can_lose(machine: MealyMachine, memory: int, objective: Objective, options: Options) -> bool:
    """Whether play can come to a negative reward."""
    assert objective.reward
    play = unfolded(machine, memory, options.max_states)
    return bool(objective.reward.is_negative[play.row[~play.is_resting]].any())


def _missing_loses_all(values: StartValues) -> StartValues:
    """As for `check max`: where a reward can be negative, missing the goal must not count as earning enough."""
    return dataclasses.replace(values, ends=np.where(values.ends == math.inf, -math.inf, values.ends))
