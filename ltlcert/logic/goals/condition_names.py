"""Turn the syntax of a condition into its tree.

Only the model tells what a word is. In `[door, x > K, S = hall]`, `door` may be a label or a Boolean variable, `K` a
variable or a constant, and `S` is the state.
"""

from collections.abc import Callable, Sequence

import numpy as np

from ltlcert.base.errors import InputError, Place, nearest, warn
from ltlcert.base.numbers import short_text
from ltlcert.base.typography import normal
from ltlcert.expressions.operators import RELATIONS
from ltlcert.expressions.syntax import Syntax
from ltlcert.expressions.tree import (
    FALSE,
    TRUE,
    Apply,
    Constant,
    Fault,
    LabelName,
    Term,
    constant,
    label,
    subterms,
    variable,
)
from ltlcert.expressions.typed import apply
from ltlcert.logic.goals import tree
from ltlcert.logic.goals.arithmetic import applied, calculation, plain
from ltlcert.logic.goals.scope import Bindings, Namespace, Value, Word, word
from ltlcert.logic.goals.text import quote, quoted
from ltlcert.logic.goals.tree import Condition
from ltlcert.model.guide import Unreached
from ltlcert.model.model import Model

RELATION_SYMBOLS = {"at_least": ">=", "above": ">", "at_most": "<=", "below": "<", "equal": "="}

_SUBJECTS = {"s": "state", "a": "action"}
_NAMES = ("WORD", "STRING")
_MOST_EXPANDED = 100_000


