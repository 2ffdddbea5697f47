"""A model from Python functions: the states that can be reached, found breadth first."""

import dataclasses
import numbers
from collections.abc import Callable, Hashable, Iterable, Mapping
from fractions import Fraction
from typing import Any

import numpy as np
from flint import fmpq

from ltlcert.base import progress
from ltlcert.base.arguments import check_argument, checked
from ltlcert.base.arrays import ints
from ltlcert.base.errors import InputError, LimitError, Place, nearest
from ltlcert.base.numbers import NumberLike, shorten
from ltlcert.model.guide import Guide, Unreached, guide_of
from ltlcert.model.model import Model
from ltlcert.model.sources.python_values import (
    ValueNames,
    check_same_kind,
    field_variables,
    in_order,
    name_of,
    summed,
    whole_fields,
)
from ltlcert.model.sources.table import model_from_table

# States that grow without end, such as histories, would fill the memory long before they are too many.
_Chance = float | int | str | fmpq | Fraction | numbers.Number
_LONGEST_NAME = 10_000
_ENDLESS = "if the states have no end, cap what grows"

Outcomes = Mapping[Any, NumberLike] | Iterable[tuple[Any, NumberLike]]


@checked
def model_from_function(
    initial: object,
    actions: Iterable[Any] | Callable[[Any], Iterable[Any]],
    successors: Callable[[Any, Any], Outcomes],
    *,
    labels: Mapping[str, Callable[[Any], object]] | None = None,
    variables: Mapping[str, Callable[[Any], int | bool]] | None = None,
    rewards: Mapping[str, Callable[[Any, Any], NumberLike]] | None = None,
    layout: Callable[[Any], Iterable[float]] | None = None,
    max_states: int = 1_000_000,
    agent: "Guide | None" = None,
) -> Model:
    """States and actions are any hashable values. `initial` is a state, a list of states or a distribution over states.

    `successors(state, action)` gives a mapping from state to probability, or such pairs. A label is a predicate on
    states, and a reward a function of the state and the action. Given a `Markov` as the `agent`, the model has only
    what that reaches and plays, and serves only to check it.
    """
    labels, variables, rewards = labels or {}, variables or {}, rewards or {}
    for name, function in (*labels.items(), *variables.items(), *rewards.items()):
        check_argument(str(name), function, Callable)
    search = _StateSearch(max_states)
    starts = search.starts(initial)
    # The class of an enum can be called too.
    offer = None if isinstance(actions, Iterable) else actions
    constant = [] if offer else _listed(actions, "the actions")
    guidance, named_values = None, ValueNames
    if agent is None:
        table = search.run(offer or (lambda _: constant), successors)
    elif guide_of(agent) is None:
        raise InputError('expected a Markov as "agent"', hint="write agent=ltlcert.Markov(function)")
    else:
        world = _FunctionWorld(search, offer or (lambda _: constant), successors, variables)
        guidance, named_values = agent.explore(world, list(starts), max_states, world.action_names), _ReachedNames
        table = world.table()

    states = named_values(search.states, search.names, "state")
    action_names = named_values(list(search.actions), list(map(name_of, search.actions)), "action")
    names, named, action_name = list(states), states.of.items(), action_names.of
    model = model_from_table(
        {
            name: {action_name[x]: {names[to]: p for to, p in row.items()} for x, row in offers.items()}
            for name, offers in zip(names, table, strict=True)
        },
        initial={names[s]: p for s, p in starts.items()} if isinstance(starts, dict) else [names[s] for s in starts],
        labels={label: [name for state, name in named if holds(state)] for label, holds in labels.items()},
        variables=field_variables(states, variables)
        | {variable: {name: value(state) for state, name in named} for variable, value in variables.items()},
        rewards={
            reward: {
                name: {action_name[x]: earns(state, x) for x in offers}
                for (state, name), offers in zip(named, table, strict=True)
            }
            for reward, earns in rewards.items()
        },
        layout=layout and {name: layout(state) for state, name in named},
    )
    if guidance is None:
        return dataclasses.replace(model, states=states, actions=action_names)
    # The table has only the actions that are played.
    row_action = ints([action_names.index(name) for name in model.actions])[model.row_action]
    return dataclasses.replace(
        model, states=states, actions=action_names, row_action=row_action, is_guided=True, guidance=guidance
    )


