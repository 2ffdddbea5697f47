"""JANI's expressions as written terms, and their scope, which also knows arrays and functions.

An array is the term "av" of its items, so an array variable `c` stands for `c_at_0`, `c_at_1` and so on. A call stands
for the function's body. JANI's types are looser than PRISM's: a real may stand for an int if its value is whole.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from flint import fmpq

from ltlcert.base.errors import InputError, LimitError, nearest
from ltlcert.base.numbers import exact, shorten
from ltlcert.expressions.evaluation import Notes
from ltlcert.expressions.scope import Declaration, Declarations, Scope
from ltlcert.expressions.tree import Apply, Constant, Fault, Name, Term, Type, constant, operation
from ltlcert.expressions.typed import apply
from ltlcert.languages.jani.document import Node

_BINARY = {name: name for name in ("=", "<", ">", "+", "-", "*", "/", "%", "log", "min", "max")}
_BINARY |= {"∨": "|", "∧": "&", "⇒": "=>", "≠": "!=", "≤": "<=", "≥": ">=", "pow": "real pow"}
_UNARY = {"¬": "!", **{name: name for name in ("floor", "ceil", "abs", "sgn", "trc", "sin", "cos")}}
_FLAT = ("∧", "∨", "+", "*")
_IRRATIONALS = {"e": math.e, "π": math.pi}
_MOST_ITEMS = 100_000

PAST_THE_END = "an index is outside its array"


class ExpressionReader:
    """A language with more kinds of expression adds them in `other`. Terms are put down to the object `at`."""

    def term(self, value: Any, at: Node) -> Term:
        if isinstance(value, str):
            return Name(at, value)
        if isinstance(value, int):
            return constant(value)
        if hasattr(value, "denominator"):
            return constant(exact(value))
        if not isinstance(value, dict):
            raise at.invalid("an expression must stand here")
        if "constant" in value and at.field("constant", str, value) in _IRRATIONALS:
            return Apply(at, value["constant"], ())
        if "distribution" in value:
            raise InputError("ltlcert does not read JANI's sampling from a distribution", at.place)
        operator = at.field("op", str, value)
        if operator in _BINARY:
            # A long sum or conjunction leans left, and is read flat.
            operands: list[Any] = []
            while isinstance(value, dict) and value.get("op") == operator and (not operands or operator in _FLAT):
                operands.append(at.field("right", object, value))
                value = at.field("left", object, value)
            return Apply(at, _BINARY[operator], tuple([self.term(item, at) for item in (value, *reversed(operands))]))
        if operator in _UNARY:
            return Apply(at, _UNARY[operator], self.parts(value, at, "exp"))
        if operator == "ite":
            cases: list[Term] = []
            while isinstance(value, dict) and value.get("op") == "ite":
                cases += self.parts(value, at, "if", "then")
                value = at.field("else", object, value)
            return Apply(at, "?", (*cases, self.term(value, at)))
        return self.other(operator, value, at)

    def parts(self, value: Any, at: Node, *keys: str) -> tuple[Term, ...]:
        return tuple([self.term(at.field(key, object, value), at) for key in keys])

    def other(self, operator: str, value: dict[str, Any], at: Node) -> Term:
        match operator:
            case "aa":
                return Apply(at, "aa", self.parts(value, at, "exp", "index"))
            case "av":
                return Apply(at, "av", tuple([self.term(item, at) for item in at.field("elements", list, value)]))
            case "ac":
                return Apply(at, "ac", (Name(at, at.field("var", str, value)), *self.parts(value, at, "length", "exp")))
            case "call":
                arguments = [self.term(item, at) for item in at.field("args", list, value)]
                return Apply(at, "call", (Name(at, at.field("function", str, value)), *arguments))
        return self.unknown(operator, at)

    def unknown(self, operator: str, at: Node) -> Term:
        raise InputError(f'ltlcert does not read the JANI operator "{shorten(operator)}"', at.place)


READER = ExpressionReader()


def type_of(declared: Any, at: Node) -> Type:
    """The type of the values, whatever their bounds."""
    kind = at.field("kind", str, declared) if isinstance(declared, dict) else declared
    if kind == "bounded":
        return type_of(at.field("base", str, declared), at)
    if kind not in ("bool", "int", "real", "array"):
        raise InputError(f'ltlcert does not read the JANI type "{shorten(str(kind))}"', at.place)
    return kind


def as_type(term: Term, kind: Type, at: Node) -> Term:
    """The written term, which must turn out to be whole if it stands for an int."""
    return Apply(at, "whole", (term,)) if kind == "int" else term


def array(items: Sequence[Term]) -> Term:
    return operation("av", tuple(items), "array")


class JaniScope(Scope):
    def __init__(
        self,
        declarations: Declarations,
        given: Mapping[str, Constant],
        notes: Notes,
        functions: Mapping[str, Node],
        outer: "JaniScope | None" = None,
    ) -> None:
        super().__init__(declarations, given, notes, outer)
        self._functions: dict[str, tuple[Node, JaniScope]] = dict(outer._functions) if outer else {}
        self._functions |= {name: (function, self) for name, function in functions.items()}
        self._calls: dict[tuple[str, tuple[Term, ...]], Term] = {}
        self._calling: set[str] = set()

    def inner(self, declarations: Declarations, given: Mapping[str, Constant], notes: Notes) -> "JaniScope":
        return JaniScope(declarations, given, notes, {}, self)

    def _binding(self, values: Mapping[str, Term], at: Any) -> "JaniScope":
        return self.inner({name: Declaration("formula", at, value) for name, value in values.items()}, {}, self.notes)

    def read(self, at: Node, key: str, kind: Type) -> Term:
        """The typed term of an object's field."""
        return self.typed(as_type(READER.term(at.field(key), at), kind, at), kind, at)

    def resolved(self, term: Term) -> Term:
        if not isinstance(term, Apply) or term.operator not in ("call", "ac") or term.type != "written":
            return super().resolved(term)
        name, *operands = term.operands
        assert isinstance(name, Name)
        if term.operator == "call":
            if name.name not in self._functions:
                raise InputError(f'unknown function "{name.name}"', term.place, nearest(name.name, self._functions))
            function, scope = self._functions[name.name]
            return scope._called(name, function, tuple([self.resolved(operand) for operand in operands]))
        length = int(self.constant(Apply(term.origin, "whole", (operands[0],)), "int", "an array's length").value)
        if length > _MOST_ITEMS:
            raise LimitError(f"this array is over the limit of {_MOST_ITEMS:,} items", term.place)
        return array(
            [self._binding({name.name: constant(i)}, term.origin).resolved(operands[1]) for i in range(length)]
        )

    def _called(self, name: Name, function: Node, arguments: tuple[Term, ...]) -> Term:
        if (key := (name.name, arguments)) not in self._calls:
            parameters = function.named("parameters")
            if len(parameters) != len(arguments):
                raise InputError(f'the function "{name.name}" takes {len(parameters)} arguments', name.place)
            if name.name in self._calling:
                raise InputError(f'the function "{name.name}" calls itself, and ltlcert reads no recursion', name.place)
            self._calling.add(name.name)
            try:
                inside = self._binding(dict(zip(parameters, arguments, strict=True)), function)
                self._calls[key] = inside.read(function, "body", type_of(function.field("type"), function))
            finally:
                self._calling.remove(name.name)
        return self._calls[key]

    def applied(self, term: Apply, operator: str, operands: list[Term]) -> Term:
        if operator in _IRRATIONALS:
            self.notes.is_rounded = True
            return constant(fmpq(*_IRRATIONALS[operator].as_integer_ratio()))
        if operator == "av":
            return array(operands)
        if operator == "aa":
            items, index = self.typed(operands[0], "array", term.origin).operands, self.index(operands[1], term)
            if not items:
                raise InputError(PAST_THE_END, term.place)
            if isinstance(index, Constant) and 0 <= index.value < len(items):
                return items[int(index.value)]
            return self._selected(term, [apply("=", index, constant(at)) for at in range(len(items))], [*items, None])
        if operator == "?" and operands[1].type == "array":
            return self._selected(term, operands[:-1:2], [*operands[1::2], operands[-1]])
        return super().applied(term, operator, operands)

    def index(self, index: Term, term: Term) -> Term:
        return apply("whole", self.typed(index, "real", term.origin))

    def _selected(self, term: Apply, tests: Sequence[Term], values: Sequence[Term | None]) -> Term:
        """The value of the first test that holds, or else the last value. None is what lies past an array's end."""
        some = [value for value in values if value]
        if all(value.type == "array" for value in some):
            lists = [value.operands if value else () for value in values]
            columns = (
                [items[at] if at < len(items) else None for items in lists] for at in range(max(map(len, lists)))
            )
            return array([self._selected(term, tests, column) for column in columns])
        *branches, otherwise = (value or Fault(PAST_THE_END, some[0].type) for value in values)
        operands = [*(part for case in zip(tests, branches, strict=True) for part in case), otherwise]
        return super().applied(Apply(term.origin, "?", tuple(operands)), "?", operands)
