"""One question from Python, as text: a property of PRISM's, or what follows `check agent`."""

import os
import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, cast

from ltlcert.base.arguments import checked, takes_guided
from ltlcert.base.errors import InputError
from ltlcert.base.numbers import NumberLike
from ltlcert.base.options import Options
from ltlcert.checks.checker import Checker
from ltlcert.checks.outcome import Outcome
from ltlcert.checks.run import check, work_of
from ltlcert.checks.sweeps.ranges import Sweep, Values, refused_range
from ltlcert.checks.work import Request
from ltlcert.formats.logs.log import StepLog
from ltlcert.logic.goals.goal_file import GoalSource, GoalText
from ltlcert.logic.goals.model_statement import ModelLike
from ltlcert.model.model import Model

if TYPE_CHECKING:
    from ltlcert.audit.asking.opening import AgentLike
    from ltlcert.audit.behaviour.evaluation.result import Evaluation
    from ltlcert.gym.labels import LabelsLike
    from ltlcert.gym.simulator import EnvironmentLike, KeyLike


@checked
@takes_guided
def query(
    model: ModelLike,
    text: str,
    *,
    agent: "AgentLike | None" = None,
    constants: Mapping[str, Values] | None = None,
    options: Options | None = None,
) -> Any:
    """The result of one of PRISM's properties. Several, or a range of a constant, give an `Outcome`, as `check` does.

    Without an `agent` the whole model is built, so that states and policies are those that `load_model` gives.
    """
    options, sweep = options or Options(), Sweep(constants or {})
    if agent is None:
        work = work_of(Request((), model, (), [text], sweep, options, is_whole=True, with_policy=False), lambda _: None)
        work.validate()
        outcome = Outcome(tuple(ended.result for ended in work.run(Checker(options))))
    else:
        outcome = check(model=model, properties=text, agent=agent, constants=constants, options=options)
    if sweep.swept:
        return outcome
    if outcome.errors:
        raise InputError(outcome.errors[0])
    return outcome.checks[0].results[0] if len(outcome.checks) == 1 else outcome


@checked
@takes_guided
def evaluate(
    world: "ModelLike | EnvironmentLike",
    agent: "AgentLike",
    question: str,
    *,
    labels: "LabelsLike | None" = None,
    key: "KeyLike | None" = None,
    reward_range: "Sequence[float] | None" = None,
    constants: Mapping[str, NumberLike] | None = None,
    jobs: int = 1,
    repeatable: bool = False,
    options: Options | None = None,
) -> "Evaluation":
    """What the agent achieves. The `question` is what follows `check agent` in a goal file.

    The `world` is a model or its source, or else an environment or its maker, in which the agent is simulated.
    `gym:NAME` is the table, unless there are `labels`, a `key` or a `reward_range`.
    """
    if re.match(r"\s*(filter\s*\(|[PRS](min|max)?\s*(=\?|[<>{]))", question):
        raise InputError("this is one of PRISM's properties", hint="ask it with query(model, text, agent=agent)")
    text = GoalText(f"check agent {question}", "question")
    if others := GoalSource(text, None).outline()[1:]:
        raise InputError("expected one question, and this is a second", others[0].place)
    if swept := Sweep(constants or {}).swept:
        raise refused_range(swept[0])
    world = world.to_model() if isinstance(world, StepLog) else world
    is_for_episodes = any(given is not None for given in (labels, key, reward_range))
    is_spec = isinstance(world, str) and (world.startswith("python:") or (world.startswith("gym:") and is_for_episodes))
    is_model = isinstance(world, Model | str | os.PathLike) and not is_spec
    terms: dict[str, Any] = {"model" if is_model else "simulator": world}
    terms |= {"labels": labels, "key": key, "reward_range": reward_range, "constants": constants, "jobs": jobs}
    (done,) = check(text, agent=agent, repeatable=repeatable, options=options, **terms).checks
    return cast("Evaluation", done.results[0])
