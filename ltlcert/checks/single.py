"""One check at a time from Python, on a model and on goals given as text. Each returns what `check` would."""

import contextlib
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import overload

from ltlcert.agents.opening import AgentLike, open_agent
from ltlcert.agents.planner.belief import aligned_belief
from ltlcert.audit.behaviour.assured.assurance import Assurance
from ltlcert.audit.behaviour.bounded.amplification import Amplification
from ltlcert.audit.behaviour.bounded.performance import Boundedness
from ltlcert.audit.behaviour.rationalized.result import Rationalization
from ltlcert.audit.certificate.certificate import Certificate
from ltlcert.audit.certificate.entry import Entry
from ltlcert.audit.parametric.families.width import ProbeFamily
from ltlcert.audit.parametric.specific.decision import Specificity
from ltlcert.base.arguments import check_argument, checked
from ltlcert.base.errors import InputError
from ltlcert.base.numbers import NumberLike, exact, fraction, short_text
from ltlcert.base.options import Options
from ltlcert.checking.probability import Optimum
from ltlcert.checking.reward import Expectation
from ltlcert.checks.certificates import certificates_in
from ltlcert.checks.check import Check, Job, OwnResult
from ltlcert.checks.kinds.amplified import AmplifiedCheck
from ltlcert.checks.kinds.assured import AssuredCheck
from ltlcert.checks.kinds.bounded import BoundedCheck
from ltlcert.checks.kinds.certified import CertifiedCheck
from ltlcert.checks.kinds.expectation import ExpectationCheck
from ltlcert.checks.kinds.optimum import MaxCheck, MinCheck
from ltlcert.checks.kinds.probes import ProbesCheck
from ltlcert.checks.kinds.rationalized import RationalizedCheck
from ltlcert.checks.kinds.specific import SpecificCheck
from ltlcert.formats.logs.log import StepLog
from ltlcert.logic.goals.clauses import refuse_ltl
from ltlcert.logic.goals.goal_file import parse_goal
from ltlcert.logic.goals.tree import Goal
from ltlcert.model.model import Model, Starts, transition_of
from ltlcert.policies.planning import plan
from ltlcert.policies.policy import Policy
from ltlcert.product.optimum import optima

# One goal, a list of goals, or goals by name.
Goals = str | Sequence[str] | Mapping[str, str]
Optima = Optimum | list[Optimum] | dict[str, Optimum]
Triple = tuple[str, str, str]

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
    return _shaped_like(goal, MaxCheck(_read(goal, model, takes_ltl=True)), model, options)


@overload
def minimum(model: Model, goal: str, *, options: Options = ...) -> Optimum: ...
@overload
def minimum(model: Model, goal: Mapping[str, str], *, options: Options = ...) -> dict[str, Optimum]: ...
@overload
def minimum(model: Model, goal: list[str] | tuple[str, ...], *, options: Options = ...) -> list[Optimum]: ...
@checked
def minimum(model: Model, goal: Goals, *, options: Options = _DEFAULTS) -> Optima:
    """The least probability with which a policy meets the goal. The goals of a list or a map are solved together."""
    return _shaped_like(goal, MinCheck(_read(goal, model, takes_ltl=True)), model, options)


@checked
def values(
    model: Model, goal: str, *, minimize: bool = False, options: Options = _DEFAULTS
) -> dict[str, Fraction | tuple[float, float]]:
    """The maximum, or the minimum, from each state. Where the sound engine has no exact value, it gives two bounds."""
    everywhere = model.with_starts(Starts(tuple(range(model.state_count))))
    (found,) = optima(everywhere, _read(goal, model, takes_ltl=True), not minimize, options).values.values()
    return {
        name: (own.lower, own.upper) if own.value is None else own.value
        for name, own in zip(model.states, found, strict=True)
    }


@checked
def expected_steps(model: Model, goal: str, *, maximize: bool = False, options: Options = _DEFAULTS) -> Expectation:
    """The fewest, or the most, expected steps until the goal is met."""
    return _only_result(ExpectationCheck(_read(goal, model), maximize), model, options)


@checked
def expected_reward(
    model: Model, reward: str, goal: str, *, maximize: bool = False, options: Options = _DEFAULTS
) -> Expectation:
    """The least, or the greatest, expected sum of one of the model's rewards until the goal is met."""
    return _only_result(ExpectationCheck(_read(goal, model), maximize, reward), model, options)


@checked
def optimal_policy(
    model: Model,
    goal: str,
    *,
    minimize: bool = False,
    belief: Model | StepLog | None = None,
    options: Options = _DEFAULTS,
) -> Policy:
    """The quickest policy that achieves the maximum, or one for the minimum. With `belief`, it is a planner's."""
    goals = _read(goal, model, takes_ltl=True)
    if belief is not None:
        return plan(model, aligned_belief(model, belief), goals, options, maximize=not minimize)
    policy = optima(model, goals, not minimize, options, with_policy=True).policy
    assert policy is not None
    return policy()


