"""Gymnasium's transition tables. A state in which an episode ends becomes absorbing.

Gymnasium marks the end on the edge. If play can also go on in the state that such an edge enters, the edge leads
to an absorbing twin of that state, named like `7_end`.
"""

import dataclasses
import inspect
import re
from collections.abc import Mapping
from fractions import Fraction
from typing import Any

import numpy as np
from flint import fmpq

from ltlcert.base.arrays import where
from ltlcert.base.errors import InputError, Place, import_extra, nearest
from ltlcert.base.numbers import ONE, ZERO, from_float
from ltlcert.model.build import model_from_table
from ltlcert.model.model import Model
from ltlcert.model.names import Names
from ltlcert.model.validation import first_initial

# For each state and action, the (probability, successor, whether the episode ends) of each outcome.
_Outcomes = dict[int, dict[int, list[tuple[fmpq, int, bool]]]]


def read(name: str, options: Mapping[str, object]) -> Model:
    place = Place(f"gym:{name}")
    world = _make(name, options, place)
    if not isinstance(getattr(world, "P", None), Mapping):
        raise InputError("this environment has no transition table", place, "try FrozenLake-v1 or CliffWalking-v1")
    if getattr(world, "fickle_passenger", False):
        raise InputError("the transition table leaves out the fickle passenger", place, "drop that option")
    outcomes: _Outcomes = {
        int(state): {
            int(action): [(from_float(float(p)), int(successor), bool(ends)) for p, successor, _, ends in row if p]
            for action, row in offers.items()
        }
        for state, offers in sorted(world.P.items())
    }
    starts = where(np.asarray(getattr(world, "initial_state_distrib", [1])) > 0)
    table, terminal = _absorbing(outcomes, starts.tolist())
    labels, layout = _scenery(world, len(outcomes))
    model = model_from_table(
        table,
        initial=str(first_initial(starts, place)),
        labels={"terminal": terminal, **labels},
        layout=layout,
        locate=lambda _: place,
    )
    is_numbered = list(table) == list(Names(len(table)))
    return dataclasses.replace(model, states=Names(len(table))) if is_numbered else model


def _make(name: str, options: Mapping[str, object], place: Place) -> Any:
    gymnasium = import_extra("gymnasium", "gym", "a gym: model")
    # Given a string, `make` would import whatever module stands before a colon.
    spec = gymnasium.registry.get(name)
    if spec is None:
        raise InputError(f'unknown environment "{name}"', place, nearest(name, gymnasium.registry))
    try:
        maker = spec.entry_point
        maker = maker if callable(maker) else gymnasium.envs.registration.load_env_creator(maker)
        parameters = {key: item for key, item in inspect.signature(maker).parameters.items() if key != "render_mode"}
        given = {key: _option(key, value, parameters, place) for key, value in options.items()}
        with np.errstate(all="ignore"):
            return maker(**{**spec.kwargs, **given})
    except InputError:
        raise
    except Exception as error:  # Environments check their options in any way they like, or not at all.
        raise InputError(f"Gymnasium cannot make the environment ({type(error).__name__}: {error})", place) from None


def _option(key: str, value: object, parameters: Mapping[str, inspect.Parameter], place: Place) -> object:
    if key not in parameters:
        raise InputError(f'unknown option "{key}"', place, nearest(key, parameters))
    if isinstance(parameters[key].default, bool):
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


def _absorbing(outcomes: _Outcomes, starts: list[int]) -> tuple[dict[str, dict[str, dict[str, Any]]], list[str]]:
    """The table with absorbing ends, and those ends."""
    live, queue = set(starts), list(starts)
    for state in queue:
        fresh = {to for row in outcomes.get(state, {}).values() for _, to, ends in row if not ends} - live
        live |= fresh
        queue += fresh
    ending = {to for offers in outcomes.values() for row in offers.values() for _, to, ends in row if ends}
    end_names = {state: f"{state}_end" if state in live else str(state) for state in sorted(ending)}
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


def _scenery(world: Any, count: int) -> tuple[dict[str, list[str]], dict[str, tuple[int, int]]]:
    """Labels and a layout for the environments that we know."""
    kind = type(world).__name__
    if kind == "TaxiEnv":
        riders = {str(state): tuple(world.decode(state))[2:] for state in range(count)}
        return {
            "in_taxi": [name for name, (passenger, _) in riders.items() if passenger == len(world.locs)],
            "delivered": [name for name, (passenger, destination) in riders.items() if passenger == destination],
        }, {}
    if kind == "FrozenLakeEnv":
        width = world.ncol
        marks = {"goal": b"G", "hole": b"H"}
        labels = {label: list(map(str, where(world.desc.ravel() == mark))) for label, mark in marks.items()}
    elif kind == "CliffWalkingEnv":
        width, labels = world.shape[1], {"goal": [str(count - 1)]}
    else:
        return {}, {}
    return labels, {str(state): (state % width, state // width) for state in range(count)}
