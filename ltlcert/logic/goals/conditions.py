"""Where a condition holds: a mask over the rows, that is, the (state, action) pairs, of a model.

A comparison of state variables is evaluated in exact arithmetic, once for each distinct set of their values.
"""

import functools
import operator
from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import Any, assert_never

import numpy as np

from ltlcert.base.arrays import Array, Bools, marked, objects
from ltlcert.base.errors import InputError, nearest
from ltlcert.formats.numbered import distinct
from ltlcert.logic.goals import tree
from ltlcert.logic.goals.text import condition_text
from ltlcert.model.model import Model

RELATIONS = {
    ">=": operator.ge,
    ">": operator.gt,
    "<=": operator.le,
    "<": operator.lt,
    "=": operator.eq,
    "!=": operator.ne,
}

_OPERATORS: Mapping[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "//": operator.floordiv,
    "/": np.frompyfunc(Fraction, 2, 1),
}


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
            return _states_where(condition, model)[model.row_state]
        case tree.Not(operand):
            return ~rows_where(operand, model)
        case tree.And(operands) | tree.Or(operands):
            is_and = isinstance(condition, tree.And)
            each = (rows_where(operand, model) for operand in operands)
            return functools.reduce(operator.iand if is_and else operator.ior, each, np.full(model.row_count, is_and))
    assert_never(condition)


def _states_where(comparison: tree.Compare, model: Model) -> Bools:
    """The comparison fails in states that have no values of the variables, which a planner's model may have."""
    names = list(dict.fromkeys(_variables_in(comparison.left) + _variables_in(comparison.right)))
    for name in names:
        if name not in model.variables:
            raise InputError(f'unknown variable "{name}"', hint=nearest(name, model.variables))
    columns = [model.variables[name] for name in names] or [np.zeros(model.state_count, np.int8)]
    examples, kind = distinct(np.column_stack(columns))

    def evaluated(quantity: tree.Quantity) -> Array:
        if isinstance(quantity, tree.Variable):
            return objects(model.variables[quantity.name][examples].tolist())
        if isinstance(quantity, tree.Calculation):
            total, *operands = map(evaluated, quantity.operands)
            for symbol, operand in zip(quantity.operators, operands, strict=True):
                total = _OPERATORS[symbol](total, operand)
            return total
        return np.full(len(examples), int(quantity.value) if quantity.value % 1 == 0 else quantity.value, object)

    try:
        holds = RELATIONS[comparison.relation](evaluated(comparison.left), evaluated(comparison.right))[kind]
    except ZeroDivisionError:
        raise InputError(f"{condition_text(comparison)} divides by zero in some state", hint="multiply out") from None
    return np.pad(holds, (0, model.state_count - len(holds)))


def _variables_in(quantity: tree.Quantity) -> list[str]:
    if isinstance(quantity, tree.Calculation):
        return [name for operand in quantity.operands for name in _variables_in(operand)]
    return [quantity.name] if isinstance(quantity, tree.Variable) else []
