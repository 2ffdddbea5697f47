"""Playing a policy a step at a time, while someone may override it."""

import functools
import random
from typing import Literal, NamedTuple

from ltlcert.automata.alphabet import Alphabet
from ltlcert.base.arrays import Ints
from ltlcert.base.errors import InputError, nearest, warn
from ltlcert.base.numbers import shorten
from ltlcert.base.recursion import room_to_recurse
from ltlcert.base.typography import normal
from ltlcert.logic.goals.goal_file import parse_goal
from ltlcert.model.model import Model
from ltlcert.policies.policy import LOST_MEMORY, MET_MEMORY, Policy, Start, check_fit
from ltlcert.policies.stages import Stages


class _Step(NamedTuple):
    """In `memory` and `state`, the policy chose the row `planned`, which leads to the memory `following`."""

    memory: int
    state: int
    planned: int
    following: int


class Controller:
    """A policy with its memory. It takes and gives names, and takes a numbered name as a number too."""

    def __init__(self, policy: Policy, model: Model, start: Start, seed: int | None) -> None:
        check_fit(policy, model, None)
        self._policy, self._model, self._start = policy, model, start
        self._random = random.Random(seed)
        self._tracks_goal = len(policy.memory) > MET_MEMORY + 1 and not policy.memory[MET_MEMORY].following
        self.reset()

    def __repr__(self) -> str:
        return f"<Controller for {shorten(self._start.name, 60)}: {self.status}>"

    @property
    def status(self) -> Literal["open", "met", "lost"]:
        """What the steps so far have settled. A plain table knows no goal, and is always open."""
        if not self._tracks_goal or self._memory > MET_MEMORY:
            return "open"
        return "lost" if self._memory == LOST_MEMORY else "met"

    def reset(self) -> None:
        """Begin a new run. The random choices go on from where they were."""
        self._memory = self._start.memory
        self._last: _Step | None = None
        self._was_obeyed = False

    def act(self, state: object, played: object = None) -> str:
        """Take one step in `state`, and return its action: the policy's, or else `played`."""
        index = self._model.states.index(state, "state")
        if played is None:
            self._last = self._plan(index)
            self._memory, self._was_obeyed = self._last.following, True
            return self._model.action_of(self._last.planned)
        last = self._last
        if last and self._was_obeyed and last.state == index:
            if index not in self._model.successors(last.planned):
                return self.override(played)
            if last.memory != last.following and self._row(index, played) != last.planned:
                warn(
                    "act(state, played=…) after act(state) counts as a second step, since the state can repeat; "
                    "to replace the first step's action, call override(action)"
                )
        return self._play(self._plan(index), played)

    def override(self, action: object) -> str:
        """Play `action` in place of what the last call of `act` returned. That is no new step."""
        if self._last is None:
            raise InputError("there is no step to override", hint="call act(state) first")
        return self._play(self._last, action)

    def _plan(self, state: int) -> _Step:
        policy, memory, name = self._policy, self._memory, self._model.states[state]
        is_open = self._tracks_goal and memory > MET_MEMORY
        if is_open and normal(name) not in policy.tables[policy.memory[memory].table]:
            message = f'the policy has no action for the state "{name}" at this point of its goal'
            hint = "its model cannot be there now; call reset() before each run, or plan on model.starting_at(state)"
            raise InputError(message, hint=hint)
        shares, following = policy.plays(self._model, memory, state)
        rows = list(shares)
        row = self._random.choices(rows, list(map(float, shares.values())))[0] if len(rows) > 1 else rows[0]
        return _Step(memory, state, row, following)

    def _row(self, state: int, action: object) -> int:
        model = self._model
        if (row := model.find_row(state, action)) is None:
            message = f'state "{model.states[state]}" has no action "{action}"'
            raise InputError(message, hint=nearest(str(action), model.actions_at(state)))
        return row

    @room_to_recurse
    def _play(self, step: _Step, action: object) -> str:
        row = self._row(step.state, action)
        memory: int | None = step.following
        is_over = self._tracks_goal and step.memory <= MET_MEMORY
        is_remembered = row != step.planned and len(self._policy.memory) > 1 and not is_over
        if is_remembered and self._letters[row] != self._letters[step.planned]:
            memory = self._stages.after(step.memory, row, step.planned, step.following)
        if memory is None:
            message = f'the policy has no memory state for "{action}" in "{self._model.states[step.state]}" here'
            raise InputError(message, hint="it was made for another model, or start; make one with optimal_policy")
        self._memory, self._last, self._was_obeyed = memory, step, False
        return self._model.action_of(row)

    @functools.cached_property
    def _letters(self) -> Ints:
        """The memory moves alike on two rows of one letter, so a goal that speaks of no action needs no automaton."""
        try:
            goal = parse_goal(self._start.text, self._model, is_printed=True)
        except InputError as error:
            raise InputError(f"an override needs the policy's goal, which cannot be read: {error.message}") from None
        return Alphabet(self._model, [goal]).letter_of_row

    @functools.cached_property
    def _stages(self) -> Stages:
        return Stages(self._model, self._policy)
