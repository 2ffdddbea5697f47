"""The model checker from Python, on a model and on goals given as text. Each call returns what `check` would."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import TYPE_CHECKING, Any, overload

from ltlcert.base.arguments import check_argument, checked
from ltlcert.base.errors import InputError
from ltlcert.base.numbers import NumberLike, amount_from_float, exact
from ltlcert.base.options import Options
from ltlcert.checking.cosafe import until_good_prefix
from ltlcert.checking.optimum import Expectation, Optimum, check_optimum, counted_reward, optimal_policy_for
from ltlcert.checking.payoffs.payoff import Cumulative, LongRun, Payoff, Total
from ltlcert.logic.goals.clauses import refuse_ltl
from ltlcert.logic.goals.conditions import with_rounding
from ltlcert.logic.goals.goal_file import parse_goal
from ltlcert.logic.goals.tree import Goal, Step
from ltlcert.model.model import Model, Starts
from ltlcert.model.variables import StateLike
from ltlcert.product.objective import Objective
from ltlcert.product.optimum import goal_values

if TYPE_CHECKING:
    from ltlcert.checking.payoffs.result import Counted
    from ltlcert.formats.logs.log import StepLog
    from ltlcert.policies.policy import Policy

# One goal, a list of goals, or goals by name.
Goals = str | Sequence[str] | Mapping[str, str]
Optima = Optimum | list[Optimum] | dict[str, Optimum]
_StateValue = Fraction | tuple[float, float]

_DEFAULTS = Options()


@overload
def maximum(model: Model, goal: str, *, options: Options = ...) -> Optimum: ...
@overload
def maximum(model: Model, goal: Mapping[str, str], *, options: Options = ...) -> dict[str, Optimum]: ...
@overload
def maximum(model: Model, goal: list[str] | tuple[str, ...], *, options: Options = ...) -> list[Optimum]: ...
@checked
def maximum(model: Model, goal: Goals, *, options: Options = _DEFAULTS) -> Optima:
    """The greatest probability with which a policy meets the goal. The goals of a list or a map are solved together."""
    return _optima(model, goal, True, options)


@overload
def minimum(model: Model, goal: str, *, options: Options = ...) -> Optimum: ...
@overload
def minimum(model: Model, goal: Mapping[str, str], *, options: Options = ...) -> dict[str, Optimum]: ...
@overload
def minimum(model: Model, goal: list[str] | tuple[str, ...], *, options: Options = ...) -> list[Optimum]: ...
@checked
def minimum(model: Model, goal: Goals, *, options: Options = _DEFAULTS) -> Optima:
    """The least probability with which a policy meets the goal. The goals of a list or a map are solved together."""
    return _optima(model, goal, False, options)


class StateValues(dict[str, _StateValue]):
    """A value for each state's name. A state of `model` can be looked up by its variables too."""

    model: Model

    def __getitem__(self, state: StateLike) -> _StateValue:
        return super().__getitem__(self._key(state))

    def get(self, state: StateLike, default: Any = None) -> Any:
        return super().get(self._key(state), default)

    def _key(self, state: StateLike) -> str:
        return self.model.state_name(state) if isinstance(state, Mapping) else str(state)


@checked
def values(model: Model, goal: str, *, minimize: bool = False, options: Options = _DEFAULTS) -> StateValues:
    """The maximum, or the minimum, from each state. Where the sound engine has no exact value, it gives two bounds."""
    everywhere = model.with_starts(Starts(tuple(range(model.state_count))))
    found = goal_values(everywhere, read_goals(goal, model, takes_ltl=True), Objective(not minimize), options)[goal]
    by_state = StateValues(
        (name, (lower, upper) if value is None else value)
        for name, (value, lower, upper) in zip(model.states, found.values, strict=True)
    )
    by_state.model = model
    return by_state


@checked
def expected_steps(model: Model, goal: str, *, maximize: bool = False, options: Options = _DEFAULTS) -> Expectation:
    """The fewest, or the most, expected steps until the goal is met."""
    return _expectation(model, None, goal, maximize, options)


