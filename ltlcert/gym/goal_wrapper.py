"""A goal as the task of a Gymnasium environment.

The observation shows the monitor's state. If the goal does not test A, the monitor has already read the state that is
shown. Otherwise it reads that state with the next action, unless the state alone settles the goal.
"""

import functools
import operator
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from ltlcert.automata.acceptance import listed_marks
from ltlcert.automata.counting.minimal import LOST, WON
from ltlcert.automata.monitor.automata import ListedAutomaton, Move
from ltlcert.automata.monitor.monitor import STATUS, Monitor
from ltlcert.automata.monitor.tables import Reading
from ltlcert.base.arguments import check_argument
from ltlcert.base.errors import InputError, import_extra, warn
from ltlcert.base.numbers import shorten
from ltlcert.base.recursion import room_to_recurse
from ltlcert.formats.logs.details import TWIN
from ltlcert.gym.labels import LabelFunction, LabelsLike
from ltlcert.gym.tables import twinned_states
from ltlcert.gym.wrapping import Wrapper
from ltlcert.logic.goals.without_model import Vocabulary, parse_open_goal
from ltlcert.model.names import Names

# The keys of the observation.
INNER, MONITOR = "observation", "monitor"

# The keys and indices that lead to a part of a nested observation.
_Path = tuple[Any, ...]


class GoalWrapper(Wrapper):
    """The step that meets the goal earns 1, and the episode ends when the goal is met or lost.

    `labels` maps (environment, observation, info) to a dict of Booleans and whole numbers. The observation is a dict,
    with the monitor's state under "monitor". `info` has `goal_status` and the environment's own `env_reward`.
    """

    role = "task"

    def __init__(self, env: Any, goal: str, labels: LabelsLike) -> None:
        check_argument("goal", goal, str)
        super().__init__(env, goal=goal, labels=labels)
        self._labels = LabelFunction(labels)
        self._twins = _twins(env)
        known = Vocabulary(actions=_names_of(env.action_space), states=_names_of(env.observation_space, self._twins))
        self.monitor = Monitor(room_to_recurse(parse_open_goal)(goal, known), known.actions, must_list=True)
        if self.monitor.tests_action and known.actions is None:
            raise _not_discrete("A", "actions", env.action_space)
        if self.monitor.tests_state and known.states is None:
            raise _not_discrete("S", "observations", env.observation_space)
        automaton = self.monitor.tables.automaton
        assert isinstance(automaton, ListedAutomaton)
        self._recurs = automaton.recurs
        _warn_of_rewards(automaton)
        self.observation_space, self._paths = _with_monitor(env.observation_space, automaton.size)
        self._has_ended = False
        # What the last state's labels came to. It is kept by its content, which can be pickled.
        self._truths: Any = None
        self._mark_inner_wrappers()

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        monitor, reading = self.monitor, self.read(self.env, observation, info)
        monitor.reset()
        monitor.state, self._truths, self._has_ended = reading.on_arrival(monitor.state).to, reading.truths, False
        return self.shown(observation, monitor.state), {**info, "goal_status": monitor.status}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        monitor, reading = self.monitor, self.read(self.env, observation, info, terminated)
        if monitor.tests_action:
            # A shield inside this wrapper may have played another action.
            move = self._played(info.get("shield_action", action))
            state, self._truths = reading.on_arrival(move.to).to, reading.truths
        else:
            move = reading[monitor.state][0]
            state = move.to
        if terminated:
            state = WON if monitor.tables.can_win_by_repeating(state, reading) else LOST
        monitor.state, monitor.last_marks = state, move.marks
        info = {**info, "env_reward": reward, "goal_status": "open"}
        if self._recurs:
            info["marks"] = tuple(listed_marks(move.marks))
        if state > WON:
            if truncated:
                info["is_success"] = False
            return self.shown(observation, state), 1.0 if move.is_accepting else 0.0, False, truncated, info
        info["goal_status"], info["is_success"] = STATUS[state], state == WON
        earned, self._has_ended = float(state == WON and not self._has_ended), True
        return self.shown(observation, state), earned, True, truncated, info

    @property
    def action_masks(self) -> Any:
        """The `action_masks` of a wrapper further in. Without one, this attribute does not exist."""
        return self.env.get_wrapper_attr("action_masks")

    def read(self, env: Any, observation: Any, info: Any, has_ended: bool = False) -> Reading:
        """What the goal's conditions come to in this state."""
        try:
            labels = self._labels.function(env, observation, info)
        except Exception as error:
            raise self._labels.failure(error) from error
        is_twin = has_ended and self._twins and int(observation) in self._twins
        return self.monitor.tables.read(labels, f"{observation}{TWIN}" if is_twin else observation)

    def _played(self, action: Any) -> Move:
        if self._truths is None:
            raise InputError("the episode has not begun", hint="call reset() first")
        tables = self.monitor.tables
        return tables.reading(self._truths)[self.monitor.state][tables.values.actions.of(action)]

    def shown(self, observation: Any, state: int) -> dict[str, Any]:
        """This wrapper's observation, given the environment's and the monitor's state."""
        if self._paths is None:
            return {INNER: observation, MONITOR: state}
        shown = {key: functools.reduce(operator.getitem, path, observation) for key, path in self._paths.items()}
        shown[MONITOR] = state
        return shown


