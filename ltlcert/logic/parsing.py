"""Parse goal files and PRISM's properties into syntax trees, by the grammars in `grammar/`."""

from ltlcert.base.options import MOST_NESTING
from ltlcert.logic.lalr import Parser
from ltlcert.logic.syntax import SourceText, Syntax, SyntaxFault, too_deep

_OPENERS = frozenset("(<⟨\u3008")
_CLOSERS = frozenset(")>⟩\u3009")
_STATEMENTS = frozenset({"_MODEL", "_START", "_CONST", "_SET", "_GOAL", "_FAMILY", "_CHECK"})


def parse(text: str, file: str, rule: str = "file") -> Syntax:
    """The syntax tree of a goal file, or with the rule "lone" of one goal."""
    parser, depth, in_condition = Parser("goals", rule, SourceText(file, text)), 0, False
    try:
        for token in parser.tokens:
            # A comparison looks like a bracket, but it stands in a condition or at the end of its statement.
            in_condition = (written := token.text) == "[" or (in_condition and written != "]")
            if not (in_condition and written in ("<", ">")):
                depth = 0 if token.kind in _STATEMENTS else depth + (written in _OPENERS) - (written in _CLOSERS)
            if depth > MOST_NESTING:
                raise too_deep(token.place)
        return parser.tree()
    except SyntaxFault as fault:
        from ltlcert.logic.mistakes import goal_mistake

        raise goal_mistake(fault, parser.literals) from None


def parse_properties(text: str, file: str, span: tuple[int, int] | None = None) -> Syntax:
    """The syntax tree of a file in PRISM's property language, or of the one expression in a `span` of any text."""
    try:
        return Parser("properties", "file" if span is None else "lone", SourceText(file, text), span).tree()
    except SyntaxFault as fault:
        from ltlcert.logic.mistakes import property_mistake

        raise property_mistake(fault) from None
