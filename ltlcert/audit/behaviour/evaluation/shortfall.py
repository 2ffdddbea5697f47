"""Why an agent fails a comparison: the decision that takes it farthest from the optimum, and a likely run.

A probability is explained as in `check bounded`. One that is too high is that of the opposite goal, which is too low.
For a reward, a decision's loss is the gap between the optimum before it, and its reward plus the optimum after it. If
the quickest way takes 3 steps, and a detour leads to a state from which it takes 4, the detour loses 1 + 4 − 3 = 2.
"""

import dataclasses
import functools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple, cast

import numpy as np

from ltlcert.audit.behaviour.bounded.black_box import HistoryNode
from ltlcert.audit.behaviour.bounded.diagnosis import Decision, Diagnosis, moves_from
from ltlcert.audit.behaviour.evaluation.question import Cost, Question, Return, Success
from ltlcert.automata.building import lazy_automaton, minimal_if_small
from ltlcert.automata.protocol import State, Terminal, is_decided
from ltlcert.base.arrays import Bools, marked, owners
from ltlcert.base.errors import LimitError, NoValue, warn
from ltlcert.base.numbers import ONE, approximate, fraction
from ltlcert.base.options import MOST_DIAGNOSED_STATES, Options
from ltlcert.checking.optimum import counted_reward
from ltlcert.checking.payoffs.optimum import payoff_values
from ltlcert.checking.payoffs.payoff import Cumulative, Instant, LongRun, Total
from ltlcert.checking.payoffs.result import payoff_reward
from ltlcert.logic.goals.tree import Ltl
from ltlcert.model.model import Model, Starts
from ltlcert.model.rewards import Reward
from ltlcert.policies.induced import InducedChain
from ltlcert.policies.machine import MealyMachine
from ltlcert.policies.runs import Move, Point, RunFinder
from ltlcert.policies.unfolding import unfolded
from ltlcert.product.explore import Product, explore
from ltlcert.product.objective import Objective
from ltlcert.product.optimum import ANY_WIDTH, solve_products
from ltlcert.product.start_values import StartValues, Value
from ltlcert.product.value_function import ValueFunction

# The exact optimum of a larger model can take far longer than the check. A loss is then bounded from below.
_MOST_EXACT_STATES, _MOST_EXACT_WORK = 2_500, 250_000
_MOST_PRODUCT_STATES = 10_000_000
_PRECISION = 1e-9
_MOST_POINTS = 5_000
# Each number of steps that are left needs a solve of its own. Together they may read about so many entries.
_MOST_SWEPT, _SWEEP_COST = 10**9, 2_000
_LONGEST_RUN = 1_000

# The memory of a policy, or the tree of a black box's histories.
Memory = int | HistoryNode


class Failure(NamedTuple):
    """From the initial state `start`, the agent's value is too high, or else too low."""

    question: Question
    start: int
    is_too_high: bool

    @classmethod
    def of(cls, question: Question, start: int, value: Value, *, is_too_high: bool) -> "Failure":
        """An infinite cost is explained by the chance of meeting the goal, which is too low."""
        if isinstance(question, Cost) and value.is_infinite:
            return cls(Success(question.goal), start, False)
        return cls(question, start, is_too_high)


class Explanation(NamedTuple):
    decision: Decision | None = None
    trace: tuple[str, ...] | None = None


