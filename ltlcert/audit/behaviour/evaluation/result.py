"""The result of `check agent`."""

from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, Literal

from ltlcert.audit.behaviour.bounded.diagnosis import Decision
from ltlcert.audit.behaviour.evaluation.question import Cost, Question, Success
from ltlcert.base.results import ONLY_IF_SET, UNBOUNDED
from ltlcert.checking.payoffs.result import PayoffKind, payoff_kind
from ltlcert.checking.starts import FromEveryStart, Range
from ltlcert.logic.goals.text import formula_text


@dataclass(frozen=True, kw_only=True)
class Evaluation(FromEveryStart):
    """What an agent achieves. `value`, `lower`, `upper`, `reward` and `payoff` are as in an `Expectation`.

    If `method` is "simulated", `value` is None, and the bounds hold at `confidence`. One of them may then be infinite.
    `estimate` is the mean over the runs. A failure may have the `decision` that loses the most, and a likely `trace`.
    A result of a `simulator`, and of no model, has its name. It is the mean over the states in which episodes start.
    """

    range: Range | None = field(default=None, metadata=ONLY_IF_SET | UNBOUNDED)
    mean: Fraction | float | None = field(default=None, metadata=ONLY_IF_SET | UNBOUNDED)
    mean_bounds: tuple[float, float] | None = field(default=None, metadata=ONLY_IF_SET | UNBOUNDED)
    goal: str
    measure: Literal["probability", "steps", "reward", "share"]
    value: Fraction | float | None = field(metadata=UNBOUNDED)
    lower: float | None = field(metadata=UNBOUNDED)
    upper: float | None = field(metadata=UNBOUNDED)
    method: Literal["chain", "unrolled", "simulated"]
    reward: str | None = field(default=None, metadata=ONLY_IF_SET)
    payoff: PayoffKind | None = field(default=None, metadata=ONLY_IF_SET)
    formula: str | None = field(default=None, metadata=ONLY_IF_SET)
    runs: int | None = field(default=None, metadata=ONLY_IF_SET)
    cut_off: int | None = field(default=None, metadata=ONLY_IF_SET)
    confidence: float | None = field(default=None, metadata=ONLY_IF_SET)
    estimate: float | None = field(default=None, metadata=ONLY_IF_SET | UNBOUNDED)
    simulator: str | None = field(default=None, metadata=ONLY_IF_SET)
    decision: Decision | None = field(default=None, metadata=ONLY_IF_SET)
    trace: tuple[str, ...] | None = field(default=None, metadata=ONLY_IF_SET)

    def named_states(self) -> list[str]:
        history = self.decision.history if self.decision else ()
        return [*super().named_states(), *history[::2], *(self.trace or ())[::2]]


def about(name: str, question: Question) -> dict[str, Any]:
    """The fields of a result that say what was asked."""
    if isinstance(question, Success):
        return {"goal": name, "measure": "probability", "formula": formula_text(question.goal)}
    if isinstance(question, Cost):
        return {"goal": name, "measure": "steps" if question.reward is None else "reward", "reward": question.reward}
    counted, kind = question.counted, payoff_kind(question.payoff, question.counted)
    measure = "share" if kind == "share" else "steps" if counted is None else "reward"
    return {"goal": name, "measure": measure, "payoff": kind, "reward": counted if isinstance(counted, str) else None}
