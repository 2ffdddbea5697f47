"""The public `Policy`: a Mealy machine that can be played on any model that it fits."""

import dataclasses
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any

from ltlcert.base.arguments import checked
from ltlcert.base.arrays import Floats, distinct
from ltlcert.base.errors import InputError, Place
from ltlcert.base.numbers import fraction
from ltlcert.base.showing import MOST_ROWS, brief, counted, html_table
from ltlcert.logic.goals.text import goal_text
from ltlcert.logic.goals.tree import Goal
from ltlcert.model.model import Model
from ltlcert.model.variables import StateLike, Valuation, with_values
from ltlcert.policies.controller import Controller
from ltlcert.policies.files import json_policy
from ltlcert.policies.files.plain_table import from_plain_table, to_plain_table
from ltlcert.policies.fitting import fitted, has_same_rows
from ltlcert.policies.machine import Line, MealyMachine, Start
from ltlcert.storage.files import PathLike
from ltlcert.storage.json_syntax import parse_json, place_of_key
from ltlcert.storage.streams import extension
from ltlcert.storage.text import read_text

# An action, or the positive chances of several.
ActionChoice = str | Mapping[str, Fraction]


class Policy:
    """`place` is that of its file. `values` has, for its CSV table, the optimum at each line of each memory state."""

    def __init__(
        self, machine: MealyMachine, place: Place | None = None, values: Mapping[int, Floats] | None = None
    ) -> None:
        self.machine, self._place, self.values = machine, place, values
        self._fitted = machine

    def __repr__(self) -> str:
        machine = self.machine
        if len(machine.memory) == 1:
            states = machine.model.row_state[machine.tables[machine.memory[0].table].rows]
            drawing = len(set(states[1:][states[1:] == states[:-1]].tolist()))
            at_random = f", {drawing:,} at random" if drawing else ""
            return f"<Policy: a table of {counted(len(set(states.tolist())), 'state')}{at_random}>"
        goals = brief(self.starts[0].name) if len(self.starts) == 1 else counted(len(self.starts), "goal")
        return f"<Policy for {goals}: {counted(len(machine.memory), 'memory state')}>"

    def _repr_html_(self) -> str:
        """The table that it begins with."""
        machine, model, start = self.machine, self.machine.model, self.starts[0]
        states = distinct(model.row_state[machine.tables[machine.memory[start.memory].table].rows], model.state_count)
        names = {state: model.states[state] for state in states[:MOST_ROWS].tolist()}
        valuations = model.valuations(names.values())
        rows = (
            (brief(with_values(name, valuations)), brief(_choice(model, machine.lines(start.memory, state))))
            for state, name in names.items()
        )
        first = f"first action for {brief(start.name)}" if len(self.starts) > 1 else "first action"
        header = ("state", first if len(machine.memory) > 1 else "action")
        return html_table(repr(self)[1:-1], rows, header=header, count=len(states))

    @property
    def starts(self) -> Sequence[Start]:
        return self.machine.starts

    @property
    def ignores_goal(self) -> bool:
        return len({start.memory for start in self.starts}) == 1

    def on(self, model: Model) -> MealyMachine:
        """The machine on the rows of this model. Raises InputError if it does not fit."""
        if self._fitted.model is not model:
            alike = next((known for known in (self._fitted, self.machine) if has_same_rows(known.model, model)), None)
            self._fitted = (
                dataclasses.replace(alike, model=model) if alike else fitted(self.machine, model, self._place)
            )
        return self._fitted

    def start(self, goal: Goal | str | None, model: Model | None = None) -> int:
        """The memory state for a goal or its name. A policy for a single goal plays the same whatever it is asked.

        The goal numbers states as `model` does, or else as the policy's file does.
        """
        return self._start_of(goal, model).memory

    def _start_of(self, goal: Goal | str | None, model: Model | None) -> Start:
        starts = self.starts if model is None else self.on(model).starts
        if self.ignores_goal:
            return starts[0]
        names = f"{self.starts[0].name} to {self.starts[-1].name}"
        if goal is None:
            raise InputError(f"the policy covers the goals {names}", hint="give the name of one as `goal`")
        text = goal if isinstance(goal, str) else goal_text(goal)
        for start in starts:
            if text in (start.text, start.name):
                return start
        raise InputError(f"the policy covers the goals {names}, and none of them is {text[:200]}")

    def step(self, model: Model, memory: int, state: int | Valuation) -> tuple[int, int]:
        """The row that is played, and the next memory state."""
        state = model.state_index(state) if isinstance(state, Mapping) else state
        line, *others = self.on(model).plays(memory, state)
        if others:
            message = f'the policy chooses at random in state "{model.states[state]}"'
            raise InputError(message, hint="play it with a controller")
        return line.row, line.following

    @checked
    def act(self, model: Model, goal: Goal | str, history: Sequence[StateLike]) -> ActionChoice:
        """The action after `history`: state, action, …, state. A policy with memory must have played it itself.

        Where the policy chooses at random, this is the distribution.
        """
        if isinstance(history, str | Mapping) or len(history := list(history)) % 2 == 0:
            raise InputError("a history is a list of state, action, …, state")
        machine = self.on(model)
        lines = machine.plays(self.start(goal, model), model.state_index(history[0]))
        for action, state in zip(history[1::2], history[2::2], strict=True):
            row = model.find_row(int(model.row_state[lines[0].row]), action)
            played = [line for line in lines if line.row == row or len(machine.memory) == 1]
            if not played:
                raise InputError(
                    f'this history has "{action}" where the policy plays "{model.action_of(lines[0].row)}"'
                )
            lines = machine.plays(played[0].following, model.state_index(state))
        return _choice(model, lines)

    @checked
    def controller(self, model: Model, goal: str | None = None, *, seed: int | None = None) -> Controller:
        """Play it a step at a time. A policy for several goals needs the name of one. `seed` fixes random choices."""
        return Controller(self.on(model), self._start_of(goal, model), None if seed is None else int(seed))

    def to_json(self) -> dict[str, Any]:
        machine = self.machine
        is_plain = machine.is_random and len(machine.memory) == len(machine.tables) == 1
        return to_plain_table(machine) if is_plain else json_policy.to_json(machine)


def _choice(model: Model, lines: Sequence[Line]) -> ActionChoice:
    shares = {model.action_of(line.row): fraction(line.chance) for line in lines}
    return shares if len(shares) > 1 else next(iter(shares))


@checked
def load_policy(source: PathLike | Mapping[Any, Any]) -> Policy:
    """A policy that `--out` wrote, or a plain table, from its JSON or CSV file or as a mapping."""
    place = None if isinstance(source, Mapping) else Place(str(source))
    if place and not isinstance(source, Mapping) and extension(source) in (".csv", ".tsv"):
        from ltlcert.policies.files.csv_policy import read_csv

        return Policy(read_csv(source), place)
    if place and extension(place.file) == ".xlsx":
        raise InputError("a policy cannot be read from a workbook", place, "save it as CSV")
    text = "" if isinstance(source, Mapping) else read_text(source)
    document = parse_json(text, place.file) if place else source
    if not isinstance(document, Mapping) or not document:
        raise InputError('a policy is a JSON object, such as {"hall": "push", "room": "wait"}', place)
    # A plain table may have a state of that name, but gives no state a list.
    if isinstance(document.get("tables"), list):
        return Policy(json_policy.from_json(document, place), place)
    return Policy(from_plain_table(document, lambda state: place and place_of_key(text, place.file, (state,))), place)
