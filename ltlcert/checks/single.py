"""The audit's checks from Python, one at a time, on goals given as text. Each returns what `check` would."""

import contextlib
from fractions import Fraction

from ltlcert.audit.asking.opening import AgentLike, open_agent
from ltlcert.audit.behaviour.assured.assurance import Assurance
from ltlcert.audit.behaviour.bounded.amplification import Amplification
from ltlcert.audit.behaviour.bounded.performance import Boundedness
from ltlcert.audit.behaviour.rationalized.result import Rationalization
from ltlcert.audit.certificate.certificate import Certificate
from ltlcert.audit.certificate.entry import Entry
from ltlcert.audit.parametric.families.width import ProbeFamily
from ltlcert.audit.parametric.specific.decision import Specificity
from ltlcert.base.arguments import checked
from ltlcert.base.errors import InputError
from ltlcert.base.numbers import NumberLike, exact, fraction, short_text
from ltlcert.base.options import Options
from ltlcert.checking.calls import Goals, read_goals
from ltlcert.checks.certificates import certificates_in
from ltlcert.checks.check import Check, Job, OwnResult
from ltlcert.checks.kinds.amplified import AmplifiedCheck
from ltlcert.checks.kinds.assured import AssuredCheck
from ltlcert.checks.kinds.bounded import BoundedCheck
from ltlcert.checks.kinds.certified import CertifiedCheck
from ltlcert.checks.kinds.probes import ProbesCheck
from ltlcert.checks.kinds.rationalized import RationalizedCheck
from ltlcert.checks.kinds.specific import SpecificCheck
from ltlcert.logic.goals.conditions import with_rounding
from ltlcert.model.model import Model, transition_of
from ltlcert.model.variables import StateLike

Triple = tuple[StateLike, str, StateLike]

_DEFAULTS = Options()


@checked
def specific(
    model: Model, goal: str, transition: Triple, *, everywhere: bool = False, options: Options = _DEFAULTS
) -> Specificity:
    """Whether the goal's optimum depends on the transition's probability alone."""
    return _only_result(
        SpecificCheck(read_goals(goal, model), transition_of(transition, model), everywhere), model, options
    )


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
    check = ProbesCheck(read_goals(family, model), transition_of(transition, model), _share("delta", delta), most)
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
    check = CertifiedCheck(read_goals(family, model), transition_of(transition, model), _share("delta", delta))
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
    check = BoundedCheck(read_goals(goal, model, takes_ltl=True), _share("delta", delta))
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
    check = AmplifiedCheck(read_goals(goal, model), _share("delta", delta))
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
        read_goals(goals, model),
        delta=_share("delta", delta),
        gamma=None if gamma is None else _share("gamma", gamma),
        transition=None if transition is None else transition_of(transition, model),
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
    check = AssuredCheck(read_goals(goal, model), trials, _share("delta", delta))
    if not isinstance(agent, Certificate | list | tuple):
        return _only_result(check, model, options.declaring(repeatable), agent)
    if not (certificates := certificates_in(agent)):
        raise InputError("there are no certificates")
    return _first(check, Job(model, options, certificates=certificates))


def _only_result(check: Check[OwnResult], model: Model, options: Options, agent: AgentLike | None = None) -> OwnResult:
    with contextlib.nullcontext() if agent is None else open_agent(agent, model, options=options) as opened:
        return _first(check, Job(model, options, opened))


def _first(check: Check[OwnResult], job: Job) -> OwnResult:
    return with_rounding(check.run(job).results, job.model, check.asked_goals())[0]


def _share(name: str, value: NumberLike) -> Fraction:
    number = exact(value)
    if not 0 <= number <= 1:
        raise InputError(f"{name} must lie between 0 and 1, but it is {short_text(number)}")
    return fraction(number)
