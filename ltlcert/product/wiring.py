"""How the exits of a layer are wired to the layers that follow it.

A layer's *inputs* are the terminals BOTTOM and TOP, and then the outputs of each following layer in turn. Say that the
first following layer has two outputs, and that in the second, state 7 is worth the first output. An entry that leads
to state 7 of the second layer is then worth input 2 + 2 + 0 = 4.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ltlcert.base.arrays import Ints, gather, ints
from ltlcert.product.regions import FIRST_LAYER, Region
from ltlcert.solve.problem import Solution
from ltlcert.solve.reduction import TOP

FIRST_OUTPUT = TOP + 1


@dataclass(frozen=True, eq=False)
class View:
    """How a layer's values follow from its `size` outputs, which may be far fewer than its states.

    State `states[i]` is worth item `source[i]` of the list "BOTTOM, TOP, the first output, …". If the layer has one
    way out, that is scaled by the chance of getting there, which is the value of node `walk[i]` in `walked`.
    """

    states: Ints
    source: Ints
    size: int
    walked: Solution | None = None
    walk: Ints | None = None


class Wiring(NamedTuple):
    """Exit i has the model's `entries` from `first_entry[i]` on.

    `place` has the successor of each, as an index into the states of all the following layers, laid end to end.
    """

    first_entry: Ints
    entries: Ints
    place: Ints


def wire(region: Region, exits: Ints, following: Sequence[Ints]) -> Wiring:
    """The wiring of those of the region's exits, which must lead onward. `following` has each next layer's states."""
    mdp = region.mdp
    first_entry, entries = gather(mdp.first_entry, region.exit_rows[exits])
    target, outcomes = mdp.target[entries], np.repeat(region.exit_outcomes[exits], np.diff(first_entry))
    place, before = np.empty_like(entries), 0
    for outcome, states in enumerate(following, FIRST_LAYER):
        place_of = np.empty(states[-1] + 1, np.int32)
        place_of[states] = np.arange(before, before := before + len(states), dtype=np.int32)
        taken = outcomes == outcome if len(following) > 1 else slice(None)
        place[taken] = place_of.take(target[taken])
    return Wiring(first_entry, entries, place)


def numbered_views(views: Sequence[View]) -> Iterator[tuple[int, View, int]]:
    """Each following layer's outcome and view, and the number of outputs before its own."""
    before = 0
    for outcome, view in enumerate(views, FIRST_LAYER):
        yield outcome, view, before
        before += view.size


def inputs_of(view: View, before: int) -> Ints:
    """The input that each of the view's states is worth."""
    return ints(np.where(view.source > TOP, view.source + before, view.source)) if before else view.source


def wire_to_inputs(region: Region, exits: Ints, views: Sequence[View]) -> tuple[Wiring, Ints]:
    """The wiring, and the input that each entry is worth."""
    wiring = wire(region, exits, [view.states for view in views])
    return wiring, np.concatenate([inputs_of(view, before) for _, view, before in numbered_views(views)])[wiring.place]


def input_count(views: Sequence[View]) -> int:
    return FIRST_OUTPUT + sum([view.size for view in views])
