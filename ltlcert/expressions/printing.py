"""The text of a term, in PRISM's words or in those of a goal file. It has brackets wherever tools differ."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from flint import fmpq

from ltlcert.base.numbers import decimal_text, parse_number, shorten, whole_text
from ltlcert.expressions.operators import RELATIONS
from ltlcert.expressions.tree import Apply, Constant, LabelName, Name, Term

# An operand needs no brackets if its level is higher.
_LEVELS = {
    **dict.fromkeys(("?", "=>", "<=>"), 0),
    **dict.fromkeys("|&", 1),
    **dict.fromkeys(("!", *RELATIONS), 2),
    **dict.fromkeys(("+", "-", "*", "/", "//", "%", "negative"), 3),
}
# Nor does the first operand of an operator of its own group.
_GROUPS = {"+": "sum", "-": "sum", "*": "product", "/": "product", "//": "product"}
TIGHTEST = 3
_MOST_SHOWN_NODES = 500


class Dialect(NamedTuple):
    """`words` replace symbols. With `has_decimals`, a real is a decimal where that is short and exact."""

    words: Mapping[str, str]
    name: Callable[[Name | LabelName], str]
    has_decimals: bool


def as_written(name: Name | LabelName) -> str:
    return name.name if isinstance(name, Name) else f'"{name.name}"'


PRISM = Dialect({}, as_written, has_decimals=True)


def term_text(term: Term, level: int = -1, dialect: Dialect = PRISM) -> str:
    """The text of a term inside an operator of the given `level`."""
    if isinstance(term, Constant):
        return _constant_text(term, level, dialect)
    if isinstance(term, Name | LabelName):
        return dialect.name(term)
    if not isinstance(term, Apply):
        return term.spelled(level)
    operator, (first, *others) = term.operator, term.operands or (Term(),)
    if operator in ("whole", "brackets"):
        return term_text(first, level, dialect)
    if operator == "aa":
        return f"{term_text(first, TIGHTEST, dialect)}[{term_text(others[0], -1, dialect)}]"
    if operator not in _LEVELS:
        arguments = ", ".join([term_text(operand, 0, dialect) for operand in term.operands])
        return f"{operator.removeprefix('real ')}({arguments})"
    own, symbol = _LEVELS[operator], dialect.words.get(operator, "-" if operator == "negative" else operator)
    if not others:
        text = symbol + term_text(first, TIGHTEST, dialect)
    else:
        text = term_text(first, -1 if continues(operator, first) else own, dialect)
        for index, operand in enumerate(others):
            text += f" {':' if operator == '?' and index % 2 else symbol} {term_text(operand, own, dialect)}"
    return f"({text})" if own <= level else text


def continues(operator: str, first: Term) -> bool:
    """Whether the operator goes on with the sum or the product that is its first operand, and needs no brackets."""
    return isinstance(first, Apply) and _GROUPS.get(first.operator, "") == _GROUPS.get(operator)


def _constant_text(term: Constant, level: int, dialect: Dialect) -> str:
    value = term.value
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"({(value > 0) - (value < 0)}/0)"
    if dialect.has_decimals and isinstance(value, fmpq):
        if value.q == 1:
            return f"{value}.0"
        if " " not in (digits := decimal_text(value, 15)) and parse_number(digits) == value:
            return digits
    return f"({whole_text(value)})" if level >= TIGHTEST and value.denominator != 1 else whole_text(value)


def valuation_text(valuation: Mapping[str, object]) -> str:
    return ", ".join(f"{name}={str(value).lower()}" for name, value in valuation.items())


def brief_text(term: Term) -> str:
    """The text for a message."""
    return shorten(term_text(term), 120) if term.size <= _MOST_SHOWN_NODES else "a long expression"
