"""`check amplified`: repeat a goal on which an agent falls short until it is not bounded (Proposition 3.1).

An agent that gets 5/9 of the optimum gets (5/9)^4 < 0.1 of it on four copies, so it is not bounded at delta 0.9. Copies
that overlap can contradict each other, so between them play takes a step and returns to the start. The proposition
assumes that the agent behaves the same in each copy, so the agent is evaluated on the repeated goal.
"""

import bisect
from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

from flint import arb

from ltlcert.agents.agent import Agent
from ltlcert.audit.behaviour.bounded.performance import Boundedness, check_bounded
from ltlcert.base.errors import LimitError
from ltlcert.base.numbers import exact, whole_text
from ltlcert.base.options import MOST_TRIALS, Options
from ltlcert.base.results import NOT_IN_JSON, ONLY_IF_SET, Result, Verdict
from ltlcert.logic.goals import tree
from ltlcert.logic.goals.text import for_goal_file, goal_text, quoted
from ltlcert.logic.goals.tree import Goal
from ltlcert.model.model import Model
from ltlcert.product.domain.arithmetic import Rationals
from ltlcert.product.domain.walks import Walks
from ltlcert.product.objective import MAXIMUM


@dataclass(frozen=True, kw_only=True)
class Amplification(Result):
    """The result of `check amplified`. `amplified` is the text of the repeated goal, to which the values refer.

    If none was built, they refer to `goal`. Of several initial states, `start` is the one whose flaw is amplified.
    """

    goal: str
    repetitions: int | None
    amplified: str | None
    value: Fraction | None
    lower: float
    upper: float
    optimum: Fraction
    delta: Fraction = field(metadata=NOT_IN_JSON)
    world: Model = field(metadata=NOT_IN_JSON)
    start: str | None = field(default=None, metadata=ONLY_IF_SET)

    def named_states(self) -> list[str]:
        return [] if self.start is None else [self.start]

    def files(self, stem: str) -> Mapping[str, Any]:
        if self.amplified is None:
            return {}
        goal = for_goal_file(self.amplified, self.world.variables)
        text = (
            f"model {quoted(f'{stem}.model.json')}\n\ngoal amplified = {goal}\n\ncheck max amplified\n"
            f"# With --agent:\n# check bounded amplified delta {whole_text(self.delta)}\n"
        )
        return {f"{stem}.goals": text, f"{stem}.model.json": self.world.to_json()}


def check_amplified(
    model: Model, agent: Agent, goals: Mapping[str, Goal], delta: Fraction, options: Options
) -> list[Amplification]:
    walks = Walks(Rationals(), MAXIMUM)
    singles = check_bounded(model, agent, goals, Fraction(0), options, diagnose=False, walks=walks)
    return [_amplify(model, agent, goals[once.goal], once, delta, options, walks) for once in singles]


def _amplify(
    model: Model, agent: Agent, goal: Goal, once: Boundedness, delta: Fraction, options: Options, walks: Walks
) -> Amplification:
    """`once` compares the agent with the optimum on one copy of the goal."""
    if (start := once.start if once.verdict == "fail" else None) is not None:
        model = model.starting_at(start)
        (once,) = check_bounded(model, agent, {once.goal: goal}, Fraction(0), options, diagnose=False)

    def repeated(times: int) -> Goal:
        spacer = tree.Step("Next", tree.TRUE), tree.Step("Eventually", tree.StateIn((model.states[model.initial],)))
        return goal if times == 1 else tree.Sequence((goal, tree.Repeat(times - 1, tree.Sequence((*spacer, goal)))))

    def result(verdict: Verdict, reason: str | None, found: Boundedness = once, times: int = 0) -> Amplification:
        return Amplification(
            verdict=verdict,
            reason=reason,
            goal=once.goal,
            repetitions=times or None,
            amplified=goal_text(repeated(times)) if times else None,
            value=found.value,
            lower=found.lower,
            upper=found.upper,
            optimum=found.optimum,
            delta=delta,
            world=model,
            start=start,
        )

    if once.verdict == "pass":
        return result("fail", "the agent is optimal on this goal, so there is no flaw to amplify")
    if delta == 1:
        return result("fail", "every agent is bounded on every goal at delta 1")
    if once.verdict == "unknown":
        return result("unknown", f"simulation shows no flaw to amplify: {once.reason}")
    share = (Fraction(once.upper) if once.value is None else once.value) / once.optimum
    times = 1 + bisect.bisect_left(range(1, MOST_TRIALS + 1), True, key=lambda n: _is_below(share, n, 1 - delta))
    if times > MOST_TRIALS:
        return result("unknown", f"the flaw is so slight that it would take over {MOST_TRIALS:,} repetitions")

    try:
        (found,) = check_bounded(
            model, agent, {once.goal: repeated(times)}, delta, options, diagnose=False, walks=walks
        )
    except LimitError as error:
        return result("unknown", f"{times:,} repetitions cannot be evaluated: {error}")
    if found.verdict == "fail":
        return result("pass", None, found, times)
    if found.verdict == "unknown":
        return result("unknown", found.reason, found, times)
    if found.optimum == 0:
        return result("fail", "no policy can meet the repeated goal: there is no way back to the start", found, times)
    return result("fail", "the agent is bounded on the repeated goal: it does not repeat its flaw", found, times)


def _is_below(share: Fraction, times: int, limit: Fraction) -> bool:
    """Whether share^times < limit. Interval arithmetic settles all but near ties, without the huge exact power."""
    difference = arb(exact(share)) ** times - arb(exact(limit))
    return bool(difference < 0) if difference < 0 or difference > 0 else share**times < limit
