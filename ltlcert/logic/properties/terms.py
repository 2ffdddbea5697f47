"""Properties and their expressions as they were written, with no name looked up yet."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Literal, NamedTuple

from ltlcert.base.errors import Place

Direction = Literal["min", "max"]


class Uncovered(Exception):
    """A property that is well formed, and needs a `feature` that ltlcert lacks."""

    def __init__(self, feature: str) -> None:
        super().__init__(feature)
        self.feature = feature


@dataclass(frozen=True, eq=False)
class Term:
    place: Place


@dataclass(frozen=True, eq=False)
class Constant(Term):
    value: Fraction | bool


@dataclass(frozen=True, eq=False)
class Name(Term):
    """The name of a variable, a constant or a formula."""

    name: str


@dataclass(frozen=True, eq=False)
class LabelName(Term):
    name: str


@dataclass(frozen=True, eq=False)
class Apply(Term):
    """An operator or a function as PRISM spells it, "?" for `a ? b : c`. More than two operands group to the left."""

    operator: str
    operands: tuple[Term, ...]


class Limit(NamedTuple):
    steps: Term
    is_strict: bool = False


@dataclass(frozen=True, eq=False)
class Temporal(Term):
    """`earliest` and `latest` bound the step at which it is decided."""

    operator: str
    operands: tuple[Term, ...]
    earliest: Limit | None = None
    latest: Limit | None = None


@dataclass(frozen=True, eq=False)
class Measure(Term):
    """P, R or T. An R's `structure` is a name, a term for its number, or None for the first."""

    letter: str
    direction: Direction | None
    path: Term
    structure: str | Term | None = None


@dataclass(frozen=True, eq=False)
class Filter(Term):
    """PRISM's `filter(reduction, operand, states)`. Without `states`, it ranges over all states."""

    reduction: str
    operand: Term
    states: Term | None


@dataclass(frozen=True, eq=False)
class Foreign(Term):
    """A term that ltlcert cannot check. It was read only far enough to name the `feature` that it needs."""

    feature: str


class Property(NamedTuple):
    name: str | None
    place: Place
    text: str
    term: Term


class Declared(NamedTuple):
    """A constant, formula or label. `body` reads its definition, and is None for a constant that has none."""

    place: Place
    body: Callable[[], Term] | None
    type: str | None = None


@dataclass(frozen=True)
class Definitions:
    constants: Mapping[str, Declared] = field(default_factory=dict)
    formulas: Mapping[str, Declared] = field(default_factory=dict)
    labels: Mapping[str, Declared] = field(default_factory=dict)


def is_path(term: Term) -> bool:
    return isinstance(term, Temporal) or (isinstance(term, Apply) and any(map(is_path, term.operands)))


def parts_of(term: Term) -> tuple[Term, ...]:
    match term:
        case Apply(operands=operands) | Temporal(operands=operands):
            return operands
        case Measure(path=operand) | Filter(operand=operand):
            return (operand,)
    return ()
