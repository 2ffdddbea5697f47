"""Turn a property's path formula into a goal, and its conditions on states into the conditions of that goal.

One F, U or X on conditions is a goal that can end, and all else is an `ltl` goal. `a U[2,5] b` asks for b at a position
from 2 to 5, and for a at every position before that one, the first two included. As in PRISM, G, W and R keep their
bounds when they are written with U:

    G a = !F !a        a W b = !((a & !b) U (!a & !b))        a R b = !(!a U !b)

Labels, Boolean variables and tests of one variable against a whole number keep their form, so that the goal can be read
on the model as anyone loads it. Any other test is evaluated here, and becomes a label that is named by its text.
"""

import dataclasses
from collections.abc import Callable
from contextlib import suppress
from typing import cast

import numpy as np

from ltlcert.base.arrays import Bools, marked
from ltlcert.base.errors import InputError
from ltlcert.base.options import MOST_NESTING
from ltlcert.expressions.columns import holds_in
from ltlcert.expressions.operators import RELATIONS
from ltlcert.expressions.printing import brief_text
from ltlcert.expressions.tree import TRUE, Apply, Constant, LabelName, Name, Term, names_in
from ltlcert.logic.goals import tree
from ltlcert.logic.goals.tree import Connective, Goal, Ltl, condition_now
from ltlcert.logic.properties.scope import PropertyScope
from ltlcert.logic.properties.terms import CONNECTIVES, Temporal, Uncovered, is_path
from ltlcert.model.model import Model
from ltlcert.model.names import INITIAL, unused_name

_TRUE = tree.Step("Now", tree.TRUE)


class Labels:
    """The labels that the conditions of a file's properties become. One name always means the same states."""

    def __init__(self, model: Model) -> None:
        self._labels = dict(model.labels)
        self._renamed: dict[tuple[str, bytes], str] = {}
        starts = marked(model.state_count, model.initial_states)
        self.columns = dataclasses.replace(model, labels={**model.labels, INITIAL: starts}).column
        self.base = self._model = model

    def model(self) -> Model:
        """The model, with the labels so far."""
        if len(self._model.labels) < len(self._labels):
            self._model = dataclasses.replace(self.base, labels=dict(self._labels))
        return self._model

    def added(self) -> tuple[tuple[str, bytes], ...]:
        """The labels that the model did not have, each with its states."""
        new = (name for name in self._labels if name not in self.base.labels)
        return tuple([(name, np.packbits(self._labels[name]).tobytes()) for name in new])

    def label(self, term: Term, holds: Bools) -> tree.Label:
        name = term.name if isinstance(term, LabelName) else brief_text(term)
        if not np.array_equal(self._labels.setdefault(name, holds), holds):
            # In a sweep, one text stands for many sets of states, and each of those may come many times.
            if (key := (name, np.packbits(holds).tobytes())) not in self._renamed:
                self._renamed[key] = unused_name(name, set(self._labels))
            self._labels.setdefault(name := self._renamed[key], holds)
        return tree.Label(name)


class Conditions:
    """The conditions of one property. `decide` gives the states in which a typed term with operators holds."""

    def __init__(self, labels: Labels, scope: PropertyScope, decide: Callable[[Term], Bools] | None = None) -> None:
        self.labels, self.scope, self._decide = labels, scope, decide

    def condition(self, term: Term) -> tree.Condition:
        typed = self.scope.typed(term, "bool")
        if self._decide and self.scope.has_operators(typed):
            return self.labels.label(term, self._decide(typed))
        # An operand may have no value in states where the one before it decides. Then the term stays in one piece.
        with suppress(InputError):
            match term:
                case Apply(operator="!", operands=(operand,)):
                    return tree.Not(self.condition(operand))
                case Apply(operator="&" | "|" as operator, operands=operands):
                    return (tree.And if operator == "&" else tree.Or)(tuple(map(self.condition, operands)))
                case Apply(operator="=>", operands=(premise, conclusion)):
                    return tree.Or((tree.Not(self.condition(premise)), self.condition(conclusion)))
        if not isinstance(term, LabelName) and (comparison := _comparison(typed)):
            return comparison
        if not names_in(typed):
            return tree.TRUE if self._holds(term, typed)[0] else tree.FALSE
        return self.labels.label(term, self._holds(term, typed))

    def label(self, term: Term) -> tree.Label:
        """The condition as one label."""
        typed = self.scope.typed(term, "bool")
        return self.labels.label(term, self._decide(typed) if self._decide else self._holds(term, typed))

    def _holds(self, term: Term, typed: Term) -> Bools:
        return holds_in(typed, self.labels.columns, self.labels.base.state_count, self.scope.notes, term.place)


