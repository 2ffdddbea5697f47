"""A Gymnasium environment in which only the actions that a shield allows are played."""

import copy
import functools
import operator
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from ltlcert.base.arguments import check_argument
from ltlcert.base.arrays import Bools, where
from ltlcert.base.errors import InputError, LtlcertError, import_extra, warn
from ltlcert.base.numbers import shorten
from ltlcert.base.user_code import describe_error
from ltlcert.checking.shields.run import BEGUN, NOWHERE
from ltlcert.checking.shields.shield import Shield, run_of
from ltlcert.formats.logs.details import TERMINAL
from ltlcert.gym.goal_wrapper import INNER, MONITOR
from ltlcert.gym.labels import load_function
from ltlcert.gym.simulator import KeyLike, frozen
from ltlcert.gym.table_checks import has_rows_of, has_states_of
from ltlcert.gym.table_policy import Ruling
from ltlcert.gym.wrapping import Wrapper
from ltlcert.model.sources.python_values import name_of


class _Menu:
    """The actions of a state. `places` has, for each of the environment's that it offers, the place of that row."""

    def __init__(self, places: dict[int, int]) -> None:
        self.places = places
        # For the grades of the rows: the mask, and the best action.
        self.advice: dict[bytes, tuple[Bools, int]] = {}


