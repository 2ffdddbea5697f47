"""Gymnasium's transition tables. A state in which an episode ends becomes absorbing.

Gymnasium marks the end on the edge. If play can also go on in the state that such an edge enters, the edge leads
to an absorbing twin of that state, named like `7_end`.
"""

import dataclasses
import functools
import importlib
import inspect
import os
import re
import sys
from collections.abc import Iterable, Mapping
from fractions import Fraction
from typing import Any

import numpy as np
from flint import fmpq

from ltlcert.base.arrays import where
from ltlcert.base.errors import InputError, Place, import_extra, nearest, warn
from ltlcert.base.numbers import ONE, ZERO, amount_from_float, from_float
from ltlcert.formats.logs.details import TERMINAL, TWIN
from ltlcert.formats.rewards import unless_unreadable
from ltlcert.model.model import Model
from ltlcert.model.names import Names
from ltlcert.model.rewards import Reward, reward_of
from ltlcert.model.sources.table import model_from_table

# For each state and action, the (probability, successor, whether the episode ends) of each outcome.
_Outcomes = dict[int, dict[int, list[tuple[fmpq, int, bool]]]]

# Gymnasium's own wrappers that leave the actions, the dynamics and the states as they are.
ONLY_WATCHING = frozenset(
    f"gymnasium.wrappers.{wrapper}"
    for wrapper in (
        *("common:TimeLimit", "common:OrderEnforcing", "common:PassiveEnvChecker", "common:RecordEpisodeStatistics"),
        *("rendering:RenderCollection", "rendering:RecordVideo", "rendering:HumanRendering"),
    )
)
CHANGING_REWARDS = {
    "gymnasium.wrappers.transform_reward:TransformReward",
    "gymnasium.wrappers.transform_reward:ClipReward",
    "gymnasium.wrappers.stateful_reward:NormalizeReward",
}


def read(name: str, options: Mapping[str, object]) -> Model:
    place = Place(f"gym:{name}")
    world, wrappers = _make(name, options, place)
    if not isinstance(getattr(world, "P", None), Mapping):
        hint = f"make a log of it, which can stand for the model: ltlcert explore gym:{name} --steps N --output log.csv"
        raise InputError("this environment has no transition table", place, hint)
    if getattr(world, "fickle_passenger", False):
        raise InputError("the transition table leaves out the fickle passenger", place, "drop that option")
    outcomes: _Outcomes = {
        int(state): {
            int(action): [(from_float(float(p)), int(successor), bool(ends)) for p, successor, _, ends in row if p]
            for action, row in offers.items()
        }
        for state, offers in sorted(world.P.items())
    }
    if not hasattr(world, "initial_state_distrib"):
        warn("the environment has no initial_state_distrib, so state 0 is taken as initial", place)
    chances = np.asarray(getattr(world, "initial_state_distrib", [1]), np.float64)
    starts = where(chances > 0).tolist()
    if not starts:
        raise InputError("no state is initial", place)
    table, terminal = _absorbing(outcomes, starts)
    labels, layout, variables = _scenery(world, table, len(outcomes))
    model = model_from_table(
        table,
        initial={str(state): chances[state] for state in starts},
        labels={TERMINAL: terminal, **labels},
        layout=layout,
        variables=variables,
        locate=lambda _: place,
    )
    rewards = unless_unreadable(lambda: {"reward": _reward(world.P, wrappers, table, set(terminal), place)})
    numbers = Names(len(table))
    return dataclasses.replace(model, rewards=rewards, states=numbers if list(table) == list(numbers) else model.states)


def _make(name: str, options: Mapping[str, object], place: Place) -> tuple[Any, Iterable[Any]]:
    """The bare environment, and the wrappers that it is registered with."""
    gymnasium, spec = _registered(name, place)
    for wrapper in spec.additional_wrappers:
        if wrapper.entry_point not in ONLY_WATCHING | CHANGING_REWARDS:
            raise _wrapped(wrapper.name, place)
    try:
        maker = _maker(gymnasium, spec)
        given = _keywords(options, maker, spec, place)
        with np.errstate(all="ignore"):
            world = maker(**{**spec.kwargs, **given})
        if isinstance(world, gymnasium.Wrapper):
            raise _wrapped(type(world).__name__, place)
        return world, spec.additional_wrappers
    except InputError:
        raise
    except Exception as error:  # Environments check their options in any way they like, or not at all.
        raise InputError(f"Gymnasium cannot make the environment ({type(error).__name__}: {error})", place) from None


