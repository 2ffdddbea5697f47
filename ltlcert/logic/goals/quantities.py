"""Comparisons of state variables, evaluated in exact arithmetic, once for each distinct set of values."""

import operator
from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import Any

import numpy as np

from ltlcert.base.arrays import Array, Bools, objects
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


def variables_in(quantity: tree.Quantity) -> list[str]:
    if isinstance(quantity, tree.Calculation):
        return [name for operand in quantity.operands for name in variables_in(operand)]
    return [quantity.name] if isinstance(quantity, tree.Variable) else []


def states_where(comparison: tree.Compare, model: Model) -> Bools:
    """The mask of the states in which the comparison holds. It fails in states that have no values of the variables,
    which a planner's model may have.
    """
    names = list(dict.fromkeys(variables_in(comparison.left) + variables_in(comparison.right)))
    for name in names:
        if name not in model.variables:
            raise InputError(f'unknown variable "{name}"', hint=nearest(name, model.variables))
    columns = [model.variables[name] for name in names] or [np.zeros(model.state_count, np.int8)]
    examples, kind = distinct(np.column_stack(columns))
    values = {name: objects(model.variables[name][examples].tolist()) for name in names}
    try:
        left, right = (_evaluated(side, values, len(examples)) for side in (comparison.left, comparison.right))
    except ZeroDivisionError:
        raise InputError(f"{condition_text(comparison)} divides by zero in some state", hint="multiply out") from None
    holds = np.asarray(RELATIONS[comparison.relation](left, right), np.bool_)[kind]
    return np.pad(holds, (0, model.state_count - len(holds)))


def _evaluated(quantity: tree.Quantity, values: Mapping[str, Array], count: int) -> Array:
    if isinstance(quantity, tree.Variable):
        return values[quantity.name]
    if isinstance(quantity, tree.Calculation):
        total, *operands = (_evaluated(operand, values, count) for operand in quantity.operands)
        for symbol, operand in zip(quantity.operators, operands, strict=True):
            total = _OPERATORS[symbol](total, operand)
        return total
    return np.repeat(objects([int(quantity.value) if quantity.value.denominator == 1 else quantity.value]), count)
