"""Warnings about goals that probably do not mean what their author thinks."""

import functools
import itertools

from ltlcert.base.arrays import bits_of
from ltlcert.base.errors import InputError, Place, warn
from ltlcert.expressions.evaluation import Notes
from ltlcert.expressions.syntax import Syntax
from ltlcert.logic.goals import tree
from ltlcert.logic.goals.conditions import rows_where
from ltlcert.logic.goals.text import condition_text
from ltlcert.logic.goals.tree import Condition, Goal
from ltlcert.model.model import Model


class Adviser:
    """Warns at most once about each place in the file, however many members of a family pass through it."""

    def __init__(self, model: Model, notes: Notes) -> None:
        self._model, self._notes = model, notes
        self._warned: set[Syntax] = set()
        self._place: Place | None = None
        self._rows = functools.cache(self._find_rows)
        self._ending = functools.cache(self._find_ending)
        self._at_once = functools.cache(self._find_at_once)

    def check_condition(self, condition: Condition, node: Syntax) -> None:
        try:
            self._place = node.place
            rows = self._rows(condition)
        except InputError as error:
            error.place = node.place
            raise
        if condition is not tree.FALSE and not rows:
            message = f"[{condition_text(condition)}] can never hold: no state and action of the model meet it"
            self.warn_once(message, node)

    def check_goal(self, goal: Goal, node: Syntax) -> None:
        """Warn of parts that overlap, and of an `avoiding` that forbids the goal's end. `node` is its syntax."""
        match node.kind, goal:
            case "sequence", tree.Sequence(parts):
                for (before, step), written in zip(itertools.pairwise(parts), node.parts[1:], strict=True):
                    self._check_overlap(before, step, written, "this step", "and the one before meets it")
            case "repeat", tree.Repeat(times, body) if times > 1:
                self._check_overlap(body, body, node, "the repetition", "so one visit meets every copy")
            case "count", tree.Count(kind, hits, hit=hit) if hits > 1 and kind != "at most":
                self._check_overlap(hit, hit, node, "the count", "so one visit meets every hit")
            case "avoiding", tree.Avoiding(body, condition) if self._always_ends_on(body, self._rows(condition)):
                self.warn_once('this can never be met: "avoiding" includes the position at which the goal ends', node)

    def warn_once(self, message: str, node: Syntax) -> None:
        # What holds wherever one policy goes says nothing of the goal.
        if node not in self._warned and not self._model.is_guided:
            self._warned.add(node)
            warn(message, node.place)

    def _check_overlap(self, before: Goal, goal: Goal, node: Syntax, what: str, why: str) -> None:
        """Warn if `goal` always holds at once at the position where `before` ends."""
        if goal.depth > 0 and self._always_ends_on(before, self._at_once(goal)):
            remedy = "put Next [true] between them to move on first"
            self.warn_once(f"{what} is redundant: steps overlap, {why}; {remedy}", node)

    def _always_ends_on(self, goal: Goal, rows: int) -> bool:
        return self._ending(goal) != 0 and not self._ending(goal) & ~rows

    def _find_rows(self, condition: Condition) -> int:
        return bits_of(rows_where(condition, self._model, self._notes, self._place))

    def _find_ending(self, goal: Goal) -> int:
        """A superset of the rows on which the goal can end, as a bit set."""
        if isinstance(goal, tree.Step):
            return self._rows(goal.condition)
        if goal.depth == 0:
            return self._rows(tree.TRUE)
        last = goal.children[-1:] if isinstance(goal, tree.Sequence) else goal.children
        return functools.reduce(int.__or__, map(self._ending, last))

    def _find_at_once(self, goal: Goal) -> int:
        """A subset of the rows on which the goal is met without a move, whichever alternative is taken."""
        if isinstance(goal, tree.Step):
            return 0 if goal.operator == "Next" else self._rows(goal.condition)
        allowed = ~self._rows(goal.condition) if isinstance(goal, tree.Avoiding) else -1
        return functools.reduce(int.__and__, map(self._at_once, goal.children), allowed)
