"""The one form of a model's source: variables, guarded commands, and which commands move together. Terms are typed."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ltlcert.base.errors import InputError
from ltlcert.base.numbers import short_text
from ltlcert.expressions.scope import Scope
from ltlcert.expressions.tree import Name, Origin, Term


class Variable(NamedTuple):
    """False is 0 and true is 1. A bound may be None, and so is the `start` if only `Program.initial` restricts it."""

    term: Name
    origin: Origin
    low: int | None
    high: int | None
    start: int | None

    def allows(self, value: int) -> bool:
        return (self.low is None or self.low <= value) and (self.high is None or value <= self.high)

    @property
    def range_text(self) -> str:
        return f"[{'..'.join('' if end is None else short_text(end) for end in (self.low, self.high))}]"

    def checked(self) -> "Variable":
        name, place = self.term.name, self.origin.place
        if self.low is not None and not self.allows(self.low):
            raise InputError(f"the range {self.range_text} of {name} is empty", place)
        if self.start is not None and not self.allows(self.start):
            raise InputError(f"{name} starts at {short_text(self.start)}, outside its range {self.range_text}", place)
        return self


class Branch(NamedTuple):
    """All the `assignments` read the state before the step."""

    probability: Term
    assignments: Mapping[Name, Term]


class Command(NamedTuple):
    """`title` names it in a message, and `rewards` has what it earns on average.

    A command that stands for several which move together has those as its `factors`. Each must be a distribution.
    """

    origin: Origin
    title: str
    guard: Term
    branches: Sequence[Branch]
    rewards: Mapping[str, Term] = {}
    factors: Sequence["Command"] = ()


class Synchronisation(NamedTuple):
    """Each way to take one enabled command from every part is a choice. Its `action` may be ""."""

    action: str
    parts: Sequence[Sequence[Command]]


class Placed(NamedTuple):
    term: Term
    origin: Origin


class Program(NamedTuple):
    """Choices come in the order of the `synchronisations`. In a chain, a state takes each of its choices equally often.

    `rewards` has what a state earns of each reward, and `scope` knows the constants, formulas and labels.
    """

    file: str
    is_chain: bool
    variables: Sequence[Variable]
    initial: Placed
    synchronisations: Sequence[Synchronisation]
    rewards: Mapping[str, Placed]
    scope: Scope
