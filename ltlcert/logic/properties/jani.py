"""Read the properties of a JANI model."""

from typing import Any

from ltlcert.base.errors import LtlcertError, Place
from ltlcert.base.numbers import shorten
from ltlcert.expressions.printing import term_text
from ltlcert.expressions.tree import ONE, TRUE, LabelName, Term, subterms
from ltlcert.languages.jani.document import Node
from ltlcert.languages.jani.expressions import ExpressionReader
from ltlcert.languages.jani.source import JaniSource
from ltlcert.logic.properties.terms import (
    Earned,
    Filter,
    Foreign,
    Limit,
    Measure,
    PayoffTerm,
    Property,
    Quantifier,
    Temporal,
    Unreadable,
)
from ltlcert.model.names import DEADLOCK, INITIAL

_LABELS = {"initial": INITIAL, "deadlock": DEADLOCK}
_REDUCTIONS = {"∀": "forall", "∃": "exists"}
_FEATURES = {
    "reward-bounds": "bounds on a reward",
    "time-bounds": "bounds on time",
    **dict.fromkeys(("time-instant", "reward-instants"), "rewards at or up to an instant of time or reward"),
}
_IN_STATES = frozenset({"exit"})
_GIVING_TRUTH = (*"=≠<≤>≥∧∨¬⇒∀∃", *_LABELS)


def read_properties(source: JaniSource) -> list[Property]:
    """A property that has a mistake is listed too, as `Unreadable`."""
    properties, reader = [], _PropertyReader(source)
    for node in source.document.children("properties"):
        try:
            term = reader.term(node.field("expression"), node)
        except LtlcertError as error:
            term = Unreadable(error)
        properties.append(Property(node.field("name", str), Place(source.file, node.name_line), term_text(term), term))
    return properties


class _PropertyReader(ExpressionReader):
    def __init__(self, source: JaniSource) -> None:
        self._labels, self._rewards = set(source.labels), set(source.rewards)
        declared = (node for key in ("variables", "constants", "functions") for node in source.document.children(key))
        self._booleans = {node.field("name", str) for node in declared if node.field("type") == "bool"}

    def term(self, value: Any, at: Node) -> Term:
        return LabelName(at, value) if isinstance(value, str) and value in self._labels else super().term(value, at)

    def other(self, operator: str, value: dict[str, Any], at: Node) -> Term:
        if feature := next((_FEATURES[key] for key in (operator, *value) if key in _FEATURES), None):
            return Foreign(at, feature)
        match operator:
            case "initial" | "deadlock":
                return LabelName(at, _LABELS[operator])
            case "U" | "W" | "R" | "F" | "G" | "X":
                return self._temporal(operator, value, at)
            case "Pmin" | "Pmax":
                return Measure(at, "P", "min" if operator == "Pmin" else "max", *self.parts(value, at, "exp"))
            case "Emin" | "Emax":
                return self._expectation(value, at)
            case "Smin" | "Smax":
                return self._average(value, at)
            case "∀" | "∃":
                return Quantifier(at, operator == "∀", *self.parts(value, at, "exp"))
            case "filter":
                reduction = at.field("fun", str, value)
                return Filter(at, _REDUCTIONS.get(reduction, reduction), *self.parts(value, at, "values", "states"))
        return super().other(operator, value, at)

    def unknown(self, operator: str, at: Node) -> Term:
        return Foreign(at, f'the JANI operator "{shorten(operator)}"')

    def _temporal(self, operator: str, value: dict[str, Any], at: Node) -> Term:
        operands = self.parts(value, at, *(("left", "right") if operator in "UWR" else ("exp",)))
        bounds = at.field("step-bounds", dict, value) if "step-bounds" in value else {}
        earliest, latest = (
            Limit(self.term(bounds[end], at), bool(bounds.get(f"{end}-exclusive"))) if end in bounds else None
            for end in ("lower", "upper")
        )
        if operator == "U" and operands[0] is TRUE:
            operator, operands = "F", operands[1:]
        return Temporal(at, operator, operands, earliest, latest)

    def _expectation(self, value: dict[str, Any], at: Node) -> Term:
        accumulated = _accumulated(value, at)
        if "step-instant" in value:
            if "reach" in value:
                return Foreign(at, 'rewards with both "reach" and "step-instant"')
            steps = Limit(self.term(value["step-instant"], at))
            return _reward(value, at, PayoffTerm(at, "C" if accumulated else "I", steps), accumulated or _IN_STATES)
        if not accumulated:
            return Foreign(at, 'rewards without "accumulate"')
        if "reach" not in value:
            return _reward(value, at, PayoffTerm(at, "C"), accumulated)
        return _reward(value, at, Temporal(at, "F", self.parts(value, at, "reach"), None, None), accumulated)

    def _average(self, value: dict[str, Any], at: Node) -> Term:
        """Without "accumulate", a reward variable counts wherever it is assigned, as in Storm."""
        averaged, accumulated = at.field("exp", object, value), _accumulated(value, at)
        if self._is_condition(averaged):
            return Measure(at, "S", value["op"][1:], self.term(averaged, at))
        if not accumulated and isinstance(averaged, str) and averaged in self._rewards:
            return Measure(at, "R", value["op"][1:], PayoffTerm(at, "S"), averaged)
        return _reward(value, at, PayoffTerm(at, "S"), accumulated or _IN_STATES)

    def _is_condition(self, value: Any) -> bool:
        """A reward is built with the model, so this must be known before any term has a type."""
        match value:
            case {"op": "ite", "then": inner} | {"op": "call", "function": inner}:
                return self._is_condition(inner)
            case {"op": "filter", "fun": operator} | {"op": operator}:
                return operator in _GIVING_TRUTH
        return isinstance(value, bool) or (isinstance(value, str) and value in self._booleans)


def _accumulated(value: dict[str, Any], at: Node) -> frozenset[str]:
    return frozenset(map(str, at.field("accumulate", list, value) if "accumulate" in value else ()))


def _reward(value: dict[str, Any], at: Node, path: Term, accumulated: frozenset[str]) -> Term:
    if other := sorted(accumulated - {"steps", "exit"}):
        return Foreign(at, f'rewards that accumulate over "{shorten(other[0])}"')
    # A reward is read inside the model, where a label is a variable like any other.
    amount, direction = _AmountReader().term(at.field("exp", object, value), at), value["op"][1:]
    if foreign := next((part for part in subterms(amount) if isinstance(part, Foreign)), None):
        return foreign
    if amount is ONE and len(accumulated) == 1 and isinstance(path, Temporal):
        return Measure(at, "T", direction, path)
    return Measure(at, "R", direction, path, Earned(amount, accumulated))


class _AmountReader(ExpressionReader):
    def unknown(self, operator: str, at: Node) -> Term:
        return Foreign(at, f'the JANI operator "{shorten(operator)}" in a reward')
