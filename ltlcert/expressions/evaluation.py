"""The exact value of a typed term in one state. This is what every expression means: `bytecode.py` is a shortcut."""

import functools
import math
from collections.abc import Callable
from contextlib import suppress

from flint import fmpq

from ltlcert.base.errors import InputError, Place, warn
from ltlcert.expressions.operators import IRRATIONAL, MOST_BITS, OPERATORS, Irrational, Undefined, bits, too_long
from ltlcert.expressions.printing import brief_text
from ltlcert.expressions.tree import Apply, Constant, Fault, Term, Value, constant, subterms


class Notes:
    """What evaluations have met on their way.

    `is_rounded` says that an irrational value was rounded. `doubtful` is the first comparison, or rounding to a whole
    number, that doubles would decide otherwise. `division_by_zero` is the first term that had one.
    """

    is_rounded = False
    doubtful: Term | None = None
    division_by_zero: Term | None = None

    def __init__(self, *, is_silent: bool = False) -> None:
        self._has_warned = is_silent

    def __bool__(self) -> bool:
        return bool(self.is_rounded or self.doubtful or self.division_by_zero)

    def warn(self, context: Callable[[], tuple[Place | None, str]]) -> None:
        """Warn of the doubtful term, once. `context` gives its place, and the values of the variables."""
        if self.doubtful and not self._has_warned:
            self._has_warned, (place, values) = True, context()
            what = brief_text(self.doubtful) + (values and f" where {values}")
            warn(f"in doubles, rounding decides {what}; here it is exact, as under prism -exact", place)


class Evaluation:
    """`known` has the values of the variables, or of any terms around them. It gains all that is worked out."""

    def __init__(self, known: dict[Term, Value], notes: Notes) -> None:
        self._known, self._notes = known, notes
        self._doubles: dict[Term, float] = {}

    def value(self, term: Term) -> Value:
        if isinstance(term, Constant):
            return term.value
        if (value := self._known.get(term)) is None:
            if isinstance(term, Fault):
                raise InputError(term.message)
            assert isinstance(term, Apply)
            value = self._known[term] = self._applied(term)
        return value

    def _applied(self, term: Apply) -> Value:
        if term.operator in ("&", "|"):
            deciding = term.operator == "|"
            for operand in term.operands:
                if self.value(operand) == deciding:
                    return deciding
            return not deciding
        if term.operator == "?":
            return self.value(self._branch(term))
        values = [self.value(operand) for operand in term.operands]
        try:
            value = self._exactly(term, values)
        except Undefined as cause:
            raise InputError(f"{brief_text(term)} {cause}") from None
        except Irrational as irrational:
            self._notes.is_rounded, value = True, irrational.rounded
        if isinstance(value, float):
            self._notes.division_by_zero = self._notes.division_by_zero or term
        elif term.type != "real" and not self._notes.doubtful and term.operator != "whole":
            self._compare_with_doubles(term, value)
        return value

    def _exactly(self, term: Apply, values: list[Value]) -> Value:
        _, count, _, function = OPERATORS[term.operator]
        total, *others = values
        if count == 1:
            return function(total)
        for other in others:
            if isinstance(total, float) or isinstance(other, float):
                total = _with_infinity(function, total, other)
            else:
                total = function(total, other)
                if not isinstance(total, float) and bits(total) > MOST_BITS:
                    raise too_long()
        return total

    def _branch(self, term: Apply) -> Term:
        for test, branch in zip(term.operands[::2], term.operands[1::2], strict=False):
            if self.value(test):
                return branch
        return term.operands[-1]

    def _compare_with_doubles(self, term: Apply, value: Value) -> None:
        if any([operand.type == "real" for operand in term.operands]):  # noqa: C419
            with suppress(ArithmeticError, ValueError):
                if OPERATORS[term.operator].function(*map(self.double, term.operands)) != value:
                    self._notes.doubtful = term

    def double(self, term: Term) -> float:
        """The value of a number as a tool has it that works in doubles. Raises ArithmeticError if there is none."""
        if term.type != "real" or not isinstance(term, Apply):
            is_worked_out = isinstance(term, Constant) and term.double is not None
            return term.double if is_worked_out else float(self.value(term))  # type: ignore[attr-defined]
        if term.operator == "?":
            return self.double(self._branch(term))
        if term not in self._doubles:
            _, count, _, function = OPERATORS[term.operator]
            doubles = [self.double(operand) for operand in term.operands]
            self._doubles[term] = float(function(*doubles) if count == 1 else functools.reduce(function, doubles))
        return self._doubles[term]


def _with_infinity(function: Callable[[float, float], Value], left: Value, right: Value) -> Value:
    """Beside an infinite operand, only a fraction's sign matters, and whether it is beyond 1."""
    if function in (min, max) and any(isinstance(side, float) and math.isnan(side) for side in (left, right)):
        return math.nan
    finite = right if isinstance(left, float) else left
    if isinstance(finite, float):
        return function(float(left), float(right))
    stand_in = float(((finite > 0) - (finite < 0)) * (2 if abs(finite) > 1 else 1 if abs(finite) == 1 else 0.5))
    value = function(left, stand_in) if isinstance(left, float) else function(stand_in, right)
    if not isinstance(value, float) or not math.isfinite(value):
        return value
    return finite if function in (min, max) else fmpq(int(value))


def may_be_irrational(term: Term) -> bool:
    return any(isinstance(part, Apply) and part.operator in IRRATIONAL for part in subterms(term))


def constant_of(term: Term, notes: Notes) -> Constant:
    """The value of a typed term that has no variables."""
    evaluation = Evaluation({}, notes)
    value = evaluation.value(term)
    if term.type != "real" or isinstance(value, float):
        return constant(value)
    with suppress(ArithmeticError, ValueError):
        if (double := evaluation.double(term)) != float(value) and math.isfinite(double):
            return constant(fmpq(value), double)
    return constant(fmpq(value))
