"""Numbers and names in a goal file: constants, parameters, sets and arithmetic."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TypeAlias

from flint import fmpq

from ltlcert.base.errors import InputError, LimitError, LtlcertError, nearest
from ltlcert.base.numbers import parse_number, short_text
from ltlcert.expressions.evaluation import Notes, constant_of
from ltlcert.expressions.printing import valuation_text
from ltlcert.expressions.reading import calculated
from ltlcert.expressions.syntax import Syntax
from ltlcert.expressions.tree import Constant, constant
from ltlcert.logic.goals.arithmetic import CALCULATIONS, calculation
from ltlcert.logic.goals.text import unquoted
from ltlcert.model.model import Model


@dataclass(frozen=True)
class Word:
    """A bare or quoted word. Its use decides whether it is a number, a constant, a state or an action."""

    text: str
    is_quoted: bool
    origin: Syntax | None = field(default=None, compare=False)

    @property
    def is_number(self) -> bool:
        """Whether it can only be a number where one is wanted. --set may give a calculation, such as (1+2)/3."""
        return not self.is_quoted and self.text[:1] in "0123456789.-("


@dataclass(frozen=True)
class StateValues(Word):
    """A state that is named by its variables, as in `{x = 1, y = 2}`."""

    values: tuple[tuple[str, int | bool], ...] = ()


Value: TypeAlias = int | fmpq | Word
Bindings = Mapping[str, Value]


def word(node: Syntax) -> Word:
    is_quoted = node.kind == "STRING"
    return Word(unquoted(node.text) if is_quoted else node.text, is_quoted, node)


class Namespace:
    """The constants and sets defined so far. Methods take `bindings`, the parameters of the definition being resolved.

    The `given` constants replace those of the file, and also hide the model's names. Once there is a model, a number
    may also be one of its `model_constants`.
    """

    def __init__(self, given: Bindings | None = None) -> None:
        self.given = given or {}
        self.constants: dict[str, Value] = dict(self.given)
        self.model_constants: Mapping[str, int | bool | fmpq] = {}
        self.sets: dict[str, tuple[Value, ...]] = {}
        self.notes = Notes(is_silent=True)

    def value(self, node: Syntax, bindings: Bindings) -> Value:
        if node.kind == "WORD" and node.text in bindings:
            return bindings[node.text]
        if node.kind == "state":
            return self._state(node, bindings)
        return word(node) if node.kind in ("WORD", "STRING") else self.number(node, bindings)

    def _state(self, node: Syntax, bindings: Bindings) -> StateValues:
        values: dict[str, int | bool] = {}
        for name, written in (setting.parts for setting in node.parts):
            if (variable := word(name).text) in values:
                raise InputError(f'"{variable}" is given twice', name.place)
            value = self.settled(self.value(written, bindings))
            truth = value.text.lower() if isinstance(value, Word) else None
            values[variable] = truth == "true" if truth in ("true", "false") else self.integer(written, bindings)
        return StateValues(f"{{{valuation_text(values)}}}", True, node, tuple(values.items()))

    def settled(self, value: Value) -> Value:
        """The value of a word that names a constant, and any other value as it is."""
        return self.constants.get(value.text, value) if isinstance(value, Word) and not value.is_quoted else value

    def number(self, node: Syntax, bindings: Bindings) -> int | fmpq:
        if node.kind in CALCULATIONS:
            return self._calculated(node, bindings)
        value = self.settled(bindings.get(node.text, word(node)))
        if not isinstance(value, Word):
            return value
        if not value.is_quoted and not isinstance(known := self.model_constants.get(value.text, False), bool):
            return _simplified(known)
        if not value.is_number:
            if node.text in bindings or node.text in self.constants:
                raise InputError(f'"{node.text}" must be a number here, but it is "{value.text}"', node.place)
            hint = nearest(value.text, [*bindings, *self.constants, *self.model_constants])
            raise InputError(f'unknown constant "{value.text}"', node.place, hint)
        return self.literal(value.text, node)

    def _calculated(self, node: Syntax, bindings: Bindings) -> int | fmpq:
        term = calculation(node, lambda part: constant(self.number(part, bindings)))
        try:
            value = (term if isinstance(term, Constant) else constant_of(term, self.notes)).value
        except LtlcertError as error:
            if not self.notes.division_by_zero:
                raise error.at(node.place) from None
        if self.notes.division_by_zero or isinstance(value, float):
            raise InputError("division by zero", node.place)
        return _simplified(value)

    def literal(self, text: str, node: Syntax) -> int | fmpq:
        try:
            return _simplified(parse_number(text))
        except LtlcertError as error:
            if (found := calculated(text)) and isinstance(found.value, int | fmpq) and found.type != "bool":
                return _simplified(found.value)
            raise error.at(node.place) from None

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

    def name(self, value: Value, model: Model, kind: str, node: Syntax) -> str:
        """The state or action that a value names, as the model spells it. The model's names hide the constants."""
        names = model.states if kind == "state" else model.actions
        if isinstance(value, Word) and (value.text not in names or value.text in self.given):
            value = self.settled(value)
        text, origin = (value.text, value.origin or node) if isinstance(value, Word) else (short_text(value), node)
        if isinstance(value, StateValues) and kind == "state":
            return names[model.state_index(dict(value.values), origin.place)]
        index = names.find(text)
        return names[names.index(text, kind, origin.place) if index is None else index]


def _simplified(number: int | fmpq) -> int | fmpq:
    return int(number.numerator) if number.denominator == 1 else number