def _spaces() -> Any:
    return import_extra("gymnasium", "gym", "GoalWrapper").spaces


def _names_of(space: Any, twins: Collection[int] = ()) -> Names | None:
    if not isinstance(space, _spaces().Discrete):
        return None
    if not (space.start or twins):
        return Names(int(space.n))
    return Names([*map(str, range(space.start, space.start + space.n)), *(f"{x}{TWIN}" for x in sorted(twins))])


def _twins(env: Any) -> set[int]:
    """The states in which an episode can both end and go on. The table's model calls such an ending `7_end`."""
    world = env.unwrapped
    table, space = getattr(world, "P", None), env.observation_space
    if not (isinstance(table, Mapping) and isinstance(space, _spaces().Discrete) and space == world.observation_space):
        return set()
    try:
        return set(twinned_states(world))
    except (AttributeError, TypeError, ValueError):  # This P is something else.
        return set()


def _not_discrete(subject: str, what: str, space: Any) -> InputError:
    message = f"the goal tests {subject}, so the {what} must be Discrete, not {shorten(str(space))}"
    return InputError(message, hint="let the labels function say what holds, and test a label")


def _with_monitor(space: Any, states: int) -> tuple[Any, dict[str, _Path] | None]:
    """A Dict space that is not nested, and the path of each of its parts, unless the observation is one whole."""
    spaces = _spaces()

    def leaves(space: Any, name: str, path: _Path) -> Iterator[tuple[str, _Path, Any]]:
        if isinstance(space, spaces.Dict | spaces.Tuple):
            is_dict = isinstance(space, spaces.Dict)
            for key, part in space.items() if is_dict else enumerate(space):
                yield from leaves(part, str(key) if is_dict and not path else f"{name}_{key}", (*path, key))
        else:
            yield name, path, space

    found = list(leaves(space, INNER, ()))
    parts = {MONITOR: spaces.Discrete(states)}
    for name, _, part in found:
        if name in parts:
            hint = "join the goals in one wrapper, or rename that part" if name == MONITOR else "rename one"
            raise InputError(f'two parts of the observation would be called "{name}"', hint=hint)
        parts[name] = part
    paths = {name: path for name, path, _ in found}
    return spaces.Dict(parts), None if paths == {INNER: ()} else paths


def _warn_of_rewards(automaton: ListedAutomaton) -> None:
    if automaton.has_fin:
        warn(
            "this formula can be lost by seeing a mark too often, as FG can, so no reward for marks would teach it. "
            'Only a step that meets it earns 1; info["marks"] has the marks'
        )
    elif automaton.recurs and automaton.can_be_met:
        warn(
            "this formula can be met at once, which earns 1, or by marks that earn 1 for ever, so a learner will "
            'prefer the marks; to weigh both alike, pay 1 / (1 - discount) where info["is_success"] is true'
        )
