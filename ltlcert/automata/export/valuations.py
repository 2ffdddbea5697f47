"""The alphabet of all valuations of a goal's conditions, whether or not a row of the model has them. HOA needs this.

There are too many valuations for a bit each, so a set of them is a BDD. `_Valuations` gives BDDs the operators of an
int, so the automata are built on them by the same code.
"""

import functools
import operator
from collections.abc import Iterable, Iterator
from typing import Any, cast

from ltlcert.automata.alphabet import Alphabet, Cube, conditions_of
from ltlcert.automata.counting.spot import import_spot
from ltlcert.automata.omega.spot_worker import cubes_of
from ltlcert.logic.goals import tree
from ltlcert.logic.goals.tree import Goal
from ltlcert.model.model import Model


class _Valuations:
    __slots__ = ("_buddy", "diagram")

    def __init__(self, diagram: Any, buddy: Any) -> None:
        self.diagram, self._buddy = diagram, buddy

    def __and__(self, other: "_Valuations") -> "_Valuations":
        return _Valuations(self.diagram & other.diagram, self._buddy)

    def __or__(self, other: "_Valuations | int") -> "_Valuations":
        """The integer is 0, the empty set."""
        return self if isinstance(other, int) else _Valuations(self.diagram | other.diagram, self._buddy)

    __ror__ = __or__

    def __invert__(self) -> "_Valuations":
        return _Valuations(self._buddy.bdd_not(self.diagram), self._buddy)

    def __bool__(self) -> bool:
        return bool(self.diagram != self._buddy.bddfalse)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Valuations) and bool(self.diagram == other.diagram)

    def __hash__(self) -> int:
        return int(self.diagram.id())


class EveryValuation(Alphabet):
    """Each condition but `true` and `false` is an independent proposition. There is no `letter_of_row`."""

    def __init__(self, model: Model, goals: Iterable[Goal]) -> None:
        spot = import_spot()
        self.model, self.conditions = model, conditions_of(goals)
        self._buddy = buddy = spot.buddy
        # The variables are ours for as long as this automaton lives.
        self._owner = spot.make_twa_graph(spot.make_bdd_dict())
        self._variables = [self._owner.register_ap(f"c{index}") for index in range(len(self.conditions))]
        self._index = {variable: index for index, variable in enumerate(self._variables)}
        self._support = functools.reduce(operator.and_, map(buddy.bdd_ithvar, self._variables), buddy.bddtrue)
        self.everything, self.nothing = self._set(buddy.bddtrue), self._set(buddy.bddfalse)
        self.letters = {
            c: self._set(buddy.bdd_ithvar(v)) for c, v in zip(self.conditions, self._variables, strict=True)
        }
        self.letters |= {tree.TRUE: self.everything, tree.FALSE: self.nothing}

    def first(self, letters: int) -> int:
        diagram = cast(_Valuations, letters).diagram
        return self._set(self._buddy.bdd_satoneset(diagram, self._support, self._buddy.bddfalse))

    def letter_like(self, letter: int, other: Alphabet) -> int:
        """The valuation that a letter of a model's alphabet stands for."""
        return self.satisfying(enumerate([bool(other.letters[condition] & letter) for condition in self.conditions]))

    def cubes(self, letters: int) -> Iterator[Cube]:
        """An irredundant sum of products for the set."""
        for literals in cubes_of(import_spot(), cast(_Valuations, letters).diagram, self._index):
            yield tuple(sorted(literals))

    def _set(self, diagram: Any) -> int:
        return cast(int, _Valuations(diagram, self._buddy))
