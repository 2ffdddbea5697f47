"""The sum of a reward over all steps, where the reward is negative somewhere. What follows is said of the maximum.

A run ends up in an end component. There its sum settles if no row earns, grows without bound at a positive gain, falls
without bound at a negative one, and else oscillates. The policies that surely settle or grow are solved for: they may
stop in an end component of the first two kinds.

Any other policy is worth −∞, or has no value. The optimum stands if none of those could be thought better: if it is +∞,
or if no positive gain can be reached and it would not help to break off an oscillating sum at any point.

Say that a earns 1 and moves to b, and that b earns −1 and moves back. The sum from a is 1, 0, 1, 0 and so on, and has
no value. If a can also earn 5 and move to a sink, the maximum is 5.
"""

import dataclasses
from collections.abc import Callable

import numpy as np

from ltlcert.base.arrays import Bools, Ints, ints, marked, where
from ltlcert.base.errors import NoValue
from ltlcert.base.options import Options
from ltlcert.checking.payoffs.payoff import PayoffValues, Total, payoff_text
from ltlcert.model.graph import search
from ltlcert.model.graph.prob01 import prob0a
from ltlcert.model.mdp import Mdp
from ltlcert.model.model import Model
from ltlcert.policies.memoryless import memoryless_policy
from ltlcert.policies.policy import Policy
from ltlcert.product.objective import Objective
from ltlcert.product.signed import solve_signed
from ltlcert.product.start_values import StartValues
from ltlcert.solve.end_components import EndComponents
from ltlcert.solve.signed_reward import SignedProblem

_OSCILLATES = "the sum can oscillate for ever"
_BOTH_INFINITIES = "one policy's sum can tend to inf, and also to -inf"


def signed_total_values(
    model: Model,
    objective: Objective,
    options: Options,
    is_enough: Callable[[StartValues], bool],
    mdp: Mdp | None = None,
) -> PayoffValues:
    """Raises NoValue if the optimum is not well defined from some initial state.

    An `mdp` has the model's rows with other targets, and is solved in its place.
    """
    assert objective.reward is not None
    mdp, starts, maximize = mdp or model, ints(model.initial_states), objective.maximize
    usable = search.reachable(mdp, search.all_rows(mdp), starts)[mdp.row_state]
    components = EndComponents(mdp, -objective.reward if maximize else objective.reward, usable)
    is_gaining, is_oscillating = components.is_gaining[components.node], components.oscillating()
    can_stop = is_gaining | marked(mdp.state_count, mdp.row_state[components.free_rows])
    problem = SignedProblem(components, can_stop, maximize, exact=options.engine == "exact")
    is_open = ~problem.is_unbounded(starts)

    def can_reach(states: Bools) -> Bools:
        """The open ones of the initial states from which one of these states can be reached."""
        if not states.any():
            return np.zeros_like(is_open)
        return is_open & ~prob0a(mdp, states, usable, search.predecessors(mdp))[starts]

    hopeful = None
    if (may_oscillate := can_reach(is_oscillating)).any():
        hopeful = SignedProblem(components, can_stop | is_oscillating, maximize, exact=True)
        _refuse(model, starts[may_oscillate & hopeful.is_unbounded(starts)], _OSCILLATES)
        # Only rationals can show that two optima are equal.
        options = dataclasses.replace(options, engine="exact")
    _refuse(model, starts[can_reach(is_gaining)], _BOTH_INFINITIES)
    solution, (values,) = solve_signed(problem, [starts], options, is_enough)
    if hopeful:
        doubtful = starts[may_oscillate]
        differs = hopeful.ends(hopeful.exact(), doubtful) != problem.ends(solution, doubtful)
        _refuse(model, doubtful[differs[:, 0]], _OSCILLATES)

    def policy() -> Policy:
        rows, stops = problem.policy(solution, must_stop=False)
        rows = np.concatenate([rows, where(components.free_rows & stops[mdp.row_state])])
        return memoryless_policy(
            model, payoff_text(Total()), search.first_rows(mdp, rows, ints(range(mdp.state_count)))
        )

    return PayoffValues(values, policy)


def _refuse(model: Model, states: Ints, why: str) -> None:
    if len(states):
        start = f" from the initial state {model.states[states[0]]}" if model.several_starts else ""
        raise NoValue(f"the total reward has no value{start}: {why}")
