"""Parse goal files into syntax trees."""

from ltlcert.base.options import MOST_NESTING
from ltlcert.expressions import parsing
from ltlcert.expressions.syntax import SourceText, Syntax, too_deep

_OPENERS = frozenset("(<⟨\u3008")
_CLOSERS = frozenset(")>⟩\u3009")
_STATEMENTS = frozenset({"_MODEL", "_START", "_CONST", "_SET", "_GOAL", "_FAMILY", "_CHECK"})
# The rules for the levels of precedence. One that has a single part is replaced by that part.
_CHAINS = frozenset(
    {"choice", "any", "all", "literal", "sum", "quantity"}
    | {"implication", "exclusion", "either", "both", "until", "prefixed"}
)


def parse(text: str, file: str, rule: str = "file") -> Syntax:
    """The syntax tree of a goal file, or with the rule "lone_goal" of one goal."""
    source, depth, in_condition = SourceText(file, text), 0, False

    def count_brackets(terminal: str, start: int, end: int, _: object) -> None:
        nonlocal depth, in_condition
        token = text[start:end]
        # A comparison looks like a bracket, but it stands in a condition or at the end of its statement.
        in_condition = token == "[" or (in_condition and token != "]")
        if not (in_condition and token in ("<", ">")):
            depth = 0 if terminal in _STATEMENTS else depth + (token in _OPENERS) - (token in _CLOSERS)
        if depth > MOST_NESTING:
            raise too_deep(source.place(start, end))

    try:
        return parsing.parse("goals", source, rule, chains=_CHAINS, watch=count_brackets)
    except parsing.Unexpected as error:
        from ltlcert.logic.mistakes import goal_mistake

        raise goal_mistake(error.fault, parsing.literals("goals")) from None
