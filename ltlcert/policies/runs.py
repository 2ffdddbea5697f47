"""The likeliest run of an optimal policy that meets the goal, or that misses it.

The policy makes the product a Markov chain, which is searched from the start by Dijkstra's algorithm. A run that misses
the goal ends as soon as the maximum is 0, and one that meets it in spite of the worst policy as soon as the minimum is
1: from there on the policy's moves are arbitrary, and explain nothing. The best policy's run shows how the goal is met,
so it goes on until then. On a lake, a run that misses `Eventually [goal]` is the likeliest slip into a hole.

A run that is never settled ends in a bottom SCC of the chain. There it goes round for ever and sees all of the SCC's
marks, so its loop is made to see them too.
"""

import functools
import itertools
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ltlcert.automata.acceptance import listed_marks
from ltlcert.base.arrays import Ints, gather, ints, marked, offsets, owners
from ltlcert.model.graph import search
from ltlcert.model.graph.likeliest import LikelyPaths
from ltlcert.model.graph.mec import mecs
from ltlcert.model.mdp import Mdp
from ltlcert.model.run import Run
from ltlcert.policies.play import Play, play_in
from ltlcert.product.acceptance import marks_by_component
from ltlcert.product.optimum import Pass
from ltlcert.product.prob0 import positive_states
from ltlcert.product.regions import FIRST_LAYER, LOSES, MEETS, WAITS, Region

# Past so many points, the search takes the likeliest next step, and does not look back.
_MOST_POINTS = 60_000
_NOT_BOTTOM = -1


class _Point(NamedTuple):
    """`state` is one of the layer's own MDP. A point that `is_past` its row has decided the goal."""

    layer: int
    phase: int
    state: int
    is_past: bool = False


class _Layer(NamedTuple):
    """`bottom` has, by phase and state, the marks of the bottom SCC that a point is in."""

    region: Region
    play: Play
    certainties: Ints
    bottom: Ints


