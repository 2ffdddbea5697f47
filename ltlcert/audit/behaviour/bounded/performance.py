"""`check bounded`: whether an agent's whole policy achieves 1 - delta of the optimum (Definition 2.3)."""

import dataclasses
import functools
import heapq
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction

from ltlcert.agents.agent import Agent
from ltlcert.audit.behaviour.bounded.black_box import HistoryTree, is_short, simulate
from ltlcert.audit.behaviour.bounded.diagnosis import Decision, Diagnosis
from ltlcert.automata.building import minimal_if_small
from ltlcert.base.errors import warn
from ltlcert.base.numbers import decimal_text, exact, fraction, readable, short_text
from ltlcert.base.options import Options
from ltlcert.base.results import ONLY_IF_SET
from ltlcert.checking.starts import FromEveryStart, deciding, placed, spread, start_name
from ltlcert.logic.goals.statements import Threshold
from ltlcert.logic.goals.text import formula_text
from ltlcert.logic.goals.tree import Goal, Ltl
from ltlcert.model.model import Model
from ltlcert.policies.induced import InducedChain
from ltlcert.policies.runs import Point
from ltlcert.product.explore import explore
from ltlcert.product.optimum import exact_maxima
from ltlcert.product.solved import Value
from ltlcert.product.value_function import ValueFunction

_MOST_DIAGNOSED = 3


@dataclass(frozen=True, kw_only=True)
class Boundedness(FromEveryStart):
    """The result of `check bounded`. `value` is the agent's success.

    If `method` is "simulated", `value` is None and the bounds hold at `confidence`. The worst failures of a check have
    the `decision` that loses the most and a likely failing `trace`. `repeatable` is False if the agent was seen to
    answer one request in two ways.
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
    repeatable: bool | None = field(default=None, metadata=ONLY_IF_SET)
    formula: str | None = field(default=None, metadata=ONLY_IF_SET)

    def named_states(self) -> list[str]:
        history = self.decision.history if self.decision else ()
        return [*super().named_states(), *history[::2], *(self.trace or ())[::2]]


def check_bounded(
    model: Model, agent: Agent, goals: Mapping[str, Goal], delta: Fraction, options: Options, *, diagnose: bool = True
) -> list[Boundedness]:
    automaton = minimal_if_small(model, list(goals.values()), options.max_states)
    optima = exact_maxima(explore(model, automaton, options.max_states))
    optimal = functools.cache(lambda: ValueFunction(model, automaton, options))
    policy = agent.policy(goals, options)
    memories = [policy.start(goal) for goal in goals.values()] if policy else []
    machine = policy.on(model) if policy else None
    chain = InducedChain(automaton, machine, memories, options) if machine else None
    values = chain.success_at_starts() if chain else []

    def from_each_start(index: int, name: str, goal: Goal) -> Iterator[tuple[Boundedness, Point]]:
        root, questions = automaton.roots[index], len(goals) * len(model.initial_states)
        for place, (start, optimum) in enumerate(zip(model.initial_states, optima[index], strict=True)):
            judge = functools.partial(_judged, name, optimum, delta)
            if policy:
                yield judge(Value.exactly(values[index][place]), "chain"), Point(start, memories[index], root)
                continue
            histories = HistoryTree(model, automaton, root, goal, agent, start)
            result = _judge_black_box(histories, optimal(), goal, judge, (1 - delta) * optimum, questions, options)
            yield result, Point(start, histories.root, root)
            # Answers may cost money, and no other start can undo a failure.
            if result.verdict == "fail":
                return

    results: list[Boundedness] = []
    failures: dict[int, tuple[Fraction, Point]] = {}
    for index, (name, goal) in enumerate(goals.items()):
        by_start, points = zip(*from_each_start(index, name, goal), strict=True)
        shares = [Fraction(result.upper) / result.optimum if result.optimum else Fraction(1) for result in by_start]
        worst = deciding([result.verdict for result in by_start], [1 - share for share in shares])
        results.append(dataclasses.replace(_over_starts(model, by_start, worst), formula=formula_text(goal)))
        if results[-1].verdict == "fail" and diagnose:
            failures[index] = shares[worst], points[worst]

    for index in heapq.nsmallest(_MOST_DIAGNOSED, failures, key=lambda index: failures[index][0]):
        is_ltl = isinstance(goals[results[index].goal], Ltl)
        diagnosis = Diagnosis(optimal(), failures[index][1], machine, chain if is_ltl else None)
        trace = diagnosis.failing_trace(options.seed)
        results[index] = dataclasses.replace(results[index], decision=diagnosis.decision(), trace=trace)
    return results


def _over_starts(model: Model, results: Sequence[Boundedness], worst: int) -> Boundedness:
    """One result for all initial states: the first one's numbers, with the verdict of the one at index `worst`."""
    if not model.several_starts:
        return results[0]
    verdict, reason = results[worst].verdict, results[worst].reason
    if verdict == "fail":
        reason = f"{reason}, which is {readable(results[worst].optimum)} there"
    start = start_name(model, worst, verdict)
    values = [Value(result.value, result.lower, result.upper) for result in results]
    simulated = [result for result in results if result.runs is not None]
    return dataclasses.replace(
        results[0],
        verdict=verdict,
        reason=placed(start, reason),
        start=start,
        method="simulated" if simulated else results[0].method,
        runs=sum(result.runs or 0 for result in simulated) if simulated else None,
        cut_off=sum(result.cut_off or 0 for result in simulated) if simulated else None,
        confidence=simulated[0].confidence if simulated else None,
        repeatable=False if any(result.repeatable is False for result in results) else None,
        **(spread(model, values) if len(values) == len(model.initial_states) else {}),
    )


