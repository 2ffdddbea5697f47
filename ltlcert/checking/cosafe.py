"""The goal whose steps or reward count for a co-safe formula: it ends where a prefix of the run shows that φ holds.

A formula is *co-safe* if, with its negations moved in to the conditions, it has no G, W or R without a bound. As in
PRISM, each X then needs its next position to be part of the prefix. So `X true` takes one step, and so does
`X a | X !a`, though any run meets them.

An automaton is met as soon as every continuation would do. To keep it from that, `X φ` becomes `X (REACHED & φ)`, where
the condition REACHED always holds, but the translation is not told so. No other knowledge lets it end too early. For
one continuation repeats the prefix's last letter without REACHED, and on it every formula is worth what it is at the
last position of the prefix alone.
"""

import functools

from ltlcert.automata.omega.ltl import as_condition
from ltlcert.base.errors import InputError, Place
from ltlcert.base.numbers import shorten
from ltlcert.logic.goals import tree
from ltlcert.logic.goals.text import goal_text
from ltlcert.logic.goals.tree import REACHED, Connective, Goal, Ltl

_REACHED = tree.Step("Now", REACHED)


def until_good_prefix(goal: Goal, place: Place | None = None) -> Goal:
    """A goal that holds on the same runs, and is met at the end of the shortest such prefix.

    A goal that can end comes back as it is. A formula that is not co-safe is an InputError at `place`.
    """

    def refusal(part: Goal, holds: bool, why: str, hint: str) -> InputError:
        text = shorten(goal_text(part if holds else Ltl("!", (part,), None)), 120)
        return InputError(f"steps and rewards need a co-safe formula, and {text} {why}", place, hint)

    @functools.cache
    def positive(formula: Goal, holds: bool) -> Goal:
        """The formula, or its negation, with negations only inside conditions."""
        if condition := as_condition(formula):
            return tree.Step("Now", condition if holds else tree.Not(condition))
        if not isinstance(formula, Ltl):
            if not holds:
                raise refusal(formula, holds, "negates a goal", "write the negated goal with X, F and U")
            return _apply("&", _REACHED, formula)
        operator, bound, left, right = formula.operator, formula.bound, formula.operands[0], formula.operands[-1]
        match operator, holds:
            case "!", _:
                return positive(left, not holds)
            case "&" | "|", _:
                parts = [positive(operand, holds) for operand in formula.operands]
                return _apply("&" if (operator == "&") == holds else "|", *parts)
            case "->", _:
                return _apply("|" if holds else "&", positive(left, not holds), positive(right, holds))
            case "<->" | "xor", _:
                agree = (operator == "<->") == holds
                cases = [_apply("&", positive(left, side), positive(right, side == agree)) for side in (True, False)]
                return _apply("|", *cases)
            case "X", _:
                return _apply("X", _apply("&", _REACHED, positive(left, holds)))
            case ("F", True) | ("G", False):
                return _apply("F", positive(left, holds), bound=bound)
            case ("U", True) | ("R", False):
                return _apply("U", positive(left, holds), positive(right, holds), bound=bound)
            case ("M", True) | ("W", False):
                return _strong_release(positive(left, holds), positive(right, holds), None)
            case "F" | "G", _ if bound is not None:
                return _throughout(positive(left, holds), bound)
            case "U", _ if bound is not None:
                releases, kept = positive(left, holds), positive(right, holds)
                return _apply("|", _strong_release(releases, kept, bound), _throughout(kept, bound))
        hint = "with its negations moved inward, a co-safe formula has only X, F, U and bounded operators"
        raise refusal(formula, holds, "can hold without ever being settled", hint)

    return positive(goal, True) if isinstance(goal, Ltl) else goal


def _apply(operator: Connective, *operands: Goal, bound: int | None = None) -> Goal:
    return operands[0] if operator in "&|" and len(operands) == 1 else Ltl(operator, operands, bound)


def _strong_release(releases: Goal, kept: Goal, bound: int | None) -> Goal:
    return _apply("U", kept, _apply("&", releases, kept), bound=bound)


def _throughout(formula: Goal, steps: int) -> Goal:
    """`G<=steps`. On a condition it is a goal that can end, so that no state of its automaton accepts by waiting."""
    if condition := as_condition(formula):
        waited = tree.Repeat(steps, tree.Step("Next", tree.TRUE))
        return _apply("&", _REACHED, tree.Avoiding(waited, tree.Not(condition)))
    return _apply("G", _apply("&", _REACHED, formula), bound=steps)
