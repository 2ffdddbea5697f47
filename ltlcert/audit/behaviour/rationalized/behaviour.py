"""An agent's behaviour on some goals, held fixed while the model varies.

Another model may have transitions that the true one lacks, so the agent's choice is needed after every history. The
choices are stored as a product in which any row may lead to any state, and which has no probabilities. Any transition
matrix can then be evaluated on it.
"""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from ltlcert.agents.agent import Agent
from ltlcert.audit.behaviour.bounded.black_box import HistoryNode, HistoryTree, is_short
from ltlcert.automata.alphabet import GoalAutomaton
from ltlcert.automata.protocol import Automaton, is_decided, is_met
from ltlcert.base.arrays import Floats, Ints, ints
from ltlcert.base.errors import LimitError
from ltlcert.base.numbers import approximate
from ltlcert.base.options import Options
from ltlcert.logic.goals.tree import Goal
from ltlcert.model.model import Model
from ltlcert.policies.induced import InducedChain, PlayedEdges, UnderPolicy
from ltlcert.product.backward import Layers
from ltlcert.product.explore import explore
from ltlcert.product.regions import FIRST_LAYER, LOSES, MEETS, Region

_MOST_CELLS = 50_000_000


@dataclass(frozen=True, eq=False)
class DenseLayer:
    """A layer over all states: the `rows` that are played, their chances of being chosen, and each one's outcome."""

    rows: Ints
    shares: Floats
    outcomes: Ints


DenseProduct = Layers[DenseLayer]


@dataclass(frozen=True)
class Behaviour:
    """The agent's `product`, for evaluation in floats, and its exact `success` on each goal in a given model."""

    product: DenseProduct
    success: Callable[[Model], list[Fraction]]


def dense_product(model: Model, automaton: Automaton, options: Options) -> DenseProduct | None:
    """The product with every row that the automaton allows, and any successors. None if it is too large."""
    most_layers = _MOST_CELLS // (model.row_count * model.state_count)
    try:
        explored = explore(model, automaton, options.max_states, anywhere=True, most_layers=most_layers)
    except LimitError:
        return None

    @functools.cache
    def layer(region: Region) -> DenseLayer:
        rows, outcomes = region.playable()
        if isinstance(region.edges, PlayedEdges):
            return DenseLayer(rows, region.edges.chances, outcomes)
        return DenseLayer(rows, 1 / np.bincount(model.row_state[rows])[model.row_state[rows]], outcomes)

    return Layers([layer(visit.region) for visit in explored.shapes], explored.following, explored.roots)


def hold_fixed(
    model: Model, automaton: GoalAutomaton, agent: Agent, goals: Mapping[str, Goal], options: Options
) -> Behaviour | None:
    """The agent's behaviour. None if it has too much memory, or is a black box that cannot be unrolled."""
    if policy := agent.policy(goals, options, everywhere=True):
        memories = [policy.start(goal, model) for goal in goals.values()]

        def success(other: Model) -> list[Fraction]:
            chain = InducedChain(automaton, policy.on(other), memories, options)
            return [by_start[0] for by_start in chain.success_at_starts(warns_of_gaps=False)]

        product = dense_product(model, UnderPolicy(automaton, policy.on(model), memories), options)
        return Behaviour(product, success) if product else None

    layers: list[DenseLayer] = []
    following: list[tuple[int, ...]] = []

    def add_layer(nodes: list[HistoryNode], histories: HistoryTree) -> int:
        """Add the layer of histories that differ only in their last state, after its successors. Returns its index."""
        choices: list[tuple[int, float, int]] = []
        onward: list[int] = []
        for node in nodes:
            for row, share in (node.plays or {model.rows(node.state)[0]: 1}).items():
                if is_decided(after := automaton.after(node.stage, row)):
                    choices.append((row, approximate(share), MEETS if is_met(after) else LOSES))
                    continue
                choices.append((row, approximate(share), FIRST_LAYER + len(onward)))
                onward.append(add_layer([histories.after(node, row, t) for t in range(model.state_count)], histories))
        rows, shares, outcomes = zip(*choices, strict=True)
        layers.append(DenseLayer(ints(rows), np.array(shares), ints(outcomes)))
        following.append(tuple(onward))
        return len(layers) - 1

    roots, trees = [], []
    for goal, root in zip(goals.values(), automaton.roots, strict=True):
        histories = HistoryTree(model, automaton, root, goal, agent, model.initial, options)
        can_unroll = options.repeatable and is_short(goal, model.state_count)
        if not can_unroll or not histories.unroll(lambda _: range(model.state_count), lambda _: True):
            return None
        trees.append(histories)
        roots.append(add_layer([histories.root], histories))
    return Behaviour(Layers(layers, following, roots), lambda other: [tree.success(other) for tree in trees])
