"""An agent's behaviour on some goals, held fixed while the model varies.

Another model may have transitions that the true one lacks, so the agent's choice is needed after every history.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from fractions import Fraction

import numpy as np

from ltlcert.agents.agent import Agent
from ltlcert.audit.behaviour.bounded.black_box import HistoryNode, HistoryTree, is_short
from ltlcert.audit.behaviour.rationalized.product import WholeLayer, WholeProduct, whole_product
from ltlcert.automata.alphabet import GoalAutomaton
from ltlcert.automata.protocol import State, is_decided, is_met
from ltlcert.base.arrays import Bools, ints, marked
from ltlcert.base.numbers import approximate
from ltlcert.base.options import Options
from ltlcert.logic.goals.tree import Goal
from ltlcert.model.model import Model
from ltlcert.policies.induced import InducedChain, UnderPolicy
from ltlcert.policies.policy import Policy
from ltlcert.product.regions import FIRST_LAYER, LOSES, MEETS


@dataclass(frozen=True)
class Behaviour:
    """The agent's `product`, for evaluation in floats, and its exact `success` on each goal in a given model.

    `progress` has the state of the goals' automaton in each stage of the product. `chooses` has, for the stages of a
    policy, the states at which it has an action of its own. Elsewhere it plays the first one.
    """

    product: WholeProduct
    progress: Mapping[int, State]
    success: Callable[[Model], list[Fraction]]
    chooses: Mapping[int, Bools] = field(default_factory=dict)


def hold_fixed(
    model: Model, automaton: GoalAutomaton, agent: Agent, goals: Mapping[str, Goal], options: Options
) -> Behaviour | None:
    """The agent's behaviour. None if it has too much memory, or is a black box that cannot be unrolled."""
    if policy := agent.policy(goals, options, everywhere=True):
        return _of_policy(model, automaton, policy, goals, options)
    return _unrolled(model, automaton, agent, goals, options)


def _of_policy(
    model: Model, automaton: GoalAutomaton, policy: Policy, goals: Mapping[str, Goal], options: Options
) -> Behaviour | None:
    memories = [policy.start(goal, model) for goal in goals.values()]

    def success(other: Model) -> list[Fraction]:
        chain = InducedChain(automaton, policy.on(other), memories, options)
        return [by_start[0] for by_start in chain.success_at_starts(warns_of_gaps=False)]

    machine = policy.on(model)
    if not (found := whole_product(model, UnderPolicy(automaton, machine, memories), options)):
        return None
    product, stage_of = found
    pairs = {stage: state if isinstance(state, tuple) else (state, None) for state, stage in stage_of.items()}
    listed = [marked(model.state_count, model.row_state[table.rows]) for table in machine.tables]
    chooses = {stage: listed[machine.memory[held].table] for stage, (_, held) in pairs.items() if held is not None}
    return Behaviour(product, {stage: state for stage, (state, _) in pairs.items()}, success, chooses)


def _unrolled(
    model: Model, automaton: GoalAutomaton, agent: Agent, goals: Mapping[str, Goal], options: Options
) -> Behaviour | None:
    layers: list[WholeLayer] = []
    progress: dict[int, State] = {}

    def add_stage(nodes: list[HistoryNode], histories: HistoryTree) -> int:
        """Add the stage of histories that differ only in their last state, after its successors. Returns its number."""
        lines: list[tuple[int, int, float, int]] = []
        for node in nodes:
            for row, share in (node.plays or {model.rows(node.state)[0]: 1}).items():
                if is_decided(after := automaton.after(node.stage, row)):
                    onward = MEETS if is_met(after) else LOSES
                else:
                    onward = add_stage([histories.after(node, row, t) for t in range(model.state_count)], histories)
                lines.append((node.state, row, approximate(share), onward))
        states, rows, shares, onwards = zip(*lines, strict=True)
        stage = FIRST_LAYER + len(layers)
        layers.append(WholeLayer(slice(stage, stage + 1), ints(states), ints(rows), np.array(shares), ints(onwards)))
        progress[stage] = nodes[0].stage
        return stage

    roots, trees = [], []
    for goal, root in zip(goals.values(), automaton.roots, strict=True):
        histories = HistoryTree(model, automaton, root, goal, agent, model.initial, options)
        can_unroll = options.repeatable and is_short(goal, model.state_count)
        if not can_unroll or not histories.unroll(lambda _: range(model.state_count), lambda _: True):
            return None
        trees.append(histories)
        roots.append(add_stage([histories.root], histories))
    return Behaviour(WholeProduct(layers, roots), progress, lambda other: [tree.success(other) for tree in trees])
