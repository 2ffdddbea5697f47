"""Path formulas as goals. One F, U or X on conditions is a goal that can end, and all else is an `ltl` goal.

`a U[2,5] b` asks for b at a position from 2 to 5, and for a at every position before that one, the first two included.
As in PRISM, G, W and R keep their bounds when they are written with U:

    G a = !F !a        a W b = !((a & !b) U (!a & !b))        a R b = !(!a U !b)
"""

from typing import cast

from ltlcert.base.options import MOST_NESTING, MOST_STEPS, MOST_TRIALS
from ltlcert.logic.goals import tree
from ltlcert.logic.goals.tree import Connective, Goal, Ltl, condition_now
from ltlcert.logic.properties.conditions import Conditions
from ltlcert.logic.properties.evaluation import whole_number
from ltlcert.logic.properties.terms import Apply, Temporal, Term, Uncovered, is_path

_CONNECTIVES: dict[str, Connective] = {"!": "!", "&": "&", "|": "|", "=>": "->", "<=>": "<->"}
_TRUE = tree.Step("Now", tree.TRUE)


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