@checked
def expected_reward(
    model: Model, reward: str, goal: str, *, maximize: bool = False, options: Options = _DEFAULTS
) -> Expectation:
    """The least, or the greatest, expected sum of one of the model's rewards until the goal is met."""
    return _expectation(model, reward, goal, maximize, options)


@checked
def total_reward(
    model: Model,
    reward: str,
    *,
    over: int | None = None,
    discount: NumberLike = 1,
    maximize: bool = False,
    options: Options = _DEFAULTS,
) -> Expectation:
    """The least, or the greatest, expected sum of a reward `over` so many steps, or else for ever."""
    if over is not None and (isinstance(over, bool) or not hasattr(over, "__index__")):
        raise InputError(f"a number of steps must be a whole number, not {over!r}")
    factor = amount_from_float(float(discount)) if isinstance(discount, float) else exact(discount)
    return _payoff(model, Total(factor) if over is None else Cumulative(int(over), factor), reward, maximize, options)


@checked
def long_run_average(
    model: Model,
    reward: str | None = None,
    *,
    share: str | None = None,
    maximize: bool = False,
    options: Options = _DEFAULTS,
) -> Expectation:
    """The least, or the greatest, long-run reward per step, or `share` of the steps at which a condition holds."""
    if (reward is None) == (share is None):
        raise InputError("give either a reward or a share", hint='a share is a condition, as in share="[S = room]"')
    if share is None:
        return _payoff(model, LongRun(), reward, maximize, options)
    step = parse_goal(share, model)
    if not (isinstance(step, Step) and step.operator == "Now"):
        raise InputError("a share is that of one condition", hint='write it in brackets, as in share="[S = room]"')
    return with_rounding([_payoff(model, LongRun(), step.condition, maximize, options)], model, [step])[0]


@checked
def optimal_policy(
    model: Model,
    goal: str,
    *,
    minimize: bool = False,
    belief: "Model | StepLog | None" = None,
    options: Options = _DEFAULTS,
) -> "Policy":
    """The quickest policy that achieves the maximum, or one for the minimum. With `belief`, it is a planner's."""
    goals = read_goals(goal, model, takes_ltl=True)
    if belief is None:
        return optimal_policy_for(model, goal, goals[goal], Objective(not minimize), options)
    from ltlcert.formats.logs.log import StepLog
    from ltlcert.policies.belief import aligned_belief
    from ltlcert.policies.planning import plan

    check_argument("belief", belief, Model | StepLog)
    return plan(model, aligned_belief(model, belief), goals, options, maximize=not minimize)


def _optima(model: Model, goals: Goals, maximize: bool, options: Options) -> Optima:
    parsed = read_goals(goals, model, takes_ltl=True)
    results = with_rounding(check_optimum(model, parsed, Objective(maximize), options).results, model, parsed.values())
    found = {result.goal: result for result in results}
    if isinstance(goals, str):
        return found[goals]
    return found if isinstance(goals, Mapping) else [found[text] for text in goals]


def _expectation(model: Model, reward: str | None, goal: str, maximize: bool, options: Options) -> Expectation:
    goals = {goal: until_good_prefix(read_goals(goal, model, takes_ltl=True)[goal])}
    objective = Objective(maximize, counted_reward(model, reward))
    results = check_optimum(model, goals, objective, options, reward_name=reward).results
    return with_rounding(results, model, goals.values())[0]


def _payoff(model: Model, payoff: Payoff, counted: "Counted", maximize: bool, options: Options) -> Expectation:
    from ltlcert.checking.payoffs.result import check_payoff

    return with_rounding([check_payoff(model, payoff, maximize, counted, options)], model, ())[0]


def read_goals(goals: Goals, model: Model, *, takes_ltl: bool = False) -> dict[str, Goal]:
    listed = [goals] if isinstance(goals, str) else goals
    named = listed if isinstance(listed, Mapping) else {str(text): text for text in listed}
    for text in named.values():
        check_argument("goal", text, str)
    if not named:
        raise InputError("there are no goals")
    parsed = {name: parse_goal(text, model) for name, text in named.items()}
    if not takes_ltl:
        refuse_ltl(parsed)
    return parsed
