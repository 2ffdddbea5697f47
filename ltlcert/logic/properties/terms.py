"""The kinds of written term that only properties have: paths, P, R and T, and filters."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal, NamedTuple

from ltlcert.base.errors import InputError, Place
from ltlcert.expressions.printing import TIGHTEST, term_text
from ltlcert.expressions.tree import Apply, Origin, Term

Direction = Literal["min", "max"]


class Uncovered(Exception):
    """A property that is well formed, and needs a feature that ltlcert lacks. The message names the feature."""


class Limit(NamedTuple):
    steps: Term
    is_strict: bool = False


class Temporal(Term):
    """`earliest` and `latest` bound the step at which it is decided."""

    def __init__(
        self, origin: Origin, operator: str, operands: tuple[Term, ...], earliest: Limit | None, latest: Limit | None
    ) -> None:
        self.origin, self.operator, self.operands = origin, operator, operands
        self.earliest, self.latest = earliest, latest

    def refusal(self) -> Exception:
        return InputError("a path formula cannot stand here", self.place, "only ! & | => <=> join those")

    def spelled(self, level: int) -> str:
        *before, last = (term_text(operand, 0) for operand in self.operands)
        text = " ".join([*before, self.operator + self._window_text(), last])
        return f"({text})" if level >= 0 else text

    def _window_text(self) -> str:
        earliest, latest = self.earliest, self.latest
        if earliest and latest:
            first, last = (term_text(limit.steps, TIGHTEST) for limit in (earliest, latest))
            return f"[{first}{'+1' * earliest.is_strict},{last}{'-1' * latest.is_strict}]"
        if limit := earliest or latest:
            return (">" if earliest else "<") + "=" * (not limit.is_strict) + term_text(limit.steps, TIGHTEST)
        return ""


class _Operator(Term):
    def refusal(self) -> Exception:
        return Uncovered("P, R and T nested in a label or a formula")


@dataclass(frozen=True)
class Earned:
    """A reward of JANI: any expression, which counts on "steps", on "exit" from a state, or on both."""

    amount: Term
    accumulated: Collection[str]


class Measure(_Operator):
    """P, R or T. An R's `structure` is a name, a term for its number, what is earned, or None for the first."""

    def __init__(
        self,
        origin: Origin,
        letter: str,
        direction: Direction | None,
        path: Term,
        structure: str | Term | Earned | None = None,
    ) -> None:
        self.origin, self.letter, self.direction, self.path, self.structure = origin, letter, direction, path, structure
        self.operands = (path, structure.amount) if isinstance(structure, Earned) else (path,)

    def spelled(self, level: int) -> str:
        named = f'{{"{self.structure}"}}' if isinstance(self.structure, str) else ""
        if isinstance(self.structure, Earned):
            named = f"{{{term_text(self.structure.amount)} on {' and '.join(sorted(self.structure.accumulated))}}}"
        return f"{self.letter}{named}{self.direction or ''}=? [ {term_text(self.path)} ]"


class Filter(_Operator):
    """PRISM's `filter(reduction, operand, states)`. Without `states`, it ranges over all states."""

    def __init__(self, origin: Origin, reduction: str, operand: Term, states: Term | None) -> None:
        self.origin, self.reduction, self.operand, self.states = origin, reduction, operand, states
        self.operands = (operand,)

    def spelled(self, level: int) -> str:
        return f"filter({', '.join([self.reduction, *map(term_text, filter(None, (self.operand, self.states)))])})"


class Foreign(Term):
    """A term that ltlcert cannot check. It was read only far enough to name the `feature` that it needs."""

    def __init__(self, origin: Origin, feature: str) -> None:
        self.origin, self.feature = origin, feature

    def refusal(self) -> Exception:
        return Uncovered(self.feature)


class Property(NamedTuple):
    name: str | None
    place: Place
    text: str
    term: Term


def is_path(term: Term) -> bool:
    return isinstance(term, Temporal) or (isinstance(term, Apply) and any(map(is_path, term.operands)))