class ShieldWrapper(Wrapper):
    """It replaces a forbidden action by the best one. `info` has `shield_replaced`, and the `shield_action` played.

    The observation is the model's state, or else `key(environment, observation)` is. The action n is the model's
    action of that name, unless `actions` lists the model's names in order. The wrapper's `shield` is its own copy.
    """

    role = "shield"

    def __init__(
        self, env: Any, shield: Shield, key: KeyLike | None = None, actions: Iterable[object] | None = None
    ) -> None:
        check_argument("shield", shield, Shield)
        check_argument("key", key, str | Callable | None)
        check_argument("actions", actions, Iterable | None)
        listed = None if actions is None else list(actions)
        super().__init__(env, shield=shield, key=key, actions=listed)
        if env.has_wrapper_attr("shield") and isinstance(env.get_wrapper_attr("shield"), Shield):
            message = "the environment has a shield already, and each would void the other's guarantee"
            raise InputError(message, hint="make one shield of both goals, as in ltl {G !hole & F<=100 goal}")
        self.shield = copy.copy(shield)
        self.shield.reset()
        self._run, self._key, self._menu, self._has_warned = run_of(self.shield), key, _Menu({}), False
        self._numbers = _numbers_of(env.action_space)
        self._actions = self._model_actions(listed)
        self._shows_monitor = MONITOR in getattr(env.observation_space, "keys", tuple)()
        self._menus: dict[bytes, _Menu] = {}
        # The steps that the model is known to have, by their row, what was seen and whether the episode ended.
        self._arrivals: dict[tuple[int, Any, bool], tuple[int, _Menu]] = {}
        self._mark_inner_wrappers()
        if key is None and listed is None:
            self._warn_of_other_table()

    def __getstate__(self) -> dict[str, Any]:
        # Another process cannot import the function of a file by its name, so it loads the file itself.
        return {name: value for name, value in vars(self).items() if name != "_state_of"} | {"_arrivals": {}}

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        self.shield.reset()
        observation, info = self.env.reset(seed=seed, options=options)
        self._arrive(self.env, observation, False)
        return observation, info

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        run, places = self._run, self._menu.places
        number = action if type(action) is int else self._number(action)
        place = places.get(number)
        if is_replaced := place is None or run.state == NOWHERE or not run.grades[place]:
            self._number(number)
            number = self._advice()[1]
        observation, reward, terminated, truncated, info = self.env.step(number)
        run.play(places[number])
        self._arrive(self.env, observation, bool(terminated))
        if truncated and not (terminated or self._has_warned):
            self._warn_if_early()
        info = {**info, "shield_replaced": is_replaced, "shield_action": number}
        return observation, reward, terminated, truncated, info

    def action_masks(self) -> Bools:
        """Whether each action is allowed now."""
        return self._advice()[0].copy()

    def detached(self) -> "ShieldWrapper":
        """A copy whose shield is at the start of a run of its own, so that asking it disturbs no episode."""
        twin = copy.copy(self)
        twin.shield = copy.copy(self.shield)
        twin.shield.reset()
        twin._run = run_of(twin.shield)
        return twin

    def ruling(self, memory: int, env: Any, observation: Any, has_ended: bool) -> Ruling:
        """What the shield says to this observation, if it has this memory. Its run is taken up there."""
        self.shield.memory = memory
        self._arrive(env, observation, has_ended)
        following = {number: self._run.stage_after(place) for number, place in self._menu.places.items()}
        return Ruling(self.action_masks(), self._advice()[1], following)

    def _advice(self) -> tuple[Bools, int]:
        run, menu = self._run, self._menu
        if run.state == NOWHERE:
            raise InputError("the shield does not know the environment's state", hint="call reset() first")
        if (advice := menu.advice.get(run.grades)) is None:
            grades = [run.grades[menu.places[number]] if number in menu.places else 0 for number in self._numbers]
            if not any(grades):
                name = run.rules.model.states[run.state]
                raise InputError(f'the environment has none of the actions that the shield allows in "{name}"')
            advice = menu.advice[run.grades] = np.array(grades) > 0, self._numbers[grades.index(max(grades))]
        return advice

    def _arrive(self, env: Any, observation: Any, has_ended: bool) -> None:
        run, seen = self._run, observation
        if self._key is not None:
            seen = self._keyed(env, observation)
        elif self._shows_monitor:
            seen = observation[INNER] if INNER in observation else _without_monitor(observation)
        try:
            step = run.last_row, seen, has_ended
            arrival = self._arrivals.get(step)
        except TypeError:
            step = run.last_row, frozen(seen, takes_floats=True), has_ended
            arrival = self._arrivals.get(step)
        if arrival is None:
            state = self._state(seen, has_ended)
            arrival = state, self._menu_of(state)
            # An object that is equal only to itself may be changed in place.
            kind: Any = type(seen)
            if kind.__hash__ is not object.__hash__:
                self._arrivals[step] = arrival
        state, self._menu = arrival
        run.arrive(state)

    def _keyed(self, env: Any, observation: Any) -> Any:
        state_of = self._state_of
        try:
            return state_of(env, observation)
        except Exception as error:
            raise InputError(f"the key raised {describe_error(error)}") from error

    @functools.cached_property
    def _state_of(self) -> Any:
        return load_function(self._key, "key=") if isinstance(self._key, str) else self._key

    def _state(self, seen: Any, has_ended: bool) -> int:
        """The model's state for what was seen, which must be possible after the last row."""
        run, model = self._run, self._run.rules.model
        try:
            if not (isinstance(seen, Mapping) and seen.keys() <= model.variables.keys()):
                seen = seen if model.states.find(seen) is not None else name_of(frozen(seen, takes_floats=True))
            state = run.find(seen)
        except LtlcertError as error:
            hint = "give key=, a function from (environment, observation) to the model's state"
            message = f"the {'key' if self._key else 'observation'} gives no state of the model ({error.with_hint})"
            raise InputError(message, hint=None if self._key else hint) from None
        if has_ended and (twin := run.possible_twin(state)) is not None:
            return twin
        if run.is_possible(state):
            return state
        fault = run.impossible(state)
        raise InputError(fault.message, hint="give the model all initial states") if run.last_row == BEGUN else fault

    def _menu_of(self, state: int) -> _Menu:
        model = self._run.rules.model
        offered = model.row_action[model.first_row[state] : model.first_row[state + 1]]
        if (key := offered.tobytes()) not in self._menus:
            place = {action: place for place, action in enumerate(offered.tolist())}
            self._menus[key] = _Menu({number: place[x] for number, x in self._actions.items() if x in place})
        return self._menus[key]

    def _model_actions(self, names: list[Any] | None) -> dict[int, int]:
        """The index of the model's action for each number that has one."""
        known, numbers = self._run.rules.model.actions, self._numbers
        if names is not None:
            if len(names) != len(numbers):
                raise InputError(f"the environment has {len(numbers)} actions, and {len(names)} are named")
            return {
                n: known.index(x if x in known else name_of(x), "action") for n, x in zip(numbers, names, strict=True)
            }
        found = {number: index for number in numbers if (index := known.find(number)) is not None}
        if len(found) < min(len(numbers), len(known)):
            message = f"the model's actions are not named {numbers[0]} to {numbers[-1]}, as the environment's are"
            raise InputError(message, hint="list their names in the environment's order, with actions=[...]")
        return found

    def _number(self, action: Any) -> int:
        try:
            if (number := operator.index(action)) in self._numbers:
                return number
        except TypeError:
            pass
        raise InputError(f"{shorten(repr(action))} is no action of {self.env.action_space}")

    def _warn_of_other_table(self) -> None:
        model, world = self._run.rules.model, self.env.unwrapped
        if has_states_of(model, world):
            for state in where(~model.labels[TERMINAL]).tolist():
                if not has_rows_of(model, state, world.P[int(name := model.states[state])]):
                    cause = f"the shield's model and the environment's table differ in the state \"{name}\""
                    warn(f"{cause}, so the guarantee does not hold here; give both the same options")
                    return

    def _warn_if_early(self) -> None:
        run = self._run
        if run.rules.needs_time[run.stage] and run.status == "open":
            self._has_warned = True
            warn(
                "an episode was cut off before its goal's deadline, which the guarantee counts on; raise the time limit"
            )


def _without_monitor(observation: Mapping[str, Any]) -> Any:
    """The dict or tuple whose parts a `GoalWrapper` shows beside its monitor."""
    parts = {name: part for name, part in observation.items() if name != MONITOR}
    return tuple(parts.values()) if f"{INNER}_0" in parts else parts


def _numbers_of(space: Any) -> range:
    if not isinstance(space, import_extra("gymnasium", "gym", "ShieldWrapper").spaces.Discrete):
        hint = "wrap it in a gymnasium.ActionWrapper with a Discrete space"
        raise InputError(f"the actions must be Discrete, not {shorten(str(space))}", hint=hint)
    return range(int(space.start), int(space.start + space.n))
