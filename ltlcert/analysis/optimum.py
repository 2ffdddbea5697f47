"""`check max` and `check min`."""

import bisect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING, NamedTuple

from ltlcert.analysis.starts import FromEveryStart, deciding, placed, spread, start_name
from ltlcert.base.errors import LimitError, Place, warn
from ltlcert.base.numbers import shorten
from ltlcert.base.options import Options
from ltlcert.base.results import Verdict
from ltlcert.goals import tree
from ltlcert.goals.statements import Comparison
from ltlcert.goals.text import goal_text
from ltlcert.goals.tree import Goal
from ltlcert.model.model import Model
from ltlcert.product.optimum import Probability, optima

if TYPE_CHECKING:
    from ltlcert.product.policy import Policy

_MOST_EXPLAINED = 3


@dataclass(frozen=True, kw_only=True)
class Optimum(FromEveryStart):
    """`lower` and `upper` enclose the optimum. `value` is exact, or None if the sound engine did not need it."""

    goal: str
    value: Fraction | None
    lower: float
    upper: float

    @property
    def is_hopeless(self) -> bool:
        """Whether it is 0 from every initial state."""
        return (self.range[1] if self.range else self.value) == 0


class Optimized(NamedTuple):
    """`policy`, if it was asked for, writes out the one that the solver found. It solves nothing again."""

    results: list[Optimum]
    policy: "Callable[[], Policy] | None"


def check_optimum(
    model: Model,
    goals: Mapping[str, Goal],
    maximize: bool,
    comparison: Comparison | None,
    options: Options,
    with_policy: bool = False,
) -> Optimized:
    found = optima(
        model,
        goals,
        maximize,
        options,
        is_enough=lambda value: _judge(value, comparison) != "unknown",
        with_policy=with_policy,
    )
    results = []
    for name, own in found.values.items():
        verdicts = [_judge(value, comparison) for value in own]
        index = deciding(verdicts, [comparison.distance(value.upper) if comparison else 0 for value in own])
        verdict, start = verdicts[index], start_name(model, index, verdicts[index])
        reason = f"the {'maximum' if maximize else 'minimum'} is not {comparison}" if verdict == "fail" else None
        results.append(
            Optimum(
                verdict=verdict,
                reason=placed(start, reason),
                goal=name,
                value=own[0].value,
                lower=own[0].lower,
                upper=own[0].upper,
                start=start,
                **spread(model, own),
            )
        )
    return Optimized(results, found.policy)


def warn_of_hopeless(model: Model, goals: Mapping[str, Goal], place: Place, options: Options) -> None:
    """Name the step that blocks each of these goals, whose maximum is 0."""
    for name in list(goals)[:_MOST_EXPLAINED]:
        try:
            blocker = shorten(goal_text(_blocking_step(model, [], goals[name], options)), 120)
        except LimitError:
            continue
        warn(f"no policy can meet {shorten(name, 80)}: it is blocked at {blocker}", place)


def _judge(found: Probability, comparison: Comparison | None) -> Verdict:
    if comparison is None:
        return "pass"
    if found.value is None and not 0 < comparison.threshold < 1:
        # Values of 0 and 1 are found on the graph, so this one lies strictly between.
        return comparison.judge(0.5, 0.5)
    return comparison.judge(*found.ends)


def _blocking_step(model: Model, before: list[Goal], goal: Goal, options: Options) -> Goal:
    """The first part of `goal` that cannot be met after `before`, which can."""
    parts = goal.parts if isinstance(goal, tree.Sequence) else ()
    count = goal.times if isinstance(goal, tree.Repeat) else len(parts)

    def prefix(length: int) -> list[Goal]:
        return (
            [*before, tree.Repeat(length, goal.body)] if isinstance(goal, tree.Repeat) else [*before, *parts[:length]]
        )

    def is_hopeless(length: int) -> bool:
        quickly = Options(engine="sound", precision=0.9, max_states=options.max_states)
        (values,) = optima(model, {"": tree.Sequence(tuple(prefix(length)))}, True, quickly).values.values()
        return not any(found.upper for found in values)

    if not count:
        return goal
    met = bisect.bisect_left(range(1, count), True, key=is_hopeless)
    return _blocking_step(model, prefix(met), goal.children[met if parts else 0], options)
