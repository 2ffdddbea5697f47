"""`check max` and `check min`, of a probability or of an expected reward: verdicts, explaining runs and the policy."""

import dataclasses
import functools
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from ltlcert.base.errors import LimitError, Place, warn
from ltlcert.base.numbers import ONE, shorten
from ltlcert.base.options import Options
from ltlcert.base.results import NOT_IN_JSON, ONLY_IF_SET, UNBOUNDED, Verdict, verdict_of
from ltlcert.checking.starts import Extreme, FromEveryStart, Range, deciding, placed, shown_value, spread, start_name
from ltlcert.logic.goals.statements import Threshold
from ltlcert.logic.goals.text import formula_text
from ltlcert.logic.goals.tree import Goal, Ltl
from ltlcert.model.model import Model
from ltlcert.model.rewards import Reward
from ltlcert.model.run import Run
from ltlcert.product.objective import Objective
from ltlcert.product.optimum import GoalValues, goal_values, solve_goals
from ltlcert.product.solved import Solved
from ltlcert.product.start_values import INFINITE, MINUS_INFINITE, StartValues, Value

# A check that passes and keeps no policy does not pay for loading these.
if TYPE_CHECKING:
    from ltlcert.checking.explanation import Explainer
    from ltlcert.policies.optimal import OptimalPlay
    from ltlcert.policies.policy import Policy

_MOST_EXPLAINED = 3


@dataclass(frozen=True, kw_only=True)
class OptimalResult(FromEveryStart):
    """What the results of probabilities and rewards share."""

    goal: str
    find_policy: Callable[[], Any] | None = field(default=None, compare=False, metadata=NOT_IN_JSON)

    @functools.cached_property
    def policy(self) -> "Policy":
        """A policy that achieves the value, or the bound on it. It is worked out when it is first asked for."""
        assert self.find_policy is not None, "a result that was read back from a folder has its policy in a file"
        return self.find_policy()

    def named_states(self) -> list[str]:
        run = getattr(self, "run", None)
        return [*super().named_states(), *((*run.stem[::2], *(run.loop or ())[::2]) if run else ())]


@dataclass(frozen=True, kw_only=True)
class Optimum(OptimalResult):
    """`lower` and `upper` enclose the optimum. `value` is exact, or None if the sound engine did not need it.

    `formula` is an `ltl` goal with its grouping shown. The first few failures have a `run` that explains them.
    `steps` is what a kept policy takes on average, over the runs on which it meets the goal. For the first few `ltl`
    goals, `route` is its likeliest run that meets the goal, if that run never settles it.
    """

    value: Fraction | None
    lower: float
    upper: float
    formula: str | None = field(default=None, metadata=ONLY_IF_SET)
    steps: float | None = field(default=None, metadata=ONLY_IF_SET | UNBOUNDED)
    run: Run | None = field(default=None, metadata=ONLY_IF_SET)
    route: Run | None = field(default=None, metadata=ONLY_IF_SET)


@dataclass(frozen=True, kw_only=True)
class Expectation(OptimalResult):
    """The expected steps or reward until the goal is met. `value`, `lower`, `upper` and `run` are as in an `Optimum`.

    The value is `math.inf`, and has no bounds, if the goal is missed with a positive chance: by some policy for the
    maximum, and by all for the minimum. Where no goal ends the run, `payoff` says what is measured, and `goal` is a
    text such as "over 100".

    A reward is `signed` if it is negative anywhere in the model. Both optima then range over the policies that surely
    meet the goal. If there is none, the maximum is `-math.inf` and the minimum `math.inf`. The other infinity says that
    such a policy can earn, or lose, any amount on the way. A total that is not well defined has no numbers at all.
    """

    range: Range | None = field(default=None, metadata=ONLY_IF_SET | UNBOUNDED)
    mean: Fraction | float | None = field(default=None, metadata=ONLY_IF_SET | UNBOUNDED)
    mean_bounds: tuple[float, float] | None = field(default=None, metadata=ONLY_IF_SET | UNBOUNDED)
    direction: Literal["min", "max"]
    value: Fraction | float | None = field(metadata=UNBOUNDED)
    lower: float | None = field(metadata=UNBOUNDED)
    upper: float | None = field(metadata=UNBOUNDED)
    reward: str | None = field(default=None, metadata=ONLY_IF_SET)
    signed: bool | None = field(default=None, metadata=ONLY_IF_SET)
    payoff: Literal["total", "cumulative", "instant", "average", "share"] | None = field(
        default=None, metadata=ONLY_IF_SET
    )
    run: Run | None = field(default=None, metadata=ONLY_IF_SET)


