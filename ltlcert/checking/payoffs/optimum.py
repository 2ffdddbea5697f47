"""The optimum of any payoff: the choice of its solver, and between the two engines."""

import contextlib
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from ltlcert.base import progress
from ltlcert.base.arrays import Bools, ints
from ltlcert.base.errors import InputError, LimitError
from ltlcert.base.numbers import ZERO, short_text
from ltlcert.base.options import MOST_STEPS, Options
from ltlcert.checking.payoffs.payoff import Cumulative, Instant, LongRun, Payoff, PayoffValues, Total, payoff_text
from ltlcert.checking.payoffs.question import Answer, Question
from ltlcert.checking.payoffs.signs import enclosures, exact_answer
from ltlcert.model.mdp import Mdp, without_unused
from ltlcert.model.model import Model
from ltlcert.model.rewards import Reward
from ltlcert.product.objective import Objective
from ltlcert.product.optimum import SLOW_SECONDS, preview_text
from ltlcert.product.start_values import StartValues

if TYPE_CHECKING:
    from ltlcert.policies.policy import Policy


def payoff_values(
    model: Model,
    payoff: Payoff,
    objective: Objective,
    options: Options,
    is_enough: Callable[[StartValues], bool] = lambda _: True,
) -> PayoffValues:
    """The sound engine turns to rationals if its enclosures are too wide, or not enough for the caller."""
    assert objective.reward is not None
    if isinstance(payoff, LongRun):
        from ltlcert.checking.payoffs.long_run import long_run_values

        return long_run_values(model, objective, options, is_enough)
    check_terms(payoff)
    question, name = _question(model, payoff, objective.reward, objective.maximize, options), payoff_text(payoff)
    if question.payoff == Total() and min(question.reward.values) < 0:
        from ltlcert.checking.payoffs.signed_total import signed_total_values

        return signed_total_values(
            model, Objective(objective.maximize, question.reward), options, is_enough, question.mdp
        )

    def preview() -> str:
        found = _enclosed(question, options, lambda _: True)
        return preview_text({f"the reward {name}": found.values} if found else {}, objective, options)

    if not (answer := _enclosed(question, options, is_enough) if options.engine == "sound" else None):
        try:
            with progress.noting_if_slow(SLOW_SECONDS, preview):
                answer = exact_answer(question)
        except LimitError as error:
            if options.engine == "sound":
                message = f"enclosures do not settle the check, and {error.message}"
                raise LimitError(message, error.place, error.hint) from None
            if error.hint and not isinstance(payoff, Total):
                raise LimitError(error.message, error.place, f"{error.hint}, or try --engine sound") from None
            raise

    def policy() -> "Policy":
        from ltlcert.policies.memoryless import step_counting_policy

        return step_counting_policy(model, name, answer.rows())

    return PayoffValues(answer.values, policy)


def check_terms(payoff: Total | Cumulative | Instant) -> None:
    """Refuse a discount or a number of steps that is out of range."""
    if not 0 <= payoff.discount <= 1:
        raise InputError(f"a discount must lie between 0 and 1, but it is {short_text(payoff.discount)}")
    steps = 0 if isinstance(payoff, Total) else payoff.steps
    if steps < 0:
        raise InputError(f"a number of steps cannot be negative, but it is {short_text(steps)}")
    if steps > MOST_STEPS:
        raise LimitError(f"{short_text(steps)} is over the limit of {MOST_STEPS:,} steps for a reward")


def _enclosed(question: Question[Any], options: Options, is_enough: Callable[[StartValues], bool]) -> Answer | None:
    with contextlib.suppress(OverflowError):
        for answer in enclosures(question, options.precision):
            if answer.values.are_within(options.precision) and is_enough(answer.values):
                return answer
    return None


def _question(
    model: Model, payoff: Total | Cumulative | Instant, reward: Reward, maximize: bool, options: Options
) -> Question[Any]:
    mdp: Mdp = model
    if isinstance(payoff, Instant):
        counts = payoff.discount > 0 or payoff.steps == 0
        reward = (counts and reward.of_states) or Reward(np.zeros(model.state_count, np.int32), [ZERO])
    elif isinstance(payoff, Total) and payoff.until is not None:
        mdp, reward = _resting_in(model, reward, model.label(payoff.until))
        payoff = Total(payoff.discount)
    if payoff.discount == 0:
        steps = 1 if isinstance(payoff, Total) else min(payoff.steps, 1)
        payoff = Instant(steps) if isinstance(payoff, Instant) else Cumulative(steps)
    reward = Reward(*without_unused(reward.value_id, reward.values))
    return Question(mdp, ints(model.initial_states), payoff, reward, maximize, options.max_states)


def _resting_in(mdp: Mdp, reward: Reward, states: Bools) -> tuple[Mdp, Reward]:
    """The rows of these states keep their numbers, but stay where they are and earn nothing."""
    source = np.repeat(mdp.row_state, np.diff(mdp.first_entry))
    target = np.where(states[source], source, mdp.target)
    value_id = ints(np.where(states[mdp.row_state], len(reward.values), reward.value_id))
    resting = Mdp(mdp.first_row, mdp.first_entry, target, mdp.probability_id, mdp.probabilities)
    return resting, Reward(value_id, [*reward.values, ZERO])
