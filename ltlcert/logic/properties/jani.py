"""Read the properties of a JANI model."""

from typing import Any

from ltlcert.base.errors import Place
from ltlcert.base.numbers import shorten
from ltlcert.expressions.printing import term_text
from ltlcert.expressions.tree import ONE, TRUE, LabelName, Term
from ltlcert.languages.jani.document import Node
from ltlcert.languages.jani.expressions import ExpressionReader
from ltlcert.languages.jani.source import JaniSource
from ltlcert.logic.properties.terms import Earned, Filter, Foreign, Limit, Measure, Property, Temporal
from ltlcert.model.names import DEADLOCK, INITIAL

_LABELS = {"initial": INITIAL, "deadlock": DEADLOCK}
_REDUCTIONS = {"∀": "forall", "∃": "exists"}
_FEATURES = {
    **dict.fromkeys(("Smin", "Smax"), "long-run averages (Smin, Smax)"),
    **dict.fromkeys("∀∃", "the path quantifiers ∀ and ∃"),
    "reward-bounds": "bounds on a reward",
    "time-bounds": "bounds on time",
    **dict.fromkeys(("step-instant", "time-instant", "reward-instants"), "rewards at or up to an instant"),
}


def read_properties(source: JaniSource) -> list[Property]:
    properties, reader = [], _PropertyReader(source)
    for node in source.document.children("properties"):
        term = reader.term(node.field("expression"), node)
        properties.append(Property(node.field("name", str), Place(source.file, node.name_line), term_text(term), term))
    return properties


class _PropertyReader(ExpressionReader):
    def __init__(self, source: JaniSource) -> None:
        self._labels = set(source.labels)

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
        accumulated = frozenset(map(str, at.field("accumulate", list, value) if "accumulate" in value else ()))
        if "reach" not in value:
            return Foreign(at, "total rewards")
        if not accumulated:
            return Foreign(at, 'rewards without "accumulate"')
        if other := sorted(accumulated - {"steps", "exit"}):
            return Foreign(at, f'rewards that accumulate over "{shorten(other[0])}"')
        direction = value["op"][1:]
        # A reward is read inside the model, where a label is a variable like any other.
        amount = _AmountReader().term(at.field("exp", object, value), at)
        path = Temporal(at, "F", self.parts(value, at, "reach"), None, None)
        if amount is ONE and len(accumulated) == 1:
            return Measure(at, "T", direction, path)
        return Measure(at, "R", direction, path, Earned(amount, accumulated))


class _AmountReader(ExpressionReader):
    def unknown(self, operator: str, at: Node) -> Term:
        return Foreign(at, f'the JANI operator "{shorten(operator)}" in a reward')
