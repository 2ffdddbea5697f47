"""Which automaton a list of goals gets."""

import contextlib
from collections.abc import Sequence

from ltlcert.automata.alphabet import GoalAutomaton
from ltlcert.automata.counting.automaton import CountingAutomaton
from ltlcert.automata.counting.minimal import MinimalDfa
from ltlcert.automata.protocol import STATE_COST
from ltlcert.base.errors import LimitError
from ltlcert.logic.goals.tree import Goal, Ltl
from ltlcert.model.model import Model

# About a second's work, as it counts against the limit on states.
_WORTH_MINIMIZING = 2_000_000


def lazy_automaton(model: Model, goals: Sequence[Goal], max_states: int) -> GoalAutomaton:
    if any(isinstance(goal, Ltl) for goal in goals):
        from ltlcert.automata.omega.ltl import LtlAutomaton

        return LtlAutomaton(model, goals, max_states)
    return CountingAutomaton(model, goals, max_states)


def minimal_if_small(
    model: Model, goals: Sequence[Goal], max_states: int, *, counts_steps: bool = False
) -> GoalAutomaton:
    """The automaton for an agent's play. Where it can be minimal, its layers and terminals depend on the goal's meaning
    alone, and so do a planner's ties, the rows to audit and the histories to ask about.
    """
    if not any(isinstance(goal, Ltl) for goal in goals):
        with contextlib.suppress(LimitError):
            attempt = CountingAutomaton(model, goals, min(max_states, _WORTH_MINIMIZING))
            if attempt.expected_size * STATE_COST <= _WORTH_MINIMIZING:
                return MinimalDfa(attempt, counts_steps=counts_steps)
    return lazy_automaton(model, goals, max_states)