class RunFinder:
    def __init__(self, solved: Pass) -> None:
        self._optimal, self._goals = solved.optimal, solved.goals
        self._product, self._model = solved.optimal.product, solved.optimal.product.model
        self._solution = solved.optimal.with_rows(solved.solution)
        self._layer = functools.lru_cache(512)(self._find_layer)
        self._is_likeliest = True

    def run(self, goal: str, start: int, *, meets: bool) -> Run | None:
        """None if the policy has no such run."""
        root, wanted = self._entered(self._product.roots[self._goals.index(goal)], start), MEETS if meets else LOSES

        def is_end(point: _Point) -> bool:
            is_sure = self._certainty(point) == wanted
            return is_sure and (self._is_settled(point, meets) or self._bottom_marks(point) != _NOT_BOTTOM)

        self._is_likeliest = True
        path = self._path([(root, 1.0)], is_end, MEETS + LOSES - wanted)
        if path is None:
            return None
        if not self._is_settled(path[-1], meets):
            if (loop := self._loop(path[-1])) is None:
                return None
            return Run(meets, self._named(path), self._named(loop), None, self._is_likeliest)
        stem = self._named(path[:-1] if path[-1].is_past else path)
        if path[-1].is_past and self._action_matters(path[-1]):
            stem += self._likeliest_step(self._row(path[-1]))
        return Run(meets, stem, None, len(stem) // 2, self._is_likeliest)

    def _is_settled(self, point: _Point, meets: bool) -> bool:
        """Whether a run can end at this point, from which its own policy surely has that outcome."""
        # A maximum of 0, or a minimum of 1, holds for every policy.
        if point.is_past or meets != self._optimal.maximize:
            return True
        return not meets and point.state not in self._positive[point.layer]

    @functools.cached_property
    def _positive(self) -> list[Ints]:
        return positive_states(self._product)

    def _path(
        self, sources: list[tuple[_Point, float]], is_end: Callable[[_Point], bool], shunned: int | None = None
    ) -> list[_Point] | None:
        def successors(point: _Point | None) -> Iterator[tuple[_Point | None, float]]:
            if point is None:
                yield from sources
            elif self._certainty(point) != shunned:
                yield from self._successors(point)

        def until(point: _Point | None) -> bool:
            return point is not None and is_end(point)

        paths = LikelyPaths(None, successors, _MOST_POINTS, until=until)
        if paths.end is None and len(paths.cost) == _MOST_POINTS:
            self._is_likeliest = False
            paths = LikelyPaths(None, successors, 5 * _MOST_POINTS, until=until, is_greedy=True)
        return paths.end and [point for point in paths.path_to(paths.end) if point]

    def _loop(self, start: _Point) -> list[_Point] | None:
        loop = [start]
        for mark in listed_marks(self._bottom_marks(start) & self._layer(start.layer).region.acceptance.marks()):
            if not any(self._shows(mark, point) for point in loop):
                leg = self._path(self._successors(loop[-1]), functools.partial(self._shows, mark))
                if leg is None:
                    return None
                loop += leg
        back = self._path(self._successors(loop[-1]), lambda point: point == start)
        return back and loop + back

    def _successors(self, point: _Point) -> list[tuple[_Point, float]]:
        if point.is_past:
            return []
        layer, at = self._layer(point.layer), self._at(point)
        mdp, row, outcome = layer.region.mdp, layer.play.rows[at], int(layer.play.outcomes[at])
        if outcome in (LOSES, MEETS):
            return [(point._replace(is_past=True), 1.0)]
        if outcome == WAITS:
            points = [_Point(point.layer, int(layer.play.phases[at]), state) for state in mdp.successors(row)]
        else:
            following = self._product.following[point.layer][outcome - FIRST_LAYER]
            points = [self._entered(following, state) for state in mdp.successors(row)]
        return list(zip(points, mdp.chances[mdp.first_entry[row] : mdp.first_entry[row + 1]].tolist(), strict=True))

    def _entered(self, layer: int, state: int) -> _Point:
        region = self._product.shapes[layer].region
        if region.is_entrance:
            return _Point(self._product.following[layer][0], 0, region.mdp.successors(region.mdp.first_row[state])[0])
        return _Point(layer, 0, state)

    def _at(self, point: _Point) -> tuple[int, int]:
        return point.phase, int(self._product.shapes[point.layer].region.states.searchsorted(np.int32(point.state)))

    def _certainty(self, point: _Point) -> int:
        return int(self._layer(point.layer).certainties[self._at(point)[1]])

    def _bottom_marks(self, point: _Point) -> int:
        return int(self._layer(point.layer).bottom[self._at(point)])

    def _shows(self, mark: int, point: _Point) -> bool:
        region, play, *_ = self._layer(point.layer)
        return region.marks is not None and bool(region.marks[play.rows[self._at(point)]] >> mark & 1)

    def _row(self, point: _Point) -> int:
        region, play, *_ = self._layer(point.layer)
        row = play.rows[self._at(point)]
        return int(region.copies.origin[row] if region.copies else row)

    def _action_matters(self, point: _Point) -> bool:
        region = self._layer(point.layer).region
        rows, outcomes = region.played()
        return len(set(outcomes[region.mdp.row_state[rows] == point.state].tolist())) > 1

    def _likeliest_step(self, row: int) -> tuple[str, str]:
        model = self._model
        return model.action_of(row), model.states[max(model.entries(row), key=lambda entry: entry[1])[0]]

    def _named(self, path: list[_Point]) -> tuple[str, ...]:
        model = self._model
        steps = ((model.states[model.row_state[row]], model.action_of(row)) for row in map(self._row, path))
        return tuple(itertools.chain(*steps))[:-1]

    def _find_layer(self, layer: int) -> _Layer:
        region, chosen = self._product.shapes[layer].region, self._solution.policy[layer]
        assert chosen is not None
        play = play_in(region, chosen.played, self._optimal.maximize)
        return _Layer(
            region, play, self._optimal.plan_of(self._solution, layer).certainties, _bottom_marks(region, play)
        )


def _bottom_marks(region: Region, play: Play) -> Ints:
    found, waits = np.full_like(play.rows, _NOT_BOTTOM), play.outcomes == WAITS
    if not waits.any():
        return found
    mdp, rows = region.mdp, play.rows[waits]
    # The chain has a copy of the layer's MDP for each phase.
    nodes = (np.arange(len(waits))[:, None] * mdp.state_count + region.states)[waits]
    first_entry, entries = gather(mdp.first_entry, rows)
    target = ints(mdp.target[entries] + mdp.state_count * play.phases[waits][owners(first_entry)])
    first_row = offsets(marked(len(waits) * mdp.state_count, nodes))
    chain = Mdp(first_row, first_entry, target, mdp.probability_id[entries], mdp.probabilities)
    component, inside = mecs(chain, search.all_rows(chain))
    seen = marks_by_component(
        chain, component, inside, np.zeros_like(rows) if region.marks is None else region.marks[rows]
    )
    found[waits] = np.where(inside, seen[component[nodes]], _NOT_BOTTOM)
    return found
