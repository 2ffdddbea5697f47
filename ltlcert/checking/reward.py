"""`check min|max steps to` and `check min|max reward to`."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from ltlcert.base.errors import InputError, Place
from ltlcert.base.numbers import ONE, short_text
from ltlcert.base.options import Options
from ltlcert.base.results import ONLY_IF_SET, UNBOUNDED, Verdict, verdict_of
from ltlcert.checking.starts import Extreme, FromEveryStart, Range, deciding, placed, shown_value, spread, start_name
from ltlcert.logic.goals.statements import Comparison
from ltlcert.logic.goals.tree import Goal
from ltlcert.model.model import Model
from ltlcert.model.rewards import Reward
from ltlcert.model.validation import row_name
from ltlcert.product.expectation import expectations
from ltlcert.product.optimum import Value

if TYPE_CHECKING:
    from ltlcert.policies.policy import Policy


@dataclass(frozen=True, kw_only=True)
class Expectation(FromEveryStart):
    """The expected steps or reward until the goal is met. `lower` and `upper` enclose it.

    `value` is exact, or None if the sound engine did not need it. It is `math.inf`, and has no bounds, if the goal is
    missed with a positive chance: by some policy for the maximum, and by all for the minimum.
    """

    range: Range | None = field(default=None, metadata=ONLY_IF_SET | UNBOUNDED)
    mean: Fraction | float | None = field(default=None, metadata=ONLY_IF_SET | UNBOUNDED)
    mean_bounds: tuple[float, float] | None = field(default=None, metadata=ONLY_IF_SET | UNBOUNDED)
    goal: str
    direction: Literal["min", "max"]
    value: Fraction | float | None = field(metadata=UNBOUNDED)
    lower: float | None = field(metadata=UNBOUNDED)
    upper: float | None = field(metadata=UNBOUNDED)
    reward: str | None = field(default=None, metadata=ONLY_IF_SET)


class Expected(NamedTuple):
    results: list[Expectation]
    policy: "Callable[[], Policy] | None"


def counted_reward(model: Model, name: str | None, place: Place | None = None) -> Reward:
    """The reward of that name, which must not be negative, or without a name 1 for each step."""
    if name is None:
        return Reward(np.zeros(model.row_count, np.int32), [ONE])
    reward = model.find_reward(name, place)
    is_negative = np.array([value < 0 for value in reward.values])[reward.value_id]
    if is_negative.any():
        row = int(is_negative.argmax())
        where = row_name(model.states[model.row_state[row]], model.action_of(row))
        message = f'the reward "{name}" is negative in {where}: {short_text(reward[row])}'
        raise InputError(message, place, "expected rewards are defined only for rewards of 0 or more")
    return reward


def check_expectation(
    model: Model,
    reward: str | None,
    goals: Mapping[str, Goal],
    maximize: bool,
    comparison: Comparison | None,
    options: Options,
    with_policy: bool = False,
    extreme: Extreme | None = None,
) -> Expected:
    found = expectations(
        model,
        counted_reward(model, reward),
        goals,
        maximize,
        options,
        is_enough=lambda value: _judge(value, comparison) != "unknown",
        with_policy=with_policy,
    )
    results = []
    for name, own in found.values.items():
        verdicts, shown = [_judge(value, comparison) for value in own], _shown(own, extreme)
        shortfalls = [comparison.distance(v.ends[0]) if comparison and v else math.inf for v in own]
        index = deciding(verdicts, shortfalls)
        verdict, start = verdicts[index], start_name(model, index, verdicts[index])
        reason = f"the {'maximum' if maximize else 'minimum'} is not {comparison}" if verdict == "fail" else None
        results.append(
            Expectation(
                verdict=verdict,
                reason=placed(start, reason),
                goal=name,
                direction="max" if maximize else "min",
                value=shown.value if shown else math.inf,
                lower=shown.lower if shown else None,
                upper=shown.upper if shown else None,
                filter=extreme,
                reward=reward,
                start=start,
                **_spread(model, own),
            )
        )
    return Expected(results, found.policy)


def _judge(found: Value | None, comparison: Comparison | None) -> Verdict:
    if comparison is None:
        return "pass"
    return comparison.judge(*found.ends) if found else verdict_of(comparison.relation in (">", ">="))


def _shown(values: Sequence[Value | None], extreme: Extreme | None) -> Value | None:
    finite = [value for value in values if value]
    if extreme is None:
        return values[0]
    return shown_value(finite, extreme) if finite and (extreme == "min" or len(finite) == len(values)) else None


def _spread(model: Model, values: Sequence[Value | None]) -> Mapping[str, Any]:
    finite = [value for value in values if value]
    if len(finite) == len(values) or model.several_starts is None:
        return spread(model, finite)
    least = min((value.ends[0] for value in finite), default=math.inf)
    return {"range": (least, math.inf), "mean": math.inf if model.several_starts.chances else None}
