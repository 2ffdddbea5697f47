"""Explains why an agent falls short: the decision that loses the most, and a likely trace on which it fails.

A decision's loss is the optimum before it minus the optimum after it. If the ferry is worth 0.9 and wading 0.5, then
wading loses 0.4. An agent can also lose everything without such a decision, by waiting for ever. Decisions are ranked
by their loss times the probability of the likeliest history that leads to them. Only the likeliest points of play are
searched.
"""

import functools
import math
import random
from collections.abc import Callable
from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple, cast

from flint import fmpq, fmpz

from ltlcert.audit.behaviour.bounded.black_box import HistoryNode, draw
from ltlcert.automata.protocol import State, is_decided
from ltlcert.base.numbers import fraction
from ltlcert.base.results import ONLY_IF_SET
from ltlcert.model.model import Model
from ltlcert.policies.induced import InducedChain
from ltlcert.policies.machine import MealyMachine
from ltlcert.policies.runs import Move, Point, RunFinder
from ltlcert.product.value_function import ValueFunction

_MOST_POINTS = 10_000
_ROLLOUTS = 20


@dataclass(frozen=True)
class Decision:
    """After `history`, the agent takes `action` where `better` is optimal, and the optimum falls by `loss`.

    Where the optimum is only enclosed, it falls by `at_least` that much.
    """

    history: tuple[str, ...]
    action: str
    better: str | None
    loss: Fraction
    at_least: bool | None = field(default=None, metadata=ONLY_IF_SET)


class _Loss(NamedTuple):
    """What is lost at a point on average, not in lowest terms, and the row that accounts for most of it."""

    above: fmpz
    below: fmpz
    row: int


def moves_from(
    model: Model, after: Callable[[State, int], State], machine: MealyMachine | None, point: Point
) -> list[Move]:
    """The steps that the agent may take from a point. A black box has none where it was not asked."""
    node = point.memory if isinstance(point.memory, HistoryNode) else None
    asked = [(row, share, None) for row, share in (node.plays or {}).items()] if node else []
    moves = []
    for row, share, memory in machine.plays(cast(int, point.memory), point.state) if machine else asked:
        if machine and memory == machine.stopped:
            continue
        stage = after(point.stage, row)
        for state, chance in model.entries(row):
            following = Point(state, node.children.get((row, state)) if node else memory, stage)
            moves.append(Move(row, share * chance, following))
    return moves


class Diagnosis:
    """The agent's play from `root`. For a black box, `machine` is None, and a point's memory is its history.

    `chain` has the policy's values, and is needed only for an `ltl` goal, which waiting for ever can meet.
    """

    def __init__(
        self, optimal: ValueFunction, root: Point, machine: MealyMachine | None, chain: InducedChain | None
    ) -> None:
        self._optimal, self._chain, self._root = optimal, chain, root
        moves = functools.partial(moves_from, optimal.model, optimal.automaton.after, machine)
        finder = RunFinder(optimal.model, lambda point: moves(point) if self._is_open(point) else [])
        self._moves, self._history = finder.moves, finder.history
        self._paths = finder.likeliest_points(root, _MOST_POINTS)
        self._stuck = self._find_stuck()

    def decision(self) -> Decision | None:
        point, highest = None, -math.inf
        # Of equal losses, that of a single decision is shown before that of waiting for ever.
        for candidate in (*(p for p in self._paths.cost if p not in self._stuck), *self._stuck):
            cost = self._paths.cost[candidate]
            # No loss is over 1, so an unlikely point need not be looked at.
            if -cost >= highest - 1e-9 and (loss := self._lost_at(candidate)).above > 0:
                score = round(math.log(int(loss.above)) - math.log(int(loss.below)) - cost, 9)
                point, highest = (candidate, score) if score > highest else (point, highest)
        if point is None:
            return None
        model = self._optimal.model
        best = max(model.rows(point.state), key=functools.partial(self._optimal.after, point.stage))
        better = None if point in self._stuck else model.action_of(best)
        above, below, row = self._lost_at(point)
        history, loss = self._history(self._paths.path_to(point)), fmpq(above, below)
        if isinstance(point.memory, HistoryNode) and point.memory.has_varied:
            # The mean over sampled answers is only an estimate, so report this action's loss, which is exact.
            loss = self._surely_before(point) - self._optimal.after(point.stage, row)
        return Decision(history, model.action_of(row), better, fraction(loss), self._optimal.is_enclosed or None)

    def failing_trace(self, seed: int) -> tuple[str, ...] | None:
        """A history after which the goal can no longer be met, or from which the agent waits for ever."""
        for point in self._paths.cost:
            if point in self._stuck or self._is_lost(point):
                return self._history(self._paths.path_to(point))
        rng = random.Random(seed)
        for _ in range(_ROLLOUTS):
            path = [self._root]
            while (moves := self._moves(path[-1])) and len(path) < _MOST_POINTS:
                path.append(moves[draw(rng, enumerate(move.chance for move in moves))].to)
            if self._is_lost(path[-1]):
                return self._history(path)
        return None

    def _value(self, point: Point) -> fmpq:
        return self._optimal.at(point.stage, point.state)

    def _surely_before(self, point: Point) -> fmpq:
        return self._optimal.at_least(point.stage, point.state)

    def _is_lost(self, point: Point) -> bool:
        return not self._optimal.is_positive(point.stage, point.state)

    def _is_open(self, point: Point) -> bool:
        return not (is_decided(point.stage) or self._is_lost(point))

    def _lost_at(self, point: Point) -> _Loss:
        """An agent that waits for ever loses all that was to be had."""
        loss, value = self._loss(point), self._surely_before(point)
        return loss._replace(above=value.p, below=value.q) if point in self._stuck else loss

    def _loss(self, point: Point) -> _Loss:
        moves, here = self._moves(point), self._surely_before(point)
        values = [self._value(move.to) for move in moves]
        # A sum of long fractions takes a long gcd for each term, and one of whole numbers takes none.
        common = functools.reduce(fmpz.lcm, (value.q for value in values), here.q)
        unit = functools.reduce(fmpz.lcm, (move.chance.q for move in moves), fmpz(1))
        before, by_row = here.p * (common // here.q), dict[int, fmpz]()
        for (row, chance, _), value in zip(moves, values, strict=True):
            by_row[row] = by_row.get(row, 0) + (chance * unit).p * (before - value.p * (common // value.q))
        return _Loss(sum(by_row.values(), fmpz(0)), common * unit, max(by_row, key=by_row.__getitem__, default=-1))

    def _find_stuck(self) -> dict[Point, None]:
        """The points from which the agent waits for ever, though no single decision loses. The likeliest is first."""
        sources: dict[Point, list[Point]] = {}
        for point in self._paths.cost:
            for move in self._moves(point):
                sources.setdefault(move.to, []).append(point)
        explored = self._paths.cost
        can_leave = set[Point]()

        def leave_from(pending: list[Point]) -> None:
            can_leave.update(pending)
            while pending:
                fresh = set(sources.get(pending.pop(), ())) - can_leave
                can_leave.update(fresh)
                pending += fresh

        leave_from([p for p in (*explored, *sources) if p not in explored or not self._moves(p)])
        # Losses are dear to work out, and few points are left.
        for point in explored:
            if point not in can_leave and self._loss(point).above > 0:
                leave_from([point])
        stuck = (point for point in explored if point not in can_leave)
        return {p: None for p in stuck if not (self._chain and self._chain.can_succeed(p.stage, p.memory, p.state))}
