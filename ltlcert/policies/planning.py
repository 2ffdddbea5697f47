"""A planner's play: the quickest optimal policy in its beliefs, and its first action on a goal.

A `belief` has the world's states and rows first, in the same order. Its policy covers every state that the world can
bring about, so a planner that is surprised simply plans on from there.
"""

from collections.abc import Mapping, Sequence

from ltlcert.automata.building import minimal_if_small
from ltlcert.automata.protocol import Terminal
from ltlcert.base.options import Options
from ltlcert.logic.goals import tree
from ltlcert.logic.goals.tree import Goal
from ltlcert.model.model import Model, Starts
from ltlcert.policies.optimal import OptimalPlay
from ltlcert.policies.policy import Policy
from ltlcert.product.domain.arithmetic import Rationals
from ltlcert.product.explore import explore
from ltlcert.product.objective import Objective
from ltlcert.product.optimum import exact_optima
from ltlcert.product.solved import SolvedProduct


def plan(
    world: Model,
    belief: Model,
    goals: Mapping[str, Goal],
    options: Options,
    *,
    everywhere: bool = False,
    maximize: bool = True,
) -> Policy:
    """The quickest optimal policy in `belief`. With `everywhere` it covers what any other model could bring about."""
    automaton = minimal_if_small(belief, list(goals.values()), options.max_states, counts_steps=True)
    is_covered = everywhere or belief is world
    entries = () if is_covered else explore(world, automaton, options.max_states, closed=True).visited()
    product = explore(belief, automaton, options.max_states, entries=entries, anywhere=everywhere)
    return OptimalPlay(SolvedProduct(product, Rationals(), Objective(maximize), goals, with_rows=True)).policy(world)


def first_actions(world: Model, belief: Model, goals: Sequence[Goal], state: int, options: Options) -> list[str]:
    """A planner's first action on each goal. If it is indifferent, it takes the earliest disjunct."""
    world, belief = (model.with_starts(Starts((state,))) for model in (world, belief))
    actions = world.actions_at(state)
    disjuncts = {goal: goal.options if isinstance(goal, tree.Choice) else () for goal in goals}
    asked = {tree.starting_with(x, part): None for goal in goals for part in (goal, *disjuncts[goal]) for x in actions}
    value = dict(zip(asked, exact_optima(belief, list(asked), options), strict=True))

    choices: dict[Goal, list[str]] = {}
    for goal in goals:
        best = max(value[tree.starting_with(action, goal)] for action in actions)
        choices[goal] = [action for action in actions if value[tree.starting_with(action, goal)] == best]
        for part in disjuncts[goal]:
            serving = [x for x in choices[goal] if value[tree.starting_with(x, part)] == best]
            # When all is lost, the earliest disjunct still says which actions it allows.
            if serving := serving if best else _allowed(world, part, serving, options):
                choices[goal] = serving
                break

    # What is left is settled as in the whole policy, so that the planner makes progress.
    tied = {str(index): goal for index, goal in enumerate(goals) if len(choices[goal]) > 1}
    if tied:
        policy = plan(world, belief, tied, options)
        for goal, start in zip(tied.values(), policy.starts, strict=True):
            action = world.action_of(policy.step(world, start.memory, state)[0])
            choices[goal] = [action] if action in choices[goal] else choices[goal]
    return [choices[goal][0] for goal in goals]


def _allowed(world: Model, goal: Goal, actions: list[str], options: Options) -> list[str]:
    automaton = minimal_if_small(world, [tree.starting_with(action, goal) for action in actions], options.max_states)
    after = map(automaton.after, automaton.roots, (world.find_row(world.initial, action) or 0 for action in actions))
    return [action for action, state in zip(actions, after, strict=True) if state is not Terminal.LOST]
