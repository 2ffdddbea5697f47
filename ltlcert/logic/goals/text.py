"""Goals as self-contained text that reads back as the same goal."""

import re
from collections.abc import Collection
from typing import assert_never

from ltlcert.base.errors import LimitError
from ltlcert.expressions.printing import Dialect, term_text
from ltlcert.expressions.tree import LabelName, Name, Term
from ltlcert.logic.goals import tree
from ltlcert.logic.goals.tree import Condition, Goal

_MOST_STEPS = 1_000_000
_MOST_SHOWN_STEPS = 1_000
_KEYWORDS = frozenset({"not", "true", "false"})
_RESERVED_LABELS = _KEYWORDS | {"s", "a"}
_PLAIN = re.compile(r"\w+")
_NEEDS_ESCAPE = r'["\\\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]'
_STRING_OR_SUBJECT = r'"(?:\\.|[^"\\])*"|\b[SA](?= (?:=|!=|in|not in) )'
_ESCAPE = r'\\(["\\]|u[0-9a-fA-F]{4})'


def quote(name: str) -> str:
    """A state or action name as a goal file spells it."""
    return name if _PLAIN.fullmatch(name) else quoted(name)


def quoted(name: str) -> str:
    return '"' + re.sub(_NEEDS_ESCAPE, lambda m: "\\" + (m[0] if m[0] in '"\\' else f"u{ord(m[0]):04x}"), name) + '"'


def unquoted(text: str) -> str:
    return re.sub(_ESCAPE, lambda m: m[1] if len(m[1]) == 1 else chr(int(m[1][1:], 16)), text[1:-1])


def goal_text(goal: Goal) -> str:
    if goal.written_steps > _MOST_STEPS:
        raise LimitError(f"written out, this goal is over the limit of {_MOST_STEPS:,} steps")
    match goal:
        case tree.Step(operator, condition):
            return f"{'' if operator == 'Now' else operator + ' '}[{condition_text(condition)}]"
        case tree.Sequence(parts):
            return f"<{', '.join(map(goal_text, parts))}>"
        case tree.Choice(options):
            return " | ".join(map(_tight_text, options))
        case tree.Repeat(times, body):
            return f"repeat {times} ({goal_text(body)})"
        case tree.Count(kind, hits, trials, hit, miss):
            return f"{kind} {hits} of {trials} ({goal_text(hit)} else {goal_text(miss)})"
        case tree.Within(body, steps):
            return f"{_tight_text(body)} within {steps}"
        case tree.Avoiding(body, condition):
            return f"{_tight_text(body)} avoiding [{condition_text(condition)}]"
        case tree.AllOf(parts):
            return f"all of ({', '.join(map(goal_text, parts))})"
        case tree.Ltl():
            return f"ltl {{ {_operand_text(goal)} }}"
    assert_never(goal)


def formula_text(goal: Goal) -> str | None:
    """The text that shows how an `ltl` goal was grouped, or None for a very long formula or any other goal."""
    return goal_text(goal) if isinstance(goal, tree.Ltl) and goal.written_steps <= _MOST_SHOWN_STEPS else None


def _tight_text(goal: Goal) -> str:
    return f"({goal_text(goal)})" if isinstance(goal, tree.Choice) else goal_text(goal)


def _operand_text(formula: Goal, *, is_operand: bool = False) -> str:
    """A formula with brackets around every compound operand, except between two unary operators."""
    if not isinstance(formula, tree.Ltl):
        return goal_text(formula) if tree.condition_now(formula) else f"{{{goal_text(formula)}}}"
    operator = formula.operator + ("" if formula.bound is None else f"<={formula.bound}")
    first, *others = formula.operands
    if others:
        text = f" {operator} ".join(_operand_text(operand, is_operand=True) for operand in formula.operands)
    elif operator == "&":
        return _operand_text(first, is_operand=is_operand)
    elif operator == "!":
        return f"!{_operand_text(first, is_operand=True)}"
    else:
        text = f"{operator} {_operand_text(first, is_operand=len(first.children) > 1)}"
    return f"({text})" if is_operand else text


def for_goal_file(text: str, variables: Collection[str]) -> str:
    """A printed goal as a user must write it, with s and a where the model has the variables S and A."""
    return re.sub(_STRING_OR_SUBJECT, lambda m: m[0].lower() if m[0] in {"S", "A"} & {*variables} else m[0], text)


def condition_text(condition: Condition) -> str:
    match condition:
        case tree.StateIn() | tree.ActionIn():
            return _test_text(condition, "=", "in")
        case tree.Not(tree.StateIn() | tree.ActionIn() as test):
            return _test_text(test, "!=", "not in")
        case tree.Label(name):
            return quoted(name) if name.casefold() in _RESERVED_LABELS else quote(name)
        case tree.Compare(left, relation, right):
            return f"{_side_text(left)} {relation} {_side_text(right)}"
        case tree.Not(operand):
            return f"not {_grouped(operand, (tree.And, tree.Or, tree.Not, tree.Compare))}"
        case tree.And(operands):
            return ", ".join(_grouped(operand, (tree.And, tree.Or)) for operand in operands) or "true"
        case tree.Or(operands):
            return " or ".join(_grouped(operand, (tree.Or,)) for operand in operands) or "false"
    assert_never(condition)


def _side_text(side: Term) -> str:
    if side.size > _MOST_STEPS:
        raise LimitError(f"written out, this condition is over the limit of {_MOST_STEPS:,} terms")
    # A side that is itself a condition needs brackets.
    return _variable_text(side.name) if isinstance(side, Name) else term_text(side, 2, _GOALS)


def _variable_text(name: str) -> str:
    is_plain = not name[:1].isdigit() and name not in ("S", "A") and name.casefold() not in _KEYWORDS
    return quote(name) if is_plain else quoted(name)


def _name_text(name: Name | LabelName) -> str:
    if isinstance(name, LabelName):
        return condition_text(tree.Label(name.name))
    # Alone, a Boolean variable would read back as a label of the same name.
    return f"({_variable_text(name.name)} = true)" if name.type == "bool" else _variable_text(name.name)


_GOALS = Dialect({"!": "not ", "&": "and", "|": "or"}, _name_text, has_decimals=False)


def _test_text(test: tree.StateIn | tree.ActionIn, one: str, several: str) -> str:
    subject = "S" if isinstance(test, tree.StateIn) else "A"
    names = ", ".join(map(quote, test.names))
    return f"{subject} {one} {names}" if len(test.names) == 1 else f"{subject} {several} {{{names}}}"


def _grouped(condition: Condition, looser: tuple[type, ...]) -> str:
    needs_group = isinstance(condition, looser) and condition not in (tree.TRUE, tree.FALSE)
    return f"({condition_text(condition)})" if needs_group else condition_text(condition)
