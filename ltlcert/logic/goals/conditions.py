"""Where a condition holds: a mask over the rows, that is, the (state, action) pairs, of a model."""

from typing import assert_never

import numpy as np

from ltlcert.base.arrays import Bools, marked
from ltlcert.logic.goals import tree
from ltlcert.logic.goals.quantities import states_where
from ltlcert.model.model import Model


def rows_where(condition: tree.Condition, model: Model) -> Bools:
    match condition:
        case tree.StateIn(names):
            states = [model.states.index(name, "state") for name in names]
            return marked(model.state_count, states)[model.row_state]
        case tree.ActionIn(names):
            actions = [model.actions.index(name, "action") for name in names]
            return marked(len(model.actions), actions)[model.row_action]
        case tree.Label(name):
            return model.label(name)[model.row_state]
        case tree.Compare():
            return states_where(condition, model)[model.row_state]
        case tree.Not(operand):
            return ~rows_where(operand, model)
        case tree.And(operands) | tree.Or(operands):
            is_and = isinstance(condition, tree.And)
            combine = np.logical_and if is_and else np.logical_or
            rows = np.full(model.row_count, is_and)
            for operand in operands:
                combine(rows, rows_where(operand, model), out=rows)
            return rows
    assert_never(condition)
