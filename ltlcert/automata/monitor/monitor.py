"""Following a goal along a run, with no model."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any, Literal, TypeAlias

from ltlcert.automata.acceptance import listed_marks
from ltlcert.automata.counting.minimal import LOST, WON
from ltlcert.automata.monitor.cycles import CAN_LOSE, CAN_WIN
from ltlcert.automata.monitor.tables import Tables
from ltlcert.base.arguments import checked
from ltlcert.base.errors import InputError
from ltlcert.base.numbers import shorten
from ltlcert.logic.goals import tree
from ltlcert.logic.goals.text import goal_text
from ltlcert.logic.goals.tree import Condition, Goal
from ltlcert.logic.goals.without_model import Vocabulary, parse_open_goal
from ltlcert.model.names import Names
from ltlcert.model.sources.python_values import name_of

Status = Literal["open", "met", "lost"]
# A dict of Booleans and whole numbers, or the set of the labels that are true.
LabelsOfState: TypeAlias = Mapping[str, Any] | Collection[str]

STATUS: dict[int, Status] = {LOST: "lost", WON: "met"}
_VERDICT: dict[int, Status] = {CAN_LOSE: "lost", CAN_WIN: "met"}


@checked
def monitor(goal: str, *, actions: Iterable[object] | None = None) -> "Monitor":
    """A monitor of the goal. If all the `actions` are given, any other name of an action is an error."""
    names = None if actions is None else Names(dict.fromkeys(map(name_of, actions)))
    if names is not None and not names:
        raise InputError("there are no actions", hint="list them all, or leave the argument out")
    return Monitor(parse_open_goal(goal, Vocabulary(actions=names)), names)


class Monitor:
    """Reads a run one position at a time: the labels of a state, and the action that is taken there.

    `state` is a number below `states`: 0 once the goal is lost, and 1 once it is met. A very large goal has None for
    `states`, and numbers its states as they are first visited.
    """

    def __init__(self, goal: Goal, actions: Names | None = None, *, must_list: bool = False) -> None:
        self.tables = Tables(goal, actions, must_list)
        self.states: int | None = self.tables.automaton.size
        self.tests_action = bool(self.tables.values.actions.tests)
        self.tests_state = bool(self.tables.values.states.tests)
        self.reset()

    def __repr__(self) -> str:
        return f"<Monitor of {shorten(goal_text(self.tables.goal), 60)}: {self.status}>"

    @property
    def status(self) -> Status:
        """What the steps so far have settled."""
        return STATUS.get(self.state, "open")

    @property
    def marks(self) -> tuple[int, ...]:
        """The acceptance marks of the last step."""
        return tuple(listed_marks(self.last_marks))

    @property
    def acceptance(self) -> str:
        """Which marks a run must see infinitely often if it stays in this part of the automaton, as HOA writes it."""
        return self.tables.automaton.acceptance(self.state).text()

    def reset(self) -> None:
        """Begin a new run."""
        self.state: int = self.tables.automaton.root
        self.last_marks = 0

    def step(self, labels: LabelsOfState, action: object = None, state: object = None) -> Status:
        """Read one position, and return the status. A goal that tests A needs `action`, and S needs `state`."""
        tables = self.tables
        moves = tables.read(labels, state)[self.state]
        self.state, self.last_marks, _ = moves[tables.values.actions.of(action) if self.tests_action else 0]
        return "open" if self.state > WON else STATUS[self.state]

    def peek(self, labels: LabelsOfState, state: object = None) -> Status:
        """The status that `step` would give with any action, or "open" if they differ. It takes no step."""
        return STATUS.get(self.tables.read(labels, state).on_arrival(self.state).to, "open")

    def forever(self, labels: LabelsOfState, state: object = None) -> Status:
        """The verdict if the run stays in this state for ever, or "open" if the actions decide. It takes no step."""
        return _VERDICT.get(self.tables.outcomes(self.state, self.tables.read(labels, state), None), "open")


class ConditionTest:
    """The truth of one condition at one position."""

    def __init__(self, condition: Condition, actions: Names | None = None) -> None:
        self._monitor = Monitor(tree.Step("Now", condition), actions)

    def __call__(self, labels: LabelsOfState, action: object = None, state: object = None) -> bool:
        self._monitor.reset()
        return self._monitor.step(labels, action, state) == "met"

    def whatever_the_action(self, labels: LabelsOfState, state: object = None) -> bool | None:
        """None if it depends on the action."""
        self._monitor.reset()
        status = self._monitor.peek(labels, state)
        return None if status == "open" else status == "met"
