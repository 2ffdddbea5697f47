"""The layer of an SCC of the automaton that has more than one state.

Its region lies in a copy of the model for each automaton state: with n model states, state s in the i-th copy is
i·n + s. A row that stays in the SCC waits, and leads into the copy of its edge's target. An exit keeps the model's own
numbers, and each automaton state gets an *entrance*, a layer that only passes s on to i·n + s. So the layers around a
cycle, and every domain, see nothing new.

"Every a is followed by a b" has the states "content" and "owing". On a model of 10 states, a row from state 3 to
state 7 that shows an a leads from 3 to 17.
"""

from collections.abc import Mapping

import numpy as np

from ltlcert.base.arrays import Ints, gather, ints, offsets, owners, where
from ltlcert.base.numbers import ONE
from ltlcert.model.mdp import Mdp
from ltlcert.product.regions import FIRST_LAYER, WAITS, Copies, Region, States, Visit


def unfolded(members: Mapping[int, tuple[Visit, tuple[int, ...]]]) -> tuple[Visit, list[int], list[Visit]]:
    """The SCC's layer, the automaton states that follow it, and the entrances.

    Each member has the visit that it would be on its own, and the automaton states that follow that.
    """
    regions = [visit.region for visit, _ in members.values()]
    model, acceptance = regions[0].mdp, regions[0].acceptance
    size = model.state_count
    start = {member: copy * size for copy, member in enumerate(members)}
    outside = list(dict.fromkeys(to for _, following in members.values() for to in following if to not in members))
    outcome_of = {to: outcome for outcome, to in enumerate(outside, FIRST_LAYER)}

    parts = []
    for member, (visit, following) in members.items():
        rows, own = visit.region.played()
        outcomes = ints([*range(FIRST_LAYER), *(outcome_of.get(to, WAITS) for to in following), WAITS])[own]
        shifts = ints([*[0] * FIRST_LAYER, *(start.get(to, 0) for to in following), start[member]])[own]
        marks = np.zeros_like(rows) if visit.region.marks is None else visit.region.marks[rows]
        parts.append((rows, start[member] + model.row_state[rows], outcomes, shifts, marks))
    rows, owner, outcomes, shifts, marks = (ints(np.concatenate(column)) for column in zip(*parts, strict=True))

    first_entry, entries = gather(model.first_entry, rows)
    first_row = offsets(np.bincount(owner, minlength=len(members) * size))
    target = model.target[entries] + shifts[owners(first_entry)]
    copies = Mdp(first_row, first_entry, target, model.weight[entries], model.probabilities)
    states = ints(np.concatenate([start[member] + visit.region.states for member, (visit, _) in members.items()]))
    wanted = ints(np.concatenate([start[member] + visit.wanted.members for member, (visit, _) in members.items()]))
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
    entrances = [_entrance(region, visit.wanted, start[member]) for member, (visit, _) in members.items()]
    return Visit(region, States(wanted)), outside, entrances


def _entrance(cycle: Region, wanted: States, start: int) -> Visit:
    states, probabilities = wanted.members, cycle.mdp.probabilities
    rows: Ints = np.arange(len(states), dtype=np.int32)
    sure = np.full_like(rows, len(probabilities))
    passing = Mdp(offsets(np.bincount(states)), ints(range(len(rows) + 1)), states + start, sure, [*probabilities, ONE])
    return Visit(Region(passing, states, None, rows, np.full_like(rows, FIRST_LAYER)), wanted)
