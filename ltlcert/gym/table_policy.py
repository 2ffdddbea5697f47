"""A policy that was trained in a `GoalWrapper`, as a function with memory on the environment's transition table."""

from collections.abc import Callable, Mapping
from typing import Any, NoReturn

import numpy as np

from ltlcert.automata.counting.minimal import WON
from ltlcert.automata.monitor.tables import Reading, Tables
from ltlcert.base.errors import InputError
from ltlcert.gym.tables import CHANGING_REWARDS, ONLY_WATCHING
from ltlcert.model.model import Model

# The monitor's state before it reads the present one, and the action that is repeated once the episode is over, or "".
_Memory = tuple[int, str]


class _Unknown:
    """It stands for an argument of the labels function that the table cannot give, and fails on any use."""

    def __init__(self, what: str) -> None:
        self._what = what

    def _refuse(self, *_: object) -> NoReturn:
        raise LookupError(f"the table has no {self._what}; work out the labels from the observation")

    __getattr__ = __getitem__ = __contains__ = __iter__ = __bool__ = _refuse


class TablePolicy:
    """`read` and `shown` are the wrapper's ways to read a state's labels and to make its observation."""

    def __init__(
        self,
        env: Any,
        model: Model,
        tables: Tables,
        read: Callable[[Any, Any, Any], Reading],
        shown: Callable[[Any, int], dict[str, Any]],
        policy: Callable[[dict[str, Any]], Any],
    ) -> None:
        _check_is_table(env, model)
        self._env, self._model, self._tables = env, model, tables
        self._read, self._shown, self._policy = read, shown, policy
        self._states: dict[str, tuple[int, Reading, bool]] = {}
        self.first_memory: _Memory = tables.automaton.root, ""

    def __call__(self, request: Mapping[str, Any], memory: _Memory) -> tuple[Any, _Memory]:
        (before, repeated), name, actions = memory, str(request["state"]), self._tables.values.actions
        observation, reading, has_ended = self._states.get(name) or self._look_at(name)
        state = reading.on_arrival(before).to
        if has_ended and not repeated and actions.tests:
            repeated = actions.examples[self._tables.winning_class(state, reading) or 0] or ""
        if repeated or has_ended or state <= WON:
            # The wrapper's episode is over, so the policy has never been here.
            return repeated or request["actions"][0], (state if state <= WON else before, repeated)
        answer = self._policy(self._shown(observation, state))
        if not actions.tests:
            return answer, (state, "")
        following = {reading[state][actions.of(action)].to for action in _support(answer, request["actions"])}
        if len(following) > 1:
            message = "the goal tests A, so the monitor's next state depends on which action is drawn"
            raise InputError(message, hint="let the policy return one action")
        return answer, (min(following, default=state), "")

    def _look_at(self, name: str) -> tuple[int, Reading, bool]:
        has_ended = bool(self._model.labels["terminal"][self._model.state_index(name)])
        observation, world, info = int(name.removesuffix("_end")), self._env.unwrapped, _Unknown("info")
        # Gymnasium's own tabular environments keep their whole state in `s`.
        if hasattr(world, "s") or type(world).__module__.startswith("gymnasium.envs.toy_text"):
            present, world.s = getattr(world, "s", None), observation
            try:
                reading = self._read(observation, info, self._env)
            finally:
                world.s = present
        else:
            reading = self._read(observation, info, _Unknown("environment in each state"))
        self._states[name] = observation, reading, has_ended
        return self._states[name]


def _check_is_table(env: Any, model: Model) -> None:
    while env is not env.unwrapped:
        if f"{type(env).__module__}:{type(env).__name__}" not in ONLY_WATCHING | CHANGING_REWARDS:
            message = f"the wrapper {type(env).__name__} may change the observations or the actions"
            raise InputError(message, hint="for this call, make a GoalWrapper of the environment without it")
        env = env.env
    names = {name.removesuffix("_end") for name in model.states}
    if "terminal" not in model.labels or names != set(map(str, getattr(env, "P", ()))):
        hint = 'read it with load_model("gym:NAME"), and the same options'
        raise InputError("the model is not this environment's transition table", hint=hint)


def _support(answer: Any, offered: Any) -> list[Any]:
    """The actions that an answer may play: it is one, or has a chance for each by its name or in their order."""
    if isinstance(answer, Mapping):
        return [action for action, chance in answer.items() if chance]
    chances = np.ravel(answer)
    return [chances.item()] if chances.size == 1 else [x for x, chance in zip(offered, chances, strict=False) if chance]
