"""Turn the syntax of a condition into its tree.

Only the model tells what a word is. In `[door, x > K, S = hall]`, `door` may be a label or a Boolean variable, `K` a
variable or a constant, and `S` is the state.
"""

from fractions import Fraction

import numpy as np

from ltlcert.base.errors import InputError, nearest, warn
from ltlcert.base.numbers import exact, fraction, short_text
from ltlcert.base.typography import normal
from ltlcert.logic.goals import tree
from ltlcert.logic.goals.scope import Bindings, Namespace, Value, Word, apply, word
from ltlcert.logic.goals.text import quote, quoted
from ltlcert.logic.goals.tree import Condition, Quantity
from ltlcert.logic.syntax import Syntax
from ltlcert.model.model import Model

RELATION_SYMBOLS = {"at_least": ">=", "above": ">", "at_most": "<=", "below": "<", "equal": "="}

_SUBJECTS = {"s": "state", "a": "action"}
_OPERATORS = {"PLUS": "+", "MINUS": "-", "TIMES": "*", "FLOOR_DIVIDE": "//", "DIVIDE": "/"}
_NAMES = ("WORD", "STRING")


class ConditionReader:
    """`is_printed` says that the text comes from `goal_text`, in which a bare S or A is never a variable."""

    def __init__(self, model: Model, scope: Namespace, *, is_printed: bool = False) -> None:
        self._model = model
        self._scope = scope
        self._is_printed = is_printed
        self._variables = {normal(name): name for name in model.variables}

    def condition(self, node: Syntax, bindings: Bindings) -> Condition:
        match node.kind:
            case "any" | "all":
                operands = tuple([self.condition(part, bindings) for part in node.parts])
                return tree.Or(operands) if node.kind == "any" else tree.And(operands)
            case "literal":
                operand = self.condition(node.parts[-1], bindings)
                return operand if len(node.parts) % 2 else tree.Not(operand)
            case "TRUE" | "FALSE":
                return tree.TRUE if node.kind == "TRUE" else tree.FALSE
            case "WORD" | "STRING":
                return self._label(node, bindings)
            case "test":
                subject, relation = node.parts
                if kind := self._subject_kind(subject):
                    return self._membership(kind, relation, bindings)
                return self._comparison(subject, relation, bindings)
        is_name = " " not in node.text
        hint = "a name with such characters goes in double quotes" if is_name else f"compare it, as in {node.text} > 0"
        raise InputError("this is a number, and no condition", node.place, hint)

    def knows(self, name: str) -> bool:
        """Whether the model has a label, a variable or a constant of this name."""
        return self._model.find_label(name) is not None or name in self._variables or name in self._model.constants

    def _subject_kind(self, node: Syntax) -> str | None:
        """Returns "state" if the node is the word S, "action" if it is A, and else None."""
        if node.kind != "WORD" or node.text.lower() not in _SUBJECTS:
            return None
        self._refuse_if_ambiguous(node)
        return None if node.text.islower() and node.text in self._variables else _SUBJECTS[node.text.lower()]

    def _refuse_if_ambiguous(self, node: Syntax) -> None:
        name = node.text
        if name in ("S", "A") and name in self._variables and not self._is_printed:
            kind = _SUBJECTS[name.lower()]
            other = "" if name.lower() in self._variables else f", or {name.lower()} for the {kind}"
            hint = f"write {quoted(name)} for the variable{other}"
            raise InputError(f"{name} is the {kind}, but the model also has a variable {name}", node.place, hint)

    def _membership(self, kind: str, relation: Syntax, bindings: Bindings) -> Condition:
        operand, scope = relation.parts[-1], self._scope
        if relation.kind == "order":
            hint = nearest("s" if kind == "state" else "a", self._variables) if self._variables else None
            raise InputError(f'the {kind} has a name, which only "=", "!=" and "in" can test', relation.place, hint)
        if relation.kind in ("is_in", "is_not_in"):
            values = scope.members(operand, bindings)
        elif operand.kind in (*_NAMES, "TRUE", "FALSE"):
            values = (bindings.get(operand.text, word(operand)),)
        else:
            hint = "a name with such characters goes in double quotes"
            raise InputError(
                f"expected the name of {'a state' if kind == 'state' else 'an action'}", operand.place, hint
            )
        known = self._model.states if kind == "state" else self._model.actions
        names = tuple([scope.name(value, known, kind, operand) for value in values])
        if kind == "action" and not self._is_printed:
            names += tuple([choice for name in names for choice in self._model.split_actions.get(name, ())])
        test = tree.StateIn(names) if kind == "state" else tree.ActionIn(names)
        return tree.Not(test) if "not" in relation.kind else test

    def _label(self, node: Syntax, bindings: Bindings) -> Condition:
        """The condition that a lone word stands for. A label comes before a Boolean variable of the same name."""
        self._refuse_if_ambiguous(node)
        model, value = self._model, self._scope.value(node, bindings)
        name = value.text if isinstance(value, Word) else short_text(value)
        label, variable = model.find_label(name), self._variables.get(name)
        is_boolean = variable is not None and model.variables[variable].dtype == np.bool_
        if label is not None:
            differs = variable and is_boolean and not np.array_equal(model.labels[label], model.variables[variable])
            if differs and not self._is_printed:
                warn(f'"{name}" is taken as the label; for the variable, write {quote(name)} = true', node.place)
            return tree.Label(label)
        if variable is not None:
            if not is_boolean:
                raise InputError(f'the variable "{name}" is a number', node.place, f"compare it, as in {node.text} > 0")
            return tree.Compare(tree.Variable(variable), "=", tree.Truth(True))
        if isinstance(constant := model.constants.get(name), bool):
            return tree.TRUE if constant else tree.FALSE
        if name in model.states or name in model.actions:
            hint = f"did you mean {'S' if name in model.states else 'A'} = {quote(name)}?"
        elif name in self._scope.sets:
            hint = f"did you mean S in {name}?"
        elif node.text.lower() in _SUBJECTS:
            hint = f"test the {_SUBJECTS[name.lower()]}, as in {name.upper()} = NAME"
        else:
            hint = nearest(name, [*model.labels, *model.variables]) or "the model has no such label"
        raise InputError(f'unknown label "{name}"', node.place, hint)

    def _comparison(self, subject: Syntax, relation: Syntax, bindings: Bindings) -> Condition:
        left, operand = self._quantity(subject, bindings), relation.parts[-1]
        if relation.kind in ("is_in", "is_not_in"):
            members = (self._named(member, operand) for member in self._scope.members(operand, bindings))
            test = tree.Or(tuple([self._compared(left, "=", member, relation) for member in members]))
            return tree.Not(test) if relation.kind == "is_not_in" else test
        symbol = {"is": "=", "is_not": "!="}.get(relation.kind) or RELATION_SYMBOLS[relation.parts[0].kind]
        return self._compared(left, symbol, self._quantity(operand, bindings), relation)

    def _compared(self, left: Quantity, symbol: str, right: Quantity, node: Syntax) -> tree.Compare:
        if self._is_boolean(left) != self._is_boolean(right):
            raise InputError("this compares a Boolean with a number", node.place, "a Boolean is true or false")
        if self._is_boolean(left) and symbol not in ("=", "!="):
            raise InputError('Booleans are compared with "=" and "!=" only', node.place)
        return tree.Compare(left, symbol, right)

    def _is_boolean(self, quantity: Quantity) -> bool:
        if isinstance(quantity, tree.Variable):
            return bool(self._model.variables[quantity.name].dtype == np.bool_)
        return isinstance(quantity, tree.Truth)

    def _quantity(self, node: Syntax, bindings: Bindings) -> Quantity:
        match node.kind:
            case "quantity" | "term":
                operands = tuple([self._number(part, bindings) for part in node.parts[::2]])
                return _folded(operands, node.parts[1::2])
            case "factor":
                magnitude = self._number(node.parts[-1], bindings)
                return (
                    magnitude if len(node.parts) % 2 else _folded((tree.Number(Fraction(0)), magnitude), node.parts[:1])
                )
            case "TRUE" | "FALSE":
                return tree.Truth(node.kind == "TRUE")
            case "DECIMAL":
                return tree.Number(fraction(self._scope.number(node, {})))
            case "WORD" | "STRING":
                self._refuse_if_ambiguous(node)
                if node.kind == "WORD" and node.text in self._variables and node.text in bindings:
                    raise _two_meanings(node.text, "parameter", node)
                return self._named(self._scope.value(node, bindings), node)
        raise InputError("expected a variable or a number, but this is a condition", node.place)

    def _number(self, node: Syntax, bindings: Bindings) -> Quantity:
        quantity = self._quantity(node, bindings)
        if self._is_boolean(quantity):
            raise InputError("expected a number, but this is a Boolean", node.place)
        return quantity

    def _named(self, value: Value, node: Syntax) -> Quantity:
        if isinstance(value, Word) and not value.is_quoted and value.text in self._scope.constants:
            if value.text in self._variables:
                raise _two_meanings(value.text, "constant", node)
            value = self._scope.settled(value)
        if not isinstance(value, Word):
            return tree.Number(fraction(value))
        name, place = value.text, (value.origin or node).place
        if not value.is_quoted and name[:1] in "0123456789.":
            return tree.Number(fraction(self._scope.literal(name, node)))
        if name in self._variables:
            return tree.Variable(self._variables[name])
        if name.lower() in ("true", "false") and not value.is_quoted:
            return tree.Truth(name.lower() == "true")
        if (constant := self._model.constants.get(name)) is not None:
            return tree.Truth(constant) if isinstance(constant, bool) else tree.Number(fraction(constant))
        if name.lower() in _SUBJECTS:
            hint = f'the {_SUBJECTS[name.lower()]} stands alone before "=", "!=" or "in"'
        elif self._model.find_label(name) is not None:
            hint = f"it is a label, which is a condition by itself: [{quote(name)}]"
        elif self._variables:
            hint = nearest(name, [*self._variables, *self._scope.constants, *self._model.constants]) or ""
        else:
            hint = "the model has no variables; S is the state and A the action"
        raise InputError(f'unknown variable "{name}"', place, hint or None)


def _two_meanings(name: str, other: str, node: Syntax) -> InputError:
    return InputError(f'"{name}" is both a variable of the model and a {other}', node.place, f"rename the {other}")


def _folded(operands: tuple[Quantity, ...], operators: tuple[Syntax, ...]) -> Quantity:
    """The calculation, or its result if no variable takes part, so that the printed condition reads back the same."""
    numbers = [exact(operand.value) for operand in operands if isinstance(operand, tree.Number)]
    if len(numbers) < len(operands):
        return tree.Calculation(operands, tuple([_OPERATORS[operator.kind] for operator in operators]))
    total = numbers[0]
    for operator, number in zip(operators, numbers[1:], strict=True):
        total = exact(apply(operator, total, number))
    return tree.Number(fraction(total))