class CheckedOptima(NamedTuple):
    """`policy`, if it was asked for, writes out the one for all the goals. It solves nothing again."""

    results: list[Any]
    policy: "Callable[[], Policy] | None"


def counted_reward(model: Model, name: str | None, place: Place | None = None) -> Reward:
    """The reward of that name, or without a name 1 for each step."""
    if name is None:
        return Reward(np.zeros(model.row_count, np.int32), [ONE])
    return model.find_reward(name, place)


def is_decided(comparison: Threshold | None, objective: Objective, values: StartValues) -> bool:
    """Whether the values are narrow enough for a verdict from every initial state."""
    telling = values.telling(comparison.threshold if comparison else None).values()
    return all(_judge(comparison, objective, value) != "unknown" for value in telling)


def judge_starts(
    model: Model, values: StartValues, objective: Objective, comparison: Threshold | None, extreme: Extreme | None
) -> tuple[int, dict[str, Any]]:
    """The place of the initial state that decides the check, and the fields of its result that the values give."""
    judge = functools.partial(_judge, comparison, objective)
    places, telling = zip(*values.telling(comparison.threshold if comparison else None).items(), strict=True)
    decisive = deciding(list(map(judge, telling)), [_shortfall(value, comparison) for value in telling])
    index, verdict = places[decisive], judge(telling[decisive])
    start, shown = start_name(model, index, verdict), shown_value(telling, extreme)
    reason = f"the {objective.name} is not {comparison}"
    return index, {
        "verdict": verdict,
        "reason": placed(start, reason if verdict == "fail" else None),
        "start": start,
        "filter": extreme,
        # Only a mean needs all the values.
        **spread(model, list(values) if model.several_starts and model.several_starts.chances else telling),
        **({"value": shown.lower, "lower": None, "upper": None} if shown.is_infinite else shown._asdict()),
    }


