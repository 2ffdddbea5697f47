"""The trees of goals and of conditions, with every name and number resolved.

`<Eventually [door], [not lit]>` is `Sequence((Step("Eventually", Label("door")), Step("Now", Not(Label("lit")))))`.

Nodes are immutable and hash-consed: two equal goals are the same object. So comparing and hashing cost nothing, even
when definitions that use each other stand for an enormous text. Pass fields by position.
"""

from dataclasses import FrozenInstanceError, dataclass
from functools import cached_property
from typing import Any, ClassVar, Literal, Self, dataclass_transform
from weakref import WeakValueDictionary

from ltlcert.expressions.tree import Term

_existing: WeakValueDictionary[tuple[Any, ...], Any] = WeakValueDictionary()


@dataclass_transform(eq_default=False, frozen_default=True)
class _Shared:
    """A frozen dataclass with one instance for each tuple of fields.

    The methods are written once here, because generating them for each subclass would slow down every start.
    """

    __match_args__: ClassVar[tuple[str, ...]]

    def __init_subclass__(cls) -> None:
        # For a class without a docstring, `dataclass` would work one out from its signature, which is slow too.
        cls.__doc__ = cls.__doc__ or cls.__name__
        dataclass(cls, init=False, repr=False, eq=False)

    def __new__(cls, *fields: Any) -> Self:
        if (node := _existing.get(key := (cls, *fields))) is None:
            node = super().__new__(cls)
            vars(node).update(zip(cls.__match_args__, fields, strict=True))
            _existing[key] = node
        return node

    def __getnewargs__(self) -> tuple[Any, ...]:
        return tuple([getattr(self, name) for name in self.__match_args__])

    def __setattr__(self, name: str, value: object) -> None:
        raise FrozenInstanceError(f"cannot assign to field {name!r}")

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(repr, self.__getnewargs__()))})"


class StateIn(_Shared):
    names: tuple[str, ...]


class ActionIn(_Shared):
    names: tuple[str, ...]


class Label(_Shared):
    name: str


class Compare(_Shared):
    """Both sides are typed terms."""

    left: Term
    relation: str
    right: Term


class Not(_Shared):
    operand: "Condition"


class And(_Shared):
    operands: tuple["Condition", ...]


class Or(_Shared):
    operands: tuple["Condition", ...]


Condition = StateIn | ActionIn | Label | Compare | Not | And | Or
TRUE = And(())
FALSE = Or(())
# It always holds, but a formula's translation treats it as any other condition. See `checking/cosafe.py`.
REACHED = Not(FALSE)

Operator = Literal["Now", "Next", "Eventually"]
CountKind = Literal["exactly", "at most", "at least"]


class _GoalNode(_Shared):
    @cached_property
    def children(self) -> tuple["Goal", ...]:
        match self:
            case Sequence(goals) | Choice(goals) | AllOf(goals) | Ltl(operands=goals):
                return goals
            case Repeat(body=body) | Within(body=body) | Avoiding(body=body):
                return (body,)
            case Count(hit=hit, miss=miss):
                return hit, miss
        return ()

    @cached_property
    def depth(self) -> int:
        """The length of the goal's longest flat sequence of steps. Unless it `waits`, it ends within so many moves."""
        depths = [child.depth for child in self.children]
        match self:
            case Sequence():
                return sum(depths)
            case Repeat(times):
                return times * depths[0]
            case Count(trials=trials, allowed_hits=allowed):
                extremes = (*allowed[:1], *allowed[-1:])
                return max((hits * depths[0] + (trials - hits) * depths[1] for hits in extremes), default=0)
            case Within(body, steps):
                return steps + 1 if body.waits else min(body.depth, steps + 1)
            case Choice() | AllOf():
                return sum(depths) if isinstance(self, AllOf) and self.waits else max(depths)
            case Ltl(bound=bound):
                return sum(depths) + (bound or 0)
        return max([1, *depths])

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
    def conditions(self) -> frozenset[Condition]:
        own = [self.condition] if isinstance(self, Step | Avoiding) else []
        return frozenset(own).union(*[child.conditions for child in self.children])

    @cached_property
    def waits(self) -> bool:
        """Whether the goal can take any number of steps, as an `Eventually` step without a deadline can."""
        is_wait = isinstance(self, Ltl) or (isinstance(self, Step) and self.operator == "Eventually")
        return is_wait or (not isinstance(self, Within) and any(child.waits for child in self.children))


class Step(_GoalNode):
    operator: Operator
    condition: Condition


class Sequence(_GoalNode):
    parts: tuple["Goal", ...]


class Choice(_GoalNode):
    options: tuple["Goal", ...]


class Repeat(_GoalNode):
    times: int
    body: "Goal"


class Count(_GoalNode):
    kind: CountKind
    hits: int
    trials: int
    hit: "Goal"
    miss: "Goal"

    @property
    def allowed_hits(self) -> range:
        least = 0 if self.kind == "at most" else max(self.hits, 0)
        most = self.trials if self.kind == "at least" else min(self.hits, self.trials)
        return range(least, most + 1)


class Within(_GoalNode):
    body: "Goal"
    steps: int


class Avoiding(_GoalNode):
    body: "Goal"
    condition: Condition


class AllOf(_GoalNode):
    parts: tuple["Goal", ...]


Connective = Literal["!", "&", "|", "xor", "->", "<->", "X", "F", "G", "U", "R", "W", "M"]


class Ltl(_GoalNode):
    """A formula over infinite runs. An operand that is no `Ltl` holds at a position if it can end when started there.

    `bound` is the k of `F<=k`, `G<=k` and `U<=k`. A formula that is only an atom is an "&" of one operand.
    """

    operator: Connective
    operands: tuple["Goal", ...]
    bound: int | None


Goal = Step | Sequence | Choice | Repeat | Count | Within | Avoiding | AllOf | Ltl


def condition_now(goal: Goal) -> Condition | None:
    """The condition c if the goal is just `Now [c]`, and else None."""
    return goal.condition if isinstance(goal, Step) and goal.operator == "Now" else None


def starting_with(action: str, goal: Goal) -> Goal:
    """The goal, with its first action fixed."""
    both = (Step("Now", ActionIn((action,))), goal)
    return Ltl("&", both, None) if isinstance(goal, Ltl) else Sequence(both)
