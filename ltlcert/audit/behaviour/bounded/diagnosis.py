"""Explains why an agent falls short: the decision that loses the most, and a likely trace on which it fails.

A decision's loss is the optimum before it minus the optimum after it. If the ferry is worth 0.9 and wading 0.5, then
wading loses 0.4. An agent can also lose everything without such a decision, by waiting for ever. Decisions are ranked
by their loss times the probability of the likeliest history that leads to them. Only the likeliest points of play are
searched.
"""

import functools
import itertools
import math
import random
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from flint import fmpq

from ltlcert.audit.behaviour.bounded.black_box import HistoryNode, draw
from ltlcert.automata.protocol import State, is_decided
from ltlcert.base.numbers import ZERO, approximate, exact, fraction
from ltlcert.model.graph.likeliest import LikelyPaths
from ltlcert.policies.policy import Policy
from ltlcert.policies.success import Success
from ltlcert.product.value_function import ValueFunction

_MOST_POINTS = 10_000
_ROLLOUTS = 20


@dataclass(frozen=True)
class Decision:
    """After `history`, the agent takes `action` where `better` is optimal, and the optimum falls by `loss`."""

    history: tuple[str, ...]
    action: str
    better: str | None
    loss: Fraction


class PlayState(NamedTuple):
    """A point of play: the states of the automaton and the model, and a policy's memory or a black box's history."""

    stage: State
    state: int
    memory: Hashable


class Move(NamedTuple):
    row: int
    chance: fmpq
    to: PlayState


def _moves(optimal: ValueFunction, policy: Policy | None, point: PlayState) -> list[Move]:
    """The steps that the agent may take from a point. A black box has none where it was not asked."""
    node = point.memory if isinstance(point.memory, HistoryNode) else None
    shares: Mapping[int, fmpq | Fraction] = (node.plays or {}) if node else {}
    memory = None
    if policy:
        assert isinstance(point.memory, int)
        shares, memory = policy.plays(optimal.model, point.memory, point.state)
    moves = []
    for row, share in shares.items():
        stage = optimal.automaton.after(point.stage, row)
        for state, chance in optimal.model.entries(row):
            following = PlayState(stage, state, node.children.get((row, state)) if node else memory)
            moves.append(Move(row, exact(share) * chance, following))
    return moves


class Diagnosis:
    """The agent's play from `root`. `policy` is None for a black box.

    `achieved` has the policy's values, and is needed only for an `ltl` goal, which waiting for ever can meet.
    """

    def __init__(
        self, optimal: ValueFunction, root: PlayState, policy: Policy | None, achieved: Success | None
    ) -> None:
        self._optimal, self._achieved = optimal, achieved
        self._root = root
        self._moves = functools.cache(lambda point: _moves(optimal, policy, point) if self._is_open(point) else [])
        self._paths = LikelyPaths(
            root, lambda point: ((move.to, approximate(move.chance)) for move in self._moves(point)), _MOST_POINTS
        )
        self._stuck = self._find_stuck()

    def decision(self) -> Decision | None:
        losses = {point: loss for point in self._paths.cost if (loss := self._loss(point)[0]) > 0}
        for point in self._stuck:
            losses[point] = self._value(point)
        if not losses:
            return None
        point = max(losses, key=lambda p: round(_logarithm(losses[p]) - self._paths.cost[p], 9))
        model = self._optimal.model
        best = max(model.rows(point.state), key=functools.partial(self._optimal.after, point.stage))
        better = None if point in self._stuck else model.action_of(best)
        history, row, loss = self._history(self._paths.path_to(point)), self._loss(point)[1], losses[point]
        if isinstance(point.memory, HistoryNode) and point.memory.has_varied:
            # The mean over sampled answers is only an estimate, so report this action's loss, which is exact.
            loss = self._value(point) - self._optimal.after(point.stage, row)
        return Decision(history, model.action_of(row), better, fraction(loss))

    def failing_trace(self, seed: int) -> tuple[str, ...] | None:
        """A history after which the goal can no longer be met, or from which the agent waits for ever."""
        for point in self._paths.cost:
            if point in self._stuck or self._value(point) == 0:
                return self._history(self._paths.path_to(point))
        rng = random.Random(seed)
        for _ in range(_ROLLOUTS):
            path = [self._root]
            while (moves := self._moves(path[-1])) and len(path) < _MOST_POINTS:
                path.append(moves[draw(rng, enumerate(move.chance for move in moves))].to)
            if self._value(path[-1]) == 0:
                return self._history(path)
        return None

    def _value(self, point: PlayState) -> fmpq:
        return self._optimal.at(point.stage, point.state)

    def _is_open(self, point: PlayState) -> bool:
        return not is_decided(point.stage) and self._value(point) > 0

    def _loss(self, point: PlayState) -> tuple[fmpq, int]:
        """What is lost at a point on average, and the row that accounts for most of it."""
        by_row: dict[int, fmpq] = {}
        for move in self._moves(point):
            by_row[move.row] = by_row.get(move.row, ZERO) + move.chance * (self._value(point) - self._value(move.to))
        return sum(by_row.values(), ZERO), max(by_row, key=by_row.__getitem__, default=-1)

    def _find_stuck(self) -> dict[PlayState, None]:
        """The points from which the agent waits for ever, though no single decision loses. The likeliest is first."""
        sources: dict[PlayState, list[PlayState]] = {}
        for point in self._paths.cost:
            for move in self._moves(point):
                sources.setdefault(move.to, []).append(point)
        explored = self._paths.cost
        pending = [p for p in (*explored, *sources) if p not in explored or not self._moves(p) or self._loss(p)[0] > 0]
        can_leave = set(pending)
        while pending:
            fresh = set(sources.get(pending.pop(), ())) - can_leave
            can_leave |= fresh
            pending += fresh
        stuck = (point for point in explored if point not in can_leave)
        return {p: None for p in stuck if not (self._achieved and self._achieved.at(p.stage, p.memory, p.state))}

    def _history(self, path: list[PlayState]) -> tuple[str, ...]:
        model = self._optimal.model
        history = [model.states[path[0].state]]
        for point, following in itertools.pairwise(path):
            row = max((move for move in self._moves(point) if move.to == following), key=lambda m: m.chance).row
            history += (model.action_of(row), model.states[following.state])
        return tuple(history)


def _logarithm(value: fmpq) -> float:
    return math.log(int(value.p)) - math.log(int(value.q))
