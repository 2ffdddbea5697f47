"""Reading the properties of a JANI model."""

import functools
import json
import re
from collections.abc import Callable, Iterator, Mapping
from fractions import Fraction
from typing import Any

from ltlcert.base.errors import InputError, Place
from ltlcert.base.numbers import fraction, shorten
from ltlcert.logic.properties.terms import (
    Apply,
    Constant,
    Declared,
    Definitions,
    Filter,
    Foreign,
    LabelName,
    Limit,
    Measure,
    Name,
    Property,
    Temporal,
    Term,
    term_text,
)

_Bindings = Mapping[str, Term]

_BINARY = {
    **{name: name for name in ("=", "<", ">", "+", "-", "*", "/", "pow", "log", "min", "max")},
    "∨": "|",
    "∧": "&",
    "⇒": "=>",
    "≠": "!=",
    "≤": "<=",
    "≥": ">=",
    "%": "mod",
}
_UNARY = {"¬": "!", **{name: name for name in ("floor", "ceil", "abs", "sgn", "trc")}}
_LABELS = {"initial": "init", "deadlock": "deadlock"}
_REDUCTIONS = {"∀": "forall", "∃": "exists"}
_FEATURES = {
    **dict.fromkeys(("Smin", "Smax"), "long-run averages (Smin, Smax)"),
    **dict.fromkeys("∀∃", "the path quantifiers ∀ and ∃"),
    **dict.fromkeys(("aa", "av", "ac"), "arrays in a property"),
    "reward-bounds": "bounds on a reward",
    "time-bounds": "bounds on time",
    **dict.fromkeys(("step-instant", "time-instant", "reward-instants"), "rewards at or up to an instant"),
}


def read_properties(document: Any, text: str, file: str) -> list[Property]:
    model = _JaniModel(document, Place(file))
    properties, position = [], max(0, text.find('"properties"'))
    for listed in model.items(document, "properties"):
        name = model.field(listed, "name", str)
        spellings = "|".join(re.escape(json.dumps(name, ensure_ascii=is_ascii)) for is_ascii in (False, True))
        if found := re.compile(rf'"name"\s*:\s*(?:{spellings})').search(text, position):
            position = found.end()
        reader = _TermReader(model, Place(file, text.count("\n", 0, position) + 1))
        term = reader.term(model.field(listed, "expression", object), {})
        properties.append(Property(name, reader.place, term_text(term), term))
    return properties


def model_definitions(document: Any, file: str) -> tuple[Definitions, list[str]]:
    """The model's constants and labels, and the names of its rewards. Labels and rewards are transient variables."""
    model = _JaniModel(document, Place(file))
    reader = _TermReader(model, model.place)
    constants = {
        name: Declared(model.place, functools.partial(reader.term, entry["value"], {}) if "value" in entry else None)
        for name, entry in model.named("constants").items()
    }
    transient = {name: entry.get("type") for name, entry in model.variables.items() if entry.get("transient")}
    labels = {name: Declared(model.place, None) for name, kind in transient.items() if kind == "bool"}
    return Definitions(constants, labels=labels), [name for name in transient if name not in labels]


class _JaniModel:
    def __init__(self, document: Any, place: Place) -> None:
        self._document, self.place = document, place
        self.variables, self.functions = self.named("variables"), self.named("functions")

    def field(self, node: Any, key: str, kind: type) -> Any:
        if not isinstance(node, dict) or key not in node or not isinstance(node[key], kind):
            raise InputError(f'this is not valid JANI: "{key}" is missing, or of the wrong type', self.place)
        return node[key]

    def items(self, node: Any, key: str) -> list[Any]:
        return [] if isinstance(node, dict) and key not in node else self.field(node, key, list)

    def named(self, key: str) -> dict[str, Any]:
        return {self.field(item, "name", str): item for item in self.items(self._document, key)}

    def earned_on(self, reward: str) -> set[str]:
        """How the reward is earned: on "exit" if a location assigns it, and in "steps" if an edge does."""
        return {kind for kind, assignment in self._assignments() if self.field(assignment, "ref", object) == reward}

    def _assignments(self) -> Iterator[tuple[str, Any]]:
        for automaton in self.items(self._document, "automata"):
            for location in self.items(automaton, "locations"):
                yield from (("exit", assignment) for assignment in self.items(location, "transient-values"))
            for edge in self.items(automaton, "edges"):
                for holder in (edge, *self.items(edge, "destinations")):
                    yield from (("steps", assignment) for assignment in self.items(holder, "assignments"))


