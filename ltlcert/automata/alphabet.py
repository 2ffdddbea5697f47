"""Letters: the classes of (state, action) pairs that a goal's conditions tell apart.

A set of letters is an integer with one bit for each.
"""

import functools
import operator
from collections.abc import Iterable, Sequence
from typing import Any, Protocol, TypeVar

import numpy as np

from ltlcert.automata.acceptance import NEVER, Acceptance
from ltlcert.automata.protocol import SILENT, Automaton, Edges, Role, State, is_decided, role_of
from ltlcert.base.arrays import Ints, bits_of, ints, mask_of
from ltlcert.logic.goals import tree
from ltlcert.logic.goals.conditions import rows_where
from ltlcert.logic.goals.tree import Condition, Goal
from ltlcert.model.model import Model

Target = TypeVar("Target")
# A conjunction of conditions, each by its index and whether it holds.
Cube = tuple[tuple[int, bool], ...]


class Alphabet:
    def __init__(self, model: Model, goals: Iterable[Goal]) -> None:
        self.model = model
        self.conditions = conditions_of(goals)
        # The hub's row is no position of the trace, and so has no letter.
        seen = np.ones(model.row_count, np.bool_) if model.hub is None else model.row_state != model.hub
        letter, count = np.zeros(np.count_nonzero(seen), np.int32), 1
        for condition in self.conditions:
            letter = 2 * letter + rows_where(condition, model)[seen]
            occurs = np.zeros(2 * count, np.bool_)
            occurs[letter] = True
            letter, count = ints(np.cumsum(occurs) - 1)[letter], int(occurs.sum())

        self.size = count
        self.everything = (1 << count) - 1
        self.letter_of_row: Ints = np.full(model.row_count, count, np.int32)
        self.letter_of_row[seen] = letter
        example_row = np.empty(count + 1, np.int32)
        example_row[self.letter_of_row] = np.arange(model.row_count, dtype=np.int32)
        self._example_row = example_row[:-1]
        self.letters = {c: bits_of(rows_where(c, model)[self._example_row]) for c in self.conditions}

    @functools.cached_property
    def _edges(self) -> dict[tuple[tuple[int, ...], tuple[Role, ...]], "LetterEdges"]:
        return {}

    def edges(self, partition: tuple[int, ...], roles: tuple[Role, ...]) -> "LetterEdges":
        if (partition, roles) not in self._edges:
            self._edges[partition, roles] = LetterEdges(self, partition, roles)
        return self._edges[partition, roles]

    def moves(
        self, state: State, partition: Iterable[int], successors: Iterable[State]
    ) -> tuple["LetterEdges", tuple[State, ...]]:
        """The moves of a state that sends each class of letters to a successor, with one edge for each successor."""
        classes, distinct = merged(partition, successors)
        return self.edges(classes, tuple([role_of(state, successor) for successor in distinct])), distinct

    def first(self, letters: int) -> int:
        return letters & -letters

    def derived(self, condition: Condition) -> Condition:
        """Give `letters` an item for a Boolean combination of the conditions."""
        if condition not in self.letters:
            if isinstance(condition, tree.Not):
                letters = self.everything & ~self.letters[self.derived(condition.operand)]
            else:
                assert isinstance(condition, tree.And | tree.Or)
                each = [self.letters[self.derived(operand)] for operand in condition.operands]
                letters = functools.reduce(operator.and_ if isinstance(condition, tree.And) else operator.or_, each)
            self.letters[condition] = letters
        return condition

    def guards(self, partition: tuple[int, ...]) -> list[list[Cube]]:
        """The leaves of one decision tree, so that the guards also share out the valuations that no row has."""
        holds = [self.letters[condition] for condition in self.conditions]
        guards: list[list[Cube]] = [[] for _ in partition]
        pending: list[tuple[int, Cube]] = [(self.everything, ())]
        while pending:
            letters, cube = pending.pop()
            classes = [index for index, own in enumerate(partition) if own & letters]
            if len(classes) == 1:
                guards[classes[0]].append(cube)
                continue
            # Ask first what leaves the fewest classes on its two sides.
            sides = {index: (letters & own, letters & ~own) for index, own in enumerate(holds)}
            useful = (index for index, both in sides.items() if all(both))
            best = min(
                useful, key=lambda i: sorted(sum(bool(partition[c] & side) for c in classes) for side in sides[i])
            )
            pending += [(sides[best][1], (*cube, (best, False))), (sides[best][0], (*cube, (best, True)))]
        return guards

    def telling_states(self) -> list[int]:
        """A state for each letter, which between them show all that the goals can tell apart."""
        return list(dict.fromkeys(self.model.row_state[self._example_row].tolist()))


class LetterEdges(Edges):
    """Edge i is taken on the letters `partition[i]`."""

    def __init__(
        self,
        alphabet: Alphabet,
        partition: tuple[int, ...],
        roles: tuple[Role, ...],
        marks: tuple[int, ...] = (),
        acceptance: Acceptance = NEVER,
    ) -> None:
        self._alphabet, self.partition, self.roles = alphabet, partition, roles
        self.marks, self.acceptance = marks, acceptance

    def of_rows(self, rows: Ints) -> Ints:
        of_letter = np.full(self._alphabet.size + 1, SILENT, np.int32)
        for edge, letters in enumerate(self.partition):
            of_letter[:-1][mask_of(letters, self._alphabet.size)] = edge
        return of_letter.take(self._alphabet.letter_of_row.take(rows))


class GoalAutomaton(Automaton, Protocol):
    """An automaton that reads the letters of an alphabet."""

    alphabet: Alphabet

    def moves(self, state: Any) -> tuple[LetterEdges, Sequence[State]]: ...

    def after(self, state: State, row: int) -> State:
        return self.after_letter(state, 1 << int(self.alphabet.letter_of_row[row]))

    def after_letter(self, state: State, letter: int) -> State:
        if is_decided(state):
            return state
        edges, successors = self.moves(state)
        return next((to for letters, to in zip(edges.partition, successors, strict=True) if letters & letter), state)


def merged(partition: Iterable[int], successors: Iterable[Target]) -> tuple[tuple[int, ...], tuple[Target, ...]]:
    """One class of letters for each successor. Classes stay in the order of their first letters."""
    classes: dict[Target, int] = {}
    for letters, successor in zip(partition, successors, strict=True):
        classes[successor] = classes.get(successor, 0) | letters
    return tuple(classes.values()), tuple(classes)


def conditions_of(goals: Iterable[Goal]) -> list[Condition]:
    """The distinct conditions, in the order in which they are written."""
    found: dict[Condition, None] = {}
    seen: set[Goal] = set()
    pending = list(goals)[::-1]
    while pending:
        goal = pending.pop()
        if goal not in seen:
            seen.add(goal)
            pending += goal.children[::-1]
            if isinstance(goal, tree.Step | tree.Avoiding):
                found[goal.condition] = None
    return list(found)
