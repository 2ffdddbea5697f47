"""An agent's behaviour on some goals, held fixed on every history that any model could bring about."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from ltlcert.agents.agent import Agent
from ltlcert.audit.behaviour.bounded.black_box import Interview, Moment, is_short
from ltlcert.automata.alphabet import GoalAutomaton
from ltlcert.automata.protocol import Automaton, is_decided, is_met
from ltlcert.base.arrays import Floats, Ints, ints
from ltlcert.base.errors import LimitError
from ltlcert.base.numbers import approximate, fraction
from ltlcert.base.options import Options
from ltlcert.logic.goals.tree import Goal
from ltlcert.model.model import Model
from ltlcert.policies.induced import UnderPolicy
from ltlcert.policies.policy import Policy
from ltlcert.policies.success import Success
from ltlcert.product.backward import Layers
from ltlcert.product.explore import explore
from ltlcert.product.regions import FIRST_LAYER, LOSES, MEETS, Region

_MOST_CELLS = 50_000_000


@dataclass(frozen=True, eq=False)
class Stage:
    """A layer of play, written out for all states: the rows that are played, how often, and the outcome of each."""

    rows: Ints
    shares: Floats
    outcomes: Ints


Play = Layers[Stage]


@dataclass(frozen=True)
class Behaviour:
    play: Play
    success: Callable[[Model], list[Fraction]]


def play_of(model: Model, automaton: Automaton, options: Options) -> Play | None:
    """Every row that the automaton allows, in every layer that some model could lead to. None if that is too much."""
    most_layers = _MOST_CELLS // (model.row_count * model.state_count)
    try:
        product = explore(model, automaton, options.max_states, anywhere=True, most_layers=most_layers)
    except LimitError:
        return None

    @functools.cache
    def stage(region: Region) -> Stage:
        rows, outcomes = region.played()
        return Stage(rows, 1 / np.bincount(model.row_state[rows])[model.row_state[rows]], outcomes)

    return Layers([stage(visit.region) for visit in product.shapes], product.following, product.roots)


def _mixed_play(model: Model, automaton: Automaton, policy: Policy, options: Options) -> Play | None:
    """A random table has no memory, so its layers are the goal's."""
    every_play, shares = play_of(model, automaton, options), np.zeros(model.row_count)
    if every_play is None:
        return None
    is_played = np.zeros(model.row_count, np.bool_)
    for state in range(model.state_count):
        for row, share in policy.plays(model, 0, state)[0].items():
            is_played[row], shares[row] = True, approximate(share)

    @functools.cache
    def played(stage: Stage) -> Stage:
        kept = is_played[stage.rows]
        return Stage(stage.rows[kept], shares[stage.rows[kept]], stage.outcomes[kept])

    return Layers(list(map(played, every_play.shapes)), every_play.following, every_play.roots)


def hold_fixed(
    model: Model, automaton: GoalAutomaton, agent: Agent, goals: Mapping[str, Goal], options: Options
) -> Behaviour | None:
    """None if the agent has too much memory, or is a black box that is not repeatable or has too many histories."""
    if policy := agent.policy(goals, options, everywhere=True):
        memories = [policy.start(goal) for goal in goals.values()]

        def success(other: Model) -> list[Fraction]:
            return [own[0] for own in Success(other, automaton, policy, memories, options).at_starts()]

        if policy.distributions:
            play = _mixed_play(model, automaton, policy, options)
        else:
            play = play_of(model, UnderPolicy(model, automaton, policy, memories), options)
        return Behaviour(play, success) if play else None

    stages: list[Stage] = []
    following: list[tuple[int, ...]] = []

    def add_stage(moments: list[Moment], interview: Interview) -> int:
        """The stage of some histories that differ in their last state only."""
        lines: list[tuple[int, float, int]] = []
        onward: list[int] = []
        for moment in moments:
            for row, share in (moment.plays or {model.rows(moment.state)[0]: 1}).items():
                if is_decided(after := automaton.after(moment.stage, row)):
                    lines.append((row, approximate(share), MEETS if is_met(after) else LOSES))
                    continue
                lines.append((row, approximate(share), FIRST_LAYER + len(onward)))
                onward.append(add_stage([interview.after(moment, row, t) for t in range(model.state_count)], interview))
        rows, shares, outcomes = zip(*lines, strict=True)
        stages.append(Stage(ints(rows), np.array(shares), ints(outcomes)))
        following.append(tuple(onward))
        return len(stages) - 1

    roots, interviews = [], []
    for goal, root in zip(goals.values(), automaton.roots, strict=True):
        interview = Interview(model, automaton, root, goal, agent, model.initial)
        can_unroll = options.repeatable and is_short(goal, model.state_count)
        if not can_unroll or not interview.unroll(lambda _: range(model.state_count), lambda _: True):
            return None
        if not interview.is_repeatable(options):
            return None
        interviews.append(interview)
        roots.append(add_stage([interview.root], interview))
    play = Layers(stages, following, roots)
    return Behaviour(play, lambda other: [fraction(interview.success(other)) for interview in interviews])
