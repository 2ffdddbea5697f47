"""The `World` of `model/guide.py`, for a model that is built already and for a program that is built on the way."""

from collections.abc import Callable, Sequence
from typing import Any

import cython
import numpy as np

from ltlcert.base.arrays import Array
from ltlcert.base.errors import LtlcertError
from ltlcert.native._table import Longs
from ltlcert.native._types import BoolView, Flag, Int, IntView, LongBuffer, WordView, wide
from ltlcert.native.explorer import Explorer


@cython.final
@cython.cclass
class Requests:
    """Makes requests. Most variables are as in the state before, so their values and their texts are kept.
    So are the texts of all `small` values.

    An *offer* is the actions of a state. They are given by their ids, and `name_offer` finds their names.
    """

    names: list[str]
    heads: list[str]
    small: list[Any]
    is_boolean: BoolView
    values: LongBuffer
    variables: dict[str, Any]
    parts: list[str]
    numbers: dict[Any, Any]
    offers: list[Any]
    name_offer: Any
    last_actions: Longs
    last_offer: Int

    def __init__(self, is_boolean: dict[str, bool], name_offer: Callable[[Any], tuple[str, ...]]) -> None:
        self.names, self.is_boolean = list(is_boolean), np.array(list(is_boolean.values()), np.bool_)
        self.heads = [f"{', ' if index else ''}{name}=" for index, name in enumerate(self.names)]
        self.small = [None] * (256 * len(self.names))
        self.values, self.variables = np.ones(len(self.names), np.int64), {}
        self.parts = ["{", *self.heads, "}"]
        self.numbers, self.offers, self.name_offer = {}, [], name_offer
        self.last_actions, self.last_offer = Longs(), -1
        for variable in range(len(self.names)):
            self.put(variable, 0)

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1)
    def put(self, variable: Int, value: Int) -> Int:
        if value != self.values[variable]:
            self.values[variable] = value
            if self.is_boolean[variable]:
                self.variables[self.names[variable]] = value != 0
            else:
                self.variables[self.names[variable]] = value
            if 0 <= value < 256:
                if self.small[256 * variable + value] is None:
                    self.small[256 * variable + value] = self._text(variable, value)
                self.parts[variable + 1] = self.small[256 * variable + value]
            else:
                self.parts[variable + 1] = self._text(variable, value)
        return 0

    @cython.cfunc
    def _text(self, variable: Int, value: Int) -> str:
        head: str = self.heads[variable]
        return head + ("true" if value else "false") if self.is_boolean[variable] else f"{head}{value}"

    @cython.cfunc
    @cython.exceptval(-1)
    def offer_number(self, actions: Longs) -> Int:
        is_alike: Flag = actions.count == self.last_actions.count
        for place in range(actions.count if is_alike else 0):
            is_alike = is_alike and actions.items[place] == self.last_actions.items[place]
        if not is_alike:
            key = tuple([wide(actions.items[place]) for place in range(actions.count)])
            if key not in self.numbers:
                self.offers.append(self.name_offer(key))
                self.numbers[key] = len(self.numbers)
            self.last_offer, self.last_actions.count = self.numbers[key], 0
            for place in range(actions.count):
                self.last_actions.append(actions.items[place])
        return self.last_offer

    @cython.cfunc
    def request(self, offer: Int, name: Any) -> dict[str, Any]:
        """Without a `name`, the state is named by its variables."""
        state = "".join(self.parts) if name is None else name
        return {"state": state, "actions": list(self.offers[offer]), "variables": self.variables.copy()}


@cython.final
@cython.cclass
class ModelWorld:
    """`name_of` names a state, or is None if its variables do. `values` has the Python value of each, or is None."""

    first_row: IntView
    first_entry: IntView
    target: IntView
    row_action: IntView
    is_idle: BoolView
    columns: list[Any]
    offered: Longs
    requests: Requests
    name_of: Any
    values: Any

    def __init__(self, model: Any, is_idle: BoolView, name_of: Any, values: Any) -> None:
        self.first_row, self.first_entry, self.target = model.first_row, model.first_entry, model.target
        self.row_action, self.is_idle, self.name_of, self.values = model.row_action, is_idle, name_of, values
        self.offered = Longs()
        self.columns = [memoryview(np.ascontiguousarray(column)) for column in model.variables.values()]
        is_boolean = {name: column.dtype == np.bool_ for name, column in model.variables.items()}
        self.requests = Requests(is_boolean, lambda actions: tuple([model.actions[action] for action in actions]))

    def offer(self, number: Int) -> Any:
        return self.requests.offers[number]

    def request(self, state: Int) -> Any:
        if self.is_idle[state]:
            return None
        for variable in range(len(self.columns)):
            self.requests.put(variable, self.columns[variable][state])
        self.offered.count = 0
        for row in range(self.first_row[state], self.first_row[state + 1]):
            self.offered.append(self.row_action[row])
        offer: Int = self.requests.offer_number(self.offered)
        request = self.requests.request(offer, None if self.name_of is None else self.name_of(state))
        if self.values is not None:
            request["value"] = self.values[state]
        return offer, request

    def successors(self, state: Int, places: tuple[int, ...]) -> list[int]:
        found = []
        for place in places:
            row: Int = self.first_row[state] + wide(place)
            for entry in range(self.first_entry[row], self.first_entry[row + 1]):
                found.append(wide(self.target[entry]))
        return found


