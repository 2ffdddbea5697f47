"""The states of each layer whose maximum is 0, found on the graph alone: Prob0A in PRISM's words.

A state's maximum is positive just if it has a path to a row that meets the goal, or to an end component in which
waiting for ever meets it. For `Eventually [key] within 3`, the states of the first layer with the maximum 0 are those
that lie more than three steps from the key.
"""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ltlcert.base.arrays import Ints, marked, where
from ltlcert.model.graph import search
from ltlcert.product.backward import Layers, Step, backward
from ltlcert.product.regions import FIRST_LAYER, MEETS, Region, Visit
from ltlcert.product.wiring import wire


def positive_states(product: Layers[Visit]) -> list[Ints]:
    """For each layer, the states from which some policy has a chance to meet the goal."""
    return [form.positive for form in backward(product, _Prob0(), task=None).forms]


@dataclass(frozen=True, eq=False)
class _Form:
    """A layer's states, and those of them whose maximum is positive."""

    states: Ints
    positive: Ints


class _Prob0:
    """A domain without values. Equal forms are one object, so that layers which repeat are searched once."""

    def __init__(self) -> None:
        self._forms: dict[tuple[Region, bytes], _Form] = {}
        self._predecessors = functools.cache(search.predecessors)

    def step(self, shape: Visit, forms: Sequence[_Form]) -> Step[None, _Form, None]:
        region, mdp = shape.region, shape.region.mdp
        can_meet = region.exit_outcomes == MEETS
        if len(onward := where(region.exit_outcomes >= FIRST_LAYER)):
            first_entry, _, place = wire(region, onward, [form.states for form in forms])
            is_positive = np.concatenate([np.isin(form.states, form.positive) for form in forms])
            can_meet[onward] = np.logical_or.reduceat(is_positive[place], first_entry[:-1])
        is_positive = marked(mdp.state_count, mdp.row_state[region.exit_rows[can_meet]])
        if region.waiting is not None and region.is_waiting is not None:
            is_positive[region.states] |= region.waiting.can_meet[region.waiting.node]
            is_positive = search.attractor(mdp, self._predecessors(mdp), region.is_waiting, is_positive) >= 0
        positive = region.states[is_positive[region.states]]
        form = self._forms.setdefault((region, positive.tobytes()), _Form(region.states, positive))
        return lambda _: (form, None, None)
