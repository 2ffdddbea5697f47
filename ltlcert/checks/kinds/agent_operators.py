"""An operator of a property that has no min or max, and so speaks of the agent."""

from ltlcert.agents.planner.agent import Planner
from ltlcert.audit.behaviour.evaluation.chain import objective_of, policy_of, values_of
from ltlcert.audit.behaviour.evaluation.question import Cost, Question, Return, Success
from ltlcert.base.options import Options
from ltlcert.checking.formulas.measures import Quantity
from ltlcert.checking.payoffs.payoff import Payoff
from ltlcert.checking.payoffs.result import payoff_name
from ltlcert.checks.check import Job
from ltlcert.logic.properties.terms import Uncovered
from ltlcert.model.model import Model
from ltlcert.product.start_values import StartValues


def questions_of(quantity: Quantity) -> dict[str, Question]:
    """What an operator of a property asks of the agent."""
    subject, counted = quantity.subject, quantity.counted
    if isinstance(subject, Payoff):
        return {payoff_name(subject, counted): Return(subject, counted)}
    assert counted is None or isinstance(counted, str)
    return {quantity.name: Success(subject) if quantity.is_probability else Cost(subject, counted)}


def agent_values(job: Job, model: Model, quantity: Quantity, options: Options) -> StartValues:
    """The values of an operator inside a formula. `model` is the job's, with other initial states and more labels."""
    questions = questions_of(quantity)
    is_elsewhere = not set(model.initial_states) <= set(job.model.initial_states)
    # An upper bound stands for a maximum, and a planner is then to keep its reward low.
    policy = policy_of(model, job.agent, questions, not quantity.maximize, options, everywhere=is_elsewhere)
    if policy is None:
        raise Uncovered("a black box inside a formula: a simulation answers one P, R or T from the initial states")
    if is_elsewhere and len(policy.machine.memory) > 1 and not isinstance(job.agent, Planner):
        raise Uncovered("a policy with memory in other states than the initial ones, where its memory is not known")
    (values,) = values_of(model, policy, questions, objective_of(model, *questions.values()), options).values()
    return values
