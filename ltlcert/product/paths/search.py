"""The paths of a model's graph that meet any goal, found in the product with the goal's automaton.

A policy of the graph picks each successor itself. So the maximum is 1 where some path meets the goal, and else 0.
"""

import numpy as np

from ltlcert.automata.building import lazy_automaton
from ltlcert.base.arrays import Bools, marked
from ltlcert.logic.goals.tree import Goal
from ltlcert.model.graph import search
from ltlcert.model.graph.paths import PathFinder
from ltlcert.model.model import Model, Starts
from ltlcert.product.explicit import ExplicitProduct
from ltlcert.product.explore import explore
from ltlcert.product.paths.lasso import Path, lasso
from ltlcert.product.paths.until import UntilSearch, until_of
from ltlcert.product.prob0 import positive_states


def has_path(graph: Model, goal: Goal, max_states: int) -> Bools:
    """For each initial state, whether some path from it meets the goal."""
    if until := until_of(goal):
        holds = UntilSearch(graph, until).states()
    else:
        product = explore(graph, lazy_automaton(graph, [goal], max_states), max_states)
        holds = marked(graph.state_count, positive_states(product)[product.roots[0]])
    return holds[np.array(graph.initial_states)]


def find_path(graph: Model, goal: Goal, max_states: int) -> Path:
    """A path from the first initial state that meets the goal, of which there must be one.

    It is a shortest one on which the goal is decided, and only if there is none, a lasso.
    """
    if until := until_of(goal):
        return UntilSearch(graph, until).path(graph.initial)
    explicit = ExplicitProduct(graph.with_starts(Starts((graph.initial,))), goal, max_states, {}, counts_steps=True)
    product, origin = explicit.model(), explicit.source_rows()
    if not len(origin):
        return Path([int(graph.first_row[graph.initial])], [])
    finder, is_open = PathFinder(product), np.arange(product.row_count) < len(origin)
    if stem := finder.shortest(product.initial, is_open, search.leading_to(product, explicit.is_met)):
        return Path(origin[stem].tolist(), [])
    assert explicit.acceptance is not None
    found = lasso(finder, product.initial, is_open, explicit.marks()[product.target], explicit.acceptance)
    return Path(origin[found.stem].tolist(), origin[found.loop].tolist())
