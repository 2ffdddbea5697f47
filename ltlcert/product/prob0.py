"""The states of each layer whose maximum is 0, found on the graph alone: Prob0A in PRISM's words.

A state's maximum is positive just if it has a path to a row that meets the goal, or to an end component in which
waiting for ever meets it. For `Eventually [key] within 3`, the states of the first layer with the maximum 0 are those
that lie more than three steps from the key.
"""

import functools
from collections.abc import Sequence

import numpy as np

from ltlcert.base.arrays import Ints, gather, marked, owners, where
from ltlcert.model.graph import search
from ltlcert.product.backward import Layers, Step, backward
from ltlcert.product.regions import FIRST_LAYER, MEETS, States, Visit


def positive_states(product: Layers[Visit]) -> list[Ints]:
    """For each layer, the states from which some policy has a chance to meet the goal."""
    return [states.members for states in backward(product, _Positive(), task=None).forms]


class _Positive:
    """A domain without values. A layer's form is its set of states, so that layers which repeat are searched once."""

    def __init__(self) -> None:
        self._sets: dict[bytes, States] = {}
        self._predecessors = functools.cache(search.predecessors)

    def step(self, shape: Visit, forms: Sequence[States]) -> Step[None, States, None]:
        region, mdp = shape.region, shape.region.mdp
        can_meet = region.exit_outcomes == MEETS
        for outcome, following in enumerate(forms, FIRST_LAYER):
            exits = where(region.exit_outcomes == outcome)
            first_entry, entries = gather(mdp.first_entry, region.exit_rows[exits])
            can_meet[exits[owners(first_entry)[np.isin(mdp.target[entries], following.members)]]] = True
        is_positive = marked(mdp.state_count, mdp.row_state[region.exit_rows[can_meet]])
        if region.waiting is not None and region.is_waiting is not None:
            is_positive[region.states] |= region.waiting.can_meet[region.waiting.node]
            is_positive = search.attractor(mdp, self._predecessors(mdp), region.is_waiting, is_positive) >= 0
        members = region.states[is_positive[region.states]]
        form = self._sets.setdefault(members.tobytes(), States(members))
        return lambda _: (form, None, None)
