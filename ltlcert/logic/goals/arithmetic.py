"""The arithmetic of a goal file, as typed terms.

A goal file has no types to declare, so a number is whole exactly if its value is: `mod(x, 4/2)` and `2^-1` both work.

Policies and journals know a goal by its printed text. So a term keeps the brackets that it was written with, and
`10 / 4 * x` stays as it is: only a chain that is constant throughout is worked out.
"""

from collections.abc import Callable
from typing import NamedTuple

from flint import fmpq

from ltlcert.base.errors import InputError, LtlcertError, nearest
from ltlcert.expressions.operators import FUNCTIONS
from ltlcert.expressions.printing import continues
from ltlcert.expressions.reading import grouped
from ltlcert.expressions.syntax import Syntax
from ltlcert.expressions.tree import ZERO, Constant, Term, constant, operation
from ltlcert.expressions.typed import apply

_SYMBOLS = {"PLUS": "+", "MINUS": "-", "TIMES": "*", "FLOOR_DIVIDE": "//", "DIVIDE": "/", "POWER": "^", "MODULO": "%"}
# A JANI model's formulas may have those that PRISM lacks.
_FUNCTIONS = (*FUNCTIONS, "abs", "sgn", "trc", "sin", "cos")
CALCULATIONS = ("sum", "function", "quantity", "applied")


class _Chain(NamedTuple):
    """A sum or a product that may go on, with its constant beginning worked out and as it was written."""

    folded: Term
    written: Term


def calculation(node: Syntax, operand: Callable[[Syntax], Term]) -> Term:
    """The term of a node of one of the `CALCULATIONS`. `operand` reads what stands between its operators."""
    if node.kind in ("sum", "quantity"):
        items: list[Term | _Chain | str] = [_SYMBOLS.get(part.kind) or operand(part) for part in node.parts]
        return _closed(grouped(items, lambda operator, operands: _chained(operator, operands, node)))
    name, *arguments = node.parts
    if name.text not in _FUNCTIONS:
        raise InputError(f'unknown function "{name.text}"', name.place, nearest(name.text, _FUNCTIONS))
    return applied(name.text, [operand(argument) for argument in arguments], node)


def _chained(operator: str, operands: list[Term | _Chain], node: Syntax) -> Term | _Chain:
    first, *others = closed = list(map(_closed, operands))
    folded = applied(operator, closed, node)
    if operator not in ("+", "-", "*", "/", "//"):
        return folded
    if isinstance(chain := operands[0], _Chain) and continues(operator, chain.written):
        first = chain.written
    elif continues(operator, first):
        first = operation("brackets", (first,), first.type)
    return _Chain(folded, operation(operator, (first, *others), apply(operator, first, *others).type))


def _closed(operand: Term | _Chain) -> Term:
    if not isinstance(operand, _Chain):
        return operand
    return operand.folded if isinstance(operand.folded, Constant) else operand.written


def applied(operator: str, operands: list[Term], node: Syntax) -> Term:
    try:
        if operator == "mod":
            operands = [apply("whole", operand) for operand in operands]
        elif operator == "negative":
            operator, operands = "-", [ZERO, *operands]
        return plain(apply("real pow" if operator == "pow" else operator, *operands))
    except LtlcertError as error:
        raise error.at(node.place) from None


def plain(term: Term) -> Term:
    """An int in place of a whole real, so that the printed term reads back the same."""
    if isinstance(term, Constant) and isinstance(term.value, fmpq) and term.value.q == 1 and term.double is None:
        return constant(int(term.value.p))
    return term
