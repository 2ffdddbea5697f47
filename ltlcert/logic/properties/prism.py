"""Read PRISM's property files."""

import re
from collections.abc import Callable
from typing import cast

from ltlcert.base.errors import InputError, LtlcertError
from ltlcert.base.typography import with_plain_typography
from ltlcert.expressions.parsing import parse
from ltlcert.expressions.reading import TermReader
from ltlcert.expressions.scope import Declaration, declared
from ltlcert.expressions.syntax import SourceText, Syntax
from ltlcert.expressions.tree import Apply, LabelName, Term
from ltlcert.logic.properties.recovery import Skipped, parse_around_mistakes
from ltlcert.logic.properties.terms import (
    Direction,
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

_LAYOUT = re.compile(r'("[^"\n]*")|(?:\s|//.*|/\*[\s\S]*?\*/)+')
_TITLE = re.compile(r'(?:"([^"\n]*)" ?: ?)?(.*)', re.DOTALL)
_FEATURES = {
    "given": "conditional probabilities",
    "automaton": "paths given as HOA automata",
    "costs": "bounds on a reward, and other bounds in braces",
    **dict.fromkeys(("multi", "multilex"), "multi-objective properties (multi)"),
    "quantile": "quantiles",
    "partial": "partial satisfaction (partial)",
}
_REDUCTIONS = {"+": "sum", "&": "forall", "|": "exists"}


def read_properties(text: str, file: str, has_agent: bool) -> tuple[list[Property], dict[str, Declaration]]:
    """A property that has a mistake is listed too, as `Unreadable`."""
    statements = parse_around_mistakes(SourceText(file, with_plain_typography(text)), _parse)
    reader = _PropertyReader(has_agent)
    properties = [reader.property(statement) for statement in statements if statement.kind == "property"]
    return properties, declared(reader.declaration(other) for other in statements if other.kind != "property")


def _parse(source: SourceText) -> Syntax:
    def reread(terminal: str, start: int, end: int, accepted: Callable[[], set[str]]) -> str | None:
        """Only the parser knows that `F<=k discount=1` tests a variable, and that `a R<=1 (G[1,2] b)` has no reward."""
        if terminal == "_STORM_DISCOUNT" and terminal not in accepted():
            return "NAME"
        is_release = terminal == "EXPECTATION" and source.text[start:end] == "R" and "BINARY" in accepted()
        return "BINARY" if is_release else None

    return parse("properties", source, watch=reread)


class _PropertyReader(TermReader):
    def __init__(self, has_agent: bool) -> None:
        self._has_agent = has_agent

    def property(self, statement: Syntax) -> Property:
        one_line = _LAYOUT.sub(lambda match: match[1] or " ", statement.text)
        title, body = cast(re.Match[str], _TITLE.match(one_line)).groups()
        try:
            term = Unreadable(statement.error) if isinstance(statement, Skipped) else self.term(statement.parts[-1])
        except LtlcertError as error:
            term = Unreadable(error)
        return Property(title, statement.place, body, term)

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
            case "chance" | "expectation" | "share":
                return self._measure(node, may_be_agents=self._has_agent)
            case "strategic":
                return self._strategic(node)
            case "cumulative":
                return self._cumulative(node)
            case "instant":
                return PayoffTerm(node, "I", Limit(self.term(parts[0])))
            case "LONG_RUN":
                return PayoffTerm(node, "S")
            case "quantified":
                return Quantifier(node, parts[0].text == "A", self.term(parts[1]))
            case "filter":
                reduction = _REDUCTIONS.get(parts[0].text, parts[0].text)
                return Filter(node, reduction, self.term(parts[1]), self.term(parts[2]) if parts[2:] else None)
        return Foreign(node, _FEATURES[parts[0].text if node.kind == "other" else node.kind])

    def _strategic(self, node: Syntax) -> Term:
        """`<<…>>` asks for some policy and `[[…]]` for all. With no player between them it is the other way round."""
        coalition, operand = node.parts
        while operand.kind == "group":
            (operand,) = operand.parts
        if operand.kind not in ("chance", "expectation"):
            return Foreign(node, _FEATURES["multi"])
        return self._measure(operand, is_for_all=coalition.text.startswith("[") == bool(coalition.text[2:-2].strip()))

    def _cumulative(self, node: Syntax) -> Term:
        discounts = [self.term(part.parts[-1]) for part in node.parts if part.kind.endswith("discount")]
        if discounts[1:]:
            raise InputError("this has two discounts", node.place)
        steps = None
        if bound := node.part("limit"):
            if not (relation := bound.parts[0].text).startswith("<"):
                raise InputError("C counts from the first step on", bound.place, "write C<=k")
            steps = Limit(self.term(bound.parts[1]), relation == "<")
        return PayoffTerm(node, "C", steps, discounts[0] if discounts else None)

    def _temporal(self, node: Syntax) -> Term:
        if node.part("costs"):
            return Foreign(node, _FEATURES["costs"])
        if discount := node.part("discount"):
            if node.parts[0].text != "F":
                raise InputError("only C and F take a discount", discount.place)
            return PayoffTerm(node, "F", None, self.term(discount.parts[0]), (self.term(node.parts[-1]),))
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

    def _measure(self, node: Syntax, *, is_for_all: bool = True, may_be_agents: bool = False) -> Term:
        """A bound must hold under every policy, or else under some. Without min or max, it may speak of the agent."""
        head = "S" if node.kind == "share" else node.parts[0].text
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
        is_implied = threshold is not None and not direction
        if threshold and is_implied:
            direction = "min" if threshold.text.startswith(">") == is_for_all else "max"
        path = self.term(node.parts[-2 if states else -1])
        measure = Measure(node, head[0], cast(Direction | None, direction or None), path, structure)
        measure.is_agents = may_be_agents and (is_implied or not direction)
        term: Term = measure
        if threshold:
            measure.threshold, measure.is_implied = self.term(threshold.parts[1]), is_implied
            term = Apply(node, threshold.parts[0].text, (measure, measure.threshold))
        if states is None:
            return term
        # This is the older way to write a filter: [ F a {"full"}{max} ].
        ends = {part.text for part in states.parts[1:]}
        reduction = "forall" if threshold else "range" if len(ends) > 1 else ends.pop() if ends else "state"
        return Filter(node, reduction, term, self.term(states.parts[0]))
