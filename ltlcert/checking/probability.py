"""`check max` and `check min`."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import TYPE_CHECKING, NamedTuple

from ltlcert.base.options import Options
from ltlcert.base.results import ONLY_IF_SET, UNBOUNDED, Verdict
from ltlcert.checking.starts import Extreme, FromEveryStart, deciding, placed, shown_value, spread, start_name
from ltlcert.logic.goals import tree
from ltlcert.logic.goals.statements import Comparison
from ltlcert.logic.goals.text import formula_text
from ltlcert.logic.goals.tree import Goal
from ltlcert.model.model import Model
from ltlcert.model.run import Run
from ltlcert.product.optimum import Pass, Value, optima

if TYPE_CHECKING:
    from ltlcert.policies.policy import Policy
    from ltlcert.policies.runs import RunFinder

_MOST_EXPLAINED = 3


@dataclass(frozen=True, kw_only=True)
class Optimum(FromEveryStart):
    """`lower` and `upper` enclose the optimum. `value` is exact, or None if the sound engine did not need it.

    `formula` is an `ltl` goal with its grouping shown. The first few failures have a `run` that explains them.
    `steps` is what a kept policy takes on average, over the runs on which it meets the goal. For the first few `ltl`
    goals, `route` is its likeliest run that meets the goal, if that run never settles it.
    """

    goal: str
    value: Fraction | None
    lower: float
    upper: float
    formula: str | None = field(default=None, metadata=ONLY_IF_SET)
    steps: float | None = field(default=None, metadata=ONLY_IF_SET | UNBOUNDED)
    run: Run | None = field(default=None, metadata=ONLY_IF_SET)
    route: Run | None = field(default=None, metadata=ONLY_IF_SET)

    def named_states(self) -> list[str]:
        run = (*self.run.stem[::2], *(self.run.loop or ())[::2]) if self.run else ()
        return [*super().named_states(), *run]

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
    extreme: Extreme | None = None,
) -> Optimized:
    found = optima(
        model,
        goals,
        maximize,
        options,
        is_enough=lambda value: _judge(value, comparison) != "unknown",
        with_policy=with_policy,
    )
    results: list[Optimum] = []
    finder = functools.cache(_run_finder)
    failures = 0
    for name, own in found.values.items():
        verdicts = [_judge(value, comparison) for value in own]
        index = deciding(verdicts, [comparison.distance(value.upper) if comparison else 0 for value in own])
        verdict, start = verdicts[index], start_name(model, index, verdicts[index])
        reason = f"the {'maximum' if maximize else 'minimum'} is not {comparison}" if verdict == "fail" else None
        run, failures = None, failures + (verdict == "fail")
        if comparison and verdict == "fail" and failures <= _MOST_EXPLAINED:
            meets = _is_too_high(own[index], comparison)
            run = finder(found.passes[name]).run(name, model.initial_states[index], meets=meets)
        route = None
        if with_policy and maximize and isinstance(goals[name], tree.Ltl) and len(results) < _MOST_EXPLAINED:
            route = finder(found.passes[name]).run(name, model.initial, meets=True)
        results.append(
            Optimum(
                verdict=verdict,
                reason=placed(start, reason),
                goal=name,
                **shown_value(own, extreme)._asdict(),
                start=start,
                filter=extreme,
                formula=formula_text(goals[name]),
                steps=None if extreme else found.steps.get(name),
                run=run,
                route=route if route and route.loop else None,
                **spread(model, own),
            )
        )
    return Optimized(results, found.policy)


def _judge(found: Value, comparison: Comparison | None) -> Verdict:
    if comparison is None:
        return "pass"
    if found.value is None and not 0 < comparison.threshold < 1:
        # Values of 0 and 1 are found on the graph, so this one lies strictly between.
        return comparison.judge(0.5, 0.5)
    return comparison.judge(*found.ends)


def _is_too_high(found: Value, comparison: Comparison) -> bool:
    """Of a value that fails the comparison."""
    if comparison.relation == "=":
        return _judge(found, Comparison(">", comparison.threshold)) == "pass"
    return comparison.relation in ("<", "<=")


def _run_finder(solved: Pass) -> "RunFinder":
    from ltlcert.policies.runs import RunFinder

    return RunFinder(solved)