class _StateSearch:
    def __init__(self, max_states: int) -> None:
        self._max_states = max_states
        self._numbers: dict[Hashable, int] = {}
        self.states: list[Hashable] = []
        self.names: list[str] = []
        self.actions: dict[Hashable, None] = {}

    def starts(self, initial: object) -> dict[int, Any] | list[int]:
        if isinstance(initial, Mapping):
            return self._row(initial)
        return list(map(self._number, in_order(initial) if isinstance(initial, list | set) else [initial]))

    def run(
        self, actions: Callable[[Any], object], successors: Callable[[Any, Any], object]
    ) -> list[dict[Hashable, dict[int, Any]]]:
        table: list[dict[Hashable, dict[int, Any]]] = []
        # Both lists grow as they are read.
        for state, name in zip(self.states, self.names, strict=True):
            table.append(offers := {})
            for action in _listed(actions(state), f'the actions of "{name}"'):
                self.actions[_hashable(action, "action")] = None
                offers[action] = self.row_of(name, action, successors(state, action))
            if len(table) % 4096 == 0:
                progress.report("finding the states", len(self.states))
        return table

    def row_of(self, name: str, action: Hashable, outcomes: object) -> dict[int, Any]:
        try:
            return self._row(outcomes)
        except InputError as error:
            message = f'state "{shorten(name, 100)}", action "{name_of(action)}": {error.message}'
            raise InputError(message, hint=error.hint) from None

    def _row(self, outcomes: object) -> dict[int, Any]:
        pairs = outcomes.items() if isinstance(outcomes, Mapping) else _pairs(outcomes)
        row: dict[int, Any] = {}
        for state, chance in pairs:
            if not isinstance(chance, _Chance):
                raise InputError(f"{shorten(repr(chance))} is no probability", hint="a pair is (state, probability)")
            if chance:
                number = self._number(state)
                row[number] = summed(row[number], chance) if number in row else chance
        return row

    def _number(self, state: Any) -> int:
        try:
            number = self._numbers.setdefault(state, len(self.states))
        except TypeError:
            _hashable(state, "state")
            raise
        if number < len(self.states):
            if type(state) is not type(self.states[number]):
                check_same_kind(self.states[number], state)
            return number
        try:
            name = name_of(state)
        except RecursionError:
            raise LimitError("a state is nested too deeply to be named", hint=_ENDLESS) from None
        if len(name) > _LONGEST_NAME:
            message = f"the state {shorten(name)} is over the limit of {_LONGEST_NAME:,} characters for a name"
            raise LimitError(message, hint=_ENDLESS)
        if number >= self._max_states:
            message = f"the model is over the limit of {self._max_states:,} states, at {shorten(name, 100)}"
            hint = f"{_ENDLESS}, and otherwise raise max_states"
            if state.__class__.__eq__ is object.__eq__:
                hint = "no two objects of this class are equal; make it a frozen dataclass"
            raise LimitError(message, hint=hint)
        self.states.append(state)
        self.names.append(name)
        return number


class _FunctionWorld:
    """The `World` of `model/guide.py`. `successors` is called once for each action that is played in a state."""

    def __init__(
        self,
        search: _StateSearch,
        actions: Callable[[Any], object],
        successors: Callable[[Any, Any], object],
        variables: Mapping[str, Callable[[Any], int | bool]],
    ) -> None:
        self._search, self._actions, self._successors, self._variables = search, actions, successors, variables
        self.action_names: dict[Hashable, str] = {}
        self._taken: set[str] = set()
        self._numbers: dict[tuple[Hashable, ...], int] = {}
        self._offers: list[tuple[tuple[Hashable, ...], tuple[str, ...]]] = []
        self._offer_of: dict[int, int] = {}
        self._rows: dict[int, dict[int, dict[int, Any]]] = {}

    def offer(self, number: int) -> tuple[str, ...]:
        return self._offers[number][1]

    def request(self, state: int) -> tuple[int, dict[str, Any]] | None:
        value, name = self._search.states[state], self._search.names[state]
        if state not in self._offer_of:
            listed = (_hashable(x, "action") for x in _listed(self._actions(value), f'the actions of "{name}"'))
            self._offer_of[state], self._rows[state] = self._offer_number(tuple(dict.fromkeys(listed)), name), {}
        actions = self.offer(self._offer_of[state])
        if len(actions) == 1 and self.successors(state, (0,)) == [state]:
            return None
        variables = whole_fields(value) | {variable: _plain(of(value)) for variable, of in self._variables.items()}
        return self._offer_of[state], {"state": name, "actions": list(actions), "variables": variables, "value": value}

    def _offer_number(self, actions: tuple[Hashable, ...], state: str) -> int:
        if actions not in self._numbers:
            if not actions:
                raise InputError(f'state "{state}" has no actions', hint="give a final state one that leads back to it")
            for action in (action for action in actions if action not in self.action_names):
                if (name := name_of(action)) in self._taken:
                    raise InputError(
                        f'different actions print as "{shorten(name)}", so an agent cannot tell them apart'
                    )
                self._search.actions[action], self.action_names[action] = None, name
                self._taken.add(name)
            self._numbers[actions] = len(self._offers)
            self._offers.append((actions, tuple([self.action_names[action] for action in actions])))
        return self._numbers[actions]

    def successors(self, state: int, places: tuple[int, ...]) -> list[int]:
        rows, search = self._rows[state], self._search
        for place in places:
            if place not in rows:
                action = self._offers[self._offer_of[state]][0][place]
                rows[place] = search.row_of(search.names[state], action, self._successors(search.states[state], action))
        return [successor for place in places for successor in rows[place]]

    def table(self) -> list[dict[Hashable, dict[int, Any]]]:
        offers = (self._offers[self._offer_of[state]][0] for state in range(len(self._search.states)))
        return [{offer[at]: row for at, row in sorted(self._rows[s].items())} for s, offer in enumerate(offers)]


class _ReachedNames(ValueNames):
    def index(self, name: object, kind: str = "name", place: Place | None = None) -> int:
        if (index := self.find(name)) is None:
            hint = nearest(str(name), self) or "is it spelt right?"
            raise Unreached(f'there is no {kind} "{name}" in what the agent reaches', place, hint)
        return index


def _listed(actions: object, what: str) -> list[Any]:
    if isinstance(actions, str | bytes) or not isinstance(actions, Iterable):
        raise InputError(f"expected a list as {shorten(what, 120)}, not {shorten(repr(actions))}")
    return in_order(actions)


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def _pairs(outcomes: object) -> list[Any]:
    listed = in_order(outcomes) if isinstance(outcomes, Iterable) and not isinstance(outcomes, str) else [None]
    if not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in listed):
        message = f"expected a mapping from state to probability, or such pairs, not {shorten(repr(outcomes))}"
        raise InputError(message, hint="a sure step is {state: 1}")
    return listed


def _hashable(value: Any, kind: str) -> Hashable:
    try:
        hash(value)
    except TypeError:
        hint = "use tuples, frozensets and dataclasses with frozen=True"
        raise InputError(f"the {kind} {shorten(repr(value))} is not hashable", hint=hint) from None
    return value
