"""The optimal sum of a reward over all steps, perhaps with a discount. No reward is negative. Each is one `Problem`.

- A discount γ is a chance of 1 − γ of stopping after each step.
- For the maximum, each maximal end component (MEC) becomes one state. Play may stay there for ever, which is worth
  infinitely much if one of its rows earns, and otherwise nothing.
- The minimum is that of surely reaching an end component in which no row earns.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ltlcert.base.arrays import Ints, ints, marked, where
from ltlcert.checking.payoffs.payoff import Total
from ltlcert.checking.payoffs.question import Answer, Question
from ltlcert.model.graph import search
from ltlcert.model.graph.mec import mecs
from ltlcert.model.mdp import Mdp
from ltlcert.model.quotient import traced_quotient
from ltlcert.model.rewards import Reward
from ltlcert.product.domain.arithmetic import Enclosures, Rationals
from ltlcert.product.start_values import StartValues, numbered_by_first_use
from ltlcert.solve.discount import discounted
from ltlcert.solve.problem import OptimalChoices, Problem
from ltlcert.solve.reduction import BOTTOM, CANNOT_STOP, TOP

# Iteration gains a digit in about twice 1 / (1 − γ) sweeps, so it needs at least this many times that.
_SWEEPS_PER_HORIZON = 4
# A random graph is too dense to factor, and finding that out takes about as long as the sweeps that were expected.
_MOST_SWEEPS = 10_000


class _Stopping(NamedTuple):
    """An MDP in which play stops, its state for each start, and the policy that follows from its optimal choices."""

    mdp: Mdp
    reward: Reward
    stop: Ints
    starts: Ints
    rows: Callable[[OptimalChoices], Ints]


def solve_total(question: Question[Total], tolerance: float | None) -> Answer:
    """Exact values, or with a `tolerance` enclosures. Raises OverflowError if floats cannot bound them."""
    is_discounted = question.payoff.discount != 1
    stopping = _discounted if is_discounted else _most if question.maximize else _least
    mdp, reward, stop, starts, rows = stopping(question)
    problem = Problem(mdp, stop, TOP + 1, question.maximize, exact=tolerance is None, reward=reward)
    del mdp, reward
    line, first_place = numbered_by_first_use(problem.node[starts])
    nodes = problem.node[starts[first_place]]
    if tolerance is None:
        solution = Rationals().solve(problem, Rationals.constants)
        ends = solution.fractions(nodes)[:, None]
    else:
        horizon = int(1 / (1 - question.payoff.discount)) if is_discounted else 0
        solution = problem.enclose(Enclosures.constants, tolerance, min(_SWEEPS_PER_HORIZON * horizon, _MOST_SWEEPS))
        ends = solution.values(nodes)
    ends[nodes == TOP] = np.inf
    return Answer(StartValues(ends, line, first_place), lambda: [rows(solution.optimal_choices())])


def _discounted(question: Question[Total]) -> _Stopping:
    mdp, end = question.mdp, question.mdp.state_count
    stop = ints(np.append(np.full(end, CANNOT_STOP), BOTTOM))
    # Play ends in one more state, which has no rows.
    first_row = np.append(mdp.first_row, mdp.first_row[-1])
    stopping = replace(discounted(mdp, question.payoff.discount, end), first_row=first_row)
    return _Stopping(stopping, question.reward, stop, question.starts, lambda best: _first_rows(mdp, where(best.rows)))


def _most(question: Question[Total]) -> _Stopping:
    mdp, reward = question.mdp, question.reward
    component, inside = mecs(mdp, search.all_rows(mdp))
    earning = inside & reward.is_earned
    stop = np.full(int(component.max()) + 1, CANNOT_STOP, np.int32)
    stop[component[mdp.row_state[inside]]] = BOTTOM
    stop[component[mdp.row_state[earning]]] = TOP
    collapsed, origin = traced_quotient(mdp, component, len(stop), ~inside, None)

    def rows(best: OptimalChoices) -> Ints:
        of_row = component[mdp.row_state]
        staying = earning | (inside & (stop == BOTTOM)[of_row])
        leaving = marked(mdp.row_count, origin[best.rows])
        wanted = where(np.where(best.stops[of_row], staying, leaving))
        policy = _first_rows(mdp, wanted)
        search.head_for(mdp, inside, marked(mdp.state_count, mdp.row_state[wanted]), policy)
        return policy

    return _Stopping(collapsed, reward.of_rows(origin), stop, component[question.starts], rows)


def _least(question: Question[Total]) -> _Stopping:
    mdp, reward = question.mdp, question.reward
    _, free = mecs(mdp, ~reward.is_earned)
    stop = ints(np.where(marked(mdp.state_count, mdp.row_state[free]), BOTTOM, CANNOT_STOP))
    # Optimal rows can loop for nothing only where the value is 0, so any of them will do.
    return _Stopping(mdp, reward, stop, question.starts, lambda best: _first_rows(mdp, where(best.rows)))


def _first_rows(mdp: Mdp, rows: Ints) -> Ints:
    return search.first_rows(mdp, rows, np.arange(mdp.state_count, dtype=np.int32))