class ConditionReader:
    """`is_printed` says that the text comes from `goal_text`, in which a bare S or A is never a variable."""

    def __init__(self, model: Model, scope: Namespace, *, is_printed: bool = False) -> None:
        self._model = model
        self._scope = scope
        self._is_printed = is_printed
        self._variables = {
            normal(name): variable(name, "bool" if values.dtype == np.bool_ else "int")
            for name, values in model.variables.items()
        }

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
            case "conditional" if (term := self._quantity(node, bindings)).type == "bool":
                return _condition_of(term)
        is_name = " " not in node.text
        hint = "a name with such characters goes in double quotes" if is_name else f"compare it, as in {node.text} > 0"
        raise InputError("this is a number, and no condition", node.place, hint)

    def knows(self, name: str) -> bool:
        """Whether the model has a label, a variable, a constant or a formula of this name."""
        model = self._model
        return model.find_label(name) is not None or any(
            name in known for known in (self._variables, model.constants, model.formulas)
        )

    def label_names(self) -> list[str]:
        return list(self._model.labels)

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
        elif operand.kind == "state":
            values = (scope.value(operand, bindings),)
        else:
            hint = "a name with such characters goes in double quotes"
            raise InputError(
                f"expected the name of {'a state' if kind == 'state' else 'an action'}", operand.place, hint
            )
        names = self._names(kind, values, operand)
        test = tree.StateIn(names) if kind == "state" else tree.ActionIn(names)
        return tree.Not(test) if "not" in relation.kind else test

    def _names(self, kind: str, values: Sequence[Value], node: Syntax) -> tuple[str, ...]:
        if kind == "action" and not self._is_printed:
            return self._actions(values, node)
        return tuple([name for value in values for name in self._name(value, kind, node)])

    def _name(self, value: Value, kind: str, node: Syntax) -> list[str]:
        """The state or action that the value names, or none if a guided model lacks it."""
        try:
            return [self._scope.name(value, self._model, kind, node)]
        except Unreached as error:
            if error.hint:
                warn(error.with_hint, error.place)
            return []

    def _actions(self, values: Sequence[Value], node: Syntax) -> tuple[str, ...]:
        """The choices that stand for these actions of the model's source."""
        model = self._model
        for value in (*values, *map(self._scope.settled, values)):
            if isinstance(value, Word) and value.text in model.mixed_actions:
                message = f'in some states this chain draws among "{value.text}" and other commands, so A cannot tell'
                raise InputError(message, node.place, "let the command set a variable, and test that")
        names: list[str] = []
        for value in values:
            is_split = isinstance(value, Word) and value.text in model.split_actions
            names += [value.text] if isinstance(value, Word) and is_split else self._name(value, "action", node)
        split = (choice for name in names for choice in model.split_actions.get(name, ()))
        return (*(name for name in names if name in model.actions), *split)

    def _label(self, node: Syntax, bindings: Bindings) -> Condition:
        """The condition that a lone word stands for. A label comes before a Boolean variable of the same name."""
        self._refuse_if_ambiguous(node)
        model, value = self._model, self._scope.value(node, bindings)
        name = value.text if isinstance(value, Word) else short_text(value)
        label, term = model.find_label(name), self._variables.get(name)
        if label is not None:
            differs = term and term.type == "bool" and not np.array_equal(model.labels[label], model.column(term))
            if differs and not self._is_printed:
                warn(f'"{name}" is taken as the label; for the variable, write {quote(name)} = true', node.place)
            return tree.Label(label)
        if meaning := term or self._formula(name, node):
            if meaning.type != "bool":
                message = f'the {"variable" if term else "formula"} "{name}" is a number'
                raise InputError(message, node.place, f"compare it, as in {node.text} > 0")
            return _condition_of(meaning)
        if isinstance(truth := model.constants.get(name), bool):
            return tree.TRUE if truth else tree.FALSE
        if name in model.states or name in model.actions:
            hint = f"did you mean {'S' if name in model.states else 'A'} = {quote(name)}?"
        elif name in self._scope.sets:
            hint = f"did you mean S in {name}?"
        elif node.text.lower() in _SUBJECTS:
            hint = f"test the {_SUBJECTS[name.lower()]}, as in {name.upper()} = NAME"
        else:
            hint = nearest(name, [*model.labels, *model.variables, *model.formulas]) or "the model has no such label"
        raise InputError(f'unknown label "{name}"', node.place, hint)

    def _comparison(self, subject: Syntax, relation: Syntax, bindings: Bindings) -> Condition:
        left, operand = self._quantity(subject, bindings), relation.parts[-1]
        if relation.kind in ("is_in", "is_not_in"):
            members = (self._named(member, operand) for member in self._scope.members(operand, bindings))
            test = tree.Or(tuple([self._compared(left, "=", member, relation) for member in members]))
            return tree.Not(test) if relation.kind == "is_not_in" else test
        symbol = {"is": "=", "is_not": "!="}.get(relation.kind) or RELATION_SYMBOLS[relation.parts[0].kind]
        return self._compared(left, symbol, self._quantity(operand, bindings), relation)

    def _compared(self, left: Term, symbol: str, right: Term, node: Syntax) -> tree.Compare:
        if (left.type == "bool") != (right.type == "bool"):
            raise InputError("this compares a Boolean with a number", node.place, "a Boolean is true or false")
        if left.type == "bool" and symbol not in ("=", "!="):
            raise InputError('Booleans are compared with "=" and "!=" only', node.place)
        return tree.Compare(left, symbol, right)

    def _quantity(self, node: Syntax, bindings: Bindings) -> Term:
        match node.kind:
            case "quantity" | "applied":
                return calculation(node, lambda part: self._number(part, bindings))
            case "conditional":
                *cases, otherwise = node.parts
                operands = [
                    self._quantity(part, bindings) if at % 2 else _term_of(self.condition(part, bindings), part)
                    for at, part in enumerate(cases)
                ]
                term = applied("?", [*operands, self._quantity(otherwise, bindings)], node)
            case "TRUE" | "FALSE":
                return TRUE if node.kind == "TRUE" else FALSE
            case "DECIMAL":
                return constant(self._scope.number(node, {}))
            case "WORD" | "STRING":
                self._refuse_if_ambiguous(node)
                if node.kind == "WORD" and node.text in self._variables and node.text in bindings:
                    raise _two_meanings(node.text, "parameter", node)
                return self._named(self._scope.value(node, bindings), node)
            case "state":
                raise InputError("this is a state, and only S can equal one", node.place)
            case _:
                term = _term_of(self.condition(node, bindings), node)
        if isinstance(term, LabelName):
            raise InputError("expected a variable or a number, but this is a label", node.place)
        return term

    def _number(self, node: Syntax, bindings: Bindings) -> Term:
        if (term := self._quantity(node, bindings)).type == "bool":
            what = "a Boolean" if node.kind in (*_NAMES, "TRUE", "FALSE") else "a condition"
            raise InputError(f"expected a number, but this is {what}", node.place)
        return term

    def _formula(self, name: str, node: Syntax) -> Term | None:
        """What a formula of the model stands for. A goal has that in its place, so that its text needs no source."""
        term = self._model.formulas.get(name)
        if term and (term.size > _MOST_EXPANDED or any(isinstance(part, Fault) for part in subterms(term))):
            hint = "give the model a label for the condition"
            raise InputError(
                f'"{name}" cannot be written out in a goal: it is too long, or indexes an array', node.place, hint
            )
        return term and plain(term)

    def _named(self, value: Value, node: Syntax) -> Term:
        if isinstance(value, Word) and not value.is_quoted and value.text in self._scope.constants:
            if value.text in self._variables:
                raise _two_meanings(value.text, "constant", node)
            value = self._scope.settled(value)
        if not isinstance(value, Word):
            return constant(value)
        name, place = value.text, (value.origin or node).place
        if value.is_number:
            return constant(self._scope.literal(name, node))
        if name in self._variables:
            return self._variables[name]
        if name.lower() in ("true", "false") and not value.is_quoted:
            return constant(name.lower() == "true")
        if name in self._model.constants:
            return plain(constant(self._model.constants[name]))
        return self._formula(name, node) or self._unknown_variable(name, place)

    def _unknown_variable(self, name: str, place: Place) -> Term:
        if name.lower() in _SUBJECTS:
            hint = f'the {_SUBJECTS[name.lower()]} stands alone before "=", "!=" or "in"'
        elif self._model.find_label(name) is not None:
            hint = f"it is a label, which is a condition by itself: [{quote(name)}]"
        elif self._variables:
            hint = (
                nearest(name, [*self._variables, *self._scope.constants, *self._model.constants, *self._model.formulas])
                or ""
            )
        else:
            hint = "the model has no variables; S is the state and A the action"
        raise InputError(f'unknown variable "{name}"', place, hint or None)