def _comparison(typed: Term) -> tree.Compare | None:
    match typed:
        case Name():
            return tree.Compare(typed, "=", TRUE)
        case Apply(operator=relation, operands=(Name() as name, Constant(type="int") as value)) if (
            relation in RELATIONS
        ):
            return tree.Compare(name, relation, value)
    return None


def goal_of(path: Term, conditions: Conditions) -> Goal:
    goal = _formula(path, conditions, is_outermost=True)
    if goal.nesting > MOST_NESTING:
        raise Uncovered(f"formulas nested over {MOST_NESTING} levels deep")
    return goal


def _formula(term: Term, conditions: Conditions, *, is_outermost: bool = False) -> Goal:
    if isinstance(term, Temporal):
        return _temporal(term, conditions, is_outermost)
    if isinstance(term, Apply) and term.operator in CONNECTIVES and is_path(term):
        return Ltl(CONNECTIVES[term.operator], tuple([_formula(part, conditions) for part in term.operands]), None)
    return tree.Step("Now", conditions.condition(term))


def _temporal(term: Temporal, conditions: Conditions, is_outermost: bool) -> Goal:
    operator, operands = term.operator, tuple([_formula(operand, conditions) for operand in term.operands])
    first, last = conditions.scope.window(term)
    left, right = operands[0] if operands[1:] else _TRUE, operands[-1]
    if operator in "FU" and (is_outermost or first or (last or 0) < 0):
        return _until(left, right, first, last)
    if operator == "X" and is_outermost and (next_one := condition_now(right)):
        return tree.Step("Next", next_one)
    if not first and (last is None or (operator in "FGU" and last >= 0)):
        return Ltl(cast(Connective, operator), operands, last)
    if operator == "W":
        left, right = _both(left, _not(right)), _both(_not(left), _not(right))
    else:
        left, right = _not(left) if operator == "R" else left, _not(right)
    return _not(_until(left, right, first, last) if first or (last or 0) < 0 else Ltl("U", (left, right), last))


def _until(left: Goal, right: Goal, first: int, last: int | None) -> Goal:
    if last is not None and last < first:
        return tree.Step("Now", tree.FALSE)
    length, stay, target = None if last is None else last - first, condition_now(left), condition_now(right)
    if stay and target:
        goal: Goal = tree.Step("Eventually", target)
        step: Goal = tree.Step("Next", tree.TRUE)
        if left is not _TRUE:
            goal, step = tree.Avoiding(goal, tree.Not(tree.Or((stay, target)))), tree.Sequence((left, step))
        goal = goal if length is None else tree.Within(goal, length)
        return tree.Sequence((tree.Repeat(first, step), goal)) if first else goal
    if first > MOST_NESTING:
        raise Uncovered(f"a step bound that starts after {MOST_NESTING} steps, on temporal operands")
    goal = Ltl("F", (right,), length) if left is _TRUE else Ltl("U", (left, right), length)
    for _ in range(first):
        goal = Ltl("X", (goal,), None)
    return Ltl("&", (Ltl("G", (left,), first - 1), goal), None) if first and left is not _TRUE else goal


def _not(goal: Goal) -> Goal:
    condition = condition_now(goal)
    return tree.Step("Now", tree.Not(condition)) if condition else Ltl("!", (goal,), None)


def _both(left: Goal, right: Goal) -> Goal:
    one, other = condition_now(left), condition_now(right)
    return tree.Step("Now", tree.And((one, other))) if one and other else Ltl("&", (left, right), None)
