"""JANI's variables, with an array as a variable for each item. A transient one is no part of the state."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from ltlcert.base.errors import InputError
from ltlcert.expressions.scope import Declaration
from ltlcert.expressions.tree import FALSE, ZERO, Name, Term, Type, constant, variable
from ltlcert.expressions.typed import apply
from ltlcert.languages.jani.document import Node
from ltlcert.languages.jani.expressions import READER, JaniScope, array, as_type, type_of
from ltlcert.languages.program import Variable
from ltlcert.model.names import unused_name

KEYS = ("name", "type", "transient", "initial-value")


class Transient(NamedTuple):
    """It has its `default` wherever nothing assigns it. A bound is None if there is none."""

    default: Term
    low: Term | None
    high: Term | None


class Variables:
    """All the variables of a model so far. `taken` are the names that a local one must not get."""

    def __init__(self, taken: set[str]) -> None:
        self.of_state: dict[Name, Variable] = {}
        self.transient: dict[Term, Transient] = {}
        self._taken = taken

    def location(self, automaton: str, count: int, start: int | None, at: Node) -> Name:
        term = variable(unused_name(f"_loc_{automaton}", self._taken), "int")
        self.of_state[term] = Variable(term, at, 0, count - 1, start)
        return term

    def is_outside(self, name: Name, value: Term) -> Term:
        """The condition that the value is out of the variable's bounds."""
        if name in self.transient:
            _, low, high = self.transient[name]
        else:
            ends = self.of_state[name][2:4] if name.type == "int" else (None, None)
            low, high = (None if end is None else constant(end) for end in ends)
        return apply("|", apply("<", value, low) if low else FALSE, apply(">", value, high) if high else FALSE)

    def declare(self, nodes: Mapping[str, Node], scope: JaniScope, automaton: str = "") -> dict[str, Declaration]:
        """Add the model's variables, or an automaton's, which get its name in front."""
        declarations = {}
        for name, node in nodes.items():
            full = unused_name(f"{automaton}_{name}", self._taken) if automaton else name
            start = scope.resolved(READER.term(node.field("initial-value"), node)) if "initial-value" in node else None
            declarations[name] = Declaration(
                "variable", node, self._added(full, node.field("type"), start, node, scope)
            )
        return declarations

    def _added(self, name: str, declared: Any, start: Term | None, at: Node, scope: JaniScope) -> Term:
        kind, is_transient = type_of(declared, at), at.optional("transient", bool, False)
        if start is None and (is_transient or kind == "array"):
            raise at.invalid(f"{name} needs an initial value")
        if kind == "array":
            assert start is not None
            base, items = at.field("base", object, declared), enumerate(scope.typed(start, "array", at).operands)
            return array(
                [self._added(unused_name(f"{name}_at_{i}", self._taken), base, item, at, scope) for i, item in items]
            )

        def fixed(term: Term, what: str, wanted: Type = kind) -> Any:
            return scope.constant(as_type(term, wanted, at), wanted, f"{what} of {name}", at)

        bounds = declared if isinstance(declared, dict) else {}
        ends = (bounds.get(f"{end}-bound") for end in ("lower", "upper"))
        low, high = (None if end is None else fixed(READER.term(end, at), "a bound") for end in ends)
        term, first = variable(name, kind), None if start is None else fixed(start, "the initial value")
        if is_transient:
            self.transient[term] = Transient(first or ZERO, low, high)
        elif kind == "real":
            raise InputError(f"{name} is a real, and only a transient variable can be one", at.place)
        else:
            low, high, first = (None if value is None else int(value.value) for value in (low, high, first))
            self.of_state[term] = Variable(term, at, *((0, 1) if kind == "bool" else (low, high)), first).checked()
        return term
