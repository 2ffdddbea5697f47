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

from ltlcert.base.arrays import Bools, Ints, ints, owners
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
    """One model's end components, and which of them are known to be surely reached."""

    def __init__(self, model: Model) -> None:
        rows = search.all_rows(model)
        self.component, self.inside = mecs(model, rows)
        self.is_possible = search.reachable(model, rows, ints(model.initial_states))
        # Most components are settled here, in linear time. Each of the rest needs a search of its own.
        plainly_sure = search.reachable(model, _has_one_way_out(model, self.component), ints(model.initial_states))
        self.is_sure = dict.fromkeys(self.component[plainly_sure].tolist(), True)


def _has_one_way_out(model: Model, component: Ints) -> Bools:
    """The rows that lead to at most one other component, which is surely reached by trying again and again."""
    reached = component[model.target]
    stays = reached == component[model.row_state][owners(model.first_entry)]
    least = np.minimum.reduceat(np.where(stays, model.state_count, reached), model.first_entry[:-1])
    return least >= np.maximum.reduceat(np.where(stays, -1, reached), model.first_entry[:-1])


_structures: "weakref.WeakKeyDictionary[Model, _Structure]" = weakref.WeakKeyDictionary()


def obstacle_of(model: Model, row: int) -> str | None:
    """The reason why the row's transitions cannot be probed, or None if they can."""
    structure = _structures.get(model) or _structures.setdefault(model, _Structure(model))
    state = model.row_state[row]
    rows = model.rows(state)
    if len(rows) == 1:
        return NO_OTHER_ACTION
    if not structure.inside[row]:
        return NO_RETURN
    if not structure.inside[rows[int(row == rows[0])]]:
        return NO_RETURN_AFTER_OTHER
    component = int(structure.component[state])
    if structure.is_possible[state] and component not in structure.is_sure:
        reaches = prob1e(model, structure.component == component)
        structure.is_sure[component] = bool(reaches[ints(model.initial_states)].any())
    return None if structure.is_sure.get(component) else NOT_REACHED
