"""What a policy achieves: the chance of a goal, the reward until it is met, or a payoff, under either engine.

The policy's memory and random choices are made part of the model, which leaves a Markov chain for the model checker.
That chain has lost the model's names, so a goal is restated on the letters of its alphabet.
"""

import dataclasses
import functools
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ltlcert.automata.alphabet import Alphabet
from ltlcert.automata.building import lazy_automaton
from ltlcert.base.arrays import ints, marked, mask_of, where
from ltlcert.base.errors import warn
from ltlcert.base.options import Options
from ltlcert.logic.goals import tree
from ltlcert.logic.goals.text import goal_text
from ltlcert.logic.goals.tree import Goal
from ltlcert.model.model import Model
from ltlcert.model.variables import with_values
from ltlcert.policies.induced import InducedChain
from ltlcert.policies.machine import MealyMachine
from ltlcert.policies.policy import Policy
from ltlcert.policies.unfolding import Unfolded, seen_at_rest, unfolded
from ltlcert.product.objective import Objective
from ltlcert.product.optimum import goal_values
from ltlcert.product.start_values import StartValues


def policy_values(
    model: Model,
    policy: Policy,
    goals: Mapping[str, Goal],
    objective: Objective,
    options: Options,
    is_enough: Callable[[StartValues], bool],
) -> dict[str, StartValues]:
    """As `goal_values`, for the one policy."""
    machine = policy.on(model)
    memories = {name: policy.start(goal, model) for name, goal in goals.items()}
    planned = {(start.text, start.memory) for start in machine.starts} if machine.tracks_goal else set()
    if planned and all((goal_text(goal), memories[name]) in planned for name, goal in goals.items()):
        # Its memory is the goal's own automaton, so the product is no larger than the policy.
        automaton = lazy_automaton(model, list(goals.values()), options.max_states)
        chain = InducedChain(automaton, machine, list(memories.values()), options, objective.reward)
        return chain.values(goals, objective, is_enough)
    found: dict[str, StartValues] = {}
    for memory in dict.fromkeys(memories.values()):
        together = {name: goal for name, goal in goals.items() if memories[name] == memory}
        play = play_of(machine, memory, options).earning({"": objective.reward} if objective.reward else {})
        play, together = on_letters(play, model, together)
        if play.draws_actions:
            automaton = lazy_automaton(play.model, list(together.values()), options.max_states)
            chain = InducedChain(automaton, play.machine(), [0] * len(together), options, play.model.rewards.get(""))
            found |= chain.values(together, objective, is_enough)
        else:
            plain = play.chain()
            on_chain = dataclasses.replace(objective, reward=plain.rewards.get(""))
            found |= {x: y.values for x, y in goal_values(plain, together, on_chain, options, is_enough).items()}
    return {name: found[name] for name in goals}


def play_of(machine: MealyMachine, memory: int, options: Options) -> Unfolded:
    """The unfolded play, with a warning if a policy that was made for some goal comes to where it has no action."""
    play, model = unfolded(machine, memory, options.max_states), machine.model
    if not machine.tracks_goal:
        return play
    # In a hole or at the goal of a lake, the action is of no interest.
    sources = np.repeat(model.row_state, np.diff(model.first_entry))
    has_choice = marked(model.state_count, sources[sources != model.target]) & (np.diff(model.first_row) > 1)
    if len(gaps := play.state[play.is_unlisted & has_choice[play.state]]):
        state = with_values(name := model.states[gaps[0]], model.valuations([name]))
        cause = "its own goal may be over there, or it was made for another model"
        warn(f'play can reach the state "{state}" where the policy has no action, and takes the first one; {cause}')
    return play


def on_letters(play: Unfolded, model: Model, goals: Mapping[str, Goal]) -> tuple[Unfolded, dict[str, Goal]]:
    """The play with letters for actions, and the goals with each condition as the letters on which it holds."""
    alphabet = Alphabet(model, goals.values())
    letters, count, holds = alphabet.letter_of_row[play.row], alphabet.size, alphabet.letters
    if play.is_resting.any():
        at_rest = Alphabet(seen_at_rest(model), goals.values())
        letters = ints(np.where(play.is_resting, count + at_rest.letter_of_row[play.row], letters))
        holds = {condition: bits | at_rest.letters[condition] << count for condition, bits in holds.items()}
        count += at_rest.size

    @functools.cache
    def restated(node: Any) -> Any:
        if isinstance(node, tuple):
            return tuple(map(restated, node))
        if isinstance(node, Goal):
            return type(node)(*map(restated, node.__getnewargs__()))
        if isinstance(node, tree.Condition) and node not in (tree.TRUE, tree.FALSE, tree.REACHED):
            return tree.ActionIn(tuple(map(str, where(mask_of(holds[node], count)).tolist())))
        return node

    return play.lettered(letters, count), {name: restated(goal) for name, goal in goals.items()}
