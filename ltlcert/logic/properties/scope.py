"""Resolve a property to a typed term, in which a variable stands for each of its outermost operators.

`"hungry" => P>=1 [ F "eat" ]` becomes `!(x = 1) | p >= 1`, where `operators` says that p is `Pmin=? [ F "eat" ]`. So
types, constants and arithmetic are those of any other expression, and only the operators need a model checker.
"""

from collections.abc import Mapping

from flint import fmpq

from ltlcert.base.errors import InputError, nearest
from ltlcert.base.numbers import ONE, short_text
from ltlcert.base.options import MOST_STEPS, MOST_TRIALS
from ltlcert.expressions.evaluation import Notes
from ltlcert.expressions.printing import brief_text
from ltlcert.expressions.scope import Declarations, Scope
from ltlcert.expressions.tree import TRUE, Constant, Name, Term, Type, names_in, subterms, variable
from ltlcert.logic.properties.terms import (
    Filter,
    Foreign,
    Measure,
    Operator,
    PayoffTerm,
    Quantifier,
    Temporal,
    Uncovered,
    conditions_in,
    is_path,
)
from ltlcert.model.names import unused_name

# The type that each filter takes and the one that it gives. None is any type, and the same again.
_FILTERS: dict[str, tuple[Type | None, Type | None]] = {
    **dict.fromkeys(("min", "max", "sum", "range"), ("real", None)),
    "avg": ("real", "real"),
    **dict.fromkeys(("argmin", "argmax"), ("real", "bool")),
    "count": ("bool", "int"),
    **dict.fromkeys(("forall", "exists"), ("bool", "bool")),
    **dict.fromkeys(("first", "state", "print", "printall", "store", "values"), (None, None)),
}


class PropertyScope(Scope):
    """`operators` has those that were resolved so far, each after the ones inside it."""

    def __init__(self, declarations: Declarations, given: Mapping[str, Constant], notes: Notes, outer: Scope) -> None:
        super().__init__(declarations, given, notes, outer)
        self.operators: dict[Term, Operator] = {}
        self._variables: dict[Operator, Name] = {}
        self._taken: set[str] = set()

    def property(self, term: Term) -> Term:
        """The typed term of a whole property. Every mistake that needs no model is found here."""
        if foreign := next((part for part in subterms(term) if isinstance(part, Foreign)), None):
            raise foreign.refusal()
        if is_path(term):
            raise InputError("a path formula needs an operator around it", term.place, "as in Pmax=? [ … ]")
        typed = self._single(term)
        for name, operator in self.operators.items():
            if isinstance(operator, Filter) and operator.reduction == "range" and name is not typed:
                raise InputError("a range is two numbers, where one must stand", operator.place, "ask for min or max")
        return typed

    def resolved(self, term: Term) -> Term:
        if not isinstance(term, Operator):
            return super().resolved(term)
        if term not in self._variables:
            kind = self._type_of(term)
            self._variables[term] = name = variable(unused_name(brief_text(term), self._taken), kind)
            self.operators[name] = term
        return self._variables[term]

    def has_operators(self, typed: Term) -> bool:
        return bool(self.operators) and any(name in self.operators for name in names_in(typed))

    def is_nested(self, measure: Measure) -> bool:
        """Whether there is another operator in its path formula."""
        return any(self.has_operators(self.resolved(condition)) for condition in self._conditions(measure))

    def states_of(self, term: Filter) -> Term:
        return TRUE if term.states is None else self.typed(term.states, "bool", term.origin)

    def whole_number(self, term: Term, what: str, at: Term) -> int:
        """The value of a term that counts something. A fault is put down to `at`, if the term has no place."""
        value = self.number(term, what, at)
        if value.q != 1 or value < 0:
            message = f"{what} must be a whole number of 0 or more, but it is {short_text(value)}"
            raise InputError(message, term.place or at.place)
        return int(value.p)

    def number(self, term: Term, what: str, at: Term) -> fmpq:
        value = self.constant(term, "real", what, at.origin).value
        if isinstance(value, float):
            raise InputError(f"{what} divides by zero", term.place or at.place)
        return fmpq(value)

    def window(self, term: Temporal) -> tuple[int, int | None]:
        """The first step at which the operator may be decided, and the last, or None if there is no deadline."""
        first, last = 0, None
        if term.earliest:
            first = self.whole_number(term.earliest.steps, "a step bound", term) + term.earliest.is_strict
        if term.latest:
            last = self.whole_number(term.latest.steps, "a step bound", term) - term.latest.is_strict
        if first > MOST_TRIALS or (last or 0) > MOST_STEPS:
            raise Uncovered(f"step bounds that start after {MOST_TRIALS:,} steps, or end after {MOST_STEPS:,}")
        return first, last

    def steps(self, term: PayoffTerm) -> int | None:
        if term.steps is None:
            return None
        return max(0, self.whole_number(term.steps.steps, "a step bound", term) - term.steps.is_strict)

    def discount(self, term: PayoffTerm) -> fmpq:
        return ONE if term.discount is None else self._share(term.discount, "a discount", term)

    def _share(self, term: Term, what: str, at: Term) -> fmpq:
        if not 0 <= (value := self.number(term, what, at)) <= 1:
            raise InputError(f"{what} must lie from 0 to 1, but it is {short_text(value)}", term.place or at.place)
        return value

    def _single(self, term: Term) -> Term:
        if (typed := self.resolved(term)).type == "array":
            raise InputError("this is an array, where a number or a condition must stand", term.place)
        return typed

    def _type_of(self, term: Operator) -> Type:
        if isinstance(term, Filter):
            if term.reduction not in _FILTERS:
                raise InputError(f'unknown filter "{term.reduction}"', term.place, nearest(term.reduction, _FILTERS))
            takes, gives = _FILTERS[term.reduction]
            operand = self.typed(term.operand, takes, term.origin) if takes else self._single(term.operand)
            self.states_of(term)
            return gives or operand.type
        assert isinstance(term, Measure | Quantifier)
        for condition in self._conditions(term):
            self.typed(condition, "bool", term.origin)
        for part in subterms(term.path, opens=is_path):
            if isinstance(part, Temporal):
                self.window(part)
        if isinstance(term, Quantifier):
            return "bool"
        if isinstance(term.path, PayoffTerm):
            self.steps(term.path)
            self.discount(term.path)
        if term.threshold and term.letter in "PS":
            self._share(term.threshold, "a bound on a probability", term)
        elif term.threshold:
            self.number(term.threshold, "a bound", term)
        return "real"

    def _conditions(self, term: Measure | Quantifier) -> list[Term]:
        """The conditions on states in its path formula."""
        letter, path = getattr(term, "letter", "A"), term.path
        if isinstance(path, PayoffTerm) and letter == "R":
            if any(map(is_path, path.operands)):
                raise InputError("a discount is for F of a condition, and no other co-safe formula", path.place)
            return list(path.operands)
        if letter == "S" and is_path(path):
            raise InputError("S takes a condition on states, and no path formula", path.place)
        return list(conditions_in(path))
