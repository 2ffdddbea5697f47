"""Read PRISM's property files."""

import re
from collections.abc import Callable
from typing import cast

from ltlcert.base.errors import InputError
from ltlcert.base.typography import with_plain_typography
from ltlcert.expressions.parsing import Unexpected, parse
from ltlcert.expressions.reading import TermReader
from ltlcert.expressions.scope import Declaration, declared
from ltlcert.expressions.syntax import SourceText, Syntax
from ltlcert.expressions.tree import Apply, LabelName, Term
from ltlcert.logic.mistakes import property_mistake
from ltlcert.logic.properties.terms import Direction, Filter, Foreign, Limit, Measure, Property, Temporal

_LAYOUT = re.compile(r'("[^"\n]*")|(?:\s|//.*|/\*[\s\S]*?\*/)+')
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


def read_properties(text: str, file: str) -> tuple[list[Property], dict[str, Declaration]]:
    source, reader = SourceText(file, with_plain_typography(text)), _PropertyReader()

    def as_release(terminal: str, start: int, end: int, accepted: Callable[[], set[str]]) -> str | None:
        """In `a R<=1 (G[1,2] b)`, the R looks like that of a reward, which cannot follow an operand."""
        is_release = terminal == "EXPECTATION" and source.text[start:end] == "R" and "BINARY" in accepted()
        return "BINARY" if is_release else None

    try:
        statements = parse("properties", source, watch=as_release).parts
    except Unexpected as error:
        raise property_mistake(error.fault) from None
    properties = [reader.property(statement) for statement in statements if statement.kind == "property"]
    return properties, declared(reader.declaration(other) for other in statements if other.kind != "property")


class _PropertyReader(TermReader):
    def property(self, statement: Syntax) -> Property:
        title, body = statement.part("TITLE"), statement.parts[-1]
        one_line = _LAYOUT.sub(lambda match: match[1] or " ", body.text)
        return Property(title.text.split('"')[1] if title else None, statement.place, one_line, self.term(body))

    def declaration(self, statement: Syntax) -> tuple[str, Declaration]:
        """An int may be given by a quotient here, if that turns out whole."""
        key, declaration = super().declaration(statement)
        if declaration.body and declaration.type == "int":
            declaration = declaration._replace(body=Apply(declaration.origin, "whole", (declaration.body,)))
        return key, declaration

    def other(self, node: Syntax) -> Term:
        parts = node.parts
        match node.kind:
            case "STRING":
                return LabelName(node, node.text[1:-1])
            case "path" | "prefixed":
                return self._temporal(node)
            case "chance" | "expectation":
                return self._measure(node)
            case "filter":
                return Filter(node, parts[0].text, self.term(parts[1]), self.term(parts[2]) if parts[2:] else None)
            case "other" | "accumulated":
                return Foreign(node, _FEATURES[re.split(r"(?<=<<)|min|max|(?<=\w)\W", parts[0].text)[0]])
        return Foreign(node, _FEATURES[node.kind])

    def _temporal(self, node: Syntax) -> Term:
        if node.part("costs"):
            return Foreign(node, _FEATURES["costs"])
        is_binary = node.kind == "path"
        operands = tuple([self.term(part) for part in (*node.parts[:is_binary], node.parts[-1])])
        earliest = latest = None
        if interval := node.part("interval"):
            earliest, latest = (Limit(self.term(end)) for end in interval.parts)
        elif bound := node.part("limit"):
            relation = bound.parts[0].text
            limit = Limit(self.term(bound.parts[1]), "=" not in relation)
            earliest, latest = (None if away in relation else limit for away in "<>")
        return Temporal(node, node.parts[is_binary].text, operands, earliest, latest)

    def _measure(self, node: Syntax) -> Term:
        head = node.parts[0].text
        written, threshold, states = map(node.part, ("DIRECTION", "threshold", "states"))
        direction = head[1:] + (written.text if written else "")
        if direction not in ("", "min", "max"):
            return Foreign(node, f"models of intervals ({head[0]}{direction})")
        structure: str | Term | None = None
        if braces := node.part("structure"):
            (reward, *divisors) = braces.parts
            if divisors or (reward.kind != "STRING" and '"' in reward.text):
                return Foreign(node, "ratios of rewards")
            if head[0] == "T":
                raise InputError("T counts steps, and takes no reward", braces.place)
            structure = reward.text[1:-1] if reward.kind == "STRING" else self.term(reward)
        if threshold and not direction:
            # A bound must hold under every policy.
            direction = "min" if threshold.text.startswith(">") else "max"
        path = self.term(node.parts[-2 if states else -1])
        term: Term = Measure(node, head[0], cast(Direction | None, direction or None), path, structure)
        if states:
            reduction = " and ".join(part.text for part in states.parts[1:]) or "state"
            term = Filter(node, reduction, term, self.term(states.parts[0]))
        return Apply(node, threshold.parts[0].text, (term, self.term(threshold.parts[1]))) if threshold else term
