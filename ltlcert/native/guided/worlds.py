"""The `World` of `model/guide.py`, for a model that is built already and for a program that is built on the way."""

from collections.abc import Callable, Sequence
from typing import Any

import cython
import numpy as np

from ltlcert.base.arrays import Array
from ltlcert.base.errors import LtlcertError
from ltlcert.native._table import Longs, Table
from ltlcert.native._types import BoolView, Int, IntView, LongBuffer, WordView, wide, word
from ltlcert.native.explorer import Explorer


@cython.final
@cython.cclass
class Requests:
    """Makes requests. Most variables are as in the state before, so their values and their texts are kept.

    An *offer* is the actions of a state. They are given by their ids, and `name_offer` finds their names.
    """

    names: list[str]
    heads: list[str]
    is_boolean: BoolView
    values: LongBuffer
    variables: dict[str, Any]
    parts: list[str]
    numbers: dict[Any, Any]
    offers: list[Any]
    name_offer: Any

    def __init__(self, is_boolean: dict[str, bool], name_offer: Callable[[Any], tuple[str, ...]]) -> None:
        self.names, self.is_boolean = list(is_boolean), np.array(list(is_boolean.values()), np.bool_)
        self.heads = [f"{', ' if index else ''}{name}=" for index, name in enumerate(self.names)]
        self.values, self.variables = np.ones(len(self.names), np.int64), {}
        self.parts = ["{", *self.heads, "}"]
        self.numbers, self.offers, self.name_offer = {}, [], name_offer
        for variable in range(len(self.names)):
            self.put(variable, 0)

    @cython.cfunc
    @cython.inline
    @cython.exceptval(-1)
    def put(self, variable: Int, value: Int) -> Int:
        if value != self.values[variable]:
            self.values[variable] = value
            head: str = self.heads[variable]
            if self.is_boolean[variable]:
                self.variables[self.names[variable]] = value != 0
                self.parts[variable + 1] = head + ("true" if value else "false")
            else:
                self.variables[self.names[variable]] = value
                self.parts[variable + 1] = f"{head}{value}"
        return 0

    @cython.cfunc
    @cython.exceptval(-1)
    def offer_number(self, actions: tuple[Any, ...]) -> Int:
        if actions not in self.numbers:
            self.offers.append(self.name_offer(actions))
            self.numbers[actions] = len(self.numbers)
        return self.numbers[actions]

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
    requests: Requests
    name_of: Any
    values: Any

    def __init__(self, model: Any, is_idle: BoolView, name_of: Any, values: Any) -> None:
        self.first_row, self.first_entry, self.target = model.first_row, model.first_entry, model.target
        self.row_action, self.is_idle, self.name_of, self.values = model.row_action, is_idle, name_of, values
        self.columns = [memoryview(np.ascontiguousarray(column)) for column in model.variables.values()]
        is_boolean = {name: column.dtype == np.bool_ for name, column in model.variables.items()}
        self.requests = Requests(is_boolean, lambda actions: tuple([model.actions[action] for action in actions]))

    def size(self) -> int:
        return len(self.first_row) - 1

    def offer(self, number: Int) -> Any:
        return self.requests.offers[number]

    def request(self, state: Int) -> Any:
        if self.is_idle[state]:
            return None
        for variable in range(len(self.columns)):
            self.requests.put(variable, self.columns[variable][state])
        actions = [wide(self.row_action[row]) for row in range(self.first_row[state], self.first_row[state + 1])]
        offer: Int = self.requests.offer_number(tuple(actions))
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

    `rows` numbers the rows by their keys, which are a state and a place. `depths` has the steps to each state.
    """

    explorer: Explorer
    requests: Requests
    rows: Table
    offers: Longs
    depths: Longs
    host: Any

    def __init__(self, tables: Any, host: Any, starts: WordView, is_boolean: dict[str, bool], name_offer: Any) -> None:
        self.explorer, self.host = Explorer(tables, host), host
        self.explorer.is_guided = True
        self.explorer.add_starts(starts)
        self.requests, self.rows = Requests(is_boolean, name_offer), Table(1)
        self.offers, self.depths = Longs(), Longs()
        self._note_new_states(0)

    def doing(self) -> tuple[list[int], int, int]:
        return self.explorer.doing()

    def size(self) -> int:
        return self.explorer.states.count

    def offer(self, number: Int) -> Any:
        return self.requests.offers[number]

    def built(self) -> tuple[Sequence[Array], Array, Array]:
        """What `Explorer.explore` returns, the key of each row, and the offer of each state."""
        return self.explorer.built(), np.asarray(self.rows.words)[: self.rows.count], self.offers.array()

    def request(self, state: Int) -> Any:
        if self.offers.items[state] < 0:
            self.explorer.wanted.count = 0
            self._expand(state)
            actions = [wide(self.explorer.offered.items[place]) for place in range(self.explorer.offered.count)]
            self.offers.items[state] = self.requests.offer_number(tuple(actions))
        else:
            self.explorer.enter(state)
        offer: Int = self.offers.items[state]
        if len(self.requests.offers[offer]) == 1 and set(self.successors(state, (0,))) == {state}:
            return None
        for variable in range(len(self.requests.names)):
            self.requests.put(variable, wide(self.explorer.commands.machine.registers[variable]))
        return offer, self.requests.request(offer, None)

    def successors(self, state: Int, places: tuple[int, ...]) -> list[int]:
        self.explorer.wanted.count = 0
        rows = []
        for place in places:
            known: Int = self.rows.count
            at: Int = self.rows.stage()
            self.rows.words[at] = word(state << 32 | wide(place))
            rows.append(self.rows.settle(at))
            if self.rows.count > known:
                self.explorer.wanted.append(place)
        if self.explorer.wanted.count:
            self._expand(state)
            self._note_new_states(wide(self.depths.items[state]) + 1)
        found = []
        for row in rows:
            for entry in range(self.explorer.first_entry(row), self.explorer.first_entry(wide(row) + 1)):
                found.append(wide(self.explorer.target[entry]))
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
        return 0
