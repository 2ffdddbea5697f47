"""The native model file: JSON that maps state, action and successor to a probability."""

import dataclasses
import functools
import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ltlcert.base import progress
from ltlcert.base.errors import InputError, Place, warn
from ltlcert.formats.losses import warn_of_moved_rewards
from ltlcert.model.model import Model, Starts, Transition
from ltlcert.model.sources.table import Locator, model_from_table, nowhere
from ltlcert.storage.json_syntax import parse_json, place_of_key
from ltlcert.storage.streams import write_pieces
from ltlcert.storage.text import read_text

_FORMAT = 1
_KEYS = ("transitions", "initial", "initial_states", "labels", "layout", "variables", "format")
_NOTES = ("name", "description", "comment")


def read(path: Path, max_states: int) -> Model:
    text = read_text(path)
    document = parse_json(text, str(path))
    if isinstance(document, dict) and "jani-version" in document:
        raise InputError("this is a JANI model", Place(str(path)), "give it the extension .jani")
    return model_from_json(document, functools.partial(place_of_key, text, str(path)))


def model_from_json(document: Any, locate: Locator = nowhere) -> Model:
    """The model in a parsed native document."""
    if not isinstance(document, Mapping):
        raise InputError('a model is a JSON object with the key "transitions"', locate(()))
    if document.get("format", _FORMAT) not in (_FORMAT, str(_FORMAT)):
        raise InputError(f'"format" must be {_FORMAT}', locate(("format",)), "the file may need a newer ltlcert")
    for key in document:
        if key not in (*_KEYS, *_NOTES, "rewards", "logged_visits", "not_markov", "guessed"):
            _reject_or_ignore(str(key), locate((key,)))
    if "transitions" not in document:
        raise InputError('the model has no "transitions"', locate(()))
    variables = document.get("variables") or {}
    # Files of this format have been free to keep a note under that key.
    if not isinstance(variables, Mapping) or not all(isinstance(values, Mapping) for values in variables.values()):
        warn('"variables" is ignored, because it is not of the form {"x": {"hall": 0, …}}', locate(("variables",)))
        variables = None
    model = model_from_table(
        document["transitions"],
        initial=document.get("initial_states", document.get("initial")),
        labels=document.get("labels"),
        layout=document.get("layout"),
        variables=variables,
        rewards=_rewards(document, locate),
        locate=locate,
    )
    if "logged_visits" in document:
        model = dataclasses.replace(model, logged_visits=_logged_visits(model, document["logged_visits"], locate))
        failing = _listed_rows(model, document, "not_markov", locate, "evidence")
        model = dataclasses.replace(model, not_markov={row: item[2] for row, item in failing.items()})
    if "guessed" in document:
        model = dataclasses.replace(model, guessed=frozenset(_listed_rows(model, document, "guessed", locate)))
    if {"initial", "initial_states"} <= document.keys():
        return _led_by(model, str(document["initial"]), locate)
    return model


def _rewards(document: Mapping[str, Any], locate: Locator) -> Any:
    """The document's rewards, or None if they are another tool's, which have no names and start with the states."""
    rewards, states = document.get("rewards") or {}, document["transitions"]
    if not isinstance(states, Mapping):
        return None
    if isinstance(rewards, Mapping) and all(
        isinstance(earned, Mapping) and (name not in states or all(key in states for key in earned))
        for name, earned in rewards.items()
    ):
        return rewards
    warn('"rewards" is ignored, because it is not of the form {"fuel": {"hall": {"push": 3}}}', locate(("rewards",)))
    return None


def _logged_visits(model: Model, listed: Any, locate: Locator) -> tuple[int, ...]:
    def visits_of(row: int) -> int:
        state, action, _ = model.transition(row, 0)
        offers = listed.get(state) if isinstance(listed, Mapping) else None
        visits = offers.get(action) if isinstance(offers, Mapping) else None
        if (
            type(visits) is not int
            or not 0 <= visits < 10**18
            or any((p * visits).q != 1 for _, p in model.entries(row))
        ):
            message = f'"logged_visits" has no count of steps that gives the probabilities of ({state}, {action})'
            raise InputError(message, locate(("logged_visits",)), "if they are no longer a log's, remove that key")
        return visits

    return tuple(map(visits_of, range(model.row_count)))


def _listed_rows(model: Model, document: Any, key: str, locate: Locator, *more: str) -> dict[int, list[str]]:
    """The items under the key, by row. Each is a state, an action, and a text for each of `more`."""
    found, listed, parts = {}, document.get(key, []), ["state", "action", *more]
    for item in listed if isinstance(listed, list) else [None]:
        if not (isinstance(item, list) and list(map(type, item)) == [str] * len(parts) and model.possible(*item[:2])):
            raise InputError(f'"{key}" must list [{", ".join(parts)}] for rows of the model', locate((key,)))
        found[model.locate(Transition(item[0], item[1], item[0]))[0]] = item
    return found


def _led_by(model: Model, initial: str, locate: Locator) -> Model:
    """The model with `initial` as its first start. A tool may have sorted the keys of the distribution."""
    (states, chances), first = model.starts, model.states.find(initial)
    if first not in states:
        raise InputError('"initial" must be one of "initial_states", or be left out', locate(("initial",)))
    order = sorted(range(len(states)), key=lambda index: states[index] != first)
    return model.with_starts(Starts(tuple(states[i] for i in order), chances and tuple(chances[i] for i in order)))


def _reject_or_ignore(key: str, place: Place | None) -> None:
    """Passing over a misspelt "initial" would give wrong answers, so a key near a known one is an error."""
    from difflib import get_close_matches

    meant = ["initial"] if key.casefold().startswith(("start", "init")) else get_close_matches(key.casefold(), _KEYS)
    if meant:
        raise InputError(f'unknown key "{key}" in a model', place, f'did you mean "{meant[0]}"?')
    hint = '; did you mean "rewards"?' if key.casefold().startswith(("rew", "cost")) else ""
    warn(f'the key "{key}" is ignored{hint}', place)


def write(model: Model, path: Path) -> None:
    head = model.json_head()
    # A state's own reward is written as one number, in place of a map of its actions.
    kept = {name for name, earned in head.get("rewards", {}).items() if str in map(type, earned.values())}
    warn_of_moved_rewards([name for name, each in model.rewards.items() if each.of_states and name not in kept], path)
    write_pieces(path, _pieces(model, head))


def _pieces(model: Model, head: dict[str, Any]) -> Iterator[str]:
    """One line for each state."""
    dump = json.JSONEncoder(ensure_ascii=False, check_circular=False).encode
    yield "{" + "".join(f'"{key}": {dump(value)},\n ' for key, value in head.items()) + '"transitions": {'
    states = progress.track(model.json_transitions(), "writing states", model.state_count)
    for state, (name, offers) in enumerate(states):
        yield f"{',' if state else ''}\n  {dump(name)}: {dump(offers)}"
    yield "\n }\n}\n"
