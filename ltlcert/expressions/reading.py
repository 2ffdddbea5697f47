"""Written terms from the syntax of `grammar/expressions.lark`, and from the values that a user gives to constants."""

import functools
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from ltlcert.base.errors import InputError, LtlcertError, Place, nearest
from ltlcert.base.numbers import exact, parse_number
from ltlcert.expressions.evaluation import Notes
from ltlcert.expressions.operators import FUNCTIONS
from ltlcert.expressions.scope import Declaration, Scope
from ltlcert.expressions.syntax import SourceText, Syntax
from ltlcert.expressions.tree import FALSE, TRUE, Apply, Constant, Name, Term, Type, constant

_Node = TypeVar("_Node")

# The operators, from the loosest to the tightest. Only Storm has %, and puts it there.
_LEVELS = ("=>", "<=>", "|", "&", "!", "= !=", "< <= > >=", "+ -", "* / //", "pow %", "negative")
_LEVEL = {operator: level for level, operators in enumerate(_LEVELS) for operator in operators.split()}
_RIGHTWARDS = ("=>", "pow")
# A run of one of these is one term, so that a long sum is not deep.
_FLAT = ("|", "&", "+", "-", "*", "/")
_TYPES: dict[str, Type] = {"int": "int", "bool": "bool", "double": "real", "rate": "real", "prob": "real"}


def grouped(items: Iterable[_Node | str], combine: Callable[[str, list[_Node]], _Node]) -> _Node:
    """Group operands and the operators between and before them, which are strings, by PRISM's precedence."""
    operands: list[_Node] = []
    waiting: list[list[Any]] = []  # an operator, and the count of its operands

    def close() -> None:
        operator, count = waiting.pop()
        operands[-count:] = [combine(operator, operands[-count:])]

    follows_operand = False
    for item in items:
        if not isinstance(item, str):
            operands.append(item)
        elif not follows_operand:
            waiting.append(["negative" if item == "-" else item, 1])
        else:
            operator = "pow" if item == "^" else item
            level = _LEVEL[operator]
            while waiting and _LEVEL[last := waiting[-1][0]] >= level:
                if last == operator and (operator in _FLAT or operator in _RIGHTWARDS):
                    break
                close()
            if waiting and waiting[-1][0] == operator and operator in _FLAT:
                waiting[-1][1] += 1
            else:
                waiting.append([operator, 2])
        follows_operand = not isinstance(item, str)
    while waiting:
        close()
    return operands[0]


@functools.lru_cache(maxsize=4096)
def number_term(text: str) -> Constant:
    """Digits alone are an int, and any other number is a real."""
    value = parse_number(text)
    return constant(int(value.p) if text.isdigit() else value)


class TermReader:
    """A language with more kinds of operand adds them in `other`."""

    def term(self, node: Syntax) -> Term:
        kind, parts = node.kind, node.parts
        if kind == "NAME":
            return Name(node, node.text)
        if kind == "NUMBER":
            try:
                return number_term(node.text)
            except LtlcertError as error:
                raise error.at(node.place) from None
        if kind == "chain":
            items = [part.text if part.kind.endswith("OPERATOR") else self.term(part) for part in parts]
            return grouped(items, lambda operator, operands: Apply(_Span(node, operands), operator, tuple(operands)))
        if kind == "group":
            return self.term(parts[0])
        if kind in ("TRUE", "FALSE"):
            return TRUE if kind == "TRUE" else FALSE
        if kind == "conditional":
            return Apply(node, "?", tuple([self.term(part) for part in parts]))
        if kind == "call":
            return Apply(node, function_named(parts[0]), tuple([self.term(part) for part in parts[1:]]))
        return self.other(node)

    def other(self, node: Syntax) -> Term:
        raise InputError("a label cannot stand in a model's expressions", node.place, "use a formula")

    def declaration(self, statement: Syntax) -> tuple[str, Declaration]:
        """A `constant`, `formula` or `label` statement, with its key."""
        kind = statement.part("TYPE") or statement.part("REAL")
        name, *body = statement.parts[bool(kind) :]
        term = self.term(body[0]) if body else None
        return name.text, Declaration(statement.kind, name, term, kind and _TYPES[kind.text])  # type: ignore[arg-type]


class _Span:
    """The part of a chain of operators that one of them covers, as far as its operands know their own."""

    __slots__ = ("chain", "operands")

    def __init__(self, chain: Syntax, operands: list[Term]) -> None:
        self.chain, self.operands = chain, operands

    @property
    def place(self) -> Place:
        first = self.operands[0].place if len(self.operands) > 1 else None
        return first or self.chain.place


def function_named(name: Syntax) -> str:
    if name.text not in FUNCTIONS:
        raise InputError(f'unknown function "{name.text}"', name.place, nearest(name.text, FUNCTIONS))
    return name.text


def given_constant(name: str, value: object) -> Constant:
    """The value of --set or its kin: a number, true or false, or the text of an expression without names."""
    if isinstance(value, str | bool) and str(value).lower() in ("true", "false"):
        return constant(str(value).lower() == "true")
    try:
        number = exact(value)
        return constant(int(number.p) if number.q == 1 else number)
    except InputError:
        found = calculated(value) if isinstance(value, str) else None
    if found is None or isinstance(found.value, float):
        hint = (
            "a range is start:step:end or start:end, and only `check` runs through one" if ":" in str(value) else None
        )
        raise InputError(f'the constant "{name}" must be a number, true or false, and not "{value}"', hint=hint)
    return found


def calculated(text: str) -> Constant | None:
    """The exact value of a text that has no names, if it has one."""
    from ltlcert.expressions.parsing import Unexpected, parse

    try:
        term = TermReader().term(parse("properties", SourceText("", text), "lone").parts[0])
        value = Scope({}, {}, notes := Notes()).constant(term, None, text)
    except (Unexpected, InputError):
        return None
    return None if notes.is_rounded else value