@checked
def specific(
    model: Model, goal: str, transition: Triple, *, everywhere: bool = False, options: Options = _DEFAULTS
) -> Specificity:
    """Whether the goal's optimum depends on the transition's probability alone."""
    return _only_result(SpecificCheck(_read(goal, model), transition_of(transition), everywhere), model, options)


@checked
def probes(
    model: Model,
    family: Goals,
    transition: Triple,
    *,
    delta: NumberLike,
    width: NumberLike | None = None,
    options: Options = _DEFAULTS,
) -> ProbeFamily:
    """How finely the answers to a family pin the transition's probability down."""
    most = None if width is None else _share("width", width)
    check = ProbesCheck(_read(family, model), transition_of(transition), _share("delta", delta), most)
    return _only_result(check, model, options)


@checked
def certified(
    model: Model,
    agent: AgentLike,
    family: Goals,
    transition: Triple,
    *,
    delta: NumberLike,
    repeatable: bool = False,
    options: Options = _DEFAULTS,
) -> Entry:
    """Certify one transition with a family of one's own. `certify` uses the built-in probes."""
    check = CertifiedCheck(_read(family, model), transition_of(transition), _share("delta", delta))
    return _only_result(check, model, options.declaring(repeatable), agent)


@checked
def bounded(
    model: Model,
    agent: AgentLike,
    goal: str,
    *,
    delta: NumberLike,
    repeatable: bool = False,
    options: Options = _DEFAULTS,
) -> Boundedness:
    """Whether the agent's whole policy achieves 1 - delta of the optimum."""
    check = BoundedCheck(_read(goal, model, takes_ltl=True), _share("delta", delta))
    return _only_result(check, model, options.declaring(repeatable), agent)


@checked
def amplified(
    model: Model,
    agent: AgentLike,
    goal: str,
    *,
    delta: NumberLike,
    repeatable: bool = False,
    options: Options = _DEFAULTS,
) -> Amplification:
    """A repetition of the goal on which the agent is not bounded."""
    check = AmplifiedCheck(_read(goal, model), _share("delta", delta))
    return _only_result(check, model, options.declaring(repeatable), agent)


@checked
def rationalized(
    model: Model,
    agent: AgentLike,
    goals: Goals,
    *,
    delta: NumberLike,
    transition: Triple | None = None,
    gamma: NumberLike | None = None,
    repeatable: bool = False,
    options: Options = _DEFAULTS,
) -> Rationalization:
    """A nearby model in which the agent is bounded. With `transition`, the goals are a family of probes for it."""
    check = RationalizedCheck(
        _read(goals, model),
        delta=_share("delta", delta),
        gamma=None if gamma is None else _share("gamma", gamma),
        transition=None if transition is None else transition_of(transition),
    )
    return _only_result(check, model, options.declaring(repeatable), agent)


@checked
def assured(
    model: Model,
    agent: AgentLike | Certificate | list[Certificate] | tuple[Certificate, ...],
    goal: str,
    *,
    trials: int,
    delta: NumberLike,
    repeatable: bool = False,
    options: Options = _DEFAULTS,
) -> Assurance:
    """The success that the transitions on which the agent is certified guarantee. Certificates can stand in for it."""
    check = AssuredCheck(_read(goal, model), trials, _share("delta", delta))
    if not isinstance(agent, Certificate | list | tuple):
        return _only_result(check, model, options.declaring(repeatable), agent)
    if not (certificates := certificates_in(agent)):
        raise InputError("there are no certificates")
    return check.run(Job(model, options, certificates=certificates)).results[0]


def _only_result(check: Check[OwnResult], model: Model, options: Options, agent: AgentLike | None = None) -> OwnResult:
    with contextlib.nullcontext() if agent is None else open_agent(agent, model, options=options) as opened:
        return check.run(Job(model, options, opened)).results[0]


def _shaped_like(goals: Goals, check: Check[Optimum], model: Model, options: Options) -> Optima:
    found = {result.goal: result for result in check.run(Job(model, options)).results}
    if isinstance(goals, str):
        return found[goals]
    return found if isinstance(goals, Mapping) else [found[text] for text in goals]


def _read(goals: Goals, model: Model, *, takes_ltl: bool = False) -> dict[str, Goal]:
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


def _share(name: str, value: NumberLike) -> Fraction:
    number = exact(value)
    if not 0 <= number <= 1:
        raise InputError(f"{name} must lie between 0 and 1, but it is {short_text(number)}")
    return fraction(number)
