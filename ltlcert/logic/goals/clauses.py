"""The clauses of a `check` statement. Each kind of check reads those that its rule in the grammar has."""

import re
from collections.abc import Mapping
from fractions import Fraction

from ltlcert.base.errors import InputError, Place
from ltlcert.base.numbers import fraction, short_text
from ltlcert.expressions.syntax import Syntax
from ltlcert.logic.goals.condition_names import RELATION_SYMBOLS
from ltlcert.logic.goals.resolve import Resolver
from ltlcert.logic.goals.statements import FamilyOrigin, Threshold
from ltlcert.logic.goals.tree import Goal, Ltl
from ltlcert.model.model import Transition

_LAYOUT = re.compile(r'("(?:\\.|[^"\\])*")|(?:\s|#[^\n]*)+')


class Clauses:
    """Reads the clauses of one statement, by their names in the grammar.

    A kind of check with a new sort of clause reads it from `rule`, the statement's syntax tree, with `resolver`.
    """

    def __init__(self, rule: Syntax, resolver: Resolver) -> None:
        self.rule, self.resolver = rule, resolver

    def has(self, clause: str) -> bool:
        return self.rule.part(clause) is not None

    def __getitem__(self, clause: str) -> Syntax:
        found = self.rule.part(clause)
        assert found is not None, f'"{self.rule.text}" has no {clause}'
        return found

    def goals(self, *, takes_ltl: bool = False) -> dict[str, Goal]:
        """One goal, or the members of a family, by name."""
        goals = goals_of(self["subject"], self.resolver)
        if not takes_ltl:
            refuse_ltl(goals, self["subject"].place)
        return goals

    def origin(self) -> FamilyOrigin | None:
        """The family that the subject names, if it names one."""
        name = _ungrouped(self["subject"]).text
        return origin_of(name, self.resolver) if name in self.resolver.families else None

    def comparison(self) -> Threshold | None:
        if not self.has("comparison"):
            return None
        relation, threshold = self["comparison"].parts
        return Threshold(RELATION_SYMBOLS[relation.kind], fraction(self.resolver.scope.number(threshold, {})))

    def transition(self) -> Transition:
        parts, model, scope = self["transition"].parts, self.resolver.model, self.resolver.scope
        roles = zip(parts, ("state", "action", "state"), strict=True)
        transition = Transition(*(scope.name(scope.value(part, {}), model, role, part) for part, role in roles))
        model.locate(transition, parts[1].place)
        return transition

    def trials(self) -> int:
        return self.resolver.trials(self["trials"].parts[0], {})

    def share(self, clause: str) -> Fraction:
        """The number at the end of a clause such as `delta 0.1`, which must lie between 0 and 1."""
        written = self[clause].parts[-1]
        number = self.resolver.scope.number(written, {})
        if not 0 <= number <= 1:
            raise InputError(f"{clause} must lie between 0 and 1, but it is {short_text(number)}", written.place)
        return fraction(number)


def goals_of(node: Syntax, resolver: Resolver) -> dict[str, Goal]:
    goal = _ungrouped(node)
    return resolver.families.get(goal.text) or {one_line(node.text): resolver.goal(goal)}


def origin_of(family: str, resolver: Resolver) -> FamilyOrigin:
    trials = resolver.scope.constants.get("trials")
    return FamilyOrigin(family, resolver.arguments, trials if isinstance(trials, int) else None)


def _ungrouped(node: Syntax) -> Syntax:
    (goal,) = node.parts
    while goal.kind == "group":
        (goal,) = goal.parts
    return goal


def refuse_ltl(goals: Mapping[str, Goal], place: Place | None = None) -> None:
    if any(isinstance(goal, Ltl) for goal in goals.values()):
        hint = 'max, min and bounded take it; "within", "avoiding" and "all of" may say it in a goal that ends'
        raise InputError("an ltl goal never ends, and this check needs one that does", place, hint)


def one_line(text: str) -> str:
    """The text without its comments and line breaks."""
    return _LAYOUT.sub(lambda match: match[1] or " ", text)