class _TermReader:
    def __init__(self, model: _JaniModel, place: Place) -> None:
        self.model, self.place = model, place
        self._calling: list[str] = []

    def term(self, node: Any, bindings: _Bindings) -> Term:
        place = self.place
        if isinstance(node, str):
            return bindings.get(node) or self._name(node)
        if isinstance(node, bool) or hasattr(node, "denominator"):
            return Constant(place, node if isinstance(node, bool) else fraction(node))
        if isinstance(node, dict) and "constant" in node:
            return Foreign(place, "the constants e and π")
        operator = self.model.field(node, "op", str)
        if feature := next((_FEATURES[key] for key in (operator, *node) if key in _FEATURES), None):
            return Foreign(place, feature)

        def parts(*keys: str) -> tuple[Term, ...]:
            return tuple([self.term(self.model.field(node, key, object), bindings) for key in keys])

        if operator in _BINARY:
            left, right = parts("left", "right")
            symbol = _BINARY[operator]
            if symbol in "+*&|" and isinstance(left, Apply) and left.operator == symbol:
                return Apply(place, symbol, (*left.operands, right))
            return Apply(place, symbol, (left, right))
        if operator in _UNARY:
            return Apply(place, _UNARY[operator], parts("exp"))
        if operator in _LABELS:
            return LabelName(place, _LABELS[operator])
        match operator:
            case "ite":
                return Apply(place, "?", parts("if", "then", "else"))
            case "call":
                return self._call(node, bindings)
            case "U" | "W" | "R" | "F" | "G" | "X":
                return self._temporal(node, parts("left", "right") if operator in "UWR" else parts("exp"))
            case "Pmin" | "Pmax":
                return Measure(place, "P", operator[1:], *parts("exp"))
            case "Emin" | "Emax":
                return self._expectation(node, parts)
            case "filter":
                reduction, (operand, states) = self.model.field(node, "fun", str), parts("values", "states")
                return Filter(place, _REDUCTIONS.get(reduction, reduction), operand, states)
        return Foreign(place, f'the JANI operator "{shorten(operator)}"')

    def _name(self, name: str) -> Term:
        variable = self.model.variables.get(name)
        if variable and variable.get("transient"):
            is_label = variable.get("type") == "bool"
            return LabelName(self.place, name) if is_label else Foreign(self.place, "transient numbers in a condition")
        return Name(self.place, name)

    def _call(self, node: Any, bindings: _Bindings) -> Term:
        model, name = self.model, self.model.field(node, "function", str)
        if name not in model.functions:
            raise InputError(f'unknown function "{name}"', self.place)
        if name in self._calling:
            return Foreign(self.place, "recursive functions")
        parameters = [model.field(item, "name", str) for item in model.items(model.functions[name], "parameters")]
        arguments = [self.term(item, bindings) for item in model.items(node, "args")]
        if len(parameters) != len(arguments):
            raise InputError(f'the function "{name}" takes {len(parameters)} arguments', self.place)
        self._calling.append(name)
        body = self.term(
            model.field(model.functions[name], "body", object), dict(zip(parameters, arguments, strict=True))
        )
        self._calling.pop()
        return body

    def _temporal(self, node: Any, operands: tuple[Term, ...]) -> Term:
        bounds = self.model.field(node, "step-bounds", dict) if "step-bounds" in node else {}
        earliest, latest = (
            Limit(self.term(bounds[end], {}), bool(bounds.get(f"{end}-exclusive"))) if end in bounds else None
            for end in ("lower", "upper")
        )
        if node["op"] == "U" and node["left"] is True:
            return Temporal(self.place, "F", operands[1:], earliest, latest)
        return Temporal(self.place, node["op"], operands, earliest, latest)

    def _expectation(self, node: Any, parts: Callable[[str], tuple[Term, ...]]) -> Term:
        accumulated = set(map(str, self.model.items(node, "accumulate")))
        if "reach" not in node:
            return Foreign(self.place, "total rewards")
        path, earned = Temporal(self.place, "F", parts("reach")), self.model.field(node, "exp", object)
        if earned is not True and earned == Fraction(1) and accumulated in ({"steps"}, {"exit"}):
            return Measure(self.place, "T", node["op"][1:], path)
        variable = self.model.variables.get(earned, {}) if isinstance(earned, str) else {}
        if not variable.get("transient") or variable.get("type") == "bool" or variable.get("initial-value") != 0:
            return Foreign(self.place, "a reward that is neither 1 for each step nor a transient variable from 0")
        if not accumulated:
            return Foreign(self.place, 'rewards without "accumulate"')
        if "time" in accumulated or not self.model.earned_on(earned) <= accumulated:
            return Foreign(self.place, 'rewards that accumulate over "time", or over only some of their assignments')
        return Measure(self.place, "R", node["op"][1:], path, earned)
