"""`check agent` for a black box on a model.

A run ends once the agent can make no more difference, or else it is cut off at the horizon. Either way, the model's
minimum and maximum enclose what is still to come. Nothing is inferred from a state that repeats, since a black box may
remember. As for `bounded`, a repeatable agent is asked about every history of a short question instead.
"""

import dataclasses
import functools
import math
import random
from collections.abc import Iterator, Mapping
from fractions import Fraction
from typing import Any, NamedTuple

from ltlcert.agents.agent import Agent
from ltlcert.audit.behaviour.bounded.black_box import HistoryNode, HistoryTree, Run, Stages, is_short, is_unrolled
from ltlcert.audit.behaviour.evaluation import to_go
from ltlcert.audit.behaviour.evaluation.question import Cost, Question, Return
from ltlcert.audit.behaviour.evaluation.result import Evaluation, about
from ltlcert.audit.behaviour.evaluation.sampled import (
    FailingRuns,
    Trace,
    doubt,
    failure_reason,
    request_text,
    sum_bounds,
    value_fields,
    worth_of_a_miss,
)
from ltlcert.audit.behaviour.evaluation.shortfall import Explanation, Failure, explain
from ltlcert.audit.behaviour.tally import Ends, Means, Sample, Successes, Tally, judged, summed
from ltlcert.automata.building import minimal_if_small
from ltlcert.automata.protocol import State, Terminal, is_decided
from ltlcert.base.numbers import ONE, ZERO, approximate, exact, fraction
from ltlcert.base.options import Options
from ltlcert.base.results import Verdict
from ltlcert.checking.optimum import counted_reward
from ltlcert.checking.payoffs.payoff import Cumulative, Instant, LongRun
from ltlcert.checking.payoffs.result import payoff_reward
from ltlcert.checking.starts import Spread, deciding, placed, spread, start_name
from ltlcert.logic.goals import tree
from ltlcert.logic.goals.statements import Threshold
from ltlcert.model.model import Model, Starts
from ltlcert.model.rewards import Reward
from ltlcert.product.start_values import Value

_MOST_DIAGNOSED = 3
_FEWEST_SHARED_RUNS = 100
# Past so many histories, those of further runs are not kept for the diagnosis.
_MOST_HISTORIES = 200_000


class _Clock(NamedTuple):
    """The stages of a payoff: the number of steps taken, until the `last`."""

    last: float

    def after(self, state: Any, row: int) -> State:
        return Terminal.WON if is_decided(state) or state + 1 >= self.last else state + 1


class _Found(NamedTuple):
    """What the agent achieves from one initial state. There is a `tally` if it was simulated."""

    value: Value
    ends: Ends
    histories: HistoryTree
    tally: Tally | None = None
    trace: Trace | None = None