def make_wrapped(name: str, options: Mapping[str, object]) -> Any:
    """The environment as an agent meets it. Its time limit is an option too."""
    place = Place(f"gym:{name}")
    register(name)
    gymnasium, spec = _registered(name, place)
    return gymnasium.make(spec, **_keywords(options, _maker(gymnasium, spec), spec, place, max_episode_steps=None))


def register(name: str) -> None:
    """Import the module of "module:Name-v0", which registers that environment. Only for names that the user gave."""
    if module := name.rpartition(":")[0]:
        sys.path.append(folder := os.getcwd())
        try:
            importlib.import_module(module)
        except Exception as error:
            message = f'cannot import "{module}" ({type(error).__name__}: {error})'
            raise InputError(message, Place(f"gym:{name}")) from error
        finally:
            sys.path.remove(folder)


def _registered(name: str, place: Place) -> tuple[Any, Any]:
    gymnasium = import_extra("gymnasium", "gym", "a gym: model")
    module, _, name = name.rpartition(":")
    if module and module not in sys.modules:
        hint = f"to let it run, give the model yourself, as in --model gym:{module}:{name}"
        raise InputError(f'a model that a file names runs no code, and this one imports "{module}"', place, hint)
    spec = gymnasium.registry.get(name)
    if spec is None:
        raise InputError(f'unknown environment "{name}"', place, nearest(name, gymnasium.registry))
    return gymnasium, spec


def _maker(gymnasium: Any, spec: Any) -> Any:
    maker = spec.entry_point
    return maker if callable(maker) else gymnasium.envs.registration.load_env_creator(maker)


def _wrapped(wrapper: str, place: Place) -> InputError:
    message = f"the wrapper {wrapper} may change the actions or the dynamics, which the transition table does not show"
    return InputError(message, place, "register the environment without it, or write the wrapped model as JSON")


def _keywords(options: Mapping[str, object], maker: Any, spec: Any, place: Place, **more: object) -> dict[str, object]:
    """The options as the maker takes them. `more` are further keywords that may be set, with their defaults."""
    parameters = inspect.signature(maker).parameters.values()
    declared = {listed.name: listed.default for listed in parameters if listed.kind != listed.VAR_KEYWORD}
    takes_any = len(declared) < len(parameters)
    defaults = {**spec.kwargs, **declared, **more}
    defaults.pop("render_mode", None)
    for key in options:
        if key not in defaults and (key == "render_mode" or not takes_any):
            raise InputError(f'unknown option "{key}"', place, nearest(key, defaults))
    return {key: _option(key, value, defaults.get(key), place) for key, value in options.items()}


def _option(key: str, value: object, default: object, place: Place) -> object:
    if isinstance(default, bool) or (default is None and str(value).lower() in ("true", "false")):
        # Python would take the text "false" for true.
        truth = {"true": True, "false": False, "1": True, "0": False}.get(str(value).lower())
        if truth is None:
            raise InputError(f'the option "{key}" must be true or false', place)
        return truth
    if key == "desc" and isinstance(value, str):
        rows = re.findall(r"[^\s,/]+", value)
        if set("".join(rows)) - set("SFHG") or len(set(map(len, rows))) != 1:
            raise InputError('"desc" must be equally long rows of S, F, H and G, as in "SFH FFG"', place)
        return rows
    return float(value) if isinstance(value, Fraction) else value


def twinned_states(world: Any) -> list[int]:
    """The states of a bare environment in which an episode can both end and go on. Such an ending is called `7_end`."""
    steps = {x: [(to, ends) for row in own.values() for p, to, _, ends in row if p] for x, own in world.P.items()}
    live = _live_states(steps, np.flatnonzero(getattr(world, "initial_state_distrib", [1])).tolist())
    return sorted({int(to) for listed in steps.values() for to, ends in listed if ends and to in live})


