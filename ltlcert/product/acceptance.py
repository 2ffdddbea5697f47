"""Which maximal end components (MECs) hold an end component whose marks satisfy a condition.

A run that stays in an end component can see all of its marks infinitely often, and almost every run ends up in one
(de Alfaro, 1997). A MEC whose marks fail the condition may hold a smaller end component that meets it. So for each
largest set of its marks that does, drop the rows with any other mark, and decompose again.

For "finitely often mark 0", a MEC with the marks {0, 1} fails. The largest set that passes is {1}, so the rows with
mark 0 go, and whatever end component is left will do.
"""

from collections.abc import Callable

import numpy as np

from ltlcert.base.arrays import Bools, Ints, ints, marked
from ltlcert.model import graph
from ltlcert.model.mdp import Mdp


def holds_end_component(
    mdp: Mdp, component: Ints, inside: Bools, marks: Ints | None, condition: Callable[[int], bool]
) -> Ints:
    """States of such end components, at least one in each MEC that has any. The MECs are those of `end_components`."""
    owner = mdp.row_state[inside]
    if marks is None:
        return owner if condition(0) else ints([])
    seen = np.zeros(mdp.state_count, np.int32)
    np.bitwise_or.at(seen, component[owner], marks[inside])
    seen_by_row = seen[component[mdp.row_state]]
    found = [ints([])]
    for own in np.unique(seen_by_row[inside]).tolist():
        rows = inside & (seen_by_row == own)
        if condition(own):
            found.append(mdp.row_state[rows])
            continue
        for allowed in _largest_subsets(own, condition):
            found.append(
                holds_end_component(mdp, *graph.end_components(mdp, rows & (marks & ~allowed == 0)), marks, condition)
            )
            rows &= ~marked(mdp.state_count, component[found[-1]])[component[mdp.row_state]]
    return np.concatenate(found)


def _largest_subsets(marks: int, condition: Callable[[int], bool]) -> list[int]:
    largest: list[int] = []
    subset = marks
    # Counting down lists every set before its own subsets.
    while subset:
        subset = (subset - 1) & marks
        if not any(subset & ~other == 0 for other in largest) and condition(subset):
            largest.append(subset)
    return largest
