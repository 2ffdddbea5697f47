"""Policies with finite memory, and their files.

A memory state has a table, which gives each model state an action and an edge, and a memory state for each edge.
Where a table has no line, the policy takes the state's first action and keeps its memory.
In a policy that ltlcert made, the first two memory states stand for a goal that is lost and one that is met.
"""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ltlcert.base.arguments import checked
from ltlcert.base.errors import InputError, Place, nearest
from ltlcert.base.files import PathLike
from ltlcert.formats.text import read_json
from ltlcert.goals.text import goal_text
from ltlcert.goals.tree import Goal
from ltlcert.model.model import Model
from ltlcert.model.names import normal
from ltlcert.model.variables import Valuation

FORMAT = 1
# In place of a following memory state: the present one.
STAY = -1
LOST_MEMORY, MET_MEMORY = 0, 1

Table = Mapping[str, tuple[str, int]]


@dataclass(frozen=True)
class Memory:
    table: int
    following: tuple[int, ...]


@dataclass(frozen=True)
class Start:
    """The memory state in which the policy for one goal begins."""

    name: str
    text: str
    memory: int


@dataclass(frozen=True, eq=False)
class Policy:
    """`valuations` has the variables of the numbered states in the tables."""

    tables: Sequence[Table]
    memory: Sequence[Memory]
    starts: Sequence[Start]
    valuations: Mapping[str, Valuation] = field(default_factory=dict)

    @property
    def ignores_goal(self) -> bool:
        return len({start.memory for start in self.starts}) == 1

    def start(self, goal: Goal | str) -> int:
        """The memory state for a goal or its name. A policy for a single goal plays the same whatever it is asked."""
        if self.ignores_goal:
            return self.starts[0].memory
        text = goal if isinstance(goal, str) else goal_text(goal)
        for start in self.starts:
            if text in (start.text, start.name):
                return start.memory
        names = f"{self.starts[0].name} to {self.starts[-1].name}"
        raise InputError(f"the policy covers the goals {names}, and none of them is {text[:200]}")

    def step(self, model: Model, memory: int, state: int) -> tuple[int, int]:
        """The row that is played, and the next memory state."""
        line = self.tables[self.memory[memory].table].get(normal(model.states[state]))
        if line is None:
            return int(model.first_row[state]), memory
        following = self.memory[memory].following[line[1]]
        return played_row(model, state, line[0]), memory if following == STAY else following

    @checked
    def act(self, model: Model, goal: Goal | str, history: Sequence[str]) -> str:
        """The action after `history`: state, action, …, state. A policy with memory must have played it itself."""
        if isinstance(history, str) or len(history := list(history)) % 2 == 0:
            raise InputError("a history is a list of state, action, …, state")
        row, memory = self.step(model, self.start(goal), model.states.index(history[0], "state"))
        for action, state in zip(history[1::2], history[2::2], strict=True):
            if len(self.memory) > 1 and model.find_row(int(model.row_state[row]), action) != row:
                raise InputError(f'this history has "{action}" where the policy plays "{model.action_of(row)}"')
            row, memory = self.step(model, memory, model.states.index(state, "state"))
        return model.action_of(row)

    def to_json(self) -> dict[str, Any]:
        listed: Callable[[tuple[str, int]], list[str | int]] = functools.cache(list)
        return {
            "format": FORMAT,
            "kind": "policy",
            "goals": [{"name": start.name, "goal": start.text, "memory": start.memory} for start in self.starts],
            "memory": [
                {"table": memory.table, "next": [number if to == STAY else to for to in memory.following]}
                for number, memory in enumerate(self.memory)
            ],
            "tables": [dict(zip(table, map(listed, table.values()), strict=True)) for table in self.tables],
            **({"valuations": dict(self.valuations)} if self.valuations else {}),
        }


def played_row(model: Model, state: int, action: str) -> int:
    row = model.find_row(state, action)
    if row is None:
        message = f'the policy plays "{action}" in state "{model.states[state]}", which has no such action'
        raise InputError(message, hint=nearest(action, model.actions_at(state)))
    return row


def memoryless(table: Mapping[str, str]) -> Policy:
    lines = {normal(state): (action, 0) for state, action in table.items()}
    return Policy([lines], [Memory(0, (STAY,))], [Start("every goal", "", 0)])


def read_policy(path: PathLike) -> Policy:
    """A policy that `--out` wrote, or a plain table from state to action."""
    document, place = read_json(path), Place(str(path))
    if not isinstance(document, dict) or not document:
        raise InputError('a policy is a JSON object, such as {"hall": "push", "room": "wait"}', place)
    if isinstance(document.get("tables"), list):
        return _from_json(document, place)
    for state, action in document.items():
        if type(action) not in (str, int):
            raise InputError(f'this is no policy: state "{state}" must map to the name of one action', place)
    return memoryless({state: str(action) for state, action in document.items()})


def _from_json(document: dict[str, Any], place: Place) -> Policy:
    if document.get("format") != FORMAT:
        raise InputError(f"the policy has format {document.get('format')}, and this ltlcert reads {FORMAT}", place)
    try:
        tables = [
            {normal(state): (_text(action), _below(edge, 2**31)) for state, (action, edge) in table.items()}
            for table in document["tables"]
        ]
        edge_counts = [max((edge + 1 for _, edge in table.values()), default=0) for table in tables]
        memory = []
        for number, item in enumerate(document["memory"]):
            following = tuple(STAY if _below(to, len(document["memory"])) == number else to for to in item["next"])
            memory.append(Memory(_below(item["table"], len(tables)), following))
            if len(following) < edge_counts[item["table"]]:
                raise ValueError(f"memory state {number} lacks an edge that its table takes")
        starts = [
            Start(_text(g["name"]), _text(g["goal"]), _below(g["memory"], len(memory))) for g in document["goals"]
        ]
        valuations = {normal(state): dict(values) for state, values in document.get("valuations", {}).items()}
        if not starts:
            raise ValueError("it lists no goal")
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        cause = f"the key {error} is missing" if isinstance(error, KeyError) else error
        raise InputError(f"the policy is damaged: {cause}", place) from None
    return Policy(tables, memory, starts, valuations)


def _below(value: object, limit: int) -> int:
    if type(value) is not int or not 0 <= value < limit:
        raise ValueError(f"expected a whole number below {limit}")
    return value


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise ValueError("expected a name")
    return value
