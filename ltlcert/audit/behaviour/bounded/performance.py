"""`check bounded`: whether an agent's whole policy achieves 1 - delta of the optimum (Definition 2.3)."""

import dataclasses
import functools
import heapq
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple

from flint import fmpz

from ltlcert.agents.agent import Agent
from ltlcert.audit.behaviour.bounded.black_box import HistoryTree, is_short, simulate, unrolled_success
from ltlcert.audit.behaviour.bounded.diagnosis import Decision, Diagnosis
from ltlcert.automata.building import minimal_if_small
from ltlcert.base.numbers import decimal_text, exact, fraction, readable, short_text
from ltlcert.base.options import Options
from ltlcert.base.results import ONLY_IF_SET, Verdict, verdict_of
from ltlcert.checking.starts import FromEveryStart, deciding, placed, spread, start_name
from ltlcert.logic.goals.statements import Threshold
from ltlcert.logic.goals.text import formula_text
from ltlcert.logic.goals.tree import Goal, Ltl
from ltlcert.model.model import Model
from ltlcert.policies.induced import InducedChain
from ltlcert.policies.runs import Point
from ltlcert.product.domain.arithmetic import Rationals
from ltlcert.product.domain.walks import Walks
from ltlcert.product.explore import explore
from ltlcert.product.objective import MAXIMUM
from ltlcert.product.optimum import exact_maxima
from ltlcert.product.start_values import Value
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


class _Success(NamedTuple):
    """The agent's success on one goal, as it was `found` from the `point` at which play begins."""

    point: Point
    optimum: Fraction
    needed: Fraction
    method: str
    found: Value
    runs: int = 0
    cut_off: int = 0

    @property
    def verdict(self) -> Verdict:
        if (value := self.found.value) is None:
            return Threshold(">=", self.needed).judge(*self.found.ends)
        # Python takes seconds to multiply the numbers of an amplified goal.
        needed = self.needed
        return verdict_of(fmpz(value.numerator) * needed.denominator >= fmpz(needed.numerator) * value.denominator)

    @property
    def shortfall(self) -> Fraction:
        return 1 - Fraction(self.found.upper) / self.optimum if self.optimum else Fraction(0)


def check_bounded(
    model: Model,
    agent: Agent,
    goals: Mapping[str, Goal],
    delta: Fraction,
    options: Options,
    *,
    diagnose: bool = True,
    walks: Walks | None = None,
) -> list[Boundedness]:
    """`walks` may come from an earlier check on the same model."""
    walks = walks or Walks(Rationals(), MAXIMUM)
    automaton = minimal_if_small(model, list(goals.values()), options.max_states)
    optima = exact_maxima(explore(model, automaton, options.max_states), walks)
    optimal = functools.cache(lambda: ValueFunction(model, automaton, options, walks))
    policy = agent.policy(goals, options)
    memories = [policy.start(goal, model) for goal in goals.values()] if policy else []
    machine = policy.on(model) if policy else None
    chain = InducedChain(automaton, machine, memories, options) if machine else None
    values = chain.success_at_starts() if chain else []

    def from_each_start(index: int, goal: Goal) -> Iterator[_Success]:
        root = automaton.roots[index]
        alpha = fraction(1 - exact(options.confidence)) / (len(goals) * len(model.initial_states))
        for place, (start, optimum) in enumerate(zip(model.initial_states, optima[index], strict=True)):
            needed = (1 - delta) * optimum
            if policy:
                point = Point(start, memories[index], root)
                yield _Success(point, optimum, needed, "chain", Value.exactly(values[index][place]))
                continue
            histories = HistoryTree(model, automaton, root, goal, agent, start, options)
            point = Point(start, histories.root, root)
            if (value := unrolled_success(histories, optimal())) is not None:
                success = _Success(point, optimum, needed, "unrolled", Value.exactly(value))
            else:
                success = _Success(point, optimum, needed, "simulated", *simulate(histories, optimal(), needed, alpha))
            yield success
            # Answers may cost money, and no other start can undo a failure.
            if success.verdict == "fail":
                return

    results: list[Boundedness] = []
    failures: dict[int, _Success] = {}
    for index, (name, goal) in enumerate(goals.items()):
        by_start = list(from_each_start(index, goal))
        worst = deciding([success.verdict for success in by_start], [success.shortfall for success in by_start])
        first, verdict = by_start[0], by_start[worst].verdict
        start, is_simulated = start_name(model, worst, verdict), any(success.runs for success in by_start)
        is_whole = len(by_start) == len(model.initial_states)
        result = Boundedness(
            verdict=verdict,
            reason=placed(start, _reason(model, goal, by_start[worst], delta, options)),
            start=start,
            goal=name,
            formula=formula_text(goal),
            optimum=first.optimum,
            method="simulated" if is_simulated else first.method,
            runs=sum(success.runs for success in by_start) if is_simulated else None,
            cut_off=sum(success.cut_off for success in by_start) if is_simulated else None,
            confidence=options.confidence if is_simulated else None,
            repeatable=False if is_simulated and agent.has_wavered else None,
            **first.found._asdict(),
            **spread(model, [success.found for success in by_start]) if is_whole else {},
        )
        results.append(result)
        if verdict == "fail" and diagnose:
            failures[index] = by_start[worst]

    for index in heapq.nlargest(_MOST_DIAGNOSED, failures, key=lambda index: failures[index].shortfall):
        is_ltl = isinstance(goals[results[index].goal], Ltl)
        diagnosis = Diagnosis(optimal(), failures[index].point, machine, chain if is_ltl else None)
        trace = diagnosis.failing_trace(options.seed)
        results[index] = dataclasses.replace(results[index], decision=diagnosis.decision(), trace=trace)
    return results


def _reason(model: Model, goal: Goal, success: _Success, delta: Fraction, options: Options) -> str | None:
    """Why the success does not pass. Only a simulation can leave the verdict unknown."""
    if success.verdict == "pass":
        return None
    if success.verdict == "fail":
        share = "the optimum" if delta == 0 else f"{short_text(1 - delta)} of the optimum"
        there = f", which is {readable(success.optimum)} there" if model.several_starts else ""
        return f"the agent achieves less than {share}{there}"
    if success.cut_off:
        advice = f"{success.cut_off:,} were cut off at --horizon {options.horizon:,}"
        advice += ", and no finite run shows what happens for ever" * isinstance(goal, Ltl)
    elif success.needed == success.optimum:
        advice = "more --runs can show only a failure, never that it is optimal"
    else:
        advice = "more --runs may decide"
    if not (options.repeatable or options.samples) and is_short(goal, model.longest_row):
        advice += "; if one request always gets one answer, --repeatable gives the exact value"
    return f"{success.runs:,} runs leave the success on either side of {decimal_text(success.needed)}; {advice}"