class _Play:
    """One question on the model. `reward` is None for a probability."""

    def __init__(
        self, model: Model, agent: Agent, question: Question, comparison: Threshold | None, options: Options
    ) -> None:
        self._model, self._agent, self.question, self._options = model, agent, question, options
        self._stages: Stages
        self._root: State
        self._reward: Reward | None = None
        self._discount, self._known, self._kept = ONE, None, 0
        self._payoff = payoff = question.payoff if isinstance(question, Return) else None
        if not isinstance(question, Return):
            self._goal: tree.Goal = question.goal
            self._reward = counted_reward(model, question.reward) if isinstance(question, Cost) else None
            counts = self._reward is not None
            automaton = minimal_if_small(model, [self._goal], options.max_states, counts_steps=counts)
            self._stages, self._root = automaton, automaton.roots[0]
            missed = worth_of_a_miss(comparison, can_lose=bool(self._reward and self._reward.is_negative.any()))
            self._to_go = to_go.to_goal(model, automaton, self._reward, missed, options)
            return
        self._reward = reward = payoff_reward(model, question.payoff, question.counted)
        self._discount, last = getattr(payoff, "discount", ONE), math.inf
        # This goal is never told. It takes as many steps as the payoff, which decides whether to unroll.
        self._goal = tree.Step("Eventually", tree.FALSE)
        if isinstance(payoff, Cumulative | Instant):
            self._known = to_go.from_starts(model, payoff, reward, options).tolist()
            if isinstance(payoff, Instant):
                self._reward = (reward.of_states or Reward(0 * model.first_row, [ZERO])).of_rows(model.row_state)
            last = payoff.steps + isinstance(payoff, Instant)
            self._goal = tree.Within(self._goal, max(0, int(last) - 1))
            self._to_go = to_go.to_last_step(model, payoff, self._reward)
        else:
            self._to_go = to_go.for_ever(model, question.payoff, reward, options)
        self._stages, self._root = _Clock(last), 0 if last else Terminal.WON

    def from_start(self, place: int, comparison: Threshold | None, alpha: Fraction, runs: int) -> _Found:
        model, start = self._model, self._model.initial_states[place]
        options = dataclasses.replace(self._options, runs=runs)
        text = request_text(self.question) if isinstance(self.question, Return) else None
        histories = HistoryTree(model, self._stages, self._root, self._goal, self._agent, start, options, text)
        if is_unrolled(histories, model, self._is_open):
            value = self._unrolled(histories)
            return _Found(value, value.ends, histories)
        known = tuple(self._known[place]) if self._known else self._to_go.at(self._root, start)
        tally = Successes(alpha, known) if self._reward is None else Means(alpha, self._limits(), known)
        failing, finite = FailingRuns(comparison), [abs(end) for end in known if math.isfinite(end)]
        run = functools.partial(self._run, histories, failing, 10 * to_go.PRECISION * min(finite, default=0))
        tally.gather(histories.played(run), comparison, options.runs)
        return _Found(Value(None, *tally.floats()), tally.bounds(), histories, tally, failing.trace())

    def reason(self, found: _Found, comparison: Threshold) -> str:
        assert found.tally
        options = self._options
        if_cut_off = f"at --horizon {options.horizon:,}"
        if isinstance(self._goal, tree.Ltl) or isinstance(self._payoff, LongRun):
            if_cut_off += ", and no finite run shows what happens for ever"
        if_unbounded = "the model lets a policy " + ("earn without end" if self._payoff else "miss the goal")
        if_unbounded += ", and no runs can rule that out; ask " + ("over N steps" if self._payoff else "for a deadline")
        reason = doubt(self.question, found.tally, comparison, if_cut_off=if_cut_off, if_unbounded=if_unbounded)
        if not (options.repeatable or options.samples) and is_short(self._goal, self._model.longest_row):
            return f"{reason}; if one request always gets one answer, --repeatable gives the exact value"
        return f"{reason}; an agent that sees only the state is evaluated exactly as markov:"

    def _is_open(self, node: HistoryNode) -> bool:
        low, high = self._to_go.at(node.stage, node.state)
        return low < high

    def _counts(self, stage: State) -> bool:
        """Whether the row that leads to this stage earns its reward."""
        if isinstance(self._payoff, Instant):
            return is_decided(stage)
        return not isinstance(self._payoff, LongRun) if self._payoff else not is_decided(stage)

    def _unrolled(self, histories: HistoryTree) -> Value:
        total = ZERO
        for node, chance, steps in histories.reached(self._model):
            if not node.plays:
                rest, _ = self._to_go.at(node.stage, node.state)
                if math.isinf(rest):
                    return Value(None, rest, rest)
                total += chance * exact(Fraction(rest))
            for row, share in (node.plays or {}).items():
                if self._reward and self._counts(self._stages.after(node.stage, row)):
                    total += chance * share * self._reward[row] * self._discount**steps
        return Value.exactly(total)

    def _limits(self) -> tuple[float, float]:
        """What any run may come to."""
        assert self._reward
        if isinstance(self._payoff, LongRun | Cumulative | Instant):
            return self._to_go.anywhere
        if self._discount < 1:
            return sum_bounds(to_go.reward_bounds(self._reward), math.inf, self._discount)
        played = sum_bounds(to_go.reward_bounds(self._reward), self._options.horizon, self._discount)
        # The factor leaves room for rounding.
        low, high = ((so_far + rest) * (1 + 1e-15) for so_far, rest in zip(played, self._to_go.anywhere, strict=True))
        return low, high

    def _run(self, histories: HistoryTree, failing: FailingRuns, negligible: float, rng: random.Random) -> Run:
        node = histories.root
        if self._kept > _MOST_HISTORIES:
            node = HistoryNode(node.stage, node.state)
        history, discount, weight = histories.extended((), node), approximate(self._discount), 1.0
        total = size = earned = 0.0
        for steps in range(self._options.horizon + 1):
            low, high = self._to_go.at(node.stage, node.state)
            is_over = is_decided(node.stage) or low == high or weight * (high - low) <= negligible
            if is_over or steps == self._options.horizon:
                break
            node = histories.draw_after(node, (yield histories.request(node, history)), rng)
            history = histories.extended(history, node)
            if self._reward:
                earned += (amount := weight * approximate(self._reward[node.row]))
                if self._counts(node.stage):
                    total, size = total + amount, size + abs(amount)
                weight *= discount
        self._kept += steps
        if self._reward is None:
            # The rest of the run is drawn, as if under the worst policy and under the best.
            drawn = rng.random()
            sample = Sample(int(drawn < low), int(drawn < high), 0, not is_over)
            sample = sample._replace(seen=sample.low)
        else:
            rest = (end if math.isinf(end) else weight * end for end in (low, high))
            sample = summed(total, size, steps, *rest, is_cut_off=not is_over)
            if self._payoff and math.isinf(low) and self._to_go.anywhere == (-math.inf, math.inf):
                # Another run may tend to the other infinity, and the sum then has no mean.
                sample = Sample(-math.inf, math.inf, total, True) if low == high else sample
            if isinstance(self._payoff, LongRun) and not is_over:
                sample = sample._replace(seen=earned / steps)
        if failing.fails(sample):
            failing.add([(history, 1)])
        return sample


