"""The agent that plays a `Markov`. Its policy is known exactly, wherever it can get to."""

import dataclasses
import functools
import itertools
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from ltlcert.agents.agent import Agent, Answer, Key, Request
from ltlcert.agents.markov.exploration import Exploration, Play, point_of
from ltlcert.agents.markov.function import Markov
from ltlcert.base.arrays import Array, Bools, Ints, grouped, ints, marked, objects, run_starts
from ltlcert.base.numbers import fraction
from ltlcert.base.options import Options
from ltlcert.base.user_code import qualified_name
from ltlcert.logic.goals.tree import Goal
from ltlcert.model.guide import Lines, NeedsWholeModel
from ltlcert.model.model import Model
from ltlcert.model.names import DEADLOCK
from ltlcert.model.sources.python_values import ValueNames
from ltlcert.native.guided.worlds import ModelWorld
from ltlcert.policies.machine import MealyMachine, Memory, Start, Table, narrow
from ltlcert.policies.policy import Policy

_MOST_WAITING = 100_000


class MarkovAgent(Agent):
    """In a world that `is_from_source`, the function knows a state as `{x=1, y=2}`, just as in a guided one."""

    is_fixed = True
    is_known_by_content = False
    may_remember = False

    def __init__(self, markov: Markov, world: Model, options: Options) -> None:
        self._markov, self._world, self._max_states = markov, world, options.max_states
        self._policies: dict[bool, Policy] = {}
        self._answered: dict[int, tuple[Play, int]] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "_exploration"} | {"_answered": {}}

    def identity(self) -> str:
        function = self._markov.function
        return self._markov.spec or f"markov {qualified_name(function)}"

    def policy(self, goals: Mapping[str, Goal], options: Options, *, everywhere: bool = False) -> Policy:
        """It has a line for all that play can reach, or with `everywhere` for all that it could in another model."""
        # The smaller one comes first, so that it is the same whatever is checked before it.
        for is_wide in (False, everywhere):
            if is_wide not in self._policies:
                lines = self._guided_lines() if self._world.is_guided else self._explored_lines(is_wide)
                stopped = None if self._world.is_guided else self._exploration.stopped
                self._policies[is_wide] = Policy(dataclasses.replace(_machine(self._world, lines), stopped=stopped))
        return self._policies[everywhere]

    def stream(self, questions: Iterable[tuple[Key, Request]]) -> Iterator[tuple[Key, Answer]]:
        waiting, world = iter(questions), self._world
        while batch := list(itertools.islice(waiting, _MOST_WAITING)):
            first = 0 if self._markov.has_memory else -1
            runs = [[world.state_index(name) for name in request.history[first::2]] for _, request in batch]
            for (key, _), run, play in zip(batch, runs, self._last_plays(runs), strict=True):
                actions = [world.action_of(world.first_row[run[-1]] + place) for place in play.places]
                yield key, dict(zip(actions, map(fraction, play.chances), strict=True)) if actions[1:] else actions[0]

    def _last_plays(self, runs: list[list[int]]) -> list[Play]:
        """What is played at the end of each run of states."""
        memories, plays = [0] * len(runs), dict[int, Play]()
        for step in range(max(map(len, runs))):
            points = {at: point_of(memories[at], run[step]) for at, run in enumerate(runs) if step < len(run)}
            if new := [point for point in dict.fromkeys(points.values()) if point not in self._answered]:
                found = dict(zip(new, self._exploration.ask(new), strict=True))
                self._exploration.confirm(found, **{"least": 1} if self._answered else {})
                self._answered |= found
            for at, point in points.items():
                plays[at], memories[at] = self._answered[point]
        return list(plays.values())

    @functools.cached_property
    def _exploration(self) -> Exploration:
        model = self._world
        values = list(model.states.of) if isinstance(model.states, ValueNames) else None
        name_of = str if model.states.are_numbers else tuple(model.states).__getitem__
        world = ModelWorld(model, _idle_states(model), None if model.is_from_source else name_of, values)
        own = model.actions.of if isinstance(model.actions, ValueNames) else {}
        return Exploration(self._markov, world, self._max_states, own)

    def _explored_lines(self, everywhere: bool) -> Lines:
        exploration, memory = self._exploration, 0
        try:
            exploration.reach(self._world.initial_states)
            while everywhere and memory < exploration.memory_count:
                exploration.reach(range(self._world.state_count), memory)
                memory += 1
            exploration.recheck()
        except BaseException:
            del self._exploration
            self._answered = {}
            raise
        return exploration.lines()

    def _guided_lines(self) -> Lines:
        model = self._world
        assert model.guidance
        lines, recheck = model.guidance.lines, model.guidance.recheck
        if not marked(model.state_count, lines.state[lines.memory == 0])[list(model.initial_states)].all():
            raise NeedsWholeModel.to("start in another state")
        if recheck:
            recheck()
        return lines


def _idle_states(model: Model) -> Bools:
    """The states with nothing to decide: their only action stays for ever, or was added to a deadlock."""
    is_stuck = model.absorbing()
    if model.choice_counts is not None and DEADLOCK in model.labels:
        is_stuck |= model.labels[DEADLOCK]
    return is_stuck & (np.diff(model.first_row) == 1)


def _machine(model: Model, lines: Lines) -> MealyMachine:
    """Each memory has a table of just the states in which it occurs. None stands for a met or a lost goal."""
    rows = _guided_rows(model, lines) if model.is_guided else ints(model.first_row[lines.state] + lines.place)
    order = _sorting(_pairs(lines.memory, rows))
    rows, memory, chance_id = rows[order], lines.memory[order], lines.chance_id[order]
    count = int(memory[-1]) + 1
    first_line = memory.searchsorted(np.arange(count + 1, dtype=np.int32))
    if count == 1:
        edges, following = np.zeros(len(rows), np.int8), list[tuple[int, ...]]([(0,)])
    else:
        moves, move_id = np.unique(_pairs(memory, lines.following[order]), return_inverse=True)
        first_move = ints((moves >> 32).searchsorted(np.arange(count + 1)))
        edges = narrow(move_id - first_move[memory])
        following = list(map(tuple, grouped(moves.astype(np.int32).tolist(), first_move)))
    is_share, chances = np.array([chance != 1 for chance in lines.chances]), objects(lines.chances)
    draws = np.logical_or.reduceat(is_share[chance_id], first_line[:-1])
    tables = [
        Table(rows[start:end], edges[start:end], chances[chance_id[start:end]].tolist() if is_random else None)
        for (start, end), is_random in zip(itertools.pairwise(first_line.tolist()), draws.tolist(), strict=True)
    ]
    return MealyMachine(model, tables, list(itertools.starmap(Memory, enumerate(following))), [Start("markov", "", 0)])


def _guided_rows(model: Model, lines: Lines) -> Ints:
    """A guided model has a row for each state and place that is played, in that order."""
    keys = _pairs(lines.state, lines.place)
    order, rows = _sorting(keys), np.empty(len(keys), np.int32)
    is_each_once = len(keys) == model.row_count
    rows[order] = np.arange(len(keys)) if is_each_once else np.cumsum(marked(len(keys), run_starts(keys[order]))) - 1
    return rows


def _pairs(first: Ints, second: Ints) -> Array:
    keys = first.astype(np.int64)
    keys <<= 32
    keys |= second
    return keys


def _sorting(keys: Array) -> Array | slice:
    return np.argsort(keys, kind="stable") if (keys[1:] < keys[:-1]).any() else slice(None)
