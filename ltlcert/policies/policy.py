"""Policies with finite memory, and their files.

A memory state has a table, which gives each model state an action and an edge, and a memory state for each edge.
Where a table has no line, the policy takes the state's first action and keeps its memory.
In a policy that ltlcert made, the first two memory states stand for a goal that is lost and one that is met.
Only a plain table, which has one memory state, can choose at random.
"""

import functools
import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import TYPE_CHECKING, Any, Literal

from ltlcert.base.arguments import checked
from ltlcert.base.errors import InputError, Place, nearest, warn
from ltlcert.base.numbers import whole_text
from ltlcert.base.showing import brief, counted, html_table
from ltlcert.base.typography import normal
from ltlcert.logic.goals.text import goal_text
from ltlcert.logic.goals.tree import Goal
from ltlcert.model.model import Model
from ltlcert.model.variables import Valuation, with_values
from ltlcert.policies.plain_table import Choice, read_table
from ltlcert.storage.damage import Damaged, require
from ltlcert.storage.decoding import decode
from ltlcert.storage.files import PathLike
from ltlcert.storage.json_syntax import parse_json, place_of_key
from ltlcert.storage.text import read_text

if TYPE_CHECKING:
    from ltlcert.policies.controller import Controller

FORMAT = 1
# In place of a following memory state: the present one.
STAY = -1
LOST_MEMORY, MET_MEMORY = 0, 1
_SURE = Fraction(1)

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
    """`valuations` has the variables of the numbered states in the tables.

    A state in which the policy chooses at random is in `distributions`, and in no table.
    """

    tables: Sequence[Table]
    memory: Sequence[Memory]
    starts: Sequence[Start]
    valuations: Mapping[str, Valuation] = field(default_factory=dict)
    distributions: Mapping[str, Mapping[str, Fraction]] = field(default_factory=dict)

    def __repr__(self) -> str:
        if not self.starts[0].text:
            mixed = f", {len(self.distributions):,} at random" if self.distributions else ""
            return f"<Policy: a table of {counted(len(self.tables[0]) + len(self.distributions), 'state')}{mixed}>"
        goals = brief(self.starts[0].name) if len(self.starts) == 1 else counted(len(self.starts), "goal")
        return f"<Policy for {goals}: {counted(len(self.memory), 'memory state')}>"

    def _repr_html_(self) -> str:
        """The table that it begins with."""
        lines = self.tables[self.memory[self.starts[0].memory].table]
        choices = itertools.chain(self.distributions.items(), ((state, line[0]) for state, line in lines.items()))
        rows = ((brief(with_values(state, self.valuations)), brief(choice)) for state, choice in choices)
        first = f"first action for {brief(self.starts[0].name)}" if len(self.starts) > 1 else "first action"
        header = ("state", first if len(self.memory) > 1 else "action")
        return html_table(repr(self)[1:-1], rows, header=header, count=len(lines) + len(self.distributions))

    @property
    def ignores_goal(self) -> bool:
        return len({start.memory for start in self.starts}) == 1

    def start(self, goal: Goal | str) -> int:
        """The memory state for a goal or its name. A policy for a single goal plays the same whatever it is asked."""
        return self._start_of(goal).memory

    def _start_of(self, goal: Goal | str | None) -> Start:
        if self.ignores_goal:
            return self.starts[0]
        names = f"{self.starts[0].name} to {self.starts[-1].name}"
        if goal is None:
            raise InputError(f"the policy covers the goals {names}", hint="give the name of one as `goal`")
        text = goal if isinstance(goal, str) else goal_text(goal)
        for start in self.starts:
            if text in (start.text, start.name):
                return start
        raise InputError(f"the policy covers the goals {names}, and none of them is {text[:200]}")

    def step(self, model: Model, memory: int, state: int) -> tuple[int, int]:
        """The row that is played, and the next memory state."""
        name = normal(model.states[state])
        line = self.tables[self.memory[memory].table].get(name)
        if line is None:
            if name in self.distributions:
                raise InputError(f'the policy chooses at random in state "{name}"', hint="play it with a controller")
            return int(model.first_row[state]), memory
        following = self.memory[memory].following[line[1]]
        return played_row(model, state, line[0]), memory if following == STAY else following

    def plays(self, model: Model, memory: int, state: int) -> tuple[Mapping[int, Fraction], int]:
        """As `step`, with the chance of each row that may be played."""
        if shares := self.distributions.get(normal(model.states[state])):
            return {played_row(model, state, action): share for action, share in shares.items()}, memory
        row, following = self.step(model, memory, state)
        return {row: _SURE}, following

    @checked
    def act(self, model: Model, goal: Goal | str, history: Sequence[str]) -> Choice:
        """The action after `history`: state, action, …, state. A policy with memory must have played it itself.

        Where a table chooses at random, this is the distribution.
        """
        if isinstance(history, str) or len(history := list(history)) % 2 == 0:
            raise InputError("a history is a list of state, action, …, state")
        rows, memory = self.plays(model, self.start(goal), model.states.index(history[0], "state"))
        for action, state in zip(history[1::2], history[2::2], strict=True):
            row = next(iter(rows))
            if len(self.memory) > 1 and model.find_row(int(model.row_state[row]), action) != row:
                raise InputError(f'this history has "{action}" where the policy plays "{model.action_of(row)}"')
            rows, memory = self.plays(model, memory, model.states.index(state, "state"))
        shares = {model.action_of(row): share for row, share in rows.items()}
        return shares if len(shares) > 1 else next(iter(shares))

    @checked
    def controller(self, model: Model, goal: str | None = None, *, seed: int | None = None) -> "Controller":
        """Play it a step at a time. A policy for several goals needs the name of one. `seed` fixes random choices."""
        from ltlcert.policies.controller import Controller

        return Controller(self, model, self._start_of(goal), None if seed is None else int(seed))

    def to_json(self) -> dict[str, Any]:
        if self.distributions:
            mixed = self.distributions.items()
            return {state: action for state, (action, _) in self.tables[0].items()} | {
                state: {action: whole_text(share) for action, share in shares.items()} for state, shares in mixed
            }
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


