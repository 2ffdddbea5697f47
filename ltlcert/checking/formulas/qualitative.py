"""Where a probability is 0 or 1. The graph alone shows that, and for X and an unbounded U or G it needs no product."""

import numpy as np

from ltlcert.base.arrays import Bools, ints
from ltlcert.base.options import Options
from ltlcert.logic.goals.conditions import rows_where
from ltlcert.logic.goals.tree import TRUE, Condition, Goal
from ltlcert.model.graph import search
from ltlcert.model.graph.prob01 import prob0a, prob0e, prob1e
from ltlcert.model.model import Model
from ltlcert.product.optimum import probability_bounds
from ltlcert.product.paths.until import NO_DEADLINE, Until, until_of
from ltlcert.product.start_values import StartValues, numbered_by_first_use

# The bounds of a probability that is 0, that lies in between, and that is 1.
_BOUNDS = np.array([[0.0, 0.0], [0.0, 1.0], [1.0, 1.0]])


def zero_or_one(model: Model, goal: Goal, maximize: bool, options: Options) -> StartValues:
    """Bounds that meet wherever the optimum is 0 or 1. The goal's conditions test no action."""
    match until := until_of(goal):
        case Until(delay=1, deadline=0, before=before) if before is TRUE:
            decide = _next
        case Until(delay=0) if until.deadline == NO_DEADLINE:
            decide = _until
        case _:
            return probability_bounds(model, goal, maximize, options, any_width=True)

    def states_where(condition: Condition) -> Bools:
        return rows_where(condition, model)[model.first_row[:-1]]

    avoided = states_where(until.avoided)
    is_positive, is_one = decide(model, states_where(until.target) & ~avoided, avoided, maximize != until.is_negated)
    kind = (is_positive.astype(np.int32) + is_one)[ints(model.initial_states)]
    line, first_place = numbered_by_first_use(kind := 2 - kind if until.is_negated else kind)
    return StartValues(_BOUNDS[kind[first_place]], line, first_place)


def _next(model: Model, target: Bools, avoided: Bools, maximize: bool) -> tuple[Bools, Bools]:
    may, must = search.leading_to(model, target), ~search.leading_to(model, ~target)
    of_rows = (np.logical_or if maximize else np.logical_and).reduceat
    return of_rows(may, model.first_row[:-1]), of_rows(must, model.first_row[:-1])


def _until(model: Model, target: Bools, avoided: Bools, maximize: bool) -> tuple[Bools, Bools]:
    waiting, incoming = ~(target | avoided)[model.row_state], search.predecessors(model)
    is_zero = (prob0a if maximize else prob0e)(model, target, waiting, incoming)
    # A policy that may miss the target can reach a state from which it need never meet it.
    return ~is_zero, prob1e(model, target, waiting, incoming) if maximize else prob0a(model, is_zero, waiting, incoming)