def explain(
    model: Model, machine: MealyMachine | None, memory: Memory, failure: Failure, options: Options
) -> Explanation:
    """A black box has no `machine`."""
    most_exact = min(_MOST_EXACT_STATES, _MOST_EXACT_WORK // max(1, _steps(failure.question)))
    is_exact = options.engine == "exact" and model.state_count <= most_exact and _has_optimum(model)
    options = dataclasses.replace(
        options,
        engine="exact" if is_exact else "sound",
        precision=_PRECISION,
        max_states=min(options.max_states, _MOST_PRODUCT_STATES),
    )
    model = model.with_starts(Starts((failure.start,)))
    machine = machine and dataclasses.replace(machine, model=model)
    try:
        if isinstance(failure.question, Success):
            return _explain_probability(model, machine, memory, failure, options)
        return _RewardDiagnosis(_optimum(model, failure, options), machine, memory, options).explanation()
    except LimitError as error:
        warn(f"no run explains the agent's failure: {error.message}")
        return Explanation()


def _steps(question: Question) -> int:
    """The number of steps that the question counts. The exact optimum grows longer with each."""
    if not isinstance(question, Return):
        return question.goal.depth
    return question.payoff.steps if isinstance(question.payoff, Cumulative | Instant) else 0


def _has_optimum(model: Model) -> bool:
    """Whether decisions are compared with the optimum. A model that `is_guided` lacks the better actions."""
    return not model.is_guided and model.state_count <= MOST_DIAGNOSED_STATES


def _explain_probability(
    model: Model, machine: MealyMachine | None, memory: Memory, failure: Failure, options: Options
) -> Explanation:
    goal = cast(Success, failure.question).goal
    goal = Ltl("!", (goal,), None) if failure.is_too_high else goal
    automaton = minimal_if_small(model, [goal], options.max_states)
    precision = None if options.engine == "exact" else options.precision if _has_optimum(model) else ANY_WIDTH
    is_large = not (model.is_guided or _has_optimum(model))
    world = _as_played(machine, cast(int, memory), options) if machine and is_large else model
    optimal = ValueFunction(world, automaton, options, precision=precision)
    chain = None
    if machine and isinstance(goal, Ltl):
        chain = InducedChain(automaton, machine, [cast(int, memory)], options)
    diagnosis = Diagnosis(optimal, Point(model.initial, memory, automaton.roots[0]), machine, chain)
    return Explanation(diagnosis.decision() if _has_optimum(model) else None, diagnosis.failing_trace(options.seed))


def _as_played(machine: MealyMachine, memory: int, options: Options) -> Model:
    """The model in which a row that is never played stays where it is, so that it has no more to explore than play."""
    model = machine.model
    is_played = marked(model.row_count, unfolded(machine, memory, options.max_states).row)
    rows = owners(model.first_entry)
    return dataclasses.replace(model, target=np.where(is_played[rows], model.target, model.row_state[rows]))


class _Optimum(ABC):
    """An optimal reward. It depends on the state and on a *stage*, which play moves on from the `root`."""

    root: State
    discount = ONE
    most_stages = _MOST_POINTS

    def __init__(self, model: Model, objective: Objective) -> None:
        self.model, self.objective = model, objective
        self.earned: Reward | None = objective.reward

    @abstractmethod
    def after(self, stage: State, row: int) -> State:
        """The next stage. Nothing more is earned in a terminal, nor by the step that leads to one."""

    @abstractmethod
    def values(self, stages: Sequence[State], starting: Model, options: Options) -> Mapping[State, StartValues]:
        """The optimum in each stage, from each initial state of the model that is `starting`."""


class _UntilGoal(_Optimum):
    """The stage is the state of the goal's automaton."""

    def __init__(self, model: Model, cost: Cost, maximize: bool, options: Options) -> None:
        super().__init__(model, Objective(maximize, counted_reward(model, cost.reward)))
        self._automaton = lazy_automaton(model, [cost.goal], options.max_states)
        self.root = self._automaton.roots[0]

    def after(self, stage: State, row: int) -> State:
        return self._automaton.after(stage, row)

    def values(self, stages: Sequence[State], starting: Model, options: Options) -> Mapping[State, StartValues]:
        def product_of(roots: Mapping[str, State]) -> Product:
            return explore(starting, self._automaton, options.max_states, roots=list(roots.values()))

        named = {f"what is left of the goal in stage {number}": stage for number, stage in enumerate(stages)}
        solved = solve_products(product_of, named, self.objective, options)
        return {stage: goal.values for stage, goal in zip(stages, solved.values(), strict=True)}


class _OfPayoff(_Optimum):
    """The stage is the number of steps that are left, or None if they have no end."""

    def __init__(self, model: Model, asked: Return, maximize: bool) -> None:
        super().__init__(model, Objective(maximize, payoff_reward(model, asked.payoff, asked.counted)))
        self._payoff = payoff = asked.payoff
        self.root = payoff.steps if isinstance(payoff, Cumulative | Instant) else None
        self.discount = ONE if isinstance(payoff, LongRun) else payoff.discount
        self._target = model.label(payoff.until) if isinstance(payoff, Total) and payoff.until else None
        if isinstance(payoff, LongRun | Instant):
            self.earned = None
        if isinstance(self.root, int):
            solves = _MOST_SWEPT // ((self.root + 1) * (len(model.target) + _SWEEP_COST))
            self.most_stages = solves and max(2, solves // 10)

    def after(self, stage: State, row: int) -> State:
        if stage == 0 or (self._target is not None and self._target[self.model.row_state[row]]):
            return Terminal.WON
        return stage and cast(int, stage) - 1

    def values(self, stages: Sequence[State], starting: Model, options: Options) -> Mapping[State, StartValues]:
        payoff = self._payoff
        left = {
            stage: dataclasses.replace(payoff, steps=cast(int, stage))
            if isinstance(payoff, Cumulative | Instant)
            else payoff
            for stage in stages
        }
        return {stage: payoff_values(starting, left[stage], self.objective, options).values for stage in stages}


def _optimum(model: Model, failure: Failure, options: Options) -> _Optimum:
    question, maximize = failure.question, not failure.is_too_high
    if isinstance(question, Return):
        return _OfPayoff(model, question, maximize)
    return _UntilGoal(model, cast(Cost, question), maximize, options)


class _RewardDiagnosis:
    """Enclosures pick the worst among the likeliest decisions, and the chosen engine then works out its loss."""

    def __init__(self, optimum: _Optimum, machine: MealyMachine | None, memory: Memory, options: Options) -> None:
        self._optimum, self._options, self._model = optimum, options, optimum.model
        self._root = Point(self._model.initial, memory, optimum.root)
        moves = functools.partial(moves_from, self._model, optimum.after, machine)
        self._finder = RunFinder(self._model, lambda point: [x for x in moves(point) if not is_decided(x.to.stage)])
        self._moves: Callable[[Point], Sequence[Move]] = functools.cache(moves)
        self._paths = self._finder.likeliest_points(self._root, _MOST_POINTS)

    def explanation(self) -> Explanation:
        try:
            decision = self._decision() if _has_optimum(self._model) else None
        except (NoValue, LimitError, OverflowError):
            decision = None
        return Explanation(decision, self._finder.history(self._run()))

    def _run(self) -> list[Point]:
        """The likeliest run to where nothing more counts or changes, or else the likeliest steps until one repeats."""
        for point in self._paths.cost:
            moves = self._moves(point)
            if moves and all(is_decided(move.to.stage) or self._absorbing[point.state] for move in moves):
                return self._paths.path_to(point)
        path, seen = [self._root], {self._root[:2]}
        while len(seen) == len(path) <= _LONGEST_RUN and (moves := self._finder.moves(path[-1])):
            path.append(max(moves, key=lambda move: move.chance).to)
            seen.add(path[-1][:2])
        return path

    @functools.cached_property
    def _absorbing(self) -> Bools:
        return self._model.absorbing()

    def _decision(self) -> Decision | None:
        model, stages = self._model, dict[State, None]()
        points = [
            point
            for point in self._paths.cost
            if len(model.rows(point.state)) > 1
            and self._moves(point)
            and (point.stage in stages or len(stages) < self._optimum.most_stages)
            and stages.setdefault(point.stage) is None
        ]
        if not points:
            return None
        at = self._solved(points, dataclasses.replace(self._options, engine="sound"))
        discount = math.log(max(approximate(self._optimum.discount), 1e-300))
        depth = functools.cache(lambda point: len(self._paths.path_to(point)) if discount else 0)
        losses = ((point, sum(self._losses(point, at, float).values())) for point in points)
        scores = {
            point: round(math.log(loss) - self._paths.cost[point] + discount * depth(point), 6)
            for point, loss in losses
            if 0 < loss < math.inf
        }
        if not scores:
            return None
        point = max(scores, key=scores.__getitem__)
        at = self._solved([point], self._options) if self._options.engine == "exact" else at
        by_row = self._losses(point, at, Fraction)
        row = max(by_row, key=by_row.__getitem__)
        best = min(model.rows(point.state), key=lambda row: self._loss(point, row, at, Fraction))
        has_varied = isinstance(point.memory, HistoryNode) and point.memory.has_varied
        loss = self._loss(point, row, at, Fraction) if has_varied else sum(by_row.values())
        history = self._finder.history(self._paths.path_to(point))
        at_least = self._options.engine == "sound" or None
        return Decision(history, model.action_of(row), model.action_of(best), Fraction(loss), at_least)

    def _solved(self, points: Sequence[Point], options: Options) -> Callable[[State, int], Value]:
        """The optimum at these points, and wherever any row leads from them."""
        model, after = self._model, self._optimum.after
        rows = [(point, row) for point in points for row in model.rows(point.state)]
        stages = dict.fromkeys(stage for point, row in rows for stage in (point.stage, after(point.stage, row)))
        states = dict.fromkeys(state for point, row in rows for state in (point.state, *model.successors(row)))
        place = {state: index for index, state in enumerate(states)}
        starting = model.with_starts(Starts(tuple(states)))
        values = self._optimum.values([stage for stage in stages if not is_decided(stage)], starting, options)
        return functools.cache(lambda stage, state: values[stage][place[state]])

    def _losses(
        self, point: Point, at: Callable[[State, int], Value], number: type[Fraction | float]
    ) -> dict[int, Fraction | float]:
        """What each row that is played loses, times its chance."""
        shares: dict[int, Fraction] = {}
        for move in self._moves(point):
            shares[move.row] = shares.get(move.row, Fraction(0)) + fraction(move.chance)
        return {row: number(share) * self._loss(point, row, at, number) for row, share in shares.items()}

    def _loss(
        self, point: Point, row: int, at: Callable[[State, int], Value], number: type[Fraction | float]
    ) -> Fraction | float:
        """At least so much is lost. It is inf if the row's worth is infinite, or if the optimum itself is."""
        optimum, maximize = self._optimum, self._optimum.objective.maximize
        stage, here = optimum.after(point.stage, row), at(point.stage, point.state)
        ahead = [] if is_decided(stage) else [(at(stage, to), p) for to, p in self._model.entries(row)]
        if stage is Terminal.LOST or here.is_infinite or any(value.is_infinite for value, _ in ahead):
            return math.inf
        if not ahead and point.stage == 0:
            return 0
        terms = [number(fraction(chance * optimum.discount)) * number(value.ends[maximize]) for value, chance in ahead]
        worth: Fraction | float = sum(terms, number(fraction(optimum.earned[row]) if ahead and optimum.earned else 0))
        gap = number(here.ends[not maximize]) - worth
        # In floats, rounding could pass for a loss.
        slack = _PRECISION * (math.fabs(worth) + math.fabs(gap)) if number is float else 0
        return max(0, (gap if maximize else -gap) - slack)