def _judge_black_box(
    histories: HistoryTree,
    optimal: ValueFunction,
    goal: Goal,
    judge: Callable[[Value, str], Boundedness],
    threshold: Fraction,
    questions: int,
    options: Options,
) -> Boundedness:
    if (success := _unrolled(histories, optimal, goal, options)) is not None:
        return judge(Value.exactly(success), "unrolled")
    alpha = fraction(1 - exact(options.confidence)) / questions
    simulation = simulate(histories, optimal, exact(threshold), alpha, options)
    result = judge(simulation.found, "simulated")
    reason = result.reason
    if result.verdict == "unknown":
        cut_off = f"{simulation.cut_off:,} were cut off at --horizon {options.horizon:,}"
        more = "can show only a failure, never that it is optimal" if threshold == result.optimum else "may decide"
        cut_off += ", and no finite run shows what happens for ever" * isinstance(goal, Ltl)
        advice = cut_off if simulation.cut_off else f"more --runs {more}"
        if not (options.repeatable or options.samples) and is_short(goal, optimal.model.longest_row):
            advice += "; if one request always gets one answer, --repeatable gives the exact value"
        reason = f"{simulation.runs:,} runs leave the success on either side of {decimal_text(threshold)}; {advice}"
    return dataclasses.replace(
        result,
        reason=reason,
        runs=simulation.runs,
        cut_off=simulation.cut_off,
        confidence=options.confidence,
        repeatable=False if histories.agent.has_wavered else None,
    )


def _unrolled(histories: HistoryTree, optimal: ValueFunction, goal: Goal, options: Options) -> Fraction | None:
    """The exact success of a black box, or None. It needs --repeatable, since no test can prove that of an agent."""
    if not (options.repeatable and is_short(goal, optimal.model.longest_row)) or histories.agent.has_wavered:
        return None
    if not histories.unroll(optimal.model.successors, lambda node: optimal.at(node.stage, node.state) > 0):
        return None
    if histories.is_repeatable(options):
        return fraction(histories.success(optimal.model))
    warn("asked again, the agent answers otherwise, so it is not --repeatable, and it is simulated")
    return None


def exact_success(model: Model, agent: Agent, goal: Goal, options: Options) -> Fraction | None:
    """The agent's exact success from the first initial state, or None if it could only be simulated."""
    automaton = minimal_if_small(model, [goal], options.max_states)
    if policy := agent.policy({"goal": goal}, options):
        return InducedChain(automaton, policy.on(model), [policy.start(goal)], options).success_at_starts()[0][0]
    if not options.repeatable:
        return None
    histories = HistoryTree(model, automaton, automaton.roots[0], goal, agent, model.initial)
    return _unrolled(histories, ValueFunction(model, automaton, options), goal, options)


def _judged(name: str, optimum: Fraction, delta: Fraction, found: Value, method: str) -> Boundedness:
    verdict = Threshold(">=", (1 - delta) * optimum).judge(*found.ends)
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
