"""The likeliest runs of a policy or an agent, by Dijkstra's algorithm on the points that play can reach."""

import functools
import itertools
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

from flint import fmpq

from ltlcert.automata.protocol import State
from ltlcert.base.numbers import ONE, approximate
from ltlcert.model.graph.likeliest import LikelyPaths
from ltlcert.model.model import Model
from ltlcert.policies.machine import MET_MEMORY, MealyMachine

# Past so many points, the search takes the likeliest next step, and does not look back.
_MOST_POINTS = 60_000


class Point(NamedTuple):
    """A state of the model, with what the player remembers there. `stage` is that of a goal that runs beside it."""

    state: int
    memory: Hashable
    stage: State = None


class Move(NamedTuple):
    row: int
    chance: fmpq
    to: Point


def moves_until_decided(machine: MealyMachine, point: Point) -> list[Move]:
    """The moves of a policy that tracks its goal. The move that decides it stays in its state, and is the last."""
    assert isinstance(point.memory, int)
    moves: list[Move] = []
    for row, share, following in machine.plays(point.memory, point.state) if point.memory > MET_MEMORY else ():
        entries = machine.model.entries(row) if following > MET_MEMORY else [(point.state, ONE)]
        moves += [Move(row, share * chance, Point(state, following)) for state, chance in entries]
    return moves


class RunFinder:
    """`is_likeliest` turns false once a search has had to settle for less."""

    def __init__(self, model: Model, moves: Callable[[Point], Sequence[Move]]) -> None:
        self._model, self.moves = model, functools.cache(moves)
        self.is_likeliest = True

    def likeliest_points(self, root: Point, most: int) -> LikelyPaths[Point]:
        return LikelyPaths(root, self._successors, most)

    def path(
        self,
        root: Point,
        is_end: Callable[[Point], bool],
        is_shunned: Callable[[Point], bool] = lambda _: False,
        *,
        must_move: bool = False,
    ) -> list[Point] | None:
        """The likeliest path from the root to an end, which passes through no shunned point."""

        def successors(point: Point | None) -> Iterable[tuple[Point, float]]:
            if point is None:
                return self._successors(root) if must_move else [(root, 1.0)]
            return () if is_shunned(point) else self._successors(point)

        search = functools.partial(LikelyPaths, None, successors, until=lambda point: bool(point and is_end(point)))
        paths: LikelyPaths[Point | None] = search(_MOST_POINTS)
        if paths.end is None and len(paths.cost) == _MOST_POINTS:
            self.is_likeliest = False
            paths = search(5 * _MOST_POINTS, is_greedy=True)
        return paths.end and [root] * must_move + [point for point in paths.path_to(paths.end) if point]

    def history(self, path: Sequence[Point]) -> tuple[str, ...]:
        """The names of state, action, …, state along a path. Where several actions fit, it has the likeliest."""
        model = self._model
        names = [model.states[path[0].state]]
        for point, following in itertools.pairwise(path):
            move = max((move for move in self.moves(point) if move.to == following), key=lambda move: move.chance)
            names += (model.action_of(move.row), model.states[following.state])
        return tuple(names)

    def _successors(self, point: Point) -> Iterator[tuple[Point, float]]:
        return ((move.to, approximate(move.chance)) for move in self.moves(point))
