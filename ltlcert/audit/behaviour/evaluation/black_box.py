"""`check agent` for a black box on a model."""

from collections.abc import Mapping

from ltlcert.agents.agent import Agent
from ltlcert.audit.behaviour.evaluation.question import Question
from ltlcert.audit.behaviour.evaluation.result import Evaluation
from ltlcert.base.options import Options
from ltlcert.logic.goals.statements import Threshold
from ltlcert.model.model import Model


def evaluate_black_box(
    model: Model, agent: Agent, questions: Mapping[str, Question], comparison: Threshold | None, options: Options
) -> list[Evaluation]:
    raise NotImplementedError
