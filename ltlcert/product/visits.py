"""Find the region that one automaton state visits, from the model states at which it is entered.

It is what the waiting rows can reach from there. Equal sets of states and equal regions become one object, so a deep
goal whose layers repeat pays for each only once, and later stages can share their work by identity.
"""

import numpy as np

from ltlcert.automata.protocol import SILENT, UNPLAYED, EdgeKind, Edges, Terminal
from ltlcert.base.arrays import Bools, Ints, distinct, gather, ints, marked, where
from ltlcert.base.options import Budget
from ltlcert.model.graph import search
from ltlcert.model.model import Model
from ltlcert.product.regions import FIRST_LAYER, LOSES, MEETS, WAITS, Region, States, Visit

# Beyond the first few, a region counts as this many states for its own time and memory, and more for each exit.
_FREE_REGIONS = 1_000
_REGION_COST = 150
_ONWARD_COST = 60

# An onward edge gets its real outcome in `_region`, once some row takes it.
_OUTCOMES = {Terminal.LOST: LOSES, Terminal.WON: MEETS, EdgeKind.STAY: WAITS, EdgeKind.ONWARD: LOSES}

# The edges to other automaton states that some row takes, each with the model states at which it arrives.
Onward = tuple[tuple[int, States], ...]


class RegionFinder:
    """`closed` and `anywhere` are as for `explore`."""

    def __init__(self, model: Model, max_states: int, closed: bool, anywhere: bool) -> None:
        self.model, self._closed = model, closed
        self.budget = Budget("the product", max_states)
        self._sets: dict[bytes, States] = {}
        self._unions: dict[tuple[States, States], States] = {}
        self._regions: dict[tuple[Edges, States], tuple[Region, Onward]] = {}
        self.visits: dict[tuple[Edges, States], tuple[Visit, Onward]] = {}
        self._everything = self.shared(ints(range(model.state_count))) if anywhere else None

    def shared(self, states: Ints) -> States:
        key = states.tobytes()
        if key not in self._sets:
            self._sets[key] = States(np.frombuffer(key, np.int32))
        return self._sets[key]

    def union(self, one: States, other: States) -> States:
        if (one, other) not in self._unions:
            both = distinct(np.concatenate([one.members, other.members]), self.model.state_count)
            self._unions[one, other] = self.shared(both)
        return self._unions[one, other]

    def visit(self, edges: Edges, entered: States) -> tuple[Visit, Onward]:
        model, states, is_waiting = self.model, self._everything or entered, None
        if EdgeKind.STAY in edges.roles or model.hub is not None:
            stays = np.array([*(role is EdgeKind.STAY for role in edges.roles), False, False])
            stays[SILENT] = True
            is_waiting = stays[edges.of_rows(np.arange(model.row_count, dtype=np.int32))]
            is_visited = search.reachable(model, is_waiting, states.members)
            is_waiting &= is_visited[model.row_state]
            states = self.shared(where(is_visited))
        if (edges, states) not in self._regions:
            self._regions[edges, states] = self._region(edges, states.members, is_waiting)
        region, onward = self._regions[edges, states]
        self.visits[edges, entered] = Visit(region, states if self._closed else entered), onward
        return self.visits[edges, entered]

    def _region(self, edges: Edges, states: Ints, is_waiting: Bools | None) -> tuple[Region, Onward]:
        model = self.model
        self.budget.charge(len(states))
        if is_waiting is None or not is_waiting.any():
            rows, is_waiting = gather(model.first_row, states)[1], None
        else:
            rows = where(marked(model.state_count, states)[model.row_state] & ~is_waiting)
        taken = edges.of_rows(rows)
        if not (is_played := taken != UNPLAYED).all():
            rows, taken = rows[is_played], taken[is_played]
        outcomes = [_OUTCOMES[role] for role in edges.roles]
        onward: list[tuple[int, States]] = []
        for edge in distinct(taken, len(outcomes)).tolist():
            if edges.roles[edge] is EdgeKind.ONWARD:
                outcomes[edge] = FIRST_LAYER + len(onward)
                onward.append((edge, self._successors(rows[taken == edge])))
        if len(self._regions) > _FREE_REGIONS:
            self.budget.charge(
                _REGION_COST + _ONWARD_COST * len(onward) + (is_waiting is not None) * model.row_count // 20
            )
        marks = None
        if any(edges.marks):
            marks = ints([*edges.marks, 0, 0])[edges.of_rows(np.arange(model.row_count, dtype=np.int32))]
        exit_outcomes = ints(outcomes).take(taken)
        region = Region(model, states, is_waiting, rows, exit_outcomes, edges.acceptance, marks, edges, tuple(outcomes))
        return region, tuple(onward)

    def _successors(self, rows: Ints) -> States:
        return self.shared(search.successors(self.model, rows))
