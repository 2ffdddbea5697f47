"""The product in which any row may lead to any state. It has no probabilities, so any model can be evaluated on it.

A *stage* is a state of the automaton, or of the automaton and an agent's memory, and a *node* is a stage with a state
of the model. Stages are numbered so that play moves to lower numbers, or stays within its layer. The first two are
LOSES and MEETS.
"""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ltlcert.automata.protocol import Automaton, State, Terminal
from ltlcert.base.arrays import Array, Bools, Floats, Ints, ints
from ltlcert.base.errors import LimitError
from ltlcert.base.options import Options
from ltlcert.model.model import Model
from ltlcert.policies.induced import PlayedEdges
from ltlcert.product.explore import explore
from ltlcert.product.regions import FIRST_LAYER, WAITS

# The most that the stages may be, times the model's rows and times its transitions.
_MOST_ROWS, _MOST_TRANSITIONS = 5_000_000, 50_000_000


@dataclass(frozen=True, eq=False)
class WholeLayer:
    """The `stages` of one SCC, at every state. Its nodes are numbered from 0, a stage at a time.

    Line i says that the node `nodes[i]` plays `rows[i]` with the chance `shares[i]`, and goes on in stage `onward[i]`.
    """

    stages: slice
    nodes: Ints
    rows: Ints
    shares: Floats
    onward: Ints

    @functools.cached_property
    def waits(self) -> Bools | None:
        """The lines that stay in the layer, if any does."""
        waits = self.onward >= self.stages.start
        return waits if waits.any() else None

    def only(self, lines: Array) -> "WholeLayer":
        """The layer in which each node surely plays its one of the `lines`."""
        return WholeLayer(self.stages, self.nodes[lines], self.rows[lines], np.ones(len(lines)), self.onward[lines])


@dataclass(frozen=True, eq=False)
class WholeProduct:
    """Each layer comes after those that it leads to. The goals start in the stages `roots`."""

    layers: Sequence[WholeLayer]
    roots: Sequence[int]

    @property
    def stage_count(self) -> int:
        return self.layers[-1].stages.stop


def whole_product(
    model: Model, automaton: Automaton, options: Options
) -> tuple[WholeProduct, Mapping[State, int]] | None:
    """The product with every row that the automaton allows, and the stage of each of its states. None if too large."""
    most_layers = min(_MOST_ROWS // model.row_count, _MOST_TRANSITIONS // len(model.target))
    try:
        explored = explore(model, automaton, options.max_states, anywhere=True, most_layers=most_layers)
    except LimitError:
        return None
    stage_of = {state: FIRST_LAYER + layer for state, layer in explored.layer.items()}
    state_of = {stage: state for state, stage in stage_of.items()}

    def shares_at(stage: int) -> Floats:
        state = state_of[stage]
        if not isinstance(state, Terminal) and isinstance(edges := automaton.moves(state)[0], PlayedEdges):
            return edges.chances
        return 1 / np.diff(model.first_row)[model.row_state]

    layers = []
    for stage, (visit, following) in enumerate(zip(explored.shapes, explored.following, strict=True), FIRST_LAYER):
        if (region := visit.region).is_entrance:
            continue
        lines, outcomes = region.playable()
        onward = ints([*range(FIRST_LAYER), *(FIRST_LAYER + layer for layer in following), stage])[outcomes]
        stages, rows = range(stage, stage + 1), lines
        if region.copies:
            # The entrances that follow a cycle's layer stand for its stages.
            stages, rows = range(stage + 1, stage + 1 + region.copies.members), region.copies.origin[lines]
            member = region.mdp.target[region.mdp.first_entry[lines]] // model.state_count
            onward = ints(np.where(outcomes == WAITS, stages.start + member, onward))
        shares = np.concatenate([shares_at(member) for member in stages])
        layers.append(WholeLayer(slice(stages.start, stages.stop), region.mdp.row_state[lines], rows, shares, onward))
    return WholeProduct(layers, [FIRST_LAYER + root for root in explored.roots]), stage_of
