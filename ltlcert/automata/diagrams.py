"""An alphabet with too many letters for a bit each. A letter is a valuation of some bits, and a set of them is a BDD.

`_Valuations` gives BDDs the operators of an int, so the same code builds the automata.
"""

from collections.abc import Iterable, Iterator
from typing import Any, cast

from ltlcert.automata.alphabet import Alphabet, Cube, conditions_of
from ltlcert.automata.counting.spot import import_spot
from ltlcert.automata.omega.spot_worker import cubes_of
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


class DiagramAlphabet(Alphabet):
    """A subclass makes the bits, and enters each condition in `letters`. There is no `letter_of_row`."""

    def __init__(self, model: Model, goals: Iterable[Goal]) -> None:
        spot = import_spot()
        self.model, self.conditions, self.letters = model, conditions_of(goals), {}
        self._buddy = buddy = spot.buddy
        # The variables are ours for as long as this automaton lives.
        self._owner = spot.make_twa_graph(spot.make_bdd_dict())
        self._index: dict[int, int] = {}
        self._support = buddy.bddtrue
        self.everything, self.nothing = self._set(buddy.bddtrue), self._set(buddy.bddfalse)

    def new_bits(self, count: int) -> list[int]:
        """For each of so many new bits, the letters in which it is set."""
        bits = []
        for index in range(len(self._index), len(self._index) + count):
            self._index[variable := self._owner.register_ap(f"c{index}")] = index
            self._support &= (bit := self._buddy.bdd_ithvar(variable))
            bits.append(self._set(bit))
        return bits

    def first(self, letters: int) -> int:
        diagram = cast(_Valuations, letters).diagram
        return self._set(self._buddy.bdd_satoneset(diagram, self._support, self._buddy.bddfalse))

    def cubes(self, letters: int) -> Iterator[Cube]:
        """An irredundant sum of products for the set, over the indices of the bits."""
        for literals in cubes_of(import_spot(), cast(_Valuations, letters).diagram, self._index):
            yield tuple(sorted(literals))

    def _set(self, diagram: Any) -> int:
        return cast(int, _Valuations(diagram, self._buddy))
