"""The likeliest run of an optimal policy that meets the goal, or that misses it.

A run that misses the goal ends as soon as the maximum is 0, and one that meets it in spite of the worst policy as soon
as the minimum is 1: from there on the policy's moves are arbitrary, and explain nothing. The best policy's run shows
how the goal is met, so it goes on until then. On a lake, a run that misses `Eventually [goal]` is the likeliest slip
into a hole. Under a finite reward the goal is surely met, and the run goes on until it is.

A run that is never settled ends in a bottom SCC of the policy's chain. There it goes round for ever and sees all of the
SCC's marks, so its loop is made to see them too.
"""

import functools
from typing import NamedTuple, cast

import numpy as np

from ltlcert.automata.acceptance import listed_marks
from ltlcert.base.arrays import Ints, gather, ints, marked, offsets, owners
from ltlcert.model.graph import search
from ltlcert.model.graph.mec import mecs
from ltlcert.model.mdp import Mdp
from ltlcert.model.run import Run
from ltlcert.policies.from_layers import PhasedRows, phased_rows
from ltlcert.policies.machine import LOST_MEMORY, MET_MEMORY
from ltlcert.policies.optimal import OptimalPlay
from ltlcert.policies.runs import Point, RunFinder, moves_until_decided
from ltlcert.product.acceptance import marks_by_component
from ltlcert.product.prob0 import positive_states
from ltlcert.product.regions import WAITS, Region

_NOT_BOTTOM = -1


class _Facts(NamedTuple):
    """What the product knows of a point: its layer and state there, its row's marks, and those of its bottom SCC."""

    layer: int
    state: int
    qualitative: int
    marks: int
    bottom_marks: int


class Explainer:
    def __init__(self, play: OptimalPlay) -> None:
        self._play, self._product, self._objective = play, play.solved.product, play.solved.objective
        self._built = play.builder(self._product.model)
        self._layer = functools.lru_cache(512)(self._find_layer)

    def run(self, goal: str, start: int, *, meets: bool) -> Run | None:
        """None if the policy has no such run."""
        machine, objective = self._built.machine, self._objective
        finder = RunFinder(machine.model, functools.partial(moves_until_decided, machine))
        root = Point(start, machine.starts[list(self._play.solved.goals).index(goal)].memory)

        def is_sure(point: Point, meets: bool) -> bool:
            if point.memory in (LOST_MEMORY, MET_MEMORY):
                return meets == (point.memory == MET_MEMORY)
            return not objective.reward and self._facts(point).qualitative == (
                objective.met if meets else objective.lost
            )

        def is_end(point: Point) -> bool:
            return is_sure(point, meets) and (self._is_settled(point, meets) or self._facts(point).bottom_marks >= 0)

        path = finder.path(root, is_end, lambda point: is_sure(point, not meets))
        if path is None:
            return None
        if not self._is_settled(path[-1], meets):
            if (loop := self._loop(finder, path[-1])) is None:
                return None
            return Run(meets, finder.history(path), finder.history(loop), None, finder.is_likeliest)
        is_decided = path[-1].memory in (LOST_MEMORY, MET_MEMORY)
        stem = finder.history(path[:-1] if is_decided else path)
        if is_decided and self._action_matters(path[-2]):
            row = finder.moves(path[-2])[0].row
            successor = max(machine.model.entries(row), key=lambda entry: entry[1])[0]
            stem += (machine.model.action_of(row), machine.model.states[successor])
        return Run(meets, stem, None, len(stem) // 2, finder.is_likeliest)

    def _is_settled(self, point: Point, meets: bool) -> bool:
        """Whether a run can end at this point, from which its own policy surely has that outcome."""
        # A maximum of 0, or a minimum of 1, holds for every policy.
        if point.memory in (LOST_MEMORY, MET_MEMORY) or meets != self._objective.maximize:
            return True
        facts = self._facts(point)
        return not meets and facts.state not in self._positive[facts.layer]

    @functools.cached_property
    def _positive(self) -> list[Ints]:
        return positive_states(self._product)

    def _loop(self, finder: RunFinder, start: Point) -> list[Point] | None:
        """A way from a point of a bottom SCC back to it, which sees every mark that matters."""
        loop, facts = [start], self._facts(start)
        for mark in listed_marks(facts.bottom_marks & self._product.shapes[facts.layer].region.acceptance.marks()):
            shows = functools.partial(self._shows, mark)
            if not any(map(shows, loop)):
                if (leg := finder.path(loop[-1], shows, must_move=True)) is None:
                    return None
                loop += leg[1:]
        back = finder.path(loop[-1], lambda point: point == start, must_move=True)
        return back and loop + back[1:]

    def _shows(self, mark: int, point: Point) -> bool:
        return bool(self._facts(point).marks >> mark & 1)

    def _action_matters(self, point: Point) -> bool:
        machine = self._built.machine
        return len({machine.after(cast(int, point.memory), row) for row in machine.model.rows(point.state)}) > 1

    def _facts(self, point: Point) -> _Facts:
        layer, phase, places = self._built.sources[cast(int, point.memory)]
        optimal, (play, bottom_marks) = self._play.optimal_rows[layer], self._layer(layer)
        region, size = optimal.region, self._product.model.state_count
        # In a layer with a cycle, each of the automaton's states has its own copy of the model's.
        state = region.states[places][:1] // size * size + point.state
        place, node = region.positions(state)[0], region.nodes(state)[0]
        marks = 0 if region.marks is None else int(region.marks[play.rows[phase, place]])
        return _Facts(layer, int(state[0]), int(optimal.qualitative[node]), marks, int(bottom_marks[phase, place]))

    def _find_layer(self, layer: int) -> tuple[PhasedRows, Ints]:
        region = self._product.shapes[layer].region
        play = phased_rows(region, self._play.rows[layer], self._objective.maximize)
        return play, _bottom_marks(region, play)


def _bottom_marks(region: Region, play: PhasedRows) -> Ints:
    """By phase and state, the marks of the bottom SCC that the point is in, or _NOT_BOTTOM."""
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
    marks = np.zeros_like(rows) if region.marks is None else region.marks[rows]
    found[waits] = np.where(inside, marks_by_component(chain, component, inside, marks)[component[nodes]], _NOT_BOTTOM)
    return found
