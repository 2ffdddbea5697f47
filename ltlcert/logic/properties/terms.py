"""Properties and their expressions as they were written, with no name looked up yet, and their text in PRISM's
language.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Literal, NamedTuple

from ltlcert.base.errors import Place
from ltlcert.base.numbers import whole_text

Direction = Literal["min", "max"]

# An operand needs no brackets if its level is higher. Tools differ on the operators that share one.
_LEVELS = {
    **dict.fromkeys(("?", "=>", "<=>"), 0),
    **dict.fromkeys("|&", 1),
    "!": 2,
    **dict.fromkeys(("=", "!=", "<", "<=", ">", ">="), 2),
    **dict.fromkeys("+-", 3),
    **dict.fromkeys("*/", 4),
}
_TIGHTEST = 5


class Uncovered(Exception):
    """A property that is well formed, and needs a feature that ltlcert lacks. The message names the feature."""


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


class Definitions(NamedTuple):
    constants: Mapping[str, Declared] = {}
    formulas: Mapping[str, Declared] = {}
    labels: Mapping[str, Declared] = {}


def is_path(term: Term) -> bool:
    return isinstance(term, Temporal) or (isinstance(term, Apply) and any(map(is_path, term.operands)))


def subterms(term: Term) -> Iterator[Term]:
    """The term and all that it is made of, from left to right. Bounds and a filter's states are left out."""
    yield term
    match term:
        case Apply(operands=operands) | Temporal(operands=operands):
            for operand in operands:
                yield from subterms(operand)
        case Measure(path=operand) | Filter(operand=operand):
            yield from subterms(operand)


def as_written(name: Name | LabelName) -> str:
    return name.name if isinstance(name, Name) else f'"{name.name}"'


Speller = Callable[[Name | LabelName], str]


def term_text(term: Term, spelled: Speller = as_written, level: int = -1) -> str:
    """The text of a term inside an operator of the given `level`. A `Foreign` term is printed as "…"."""

    def text(part: Term, around: int = -1) -> str:
        return term_text(part, spelled, around)

    match term:
        case Constant(value=value):
            if isinstance(value, bool):
                return str(value).lower()
            return whole_text(value) if value.denominator == 1 and value >= 0 else f"({whole_text(value)})"
        case Name() | LabelName():
            return spelled(term)
        case Apply(operator=operator, operands=operands) if operator in _LEVELS:
            binding = _LEVELS[operator]
            parts = [text(part, binding if operands[1:] else _TIGHTEST) for part in operands]
            if operator == "?":
                whole = "{} ? {} : {}".format(*parts)
            else:
                whole = (f" {operator} " if binding < 2 else operator).join(parts) if parts[1:] else operator + parts[0]
            is_signed = operator == "-" and not parts[1:]
            return f"({whole})" if binding <= level or is_signed else whole
        case Apply(operator=function, operands=operands):
            return f"{function}({', '.join(map(text, operands))})"
        case Temporal(operator=operator, operands=operands):
            *before, last = (text(part, 0) for part in operands)
            whole = " ".join([*before, operator + _window_text(term.earliest, term.latest), last])
            return f"({whole})" if level >= 0 else whole
        case Measure(letter=letter, direction=direction, path=path, structure=structure):
            named = f'{{"{structure}"}}' if isinstance(structure, str) else ""
            return f"{letter}{named}{direction or ''}=? [ {text(path)} ]"
        case Filter(reduction=reduction, operand=operand, states=states):
            return f"filter({reduction}, {text(operand)}{f', {text(states)}' if states else ''})"
    return "…"


def _window_text(earliest: Limit | None, latest: Limit | None) -> str:
    if earliest and latest:
        first, last = (term_text(limit.steps, level=3) for limit in (earliest, latest))
        return f"[{first}{'+1' * earliest.is_strict},{last}{'-1' * latest.is_strict}]"
    if limit := earliest or latest:
        return (">" if earliest else "<") + "=" * (not limit.is_strict) + term_text(limit.steps, level=_TIGHTEST)
    return ""
