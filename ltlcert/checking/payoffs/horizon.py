"""The optimal reward over k steps, or at step k, by one Bellman step for each. No reward is negative.

After j steps, each state has its optimum with j steps left. For a sum, the values start at 0 and each row adds its
reward. For the reward at one step, they start at the states' rewards and no row adds anything. `float_steps.py` and
`exact_steps.py` take the steps, and keep only the latest values. A policy is found by taking them again.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ltlcert.base import progress
from ltlcert.base.arrays import Bools, Ints, gather, where
from ltlcert.base.options import too_many_states
from ltlcert.checking.payoffs.exact_steps import exact_choices, exact_values
from ltlcert.checking.payoffs.float_steps import enclosed_values, float_choices
from ltlcert.checking.payoffs.payoff import Instant
from ltlcert.checking.payoffs.question import Answer, Horizon
from ltlcert.model.graph import search
from ltlcert.solve.bisimulation import bisimulation
from ltlcert.solve.problem import WORTH_BISIMULATION
from ltlcert.solve.reduction import arrange

# Looking for bisimilar states costs about as much as so many steps in floats, or in whole numbers.
_FLOAT_STEPS, _EXACT_STEPS = 150, 15


def solve_horizon(question: Horizon, tolerance: float | None) -> Answer:
    """Exact values, or with any `tolerance` enclosures, which are as narrow as rounding allows."""
    values, choices = (exact_values, exact_choices) if tolerance is None else (enclosed_values, float_choices)
    is_long = question.payoff.steps > (_EXACT_STEPS if tolerance is None else _FLOAT_STEPS)
    is_large = len(question.mdp.target) > WORTH_BISIMULATION
    found = values(_merged(question) if is_long and is_large else question)
    return Answer(found, lambda: _policy(question, choices(question)))


def _merged(question: Horizon) -> Horizon:
    """The same question, with one state for those that are bisimilar."""
    mdp, is_instant = question.mdp, isinstance(question.payoff, Instant)
    reward = question.reward.of_rows(mdp.row_state) if is_instant else question.reward
    unsettled = np.full(mdp.state_count, -1, np.int32)
    reduced, node, _ = arrange(mdp, reward, unsettled, search.all_rows(mdp), None, 0, question.maximize)
    if (found := bisimulation(reduced, counts_steps=True)) is None:
        return question
    reduced, starts = found.quotient.reduced, found.quotient.node[node[question.starts]]
    assert reduced.reward is not None
    reward = reduced.reward.of_rows(reduced.mdp.first_row[:-1]) if is_instant else reduced.reward
    return replace(question, mdp=reduced.mdp, starts=starts, reward=reward)


def _policy(question: Horizon, choices: Iterator[Bools]) -> Sequence[Ints]:
    """`choices` marks the best rows with 1 step left, with 2, and so on.

    A state keeps the row that it plays a step later while that is among the best, so that few tables differ.
    """
    mdp, steps = question.mdp, question.payoff.steps
    if steps * mdp.state_count > question.max_states:
        raise too_many_states(f"a policy for {steps:,} steps", question.max_states)
    rows, tables = mdp.first_row[:-1], []
    for is_best in progress.track(itertools.islice(choices, steps), "finding the optimal rows", steps):
        if len(beaten := where(~is_best[rows])):
            rows, rivals = rows.copy(), gather(mdp.first_row, beaten)[1]
            rows[beaten] = search.first_rows(mdp, rivals[is_best[rivals]], beaten)
        tables.append(rows)
    return tables[::-1] or [rows]
