"""Finding many transitions in a model at once, as `Model.locate` finds one."""

import itertools
from collections.abc import Sequence
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from ltlcert.base.arrays import Array, Bools, Ints, ints, owners
from ltlcert.model.model import Model, Transition
from ltlcert.model.names import Names


class Located(NamedTuple):
    """For each transition: its state, row and successor, and the id of its probability. -1 stands for none."""

    state: Ints
    row: Ints
    successor: Ints
    probability_id: Ints

    @property
    def is_known(self) -> Bools:
        """Whether the model has the row and the successor. The transition may still be impossible."""
        return (self.row >= 0) & (self.successor >= 0)


def locate_all(model: Model, transitions: Sequence[object]) -> Located:
    """Each of the `transitions` has the names `state`, `action` and `next`, as a probe and an entry do."""
    states, actions, successors = (list(map(attrgetter(key), transitions)) for key in Transition._fields)
    state, successor = np.split(indices_of(model.states, [*states, *successors]), 2)
    row = _find_pairs(model.row_state, model.row_action, state, indices_of(model.actions, actions))
    entry = _find_pairs(owners(model.first_entry), model.target, row, successor)
    return Located(state, row, successor, ints(np.where(entry < 0, -1, model.probability_id[entry])))


def indices_of(names: Names, wanted: Sequence[str]) -> Ints:
    """The index of each name, or -1."""
    found = {name: index for name in set(wanted) if (index := names.find(name)) is not None}
    return np.fromiter(map(found.get, wanted, itertools.repeat(-1)), np.int32, len(wanted))


def _find_pairs(firsts: Ints, seconds: Ints, first: Ints, second: Ints) -> Ints:
    """The place of each pair (`first`, `second`) among the pairs (`firsts`, `seconds`), or -1."""

    def packed(high: Ints, low: Ints) -> Array:
        return (high.astype(np.int64) << 32) + low

    keys, wanted = packed(firsts, seconds), packed(first, second)
    order = np.argsort(keys, kind="stable")
    places = order[np.minimum(keys[order].searchsorted(wanted), len(keys) - 1)]
    return ints(np.where(keys[places] == wanted, places, -1))
