"""The kinds of written term that only properties have: paths, payoffs, P, R, T and S, A and E, and filters."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from ltlcert.base.errors import InputError, LtlcertError, Place
from ltlcert.expressions.printing import TIGHTEST, term_text
from ltlcert.expressions.tree import TRUE, Apply, Origin, Term
from ltlcert.logic.goals.tree import Connective

Direction = Literal["min", "max"]
# What may join path formulas, and how an `ltl` goal writes each.
CONNECTIVES: dict[str, Connective] = {"!": "!", "&": "&", "|": "|", "=>": "->", "<=>": "<->"}


class Uncovered(Exception):
    """A property that is well formed, and needs a feature that ltlcert lacks. The message names the feature."""


class Limit(NamedTuple):
    steps: Term
    is_strict: bool = False


class Temporal(Term):
    """`earliest` and `latest` bound the step at which it is decided."""

    def __init__(
        self,
        origin: Origin | None,
        operator: str,
        operands: tuple[Term, ...],
        earliest: Limit | None,
        latest: Limit | None,
    ) -> None:
        self.origin, self.operator, self.operands = origin, operator, operands
        self.earliest, self.latest = earliest, latest

    @property
    def is_eventually(self) -> bool:
        """Whether it is F or `true U` of a condition, without a bound."""
        *stay, target = self.operands
        is_plain = self.operator in "FU" and not (self.earliest or self.latest or is_path(target))
        return is_plain and stay in ([], [TRUE])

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


class PayoffTerm(Term):
    """What an R adds up, other than the reward along a path: C, I, S, or F with a discount, which has an operand."""

    def __init__(
        self,
        origin: Origin,
        letter: str,
        steps: Limit | None = None,
        discount: Term | None = None,
        operands: tuple[Term, ...] = (),
    ) -> None:
        self.origin, self.letter, self.steps, self.discount, self.operands = origin, letter, steps, discount, operands

    def refusal(self) -> Exception:
        what = "only the outermost F of an R takes a discount" if self.operands else f"only an R takes {self.letter}"
        return InputError(what, self.place)

    def spelled(self, level: int) -> str:
        text = self.letter + (f"{{discount={term_text(self.discount)}}}" if self.discount else "")
        if self.steps:
            relation = "=" if self.letter == "I" else "<" if self.steps.is_strict else "<="
            text += relation + term_text(self.steps.steps, TIGHTEST)
        return " ".join([text, *map(term_text, self.operands)])


class Operator(Term):
    """A term whose value in a state depends on other states, so that it takes model checking."""


@dataclass(frozen=True)
class Earned:
    """A reward of JANI: any expression, which counts on "steps", on "exit" from a state, or on both."""

    amount: Term
    accumulated: Collection[str]


class Measure(Operator):
    """P, R, T or S. The `path` of an S is a condition. `threshold` is what it is compared with, as in P>=0.5.

    An R's `structure` is a name, a term for its number, what is earned, or None for the first.
    """

    threshold: Term | None = None
    # Its `direction` was not written, and follows from the side of the threshold.
    is_implied = False
    # It speaks of an agent's play, and of no optimum.
    is_agents = False

    def __init__(
        self,
        origin: Origin,
        letter: str,
        direction: Direction | None,
        path: Term,
        structure: str | Term | Earned | None = None,
    ) -> None:
        self.origin, self.letter, self.direction, self.path, self.structure = origin, letter, direction, path, structure
        self.operands = (path,)

    def spelled(self, level: int) -> str:
        named = f'{{"{self.structure}"}}' if isinstance(self.structure, str) else ""
        if isinstance(self.structure, Term):
            named = f"{{{term_text(self.structure)}}}"
        if isinstance(self.structure, Earned):
            named = f"{{{term_text(self.structure.amount)} on {' and '.join(sorted(self.structure.accumulated))}}}"
        direction = "" if self.is_agents else self.direction or ""
        return f"{self.letter}{named}{direction}=? [ {term_text(self.path)} ]"


class Quantifier(Operator):
    """A or E: the path formula holds on every path, or on some."""

    def __init__(self, origin: Origin, is_universal: bool, path: Term) -> None:
        self.origin, self.is_universal, self.path, self.operands = origin, is_universal, path, (path,)

    def spelled(self, level: int) -> str:
        return f"{'A' if self.is_universal else 'E'} [ {term_text(self.path)} ]"


class Filter(Operator):
    """PRISM's `filter(reduction, operand, states)`. Without `states`, it ranges over all states."""

    def __init__(self, origin: Origin, reduction: str, operand: Term, states: Term | None) -> None:
        self.origin, self.reduction, self.operand, self.states = origin, reduction, operand, states
        self.operands = (operand, states) if states else (operand,)

    def spelled(self, level: int) -> str:
        return f"filter({', '.join([self.reduction, *map(term_text, self.operands)])})"


class Unreadable(Term):
    """It stands for a property that has a mistake, so that the others can be checked."""

    def __init__(self, error: LtlcertError) -> None:
        self.error = error

    def refusal(self) -> Exception:
        return self.error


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


def conditions_in(path: Term) -> Iterator[Term]:
    """The largest parts of a path formula that speak of one state."""
    is_connective = isinstance(path, Apply) and path.operator in CONNECTIVES and is_path(path)
    if is_connective or isinstance(path, Temporal):
        for operand in path.operands:
            yield from conditions_in(operand)
    else:
        yield path