def _live_states(steps: Mapping[int, Iterable[tuple[int, bool]]], starts: Iterable[int]) -> set[int]:
    """The states in which an episode can go on. `steps` has each state's successors, and whether they end it."""
    live = set(queue := list(starts))
    for state in queue:
        queue += (fresh := {to for to, ends in steps.get(state, ()) if not ends} - live)
        live |= fresh
    return live


def _absorbing(outcomes: _Outcomes, starts: list[int]) -> tuple[dict[str, dict[str, dict[str, Any]]], list[str]]:
    """The table in which the states that end an episode are absorbing, and the names of those states."""
    live = _live_states(
        {state: [x[1:] for row in own.values() for x in row] for state, own in outcomes.items()}, starts
    )
    ending = {to for offers in outcomes.values() for row in offers.values() for _, to, ends in row if ends}
    end_names = {state: f"{state}{TWIN}" if state in live else str(state) for state in sorted(ending)}
    table: dict[str, dict[str, dict[str, Any]]] = {str(state): {} for state in outcomes}
    for state, offers in outcomes.items():
        for action, row in offers.items():
            merged = table[str(state)][str(action)] = {}
            for probability, successor, ends in row:
                name = end_names[successor] if ends else str(successor)
                merged[name] = merged.get(name, ZERO) + probability
    for state, name in end_names.items():
        table[name] = {str(action): {name: ONE} for action in outcomes.get(state, [0])}
    return table, list(end_names.values())


def _reward(
    listed: Any, wrappers: Iterable[Any], table: Mapping[str, Iterable[str]], ends: set[str], place: Place
) -> Reward:
    """The expected reward of each row of `table`. Nothing is earned once the episode has ended."""
    if changer := next((wrapper for wrapper in wrappers if wrapper.entry_point in CHANGING_REWARDS), None):
        raise InputError(f"the wrapper {changer.name} changes them, which the transition table does not show", place)
    chance, amount = functools.cache(from_float), functools.cache(amount_from_float)

    def mean(row: Any) -> fmpq:
        try:
            pairs = [(chance(float(p)), amount(float(earned))) for p, _, earned, _ in row if p]
        except (TypeError, ValueError, OverflowError, InputError):
            raise InputError("not all of them are finite numbers", place) from None
        return sum((p * earned for p, earned in pairs), ZERO) / sum((p for p, _ in pairs), ZERO)

    rows = ((state, action) for state, offers in table.items() for action in offers)
    return reward_of(ZERO if state in ends else mean(listed[int(state)][int(action)]) for state, action in rows)


def _scenery(
    world: Any, states: Iterable[str], count: int
) -> tuple[dict[str, list[str]], dict[str, tuple[int, ...]], dict[str, dict[str, int]]]:
    """The labels, layout and variables of the environments that we know. A twin has only its state's variables."""
    kind, names = type(world).__name__, ["row", "column"]
    if kind == "TaxiEnv":
        names, values = [*names, "passenger", "destination"], [tuple(world.decode(state)) for state in range(count)]
        marked = {
            "in_taxi": [passenger == len(world.locs) for *_, passenger, _ in values],
            "delivered": [passenger == destination for *_, passenger, destination in values],
        }
    elif kind == "FrozenLakeEnv":
        values = [divmod(state, world.ncol) for state in range(count)]
        marked = {"goal": world.desc.ravel() == b"G", "hole": world.desc.ravel() == b"H"}
    elif kind == "CliffWalkingEnv":
        values = [divmod(state, world.shape[1]) for state in range(count)]
        marked = {"goal": [state == count - 1 for state in range(count)]}
    else:
        return {}, {}, {}
    labels = {label: list(map(str, np.flatnonzero(mask))) for label, mask in marked.items()}
    layout = {} if kind == "TaxiEnv" else {str(state): cell[::-1] for state, cell in enumerate(values)}
    valuations = {state: values[int(state.removesuffix(TWIN))] for state in states}
    return labels, layout, {name: {x: valuations[x][index] for x in states} for index, name in enumerate(names)}
