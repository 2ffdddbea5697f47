"""Say why an optimum of 0 may not be what the goal's author meant."""

import bisect
import itertools
from collections.abc import Mapping

from ltlcert.base.errors import LimitError, Place, warn
from ltlcert.base.numbers import shorten
from ltlcert.base.options import Options
from ltlcert.logic.goals import tree
from ltlcert.logic.goals.text import condition_text, goal_text
from ltlcert.logic.goals.tree import Goal
from ltlcert.model.model import Model
from ltlcert.product.objective import Objective
from ltlcert.product.optimum import goal_values

_MOST_EXPLAINED = 3


def warn_of_blocking_steps(model: Model, goals: Mapping[str, Goal], place: Place, options: Options) -> None:
    """Name the step that blocks each of these goals, whose maximum is 0."""
    for name in list(goals)[:_MOST_EXPLAINED]:
        try:
            before, blocker = _blocking_step(model, [], goals[name], options)
            cause = "" if isinstance(blocker, tree.Ltl) else f": it is blocked at {shorten(goal_text(blocker), 120)}"
        except LimitError:
            continue
        hint = _first_hit_hint(before[-1], blocker) if before else None
        warn(f"no policy can meet {shorten(name, 80)}{cause}{f'; {hint}' if hint else ''}", place)


def warn_of_first_hits(model: Model, goals: Mapping[str, Goal], place: Place, options: Options) -> None:
    """Of these goals, whose minimum is 0, those that would be worth more with a second try."""
    for name, goal in list(goals.items())[:_MOST_EXPLAINED]:
        match goal:
            case tree.Sequence((tree.Step("Eventually", first) as wait, tree.Step("Now", second) as test)):
                if not _is_zero(model, tree.Step("Eventually", tree.And((first, second))), False, options):
                    warn(f"the minimum of {shorten(name, 80)} is 0; {_first_hit_hint(wait, test)}", place)


def _first_hit_hint(before: Goal, step: Goal) -> str | None:
    while isinstance(before, tree.Sequence | tree.Repeat | tree.Within | tree.Avoiding) and before.depth:
        before = before.children[-1]
    if not (isinstance(before, tree.Step) and isinstance(step, tree.Step)):
        return None
    if before.operator != "Eventually" or step.operator == "Eventually":
        return None
    first, second = (_atom_text(part.condition) for part in (before, step))
    formula = f"ltl {{ F ({first} & {'X ' * (step.operator == 'Next')}{second}) }}"
    return f"Eventually stops at the first {first}, and {formula} allows any"


def _atom_text(condition: tree.Condition) -> str:
    text = shorten(condition_text(condition), 60)
    is_bare = isinstance(condition, tree.Label) and text.isidentifier() and text.strip("FGX")
    return text if is_bare else f"[{text}]"


def _is_zero(model: Model, goal: Goal, maximize: bool, options: Options) -> bool:
    quickly = Options(engine="sound", precision=0.9, max_states=options.max_states)
    return not goal_values(model, {"": goal}, Objective(maximize), quickly)[""].values.ends.any()


def _blocking_step(model: Model, before: list[Goal], goal: Goal, options: Options) -> tuple[list[Goal], Goal]:
    """The first part of `goal` that cannot be met after `before`, which can, and all that comes before that part."""

    def is_impossible(parts: list[Goal]) -> bool:
        return _is_zero(model, tree.Sequence(tuple(parts)), True, options)

    if isinstance(goal, tree.Within | tree.Avoiding | tree.AllOf):
        for part in itertools.islice(goal.children, 32):
            if is_impossible([*before, part]):
                return _blocking_step(model, before, part, options)
    parts = goal.parts if isinstance(goal, tree.Sequence) else ()
    count = goal.times if isinstance(goal, tree.Repeat) else len(parts)

    def prefix(length: int) -> list[Goal]:
        return (
            [*before, tree.Repeat(length, goal.body)] if isinstance(goal, tree.Repeat) else [*before, *parts[:length]]
        )

    if not count:
        return before, goal
    met = bisect.bisect_left(range(1, count), True, key=lambda length: is_impossible(prefix(length)))
    return _blocking_step(model, prefix(met), goal.children[met if parts else 0], options)
