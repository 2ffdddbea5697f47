"""The arithmetic of a goal file, as typed terms.

A goal file has no types to declare, so a number is whole exactly if its value is: `mod(x, 4/2)` and `2^-1` both work.
"""

from collections.abc import Callable

from flint import fmpq

from ltlcert.base.errors import InputError, LtlcertError, nearest
from ltlcert.expressions.operators import FUNCTIONS
from ltlcert.expressions.reading import grouped
from ltlcert.expressions.syntax import Syntax
from ltlcert.expressions.tree import ZERO, Constant, Term, constant, joined_by
from ltlcert.expressions.typed import apply

_SYMBOLS = {"PLUS": "+", "MINUS": "-", "TIMES": "*", "FLOOR_DIVIDE": "//", "DIVIDE": "/", "POWER": "^", "MODULO": "%"}
# A JANI model's formulas may have those that PRISM lacks.
_FUNCTIONS = (*FUNCTIONS, "abs", "sgn", "trc", "sin", "cos")
CALCULATIONS = ("sum", "function", "quantity", "applied")


def calculation(node: Syntax, operand: Callable[[Syntax], Term]) -> Term:
    """The term of a node of one of the `CALCULATIONS`. `operand` reads what stands between its operators."""
    if node.kind in ("sum", "quantity"):
        items = [_SYMBOLS.get(part.kind) or operand(part) for part in node.parts]
        return grouped(items, lambda operator, operands: applied(operator, operands, node))
    name, *arguments = node.parts
    if name.text not in _FUNCTIONS:
        raise InputError(f'unknown function "{name.text}"', name.place, nearest(name.text, _FUNCTIONS))
    return applied(name.text, [operand(argument) for argument in arguments], node)


def applied(operator: str, operands: list[Term], node: Syntax) -> Term:
    try:
        if operator == "mod":
            operands = [apply("whole", operand) for operand in operands]
        elif operator == "negative":
            operator, operands = "-", [ZERO, *operands]
        if operator in ("+", "-", "*", "/"):
            # (a + b) + c is printed without its brackets, and must read back the same.
            operands = [*joined_by(operator, operands[0]), *operands[1:]]
        return plain(apply("real pow" if operator == "pow" else operator, *operands))
    except LtlcertError as error:
        raise error.at(node.place) from None


def plain(term: Term) -> Term:
    """An int in place of a whole real, so that the printed term reads back the same."""
    if isinstance(term, Constant) and isinstance(term.value, fmpq) and term.value.q == 1 and term.double is None:
        return constant(int(term.value.p))
    return term