def evaluate_black_box(
    model: Model,
    agent: Agent,
    questions: Mapping[str, Question],
    comparison: Threshold | None,
    options: Options,
) -> list[Evaluation]:
    alpha = fraction(1 - exact(options.confidence)) / (len(questions) * len(model.initial_states))
    results: list[Evaluation] = []
    shared = max(options.runs // len(model.initial_states), min(options.runs, _FEWEST_SHARED_RUNS))

    def from_each_start(play: _Play) -> Iterator[_Found]:
        """Unless a pass is at stake, the initial states share the runs."""
        runs = options.runs if comparison else shared
        for place in range(len(model.initial_states)):
            yield (found := play.from_start(place, comparison, alpha, runs))
            # Answers may cost money, and no other start can undo a failure.
            if (verdict := judged(comparison, *found.ends)) == "fail":
                return
            runs = runs if verdict == "pass" else shared

    for name, question in questions.items():
        play = _Play(model, agent, question, comparison, options)
        by_start = list(from_each_start(play))
        verdicts: list[Verdict] = [judged(comparison, *found.ends) for found in by_start]
        worst = deciding(verdicts, [0] * len(verdicts))
        verdict, values, reason = verdicts[worst], [found.value for found in by_start], None
        if comparison and verdict != "pass":
            reason = (
                failure_reason(question, comparison) if verdict == "fail" else play.reason(by_start[worst], comparison)
            )
        tallies, start = [found.tally for found in by_start if found.tally], start_name(model, worst, verdict)
        result = Evaluation(
            verdict=verdict,
            reason=placed(start, reason),
            start=start,
            method="simulated" if tallies else "unrolled",
            runs=sum(tally.runs for tally in tallies) if tallies else None,
            cut_off=sum(tally.cut_off for tally in tallies) if tallies else None,
            confidence=options.confidence if tallies else None,
            estimate=by_start[0].tally.estimate if by_start[0].tally else None,
            **about(name, question),
            **value_fields(values[0]),
            **_spread(model, values) if len(by_start) == len(model.initial_states) else {},
        )
        if comparison and verdict == "fail":
            decision, trace = None, None
            if sum(earlier.verdict == "fail" for earlier in results) < _MOST_DIAGNOSED:
                decision, trace = _explained(model, question, by_start[worst], comparison, options)
            result = dataclasses.replace(result, decision=decision, trace=trace or by_start[worst].trace)
        results.append(result)
    return results


def _spread(model: Model, values: list[Value]) -> Spread:
    """Values that have an infinite bound get a range, and no mean."""
    is_unbounded = any(math.isinf(value.upper - value.lower) for value in values)
    return spread(model.with_starts(Starts(model.initial_states)) if is_unbounded else model, values)


def _explained(model: Model, question: Question, found: _Found, comparison: Threshold, options: Options) -> Explanation:
    """The worst decision, and the likeliest run that fails."""
    root = found.histories.root
    is_too_high = "<" in comparison.relation or found.ends[0] > comparison.threshold
    failure = Failure.of(question, root.state, found.value, is_too_high=is_too_high)
    return explain(model, None, root, failure, options)
