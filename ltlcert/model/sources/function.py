"""A model from Python functions: the states that can be reached, found breadth first."""

import dataclasses
import numbers
from collections.abc import Callable, Hashable, Iterable, Mapping
from fractions import Fraction
from typing import Any

from flint import fmpq

from ltlcert.base import progress
from ltlcert.base.arguments import check_argument, checked
from ltlcert.base.errors import InputError, LimitError
from ltlcert.base.numbers import NumberLike, shorten
from ltlcert.model.model import Model
from ltlcert.model.sources.python_values import ValueNames, check_same_kind, field_variables, in_order, name_of, summed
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
) -> Model:
    """States and actions are any hashable values. `initial` is a state, a list of states or a distribution over states.

    `successors(state, action)` gives a mapping from state to probability, or such pairs. A label is a predicate on
    states, and a reward a function of the state and the action.
    """
    labels, variables, rewards = labels or {}, variables or {}, rewards or {}
    for name, function in (*labels.items(), *variables.items(), *rewards.items()):
        check_argument(str(name), function, Callable)
    search = _StateSearch(max_states)
    starts = search.starts(initial)
    # The class of an enum can be called too.
    offer = None if isinstance(actions, Iterable) else actions
    constant = [] if offer else _listed(actions, "the actions")
    table = search.run(offer or (lambda _: constant), successors)

    states = ValueNames(search.states, search.names, "state")
    action_names = ValueNames(list(search.actions), list(map(name_of, search.actions)), "action")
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
    return dataclasses.replace(model, states=states, actions=action_names)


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
                outcomes = successors(state, action)
                try:
                    offers[action] = self._row(outcomes)
                except InputError as error:
                    message = f'state "{shorten(name, 100)}", action "{name_of(action)}": {error.message}'
                    raise InputError(message, hint=error.hint) from None
            if len(table) % 4096 == 0:
                progress.report("finding the states", len(self.states))
        return table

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


def _listed(actions: object, what: str) -> list[Any]:
    if isinstance(actions, str | bytes) or not isinstance(actions, Iterable):
        raise InputError(f"expected a list as {shorten(what, 120)}, not {shorten(repr(actions))}")
    return in_order(actions)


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
