"""Parse goal files and PRISM's properties into syntax trees. This is the only module that knows Lark."""

import functools
import re
import sys
from pathlib import Path

import lark

from ltlcert.base.options import MOST_NESTING
from ltlcert.logic.syntax import SourceText, Syntax, SyntaxFault, too_deep
from ltlcert.storage.files import cache_file

_OPENERS = frozenset("(<⟨\u3008")
_CLOSERS = frozenset(")>⟩\u3009")
_STATEMENTS = frozenset({"_MODEL", "_START", "_CONST", "_SET", "_GOAL", "_FAMILY", "_CHECK"})
# The rules for the levels of precedence. One that has a single part is replaced by that part.
_CHAINS = frozenset(
    {"choice", "any", "all", "literal", "sum", "product", "signed", "quantity", "term", "factor"}
    | {"implication", "exclusion", "either", "both", "until", "prefixed"}
)
# One level of nesting in the text is at most 8 rules deep in the tree.
_MOST_RULES = 8 * (MOST_NESTING + 2)


def parse(text: str, file: str, rule: str = "file") -> Syntax:
    """The syntax tree of a goal file, or with the rule "lone_goal" of one goal."""
    source = SourceText(file, text)
    parser = _parser("goals").parse_interactive(text, start=rule)
    depth, last, in_condition = 0, None, False
    try:
        for token in parser.iter_parse():
            # A comparison looks like a bracket, but it stands in a condition or at the end of its statement.
            in_condition = token == "[" or (in_condition and token != "]")
            if not (in_condition and token in ("<", ">")):
                depth = 0 if token.type in _STATEMENTS else depth + (token in _OPENERS) - (token in _CLOSERS)
            if depth > MOST_NESTING:
                raise too_deep(source.place(token.start_pos or 0, token.end_pos or 0))
            last = token
        return _convert(parser.feed_eof(last), source)
    except lark.UnexpectedInput as error:
        from ltlcert.logic.mistakes import goal_mistake

        literals = {t.name: t.pattern.value for t in _parser("goals").terminals if t.pattern.type == "str"}
        raise goal_mistake(_fault(error, source, last, parser.accepts()), literals) from None


def parse_properties(text: str, file: str, span: tuple[int, int] | None = None) -> Syntax:
    """The syntax tree of a file in PRISM's property language, or of the one expression in a `span` of any text."""
    source, last = SourceText(file, text), None
    padded = text if span is None else " " * span[0] + text[slice(*span)]
    parser = _parser("properties").parse_interactive(padded, start="file" if span is None else "lone")
    try:
        for token in parser.iter_parse():
            last = token
        return _convert(parser.feed_eof(last), source)
    except lark.UnexpectedInput as error:
        from ltlcert.logic.mistakes import property_mistake

        raise property_mistake(_fault(error, source, last, parser.accepts())) from None


def _fault(error: lark.UnexpectedInput, source: SourceText, last: lark.Token | None, accepted: set[str]) -> SyntaxFault:
    if isinstance(error, lark.UnexpectedToken) and error.token.type == "$END":
        return SyntaxFault(source, last.end_pos or 0 if last else 0, "", accepted)
    position = error.pos_in_stream or 0
    found = re.compile(r"\w+|.", re.DOTALL).match(source.text, position)
    return SyntaxFault(source, position, found[0] if found else "", accepted)


@functools.cache
def _parser(language: str) -> lark.Lark:
    shipped = Path(__file__).with_name(f"{language}.lark")
    grammar = shipped if shipped.exists() else Path(__file__).parents[2] / "grammar" / shipped.name
    cache = cache_file(f"grammar-{language}-{sys.implementation.cache_tag}")
    return lark.Lark(
        grammar.read_text(encoding="utf-8"),
        parser="lalr",
        start=["file", "lone_goal" if language == "goals" else "lone"],
        propagate_positions=True,
        maybe_placeholders=False,
        cache=str(cache) if cache else False,
    )


def _convert(node: lark.Tree[lark.Token] | lark.Token, source: SourceText, depth: int = 0) -> Syntax:
    if isinstance(node, lark.Token):
        return Syntax(node.type, (), source, node.start_pos or 0, node.end_pos or 0)
    if depth > _MOST_RULES:
        # Operators nest without brackets, as in "X X X a".
        raise too_deep(source.place(node.meta.start_pos, node.meta.start_pos + 1))
    parts = tuple([_convert(child, source, depth + 1) for child in node.children])
    if len(parts) == 1 and node.data in _CHAINS:
        return parts[0]
    start, end = (0, 0) if node.meta.empty else (node.meta.start_pos, node.meta.end_pos)
    return Syntax(str(node.data), parts, source, start, end)
