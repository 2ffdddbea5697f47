"""The alphabet of a goal on one model. A letter is a class of rows, that is of (state, action) pairs, on which all the
goal's conditions agree.

The conditions `[S = hall]` and `[S = room]` have four valuations. On a model with just these two states only two of
them occur, so there are two letters. A set of letters is an int with a bit for each, so guards are combined with `&`,
`|` and `~`.
"""

import functools
import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from ltlcert.automata.acceptance import NEVER, Acceptance
from ltlcert.automata.protocol import SILENT, Edges, Role, State, is_decided, role_of
from ltlcert.base.arrays import Ints, bits_of, ints, mask_of
from ltlcert.logic.goals import tree
from ltlcert.logic.goals.conditions import rows_where
from ltlcert.logic.goals.tree import Condition, Goal
from ltlcert.model.model import Model

Target = TypeVar("Target")
# A conjunction of conditions, each by its index and whether it holds.
Cube = tuple[tuple[int, bool], ...]


class Alphabet:
    """`letters[c]` is the set of letters on which the condition c holds, and `everything` is the set of all letters."""

    def __init__(self, model: Model, goals: Iterable[Goal]) -> None:
        self.model = model
        self.conditions = conditions_of(goals)
        # The hub is an added state that only draws the initial state. Its row is not part of a run, and has no letter.
        seen = slice(None) if model.hub is None else model.row_state != model.hub
        letter = np.zeros(model.row_count, np.uint8)[seen]
        # A line for each letter, and a column for each condition so far.
        holds = np.zeros((1, 0), np.bool_)
        for condition in self.conditions:
            # Split each letter by the condition, and renumber the halves that occur.
            letter = 2 * letter.astype(np.min_scalar_type(2 * len(holds))) + rows_where(condition, model)[seen]
            occurs = np.zeros(2 * len(holds), np.bool_)
            occurs[letter] = True
            if not occurs.all():
                letter = (np.cumsum(occurs) - 1).astype(letter.dtype)[letter]
            halves = np.flatnonzero(occurs)
            holds = np.column_stack([holds[halves // 2], halves % 2 == 1])

        self.size = count = len(holds)
        self.everything, self.nothing = (1 << count) - 1, 0
        # As `letter_of_row`, in the fewest bytes.
        self.compact_letters = np.full(model.row_count, count, np.min_scalar_type(count))
        self.compact_letters[seen] = letter
        self.letters = dict(zip(self.conditions, map(bits_of, holds.T), strict=True))

    @functools.cached_property
    def letter_of_row(self) -> Ints:
        """The hub's row has the number `size`."""
        return ints(self.compact_letters)

    @functools.cached_property
    def edges(self) -> Callable[..., "LetterEdges"]:
        """Makes `LetterEdges`, one object for equal arguments, so that the product can share its work on them."""
        return functools.cache(functools.partial(LetterEdges, self))

    def moves(
        self, state: State, partition: Iterable[int], successors: Iterable[State]
    ) -> tuple["LetterEdges", tuple[State, ...]]:
        """The edges and successors of a state, after merging the classes of letters that have the same successor."""
        classes, distinct = merged(partition, successors)
        return self.edges(classes, tuple([role_of(state, successor) for successor in distinct])), distinct

    def first(self, letters: int) -> int:
        """One letter of a set that is not empty, as a set."""
        return letters & -letters

    def side_by_side(
        self, each: Sequence[Iterable[tuple[int, Target | None]]], among: int | None = None
    ) -> Iterator[tuple[int, list[Target]]]:
        """Run several states at once, given the letters and the target of each of their edges.

        Yields each class of letters that they all treat alike, with the target of each state. A target of None decides
        the outcome whatever the other states do, so its letters are not split further, and come with no targets.
        Only the letters `among` are read, if they are given.
        """
        remaining = among or self.everything
        while remaining:
            letter, alike = self.first(remaining), remaining
            targets: list[Target] = []
            for classes in each:
                for letters, target in classes:  # noqa: B007
                    if letters & letter:
                        break
                if target is None:
                    alike, targets = letters & remaining, []
                    break
                alike &= letters
                targets.append(target)
            yield alike, targets
            remaining &= ~alike

    def derived(self, condition: Condition) -> Condition:
        """Enter a Boolean combination of the known conditions in `letters`, and return it."""
        if condition not in self.letters:
            if isinstance(condition, tree.Not):
                letters = self.everything & ~self.letters[self.derived(condition.operand)]
            else:
                assert isinstance(condition, tree.And | tree.Or)
                each = [self.letters[self.derived(operand)] for operand in condition.operands]
                letters = functools.reduce(operator.and_ if isinstance(condition, tree.And) else operator.or_, each)
            self.letters[condition] = letters
        return condition

    def satisfying(self, cubes: Iterable[Iterable[tuple[int, bool]]], conditions: Sequence[Condition] = ()) -> int:
        """The letters that satisfy one of the cubes. Their indices refer to `conditions`, by default the alphabet's."""
        found, conditions = self.nothing, conditions or self.conditions
        for cube in cubes:
            sides = (self.letters[conditions[i]] if holds else ~self.letters[conditions[i]] for i, holds in cube)
            found |= functools.reduce(operator.and_, sides, self.everything)
        return found

    def guards(self, partition: tuple[int, ...]) -> list[list[Cube]]:
        """A guard in disjunctive normal form for each class of letters.

        The cubes are the leaves of one decision tree. So every valuation satisfies exactly one guard, even a valuation
        that no row of the model has.
        """
        holds = [self.letters[condition] for condition in self.conditions]
        guards: list[list[Cube]] = [[] for _ in partition]
        pending: list[tuple[int, Cube]] = [(self.everything, ())]
        while pending:
            letters, cube = pending.pop()
            classes = [index for index, members in enumerate(partition) if members & letters]
            if len(classes) == 1:
                guards[classes[0]].append(cube)
                continue
            # Branch on the condition that leaves the fewest classes on its two sides.
            sides = {index: (letters & where_true, letters & ~where_true) for index, where_true in enumerate(holds)}
            useful = (index for index, both in sides.items() if all(both))
            best = min(
                useful, key=lambda i: sorted(sum(bool(partition[c] & side) for c in classes) for side in sides[i])
            )
            pending += [(sides[best][1], (*cube, (best, False))), (sides[best][0], (*cube, (best, True)))]
        return guards

    def telling_states(self) -> list[int]:
        """A few states of the model that between them have a row with every letter."""
        example_row = np.empty(self.size + 1, np.int32)
        example_row[self.compact_letters] = np.arange(self.model.row_count, dtype=np.int32)
        return list(dict.fromkeys(self.model.row_state[example_row[:-1]].tolist()))


@dataclass(eq=False, repr=False)
class LetterEdges(Edges):
    """Edge i is taken on the letters `partition[i]`."""

    alphabet: Alphabet
    partition: tuple[int, ...]
    roles: tuple[Role, ...]
    marks: tuple[int, ...] = ()
    acceptance: Acceptance = NEVER

    def taken_on(self, letter: int) -> int:
        """The index of the edge that has this letter."""
        return next(edge for edge, letters in enumerate(self.partition) if letters & letter)

    def of_rows(self, rows: Ints) -> Ints:
        of_letter = np.full(self.alphabet.size + 1, SILENT, np.int32)
        for edge, letters in enumerate(self.partition):
            of_letter[:-1][mask_of(letters, self.alphabet.size)] = edge
        return of_letter[self.alphabet.compact_letters[rows]]


class GoalAutomaton(ABC):
    """An `Automaton` that reads the letters of an alphabet."""

    alphabet: Alphabet
    roots: Sequence[State]

    @abstractmethod
    def moves(self, state: Any) -> tuple[LetterEdges, Sequence[State]]: ...

    @abstractmethod
    def rank(self, state: Any) -> int: ...

    def after(self, state: State, row: int) -> State:
        if is_decided(state):
            return state
        letter, (edges, successors) = 1 << int(self.alphabet.compact_letters[row]), self.moves(state)
        return next((to for letters, to in zip(edges.partition, successors, strict=True) if letters & letter), state)


def merged(partition: Iterable[int], successors: Iterable[Target]) -> tuple[tuple[int, ...], tuple[Target, ...]]:
    """The partition and its successors, after joining the classes that have the same successor. The order is kept."""
    classes: dict[Target, int] = {}
    for letters, successor in zip(partition, successors, strict=True):
        classes[successor] = classes.get(successor, 0) | letters
    return tuple(classes.values()), tuple(classes)


def conditions_of(goals: Iterable[Goal]) -> list[Condition]:
    """The distinct conditions, in the order in which they are written."""
    seen: dict[Goal, None] = {}
    pending = list(goals)[::-1]
    while pending:
        if (goal := pending.pop()) not in seen:
            seen[goal] = None
            pending += goal.children[::-1]
    return list(dict.fromkeys(goal.condition for goal in seen if isinstance(goal, tree.Step | tree.Avoiding)))