@cython.final
@cython.cclass
class ProgramWorld:
    """A state's choices are listed when it is first asked about, and a choice becomes a row when it is first played.

    Each row has a key, `state << 32 | place`. The rows of a state are linked, from its item of `last_row` through
    `earlier_row`. No state is reached in fewer steps than its item of `depths`.
    """

    explorer: Explorer
    requests: Requests
    keys: Longs
    last_row: Longs
    earlier_row: Longs
    played: Longs
    offers: Longs
    depths: Longs
    host: Any

    def __init__(self, tables: Any, host: Any, starts: WordView, is_boolean: dict[str, bool], name_offer: Any) -> None:
        self.explorer, self.host = Explorer(tables, host), host
        self.explorer.is_guided = True
        self.explorer.add_starts(starts)
        self.requests = Requests(is_boolean, name_offer)
        self.keys, self.last_row, self.earlier_row, self.played = Longs(), Longs(), Longs(), Longs()
        self.offers, self.depths = Longs(), Longs()
        self._note_new_states(0)

    def doing(self) -> tuple[list[int], int, int]:
        return self.explorer.doing()

    def offer(self, number: Int) -> Any:
        return self.requests.offers[number]

    def built(self) -> tuple[Sequence[Array], Array, Array]:
        """What `Explorer.explore` returns, the key of each row, and the offer of each state."""
        return self.explorer.built(), self.keys.array(), self.offers.array()

    def request(self, state: Int) -> Any:
        if self.offers.items[state] < 0:
            self.explorer.wanted.count = 0
            self._expand(state)
            self.offers.items[state] = self.requests.offer_number(self.explorer.offered)
        else:
            self.explorer.enter(state)
        offer: Int = self.offers.items[state]
        if len(self.requests.offers[offer]) == 1 and set(self.successors(state, (0,))) == {state}:
            return None
        for variable in range(len(self.requests.names)):
            self.requests.put(variable, wide(self.explorer.commands.machine.registers[variable]))
        return offer, self.requests.request(offer, None)

    @cython.ccall
    def successors(self, state: Int, places: tuple[int, ...]) -> list[int]:
        self.explorer.wanted.count = 0
        self.played.count = 0
        last_row: Int = self.last_row.items[state]
        for place in places:
            key: Int = state << 32 | wide(place)
            row: Int = last_row
            while row >= 0 and self.keys.items[row] != key:
                row = wide(self.earlier_row.items[row])
            if row < 0:
                row = self.keys.count
                self.keys.append(key)
                self.earlier_row.append(self.last_row.items[state])
                self.last_row.items[state] = row
                self.explorer.wanted.append(place)
            self.played.append(row)
        depth: Int = wide(self.depths.items[state]) + 1
        if self.explorer.wanted.count:
            self._expand(state)
            self._note_new_states(depth)
        found = []
        for index in range(self.played.count):
            row = wide(self.played.items[index])
            for entry in range(self.explorer.first_entry(row), self.explorer.first_entry(row + 1)):
                target: Int = self.explorer.target[entry]
                # A request follows a lone choice out of turn, so the target may have been found on a longer way.
                if self.offers.items[target] < 0 and depth < self.depths.items[target]:
                    self.depths.items[target] = depth
                found.append(target)
        return found

    @cython.cfunc
    @cython.exceptval(-1)
    def _expand(self, state: Int) -> Int:
        try:
            return self.explorer.expand_wanted(state, self.depths.items[state])
        except LtlcertError as error:
            raise self.host.fault(error) from None

    @cython.cfunc
    @cython.exceptval(-1)
    def _note_new_states(self, depth: Int) -> Int:
        while self.depths.count < self.explorer.states.count:
            self.depths.append(depth)
            self.offers.append(-1)
            self.last_row.append(-1)
        return 0
