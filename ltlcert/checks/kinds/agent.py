"""`check agent G [OP x]`, and the same with `steps to G`, `reward "NAME" …` or `share [c]` in the place of G"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Self

from ltlcert.audit.behaviour.evaluation.chain import evaluate_policy
from ltlcert.audit.behaviour.evaluation.question import Cost, Question, Return, Success
from ltlcert.audit.behaviour.evaluation.result import Evaluation
from ltlcert.checking.cosafe import until_good_prefix
from ltlcert.checking.payoffs.payoff import LongRun
from ltlcert.checking.payoffs.result import payoff_name
from ltlcert.checking.starts import Extreme
from ltlcert.checks.check import Check, Findings, Job
from ltlcert.checks.kinds.payoff import read_payoff
from ltlcert.display.phrases import value_text
from ltlcert.logic.goals.clauses import Clauses
from ltlcert.logic.goals.statements import Threshold
from ltlcert.logic.goals.text import unquoted
from ltlcert.logic.goals.tree import Condition, Goal, Step


@dataclass(frozen=True)
class AgentCheck(Check[Evaluation]):
    """There is one question, or one for each member of a family."""

    questions: Mapping[str, Question]
    comparison: Threshold | None = None
    extreme: Extreme | None = None

    result_type = Evaluation
    needs_agent = True

    @classmethod
    def read(cls, clauses: Clauses) -> Self:
        return cls(_questions(clauses), clauses.comparison())

    @property
    def goals(self) -> dict[str, Goal]:
        return {name: asked.goal for name, asked in self.questions.items() if not isinstance(asked, Return)}

    def run(self, job: Job) -> Findings[Evaluation]:
        terms = self.questions, self.comparison, job.options
        if policy := job.agent.policy(self.goals, job.options):
            return Findings(evaluate_policy(job.model, policy, *terms, self.extreme))
        from ltlcert.audit.behaviour.evaluation.black_box import evaluate_black_box

        return Findings(evaluate_black_box(job.model, job.agent, *terms))

    def asked_goals(self) -> Iterable[Goal]:
        counted = (asked.counted for asked in self.questions.values() if isinstance(asked, Return))
        return [*self.goals.values(), *(Step("Now", one) for one in counted if isinstance(one, Condition))]

    @classmethod
    def describe(cls, result: Evaluation) -> list[str]:
        if result.lower is None or result.upper is None or isinstance(result.value, float):
            return [str(result.value)]
        return [value_text(result.value, result.lower, result.upper)]


def _questions(clauses: Clauses) -> dict[str, Question]:
    resolver = clauses.resolver
    reward = unquoted(clauses["STRING"].text) if clauses.has("STRING") else None
    if reward is not None:
        resolver.model.find_reward(reward, clauses["STRING"].place)
    if not clauses.has("subject"):
        asked = (
            Return(read_payoff(clauses["payoff"], resolver), reward)
            if clauses.has("payoff")
            else Return(LongRun(), resolver.condition(clauses["of_share"].parts[0]))
        )
        return {payoff_name(asked.payoff, asked.counted): asked}
    goals, place = clauses.goals(takes_ltl=True), clauses["subject"].place
    if reward is None and not clauses.has("in_steps"):
        return {name: Success(goal) for name, goal in goals.items()}
    return {name: Cost(until_good_prefix(goal, place), reward) for name, goal in goals.items()}
