"""One proof for many transitions.

A family that is specific everywhere has the same curves in all communicating models on the same states and actions.
If every state offers every action, renaming states and actions maps those models onto themselves. So where the goals
speak only of the transition's own states, its action and the other one, their proof holds at every transition at which
they read the same but for those names.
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
    """The goals with roles for names, or None if they have other names. Play must start in the transition's state."""
    roles = {tree.StateIn: transition[::2], tree.ActionIn: (transition.action, other)}
    # Shared parts are listed once, and stand for their place in this list.
    parts: list[Any] = []

    def plain(value: Any) -> Hashable:
        if isinstance(value, tuple):
            return tuple(map(plain, value))
        return ("part", place(value)) if hasattr(value, "__dataclass_fields__") else value

    @functools.cache
    def place(node: Any) -> int:
        if isinstance(node, tree.Label | tree.Compare):
            raise _Particular
        if (own := roles.get(type(node))) is None:
            fields = tuple([plain(getattr(node, field.name)) for field in dataclasses.fields(node)])
        elif set(node.names) <= set(own):
            fields = tuple(map(own.index, node.names))
        else:
            raise _Particular
        parts.append((type(node), fields))
        return len(parts)

    try:
        return plain(tuple(goals)), tuple(parts), transition.state == transition.next
    except _Particular:
        return None
