"""`check bounded`: whether an agent's whole policy achieves 1 - delta of the optimum (Definition 2.3)."""

import dataclasses
import functools
import heapq
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from fractions import Fraction

from ltlcert.agents import Agent
from ltlcert.analysis.bounded.black_box import Interview, simulate
from ltlcert.analysis.bounded.diagnosis import Decision, Diagnosis, Point, moves_of_interview, moves_of_policy
from ltlcert.automata.automaton import Automaton
from ltlcert.base.numbers import decimal_text, exact, fraction, short_text
from ltlcert.base.options import Options
from ltlcert.base.results import Result
from ltlcert.goals.statements import Comparison
from ltlcert.goals.tree import Goal
from ltlcert.model.model import Model
from ltlcert.product.controlled import Controlled
from ltlcert.product.optimum import Probability, exact_values
from ltlcert.product.prospects import Prospects

_MOST_DIAGNOSED = 3


@dataclass(frozen=True, kw_only=True)
class Boundedness(Result):
    """`value` is the agent's success, or None if `method` is "simulated": the bounds then hold at `confidence`.

    The worst failures of a check have the `decision` that loses the most and a likely failing `trace`.
    """

    goal: str
    value: Fraction | None
    lower: float
    upper: float
    optimum: Fraction
    method: str
    runs: int | None = None
    cut_off: int | None = None
    confidence: float | None = None
    decision: Decision | None = None
    trace: tuple[str, ...] | None = None


def check_bounded(
    model: Model, agent: Agent, goals: Mapping[str, Goal], delta: Fraction, options: Options, *, diagnose: bool = True
) -> list[Boundedness]:
    automaton = Automaton(model, list(goals.values()), options.max_states)
    optima = exact_values(model, automaton, automaton.roots, True, options)
    prospects = functools.cache(lambda: Prospects(model, automaton, options))
    policy = agent.policy(goals, options)
    memories: list[int] = []
    values: list[Fraction] = []
    if policy:
        memories = [policy.start(goal) for goal in goals.values()]
        layers = Controlled(automaton, policy, memories, options.max_states)
        values = exact_values(model, layers, layers.roots, True, options)

    results: list[Boundedness] = []
    starts: list[Point] = []
    for index, (name, goal) in enumerate(goals.items()):
        judge = functools.partial(_judged, name, optima[index], delta)
        root = automaton.roots[index]
        if policy:
            results.append(judge(Probability.exactly(values[index]), "chain"))
            starts.append(Point(root, model.initial, memories[index]))
        else:
            interview = Interview(model, automaton, root, goal, agent)
            results.append(_ask(interview, prospects(), goal, judge, (1 - delta) * optima[index], len(goals), options))
            starts.append(Point(root, model.initial, interview.root))

    failed = [index for index, result in enumerate(results) if result.verdict == "fail" and diagnose]
    for index in heapq.nsmallest(_MOST_DIAGNOSED, failed, key=lambda i: Fraction(results[i].upper) / optima[i]):
        moves = moves_of_policy(prospects(), policy) if policy else moves_of_interview(prospects())
        diagnosis = Diagnosis(prospects(), starts[index], moves)
        trace = diagnosis.failing_trace(options.seed)
        results[index] = dataclasses.replace(results[index], decision=diagnosis.decision(), trace=trace)
    return results


def _ask(
    interview: Interview,
    prospects: Prospects,
    goal: Goal,
    judge: Callable[[Probability, str], Boundedness],
    threshold: Fraction,
    goal_count: int,
    options: Options,
) -> Boundedness:
    model = prospects.model
    if not goal.waits and interview.unroll(model.successors, lambda at: prospects.at(at.layer, at.state) > 0):
        return judge(Probability.exactly(interview.success(model)), "unrolled")
    alpha = fraction(1 - exact(options.confidence)) / goal_count
    simulation = simulate(interview, prospects, exact(threshold), alpha, options)
    result = judge(simulation.found, "simulated")
    reason = result.reason
    if result.verdict == "unknown":
        cut_off = f"{simulation.cut_off:,} were cut off at --horizon {options.horizon:,}"
        more = "can show only a failure, never that it is optimal" if threshold == result.optimum else "may decide"
        advice = cut_off if simulation.cut_off else f"more --runs {more}"
        reason = f"{simulation.runs:,} runs leave the success on either side of {decimal_text(threshold)}; {advice}"
    return dataclasses.replace(
        result, reason=reason, runs=simulation.runs, cut_off=simulation.cut_off, confidence=options.confidence
    )


def _judged(name: str, optimum: Fraction, delta: Fraction, found: Probability, method: str) -> Boundedness:
    verdict = Comparison(">=", (1 - delta) * optimum).judge(*found.ends)
    share = "the optimum" if delta == 0 else f"{short_text(1 - delta)} of the optimum"
    return Boundedness(
        verdict=verdict,
        reason=f"the agent achieves less than {share}" if verdict == "fail" else None,
        goal=name,
        value=found.value,
        lower=found.lower,
        upper=found.upper,
        optimum=optimum,
        method=method,
    )