def _two_meanings(name: str, other: str, node: Syntax) -> InputError:
    return InputError(f'"{name}" is both a variable of the model and a {other}', node.place, f"rename the {other}")


def _condition_of(term: Term) -> Condition:
    match term:
        case Constant():
            return tree.TRUE if term is TRUE else tree.FALSE
        case LabelName(name=name):
            return tree.Label(name)
        case Apply(operator="!", operands=(operand,)):
            return tree.Not(_condition_of(operand))
        case Apply(operator="&" | "|" as operator, operands=operands):
            return (tree.And if operator == "&" else tree.Or)(tuple([_condition_of(part) for part in operands]))
        case Apply(operator=relation, operands=(left, right)) if relation in RELATIONS:
            return tree.Compare(plain(left), relation, plain(right))
    return tree.Compare(term, "=", TRUE)


def _term_of(condition: Condition, node: Syntax) -> Term:
    def refuse(_: Condition) -> Term:
        raise InputError("S and A cannot be tested inside a calculation", node.place)

    return term_of(condition, refuse)


def term_of(condition: Condition, membership: Callable[[tree.StateIn | tree.ActionIn], Term]) -> Term:
    """The condition as a typed term. `membership` gives the term that stands for a test of S or A."""
    match condition:
        case tree.Label(name):
            return label(name)
        case tree.Compare(left, relation, right):
            return left if relation == "=" and right is TRUE else apply(relation, left, right)
        case tree.Not(operand):
            return apply("!", term_of(operand, membership))
        case tree.And(operands) | tree.Or(operands):
            parts = [term_of(part, membership) for part in operands]
            return apply("&" if isinstance(condition, tree.And) else "|", *parts)
    return membership(condition)
