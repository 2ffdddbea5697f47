"""The alphabet of a goal without a model. Its letters are all the values that labels, state and action can have.

Whatever is compared with constants is a *scale*, with a point for each class of values that those comparisons tell
apart. For `x = 1` and `x > 4` the points are 0 to 5, of which 0 stands for all below it and 5 for all above. A letter
has the number of a point in binary, so `x = 1` … `x = 25` take five bits, and no letter has both `x = 1` and `x = 2`.
The names of states and of actions are scales too.

Different scales are taken to be independent, though `x` and `x + y` are not. So there may be letters that cannot occur,
and a goal may stay open for longer than it has to. It is never settled too early.
"""

import bisect
import itertools
import math
from collections.abc import Hashable, Iterable, Iterator, Sequence
from operator import length_hint
from typing import Any

from ltlcert.automata.alphabet import Target
from ltlcert.automata.diagrams import DiagramAlphabet
from ltlcert.base.options import Budget
from ltlcert.expressions.evaluation import Notes, constant_of
from ltlcert.expressions.tree import Constant, LabelName, Name, names_in
from ltlcert.expressions.typed import apply
from ltlcert.logic.goals import tree
from ltlcert.logic.goals.conditions import atoms_of
from ltlcert.logic.goals.tree import Condition, Goal
from ltlcert.logic.goals.without_model import NO_MODEL
from ltlcert.model.names import Names

_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "=": "=", "!=": "!="}
# Work is counted in edges that are searched. A state that runs beside others costs so many more.
_STATE_WORK = 8


class OpenAlphabet(DiagramAlphabet):
    """`actions` are all the actions, if they are known. Whoever sets `budget` limits the work of splitting letters."""

    budget: Budget

    def __init__(self, goal: Goal, actions: Names | None) -> None:
        super().__init__(NO_MODEL, [goal])
        atoms = atoms_of(self.conditions)
        # The bits of the scales are made in the order in which the goal first tests them, which keeps BDDs small.
        tests: dict[Hashable, list[Any]] = {}
        for atom in atoms:
            tests.setdefault(_test(atom)[0], []).append(atom)
        booleans = boolean_labels(atoms)
        for scale, its_atoms in tests.items():
            if scale in (tree.StateIn, tree.ActionIn):
                self._add_names(its_atoms, actions if scale is tree.ActionIn else None)
            elif scale is not None:
                self._add_numbers(its_atoms, is_boolean=scale in booleans)
        for atom in tests.get(None, ()):
            holds = constant_of(apply(atom.relation, atom.left, atom.right), Notes(is_silent=True)).value
            self.letters[atom] = self.everything if holds else self.nothing
        self.letters |= {tree.TRUE: self.everything, tree.FALSE: self.nothing}
        for condition in self.conditions:
            self.derived(condition)

    def side_by_side(
        self, each: Sequence[Iterable[tuple[int, Target | None]]], among: int | None = None
    ) -> Iterator[tuple[int, list[Target]]]:
        work = sum([_STATE_WORK + length_hint(edges) for edges in each])
        for found in super().side_by_side(each, among):
            self.budget.charge(work)
            yield found

    def _add_names(self, atoms: list[tree.StateIn | tree.ActionIn], known: Names | None) -> None:
        names = list(dict.fromkeys(name for atom in atoms for name in atom.names))
        has_others = known is None or len(known) > len(names)
        below = self._new_scale(len(names) + has_others)
        letters = {name: below[point + 1] & ~below[point] for point, name in enumerate(names)}
        for atom in atoms:
            self.letters[atom] = self.nothing
            for name in atom.names:
                self.letters[atom] |= letters[name]

    def _add_numbers(self, atoms: list[Condition], *, is_boolean: bool) -> None:
        tests = [_test(atom)[1:] for atom in atoms]
        points = [0, 1] if is_boolean else _points_near(bound for _, bound in tests)
        below = self._new_scale(len(points))
        for atom, (relation, bound) in zip(atoms, tests, strict=True):
            less, at_most = below[bisect.bisect_left(points, bound)], below[bisect.bisect_right(points, bound)]
            letters = less if relation in ("<", ">=") else at_most if relation in ("<=", ">") else at_most & ~less
            self.letters[atom] = ~letters if relation in (">=", ">", "!=") else letters

    def _new_scale(self, points: int) -> list[int]:
        """For each k from 0 to `points`, the letters whose point is below k. The last point has the spare numbers."""
        numbers = [self.everything]
        for bit in self.new_bits((points - 1).bit_length()):
            numbers = [half for letters in numbers for half in (letters & ~bit, letters & bit)]
        below = itertools.accumulate(numbers[: points - 1], lambda one, other: one | other, initial=self.nothing)
        return [*below, self.everything]


def boolean_labels(atoms: Iterable[Condition]) -> set[str]:
    """The labels that must be true or false, since some atom takes them so."""
    names: set[str] = set()
    for atom in atoms:
        if isinstance(atom, tree.Label):
            names.add(atom.name)
        elif isinstance(atom, tree.Compare):
            names.update(name.name for name in names_in(atom.left, atom.right) if name.type == "bool")
    return names


def label_points(atoms: Iterable[Condition]) -> dict[str, list[int]]:
    """The points of each label that is only ever compared with constants. A value acts as the point at or below it."""
    bounds: dict[str, list[Any]] = {}
    calculated: set[str] = set()
    for atom in atoms:
        scale, _, bound = _test(atom)
        if isinstance(scale, str):
            bounds.setdefault(scale, []).append(bound)
        elif isinstance(atom, tree.Compare):
            calculated.update(name.name for name in names_in(atom.left, atom.right))
    return {name: _points_near(own) for name, own in bounds.items() if name not in calculated}


def _points_near(bounds: Iterable[Any]) -> list[int]:
    return sorted({int(floor) + step for floor in map(math.floor, bounds) for step in (-1, 0, 1)})


def _test(atom: Condition) -> tuple[Any, str, Any]:
    """The scale that an atom tests, or None for a constant, with its relation to a bound. False is 0 and true is 1."""
    if isinstance(atom, tree.Label):
        return atom.name, "=", 1
    if not isinstance(atom, tree.Compare):
        return type(atom), "", None
    left, relation, right = atom.left, atom.relation, atom.right
    if not names_in(left, right):
        return None, "", None
    if isinstance(left, Constant):
        left, relation, right = right, _MIRRORED[relation], left
    if not isinstance(right, Constant) or left.type == "real":
        # The scale is the sign of the difference.
        return (left, right), relation, 0
    bound = int(right.value) if isinstance(right.value, bool) else right.value
    return left.name if isinstance(left, Name | LabelName) else left, relation, bound
