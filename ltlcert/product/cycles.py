"""The layer of an SCC of the automaton that has more than one state.

Its region lies in a copy of the model for each automaton state: with n model states, state s in the i-th copy is
i·n + s. A row that stays in the SCC waits, and leads into the copy of its edge's target. An exit keeps the model's own
numbers, and each automaton state gets an *entrance*, a layer that only passes s on to i·n + s. So the layers around a
cycle, and every domain, see nothing new.

"Every a is followed by a b" has the states "content" and "owing". On a model of 10 states, a row from state 3 to
state 7 that shows an a leads from 3 to 17.
"""

from collections.abc import Sequence

import numpy as np

from ltlcert.base.arrays import Ints, gather, ints, offsets, owners, where
from ltlcert.base.numbers import ONE
from ltlcert.model.mdp import Mdp
from ltlcert.product.regions import FIRST_LAYER, WAITS, Copies, Region, States, Visit


def unfolded(members: Sequence[tuple[Visit, tuple[int, ...]]]) -> tuple[Visit, list[Visit]]:
    """The SCC's layer, and the entrances.

    Each member has the visit that it would be on its own, and what follows that: a member by its place, or a following
    layer of the SCC by its place after all the members. So the SCCs of a count's trials are alike, and share a layer.
    """
    first, count = members[0][0].region, len(members)
    model, acceptance, size = first.mdp, first.acceptance, first.mdp.state_count
    start = [member * size for member in range(count)]

    parts = []
    for member, (visit, following) in enumerate(members):
        rows, alone = visit.region.playable()
        onward = (WAITS if to < count else FIRST_LAYER + to - count for to in following)
        outcomes = ints([*range(FIRST_LAYER), *onward, WAITS])[alone]
        shifts = ints([*[0] * FIRST_LAYER, *(start[to] if to < count else 0 for to in following), start[member]])[alone]
        marks = np.zeros_like(rows) if visit.region.marks is None else visit.region.marks[rows]
        parts.append((rows, start[member] + model.row_state[rows], outcomes, shifts, marks))
    rows, owner, outcomes, shifts, marks = (ints(np.concatenate(column)) for column in zip(*parts, strict=True))

    first_entry, entries = gather(model.first_entry, rows)
    first_row = offsets(np.bincount(owner, minlength=len(members) * size))
    target = model.target[entries] + shifts[owners(first_entry)]
    copies = Mdp(first_row, first_entry, target, model.probability_id[entries], model.probabilities)
    states = ints(np.concatenate([start[member] + visit.region.states for member, (visit, _) in enumerate(members)]))
    wanted = ints(np.concatenate([start[member] + visit.wanted.members for member, (visit, _) in enumerate(members)]))
    exits = where(outcomes != WAITS)
    region = Region(
        copies,
        states,
        outcomes == WAITS,
        exits,
        outcomes[exits],
        acceptance,
        marks if marks.any() else None,
        copies=Copies(len(members), size, rows),
    )
    entrances = [_entrance(region, visit.wanted, start[member]) for member, (visit, _) in enumerate(members)]
    return Visit(region, States(wanted)), entrances


def _entrance(cycle: Region, wanted: States, start: int) -> Visit:
    states, probabilities = wanted.members, cycle.mdp.probabilities
    rows: Ints = np.arange(len(states), dtype=np.int32)
    sure = np.full_like(rows, len(probabilities))
    passing = Mdp(offsets(np.bincount(states)), ints(range(len(rows) + 1)), states + start, sure, [*probabilities, ONE])
    return Visit(Region(passing, states, None, rows, np.full_like(rows, FIRST_LAYER)), wanted)
