"""When the probes on a transition mean what the theorem needs.

The agent must be able to come back to the state with probability 1, after the audited action and after the other one.
Then its n trials all take place and are independent, so the best that it can do on each side of a probe is the binomial
term. That holds for a row just when the row lies in an end component: a policy that surely comes back visits one.

The probes are asked at the state itself. For that to be a situation that the agent can be put in, the state must also
be reachable with probability 1 from the start: from some initial state, if there are several. The model need not be
communicating.
"""

import weakref

import numpy as np

from ltlcert.base.arrays import Array, Bools, Ints, distinct, ints, marked, objects, owners
from ltlcert.model.graph import search
from ltlcert.model.graph.mec import mecs
from ltlcert.model.graph.prob01 import prob1e
from ltlcert.model.model import Model

# Certificates store these words, and the checker knows them.
NO_OTHER_ACTION = "the state has no other action"
NO_RETURN = "the state cannot be reached again with probability 1 after the action"
NO_RETURN_AFTER_OTHER = "the state cannot be reached again with probability 1 after the other action"
NOT_REACHED = "the state cannot be reached with probability 1 from the start"
OBSTACLES = (NO_OTHER_ACTION, NO_RETURN, NO_RETURN_AFTER_OTHER, NOT_REACHED)


class _Structure:
    """One model's end components, and which of them are known to be surely reached, or known not to be."""

    def __init__(self, model: Model) -> None:
        rows, starts = search.all_rows(model), ints(model.initial_states)
        self.component, self.inside = mecs(model, rows)
        # A row that only stays is no way to anywhere, and would hide a lost state for a round of the search.
        is_away = model.target != model.row_state[owners(model.first_entry)]
        self._moves = np.logical_or.reduceat(is_away, model.first_entry[:-1])
        # Most components are settled here, in linear time.
        plainly_sure = search.reachable(model, _has_one_way_out(model, self.component), starts)
        self.is_sure = marked(model.state_count, self.component[plainly_sure])
        self.is_open = marked(model.state_count, self.component[search.reachable(model, rows, starts)]) & ~self.is_sure

    def settle(self, model: Model, components: Ints) -> None:
        """Find out which of these are surely reached. If a group is not, then none of its members is."""
        groups = [distinct(components[self.is_open[components]], model.state_count)]
        while groups and len(group := groups.pop()):
            reaches = prob1e(model, marked(model.state_count, group)[self.component], self._moves)
            is_reached = reaches[ints(model.initial_states)].any()
            if is_reached and len(group) > 1:
                groups += [group[::2], group[1::2]]
            else:
                self.is_sure[group], self.is_open[group] = is_reached, False


def _has_one_way_out(model: Model, component: Ints) -> Bools:
    """The rows that lead to at most one other component, which is surely reached by trying again and again."""
    reached = component[model.target]
    stays = reached == component[model.row_state][owners(model.first_entry)]
    least = np.minimum.reduceat(np.where(stays, model.state_count, reached), model.first_entry[:-1])
    return least >= np.maximum.reduceat(np.where(stays, -1, reached), model.first_entry[:-1])


_structures: "weakref.WeakKeyDictionary[Model, _Structure]" = weakref.WeakKeyDictionary()


def obstacles_of(model: Model, rows: Ints) -> Array:
    """For each row, the reason why its transitions cannot be probed, or None if they can."""
    structure = _structures.get(model) or _structures.setdefault(model, _Structure(model))
    states = model.row_state[rows]
    first, component = model.first_row[states], structure.component[states]
    is_alone = model.first_row[states + 1] == first + 1
    other = first + ((rows == first) & ~is_alone)
    faults = [is_alone, ~structure.inside[rows], ~structure.inside[other]]
    structure.settle(model, component[~np.any(faults, axis=0)])
    faults.append(~structure.is_sure[component])
    return objects([*OBSTACLES, None])[np.select(faults, range(len(OBSTACLES)), len(OBSTACLES))]
