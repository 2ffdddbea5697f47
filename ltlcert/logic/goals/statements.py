"""What a goal file asks for, once it is resolved."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from ltlcert.base.errors import InputError, Place
from ltlcert.base.numbers import short_text
from ltlcert.base.results import Verdict, verdict_of
from ltlcert.expressions.operators import RELATIONS
from ltlcert.logic.goals.resolve import Resolver
from ltlcert.logic.goals.tree import Goal
from ltlcert.model.model import Model, Starts

Question = TypeVar("Question")

_RELATIONS = {symbol: holds for symbol, holds in RELATIONS.items() if symbol != "!="}


@dataclass(frozen=True)
class Threshold:
    """The end of a check such as `check max g >= 0.9`."""

    relation: str
    threshold: Fraction

    def __post_init__(self) -> None:
        if self.relation not in _RELATIONS:
            raise InputError(f'unknown comparison "{self.relation}"', hint=f"expected one of {' '.join(_RELATIONS)}")

    def __str__(self) -> str:
        return f"{self.relation} {short_text(self.threshold)}"

    def distance(self, value: Fraction | float) -> Fraction:
        return abs(Fraction(value) - self.threshold)

    def judge(self, lower: Fraction | float, upper: Fraction | float) -> Verdict:
        """The verdict that every value from `lower` to `upper` shares, or unknown."""
        at_ends = {_RELATIONS[self.relation](Fraction(end), self.threshold) for end in (lower, upper)}
        straddles = lower < self.threshold < upper
        return "unknown" if straddles or len(at_ends) == 2 else verdict_of(at_ends.pop())


class Statement(NamedTuple, Generic[Question]):
    """One `check` statement. `kind` is the name of its rule in the grammar, and `check` is what it asks.

    One that `is_property` comes from another tool's file, where it may have a `name`. One that `is_rounded` had
    an irrational value.
    """

    kind: str
    place: Place
    text: str
    check: Question
    name: str | None = None
    is_property: bool = False
    is_rounded: bool = False


class FamilyOrigin(NamedTuple):
    """The family that some goals come from: its name, each member's arguments, and the file's constant `trials`."""

    family: str
    arguments: Mapping[str, Mapping[str, int | str]]
    trials: int | None


@dataclass(frozen=True, eq=False, repr=False)
class GoalFile(Generic[Question]):
    """A goal file as it was read. `settable` has the names that `--set` may give, and `resolver` knows its definitions.

    Each of the `definitions` is a goal without parameters, or a family: its name, its place and its members.
    `renewal` is where `restart` or `reset` has sent the absorbing states. If the model `is_guided`, `whole` may read
    the file again on the whole model, given a limit on its states.
    """

    path: str
    model: Model
    statements: Sequence[Statement[Question]]
    definitions: Sequence[tuple[str, Place, Mapping[str, Goal]]]
    settable: frozenset[str]
    resolver: Resolver
    model_path: Path | None
    renewal: Starts | None
    model_name: str | None
    whole: "Callable[[int], GoalFile[Question]] | None" = None
