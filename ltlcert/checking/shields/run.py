"""Following one run under a shield, by the numbers of states and rows. A step is a few look-ups, and no arithmetic."""

import bisect
import dataclasses
import functools
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from ltlcert.automata.acceptance import ALWAYS
from ltlcert.base.arrays import Ints, ints
from ltlcert.base.errors import InputError
from ltlcert.checking.shields.points import FIRST_OPEN, LOST, MET, Points
from ltlcert.checking.shields.threshold import Threshold
from ltlcert.formats.logs.details import TWIN
from ltlcert.model.model import Model
from ltlcert.model.sources.python_values import name_of

# A choice's grade.
FORBIDDEN, ALLOWED, BEST = 0, 1, 2
# In place of the last row: the run has just begun, or was taken up at some stage.
BEGUN, RESUMED = -1, -2
NOWHERE = -1


@dataclass(frozen=True, eq=False)
class Rules:
    """All that a shield knows, with arrays as in `Points`. It never changes, so copies of a shield share it.

    A stage `needs_time` if the goal is lost by staying there for ever.
    """

    model: Model
    root: int
    first_point: Ints
    state: Ints
    first_choice: Ints
    following: Ints
    grades: bytes
    needs_time: tuple[bool, ...]

    @classmethod
    def of(cls, points: Points, threshold: Threshold) -> "Rules":
        model = dataclasses.replace(points.product.model, rewards={}, layout={}, formulas={})
        grades = (threshold.is_allowed.astype(np.uint8) + threshold.is_best).tobytes()
        needs_time = (*[False] * FIRST_OPEN, *[edges.acceptance == ALWAYS for edges, _ in points.moves.values()])
        arrays = points.first_point, points.state, points.first_choice, points.following
        return cls(model, points.root, *arrays, grades, needs_time)

    def __deepcopy__(self, memo: dict[int, Any]) -> "Rules":
        return self

    @property
    def stage_count(self) -> int:
        return len(self.first_point) - 1

    @functools.cached_property
    def starts(self) -> frozenset[int]:
        return frozenset(self.model.initial_states)


class Run:
    """`arrive` and `play` take turns. Between them the run is in a `state`, whose rows have these `grades`."""

    def __init__(self, rules: Rules, stage: int, last_row: int = BEGUN, state: int = NOWHERE) -> None:
        self.rules, self.stage, self.last_row, self.state, self.grades = rules, stage, last_row, NOWHERE, b""
        # A memoryview gives Python's own integers, several times as fast as an array gives numpy's.
        self._first_point, self._states = rules.first_point.data, rules.state.data
        self._first_choice, self._following = rules.first_choice.data, rules.following.data
        self._first_row, self._grades, self._choice = rules.model.first_row.data, rules.grades, 0
        if state != NOWHERE:
            self.arrive(state)

    def __reduce__(self) -> tuple[Any, ...]:
        return Run, (self.rules, self.stage, self.last_row, self.state)

    @property
    def status(self) -> Literal["open", "met", "lost"]:
        """A goal that the state settles, whatever is played there, is settled on arrival."""
        stages = {self.stage}
        if self.stage >= FIRST_OPEN and self.state != NOWHERE:
            stages = set(self._following[self._choice : self._choice + len(self.grades)])
        return "met" if stages == {MET} else "lost" if stages == {LOST} else "open"

    def restart(self, stage: int, last_row: int) -> None:
        self.stage, self.last_row, self.state = stage, last_row, NOWHERE

    def arrive(self, state: int) -> None:
        """It is for the caller to check that the state `is_possible`."""
        if (stage := self.stage) < FIRST_OPEN:
            self.grades = bytes([BEST]) * (self._first_row[state + 1] - self._first_row[state])
        else:
            end = self._first_point[stage + 1]
            point = bisect.bisect_left(self._states, state, self._first_point[stage], end)
            if point == end or self._states[point] != state:
                raise self.impossible(state)
            self._choice = choice = self._first_choice[point]
            self.grades = self._grades[choice : self._first_choice[point + 1]]
        self.state = state

    def play(self, place: int) -> None:
        """Play the row that has this place among those of the state."""
        if self.stage >= FIRST_OPEN:
            self.stage = self._following[self._choice + place]
        self.last_row, self.state = self._first_row[self.state] + place, NOWHERE

    def stage_after(self, place: int) -> int:
        """The stage that `play` would lead to."""
        return self._following[self._choice + place] if self.stage >= FIRST_OPEN else self.stage

    def possible_twin(self, state: int) -> int | None:
        """The state of a Gymnasium table in which an episode has ended with this observation, if that is possible."""
        names = self.rules.model.states
        twin = names.find(names[state] + TWIN)
        return twin if twin is not None and self.is_possible(twin) else None

    def is_possible(self, state: int) -> bool:
        if self.last_row >= 0:
            return state in self.rules.model.successors(self.last_row)
        return self.last_row == RESUMED or state in self.rules.starts

    def find(self, state: Any) -> int:
        """The number of a state as a caller gives it. Values need only single it out among the possible states."""
        model = self.rules.model
        if isinstance(state, Mapping) and state.keys() <= model.variables.keys() and self.last_row != RESUMED:
            fits = ints(model.successors(self.last_row) if self.last_row >= 0 else model.initial_states)
            for name, value in state.items():
                column = model.variables[name]
                is_alike = np.isscalar(value) and (column.dtype == np.bool_) == isinstance(value, bool | np.bool_)
                fits = fits[column[fits] == value] if is_alike else fits[:0]
            if len(fits) == 1:
                return int(fits[0])
        if not isinstance(state, Mapping):
            if (index := model.states.find(state)) is not None:
                return index
            # A model that was pickled knows its author's values only by their names.
            state = name_of(state)
        return model.state_index(state)

    def impossible(self, state: int) -> InputError:
        model = self.rules.model
        name = model.states[state]
        if self.last_row == RESUMED:
            return InputError(f'no run of the model is in the state "{name}" with the memory {self.stage}')
        if self.last_row == BEGUN:
            message = f'a run begins in "{name}", which is no initial state, so the guarantee does not cover it'
            return InputError(message, hint="report each step with played(), or shield model.starting_at(state)")
        before, action, _ = model.transition(self.last_row, state)
        message = f'the model says that "{action}" in "{before}" cannot lead to "{name}"'
        return InputError(
            message, hint="the model is wrong and the guarantee void, unless a step or a reset was missed"
        )
