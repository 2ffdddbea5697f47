"""Turn a property's path formula into a goal, and its conditions on states into the conditions of that goal.

One F, U or X on conditions is a goal that can end, and all else is an `ltl` goal. `a U[2,5] b` asks for b at a position
from 2 to 5, and for a at every position before that one, the first two included. As in PRISM, G, W and R keep their
bounds when they are written with U:

    G a = !F !a        a W b = !((a & !b) U (!a & !b))        a R b = !(!a U !b)

Labels, Boolean variables and tests of one variable against a whole number keep their form, so that the goal can be read
on the model as anyone loads it. Any other test is evaluated here, and becomes a label that is named by its text.
"""

import dataclasses
from contextlib import suppress
from fractions import Fraction
from typing import cast

import numpy as np

from ltlcert.base.arrays import Array, Bools
from ltlcert.base.errors import warn
from ltlcert.base.numbers import shorten
from ltlcert.base.options import MOST_NESTING, MOST_STEPS, MOST_TRIALS
from ltlcert.formats.numbered import distinct
from ltlcert.logic.goals import tree
from ltlcert.logic.goals.conditions import RELATIONS
from ltlcert.logic.goals.tree import Connective, Goal, Ltl, condition_now
from ltlcert.logic.properties.evaluation import TermEvaluator, whole_number
from ltlcert.logic.properties.names import NameTable
from ltlcert.logic.properties.terms import Apply, LabelName, Name, Temporal, Term, Uncovered, is_path, term_text
from ltlcert.model.model import Model
from ltlcert.model.names import unused_name
from ltlcert.model.variables import valuation_text

# So many distinct valuations are evaluated once more, in fractions, to see whether rounding decides a test.
_MOST_RECHECKED = 10_000

_CONNECTIVES: dict[str, Connective] = {"!": "!", "&": "&", "|": "|", "=>": "->", "<=>": "<->"}
_TRUE = tree.Step("Now", tree.TRUE)


class Conditions:
    def __init__(self, model: Model, names: NameTable) -> None:
        self._model, self.names = model, names
        self._labels = dict(model.labels)

    def model(self) -> Model:
        """The model, with the labels that the conditions so far need."""
        return dataclasses.replace(self._model, labels=self._labels)

    def condition(self, term: Term) -> tree.Condition:
        match term:
            case Apply(operator="!", operands=(operand,)):
                return tree.Not(self.condition(operand))
            case Apply(operator="&" | "|" as operator, operands=operands):
                return (tree.And if operator == "&" else tree.Or)(tuple(map(self.condition, operands)))
            case Apply(operator="=>", operands=(premise, conclusion)):
                return tree.Or((tree.Not(self.condition(premise)), self.condition(conclusion)))
        evaluator = TermEvaluator(self.names)
        holds = evaluator.truth(term)
        if not evaluator.is_whole:
            self._warn_of_rounding(term, evaluator.columns, holds)
        if not evaluator.columns:
            return tree.TRUE if holds[0] else tree.FALSE
        return self._as_written(term) or self._label(term, np.broadcast_to(holds, self._model.state_count).copy())

    def _as_written(self, term: Term) -> tree.Condition | None:
        variables = self._model.variables
        match term:
            case Name(name=name) if name in variables:
                return tree.Compare(tree.Variable(name), "=", tree.Truth(True))
            case Apply(operator=relation, operands=(Name(name=name), other)) if (
                relation in RELATIONS and name in variables
            ):
                evaluator = TermEvaluator(self.names)
                value = evaluator.value(other)
                if not evaluator.columns and value.dtype != np.bool_ and abs(value[0]) < 2**53 and value[0] % 1 == 0:
                    return tree.Compare(tree.Variable(name), relation, tree.Number(Fraction(int(value[0]))))
        return None

    def _label(self, term: Term, holds: Bools) -> tree.Label:
        name = term.name if isinstance(term, LabelName) else shorten(term_text(term), 120)
        if name not in self._labels or not np.array_equal(self._labels[name], holds):
            name = unused_name(name, set(self._labels))
            self._labels[name] = holds
        return tree.Label(name)

    def _warn_of_rounding(self, term: Term, columns: list[Array], holds: Bools) -> None:
        states = distinct(np.column_stack(columns))[0][:_MOST_RECHECKED] if columns else np.zeros(1, np.int32)
        with suppress(ArithmeticError):
            exactly = TermEvaluator(self.names, is_exact=True, states=states).truth(term)
            differs = exactly != np.broadcast_to(holds, self._model.state_count)[states]
            if differs.any():
                state = self._model.states[states[differs.argmax()]]
                where = f" where {shorten(valuation_text(self._model.valuation(state)), 200)}" if columns else ""
                warn(
                    f"rounding decides this test{where}; it is evaluated in doubles, as by PRISM and Storm", term.place
                )


def goal_of(path: Term, conditions: Conditions) -> Goal:
    goal = _formula(path, conditions, is_outermost=True)
    if goal.nesting > MOST_NESTING:
        raise Uncovered(f"formulas nested over {MOST_NESTING} levels deep")
    return goal


def _formula(term: Term, conditions: Conditions, *, is_outermost: bool = False) -> Goal:
    if isinstance(term, Temporal):
        return _temporal(term, conditions, is_outermost)
    if isinstance(term, Apply) and term.operator in _CONNECTIVES and is_path(term):
        return Ltl(_CONNECTIVES[term.operator], tuple([_formula(part, conditions) for part in term.operands]), None)
    return tree.Step("Now", conditions.condition(term))


def _temporal(term: Temporal, conditions: Conditions, is_outermost: bool) -> Goal:
    operator, operands = term.operator, tuple([_formula(operand, conditions) for operand in term.operands])
    first, last = _window(term, conditions)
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


def _window(term: Temporal, conditions: Conditions) -> tuple[int, int | None]:
    """The first step at which the operator may be decided, and the last, or None if there is no deadline."""
    first, last = 0, None
    if term.earliest:
        first = whole_number(term.earliest.steps, conditions.names, "a step bound") + term.earliest.is_strict
    if term.latest:
        last = whole_number(term.latest.steps, conditions.names, "a step bound") - term.latest.is_strict
    if first > MOST_TRIALS or (last or 0) > MOST_STEPS:
        raise Uncovered(f"step bounds that start after {MOST_TRIALS:,} steps, or end after {MOST_STEPS:,}")
    return first, last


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
