"""The tree of an expression.

A reader gives a *written* term, which has an origin in some text and whose names are not looked up yet. `scope.py`
resolves it to a *typed* term, whose only names are variables and labels. With `const N = 3`, the written `x < N - 1`
becomes the typed `x < 2`.

Typed terms have no origin, and are shared: two equal ones are the same object. So they are cheap keys, even where
formulas that use each other stand for an enormous text. Terms are never changed.
"""

from collections.abc import Callable, Iterator
from typing import Any, Literal, Protocol, TypeAlias, TypeVar
from weakref import WeakValueDictionary

from flint import fmpq

from ltlcert.base.errors import InputError, Place

Type = Literal["bool", "int", "real", "array", "written"]
# The only floats are the infinities and NaN, which a division by zero gives.
Value: TypeAlias = bool | int | fmpq | float


class Origin(Protocol):
    """Where something was written. The place is worked out only if a message needs it."""

    @property
    def place(self) -> Place: ...


class Term:
    """`size` counts the nodes of a typed term as it would be written out."""

    origin: Origin | None = None
    operands: tuple["Term", ...] = ()
    type: Type = "written"
    size = 1

    @property
    def place(self) -> Place | None:
        return None if self.origin is None else self.origin.place

    def spelled(self, level: int) -> str:
        """The text of a kind of term that `printing.py` does not know, inside an operator of that level."""
        return "…"

    def refusal(self) -> Exception:
        """What to raise where a value is wanted of a kind of term that is no expression, such as a path formula."""
        return InputError("this cannot stand in an expression", self.place)


class Constant(Term):
    """`double` is what a tool that works in doubles has in place of a real `value`."""

    def __init__(self, value: Value, double: float | None = None) -> None:
        self.value, self.double = value, double
        self.type = "bool" if isinstance(value, bool) else "int" if isinstance(value, int) else "real"

    def __reduce__(self) -> tuple[Any, ...]:
        return constant, (self.value, self.double)


class Name(Term):
    def __init__(self, origin: Origin | None, name: str) -> None:
        self.origin, self.name = origin, name

    def __reduce__(self) -> tuple[Any, ...]:
        return variable, (self.name, self.type)


class LabelName(Term):
    def __init__(self, origin: Origin | None, name: str) -> None:
        self.origin, self.name = origin, name

    def __reduce__(self) -> tuple[Any, ...]:
        return label, (self.name,)


class Apply(Term):
    """An operator or a function, as `operators.py` names it. More than two operands group to the left.

    The operands of "?" are tests and values in turn, and then the value for when no test holds.
    """

    def __init__(self, origin: Origin | None, operator: str, operands: tuple[Term, ...]) -> None:
        self.origin, self.operator, self.operands = origin, operator, operands

    def __reduce__(self) -> tuple[Any, ...]:
        return operation, (self.operator, self.operands, self.type)


class Fault(Term):
    """A term that must not be evaluated, such as the item past the end of an array."""

    def __init__(self, message: str, kind: Type) -> None:
        self.message, self.type = message, kind


_Node = TypeVar("_Node", bound=Term)
_existing: WeakValueDictionary[tuple[Any, ...], Any] = WeakValueDictionary()


def _shared(key: tuple[Any, ...], node: _Node, kind: Type) -> _Node:
    node.type, _existing[key] = kind, node
    return node


def constant(value: Value, double: float | None = None) -> Constant:
    key = (type(value), (int(value.p), int(value.q)) if isinstance(value, fmpq) else value, double)
    return _existing.get(key) or _shared(key, node := Constant(value, double), node.type)


def variable(name: str, kind: Type) -> Name:
    return _existing.get(key := (Name, name, kind)) or _shared(key, Name(None, name), kind)


def label(name: str) -> LabelName:
    return _existing.get(key := (LabelName, name)) or _shared(key, LabelName(None, name), "bool")


def operation(operator: str, operands: tuple[Term, ...], kind: Type) -> Apply:
    """The typed node as it is given. `typed.apply` checks the types, and works out what is constant."""
    if (node := _existing.get(key := (operator, operands))) is None:
        node = _shared(key, Apply(None, operator, operands), kind)
        node.size = 1 + sum([operand.size for operand in operands])
    return node


TRUE, FALSE = constant(True), constant(False)
ZERO, ONE = constant(0), constant(1)


def subterms(*terms: Term, opens: Callable[[Term], bool] = lambda _: True) -> Iterator[Term]:
    """The terms and all that they are made of, each once, from left to right. Only those that `opens` are entered."""
    seen: set[Term] = set()
    waiting = list(reversed(terms))
    while waiting:
        if (term := waiting.pop()) not in seen:
            seen.add(term)
            yield term
            if term.operands and opens(term):
                waiting += reversed(term.operands)


def names_in(*terms: Term) -> list[Name | LabelName]:
    return [part for part in subterms(*terms) if isinstance(part, Name | LabelName)]


def joined_by(operator: str, term: Term) -> tuple[Term, ...]:
    """The operands if the term applies that operator, and else just the term."""
    return term.operands if isinstance(term, Apply) and term.operator == operator else (term,)
