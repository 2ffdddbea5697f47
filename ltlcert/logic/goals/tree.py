"""Goals and conditions with every name and number resolved.

Nodes are immutable and shared: two equal goals are the same object, so comparing and hashing cost nothing even
when definitions that use each other stand for an enormous text. Pass fields by position.
"""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, Literal
from weakref import WeakValueDictionary

_existing: WeakValueDictionary[tuple[Any, ...], Any] = WeakValueDictionary()


class _Shared(type):
    def __call__(cls, *fields: Any) -> Any:
        key = (cls, *fields)
        node = _existing.get(key)
        if node is None:
            node = _existing[key] = super().__call__(*fields)
        return node


@dataclass(frozen=True, eq=False)
class StateIn(metaclass=_Shared):
    names: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class ActionIn(metaclass=_Shared):
    names: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Label(metaclass=_Shared):
    name: str


@dataclass(frozen=True, eq=False)
class Variable(metaclass=_Shared):
    name: str


@dataclass(frozen=True, eq=False)
class Number(metaclass=_Shared):
    value: Fraction


@dataclass(frozen=True, eq=False)
class Truth(metaclass=_Shared):
    value: bool


@dataclass(frozen=True, eq=False)
class Arithmetic(metaclass=_Shared):
    """`operators[i]` stands between `operands[i]` and the next one. They are applied from the left, and bind alike."""

    operands: tuple["Quantity", ...]
    operators: tuple[str, ...]


Quantity = Variable | Number | Truth | Arithmetic


@dataclass(frozen=True, eq=False)
class Compare(metaclass=_Shared):
    left: Quantity
    relation: str
    right: Quantity


@dataclass(frozen=True, eq=False)
class Not(metaclass=_Shared):
    operand: "Condition"


@dataclass(frozen=True, eq=False)
class And(metaclass=_Shared):
    operands: tuple["Condition", ...]


@dataclass(frozen=True, eq=False)
class Or(metaclass=_Shared):
    operands: tuple["Condition", ...]


Condition = StateIn | ActionIn | Label | Compare | Not | And | Or
TRUE = And(())
FALSE = Or(())

Operator = Literal["Now", "Next", "Eventually"]
CountKind = Literal["exactly", "at most", "at least"]


class _Node(metaclass=_Shared):
    @property
    def children(self) -> tuple["Goal", ...]:
        return ()

    @cached_property
    def nesting(self) -> int:
        return max((child.nesting + 1 for child in self.children), default=0)

    @cached_property
    def written_steps(self) -> int:
        """The number of steps in the goal's text."""
        return sum(child.written_steps for child in self.children) + isinstance(self, Step)

    @cached_property
    def forms(self) -> frozenset[type]:
        """The classes of all the nodes in it."""
        return frozenset({type(self)}).union(*[child.forms for child in self.children])

    @cached_property
    def waits(self) -> bool:
        """Whether no horizon bounds it, as for an `Eventually` step without a deadline."""
        is_wait = isinstance(self, Ltl) or (isinstance(self, Step) and self.operator == "Eventually")
        return is_wait or (not isinstance(self, Within) and any(child.waits for child in self.children))


@dataclass(frozen=True, eq=False)
class Step(_Node):
    operator: Operator
    condition: Condition

    @property
    def depth(self) -> int:
        """The length of the goal's longest flat sequence of steps. Unless it waits, it ends within so many moves."""
        return 1


@dataclass(frozen=True, eq=False)
class Sequence(_Node):
    parts: tuple["Goal", ...]

    @property
    def children(self) -> tuple["Goal", ...]:
        return self.parts

    @cached_property
    def depth(self) -> int:
        return sum(part.depth for part in self.parts)


@dataclass(frozen=True, eq=False)
class Choice(_Node):
    options: tuple["Goal", ...]

    @property
    def children(self) -> tuple["Goal", ...]:
        return self.options

    @cached_property
    def depth(self) -> int:
        return max(option.depth for option in self.options)


@dataclass(frozen=True, eq=False)
class Repeat(_Node):
    times: int
    body: "Goal"

    @property
    def children(self) -> tuple["Goal", ...]:
        return (self.body,)

    @cached_property
    def depth(self) -> int:
        return self.times * self.body.depth


@dataclass(frozen=True, eq=False)
class Count(_Node):
    kind: CountKind
    hits: int
    trials: int
    hit: "Goal"
    miss: "Goal"

    @property
    def children(self) -> tuple["Goal", ...]:
        return (self.hit, self.miss)

    @property
    def allowed_hits(self) -> range:
        least = 0 if self.kind == "at most" else max(self.hits, 0)
        most = self.trials if self.kind == "at least" else min(self.hits, self.trials)
        return range(least, most + 1)

    @cached_property
    def depth(self) -> int:
        extremes = (*self.allowed_hits[:1], *self.allowed_hits[-1:])
        return max((hits * self.hit.depth + (self.trials - hits) * self.miss.depth for hits in extremes), default=0)


@dataclass(frozen=True, eq=False)
class Within(_Node):
    body: "Goal"
    steps: int

    @property
    def children(self) -> tuple["Goal", ...]:
        return (self.body,)

    @cached_property
    def depth(self) -> int:
        return self.steps + 1 if self.body.waits else min(self.body.depth, self.steps + 1)


@dataclass(frozen=True, eq=False)
class Avoiding(_Node):
    body: "Goal"
    condition: Condition

    @property
    def children(self) -> tuple["Goal", ...]:
        return (self.body,)

    @cached_property
    def depth(self) -> int:
        return max(1, self.body.depth)


@dataclass(frozen=True, eq=False)
class AllOf(_Node):
    parts: tuple["Goal", ...]

    @property
    def children(self) -> tuple["Goal", ...]:
        return self.parts

    @cached_property
    def depth(self) -> int:
        return (sum if self.waits else max)([part.depth for part in self.parts])


Connective = Literal["!", "&", "|", "xor", "->", "<->", "X", "F", "G", "U", "R", "W", "M"]


@dataclass(frozen=True, eq=False)
class Ltl(_Node):
    """A formula over infinite runs. An operand that is no `Ltl` holds at a position if it can end when started there.

    `bound` is the k of `F<=k`, `G<=k` and `U<=k`. A formula that is only an atom is an "&" of one operand.
    """

    operator: Connective
    operands: tuple["Goal", ...]
    bound: int | None

    @property
    def children(self) -> tuple["Goal", ...]:
        return self.operands

    @cached_property
    def depth(self) -> int:
        return sum(operand.depth for operand in self.operands) + (self.bound or 0)


Goal = Step | Sequence | Choice | Repeat | Count | Within | Avoiding | AllOf | Ltl


def starting_with(action: str, goal: Goal) -> Goal:
    """The goal, with its first action fixed."""
    both = (Step("Now", ActionIn((action,))), goal)
    return Ltl("&", both, None) if isinstance(goal, Ltl) else Sequence(both)