def check_optimum(
    model: Model,
    goals: Mapping[str, Goal],
    objective: Objective,
    options: Options,
    comparison: Threshold | None = None,
    *,
    reward_name: str | None = None,
    extreme: Extreme | None = None,
    with_policy: bool = False,
) -> CheckedOptima:
    """An `Optimum` for each goal, or an `Expectation` if the objective has a reward."""
    is_enough = functools.partial(is_decided, comparison, objective)
    if with_policy:
        found = solve_goals(model, goals, objective, options, is_enough=is_enough, with_policy=True, with_table=True)
        optima = {name: GoalValues.of(goal) for name, goal in found.items()}
    else:
        optima = goal_values(model, goals, objective, options, is_enough)
    play = functools.cache(_optimal_play)
    explainer = functools.cache(lambda solved: _explainer(play(solved)))
    results: list[Optimum | Expectation] = []
    failures = 0
    for name, (values, solved) in optima.items():
        index, fields = judge_starts(model, values, objective, comparison, extreme)
        run, failures = None, failures + (fields["verdict"] == "fail")
        # No one policy, and so no run, shows that a signed reward has no bound.
        is_unbounded = objective.is_signed and values[index] == (INFINITE if objective.maximize else MINUS_INFINITE)
        if comparison and fields["verdict"] == "fail" and failures <= _MOST_EXPLAINED and not is_unbounded:
            is_infinite = values[index].is_infinite
            meets = not is_infinite if objective.reward else is_too_high(comparison, objective, values[index])
            # An infinite reward is explained by the policy that is the best, or the worst, at meeting the goal.
            if is_infinite:
                solved = functools.partial(_solved_for_probability, model, name, goals[name], objective, options)
            try:
                run = explainer(solved()).run(name, model.initial_states[index], meets=meets)
            except LimitError as error:
                warn(f"no run explains the failure of {shorten(name, 80)}: {error.with_hint}")
        find_policy = functools.partial(optimal_policy_for, model, name, goals[name], objective, options, values)
        fields |= {"goal": name, "run": run, "find_policy": find_policy}
        if objective.reward:
            fields["signed"] = objective.is_signed or None
            results.append(Expectation(**fields, direction="max" if objective.maximize else "min", reward=reward_name))
            continue
        route = None
        if with_policy and objective.maximize and isinstance(goals[name], Ltl) and len(results) < _MOST_EXPLAINED:
            route = explainer(solved()).run(name, model.initial, meets=True)
        steps = play(solved()).steps.get(name) if with_policy and not extreme else None
        formula = formula_text(goals[name])
        results.append(Optimum(**fields, formula=formula, steps=steps, route=route if route and route.loop else None))
    # With a policy, all the goals share one solved product.
    return CheckedOptima(results, (lambda: play(solved()).policy(model)) if with_policy else None)


def optimal_policy_for(
    model: Model, name: str, goal: Goal, objective: Objective, options: Options, reported: StartValues | None = None
) -> "Policy":
    """An optimal policy for one goal. The sound engine's is proved to do as well as the `reported` bounds."""

    def is_enough(values: StartValues) -> bool:
        pairs = zip(values, reported or (), strict=False)
        return all(new.lower >= old.lower if objective.maximize else new.upper <= old.upper for new, old in pairs)

    if reported:
        options = dataclasses.replace(options, precision=max(options.precision / 1000, min(options.precision, 1e-12)))
    found = solve_goals(model, {name: goal}, objective, options, is_enough=is_enough, with_policy=True)
    return _optimal_play(found[name].solved).policy(model)


def _solved_for_probability(model: Model, name: str, goal: Goal, objective: Objective, options: Options) -> Solved:
    sound = dataclasses.replace(options, engine="sound")
    return solve_goals(model, {name: goal}, Objective(objective.is_signed or not objective.maximize), sound)[
        name
    ].solved


def _judge(comparison: Threshold | None, objective: Objective, found: Value) -> Verdict:
    if comparison is None:
        return "pass"
    if found.is_infinite:
        return verdict_of(comparison.relation in ((">", ">=") if found == INFINITE else ("<", "<=")))
    is_inner = objective.reward is not None or 0 < comparison.threshold < 1
    # The probabilities 0 and 1 are found on the graph, so one that is only enclosed lies strictly between.
    return comparison.judge(*found.ends) if found.value is not None or is_inner else comparison.judge(0.5, 0.5)


def _shortfall(found: Value, comparison: Threshold | None) -> Fraction | float:
    return 0 if comparison is None else math.inf if found.is_infinite else comparison.distance(found.ends[1])


def is_too_high(comparison: Threshold, objective: Objective, found: Value) -> bool:
    """Whether a value that fails the comparison lies above what it allows."""
    if comparison.relation == "=":
        return _judge(Threshold(">", comparison.threshold), objective, found) == "pass"
    return comparison.relation in ("<", "<=")


def _optimal_play(solved: Solved) -> "OptimalPlay":
    from ltlcert.policies.optimal import OptimalPlay

    return OptimalPlay(solved)


def _explainer(play: "OptimalPlay") -> "Explainer":
    from ltlcert.checking.explanation import Explainer

    return Explainer(play)
