"""Playing a policy a step at a time, while someone may override it."""

import contextlib
import functools
import random
from typing import Literal, NamedTuple

from ltlcert.automata.alphabet import GoalAutomaton
from ltlcert.automata.building import minimal_if_small
from ltlcert.automata.protocol import State, is_decided, is_met
from ltlcert.base.errors import InputError, LtlcertError, nearest, warn
from ltlcert.base.numbers import approximate, shorten
from ltlcert.base.options import DEFAULT_MAX_STATES
from ltlcert.base.recursion import room_to_recurse
from ltlcert.logic.goals.goal_file import parse_goal
from ltlcert.model.model import Model
from ltlcert.model.variables import StateLike
from ltlcert.policies.files.migration import with_monitor
from ltlcert.policies.machine import LOST_MEMORY, MET_MEMORY, Line, MealyMachine, Start

_MOST_UNREAD_ROWS = 100_000


class _Planned(NamedTuple):
    """In `memory` and `state`, the policy chose this line."""

    memory: int
    state: int
    line: Line


class _GoalTracker:
    """Follows the goal's automaton on the model that is played. It reads the noted rows only when `stage` is called.

    A policy's memory follows the labels of the model that it was made for, and this one may have them elsewhere.
    """

    def __init__(self, model: Model, text: str) -> None:
        self._model, self._text = model, text
        self.reset()

    def reset(self) -> None:
        self._stage: State | None = None
        self._rows: list[int] = []

    def note(self, row: int, *, replaces_last: bool) -> None:
        self._rows[len(self._rows) - replaces_last :] = [row]
        if len(self._rows) > _MOST_UNREAD_ROWS:
            self.stage()

    @room_to_recurse
    def stage(self) -> State | None:
        """None if the goal cannot be read in this model."""
        # The last row may still be overridden.
        settled, self._rows = self._rows[:-1], self._rows[-1:]
        if (automaton := self._automaton) is None:
            return None
        self._stage = functools.reduce(automaton.after, settled, self._stage or automaton.roots[0])
        return functools.reduce(automaton.after, self._rows, self._stage)

    @functools.cached_property
    def _automaton(self) -> GoalAutomaton | None:
        with contextlib.suppress(LtlcertError):
            goal = parse_goal(self._text, self._model, is_printed=True)
            return minimal_if_small(self._model, [goal], DEFAULT_MAX_STATES, counts_steps=True)
        return None


class Controller:
    """A policy with its memory. It takes and gives names. A state may also be given as a number, or by its values."""

    def __init__(self, machine: MealyMachine, start: Start, seed: int | None) -> None:
        self._machine, self._model, self._start = machine, machine.model, start
        self._random = random.Random(seed)
        self._tracks_goal, self._tracker = machine.tracks_goal, _GoalTracker(machine.model, start.text)
        self.reset()

    def __repr__(self) -> str:
        return f"<Controller for {shorten(self._start.name, 60)}: {self.status}>"

    @property
    def status(self) -> Literal["open", "met", "lost"]:
        """What the steps so far have settled. A plain table knows no goal, and is always open."""
        if self._start.text and (stage := self._tracker.stage()) is not None:
            return "met" if is_met(stage) else "lost" if is_decided(stage) else "open"
        if not self._tracks_goal or self._memory > MET_MEMORY:
            return "open"
        return "lost" if self._memory == LOST_MEMORY else "met"

    def reset(self) -> None:
        """Begin a new run. The random choices go on from where they were."""
        self._memory = self._start.memory
        self._last: _Planned | None = None
        self._was_obeyed = False
        self._tracker.reset()

    def act(self, state: StateLike, played: object = None) -> str:
        """Take one step in `state`, and return its action: the policy's, or else `played`."""
        index = self._model.state_index(state)
        if played is None:
            self._last = self._plan(index)
            self._memory, self._was_obeyed = self._last.line.following, True
            self._tracker.note(self._last.line.row, replaces_last=False)
            return self._model.action_of(self._last.line.row)
        last = self._last
        if last and self._was_obeyed and last.state == index:
            if index not in self._model.successors(last.line.row):
                return self.override(played)
            if last.memory != last.line.following and self._row(index, played) != last.line.row:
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

    def _plan(self, state: int) -> _Planned:
        lines = self._machine.lines(self._memory, state)
        if not lines and self._tracks_goal and self._memory > MET_MEMORY:
            message = f'the policy has no action for the state "{self._model.states[state]}" at this point of its goal'
            hint = "the model that it was made for cannot be there now; call reset() before each run, or plan anew"
            raise InputError(message, hint=hint)
        if len(lines := lines or self._machine.plays(self._memory, state)) > 1:
            lines = self._random.choices(lines, [approximate(line.chance) for line in lines])
        return _Planned(self._memory, state, lines[0])

    def _row(self, state: int, action: object) -> int:
        model = self._model
        if (row := model.find_row(state, action)) is None:
            message = f'state "{model.states[state]}" has no action "{action}"'
            raise InputError(message, hint=nearest(str(action), model.actions_at(state)))
        return row

    def _play(self, planned: _Planned, action: object) -> str:
        row = self._row(planned.state, action)
        memory = self._machine.after(planned.memory, row)
        if memory is None and self._machine.monitor is None and self._start.text:
            self._machine = room_to_recurse(with_monitor)(self._machine)
            memory = self._machine.after(planned.memory, row)
        if memory is None:
            message = f'the policy has no memory state for "{action}" in "{self._model.states[planned.state]}" here'
            hint = "it was made for another model, or start; make one with optimal_policy"
            raise InputError(message, hint=hint if self._start.text else "a table has no monitor; load the JSON file")
        self._tracker.note(row, replaces_last=planned is self._last)
        self._memory, self._last, self._was_obeyed = memory, planned, False
        return self._model.action_of(row)
