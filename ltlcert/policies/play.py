"""What a policy plays in one layer: a row for each state, and in each phase if the layer has end components to tour."""

from typing import NamedTuple

import numpy as np

from ltlcert.base.arrays import Ints, ints
from ltlcert.product.regions import Region


class Play(NamedTuple):
    """Each is a table by phase and by place among the region's states. `phases` has the phase that follows."""

    rows: Ints
    outcomes: Ints
    phases: Ints


def play_in(region: Region, chosen: Ints, maximize: bool) -> Play:
    """Outside the end components that it tours, it plays the `chosen` rows, and keeps its phase."""
    tour = region.tour(maximize)
    count = 1 if tour is None else len(tour.rows)
    rows, phases = np.tile(chosen, (count, 1)), np.repeat(ints(range(count))[:, None], len(chosen), 1)
    if tour is not None:
        places = region.positions(tour.states)
        rows[:, places], phases[:, places] = tour.rows, tour.phases
    listed, outcomes = region.played()
    return Play(rows, outcomes[np.searchsorted(listed, rows)], phases)
