"""Numbers and names in a goal file: constants, parameters, sets and arithmetic."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TypeAlias

from flint import fmpq

from ltlcert.base.errors import InputError, LimitError, LtlcertError, nearest
from ltlcert.base.numbers import MOST_DIGITS, parse_number, short_text
from ltlcert.logic.goals.text import unquoted
from ltlcert.logic.syntax import Syntax
from ltlcert.model.names import Names


@dataclass(frozen=True)
class Word:
    """A bare or quoted word. Its use decides whether it is a number, a constant, a state or an action."""

    text: str
    is_quoted: bool
    origin: Syntax | None = field(default=None, compare=False)


Value: TypeAlias = int | fmpq | Word
Bindings = Mapping[str, Value]


def word(node: Syntax) -> Word:
    is_quoted = node.kind == "STRING"
    return Word(unquoted(node.text) if is_quoted else node.text, is_quoted, node)


class Namespace:
    """The constants and sets defined so far. Methods take `bindings`, the parameters of the definition being resolved.

    The `given` constants replace those of the file, and also hide the model's names.
    """

    def __init__(self, given: Bindings | None = None) -> None:
        self.given = given or {}
        self.constants: dict[str, Value] = dict(self.given)
        self.sets: dict[str, tuple[Word, ...]] = {}

    def value(self, node: Syntax, bindings: Bindings) -> Value:
        if node.kind == "WORD" and node.text in bindings:
            return bindings[node.text]
        return word(node) if node.kind in ("WORD", "STRING") else self.number(node, bindings)

    def settled(self, value: Value) -> Value:
        """The value of a word that names a constant, and any other value as it is."""
        return self.constants.get(value.text, value) if isinstance(value, Word) and not value.is_quoted else value

    def number(self, node: Syntax, bindings: Bindings) -> int | fmpq:
        match node.kind:
            case "sum" | "product":
                total = self.number(node.parts[0], bindings)
                for operator, operand in zip(node.parts[1::2], node.parts[2::2], strict=True):
                    total = apply(operator, total, self.number(operand, bindings))
                return total
            case "signed":
                magnitude = self.number(node.parts[-1], bindings)
                return magnitude if len(node.parts) % 2 else -magnitude
        value = self.settled(bindings.get(node.text, word(node)))
        if not isinstance(value, Word):
            return value
        if value.is_quoted or value.text[0] not in "0123456789.":
            if node.text in bindings or node.text in self.constants:
                raise InputError(f'"{node.text}" must be a number here, but it is "{value.text}"', node.place)
            hint = nearest(value.text, [*bindings, *self.constants])
            raise InputError(f'unknown constant "{value.text}"', node.place, hint)
        return self.literal(value.text, node)

    def literal(self, text: str, node: Syntax) -> int | fmpq:
        try:
            return _simplified(parse_number(text))
        except LtlcertError as error:
            error.place = node.place
            raise

    def integer(self, node: Syntax, bindings: Bindings) -> int:
        number = self.number(node, bindings)
        if not isinstance(number, int):
            hint = "// divides and rounds down" if "/" in node.text else None
            raise InputError(f"expected a whole number, not {short_text(number)}", node.place, hint)
        if abs(number) >= 10**100:
            raise LimitError("this is over the limit of 100 digits for a count", node.place)
        return number

    def members(self, node: Syntax, bindings: Bindings) -> tuple[Value, ...]:
        """The members of a set that is written out or named."""
        if node.kind == "names":
            return tuple(self.value(part, bindings) for part in node.parts)
        named = self.value(node, bindings)
        name = named.text if isinstance(named, Word) else short_text(named)
        if name not in self.sets:
            hint = nearest(name, self.sets) or 'define it above with "set", or list its members in { }'
            raise InputError(f'unknown set "{name}"', node.place, hint)
        return self.sets[name]

    def name(self, value: Value, names: Names, kind: str, node: Syntax) -> str:
        """The state or action that a value names, as the model spells it. The model's names hide the constants."""
        if isinstance(value, Word) and (value.text not in names or value.text in self.given):
            value = self.settled(value)
        text, origin = (value.text, value.origin or node) if isinstance(value, Word) else (short_text(value), node)
        index = names.find(text)
        return names[names.index(text, kind, origin.place) if index is None else index]


def apply(operator: Syntax, left: int | fmpq, right: int | fmpq) -> int | fmpq:
    match operator.kind:
        case "PLUS":
            result = left + right
        case "MINUS":
            result = left - right
        case "TIMES":
            result = left * right
        case _ if right == 0:
            raise InputError("division by zero", operator.place)
        case "DIVIDE":
            result = fmpq(left) / right
        case _:
            result = int((fmpq(left) / right).floor())
    if max(result.numerator.bit_length(), result.denominator.bit_length()) > MOST_DIGITS * 10 // 3:
        raise LimitError(f"this is over the limit of {MOST_DIGITS:,} digits for a number", operator.place)
    return _simplified(result)


def _simplified(number: int | fmpq) -> int | fmpq:
    return int(number.numerator) if number.denominator == 1 else number
