"""Lets one proof of specificity serve many transitions.

A family that is specific everywhere has the same curves in all communicating models on the same states and actions. If
every state offers every action, renaming states and actions maps those models onto themselves. So if the goals name
only the transition's states, its action and the other action, the proof holds at every transition whose goals are the
same up to those names. For example, `Next [S = room]` at (hall, push, room) has the same *shape* as `Next [S = hall]`
at (room, push, hall).
"""

import dataclasses
import functools
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from ltlcert.logic.goals import tree
from ltlcert.model.graph import search
from ltlcert.model.graph.scc import sccs
from ltlcert.model.model import Model, Transition


class _Particular(Exception):
    """The goals speak of something that renaming would change."""


def is_symmetric(model: Model) -> bool:
    offers_all = (np.diff(model.first_row) == len(model.actions)).all()
    return bool(offers_all and not sccs(model, search.all_rows(model))[0].any())


def shape_of(goals: Iterable[tree.Goal], transition: Transition, other: str) -> Hashable | None:
    """The goals with each name replaced by its role in the transition, or None if some name has no role.

    Play must start in the transition's state.
    """
    roles = {tree.StateIn: transition[::2], tree.ActionIn: (transition.action, other)}
    # A subgoal that is shared is listed here once, and is referred to by its position.
    parts: list[Any] = []

    def plain(value: Any) -> Hashable:
        if isinstance(value, tuple):
            return tuple(map(plain, value))
        return ("part", place(value)) if hasattr(value, "__dataclass_fields__") else value

    @functools.cache
    def place(node: Any) -> int:
        if isinstance(node, tree.Label | tree.Compare):
            raise _Particular
        if (names := roles.get(type(node))) is None:
            fields = tuple([plain(getattr(node, field.name)) for field in dataclasses.fields(node)])
        elif set(node.names) <= set(names):
            fields = tuple(map(names.index, node.names))
        else:
            raise _Particular
        parts.append((type(node), fields))
        return len(parts)

    try:
        return plain(tuple(goals)), tuple(parts), transition.state == transition.next
    except _Particular:
        return None
