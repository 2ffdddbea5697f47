"""`check agent` for a policy that is known: the values of the chain that it induces."""

from collections.abc import Mapping

from ltlcert.audit.behaviour.evaluation.question import Question, Success
from ltlcert.audit.behaviour.evaluation.result import Evaluation, about
from ltlcert.automata.building import lazy_automaton
from ltlcert.base.options import Options
from ltlcert.checking.starts import Extreme
from ltlcert.logic.goals.statements import Threshold
from ltlcert.model.model import Model
from ltlcert.policies.induced import InducedChain
from ltlcert.policies.policy import Policy
from ltlcert.product.start_values import Value


def evaluate_policy(
    model: Model,
    policy: Policy,
    questions: Mapping[str, Question],
    comparison: Threshold | None,
    options: Options,
    extreme: Extreme | None = None,
) -> list[Evaluation]:
    results = []
    for name, question in questions.items():
        assert isinstance(question, Success)
        automaton = lazy_automaton(model, [question.goal], options.max_states)
        chain = InducedChain(automaton, policy.on(model), [policy.start(question.goal, model)], options)
        value = Value.exactly(chain.success_at_starts()[0][0])
        verdict = comparison.judge(*value.ends) if comparison else "pass"
        results.append(Evaluation(verdict=verdict, method="chain", **about(name, question), **value._asdict()))
    return results
