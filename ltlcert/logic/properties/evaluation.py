"""The values of expressions: in doubles for conditions on states, as PRISM and Storm have them, or in fractions.

A value is an array with an item for each state, or with a single one if it is the same in all.
"""

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from ltlcert.base.arrays import Array, objects
from ltlcert.base.errors import InputError
from ltlcert.base.numbers import MOST_DIGITS, enclose
from ltlcert.logic.goals.conditions import RELATIONS
from ltlcert.logic.properties.names import NameTable
from ltlcert.logic.properties.terms import Apply, Constant, Foreign, LabelName, Name, Temporal, Term, Uncovered

_Operation = Callable[..., Any]


class NoFraction(ArithmeticError):
    pass


def _exact_power(base: Fraction, exponent: Fraction) -> Fraction:
    size = (base.numerator * base.denominator).bit_length() * abs(exponent)
    if exponent.denominator != 1 or size > MOST_DIGITS:
        raise NoFraction
    return base**exponent.numerator


def _logarithm(x: Array, base: Array) -> Array:
    if x.dtype == object:
        raise NoFraction
    return np.log(x) / np.log(base)


_LOGIC: Mapping[str, _Operation] = {
    "!": np.logical_not,
    "&": np.logical_and,
    "|": np.logical_or,
    "=>": lambda premise, conclusion: ~premise | conclusion,
    "<=>": np.equal,
}
# These take arrays of doubles, and arrays of fractions.
_ARITHMETIC: Mapping[str, _Operation] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.true_divide,
    "mod": np.mod,
    "min": np.minimum,
    "max": np.maximum,
    "abs": np.abs,
    "floor": np.floor,
    "ceil": np.ceil,
    "round": lambda x: np.floor(x + (Fraction(1, 2) if x.dtype == object else 0.5)),
    "trc": np.trunc,
    "sgn": np.sign,
    "pow": lambda x, exponent: (np.frompyfunc(_exact_power, 2, 1) if x.dtype == object else np.power)(x, exponent),
    "log": _logarithm,
}
_ARGUMENTS = {**dict.fromkeys(("floor", "ceil", "round", "trc", "sgn", "abs"), 1), "pow": 2, "log": 2, "mod": 2}


class TermEvaluator:
    """Evaluates terms in the given `states`, or in all. If it `is_exact`, an irrational value raises ArithmeticError.

    `columns` collects the variables and labels that it has read. `is_whole` stays true while no number has needed a
    fraction.
    """

    def __init__(self, names: NameTable, *, is_exact: bool = False, states: Array | slice = slice(None)) -> None:
        self._names, self._is_exact, self._states = names, is_exact, states
        self._known: dict[tuple[type, str], Array | None] = {}
        self.columns: list[Array] = []
        self.is_whole = True

    def truth(self, term: Term) -> Array:
        if (value := self.value(term)).dtype != np.bool_:
            raise InputError("this is a number, where a condition must stand", term.place)
        return value

    def number(self, term: Term) -> Array:
        if (value := self.value(term)).dtype == np.bool_:
            raise InputError("this is a condition, where a number must stand", term.place)
        return value

    def value(self, term: Term) -> Array:
        match term:
            case Constant(value=bool(value)):
                return np.array([value])
            case Constant(value=Fraction() as value):
                self.is_whole &= value.denominator == 1
                return objects([value]) if self._is_exact else np.array([_nearest(value)])
            case Name() | LabelName():
                return self._named(term)
            case Apply():
                with np.errstate(all="ignore"):
                    return np.asarray(self._applied(term, term.operator, term.operands))
            case Foreign(feature=feature):
                raise Uncovered(feature)
            case Temporal():
                raise InputError("a path formula cannot stand here", term.place, "only ! & | => <=> join those")
        raise Uncovered("P, R and T nested in a label or a formula")

    def _named(self, name: Name | LabelName) -> Array:
        key = type(name), name.name
        if key not in self._known:
            self._known[key] = None
            meaning = self._names.meaning(name)
            self._known[key] = self.value(meaning) if isinstance(meaning, Term) else self._column(meaning)
        if (value := self._known[key]) is None:
            raise InputError(f'"{name.name}" is defined in terms of itself', name.place)
        if isinstance(name, Name) and self._names.is_whole_constant(name.name) and (value % 1).any():
            raise InputError(
                f'the constant "{name.name}" is an int, but its value is not whole', name.place, "use floor"
            )
        return value

    def _column(self, column: Array) -> Array:
        self.columns.append(column)
        return column[self._states] if column.dtype == np.bool_ else self._numbers(column[self._states])

    def _numbers(self, values: Array) -> Array:
        """Whole numbers, too, become fractions or doubles, so that a quotient of two is of the same kind."""
        return objects(map(Fraction, values.tolist())) if self._is_exact else values.astype(np.float64)

    def _applied(self, term: Term, operator: str, operands: Sequence[Term]) -> Array:
        if operator in _LOGIC:
            truths = map(self.truth, operands)
            return _LOGIC[operator](*truths) if operator == "!" else functools.reduce(_LOGIC[operator], truths)
        if operator == "?":
            test = self.truth(operands[0])
            # The branch not taken may divide by zero.
            if len(test) == 1:
                return self.value(operands[1 if test.item() else 2])
            return np.where(test, *self._alike(operands[1:]))
        if operator in RELATIONS:
            return RELATIONS[operator](*(self._alike(operands) if operator in "!=" else map(self.number, operands)))
        if operator not in _ARITHMETIC:
            raise InputError(f'unknown function "{operator}"', term.place)
        if (count := _ARGUMENTS.get(operator, len(operands))) != len(operands):
            raise InputError(f"{operator} takes {'one argument' if count == 1 else 'two arguments'}", term.place)
        self.is_whole &= operator not in ("/", "pow", "log")
        numbers = map(self.number, operands)
        if len(operands) == 1 and operator not in ("min", "max"):
            return self._numbers((np.negative if operator == "-" else _ARITHMETIC[operator])(*numbers))
        return functools.reduce(_ARITHMETIC[operator], numbers)

    def _alike(self, pair: Sequence[Term]) -> tuple[Array, Array]:
        first = self.value(pair[0])
        return first, (self.truth if first.dtype == np.bool_ else self.number)(pair[1])


def _nearest(value: Fraction) -> float:
    lower, upper = enclose(value)
    return float(value) if math.isfinite(lower - upper) else math.copysign(math.inf, upper)


def exact_number(term: Term, names: NameTable, what: str) -> Fraction:
    """The value of a term that must be the same in every state."""
    evaluator = TermEvaluator(names, is_exact=True, states=slice(1))
    try:
        value = evaluator.number(term)[0]
    except ZeroDivisionError:
        raise InputError(f"{what} divides by zero", term.place) from None
    except NoFraction:
        # Whole numbers are often written so, as in ceil(log(N, 2)).
        rounded = TermEvaluator(names, states=slice(1))
        double, evaluator.columns = float(rounded.number(term)[0]), rounded.columns
        if not double.is_integer():
            raise Uncovered(f"{what} that is no fraction") from None
        value = Fraction(double)
    if evaluator.columns:
        raise InputError(f"{what} must be a constant, and this depends on the state", term.place)
    return value


def whole_number(term: Term, names: NameTable, what: str) -> int:
    value = exact_number(term, names, what)
    if value.denominator != 1 or value < 0:
        raise InputError(f"{what} must be a whole number of 0 or more, but it is {value}", term.place)
    return value.numerator