def check_fit(policy: Policy, world: Model, place: Place | None) -> None:
    """A policy takes the first action in a state that it does not list, so a misspelt name would go unnoticed."""
    lines = ((state, line[0]) for table in policy.tables for state, line in table.items())
    mixed = ((state, action) for state, shares in policy.distributions.items() for action in shares)
    for state, action in dict.fromkeys(itertools.chain(lines, mixed)):
        try:
            played_row(world, world.states.index(state, "state"), action)
        except InputError as error:
            raise InputError(error.message, place, error.hint) from None
    own = world.valuations(state for state in policy.valuations if state in world.states)
    for state, values in own.items():
        stored = policy.valuations[state]
        if any(values.get(name, value) != value for name, value in stored.items()):
            message = f"the policy's state {with_values(state, policy.valuations)} is {with_values(state, own)} here"
            raise InputError(message, place, "the policy was made for a model whose states are numbered otherwise")
    if len(policy.memory) == 1:
        listed = {*policy.tables[policy.memory[0].table], *policy.distributions}
        open_states = (state for state in range(world.state_count) if len(world.rows(state)) > 1)
        if missing := [world.states[state] for state in open_states if normal(world.states[state]) not in listed]:
            more = f" and {len(missing) - 1:,} more" if len(missing) > 1 else ""
            warn(f'the policy leaves out the state "{missing[0]}"{more}, and takes the first action there', place)


def memoryless(table: Mapping[str, Choice]) -> Policy:
    lines = {normal(state): (choice, 0) for state, choice in table.items() if isinstance(choice, str)}
    mixed = {normal(state): choice for state, choice in table.items() if not isinstance(choice, str)}
    return Policy([lines], [Memory(0, (STAY,))], [Start("every goal", "", 0)], distributions=mixed)


@checked
def load_policy(source: PathLike | Mapping[Any, Any]) -> Policy:
    """A policy that `--out` wrote, or a plain table, from its file or as a mapping."""
    return _from_document(source, None, lambda _: None) if isinstance(source, Mapping) else read_policy(source)


def read_policy(path: PathLike) -> Policy:
    text, file = read_text(path), str(path)
    return _from_document(parse_json(text, file), Place(file), lambda state: place_of_key(text, file, (state,)))


def _from_document(document: object, place: Place | None, locate: Callable[[str], Place | None]) -> Policy:
    if not isinstance(document, Mapping) or not document:
        raise InputError('a policy is a JSON object, such as {"hall": "push", "room": "wait"}', place)
    # A plain table may have a state of that name, but gives no state a list.
    if isinstance(document.get("tables"), list):
        return _from_json(document, place)
    return memoryless(read_table(document, locate))


@dataclass(frozen=True)
class _StoredStart:
    name: str
    goal: str
    memory: int


@dataclass(frozen=True)
class _StoredMemory:
    table: int
    next: tuple[int, ...]


@dataclass(frozen=True)
class _StoredPolicy:
    format: Literal[1]
    goals: tuple[_StoredStart, ...]
    memory: tuple[_StoredMemory, ...]
    tables: tuple[Table, ...]
    valuations: Mapping[str, Valuation] = field(default_factory=dict)


def _from_json(document: Mapping[str, Any], place: Place | None) -> Policy:
    if type(version := document.get("format")) is int and version != FORMAT:
        raise InputError(f"the policy has format {version}, and this ltlcert reads {FORMAT}", place)
    try:
        stored = decode(_StoredPolicy, document)
        _check_references(stored)
    except Damaged as damage:
        raise InputError(f"the policy is damaged: {damage}", place) from None
    return Policy(
        [{normal(state): line for state, line in table.items()} for table in stored.tables],
        [
            Memory(item.table, tuple(STAY if to == number else to for to in item.next))
            for number, item in enumerate(stored.memory)
        ],
        [Start(start.name, start.goal, start.memory) for start in stored.goals],
        {normal(state): values for state, values in stored.valuations.items()},
    )


def _check_references(stored: _StoredPolicy) -> None:
    require(stored.goals, "it lists no goal")
    count, unknown = len(stored.memory), "there is no such memory state"
    for index, start in enumerate(stored.goals):
        require(start.memory < count, unknown, "goals", index, "memory")
    for index, table in enumerate(stored.tables):
        is_distinct = all(map(str.isascii, table)) or len(set(map(normal, table))) == len(table)
        require(is_distinct, "a state is listed twice, in two Unicode forms", "tables", index)
    last_edges = [max((edge for _, edge in table.values()), default=-1) for table in stored.tables]
    for index, item in enumerate(stored.memory):
        require(item.table < len(stored.tables), "there is no such table", "memory", index, "table")
        require(all(to < count for to in item.next), unknown, "memory", index, "next")
        require(last_edges[item.table] < len(item.next), "it lacks an edge that its table takes", "memory", index)
