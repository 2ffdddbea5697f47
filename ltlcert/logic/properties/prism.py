"""Reading PRISM's property files, and the formulas and labels of its models."""

import functools
import re
from collections.abc import Callable
from typing import cast

from ltlcert.base.errors import InputError
from ltlcert.base.numbers import fraction, parse_number
from ltlcert.base.typography import with_plain_typography
from ltlcert.formats.storm.declarations import declarations
from ltlcert.logic.parsing import parse_properties
from ltlcert.logic.properties.terms import (
    Apply,
    Constant,
    Declared,
    Definitions,
    Direction,
    Filter,
    Foreign,
    LabelName,
    Limit,
    Measure,
    Name,
    Property,
    Temporal,
    Term,
)
from ltlcert.logic.syntax import SourceText, Syntax

_LAYOUT = re.compile(r'("[^"\n]*")|(?:\s|//.*|/\*[\s\S]*?\*/)+')
_SYNONYMS = {"^": "pow", "%": "mod"}
_FEATURES = {
    "given": "conditional probabilities",
    "automaton": "paths given as HOA automata",
    "costs": "bounds on a reward, and other bounds in braces",
    **dict.fromkeys(("S", "LRA", "LR", "MP"), "long-run averages (S, LRA)"),
    **dict.fromkeys(("C", "Cdiscount"), "cumulative and total rewards (C)"),
    "I": "instantaneous rewards (I)",
    **dict.fromkeys("AE", "the path quantifiers A and E"),
    **dict.fromkeys(("multi", "multilex"), "multi-objective properties (multi)"),
    "quantile": "quantiles",
    "partial": "partial satisfaction (partial)",
    "<<": "coalitions of players",
}


def read_properties(text: str, file: str) -> tuple[list[Property], Definitions]:
    properties = []
    declared: dict[str, dict[str, Declared]] = {"constant": {}, "formula": {}, "label": {}}
    for statement in parse_properties(with_plain_typography(text), file).parts:
        last = statement.parts[-1]
        if statement.kind == "property":
            title = statement.part("TITLE")
            one_line = _LAYOUT.sub(lambda match: match[1] or " ", last.text)
            called = title.text.split('"')[1] if title else None
            properties.append(Property(called, statement.place, one_line, _term(last)))
            continue
        kind = statement.part("TYPE")
        name, *body = statement.parts[bool(kind) :]
        rivals = declared["label"] if statement.kind == "label" else declared["constant"] | declared["formula"]
        if (bare := name.text.strip('"')) in rivals:
            raise InputError(f'"{bare}" is defined twice', name.place)
        read = functools.cache(functools.partial(_term, last)) if body else None
        declared[statement.kind][bare] = Declared(name.place, read, kind.text if kind else None)
    return properties, Definitions(*declared.values())


def model_definitions(text: str, file: str) -> Definitions:
    """The constants, formulas and labels of a model's text without comments. Each is parsed on first use."""
    source = SourceText(file, text)

    def reader(start: int, end: int) -> Callable[[], Term]:
        return functools.cache(lambda: _term(parse_properties(text, file, (start, end)).parts[0]))

    declared: dict[str, dict[str, Declared]] = {"const": {}, "formula": {}, "label": {}}
    for kind, name, start, body in declarations(text):
        declared[kind][name] = Declared(source.place(start, start + len(name)), reader(*body) if body else None)
    return Definitions(*declared.values())


def _term(node: Syntax) -> Term:
    place, parts = node.place, node.parts
    match node.kind:
        case "NUMBER":
            return Constant(place, fraction(parse_number(node.text)))
        case "TRUE" | "FALSE":
            return Constant(place, node.kind == "TRUE")
        case "NAME":
            return Name(place, node.text)
        case "STRING":
            return LabelName(place, node.text[1:-1])
        case "group":
            return _term(parts[0])
        case "not" | "minus":
            return Apply(place, "!" if node.kind == "not" else "-", (_term(parts[-1]),))
        case "conditional":
            return Apply(place, "?", tuple(map(_term, parts)))
        case "call":
            return Apply(place, parts[0].text, tuple(map(_term, parts[1:])))
        case "path" | "prefixed":
            return _temporal(node)
        case "chance" | "expectation":
            return _measure(node)
        case "filter":
            return Filter(place, parts[0].text, _term(parts[1]), _term(parts[2]) if parts[2:] else None)
        case "other" | "accumulated":
            return Foreign(place, _FEATURES[re.split(r"(?<=<<)|min|max|(?<=\w)\W", parts[0].text)[0]])
        case "given" | "automaton":
            return Foreign(place, _FEATURES[node.kind])
    return _chain(node)


def _chain(node: Syntax) -> Term:
    """Operands with operators of one level between them. A run of one operator is one term, so a long sum is flat."""
    operands, operator = [_term(node.parts[0])], ""
    for symbol, operand in zip(node.parts[1::2], node.parts[2::2], strict=True):
        if operands[1:] and (symbol.text != operator or operator not in "+-*/&|"):
            operands = [Apply(node.place, operator, tuple(operands))]
        operator = _SYNONYMS.get(symbol.text, symbol.text)
        operands.append(_term(operand))
    return Apply(node.place, operator, tuple(operands))


def _temporal(node: Syntax) -> Term:
    if node.part("costs"):
        return Foreign(node.place, _FEATURES["costs"])
    is_binary = node.kind == "path"
    operands = tuple(map(_term, [*node.parts[:is_binary], node.parts[-1]]))
    earliest = latest = None
    if interval := node.part("interval"):
        earliest, latest = (Limit(_term(end)) for end in interval.parts)
    elif bound := node.part("limit"):
        relation = bound.parts[0].text
        limit = Limit(_term(bound.parts[1]), "=" not in relation)
        earliest, latest = (None if away in relation else limit for away in "<>")
    return Temporal(node.place, node.parts[is_binary].text, operands, earliest, latest)


def _measure(node: Syntax) -> Term:
    place, head = node.place, node.parts[0].text
    written, threshold, states = map(node.part, ("DIRECTION", "threshold", "states"))
    direction = head[1:] + (written.text if written else "")
    if direction not in ("", "min", "max"):
        return Foreign(place, f"models of intervals ({head[0]}{direction})")
    structure: str | Term | None = None
    if braces := node.part("structure"):
        (reward, *divisors) = braces.parts
        if divisors or (reward.kind != "STRING" and '"' in reward.text):
            return Foreign(place, "ratios of rewards")
        if head[0] == "T":
            raise InputError("T counts steps, and takes no reward", braces.place)
        structure = reward.text[1:-1] if reward.kind == "STRING" else _term(reward)
    if threshold and not direction:
        # A bound must hold under every policy.
        direction = "min" if threshold.text.startswith(">") else "max"
    path = _term(node.parts[-2 if states else -1])
    term: Term = Measure(place, head[0], cast(Direction | None, direction or None), path, structure)
    if states:
        reduction = " and ".join(part.text for part in states.parts[1:]) or "state"
        term = Filter(place, reduction, term, _term(states.parts[0]))
    return Apply(place, threshold.parts[0].text, (term, _term(threshold.parts[1]))) if threshold else term
